//! Fills in what the workspace can tell about itself: its id, region and cloud.

use super::{Access, Connection, Draft, Key};
use crate::databricks::Workspace;
use crate::net::{Failure, Network};

impl Draft {
    /// Asks only for what is missing, and keeps what it found before a failure.
    pub async fn discover(&mut self, workspace: &Workspace) -> Result<(), Failure> {
        let wanted = self.discoverable();
        if wanted.contains(&Key::WorkspaceId) {
            self.settings.workspace_id = Some(workspace.workspace_id().await?);
        }
        if wanted.contains(&Key::Region) || wanted.contains(&Key::Cloud) {
            let location = workspace.location().await?;
            self.settings.cloud = self.cloud().or(location.cloud);
            self.settings.region.get_or_insert(location.region);
        }
        Ok(())
    }
}

impl Access {
    /// The workspace as the profile, which may see more, else as the feeding identity.
    pub fn workspace(&self, network: &Network) -> Result<Workspace, Failure> {
        let workspace = match (&self.profile, &self.credentials) {
            (Some(profile), _) => Workspace::as_profile(network, profile)?,
            (None, Some(credentials)) => {
                Workspace::as_principal(network, &self.workspace_url, self.workspace_id, credentials)?
            }
            (None, None) => Workspace::anonymous(network, &self.workspace_url)?,
        };
        Ok(workspace.with_id(self.workspace_id))
    }
}

impl Connection {
    /// As [`Access::workspace`].
    pub fn workspace(&self, network: &Network) -> Result<Workspace, Failure> {
        let Self { workspace_url, workspace_id, profile, credentials, .. } = self.clone();
        Access { workspace_url, workspace_id: Some(workspace_id), profile, credentials }.workspace(network)
    }
}
