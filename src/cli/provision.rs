//! `--create-sp` and `--create-table`, and the offer to mend what a run finds missing.

mod principal;

use anyhow::{Context, Result, anyhow};

use super::{say, warehouse, warn};
use crate::config::{Connection, Plan, wizard};
use crate::databricks::{Failure, FailureKind, Network, Sql, Step, Workspace};
use crate::prompt;
use crate::schema::TableName;
use crate::schema::otel::{self, Signal};
use crate::transport::TransportKind;

/// Both steps look before they create, so they are safe to repeat.
pub async fn run(plan: &mut Plan, network: &Network) -> Result<()> {
    let Some(mut connection) = plan.connection.clone() else { return Ok(()) };
    if connection.create_principal.is_none() && !connection.create_table {
        return Ok(());
    }
    let workspace = connection.workspace(network)?;
    let may_ask = plan.settings.may_ask();
    if may_ask {
        wizard::sign_in(&workspace).await?;
    }
    if let Some(name) = connection.create_principal.take() {
        let credentials = principal::find_or_create(&workspace, network, name, may_ask).await?;
        plan.settings.client_id = Some(credentials.client_id.clone());
        connection.credentials = Some(credentials);
    }
    if connection.create_table {
        let steps = steps(plan, &connection, &missing_tables(plan, &workspace).await?, &workspace).await?;
        carry_out(&steps, plan, workspace).await?;
    }
    plan.connection = Some(connection);
    Ok(())
}

/// For a stream that could not be opened. `Ok` means that the cause was mended, and another try is in order.
pub async fn mend(plan: &Plan, network: &Network, failure: Failure) -> Result<()> {
    let is_mendable = matches!(failure.kind, FailureKind::Denied | FailureKind::NotFound);
    let Some(connection) = plan.connection.as_ref().filter(|_| is_mendable) else {
        return Err(failure.into());
    };
    let workspace = connection.workspace(network)?;
    let (diagnosis, steps) = diagnose(plan, connection, &workspace).await?;
    if connection.profile.is_some() && plan.settings.may_ask() && !connection.create_table {
        prompt::refuse(&diagnosis);
        if prompt::confirm("Mend that now, as the profile?", true).await? {
            wizard::sign_in(&workspace).await?;
            return carry_out(&steps, plan, workspace).await;
        }
    }
    Err(anyhow!("{}\n{}", failure.cause, advice(&diagnosis, &steps)))
}

/// The token endpoint gives one answer for a missing table and a missing grant; Unity Catalog tells them apart.
pub async fn diagnose(
    plan: &Plan,
    connection: &Connection,
    workspace: &Workspace,
) -> Result<(String, Vec<Step>)> {
    let missing = missing_tables(plan, workspace).await.unwrap_or_default();
    let names: Vec<String> = missing.iter().map(|table| table.name.to_string()).collect();
    let unseen = if connection.profile.is_none() { ", or is hidden from the service principal" } else { "" };
    let diagnosis = match names.as_slice() {
        [] => format!("The service principal lacks a grant on {}.", plan.table),
        [name] => format!("The table {name} does not exist{unseen}."),
        _ => format!("The tables {} do not exist.", names.join(", ")),
    };
    if missing.iter().any(|table| table.create.is_none()) {
        let advice =
            "Check --table-name, or create it with --create-table, --profile and --preset or --schema-file.";
        return Err(anyhow!("{diagnosis}\n{advice}"));
    }
    Ok((diagnosis, steps(plan, connection, &missing, workspace).await?))
}

pub fn advice(diagnosis: &str, steps: &[Step]) -> String {
    let statements: Vec<String> = steps.iter().map(|step| format!("{};", step.statement)).collect();
    format!(
        "{diagnosis}\nRun again with --create-table and --profile, or have an owner run:\n\n{}",
        statements.join("\n")
    )
}

/// A table that a run writes to.
pub struct Target {
    pub name: TableName,
    /// `None` when its columns were to come from the table itself.
    create: Option<String>,
}

pub fn targets(plan: &Plan) -> Vec<Target> {
    let (prefix, schema) = (&plan.table, plan.data.schema.as_ref());
    if plan.transport != TransportKind::Otlp {
        return vec![Target {
            name: prefix.clone(),
            create: schema.map(|schema| schema.create_table_sql(prefix)),
        }];
    }
    let target = |signal: Signal| Target {
        name: signal.table(prefix),
        create: Some(otel::create_table_sql(signal, prefix)),
    };
    Signal::ALL.map(target).into()
}

async fn missing_tables(plan: &Plan, workspace: &Workspace) -> Result<Vec<Target>> {
    let mut missing = Vec::new();
    for target in targets(plan) {
        if !workspace.has_table(&target.name).await? {
            missing.push(target);
        }
    }
    Ok(missing)
}

async fn steps(
    plan: &Plan,
    connection: &Connection,
    missing: &[Target],
    workspace: &Workspace,
) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    if !missing.is_empty() {
        steps = Step::create_parents(workspace, &plan.table).await?;
    }
    steps.extend(
        missing.iter().filter_map(|table| Some(Step::create_table(&table.name, table.create.clone()?))),
    );
    let tables: Vec<TableName> = targets(plan).into_iter().map(|target| target.name).collect();
    steps.extend(connection.credentials.iter().flat_map(|writer| Step::grants(&tables, &writer.client_id)));
    Ok(steps)
}

async fn carry_out(steps: &[Step], plan: &Plan, workspace: Workspace) -> Result<()> {
    let warehouse_id = warehouse::require(plan, &workspace).await?;
    let sql = Sql::new(workspace, &warehouse_id);
    for step in steps {
        say(&step.activity);
        match step.run(&sql).await {
            Err(failure) if step.is_optional && failure.kind == FailureKind::Refused => {
                warn(format_args!(
                    "{}; if the feed is refused, have an owner run: {}",
                    failure.cause, step.statement
                ));
            }
            outcome => outcome.with_context(|| format!("{} failed", step.activity))?,
        }
    }
    Ok(())
}
