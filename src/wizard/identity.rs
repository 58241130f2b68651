//! Who writes the rows: a service principal that exists, or a new one.

use anyhow::{Context, Result};

use super::{Answer, Question, Wizard};
use crate::config::Key;
use crate::databricks::{Credentials, Workspace};
use crate::prompt;

impl Wizard<'_> {
    pub async fn choose_principal(&mut self) -> Result<Question> {
        let settings = &self.draft.settings;
        let has_one = settings.client_id.is_some() || self.has_credentials();
        let is_open = self.asks_all || (!has_one && !settings.create_sp);
        if is_open && self.has_profile() {
            let ways = [
                ("Create one", "takes a workspace admin's profile"),
                ("Use an existing one", "takes its client id and OAuth secret"),
            ];
            let has_one = has_one && !settings.create_sp;
            self.draft.settings.create_sp =
                self.choose("Service principal", &ways, has_one.into()).await? == 0;
        }
        Ok(if self.draft.settings.create_sp { self.after_identity() } else { Question::ClientId })
    }

    pub async fn ask_client_id(&mut self) -> Result<Question> {
        // A machine's profile and a JWT bring their own identity.
        let is_implied = self.draft.settings.client_id.is_none() && self.has_credentials();
        if (self.wants(Key::ClientId) && !is_implied) || self.facts.are_credentials_refused {
            let earlier = self.draft.settings.client_id.clone();
            self.ask(Key::ClientId, "Client id").await?;
            if earlier.is_some() && earlier != self.draft.settings.client_id {
                self.draft.settings.client_secret = None;
            }
        }
        Ok(Question::ClientSecret)
    }

    /// Tries the secret, whether it is typed now or known already.
    pub async fn ask_client_secret(&mut self) -> Result<Question> {
        let url = self.draft.settings.workspace_url.clone().context("there is no workspace to sign in to")?;
        let must_ask = self.facts.are_credentials_refused || self.earlier_answer.is_some();
        let credentials = match self.draft.credentials()?.filter(|_| !must_ask) {
            Some(known) => known,
            None => loop {
                let client_id = self.draft.settings.client_id.clone().unwrap_or_default();
                let secret = prompt::secret("Client secret").await?;
                let typed = Credentials::with_secret(client_id, secret.clone());
                if let Some(advice) = typed.advice_on_access_token(&url) {
                    prompt::refuse(advice);
                    continue;
                }
                self.draft.settings.client_secret = Some(secret);
                self.draft.settings.auth_type.take_if(|kind| kind.is_federated());
                self.answer = Some(Answer::Secret);
                break typed;
            },
        };
        if let Err(failure) = Workspace::as_principal(self.network, &url, &credentials)?.sign_in().await {
            prompt::refuse(&failure.cause);
            let fix = failure.fix.clone().filter(|_| !failure.is_invalid_client());
            credentials.advice_on_access_token(&url).or(fix).into_iter().for_each(prompt::remark);
            self.facts.are_credentials_refused = true;
            return Ok(self.again(Question::ClientId));
        }
        if self.answer.is_some() {
            prompt::settled("Client secret", "********");
        }
        // Stored now, so that it need not be typed again if a later question fails.
        self.draft.last_run.keep_secret(&self.draft.settings).unwrap_or_else(prompt::refuse);
        Ok(self.after_identity())
    }

    fn has_credentials(&self) -> bool {
        matches!(self.draft.credentials(), Ok(Some(_)))
    }

    fn after_identity(&self) -> Question {
        if self.has_profile() { self.after_connection() } else { Question::Location }
    }
}
