//! Client secrets, kept in the user's config folder and never in the working folder.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use secrecy::{ExposeSecret, SecretString};
use zerobus_feeder_base::PROGRAM;
use zerobus_feeder_base::files;

use super::WorkspaceUrl;

/// One file for each workspace and client id, so that two feeders never rewrite each other's secrets.
pub struct SecretStore {
    folder: PathBuf,
}

impl SecretStore {
    pub fn open() -> Result<Self> {
        let base = etcetera::choose_base_strategy().context("there is no home folder to keep secrets in")?;
        Ok(Self { folder: base.config_dir().join(PROGRAM).join("secrets") })
    }

    pub fn get(&self, workspace: &WorkspaceUrl, client_id: &str) -> Result<Option<SecretString>> {
        let path = self.path(workspace, client_id);
        match fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim()).filter(|secret| !secret.is_empty()).map(SecretString::from)),
            Err(error) if files::is_absent(&error) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("could not read {}", path.display())),
        }
    }

    pub fn put(&self, workspace: &WorkspaceUrl, client_id: &str, secret: &SecretString) -> Result<()> {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let path = self.path(workspace, client_id);
        folder
            .recursive(true)
            .create(&self.folder)
            .and_then(|()| files::write_private(&path, secret.expose_secret()))
            .with_context(|| format!("could not store the secret in {}", self.folder.display()))
    }

    pub fn check_writable(&self, workspace: &WorkspaceUrl) -> Result<()> {
        self.put(workspace, "", &"probe".into())?;
        self.remove(workspace, "").map(drop)
    }

    /// Deletes a secret, and returns whether there was one.
    pub fn remove(&self, workspace: &WorkspaceUrl, client_id: &str) -> Result<bool> {
        files::remove(&self.path(workspace, client_id))
    }

    fn path(&self, workspace: &WorkspaceUrl, client_id: &str) -> PathBuf {
        let key = format!("{workspace} {}", client_id.to_lowercase());
        self.folder.join(url::form_urlencoded::byte_serialize(key.as_bytes()).collect::<String>())
    }
}
