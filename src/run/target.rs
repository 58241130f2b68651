//! The place that a plan feeds: a workspace, or an emulator that the ordinary settings are pointed at.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::join_all;
use parking_lot::Mutex;

use super::provision::{self, Changes};
use crate::cli::warn;
use crate::config::{Connection, Plan};
use crate::databricks::{Credentials, Workspace};
use crate::emulator::{self, Emulator, EmulatorOptions};
use crate::net::{Failure, FailureKind, Network, retry};
use crate::problems::Problems;
use crate::schema::Schema;
use crate::transport::{Carries, Destination};

/// How long the start waits for a target in all, so that one that cannot be reached fails within 15 seconds.
pub const TIMEOUT: Duration = Duration::from_secs(13);
/// The part of that for a definition that the run can do without.
const DEFINITION_TIMEOUT: Duration = Duration::from_secs(8);

pub struct Target {
    pub connection: Connection,
    pub network: Network,
    /// The emulator of `--local`, which stops when this is dropped.
    emulator: Option<Emulator>,
    /// Whether the workspace's token has shown it to be an emulator in another process.
    has_emulated_token: AtomicBool,
    changes: Mutex<Changes>,
    /// The warnings given so far, since a comparison enters once for each transport.
    warnings: Mutex<HashSet<String>>,
}

/// What the workspace says of the tables that a plan writes to.
pub struct Definition {
    /// `None` with OTLP, whose tables are fixed.
    pub schema: Result<Option<Schema>>,
    /// Why Zerobus may refuse to write to them.
    pub warnings: Vec<String>,
}

impl Target {
    pub fn of(plan: &Plan, network: &Network) -> Result<Self> {
        if let Some(connection) = plan.connection.clone() {
            return Ok(Self::new(connection, network.clone(), None));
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
        Ok(Self::new(connection, Network::default(), Some(emulator)))
    }

    fn new(connection: Connection, network: Network, emulator: Option<Emulator>) -> Self {
        let (has_emulated_token, changes, warnings) = Default::default();
        Self { connection, network, emulator, has_emulated_token, changes, warnings }
    }

    /// The same target, where signing in waits for these changes to take effect.
    pub fn after(self, changes: Changes) -> Self {
        Self { changes: Mutex::new(changes), ..self }
    }

    /// Whether the target is an emulator. Of one in another process, that is known after [`Self::sign_in`].
    pub fn is_emulated(&self) -> bool {
        self.emulator.is_some() || self.has_emulated_token.load(Ordering::Relaxed)
    }

    pub fn credentials(&self) -> Result<&Credentials> {
        self.connection.credentials.as_ref().context("there is no service principal to feed as")
    }

    pub fn access(&self, plan: &Plan) -> Result<Destination> {
        let Connection { endpoint, workspace_url, workspace_id, .. } = &self.connection;
        let workspace = (workspace_url, *workspace_id);
        Ok(Destination::new(
            &self.network,
            endpoint,
            workspace,
            self.credentials()?,
            provision::targets(plan).into_iter().map(|target| target.name).collect(),
        )?)
    }

    /// Gets the tokens for writing.
    pub async fn sign_in(&self, access: &Destination) -> Result<(), Failure> {
        let (host, changes) = (self.connection.workspace_url.url().authority(), *self.changes.lock());
        changes.wait_for(|| retry(host, TIMEOUT, || access.sign_in())).await?;
        let is_emulated = access.authorization().await.is_ok_and(|token| Emulator::issued(&token));
        self.has_emulated_token.fetch_or(is_emulated, Ordering::Relaxed);
        Ok(())
    }

    /// Reads the tables' definitions as the feeding identity.
    pub async fn definition(&self, plan: &Plan) -> Definition {
        let is_otlp = plan.transport.carries == Carries::Telemetry;
        let max_wait = if is_otlp || plan.data.schema.is_some() { DEFINITION_TIMEOUT } else { TIMEOUT };
        let workspace = match self.workspace() {
            Ok(workspace) => workspace.with_timeout(max_wait),
            Err(error) => return Definition { schema: Err(error), warnings: Vec::new() },
        };
        let targets = provision::targets(plan);
        let mut tables =
            join_all(targets.iter().map(|target| workspace.table_definition(&target.name))).await;
        let warnings = tables.iter().flatten().flat_map(|table| table.warnings.clone()).collect();
        let schema = tables.pop().filter(|_| !is_otlp).map(|table| table?.schema).transpose();
        Definition { schema: schema.map_err(Into::into), warnings }
    }

    /// The warnings about the table that may explain a refused token: nobody can be granted MODIFY on a view.
    pub async fn warnings_after(&self, plan: &Plan, failure: &Failure) -> Vec<String> {
        match failure.kind {
            FailureKind::Denied => self.definition(plan).await.warnings,
            _ => Vec::new(),
        }
    }

    /// The workspace as the feeding identity.
    pub fn workspace(&self) -> Result<Workspace> {
        let Connection { workspace_url, workspace_id, .. } = &self.connection;
        Ok(Workspace::as_principal(&self.network, workspace_url, Some(*workspace_id), self.credentials()?)?)
    }

    /// Gets the tokens, with an offer to fix what is missing, and settles the schema that goes on the wire.
    pub async fn authenticate(&self, plan: &Plan, access: &Destination) -> Result<Option<Schema>> {
        let definition = match self.sign_in_and_read(plan, access).await {
            Ok(definition) => definition,
            Err(failure) => {
                self.warn_once(&self.warnings_after(plan, &failure).await);
                provision::offer_fix(plan, &self.network, failure).await?;
                self.changes.lock().note_grants();
                self.sign_in_and_read(plan, access).await?
            }
        };
        self.warn_once(&definition.warnings);
        let schema = wire_schema(plan, definition.schema)?;
        schema.iter().for_each(|schema| self.warn_once(&schema.warnings));
        Ok(schema)
    }

    async fn sign_in_and_read(&self, plan: &Plan, access: &Destination) -> Result<Definition, Failure> {
        // The table cannot be read either until a new secret or grant is in effect.
        if self.changes.lock().are_recent() {
            self.sign_in(access).await?;
        }
        Ok(tokio::try_join!(self.sign_in(access), async { Ok(self.definition(plan).await) })?.1)
    }

    fn warn_once(&self, warnings: &[String]) {
        let mut given = self.warnings.lock();
        warnings.iter().filter(|warning| given.insert((*warning).clone())).for_each(warn);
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
