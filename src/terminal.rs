//! What a run prints and asks: the terminal as its console, the summary, and `doctor`'s checklist.

mod checklist;
mod display;
mod summary;

use std::fmt;
use std::io::{self, IsTerminal};

use anyhow::Result;
use async_trait::async_trait;
pub use checklist::print_step;
use display::Display;
pub use summary::publish;

use crate::databricks::Principal;
use crate::feed::{Control, Feed};
use crate::files::stdio::say;
use crate::log::warn;
use crate::metrics::{Exporter, RunInfo};
use crate::prompt;
use crate::report::ProgressFormat;
use crate::run::{Console, Observer};

/// Whether the settings allow questions and the dashboard, given a terminal.
#[derive(Default)]
pub struct Terminal {
    pub questions: bool,
    pub dashboard: bool,
    pub progress: ProgressFormat,
    /// It is told of every feed that is shown.
    pub exporter: Option<Exporter>,
}

#[async_trait(?Send)]
impl Console for Terminal {
    fn say(&self, message: &dyn fmt::Display) {
        say(message);
    }

    fn warn(&self, message: &dyn fmt::Display) {
        warn(message);
    }

    fn observers(&self, feeds: &[(&Feed, &RunInfo)], control: &Control) -> Vec<Box<dyn Observer>> {
        if let Some(exporter) = &self.exporter {
            feeds.iter().for_each(|(feed, info)| exporter.add(info, feed.metrics()));
        }
        vec![Box::new(Display::new(feeds, control, self.dashboard, self.progress))]
    }

    fn may_ask(&self) -> bool {
        self.questions && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    fn remark(&self, text: &str) {
        prompt::remark(text);
    }

    fn refuse(&self, reason: &str) {
        prompt::refuse(reason);
    }

    async fn confirm(&self, question: &str, default: bool) -> Result<bool> {
        prompt::confirm(question, default).await
    }

    async fn choose(&self, question: &str, menu: Vec<(String, String)>, default: usize) -> Result<usize> {
        prompt::select(question, &menu, default).await.inspect(|&it| prompt::settled(question, &menu[it].0))
    }

    async fn ask_principal_name(&self) -> Result<String> {
        prompt::text("Name", None, async |name| Principal::check_name(name).map(|()| name.to_owned())).await
    }
}
