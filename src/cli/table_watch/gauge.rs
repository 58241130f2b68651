//! Measures table latency, and records it with the run's other figures.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{ARRIVAL_PATIENCE, ARRIVAL_POLL};
use crate::databricks::{Failure, LatencyQuery, Lateness, Sql};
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
                // A failure is in the note.
                let _ = self.measure().await;
            }
        }
        self
    }

    /// Records one answer, and returns how many rows it covers.
    pub async fn measure(&self) -> Result<u64, Failure> {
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
        let [overall, recent] = answer?.map(|figures| figures.map(recorded));
        recorder.table_latency(overall, recent);
        Ok(overall.map_or(0, |overall| overall.rows))
    }

    /// For a check. The last rows to arrive may be the slowest, so a figure that may lack them is withdrawn.
    pub async fn measure_in_full(&self, rows_due: u64) {
        if !timeout(ARRIVAL_PATIENCE, self.await_rows(rows_due)).await.unwrap_or(false) {
            let table = &mut self.metrics.recorder().live.table;
            table.latency = None;
            table.note.get_or_insert("the run's last rows were not seen in time".into());
        }
    }

    /// False if the warehouse refuses.
    async fn await_rows(&self, rows_due: u64) -> bool {
        let (mut seen, mut since) = (0, Instant::now());
        loop {
            match self.measure().await {
                Ok(rows) if rows >= rows_due => return true,
                Ok(rows) if rows > seen => (seen, since) = (rows, Instant::now()),
                // The count may never be reached: some rows are older than the window, or in another table.
                Ok(_) if since.elapsed() >= if seen == 0 { FIRST_ROW_PATIENCE } else { QUIET_TIME } => {
                    return true;
                }
                Err(failure) if !failure.is_transient() => return false,
                _ => {}
            }
            sleep(ARRIVAL_POLL).await;
        }
    }
}

fn recorded(Lateness { rows, avg, min, max, p50, p95, p99 }: Lateness) -> TableLatency {
    TableLatency { rows, avg, min, p50, p95, p99, max }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::databricks::{Network, Workspace};
    use crate::schema::Schema;

    #[tokio::test]
    async fn an_earlier_figure_does_not_stand_in_for_a_last_query_that_fails() {
        let metrics = Metrics::default();
        let earlier = TableLatency { rows: 9, avg: 1.0, min: 1.0, p50: 1.0, p95: 1.0, p99: 1.0, max: 1.0 };
        metrics.recorder().table_latency(Some(earlier), None);
        let refused =
            Workspace::as_visitor(&Network::default(), &"http://localhost".parse().unwrap()).unwrap();
        let (table, column) = ("a.b.c".parse().unwrap(), Schema::sample().time_column(None).unwrap());
        let gauge = Gauge::new(Sql::new(refused, "w"), table, column, Duration::ZERO, metrics.clone());

        assert!(gauge.measure().await.is_err());
        assert_eq!(metrics.snapshot().live.table.latency, Some(earlier));
        gauge.measure_in_full(10).await;
        assert_eq!(metrics.snapshot().live.table.latency, None);
    }
}
