//! Settles which SQL warehouse a run uses. A stopped one costs money to wake, so that takes the user's word.

use anyhow::Result;

use super::table_watch;
use crate::cli::warn;
use crate::config::{Key, Plan};
use crate::databricks::{Warehouse, Workspace};
use crate::files::stdio::say;
use crate::net::Network;
use crate::problems::Problems;
use crate::prompt;
use crate::report::Check;
use crate::wizard;

/// Sets the connection's warehouse, or clears it when table latency has to do without.
pub async fn choose(plan: &mut Plan, network: &Network) -> Result<()> {
    let Some(connection) = &plan.connection else { return Ok(()) };
    let is_needed =
        connection.create_table || plan.output.verify || plan.output.checks.iter().any(Check::needs_table);
    let is_stated = connection.warehouse_id.is_some() && !plan.is_warehouse_remembered();
    let could_be_found =
        connection.warehouse_id.is_some() || (connection.profile.is_some() && plan.settings.may_ask());
    if is_stated || !(is_needed || (could_be_found && table_watch::may_measure(plan))) {
        return Ok(());
    }
    let chosen = match async { pick(plan, &connection.workspace(network)?, is_needed).await }.await {
        Err(error) if !is_needed && !error.is::<prompt::Back>() => {
            warn(format_args!("table latency is not measured: {error:#}"));
            None
        }
        chosen => chosen?,
    };
    plan.settings.warehouse_id = chosen.clone().or(plan.settings.warehouse_id.take());
    plan.connection.iter_mut().for_each(|connection| connection.warehouse_id.clone_from(&chosen));
    Ok(())
}

/// A warehouse for statements that the user has just asked for.
pub async fn require(plan: &Plan, workspace: &Workspace) -> Result<String> {
    match plan.connection.as_ref().and_then(|connection| connection.warehouse_id.clone()) {
        Some(id) => Ok(id),
        None => Ok(pick(plan, workspace, true).await?.unwrap_or_default()),
    }
}

/// `None` only when a warehouse is not needed.
async fn pick(plan: &Plan, workspace: &Workspace, is_needed: bool) -> Result<Option<String>> {
    let may_ask = plan.settings.may_ask();
    if may_ask {
        wizard::sign_in(workspace).await?;
    }
    let warehouses = workspace.warehouses().await?;
    let last = warehouses.iter().position(|it| Some(&it.id) == plan.settings.warehouse_id.as_ref());
    let chosen = match last.map(|index| &warehouses[index]) {
        Some(last) if last.is_awake() => Some(last),
        _ if may_ask && !warehouses.is_empty() => ask(&warehouses, last, is_needed).await?,
        _ if !is_needed => None,
        _ => {
            let running =
                warehouses.iter().find(|it| it.is_awake()).ok_or_else(|| none_running(&warehouses))?;
            say(format_args!("Using the SQL warehouse {running}"));
            Some(running)
        }
    };
    Ok(chosen.map(|warehouse| warehouse.id.clone()))
}

async fn ask(warehouses: &[Warehouse], last: Option<usize>, is_needed: bool) -> Result<Option<&Warehouse>> {
    let mut menu: Vec<_> = warehouses.iter().map(|it| (it.name(), it.condition())).collect();
    if is_needed {
        return Ok(warehouses.get(prompt::choose("SQL warehouse", menu, last.unwrap_or_default()).await?));
    }
    menu.push(("None".into(), "as with --no-table-latency".into()));
    let default = warehouses.iter().position(Warehouse::is_awake).unwrap_or(warehouses.len());
    Ok(warehouses.get(prompt::choose("SQL warehouse for table latency", menu, default).await?))
}

fn none_running(warehouses: &[Warehouse]) -> Problems {
    if warehouses.is_empty() {
        return Problems::one(
            "there is no SQL warehouse that this identity may use; create one, or ask for CAN USE",
        );
    }
    let stopped: Vec<String> = warehouses.iter().take(10).map(Warehouse::to_string).collect();
    Problems::one(format!(
        "no SQL warehouse is running; to start one, name it in {}: {}",
        Key::WarehouseId,
        stopped.join(", ")
    ))
}
