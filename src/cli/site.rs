//! The place that a plan feeds: a workspace, or an emulator that the ordinary settings are pointed at.

use std::time::Duration;

use anyhow::{Context, Result};

use super::{provision, warn};
use crate::config::{Connection, Plan};
use crate::databricks::{Credentials, Failure, Network, Workspace, retry};
use crate::emulator::{self, Emulator, EmulatorOptions};
use crate::problems::Problems;
use crate::schema::Schema;
use crate::transport::{Access, TransportKind};

/// How long the start waits for a target in all, so that one that cannot be reached fails within 15 seconds.
pub const PATIENCE: Duration = Duration::from_secs(13);
/// The part of that for a definition that the run can do without.
const DEFINITION_PATIENCE: Duration = Duration::from_secs(8);

pub struct Site {
    pub connection: Connection,
    pub network: Network,
    emulator: Option<Emulator>,
}

impl Site {
    pub fn of(plan: &Plan, network: &Network) -> Result<Self> {
        if let Some(connection) = plan.connection.clone() {
            return Ok(Self { connection, network: network.clone(), emulator: None });
        }
        let tables = vec![(plan.table.clone(), plan.data.schema.clone().unwrap_or_else(Schema::sample))];
        let emulator = Emulator::start(EmulatorOptions { tables, ..EmulatorOptions::default() })?;
        let connection = Connection {
            endpoint: emulator.url().parse()?,
            workspace_url: emulator.url().parse().map_err(anyhow::Error::msg)?,
            workspace_id: emulator::WORKSPACE_ID.parse()?,
            credentials: Some(Credentials {
                client_id: emulator::CLIENT_ID.into(),
                client_secret: emulator::CLIENT_SECRET.into(),
            }),
            profile: None,
            warehouse_id: Some(emulator::WAREHOUSE_ID.into()),
            create_principal: None,
            create_table: false,
        };
        // No proxy could reach it.
        Ok(Self { connection, network: Network::default(), emulator: Some(emulator) })
    }

    pub fn is_emulated(&self) -> bool {
        self.emulator.is_some()
    }

    pub fn credentials(&self) -> Result<&Credentials> {
        self.connection.credentials.as_ref().context("there is no service principal to feed as")
    }

    pub fn access(&self, plan: &Plan) -> Result<Access> {
        let Connection { endpoint, workspace_url, workspace_id, .. } = &self.connection;
        let workspace = (workspace_url, *workspace_id);
        Ok(Access::new(&self.network, endpoint, workspace, self.credentials()?, &plan.table, plan.transport)?)
    }

    pub async fn sign_in(&self, access: &Access) -> Result<(), Failure> {
        retry(self.connection.workspace_url.url().authority(), PATIENCE, || access.sign_in()).await
    }

    /// The table as the feeding identity sees it. OTLP's tables are fixed, so they are not looked up.
    pub async fn definition(&self, plan: &Plan) -> Result<Option<Schema>> {
        if plan.transport == TransportKind::Otlp {
            return Ok(None);
        }
        let Connection { workspace_url, workspace_id, .. } = &self.connection;
        let workspace =
            Workspace::as_principal(&self.network, workspace_url, Some(*workspace_id), self.credentials()?)?;
        let patience = if plan.data.schema.is_some() { DEFINITION_PATIENCE } else { PATIENCE };
        Ok(Some(workspace.with_patience(patience).table_schema(&plan.table).await?))
    }

    /// Gets the tokens, with an offer to mend what is missing, and settles the schema that goes on the wire.
    pub async fn enter(&self, plan: &Plan, access: &Access) -> Result<Option<Schema>> {
        let entered = tokio::try_join!(self.sign_in(access), async { Ok(self.definition(plan).await) });
        let definition = match entered {
            Ok(((), definition)) => definition,
            Err(failure) => {
                provision::mend(plan, &self.network, failure).await?;
                self.sign_in(access).await?;
                self.definition(plan).await
            }
        };
        let schema = wire_schema(plan, definition)?;
        schema.iter().flat_map(|schema| &schema.warnings).for_each(warn);
        Ok(schema)
    }
}

/// The plan's schema in the table's layout; as it is if the table cannot be read; the table's if there is none.
pub fn wire_schema(plan: &Plan, definition: Result<Option<Schema>>) -> Result<Option<Schema>> {
    match (&plan.data.schema, definition) {
        (Some(schema), Ok(Some(table))) => Ok(Some(schema.fit_to(&table).map_err(|problems| {
            let table = &plan.table;
            Problems::from_iter(
                problems.0.iter().map(|problem| format!("the schema does not fit {table}: {problem}")),
            )
        })?)),
        (Some(schema), Err(error)) => {
            tracing::info!("going by the schema as given, since the table cannot be read: {error:#}");
            Ok(Some(schema.clone()))
        }
        (_, definition) => definition.with_context(|| {
            format!(
                "without --schema-file or --preset the columns are read from {}, and that failed",
                plan.table
            )
        }),
    }
}
