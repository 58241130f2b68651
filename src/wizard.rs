//! The guided setup: it asks for what the other layers left open, and checks each answer where it is typed.
//!
//! A step asks at most one question and returns the next step. The state before each answer is kept, so that
//! Esc can go back to it.

mod identity;
mod keep;
mod load;
mod rows;
mod table;
mod workspace;

use std::io::{self, IsTerminal};

use anyhow::Result;
use futures::future::LocalBoxFuture;

pub use keep::offer_to_keep;
pub use workspace::sign_in;

use crate::config::{Draft, Key, Plan, Preview, Settings};
use crate::databricks::Workspace;
use crate::net::Network;
use crate::problems::Problems;
use crate::prompt;
use crate::transport::Carries;
use table::Table;

impl Settings {
    pub fn may_ask(&self) -> bool {
        !self.non_interactive && io::stdin().is_terminal() && io::stderr().is_terminal()
    }
}

/// Says what a run of these rows would cost.
pub type Estimate<'a> = &'a dyn Fn(Preview) -> LocalBoxFuture<'static, Option<String>>;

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
struct Findings {
    /// The known client id and secret were refused, so they are asked for.
    are_credentials_refused: bool,
    /// The catalog that completes a short table name.
    catalog: Option<String>,
    table: Table,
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
    step: Question,
    draft: Draft,
    findings: Findings,
    answer: Answer,
}

pub struct Wizard<'a> {
    draft: &'a mut Draft,
    network: &'a Network,
    /// `None` for a command that ends by itself, and is not asked for a duration.
    estimate: Option<Estimate<'a>>,
    /// `--interactive`: what is known is asked too, with the known value as the default.
    asks_all: bool,
    is_whole_setup: bool,
    findings: Findings,
    step: Question,
    history: Vec<Answered>,
    /// The answer that this step has got so far.
    answer: Option<Answer>,
    /// After going back, the step's earlier answer, which is now its default.
    earlier_answer: Option<Answer>,
}

impl<'a> Wizard<'a> {
    /// A wizard that asks nothing until it is started.
    pub fn new(draft: &'a mut Draft, network: &'a Network, estimate: Option<Estimate<'a>>) -> Self {
        Self {
            asks_all: draft.settings.interactive,
            draft,
            network,
            estimate,
            is_whole_setup: false,
            findings: Findings::default(),
            step: Question::Done,
            history: Vec::new(),
            answer: None,
            earlier_answer: None,
        }
    }

    pub fn start(&mut self) -> Result<()> {
        self.draft.check_readable()?;
        let Settings { workspace_url, table_name, .. } = &self.draft.settings;
        self.is_whole_setup = self.asks_all || workspace_url.is_none() || table_name.is_none();
        if self.is_whole_setup {
            prompt::heading("Set up a feed", "(Enter takes the default, Esc goes back, Ctrl+C leaves)");
        }
        self.step = Question::Target;
        Ok(())
    }

    /// Asks the questions that are left.
    pub async fn run(&mut self) -> Result<()> {
        while self.step != Question::Done {
            let (step, draft, findings) = (self.step, self.draft.clone(), self.findings.clone());
            match (prompt::unless_back(self.take_question().await)?, self.answer.take()) {
                (Some(next), answer) => {
                    self.history.extend(answer.map(|answer| Answered { step, draft, findings, answer }));
                    (self.step, self.earlier_answer) = (next, None);
                }
                // Esc came at a question that the answer led to, such as the offer to log in.
                (None, answer @ Some(_)) => {
                    (*self.draft, self.findings, self.earlier_answer) = (draft, findings, answer)
                }
                (None, None) => {
                    (*self.draft, self.findings) = (draft, findings);
                    self.go_back();
                }
            }
        }
        Ok(())
    }

    /// Makes the last question that was answered the next one, if there is any.
    pub fn go_back(&mut self) {
        if let Some(Answered { step, draft, findings, answer }) = self.history.pop() {
            (self.step, *self.draft, self.findings, self.earlier_answer) =
                (step, draft, findings, Some(answer));
        }
    }

    /// Makes the table the next question, and keeps the other answers. Returns whether it was asked before.
    pub fn return_to_table(&mut self) -> bool {
        let was_asked = self.history.iter().any(|answered| answered.step == Question::Table);
        if was_asked {
            self.step = self.refuse_table();
        }
        was_asked
    }

