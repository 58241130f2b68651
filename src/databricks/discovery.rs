//! Asks a workspace for its id, cloud and region, so that nobody has to type them.

use serde::Deserialize;
use serde_json::Value;

use super::{Cloud, Failure, FailureKind, Region, Workspace};

/// Where a workspace's metastore is, and so the workspace too.
#[derive(Clone, Debug, Deserialize)]
pub struct Location {
    pub cloud: Option<Cloud>,
    pub region: Region,
}

impl Workspace {
    /// Checks that the host answers. Most workspaces give their id in the answer.
    pub async fn probe(&self) -> Result<Option<u64>, Failure> {
        match self.get_public("/.well-known/databricks-config").await {
            Err(failure) if failure.is_transient() || failure.kind == FailureKind::Untrusted => Err(failure),
            document => Ok(document.ok().and_then(id_in)),
        }
    }

    pub async fn workspace_id(&self) -> Result<u64, Failure> {
        if let Some(id) = self.id {
            return Ok(id);
        }
        if let Some(id) = self.probe().await? {
            return Ok(id);
        }
        self.sign_in().await?;
        let assignment = self.get("/api/2.1/unity-catalog/current-metastore-assignment", &[]).await;
        assignment.ok().and_then(id_in).ok_or_else(|| {
            Failure::new(FailureKind::Refused, format!("{} does not tell its workspace id", self.url()))
                .with_fix("Give --workspace-id: the digits after `o=` in the browser's address bar.")
        })
    }

    pub async fn location(&self) -> Result<Location, Failure> {
        let summary: Location = self.get("/api/2.1/unity-catalog/metastore_summary", &[]).await?;
        Ok(Location { cloud: summary.cloud.or(self.url().cloud()), ..summary })
    }
}

/// One reply has the id as a number, the other as text.
fn id_in(reply: Value) -> Option<u64> {
    let id = &reply["workspace_id"];
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}
