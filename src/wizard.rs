//! The guided setup: it asks for what the other layers left open, and checks each answer where it is typed.
//!
//! Each `Question` is asked, or skipped, by a method that returns the next one. The state before each answer is
//! kept, so that Esc can go back to it.

mod discovery;
mod identity;
mod keep;
mod load;
mod rows;
mod setup;
mod table;
mod workspace;

use anyhow::Result;
pub use discovery::discover;
pub use setup::set_up;
use table::TableLookup;

use crate::config::{Draft, Key, Purpose, Settings};
use crate::databricks::Workspace;
use crate::net::Network;
use crate::prompt::{self, Menu};
use crate::run::{Console, FeedPlan};

#[derive(Clone, Copy, PartialEq)]
enum Question {
    Target,
    Profile,
    WorkspaceUrl,
    /// Checks a workspace and profile that were given before the setup began.
    GivenWorkspace,
    Location,
    /// The workspace id, then the endpoint or the cloud and the region.
    LocationPart(usize),
    Principal,
    ClientId,
    ClientSecret,
    Transport,
    /// In place of all that follow, for a scenario.
    Namespace,
    Catalog,
    Table,
    Creation,
    Rows,
    SchemaFile,
    Rate,
    Duration,
    Done,
}

/// What the setup has learnt that is not a setting.
#[derive(Clone, Default)]
struct Facts {
    /// The known client id and secret were refused, so they are asked for.
    are_credentials_refused: bool,
    /// The catalog that completes a short table name.
    catalog: Option<String>,
    table: TableLookup,
    /// The user has agreed to create the table's catalog.
    is_catalog_agreed: bool,
}

#[derive(Clone)]
enum Answer {
    Text(String),
    Choice(usize),
    YesNo(bool),
    Secret,
}

/// A question that was answered, with the state in which it was asked.
struct Answered {
    question: Question,
    draft: Draft,
    facts: Facts,
    answer: Answer,
}

struct Wizard<'a> {
    draft: &'a mut Draft,
    network: &'a Network,
    console: &'a dyn Console,
    /// False for a command that ends by itself, and states its own volume.
    asks_duration: bool,
    /// `--interactive`: what is known is asked too, with the known value as the default.
    asks_all: bool,
    /// The user is led through a whole setup, and not a question or two.
    is_whole_setup: bool,
    facts: Facts,
    question: Question,
    history: Vec<Answered>,
    /// The answer that this question has got so far.
    answer: Option<Answer>,
    /// After going back, the question's earlier answer, which is now its default.
    earlier_answer: Option<Answer>,
}

