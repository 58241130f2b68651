//! What to do when the workspace will not let the service principal write.

use anyhow::Result;

use super::{carry_out, creations, grants, missing_tables};
use crate::config::{Connection, Plan};
use crate::databricks::SetupStatement;
use crate::net::{Failure, FailureKind, Network};
use crate::prompt;
use crate::wizard;

/// `Ok` means that the cause of the failure was fixed, and another try is in order.
pub async fn offer_fix(plan: &Plan, network: &Network, failure: Failure) -> Result<()> {
    let Some(fix) = Fix::find(plan, network, &failure).await else { return Err(failure.into()) };
    // After --create-table, the same statements have just been run.
    if let Some(connection @ Connection { profile: Some(profile), create_table: false, .. }) =
        &plan.connection
        && !fix.steps.is_empty()
        && plan.settings.may_ask()
    {
        prompt::refuse(&fix.diagnosis);
        let action = if fix.creates { "Create what is missing" } else { "Grant it" };
        let question = format!("{action} now, as profile `{}`?", profile.name);
        // A missing catalog is a typing slip more often than not.
        let default = !fix.steps.iter().any(|step| step.creates_catalog);
        while prompt::unless_back(prompt::confirm(&question, default).await)? == Some(true) {
            let workspace = connection.workspace(network)?;
            let fixed = async {
                wizard::sign_in(&workspace).await?;
                carry_out(&fix.steps, plan, &workspace).await
            };
            if prompt::unless_back(fixed.await)?.is_some() {
                return Ok(());
            }
        }
    }
    Err(fix.added_to(failure).into())
}

/// The failure, with the SQL that would fix it if there is any.
pub async fn explain(plan: &Plan, network: &Network, failure: Failure) -> Failure {
    match Fix::find(plan, network, &failure).await {
        Some(fix) => fix.added_to(failure),
        None => failure,
    }
}

struct Fix {
    diagnosis: String,
    creates: bool,
    /// Empty when a table is missing whose columns are not known.
    steps: Vec<SetupStatement>,
}

impl Fix {
    async fn find(plan: &Plan, network: &Network, failure: &Failure) -> Option<Self> {
        let is_fixable = matches!(failure.kind, FailureKind::Denied | FailureKind::NotFound);
        let connection = plan.connection.as_ref().filter(|_| is_fixable)?;
        let mut fix = Self::as_seen_by(connection, plan, network).await;
        if fix.is_err() && connection.profile.is_some() {
            fix = Self::as_seen_by(&Connection { profile: None, ..connection.clone() }, plan, network).await;
        }
        fix.ok().filter(|fix| fix.creates || failure.kind == FailureKind::Denied)
    }

    /// The token endpoint has one answer for a missing table and a missing grant; the catalog tells them apart.
    async fn as_seen_by(connection: &Connection, plan: &Plan, network: &Network) -> Result<Self> {
        let workspace = connection.workspace(network)?;
        let missing = missing_tables(plan, &workspace).await?;
        let names: Vec<String> = missing.iter().map(|table| table.name.to_string()).collect();
        let or_hidden =
            if connection.profile.is_none() { ", as far as the service principal can see" } else { "" };
        let mut diagnosis = match names.as_slice() {
            [] => format!("The service principal lacks a grant on {}.", plan.table),
            [name] => format!("The table {name} does not exist{or_hidden}."),
            _ => format!("The tables {} do not exist{or_hidden}.", names.join(", ")),
        };
        if !missing.is_empty() && !workspace.has_catalog_of(&plan.table).await? {
            diagnosis = format!("{diagnosis} {}", workspace.explain_missing_catalog(&plan.table).await);
        }
        let steps = match missing.iter().all(|table| table.create.is_some()) {
            true => creations(plan, &missing, &workspace)
                .await?
                .into_iter()
                .chain(grants(plan, connection))
                .collect(),
            false => Vec::new(),
        };
        Ok(Self { diagnosis, creates: !missing.is_empty(), steps })
    }

    fn added_to(self, failure: Failure) -> Failure {
        let statements: Vec<String> =
            self.steps.iter().map(|step| format!("\n{};", step.statement)).collect();
        let advice = match statements.concat() {
            sql if sql.is_empty() => {
                "Check --table-name, or create it with --create-table, --profile and --preset or --schema-file.".into()
            }
            sql => format!("Run again with --create-table and --profile, or have an owner run:\n{sql}"),
        };
        // The service's own refusals have other causes too, which their fix names.
        let finding =
            failure.fix.clone().filter(|_| !failure.cause.contains("invalid_authorization_details"));
        failure.with_fix(format!("{}\n{advice}", finding.unwrap_or(self.diagnosis)))
    }
}
