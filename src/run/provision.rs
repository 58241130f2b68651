//! `--create-sp` and `--create-table`, and the offer to fix what a run finds missing.

mod changes;
mod fix;
mod principal;

use anyhow::{Context, Result};

pub use changes::Changes;
pub use fix::{explain, offer_fix};

use super::warehouse;
use crate::cli::warn;
use crate::config::{Connection, Key, Plan};
use crate::databricks::{SetupStatement, Sql, Workspace};
use crate::files::stdio::say;
use crate::net::{FailureKind, Network};
use crate::problems::Problems;
use crate::prompt;
use crate::schema::TableName;
use crate::schema::otel::{self, Signal};
use crate::transport::Carries;
use crate::wizard;

/// The context of an error that another table name may avoid. No principal or secret has been made by then.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TableNotCreated(String);

/// Creates what the settings ask for. It looks before it creates, so it is safe to repeat.
///
/// Every question comes first. The table comes before the principal, because it fails more often, and a
/// principal has only five secrets.
pub async fn run(plan: &mut Plan, network: &Network, is_catalog_agreed: bool) -> Result<Changes> {
    let mut changes = Changes::default();
    let Some(mut connection) = plan.connection.clone() else { return Ok(changes) };
    if connection.create_principal.is_none() && !connection.create_table {
        return Ok(changes);
    }
    let workspace = connection.workspace(network)?;
    let may_ask = plan.settings.may_ask();
    if may_ask {
        wizard::sign_in(&workspace).await?;
    }
    if !is_catalog_agreed {
        check_catalog(plan, connection.create_table, &workspace).await?;
    }
    let principal = match connection.create_principal.take() {
        Some(name) => Some(principal::choose(&workspace, network, name, may_ask).await?),
        None => None,
    };

    if connection.create_table {
        let steps = creations(plan, &missing_tables(plan, &workspace).await?, &workspace).await?;
        let created = carry_out(&steps, plan, &workspace).await;
        created.with_context(|| TableNotCreated(format!("cannot create {}", plan.table)))?;
    }
    if let Some(principal) = principal {
        let credentials = principal.credentials(&workspace, &mut changes).await?;
        plan.settings.client_id = Some(credentials.client_id.clone());
        connection.credentials = Some(credentials);
    }
    if connection.create_table {
        carry_out(&grants(plan, &connection), plan, &workspace).await?;
        changes.note_grants();
    }
    plan.connection = Some(connection);
    Ok(changes)
}

/// Stops at a missing catalog, unless it is to be created. A terminal is asked: it may be a typing slip.
async fn check_catalog(plan: &Plan, may_create: bool, workspace: &Workspace) -> Result<()> {
    if workspace.has_catalog_of(&plan.table).await? {
        return Ok(());
    }
    let finding = workspace.explain_missing_catalog(&plan.table).await;
    let advice = format!("Nothing was created; name another catalog in {}", Key::TableName);
    if !may_create {
        return Err(Problems::one(format!("{finding} {advice}, or add {}", Key::CreateTable.flag())).into());
    }
    if !plan.settings.may_ask() {
        say(finding);
        return Ok(());
    }
    prompt::remark(finding);
    match prompt::confirm(&format!("Create the catalog {}?", plan.table.catalog()), false).await? {
        true => Ok(()),
        false => Err(Problems::one(advice).into()),
    }
}

/// A table that a run writes to.
pub struct TableToWrite {
    pub name: TableName,
    /// `None` when its columns were to come from the table itself.
    create: Option<String>,
}

pub fn targets(plan: &Plan) -> Vec<TableToWrite> {
    let (prefix, schema) = (&plan.table, plan.data.schema.as_ref());
    if plan.transport.carries == Carries::Rows {
        return vec![TableToWrite {
            name: prefix.clone(),
            create: schema.map(|schema| schema.create_table_sql(prefix)),
        }];
    }
    let target = |signal: Signal| TableToWrite {
        name: signal.table(prefix),
        create: Some(otel::create_table_sql(signal, prefix)),
    };
    Signal::ALL.map(target).into()
}

async fn missing_tables(plan: &Plan, workspace: &Workspace) -> Result<Vec<TableToWrite>> {
    let mut missing = Vec::new();
    for target in targets(plan) {
        if !workspace.has_table(&target.name).await? {
            missing.push(target);
        }
    }
    Ok(missing)
}

/// The steps that create the missing tables, and their catalog and schema if those are missing too.
async fn creations(
    plan: &Plan,
    missing: &[TableToWrite],
    workspace: &Workspace,
) -> Result<Vec<SetupStatement>> {
    let mut steps = Vec::new();
    if !missing.is_empty() {
        steps = SetupStatement::create_parents(workspace, &plan.table).await?;
    }
    steps.extend(
        missing
            .iter()
            .filter_map(|table| Some(SetupStatement::create_table(&table.name, table.create.clone()?))),
    );
    Ok(steps)
}

fn grants(plan: &Plan, connection: &Connection) -> Vec<SetupStatement> {
    let tables: Vec<TableName> = targets(plan).into_iter().map(|target| target.name).collect();
    connection
        .credentials
        .iter()
        .flat_map(|writer| SetupStatement::grants(&tables, &writer.client_id))
        .collect()
}

async fn carry_out(steps: &[SetupStatement], plan: &Plan, workspace: &Workspace) -> Result<()> {
    let sql = Sql::new(workspace.clone(), &warehouse::require(plan, workspace).await?);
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
