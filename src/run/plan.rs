//! What a run is to do. A plan is valid, and is never changed.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use url::Url;

use super::{Dataset, ScenarioFile, Sources};
use crate::databricks::{Access, Credentials, Profile, WorkspaceUrl};
use crate::feed::Feed;
use crate::load::{Load, ScenarioPlan};
use crate::metrics::Metrics;
use crate::problems::Problems;
use crate::report::Check;
use crate::schema::Schema;
use crate::source::{ReplayChanges, settle_time_units};
use crate::transport::{Carries, Compression, Protocol, Transport};
use crate::units::show;

/// Even the shortest run gives a pipe's writer this long to start.
const MIN_INPUT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Plan {
    pub workspace: WorkspacePlan,
    pub output: Output,
    /// At least one.
    pub feeds: Vec<FeedPlan>,
    /// It has a table for each feed.
    pub scenario: Option<ScenarioPlan>,
    /// Where the scenario keeps how far it has come, if it does.
    pub scenario_file: Option<ScenarioFile>,
}

#[derive(Clone)]
pub enum WorkspacePlan {
    /// The emulator, in this process.
    Local,
    Remote(Box<Connection>, PrincipalPlan),
}

#[derive(Clone)]
pub struct Connection {
    pub endpoint: Url,
    /// The port that the settings give the endpoint.
    pub port: Option<u16>,
    pub workspace_url: WorkspaceUrl,
    pub workspace_id: u64,
    /// The identity for administration and SQL. It is present when anything is to be created.
    pub profile: Option<Profile>,
    /// The id of the warehouse that the settings name.
    pub known_warehouse: Option<String>,
    /// That warehouse is only the last run's, which is no reason to wake it.
    pub is_warehouse_remembered: bool,
    pub create_table: bool,
}

/// The identity that feeds.
#[derive(Clone)]
pub enum PrincipalPlan {
    Given(Credentials),
    /// One to create, by its display name.
    Create(String),
}

/// What is asked of the tables.
#[derive(Clone, Copy)]
pub struct Output {
    pub verify: bool,
    pub table_latency: bool,
    pub has_table_check: bool,
}

#[derive(Clone)]
pub struct FeedPlan {
    pub dataset: Dataset,
    pub seed: u64,
    pub time_column: Option<String>,
    pub transport: Transport,
    pub compression: Compression,
    pub exactly_once: bool,
    pub load: Load,
    pub changes: ReplayChanges,
    /// A scenario's checks for this table alone.
    pub checks: Vec<Check>,
    /// Whether any check needs this table's latency.
    pub has_table_check: bool,
    /// Whether some of its rows may be dated before the run.
    pub has_history: bool,
}

impl Plan {
    /// The same run over another transport, as one of a comparison. `is_followed` says that it is not the last.
    pub fn over(&self, transport: Transport, is_followed: bool) -> Self {
        let feeds = self.feeds.iter().map(|feed| FeedPlan {
            dataset: match transport.carries {
                Carries::Rows => feed.dataset.clone(),
                Carries::Telemetry => Dataset::Telemetry { prefix: feed.dataset.name().clone() },
            },
            transport,
            compression: Some(feed.compression).filter(|it| transport.supports(*it)).unwrap_or_default(),
            exactly_once: feed.exactly_once && transport.exactly_once,
            load: Load { is_followed, ..feed.load.clone() },
            ..feed.clone()
        });
        let (workspace, scenario) = (self.workspace.clone(), self.scenario.clone());
        Self { workspace, output: self.output, feeds: feeds.collect(), scenario, scenario_file: None }
    }
}

impl Connection {
    /// The endpoint at the port that was given, or else at the transport's own.
    pub fn endpoint_of(&self, transport: Transport) -> Url {
        let mut endpoint = self.endpoint.clone();
        endpoint.set_port(self.port.or(transport.port)).ok();
        endpoint
    }

    pub(super) fn access(&self, feeder: Option<&Credentials>) -> Access {
        let (url, id) = (self.workspace_url.clone(), Some(self.workspace_id));
        Access { url, id, profile: self.profile.clone(), credentials: feeder.cloned() }
    }
}

impl Output {
    /// Whether the verdict depends on what the tables say.
    pub fn needs_sql(self) -> bool {
        self.verify || self.has_table_check
    }
}

impl FeedPlan {
    /// The dataset with what its input tells of the times that the replay sets or goes by.
    pub fn with_time_units(&self, dataset: Dataset<Schema>) -> Result<Dataset<Schema>, Problems> {
        let Dataset::Table { name, schema, input: Some(input) } = dataset else { return Ok(dataset) };
        let schema = settle_time_units(schema, &input, &self.changes).map_err(Problems::one)?;
        Ok(Dataset::Table { name, schema, input: Some(input) })
    }

    pub fn protocol(&self, dataset: &Dataset<Schema>) -> Result<Arc<dyn Protocol>, Problems> {
        dataset.protocol(self.transport, self.compression)
    }

    /// Makes the feed, waiting for a pipe's first row no longer than the run would last.
    pub async fn open(&self, dataset: &Dataset<Schema>, sources: &mut Sources) -> Result<Feed, Problems> {
        let feed = async {
            let source = sources.open(self, dataset).await.map_err(Problems::one)?;
            let protocol = self.protocol(dataset)?;
            Feed::new(self.load.clone(), source, protocol, Metrics::default()).await.map_err(Problems::one)
        };
        self.wait_for_input(feed).await
    }

    /// Gives up on what needs a pipe's first row, once the run would be over.
    pub(super) async fn wait_for_input<T>(
        &self,
        work: impl Future<Output = Result<T, Problems>>,
    ) -> Result<T, Problems> {
        let Some(timeout) = self.input_timeout().filter(|_| self.dataset.may_block()) else {
            return work.await;
        };
        tokio::time::timeout(timeout, work).await.map_err(|_| {
            Problems::one(format!(
                "the input gave no valid row in {}, the length of the run; check the program that writes it",
                show::duration(timeout)
            ))
        })?
    }

    /// The time from now until the run would end, if a time ends it.
    fn input_timeout(&self) -> Option<Duration> {
        let stages = self.load.stages.iter().map(|stage| stage.duration).reduce(Duration::saturating_add);
        let length = stages.into_iter().chain(self.load.duration).min()?;
        let until_start = self.load.start_at.and_then(|start| (start - Utc::now()).to_std().ok());
        Some(length.saturating_add(until_start.unwrap_or_default()).max(MIN_INPUT_TIMEOUT))
    }
}
