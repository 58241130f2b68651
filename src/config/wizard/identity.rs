//! Who writes the rows: a service principal that exists, or a new one.

use anyhow::Result;

use super::Wizard;
use crate::config::Key;
use crate::databricks::{Credentials, Workspace};
use crate::prompt;

impl Wizard<'_> {
    pub(super) async fn choose_identity(&mut self) -> Result<()> {
        let missing = self.draft.missing();
        let is_known = !missing.contains(&Key::ClientSecret);
        let Some(url) = self.draft.settings.workspace_url.clone() else { return Ok(()) };
        if is_known && !missing.contains(&Key::ClientId) && !self.asks_all {
            return Ok(());
        }
        self.draft.check_tls(&url)?;
        let mut asks_id = self.wants(Key::ClientId);
        if asks_id && self.has_profile() {
            let ways = [
                ("Create one", "takes a workspace admin's profile"),
                ("Use an existing one", "takes its client id and OAuth secret"),
            ];
            let has_one = self.draft.settings.client_id.is_some() && !self.draft.settings.create_sp;
            self.draft.settings.create_sp =
                prompt::choose("Service principal", ways, has_one.into()).await? == 0;
            if self.draft.settings.create_sp {
                return Ok(());
            }
        }

        let mut asks_secret = false;
        loop {
            if asks_id {
                self.ask_client_id().await?;
            }
            let credentials = match self.draft.credentials()? {
                Some(known) if !asks_secret => known,
                _ => self.ask_secret().await?,
            };
            match Workspace::as_principal(self.network, &url, None, &credentials)?.sign_in().await {
                Ok(()) => break,
                Err(failure) if failure.is_transient() => return Err(failure.into()),
                Err(failure) => prompt::refuse(&failure.cause),
            }
            (asks_id, asks_secret) = (true, true);
        }
        // Stored now, so that it need not be typed again if a later step fails.
        self.draft.memory.keep_secret(&self.draft.settings).unwrap_or_else(prompt::refuse);
        Ok(())
    }

    async fn ask_client_id(&mut self) -> Result<()> {
        let earlier = self.draft.settings.client_id.clone();
        self.ask(Key::ClientId, "Client id", None).await?;
        if earlier.is_some() && earlier != self.draft.settings.client_id {
            self.draft.settings.client_secret = None;
        }
        Ok(())
    }

    async fn ask_secret(&mut self) -> Result<Credentials> {
        let client_secret = prompt::secret("Client secret").await?;
        self.draft.settings.client_secret = Some(client_secret.clone());
        Ok(Credentials {
            client_id: self.draft.settings.client_id.clone().unwrap_or_default(),
            client_secret,
        })
    }
}
