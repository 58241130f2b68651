//! The guided setup: it asks for what the other layers left open, and checks each answer where it is typed.

mod identity;
mod keep;
mod place;
mod rows;

use std::io::{self, IsTerminal};

use anyhow::Result;

pub use keep::offer_to_keep;
pub use place::sign_in;

use super::{Draft, Key, Plan, Settings};
use crate::databricks::{Network, Workspace};
use crate::problems::Problems;
use crate::prompt;
use crate::transport::TransportKind;

impl Settings {
    pub fn may_ask(&self) -> bool {
        !self.non_interactive && io::stdin().is_terminal() && io::stderr().is_terminal()
    }
}

struct Wizard<'a> {
    draft: &'a mut Draft,
    network: &'a Network,
    /// `--interactive`: what is known is asked too, with the known value as the default.
    asks_all: bool,
}

/// Completes the draft. Returns whether that was a whole setup, and not a question or two.
pub async fn run(draft: &mut Draft, network: &Network) -> Result<bool> {
    draft.check_readable()?;
    let Settings { interactive, workspace_url, table_name, .. } = &draft.settings;
    let is_setup = *interactive || workspace_url.is_none() || table_name.is_none();
    if is_setup {
        prompt::heading("Set up a feed", "(Enter takes the default, Ctrl+C leaves)");
    }
    let mut wizard = Wizard { asks_all: *interactive, draft, network };

    wizard.choose_target().await?;
    if wizard.draft.settings.local {
        if wizard.asks_all {
            wizard.choose_transport().await?;
            wizard.choose_data(&rows::Table::Missing).await?;
            wizard.ask_rate().await?;
        }
        return Ok(true);
    }
    wizard.locate_and_identify().await?;
    if is_setup {
        wizard.choose_transport().await?;
        wizard.choose_table_and_data().await?;
        wizard.ask_rate().await?;
    }
    Ok(is_setup)
}

impl Wizard<'_> {
    fn wants(&self, key: Key) -> bool {
        self.asks_all || !key.alternatives().iter().chain([&key]).any(|key| self.draft.settings.has(*key))
    }

    /// Asks for a setting, which is read just as its flag would be.
    async fn ask(&mut self, key: Key, question: &str, suggestion: Option<&str>) -> Result<()> {
        let settings = &self.draft.settings;
        let default = settings.texts(key).pop().or(suggestion.map(str::to_owned));
        let with_answer = |text: &str| {
            let mut settings = settings.clone();
            settings.set(key, text).map(|()| settings)
        };
        self.draft.settings = prompt::text(question, default, with_answer).await?;
        Ok(())
    }

    fn has_profile(&self) -> bool {
        self.draft.profile().is_ok_and(|profile| profile.is_some())
    }

    fn workspace(&self) -> Result<Workspace> {
        Ok(self.draft.access()?.workspace(self.network)?)
    }
}

/// A table whose name is all that was given may be one with real data, so that is confirmed once.
pub async fn confirm_filling(plan: &Plan) -> Result<()> {
    let is_made_up = plan.data.schema.is_none() && plan.data.input.is_none();
    if !is_made_up
        || plan.transport == TransportKind::Otlp
        || plan.is_table_confirmed()
        || !plan.settings.may_ask()
    {
        return Ok(());
    }
    prompt::remark("No schema is given, so the rows would follow the table's own columns.");
    if prompt::confirm(&format!("Fill {} with made-up rows?", plan.table), false).await? {
        return Ok(());
    }
    Err(Problems::one("nothing was sent; name another table with --table-name").into())
}
