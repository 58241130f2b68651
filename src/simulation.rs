//! Runs a whole feed against the model server, on paused time.

mod exactly_once;
mod figures;
mod replay;
mod scenario;

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, LargeStringArray, RecordBatch};
use proptest::test_runner::{Config, RngSeed};

use crate::feed::{Control, Feed, Streams};
use crate::load::{Load, Rate};
use crate::metrics::{Metrics, RunInfo, Snapshot};
use crate::report::{Report, Thresholds};
use crate::schema::Schema;
use crate::source::{Cursor, Generate, Rows, Source};
use crate::transport::simulated::{Model, Server, Truth};
use crate::transport::{Compression, TRANSPORTS};

/// Rows of one string, which is a function of the row's number.
struct Texts<F>(F);

impl<F: Fn(u64) -> String + Send + Sync> Generate for Texts<F> {
    fn generate(&self, rows: &Rows) -> RecordBatch {
        let numbers = rows.numbers.iter().copied();
        let texts: ArrayRef = Arc::new(LargeStringArray::from_iter_values(numbers.map(&self.0)));
        RecordBatch::try_from_iter([("text", texts)]).unwrap()
    }
}

pub fn texts(length: fn(u64) -> usize) -> Source {
    Source::generated(Texts(move |row| "x".repeat(length(row))))
}

/// Rows that all differ.
pub fn numbered() -> Source {
    Source::generated(Texts(|row: u64| row.to_string()))
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

pub fn paced(rate: f64, duration: f64) -> Load {
    Load { rate: Rate::RowsPerSecond(rate), duration: Some(seconds(duration)), ..Load::default() }
}

pub fn cases(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

pub struct Simulation {
    pub model: Model,
    pub load: Load,
    pub source: Source,
    /// With one, the feed takes its load by command.
    pub ceiling: Option<Rate>,
    /// With one, the feed sends its rows.
    pub cursor: Option<Cursor>,
}

/// The running feed, as the test sees it.
pub struct Handle {
    pub control: Control,
    pub info: RunInfo,
    pub metrics: Metrics,
}

pub struct Finished {
    pub report: Report,
    pub snapshot: Snapshot,
    pub truth: Truth,
    /// The warnings about persistent streams that were not retired.
    pub left_behind: Vec<String>,
}

impl Simulation {
    /// With rows of about 200 bytes.
    pub fn of(model: Model, load: Load) -> Self {
        Self { model, load, source: texts(|_| 187), ceiling: None, cursor: None }
    }

    /// Starts the server, and opens the streams of one of so many feeds to it.
    pub async fn connect(self, feeds: usize) -> (Feed, Streams, Server) {
        let schema = Schema::from_ddl("CREATE TABLE t (text STRING)", None).unwrap();
        let transport =
            TRANSPORTS.iter().find(|it| it.limits.concurrency.is_some() == self.model.calls).unwrap();
        let protocol = transport.protocol(&schema, Compression::None).unwrap();
        let mut feed = Feed::new(self.load, self.source, protocol, Metrics::default()).await.unwrap();
        if let Some(ceiling) = self.ceiling {
            feed = feed.externally_paced(ceiling).unwrap();
        }
        if let Some(cursor) = self.cursor {
            feed = feed.following(cursor).unwrap();
        }
        let server = Server::start(self.model);
        let streams = feed.connect_with(server.connector(), feeds, seconds(1.0)).await.unwrap();
        (feed, streams, server)
    }

    pub fn run(self) -> Finished {
        self.run_beside(async |_| {}).0
    }

    /// Runs the feed and `other` side by side, until both have ended.
    pub fn run_beside<T>(self, other: impl AsyncFnOnce(Handle) -> T) -> (Finished, T) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.unwrap().block_on(async {
            let (feed, streams, server) = self.connect(1).await;
            let (info, metrics, (control, commands)) =
                (feed.describe(RunInfo::default()), feed.metrics().clone(), Control::new());
            let handle = Handle { control: control.clone(), info: info.clone(), metrics: metrics.clone() };
            let (outcome, result) =
                tokio::join!(feed.send(streams, tokio::time::Instant::now(), commands), other(handle));
            let (snapshot, left_behind) = (metrics.snapshot(), server.created.retire_all().await);
            (
                Finished {
                    report: Report::new(&info, &snapshot, outcome),
                    snapshot,
                    truth: server.truth(),
                    left_behind,
                },
                result,
            )
        })
    }
}

impl Finished {
    pub fn rate(&self) -> f64 {
        self.report.actual_rate().unwrap()
    }

    /// Whether this one check holds, whatever else may be wrong with the run.
    pub fn passes(&self, check: &str) -> bool {
        let mut report = self.report.clone();
        Thresholds::new(vec![check.parse().unwrap()], None).unwrap().judge(&mut report);
        serde_json::to_value(report).unwrap()["checks"][0]["passed"] == true
    }
}