impl Wizard<'_> {
    fn start(&mut self) -> Result<()> {
        self.draft.check_readable()?;
        let Settings { workspace_url, table_name, namespace, .. } = &self.draft.settings;
        let lacks_table = match self.draft.has_tables() {
            true => namespace.is_none() && self.draft.needs_namespace(),
            false => table_name.is_none(),
        };
        self.is_whole_setup = self.asks_all || workspace_url.is_none() || lacks_table;
        if self.is_whole_setup {
            prompt::heading("Set up a feed", "(Enter takes the default, Esc goes back, Ctrl+C leaves)");
        }
        self.question = Question::Target;
        Ok(())
    }

    /// Asks the questions that are left.
    async fn run(&mut self) -> Result<()> {
        while self.question != Question::Done {
            let (question, draft, facts) = (self.question, self.draft.clone(), self.facts.clone());
            match (prompt::unless_back(self.ask_current().await)?, self.answer.take()) {
                (Some(next), answer) => {
                    self.history.extend(answer.map(|answer| Answered { question, draft, facts, answer }));
                    (self.question, self.earlier_answer) = (next, None);
                }
                // Esc came at a question that the answer led to, such as the offer to log in.
                (None, answer @ Some(_)) => {
                    (*self.draft, self.facts, self.earlier_answer) = (draft, facts, answer)
                }
                (None, None) => {
                    (*self.draft, self.facts) = (draft, facts);
                    self.go_back();
                }
            }
        }
        Ok(())
    }

    /// Makes the last question that was answered the next one, if there is any.
    fn go_back(&mut self) {
        if let Some(Answered { question, draft, facts, answer }) = self.history.pop() {
            (self.question, *self.draft, self.facts, self.earlier_answer) =
                (question, draft, facts, Some(answer));
        }
    }

    /// Makes the table the next question, and keeps the other answers. Returns whether it was asked before.
    fn return_to_table(&mut self) -> bool {
        let was_asked = self.history.iter().any(|answered| answered.question == Question::Table);
        if was_asked {
            self.question = self.refuse_table();
        }
        was_asked
    }

    async fn ask_current(&mut self) -> Result<Question> {
        match self.question {
            Question::Target => self.choose_target().await,
            Question::Profile => self.choose_profile().await,
            Question::WorkspaceUrl => self.ask_workspace_url().await,
            Question::GivenWorkspace => self.check_given_workspace().await,
            Question::Location => self.confirm_location().await,
            Question::LocationPart(index) => self.ask_location_part(index).await,
            Question::Principal => self.choose_principal().await,
            Question::ClientId => self.ask_client_id().await,
            Question::ClientSecret => self.ask_client_secret().await,
            Question::Transport => self.choose_transport().await,
            Question::Namespace => self.ask_namespace().await,
            Question::Catalog => self.choose_catalog().await,
            Question::Table => self.ask_table().await,
            Question::Creation => self.agree_to_create().await,
            Question::Rows => self.choose_rows().await,
            Question::SchemaFile => self.ask_schema_file().await,
            Question::Rate => self.ask_rate().await,
            Question::Duration => self.ask_duration().await,
            Question::Done => Ok(Question::Done),
        }
    }

    /// Returns `question` as the next one after a refusal, and drops the answers since then from the history.
    fn again(&mut self, question: Question) -> Question {
        self.answer = None;
        let position = self.history.iter().position(|answered| answered.question == question);
        self.history.truncate(position.unwrap_or(self.history.len()));
        question
    }

    /// Whether to ask for a setting: it is not known yet, or everything is asked.
    fn wants(&self, key: Key) -> bool {
        self.asks_all || !key.alternatives().iter().chain([&key]).any(|key| self.draft.settings.has(*key))
    }

    /// Asks for a setting, which is read just as its flag would be.
    async fn ask(&mut self, key: Key, label: &str) -> Result<()> {
        self.ask_rewritten(key, label, None, str::to_owned).await
    }

    /// As [`Self::ask`], where `rewrite` turns what is typed into what the flag takes.
    async fn ask_rewritten(
        &mut self,
        key: Key,
        label: &str,
        suggestion: Option<String>,
        rewrite: impl Fn(&str) -> String,
    ) -> Result<()> {
        let settings = self.draft.settings.clone();
        let with_answer = async |text: &str| {
            let mut settings = settings.clone();
            settings.set(key, &rewrite(text)).map(|()| settings)
        };
        self.draft.settings = self.text(label, settings.texts(key).pop().or(suggestion), with_answer).await?;
        Ok(())
    }

    async fn text<T>(
        &mut self,
        label: &str,
        default: Option<String>,
        check: impl AsyncFn(&str) -> Result<T>,
    ) -> Result<T> {
        let default =
            if let Some(Answer::Text(it)) = self.earlier_answer.clone() { Some(it) } else { default };
        let with_text = async |text: &str| check(text).await.map(|value| (value, text.to_owned()));
        let (value, text) = prompt::text(label, default, with_text).await?;
        self.answer = Some(Answer::Text(text));
        Ok(value)
    }

    /// Shows a menu, and leaves it to the caller to show the choice as settled.
    async fn select(&mut self, label: &str, menu: &Menu<impl AsRef<str>>, default: usize) -> Result<usize> {
        let default = if let Some(Answer::Choice(earlier)) = self.earlier_answer { earlier } else { default };
        let chosen = prompt::select(label, menu, default).await?;
        self.answer = Some(Answer::Choice(chosen));
        Ok(chosen)
    }

    async fn choose(&mut self, label: &str, menu: &Menu<impl AsRef<str>>, default: usize) -> Result<usize> {
        let chosen = self.select(label, menu, default).await?;
        prompt::settled(label, menu[chosen].0.as_ref());
        Ok(chosen)
    }

    async fn confirm(&mut self, label: &str, default: bool) -> Result<bool> {
        let default = if let Some(Answer::YesNo(earlier)) = self.earlier_answer { earlier } else { default };
        let agreed = prompt::confirm(label, default).await?;
        self.answer = Some(Answer::YesNo(agreed));
        Ok(agreed)
    }

    /// The feed as the settings stand, if nothing is wrong with it.
    fn preview(&self) -> Option<FeedPlan> {
        self.draft.preview(Purpose::Feed).ok()?.feeds.pop()
    }

    fn has_profile(&self) -> bool {
        self.draft.profile().is_ok_and(|profile| profile.is_some())
    }

    fn workspace(&self) -> Result<Workspace> {
        Ok(self.draft.access()?.workspace(self.network)?)
    }

    /// The question after the workspace's location and the identity are both settled.
    fn after_connection(&self) -> Question {
        if self.is_whole_setup { Question::Transport } else { Question::Done }
    }
}
