//! `--create-sp` and `--create-table`, and the offer to mend what a run finds missing.

mod principal;
mod remedy;

use anyhow::{Context, Result};

pub use remedy::{explain, mend};

use super::{say, warehouse, warn};
use crate::config::{Connection, Plan, wizard};
use crate::databricks::{FailureKind, Network, Sql, Step, Workspace};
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