    pub fn draft(&self) -> &Draft {
        self.draft
    }

    /// Whether the user was led through a whole setup, and not a question or two.
    pub fn is_whole_setup(&self) -> bool {
        self.is_whole_setup
    }

    /// Whether the user has agreed to create the table's catalog.
    pub fn is_catalog_agreed(&self) -> bool {
        self.findings.is_catalog_agreed
    }

    async fn take_question(&mut self) -> Result<Question> {
        match self.step {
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

    /// Returns `step` as the next one after a refusal, and drops the answers since then from the history.
    fn again(&mut self, step: Question) -> Question {
        self.answer = None;
        let position = self.history.iter().position(|answered| answered.step == step);
        self.history.truncate(position.unwrap_or(self.history.len()));
        step
    }

    fn wants(&self, key: Key) -> bool {
        self.asks_all || !key.alternatives().iter().chain([&key]).any(|key| self.draft.settings.has(*key))
    }

    /// Asks for a setting, which is read just as its flag would be.
    async fn ask(&mut self, key: Key, question: &str) -> Result<()> {
        self.ask_rewritten(key, question, None, str::to_owned).await
    }

    /// As [`Self::ask`], where `rewrite` turns what is typed into what the flag takes.
    async fn ask_rewritten(
        &mut self,
        key: Key,
        question: &str,
        suggestion: Option<String>,
        rewrite: impl Fn(&str) -> String,
    ) -> Result<()> {
        let settings = self.draft.settings.clone();
        let with_answer = async |text: &str| {
            let mut settings = settings.clone();
            settings.set(key, &rewrite(text)).map(|()| settings)
        };
        self.draft.settings =
            self.text(question, settings.texts(key).pop().or(suggestion), with_answer).await?;
        Ok(())
    }

    async fn text<T>(
        &mut self,
        question: &str,
        default: Option<String>,
        check: impl AsyncFn(&str) -> Result<T>,
    ) -> Result<T> {
        let default = if let Some(Answer::Text(earlier)) = &self.earlier_answer {
            Some(earlier.clone())
        } else {
            default
        };
        let with_text = async |text: &str| check(text).await.map(|value| (value, text.to_owned()));
        let (value, text) = prompt::text(question, default, with_text).await?;
        self.answer = Some(Answer::Text(text));
        Ok(value)
    }

    /// Shows a menu, and leaves it to the caller to show the choice as settled.
    async fn select(
        &mut self,
        question: &str,
        menu: &[(impl AsRef<str>, impl AsRef<str>)],
        default: usize,
    ) -> Result<usize> {
        let default = if let Some(Answer::Choice(earlier)) = self.earlier_answer { earlier } else { default };
        let chosen = prompt::select(question, menu, default).await?;
        self.answer = Some(Answer::Choice(chosen));
        Ok(chosen)
    }

    async fn choose(
        &mut self,
        question: &str,
        menu: &[(impl AsRef<str>, impl AsRef<str>)],
        default: usize,
    ) -> Result<usize> {
        let chosen = self.select(question, menu, default).await?;
        prompt::settled(question, menu[chosen].0.as_ref());
        Ok(chosen)
    }

    async fn confirm(&mut self, question: &str, default: bool) -> Result<bool> {
        let default = if let Some(Answer::YesNo(earlier)) = self.earlier_answer { earlier } else { default };
        let agreed = prompt::confirm(question, default).await?;
        self.answer = Some(Answer::YesNo(agreed));
        Ok(agreed)
    }

    fn has_profile(&self) -> bool {
        self.draft.profile().is_ok_and(|profile| profile.is_some())
    }

    fn is_otlp(&self) -> bool {
        self.draft.settings.transport_kind().carries == Carries::Telemetry
    }

    fn workspace(&self) -> Result<Workspace> {
        Ok(self.draft.access()?.workspace(self.network)?)
    }

    /// The step after the workspace's location and the identity are both settled.
    fn after_connection(&self) -> Question {
        if self.is_whole_setup { Question::Transport } else { Question::Done }
    }
}

/// A table whose name is all that was given may be one with real data, so that is confirmed once.
pub async fn confirm_filling(plan: &Plan) -> Result<()> {
    let is_made_up = plan.data.schema.is_none() && plan.data.input.is_none();
    if !is_made_up
        || plan.transport.carries == Carries::Telemetry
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
