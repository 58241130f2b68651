//! Asks a workspace for its id, cloud and region, so that nobody has to type them.

use http::StatusCode;
use serde_json::Value;
use zerobus_feeder_base::net::{Failure, FailureKind};

use super::host::{DISCOVERY_PATH, Discovery, OAUTH_METADATA_PATH, OWN_URL_FIX, WORKSPACE_OIDC_PATH};
use super::principal::CALLER;
use super::{Cloud, Region, Workspace};

/// Where a workspace's metastore is, and so the workspace too.
pub struct Location {
    pub cloud: Option<Cloud>,
    pub region: Region,
}

impl Workspace {
    /// Checks that the host answers as one Databricks workspace does. It needs no identity.
    pub async fn check_host(&self) -> Result<(), Failure> {
        if self.discovery().await?.is_from_databricks() {
            return Ok(());
        }
        let metadata = self.public_document(&format!("{WORKSPACE_OIDC_PATH}{OAUTH_METADATA_PATH}")).await?;
        if metadata.get("token_endpoint").is_some() {
            return Ok(());
        }
        let cause = format!("{} answers, but not as a workspace does", self.url());
        Err(Failure::refused(cause).with_fix(
            "Copy the address from a browser that shows the workspace. One behind Private Link answers only its \
             own network.",
        ))
    }

    /// Checks that the workspace accepts the token, which holding one does not prove.
    pub async fn check_token(&self) -> Result<(), Failure> {
        self.sign_in().await?;
        optional(self.get(CALLER, &[]).await).map(drop)
    }

    pub async fn workspace_id(&self) -> Result<u64, Failure> {
        if let Some(id) = self.id {
            return Ok(id);
        }
        if let Some(id) = id_in(&self.discovery().await?.0) {
            return Ok(id);
        }
        id_in(&self.metastore_assignment().await?).ok_or_else(|| {
            Failure::refused(format!("{} does not tell its workspace id", self.url()))
                .with_fix("Give --workspace-id: the digits after `o=` in the browser's address bar.")
        })
    }

    /// The workspace's id and default catalog; null if this identity may not read them.
    pub(super) async fn metastore_assignment(&self) -> Result<Value, Failure> {
        self.sign_in().await?;
        optional(self.get("/api/2.1/unity-catalog/current-metastore-assignment", &[]).await)
    }

    /// The host's discovery document. Fails on a host of several workspaces, unless the id says which is meant.
    async fn discovery(&self) -> Result<Discovery, Failure> {
        let discovery = Discovery(self.public_document(DISCOVERY_PATH).await?);
        if discovery.is_shared_host() && self.id.is_none() {
            let cause = format!("{} does not name one workspace", self.url());
            let fix =
                format!("{OWN_URL_FIX} Or keep the `?o=` and its digits from the browser's address bar.");
            return Err(Failure::refused(cause).with_fix(fix));
        }
        Ok(discovery)
    }

    /// Gets a document without signing in; null if the host has none, or withholds it.
    async fn public_document(&self, path: &str) -> Result<Value, Failure> {
        match self.get_public(path).await {
            Err(failure) if failure.kind == FailureKind::Unauthenticated => Ok(Value::Null),
            document => optional(document),
        }
    }

    pub async fn location(&self) -> Result<Location, Failure> {
        let path = "/api/2.1/unity-catalog/metastore_summary";
        let summary: Value = self.get(path, &[]).await?;
        let cloud = summary["cloud"].as_str().map(str::parse).transpose();
        match (cloud, summary["region"].as_str().map(str::parse)) {
            (Ok(cloud), Some(Ok(region))) => Ok(Location { cloud: cloud.or(self.url().cloud()), region }),
            _ => Err(self.not_a_workspace(path, StatusCode::OK)),
        }
    }
}

/// Null in place of a reply that is withheld. Trouble with the host or the token stays an error.
fn optional(reply: Result<Value, Failure>) -> Result<Value, Failure> {
    use FailureKind::{Denied, NotFound, Refused};
    match reply {
        Err(Failure { kind: Denied | NotFound | Refused, .. }) => Ok(Value::Null),
        reply => reply,
    }
}

/// The workspace id in a reply, as a number or as text.
fn id_in(reply: &Value) -> Option<u64> {
    let id = &reply["workspace_id"];
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}
