//! `--create-sp` and `--create-table`, and the offer to fix what a run finds missing.

mod fix;
mod principal;
mod tables;
mod warehouse;

use std::rc::Rc;

use anyhow::{Context, Result};
pub use fix::{explain, offer_fix};

use super::target::Changes;
use super::{Console, FeedPlan, Plan, PrincipalPlan, Target, WorkspacePlan, sign_in};
use crate::databricks::{SetupStatement, Workspace};
use crate::net::Network;
use crate::prompt;

/// The context of an error that another table name may avoid. No principal or secret has been made by then.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TableNotCreated(String);

/// Creates what the plan asks for. It looks before it creates, so it is safe to repeat.
///
/// Every question comes first. The table comes before the principal, because it fails more often, and a
/// principal has only five secrets.
pub async fn provision(
    plan: &Plan,
    network: &Network,
    shared_console: &Rc<dyn Console>,
    is_catalog_agreed: bool,
) -> Result<Target> {
    let WorkspacePlan::Remote(connection, principal) = &plan.workspace else {
        return Target::existing(plan, network, shared_console).await;
    };
    let (console, datasets) = (&**shared_console, || plan.feeds.iter().map(|feed| &feed.dataset));
    let given = if let PrincipalPlan::Given(credentials) = principal { Some(credentials) } else { None };
    let admin = || connection.access(given).workspace(network);
    if connection.create_table && connection.profile.is_none() {
        console.say(
            &"With no --profile or DATABRICKS_TOKEN, --create-table acts as the service principal itself",
        );
    }
    let create = async |warehouse_id: &Option<String>| {
        let changes = Changes::default();
        if let Some(credentials) = given.filter(|_| !connection.create_table) {
            return Ok((credentials.clone(), changes));
        }
        let admin = admin()?;
        sign_in(&admin, console).await?;
        for dataset in datasets().filter(|_| !is_catalog_agreed) {
            tables::check_catalog(&admin, dataset.name(), connection.create_table, console).await?;
        }
        let principal = principal::choose(principal, &admin, network, console).await?;
        let execute = async |statements: Vec<_>| {
            let sql = warehouse::require(warehouse_id, &admin, connection, console).await?;
            tables::execute(&statements, &sql, console).await
        };
        for feed @ FeedPlan { dataset, .. } in plan.feeds.iter().filter(|_| connection.create_table) {
            let missing = tables::missing(&admin, dataset).await?;
            let created = execute(tables::creations(&admin, feed, &missing, Some(console)).await?).await;
            created.with_context(|| TableNotCreated(format!("cannot create {}", dataset.name())))?;
            changes.note_created(missing);
        }
        let credentials = principal.credentials(&admin, &changes, console).await?;
        if connection.create_table {
            let tables = Vec::from_iter(datasets().flat_map(|dataset| dataset.tables()));
            let feeder = Workspace::as_principal(network, admin.url(), &credentials)?;
            let grantee = feeder.with_id(Some(connection.workspace_id)).grantee(&credentials).await?;
            execute(SetupStatement::grants(&tables, &grantee)).await?;
            changes.note_grants();
        }
        anyhow::Ok((credentials, changes))
    };
    loop {
        // First, so that nothing is created when there turns out to be no warehouse.
        let warehouse_id = warehouse::choose(plan, connection, admin, console).await?;
        let was_asked = warehouse_id.is_some() && warehouse_id != connection.known_warehouse;
        let (credentials, changes) = match create(&warehouse_id).await {
            Err(error) if error.is::<prompt::Back>() && was_asked => continue,
            created => created?,
        };
        let mut target = Target::new(connection, credentials, network, shared_console);
        (target.warehouse_id, target.changes) = (warehouse_id, changes);
        return Ok(target);
    }
}
