//! Measures table latency, and records it with the run's other figures.

use std::time::Duration;

use chrono::{DateTime, Utc};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{POLL_INTERVAL, QUERY_INTERVAL, SLOW_COMMIT};
use crate::databricks::{Since, Sql};
use crate::metrics::{Metrics, TableLatency};
use crate::net::Failure;
use crate::report::Verification;
use crate::schema::{TableName, TimeColumn};
use crate::units::show;

const FIGURES_WINDOW: Duration = Duration::from_secs(15 * 60);
const CHART_WINDOW: Duration = Duration::from_secs(20);
/// The run's start on the wall clock is worked out from two clocks, and must not fall after its first row.
const CLOCK_SLACK: Duration = Duration::from_millis(100);
const NO_ROW_YET: &str = "no row had reached the table yet; that takes about 5 s";

pub struct LatencyPoller {
    pub sql: Sql,
    pub table: TableName,
    pub time_column: TimeColumn,
    /// No row of the run is made earlier.
    pub start: DateTime<Utc>,
    pub warmup: Duration,
    pub metrics: Metrics,
}

/// What is known about the acknowledged rows when the last figure is measured.
pub enum Arrival {
    Complete,
    /// The table has enough rows, but they may be other shards', other writers' or copies. Or it has no count.
    Unproven,
    /// Why there can be no figure.
    Incomplete(String),
}

impl Arrival {
    /// `is_shard` says that the count includes the rows of other shards.
    pub fn of(count: Option<&Verification>, is_shard: bool) -> Self {
        let Some(count) = count else { return Self::Unproven };
        match count.found {
            None => Self::Incomplete(count.error.clone().unwrap_or_default()),
            Some(0) => Self::Incomplete(NO_ROW_YET.into()),
            _ if count.is_short() => Self::Incomplete(format!(
                "no figure, because {}, and those may be the slowest",
                count.describe()
            )),
            _ if count.passed && !is_shard => Self::Complete,
            _ => Self::Unproven,
        }
    }
}

impl LatencyPoller {
    /// Measures the rows that have arrived so far, again and again, until it is stopped.
    pub async fn watch(self, stop: CancellationToken) -> Self {
        let mut due = Instant::now() + QUERY_INTERVAL;
        while stop.run_until_cancelled(sleep_until(due)).await.is_some() {
            due = Instant::now() + QUERY_INTERVAL;
            if self.metrics.now() > self.warmup {
                let answer = self.measure(Utc::now()).await;
                if !stop.is_cancelled() {
                    self.record(answer, None);
                }
            }
        }
        self
    }

    /// Records the run's figure, unless rows are missing. The drain ended at `drained`.
    pub async fn finish(&self, arrival: Arrival, drained: Instant, deadline: Instant) {
        let is_proven = match arrival {
            Arrival::Complete => true,
            Arrival::Unproven => false,
            Arrival::Incomplete(reason) => return self.metrics.recorder().set_table_note(Some(reason)),
        };
        let end = Utc::now() - drained.elapsed();
        loop {
            let (waited, is_overdue) = (drained.elapsed(), Instant::now() >= deadline);
            let answer = self.measure(end).await;
            let is_final = match &answer {
                Ok(_) if is_proven => true,
                // Without a count, only time speaks for the last rows: twice as much as any row has needed.
                Ok([Some(figures), _]) => waited >= SLOW_COMMIT && waited.as_secs_f64() >= 2.0 * figures.max,
                Ok([None, _]) => false,
                Err(failure) => !failure.is_transient(),
            };
            if is_final || is_overdue {
                return self.record(answer, self.limits(end, (!is_proven).then_some(waited)));
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Says which rows a last figure covers, if those may not be all of them.
    fn limits(&self, end: DateTime<Utc>, unproven_after: Option<Duration>) -> Option<String> {
        let window = (self.measured_rows().instant < end - FIGURES_WINDOW)
            .then(|| "of the run's last 15 minutes".to_owned());
        let arrived = unproven_after.map(|waited| {
            let waited = show::duration(Duration::from_secs(waited.as_secs()));
            format!("that were in the table {waited} after the run; no count could show that those were all")
        });
        let limits: Vec<_> = window.into_iter().chain(arrived).collect();
        (!limits.is_empty()).then(|| format!("it covers the rows {}", limits.join(" ")))
    }

    /// The run's rows after the warm-up.
    fn measured_rows(&self) -> Since {
        let clock_start = Utc::now() - self.metrics.now();
        Since::run_start(self.time_column.clone(), self.start.max(clock_start + self.warmup - CLOCK_SLACK))
    }

    /// The figures of the rows made in the 15 minutes before `end`, and of those that arrived last.
    async fn measure(&self, end: DateTime<Utc>) -> Result<[Option<TableLatency>; 2], Failure> {
        let mut made = self.measured_rows();
        made.instant = made.instant.max(end - FIGURES_WINDOW);
        let answer = self.sql.table_latency(&self.table, &made, Utc::now() - CHART_WINDOW).await;
        tracing::info!("table latency: {answer:?}");
        answer
    }

    fn record(&self, answer: Result<[Option<TableLatency>; 2], Failure>, limits: Option<String>) {
        let mut recorder = self.metrics.recorder();
        let note = match answer {
            Ok([None, _]) => Some(NO_ROW_YET.into()),
            Ok([overall, recent]) => {
                recorder.table_latency(overall, recent);
                limits
            }
            Err(failure) => Some(failure.cause),
        };
        recorder.set_table_note(note);
    }
}
