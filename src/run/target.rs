//! A workspace that is ready to be fed, and signing in to it.

mod changes;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
pub(super) use changes::Changes;
use futures::future::join_all;
use url::Url;

use super::{Connection, Console, Dataset, FeedPlan, Plan, PrincipalPlan, WorkspacePlan};
use crate::databricks::{Access, Credentials, Profile, TableDefinition, Workspace};
use crate::emulator::{self, Emulator, EmulatorOptions};
use crate::metrics::RunInfo;
use crate::net::{Failure, FailureKind, Network, retry};
use crate::transport::{Destination, PersistentStreams};
use crate::units::show;

/// How long the start waits for a target in all, so that one that cannot be reached fails within 15 seconds.
pub const TIMEOUT: Duration = Duration::from_secs(13);
/// The part of that for a definition that the run can do without.
const DEFINITION_TIMEOUT: Duration = Duration::from_secs(8);

pub struct Target {
    pub connection: Connection,
    /// The identity that feeds.
    pub credentials: Credentials,
    /// The warehouse that may be used.
    pub warehouse_id: Option<String>,
    pub network: Network,
    pub(super) console: Rc<dyn Console>,
    pub(super) changes: Changes,
    /// The emulator of `--local`, which stops when this is dropped.
    emulator: Option<Emulator>,
    /// Whether it is any emulator. Of one in another process, that is known after [`Self::sign_in`].
    pub is_emulated: Cell<bool>,
    /// The warnings given so far, since a comparison signs in once for each transport.
    warnings: RefCell<HashSet<String>>,
    persistent_streams: PersistentStreams,
}

impl Target {
    pub(super) fn new(
        connection: &Connection,
        credentials: Credentials,
        network: &Network,
        console: &Rc<dyn Console>,
    ) -> Self {
        Self {
            connection: connection.clone(),
            credentials,
            warehouse_id: connection.known_warehouse.clone(),
            network: network.clone(),
            console: console.clone(),
            changes: Changes::default(),
            emulator: None,
            is_emulated: Cell::new(false),
            warnings: RefCell::default(),
            persistent_streams: PersistentStreams::default(),
        }
    }

    /// The target of a plan that creates nothing in a workspace. It starts the emulator of `--local`.
    pub async fn existing(plan: &Plan, network: &Network, console: &Rc<dyn Console>) -> Result<Self> {
        match &plan.workspace {
            WorkspacePlan::Local => Self::local(&plan.feeds, console).await,
            WorkspacePlan::Remote(connection, PrincipalPlan::Given(credentials)) => {
                Ok(Self::new(connection, credentials.clone(), network, console))
            }
            WorkspacePlan::Remote(..) => bail!("there is no service principal to feed as"),
        }
    }

    async fn local(feeds: &[FeedPlan], console: &Rc<dyn Console>) -> Result<Self> {
        let mut tables = Vec::new();
        for feed in feeds {
            tables.push(feed.wait_for_input(feed.dataset.emulated()).await?);
        }
        let warnings = Vec::from_iter(tables.iter().flat_map(|(_, schema)| schema.warnings.clone()));
        let emulator = Emulator::start(EmulatorOptions { tables, ..Default::default() })?;
        let endpoint: Url = emulator.url().parse()?;
        let connection = Connection {
            port: endpoint.port(),
            endpoint,
            workspace_url: emulator.url().parse().map_err(anyhow::Error::msg)?,
            workspace_id: emulator::WORKSPACE_ID.parse()?,
            profile: None,
            known_warehouse: Some(emulator::WAREHOUSE_ID.into()),
            is_warehouse_remembered: false,
            create_table: false,
        };
        let credentials = Credentials::with_secret(emulator::CLIENT_ID, emulator::CLIENT_SECRET);
        // No proxy could reach it.
        let target = Self::new(&connection, credentials, &Network::default(), console);
        target.warn_once(&warnings);
        Ok(Self { emulator: Some(emulator), is_emulated: true.into(), ..target })
    }

    pub(super) fn is_local(&self) -> bool {
        self.emulator.is_some()
    }

    /// Adds to `info` what is known about a feed to this target before it has rows.
    pub fn describe(&self, feed: &FeedPlan, info: &RunInfo) -> RunInfo {
        RunInfo {
            transport: feed.transport.to_string(),
            exactly_once: feed.exactly_once,
            table: feed.dataset.name().to_string(),
            seed: feed.seed,
            shard: feed.load.shard.if_part(),
            endpoint: self.connection.endpoint_of(feed.transport).origin().ascii_serialization(),
            workspace: self.connection.workspace_url.to_string(),
            emulated: self.is_emulated.get(),
            ..info.clone()
        }
    }

