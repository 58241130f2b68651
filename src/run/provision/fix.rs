//! What to do when the workspace will not let the service principal write.

use anyhow::Result;

use super::{tables, warehouse};
use crate::databricks::{SetupStatement, Workspace};
use crate::net::{Failure, FailureKind};
use crate::prompt;
use crate::run::{FeedPlan, Target, sign_in};
use crate::schema::TableName;

/// Offers to create or grant what is missing. `Ok` means that it was done, and another try is in order.
pub async fn offer_fix(target: &Target, feeds: &[FeedPlan], failure: Failure) -> Result<()> {
    let Some(fix) = Fix::find(target, feeds, &failure).await else { return Err(failure.into()) };
    let (connection, console) = (&target.connection, &*target.console);
    // After --create-table, the same statements have just been run.
    if let Some(profile) = &connection.profile
        && !connection.create_table
        && !fix.statements.is_empty()
        && console.may_ask()
    {
        console.refuse(&fix.diagnosis);
        let action = if fix.missing.is_empty() { "Grant it" } else { "Create what is missing" };
        let question = format!("{action} now, as {profile}?");
        // A missing catalog is a typing slip more often than not.
        let default = !fix.statements.iter().any(|statement| statement.creates_catalog);
        while prompt::unless_back(console.confirm(&question, default).await)? == Some(true) {
            let admin = target.admin()?;
            let fixed = async {
                sign_in(&admin, console).await?;
                let sql = warehouse::require(&target.warehouse_id, &admin, connection, console).await?;
                tables::execute(&fix.statements, &sql, console).await
            };
            if prompt::unless_back(fixed.await)?.is_some() {
                target.changes.note_grants();
                target.changes.note_created(fix.missing);
                return Ok(());
            }
        }
    }
    Err(fix.added_to(failure).into())
}

/// The failure, with the SQL that would fix it if there is any.
pub async fn explain(target: &Target, feeds: &[FeedPlan], failure: Failure) -> Failure {
    match Fix::find(target, feeds, &failure).await {
        Some(fix) => fix.added_to(failure),
        None => failure,
    }
}

struct Fix {
    diagnosis: String,
    missing: Vec<TableName>,
    /// Empty when a table is missing whose columns are not known.
    statements: Vec<SetupStatement>,
}

impl Fix {
    /// The fix for all the feeds that need one.
    async fn find(target: &Target, feeds: &[FeedPlan], failure: &Failure) -> Option<Self> {
        let is_fixable = matches!(failure.kind, FailureKind::Denied | FailureKind::NotFound);
        let mut fixes = Vec::new();
        for feed in feeds.iter().filter(|_| is_fixable && !target.is_local()) {
            let writer = &target.workspace().ok()?.grantee(&target.credentials).await.ok()?;
            let mut fix = Self::as_seen_by(target.admin(), feed, writer).await;
            if fix.is_err() && target.connection.profile.is_some() {
                fix = Self::as_seen_by(target.workspace(), feed, writer).await;
            }
            if fix.as_ref().is_ok_and(|fix| !fix.missing.is_empty() || failure.kind == FailureKind::Denied) {
                fixes.extend(fix);
            }
        }
        fixes.into_iter().reduce(Self::and)
    }

    fn and(mut self, other: Self) -> Self {
        self.missing.extend(other.missing);
        let names = Vec::from_iter(self.missing.iter().map(ToString::to_string));
        self.diagnosis = match names.as_slice() {
            [] => "The service principal lacks a grant on at least one of the tables.".to_owned(),
            names => format!("These tables do not exist, as far as can be seen: {}.", names.join(", ")),
        };
        for setup in other.statements {
            if self.statements.iter().all(|known| known.statement != setup.statement) {
                self.statements.push(setup);
            }
        }
        self
    }

    /// Asks the catalog, since the token endpoint has one answer for a missing table and a missing grant.
    async fn as_seen_by(
        workspace: Result<Workspace, Failure>,
        feed @ FeedPlan { dataset, .. }: &FeedPlan,
        writer: &str,
    ) -> Result<Self> {
        let (workspace, table) = (workspace?, dataset.name());
        let missing = tables::missing(&workspace, dataset).await?;
        let names: Vec<String> = missing.iter().map(ToString::to_string).collect();
        let or_hidden = if workspace.is_profile() { "" } else { ", as far as the service principal can see" };
        let mut diagnosis = match names.as_slice() {
            [] => format!("The service principal lacks a grant on {table}."),
            [name] => format!("The table {name} does not exist{or_hidden}."),
            _ => format!("The tables {} do not exist{or_hidden}.", names.join(", ")),
        };
        if !missing.is_empty() && !workspace.has_catalog_of(table).await? {
            diagnosis = format!("{diagnosis} {}", workspace.explain_missing_catalog(table).await);
        }
        // A mere suggestion is no reason to wait for a pipe.
        let mut statements = match dataset.if_known().is_none() && dataset.may_block() {
            true => Vec::new(),
            false => tables::creations(&workspace, feed, &missing, None).await?,
        };
        if missing.is_empty() || !statements.is_empty() {
            statements.extend(SetupStatement::grants(&dataset.tables(), writer));
        }
        Ok(Self { diagnosis, missing, statements })
    }

    fn added_to(self, failure: Failure) -> Failure {
        let statements: Vec<String> =
            self.statements.iter().map(|it| format!("\n{};", it.statement)).collect();
        let advice = match statements.concat() {
            sql if sql.is_empty() => {
                "Check --table-name, or create it with --create-table, --profile and --preset or --schema-file.".into()
            }
            sql => format!("Run again with --create-table and --profile, or have an owner run:\n{sql}"),
        };
        // Only the token endpoint's refusal is sure to mean a missing table or grant. Any other keeps its own fix.
        let finding =
            failure.fix.clone().filter(|_| !failure.cause.contains("invalid_authorization_details"));
        failure.with_fix(format!("{}\n{advice}", finding.unwrap_or(self.diagnosis)))
    }
}
