//! Finds a dataset's missing tables, and creates them.

use anyhow::{Context, Result};

use crate::databricks::{SetupStatement, Sql, Workspace};
use crate::net::{Failure, FailureKind};
use crate::problems::Problems;
use crate::run::{Console, Dataset, FeedPlan};
use crate::schema::TableName;

/// Stops at a missing catalog, unless it is to be created. A terminal is asked: it may be a typing slip.
pub async fn check_catalog(
    admin: &Workspace,
    table: &TableName,
    may_create: bool,
    console: &dyn Console,
) -> Result<()> {
    if admin.has_catalog_of(table).await? {
        return Ok(());
    }
    let finding = admin.explain_missing_catalog(table).await;
    let advice = "Nothing was created; name another catalog in table_name (--table-name)";
    if !may_create {
        return Err(Problems::one(format!("{finding} {advice}, or add --create-table")).into());
    }
    if !console.may_ask() {
        console.say(&finding);
        return Ok(());
    }
    console.remark(&finding);
    let agreed = console.confirm(&format!("Create the catalog {}?", table.catalog()), false).await?;
    if agreed { Ok(()) } else { Err(Problems::one(advice).into()) }
}

pub async fn missing(admin: &Workspace, dataset: &Dataset) -> Result<Vec<TableName>> {
    let mut missing = Vec::new();
    for table in dataset.tables() {
        if !admin.has_table(&table).await? {
            missing.push(table);
        }
    }
    Ok(missing)
}

/// The statements that create the missing tables, and their catalog and schema if those are missing too.
/// The `console` hears the notes on columns that come from an input.
pub async fn creations(
    admin: &Workspace,
    feed: &FeedPlan,
    missing: &[TableName],
    console: Option<&dyn Console>,
) -> Result<Vec<SetupStatement>> {
    if missing.is_empty() {
        return Ok(Vec::new());
    }
    let Some(dataset) = feed.wait_for_input(feed.dataset.for_new_table()).await? else {
        return Ok(Vec::new());
    };
    if let Some(console) = console.filter(|_| feed.dataset.if_known().is_none()) {
        dataset.warnings().iter().for_each(|warning| console.warn(warning));
    }
    let mut statements = SetupStatement::create_parents(admin, dataset.name()).await?;
    let tables = dataset.tables().into_iter().zip(dataset.create_statements());
    let tables = tables.filter(|(name, _)| missing.contains(name));
    statements.extend(tables.map(|(name, sql)| SetupStatement::create_table(&name, sql)));
    Ok(statements)
}

pub async fn execute(statements: &[SetupStatement], sql: &Sql, console: &dyn Console) -> Result<()> {
    for setup @ SetupStatement { activity, statement, .. } in statements {
        console.say(activity);
        match setup.run(sql).await {
            Err(Failure { kind: FailureKind::Refused, cause, .. }) if setup.is_optional => {
                console.warn(&format!("{cause}; if the feed is refused, have an owner run: {statement}"));
            }
            outcome => outcome.with_context(|| format!("{activity} failed"))?,
        }
    }
    Ok(())
}
