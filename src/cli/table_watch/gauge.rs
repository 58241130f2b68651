//! Measures table latency, and records it with the run's other figures.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::ARRIVAL_POLL;
use crate::cli::say;
use crate::databricks::{LatencyQuery, Lateness, Sql};
use crate::metrics::{Metrics, TableLatency};
use crate::schema::{TableName, TimeColumn};

const QUERY_EVERY: Duration = Duration::from_secs(10);
const FIGURES_WINDOW: Duration = Duration::from_secs(15 * 60);
const CHART_WINDOW: Duration = Duration::from_secs(20);
/// The run's start on the wall clock is worked out from two clocks, and must not fall after its first row.
const CLOCK_SLACK: Duration = Duration::from_millis(100);
/// Longer than the time between two commits: a count that stands still for this long is final.
const QUIET_TIME: Duration = Duration::from_secs(10);
const FIRST_ROW_PATIENCE: Duration = Duration::from_secs(60);

pub struct Gauge {
    sql: Sql,
    table: TableName,
    time_column: TimeColumn,
    created: DateTime<Utc>,
    warmup: Duration,
    metrics: Metrics,
}

impl Gauge {
    pub fn new(
        sql: Sql,
        table: TableName,
        time_column: TimeColumn,
        warmup: Duration,
        metrics: Metrics,
    ) -> Self {
        Self { sql, table, time_column, created: Utc::now(), warmup, metrics }
    }

    pub async fn watch(self, stop: CancellationToken) -> Self {
        let mut due = Instant::now() + QUERY_EVERY;
        while stop.run_until_cancelled(tokio::time::sleep_until(due)).await.is_some() {
            due = Instant::now() + QUERY_EVERY;
            if self.metrics.now() > self.warmup {
                self.measure().await;
            }
        }
        self
    }

    /// Records one answer, and returns how many rows it covers; `None` if asking again will not help.
    pub async fn measure(&self) -> Option<u64> {
        let now = Utc::now();
        let clock_start = now - self.metrics.now();
        let start = self.created.max(clock_start + self.warmup - CLOCK_SLACK)
            + TimeDelta::microseconds(self.time_column.deviation.min);
        let query = LatencyQuery {
            table: &self.table,
            time_column: &self.time_column,
            made_since: start.max(now - FIGURES_WINDOW),
            landed_since: now - CHART_WINDOW,
        };
        let answer = self.sql.table_latency(&query).await;
        tracing::info!("table latency: {answer:?}");
        let mut recorder = self.metrics.recorder();
        recorder.live.table.note = match &answer {
            Ok([None, _]) => Some("no row had reached the table yet; that takes about 5 s".into()),
            Ok(_) => None,
            Err(failure) => Some(failure.cause.clone()),
        };
        let is_hopeless = answer.as_ref().is_err_and(|failure| !failure.is_transient());
        let [overall, recent] = answer.unwrap_or_default().map(|figures| figures.map(recorded));
        recorder.table_latency(overall, recent);
        (!is_hopeless).then(|| overall.map_or(0, |overall| overall.rows))
    }

    /// The last rows to arrive may be the slowest, so a check must not go without them.
    pub async fn measure_until_all_arrive(&self, acked: u64) {
        say("Waiting for the last rows to reach the table");
        let (mut seen, mut since) = (0, Instant::now());
        while let Some(rows) = self.measure().await {
            if rows > seen {
                (seen, since) = (rows, Instant::now());
            }
            // The count may never reach `acked`: some rows are older than the window, or in another table.
            if seen >= acked || since.elapsed() >= if seen == 0 { FIRST_ROW_PATIENCE } else { QUIET_TIME } {
                break;
            }
            sleep(ARRIVAL_POLL).await;
        }
    }
}

fn recorded(Lateness { rows, avg, min, max, p50, p95, p99 }: Lateness) -> TableLatency {
    TableLatency { rows, avg, min, p50, p95, p99, max }
}
