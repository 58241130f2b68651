//! How a run speaks to its user, and asks.

use std::fmt::Display;

use anyhow::{Context, Result};
use async_trait::async_trait;

use super::Observer;
use crate::databricks::Workspace;
use crate::feed::{Control, Feed};
use crate::metrics::RunInfo;
use crate::net::FailureKind;

/// The user's side of a run. A question that is left with Esc ends with the error [`crate::prompt::Back`].
#[async_trait(?Send)]
pub trait Console {
    fn say(&self, message: &dyn Display);
    fn warn(&self, message: &dyn Display);
    /// The observers that show a run's feeds while it lasts.
    fn observers(&self, feeds: &[(&Feed, &RunInfo)], control: &Control) -> Vec<Box<dyn Observer>>;

    /// Whether anyone is there to answer. If not, none of the methods below is called.
    fn may_ask(&self) -> bool;
    /// Leads up to a question with a fact.
    fn remark(&self, text: &str);
    /// Leads up to a question with what is wrong.
    fn refuse(&self, reason: &str);
    async fn confirm(&self, question: &str, default: bool) -> Result<bool>;
    /// Returns the index of the chosen item, which is a name and a few words about it.
    async fn choose(&self, question: &str, menu: Vec<(String, String)>, default: usize) -> Result<usize>;
    /// Asks for a valid display name of a service principal.
    async fn ask_principal_name(&self) -> Result<String>;
}

/// With someone to ask, checks the token, and offers the browser login to a profile that has no session.
pub async fn sign_in(workspace: &Workspace, console: &dyn Console) -> Result<()> {
    if !console.may_ask() {
        return Ok(());
    }
    let Err(failure) = workspace.check_token().await else { return Ok(()) };
    let Some(login) = workspace.login().filter(|_| failure.kind == FailureKind::Unauthenticated) else {
        return Err(failure.into());
    };
    console.refuse(&failure.cause);
    if !console.confirm(&format!("Run `{login}`?"), true).await? {
        return Err(failure.into());
    }
    login.command().status().await.with_context(|| format!("cannot run `{login}`"))?;
    Ok(workspace.check_token().await?)
}
