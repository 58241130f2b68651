//! Settles which SQL warehouse a run uses. A stopped one costs money to start, so the user must choose it.

use anyhow::Result;

use crate::databricks::{Sql, Warehouse, Workspace};
use crate::net::Failure;
use crate::problems::Problems;
use crate::prompt;
use crate::run::{Connection, Console, Plan, sign_in, table_watch};

/// The id of the run's warehouse, or `None` when table latency has to do without one.
pub async fn choose(
    plan: &Plan,
    connection: &Connection,
    admin: impl Fn() -> Result<Workspace, Failure>,
    console: &dyn Console,
) -> Result<Option<String>> {
    let (known, is_needed) =
        (&connection.known_warehouse, connection.create_table || plan.output.needs_sql());
    let is_given = known.is_some() && !connection.is_warehouse_remembered;
    let could_be_found = known.is_some() || (connection.profile.is_some() && console.may_ask());
    let may_measure = plan.output.table_latency && plan.feeds.iter().any(table_watch::may_have_time_column);
    if is_given || !(is_needed || (could_be_found && may_measure)) {
        return Ok(known.clone());
    }
    match async { pick(&admin()?, connection, is_needed, console).await }.await {
        Err(error) if !is_needed && !error.is::<prompt::Back>() => {
            console.warn(&format_args!("table latency is not measured: {error:#}"));
            Ok(None)
        }
        chosen => chosen,
    }
}

/// A warehouse for statements that the user has just asked for: the chosen one, if there is any.
pub async fn require(
    chosen: &Option<String>,
    admin: &Workspace,
    connection: &Connection,
    console: &dyn Console,
) -> Result<Sql> {
    let id = if chosen.is_some() { chosen.clone() } else { pick(admin, connection, true, console).await? };
    Ok(Sql::new(admin.clone(), &id.unwrap_or_default()))
}

/// Lists the warehouses and picks one. `None` only when none is needed.
async fn pick(
    workspace: &Workspace,
    connection: &Connection,
    is_needed: bool,
    console: &dyn Console,
) -> Result<Option<String>> {
    sign_in(workspace, console).await?;
    let warehouses = workspace.warehouses().await?;
    let last = warehouses.iter().position(|it| Some(&it.id) == connection.known_warehouse.as_ref());
    let chosen = match last.map(|index| &warehouses[index]) {
        Some(last) if last.is_awake() => Some(last),
        _ if console.may_ask() && !warehouses.is_empty() => {
            warehouses.get(ask(&warehouses, last, is_needed, console).await?)
        }
        _ if !is_needed => None,
        _ => {
            let running =
                warehouses.iter().find(|it| it.is_awake()).ok_or_else(|| none_running(&warehouses))?;
            console.say(&format_args!("Using the SQL warehouse {running}"));
            Some(running)
        }
    };
    Ok(chosen.map(|warehouse| warehouse.id.clone()))
}

async fn ask(
    warehouses: &[Warehouse],
    last: Option<usize>,
    is_needed: bool,
    console: &dyn Console,
) -> Result<usize> {
    let mut menu: Vec<_> = warehouses.iter().map(|it| (it.name(), it.condition())).collect();
    if is_needed {
        return console.choose("SQL warehouse", menu, last.unwrap_or_default()).await;
    }
    menu.push(("None".into(), "as with --no-table-latency".into()));
    let default = warehouses.iter().position(Warehouse::is_awake).unwrap_or(warehouses.len());
    console.choose("SQL warehouse for table latency", menu, default).await
}

fn none_running(warehouses: &[Warehouse]) -> Problems {
    if warehouses.is_empty() {
        return Problems::one(
            "there is no SQL warehouse that this identity may use; create one, or ask for CAN USE",
        );
    }
    let stopped = warehouses.iter().take(10).map(Warehouse::to_string).collect::<Vec<_>>().join(", ");
    Problems::one(format!(
        "no SQL warehouse is running; to start one, name it in warehouse_id (--warehouse-id): {stopped}"
    ))
}