    pub fn destination(&self, feed: &FeedPlan) -> Result<Destination, Failure> {
        let Connection { workspace_url: url, workspace_id: id, .. } = &self.connection;
        let (endpoint, dataset) = (&self.connection.endpoint_of(feed.transport), &feed.dataset);
        let mut destination =
            Destination::new(&self.network, endpoint, (url, *id), &self.credentials, dataset.tables())?;
        destination.persistent = feed.exactly_once.then(|| self.persistent_streams.clone());
        Ok(destination)
    }

    /// Retires every persistent stream. It warns of those that are left behind, and returns the warnings.
    ///
    /// Whatever opens streams must come here afterwards, also after an error or a signal.
    pub async fn retire_streams(&self) -> Vec<String> {
        let warnings = self.persistent_streams.retire_all().await;
        warnings.iter().for_each(|warning| self.console.warn(warning));
        warnings
    }

    /// The workspace as the feeding identity.
    pub fn workspace(&self) -> Result<Workspace, Failure> {
        Access { profile: None, ..self.connection.access(Some(&self.credentials)) }.workspace(&self.network)
    }

    /// The workspace for administration and SQL.
    pub(super) fn admin(&self) -> Result<Workspace, Failure> {
        self.connection.access(Some(&self.credentials)).workspace(&self.network)
    }

    /// Gets the tokens for writing.
    pub async fn sign_in(&self, destination: &Destination) -> Result<(), Failure> {
        let host = self.connection.workspace_url.url().authority();
        let sign_in = || retry(host, TIMEOUT, || destination.sign_in());
        self.changes.wait_for(sign_in, |notice| self.console.say(&notice)).await?;
        if destination.authorization().await.is_ok_and(|token| Emulator::issued(&token)) {
            self.is_emulated.set(true);
        }
        Ok(())
    }

    /// Warns of a JWT that cannot be replaced, unless the run is known to end before it does.
    pub fn warn_of_expiry(&self, run_length: Option<Duration>) {
        let admin = self.connection.profile.as_ref().and_then(Profile::credentials);
        for credentials in admin.into_iter().chain([&self.credentials]) {
            if let Credentials::Federated { source, .. } = credentials
                && let Some(left) =
                    source.time_left().filter(|left| run_length.is_none_or(|length| length >= *left))
            {
                self.warn_once(&[format!(
                    "the JWT in {source} expires in {}, and the run {} outlast it. There is no token after that; \
                     for a longer run, use file-oidc or github-oidc",
                    show::duration(Duration::from_secs(left.as_secs())),
                    if run_length.is_some() { "will" } else { "may" }
                )]);
            }
        }
    }

    /// Reads the columns of the dataset's first table, and the warnings about all, as the feeding identity.
    pub async fn definition(&self, dataset: &Dataset) -> TableDefinition {
        let timeout = if dataset.if_known().is_some() { DEFINITION_TIMEOUT } else { TIMEOUT };
        let workspace = self.workspace().map(|workspace| workspace.with_timeout(timeout));
        let read = async |table| workspace.clone()?.table_definition(&table).await;
        let mut tables = join_all(dataset.tables().into_iter().map(&read)).await;
        let warnings = tables.iter().flatten().flat_map(|table| table.warnings.clone()).collect();
        TableDefinition { schema: tables.swap_remove(0).and_then(|table| table.schema), warnings }
    }

    /// The warnings about the table that may explain a refused token: nobody can be granted MODIFY on a view.
    pub async fn warnings_after(&self, dataset: &Dataset, failure: &Failure) -> Vec<String> {
        match failure.kind {
            FailureKind::Denied => self.definition(dataset).await.warnings,
            _ => Vec::new(),
        }
    }

    /// Says what several tables would each say.
    pub(super) fn say_once(&self, message: String) {
        if self.warnings.borrow_mut().insert(message.clone()) {
            self.console.say(&message);
        }
    }

    pub(super) fn warn_once(&self, warnings: &[String]) {
        let mut given = self.warnings.borrow_mut();
        warnings.iter().filter(|it| given.insert((*it).clone())).for_each(|it| self.console.warn(it));
    }
}
