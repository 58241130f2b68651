//! Asks the table itself, beside the feed and never in its way: how late rows arrive, and whether all do.

use std::time::Duration;

use anyhow::{Context, Result};
use chrono::{DateTime, TimeDelta, Utc};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{provision, say};
use crate::config::{Connection, Plan, Problems};
use crate::databricks::{Failure, LatencyQuery, Lateness, Network, Sql};
use crate::metrics::{Metrics, TableLatency};
use crate::report::{Check, Verification};
use crate::schema::otel::Signal;
use crate::schema::{Schema, TableName, TimeColumn};
use crate::transport::TransportKind;
use crate::units::show;

const QUERY_EVERY: Duration = Duration::from_secs(10);
const FIGURES_WINDOW: Duration = Duration::from_secs(15 * 60);
const CHART_WINDOW: Duration = Duration::from_secs(20);
/// The run's start on the wall clock is worked out from two clocks, and must not fall after its first row.
const CLOCK_SLACK: Duration = Duration::from_millis(100);
/// How long the end of a run waits for a figure that no check depends on.
const LAST_QUERY_PATIENCE: Duration = Duration::from_secs(5);
/// How long, and how often, the table is asked for rows that a check depends on.
const ARRIVAL_PATIENCE: Duration = Duration::from_secs(120);
const ARRIVAL_POLL: Duration = Duration::from_secs(1);
/// Longer than the time between two commits: a count that stands still for this long is final.
const QUIET_TIME: Duration = Duration::from_secs(10);

/// Whether anything speaks against table latency before the table's own columns are known.
pub fn may_measure(plan: &Plan) -> bool {
    let needs_columns = plan.data.schema.is_none() && plan.transport != TransportKind::Otlp;
    plan.output.table_latency && (needs_columns || time_column(plan, plan.data.schema.as_ref()).is_ok())
}

/// The table and column to measure, or why there are none.
fn time_column(plan: &Plan, schema: Option<&Schema>) -> Result<(TableName, TimeColumn), String> {
    if plan.load.clock.is_some() {
        return Err("with --clock, rows do not carry the time at which they were sent".into());
    }
    let Some(schema) = schema.filter(|_| plan.transport != TransportKind::Otlp) else {
        return Ok((Signal::Spans.table(&plan.table), Signal::Spans.schema().time_column(None)?));
    };
    let column = match &plan.data.input {
        Some(input) => {
            let restamped = input.restamp.as_deref();
            schema.time_column(Some(restamped.ok_or("replayed rows keep their own times; see --restamp")?))
        }
        None => schema.time_column(plan.output.time_column.as_deref()),
    };
    Ok((plan.table.clone(), column?))
}

/// The queries of one run.
pub struct TableWatch {
    metrics: Metrics,
    stop: CancellationToken,
    /// Hands the gauge back when it is stopped, so that two queries never overlap.
    watching: Option<AbortOnDropHandle<Gauge>>,
    has_table_check: bool,
    count: Option<Count>,
}

impl TableWatch {
    /// Call it before the first row. A figure that cannot be had is a note, unless a check depends on it.
    pub async fn start(
        plan: &Plan,
        connection: &Connection,
        schema: Option<&Schema>,
        network: &Network,
        metrics: &Metrics,
    ) -> Result<Self> {
        let sql = match &connection.warehouse_id {
            Some(id) => {
                connection.workspace(network).map(|it| Sql::new(it, id)).map_err(|failure| failure.cause)
            }
            None => Err("no running SQL warehouse was chosen; name one with --warehouse-id".to_owned()),
        };
        let gauge = match plan.output.table_latency {
            true => time_column(plan, schema)
                .and_then(|measured| Ok(Gauge::new(sql.clone()?, measured, plan, metrics))),
            false => Err("turned off by --no-table-latency".to_owned()),
        };
        let has_table_check = plan.output.checks.iter().any(Check::needs_table);
        if let Err(reason) = &gauge {
            if has_table_check {
                return Err(Problems::one(format!("a `table.` check cannot be measured: {reason}")).into());
            }
            metrics.recorder().live.table.note = Some(reason.clone());
        }
        let count = match plan.output.verify {
            true => Some(
                Count::before(sql.map_err(Problems::one)?, plan)
                    .await
                    .context("--verify cannot count the table")?,
            ),
            false => None,
        };
        let stop = CancellationToken::new();
        let watching =
            gauge.ok().map(|gauge| AbortOnDropHandle::new(tokio::spawn(gauge.watch(stop.clone()))));
        Ok(Self { metrics: metrics.clone(), stop, watching, has_table_check, count })
    }

    /// Whether the verdict depends on what `finish` finds.
    pub fn is_needed(&self) -> bool {
        self.has_table_check || self.count.is_some()
    }

    /// Call it after the drain. It can take minutes, so it is to be raced against the signals.
    pub async fn finish(self) -> Option<Verification> {
        self.stop.cancel();
        let acked = self.metrics.snapshot().rows.acked;
        let verification = match &self.count {
            Some(count) => {
                Some(Verification::new(acked, count.growth(acked).await.map_err(|failure| failure.cause)))
            }
            None => None,
        };
        if let Some(watching) = self.watching.filter(|_| acked > 0) {
            let waits = self.has_table_check && verification.is_none();
            let last_look = async {
                let Ok(gauge) = watching.await else { return };
                if waits {
                    gauge.measure_until_all_arrive(acked).await;
                } else {
                    gauge.measure().await;
                }
            };
            let patience = if self.has_table_check { ARRIVAL_PATIENCE } else { LAST_QUERY_PATIENCE };
            if timeout(patience, last_look).await.is_err() {
                self.metrics
                    .recorder()
                    .live
                    .table
                    .note
                    .get_or_insert("the last query was not answered in time".into());
            }
        }
        verification
    }
}

/// Measures table latency.
struct Gauge {
    sql: Sql,
    table: TableName,
    time_column: TimeColumn,
    created: DateTime<Utc>,
    warmup: Duration,
    metrics: Metrics,
}

impl Gauge {
    fn new(sql: Sql, (table, time_column): (TableName, TimeColumn), plan: &Plan, metrics: &Metrics) -> Self {
        Self {
            sql,
            table,
            time_column,
            created: Utc::now(),
            warmup: plan.load.warmup,
            metrics: metrics.clone(),
        }
    }

    async fn watch(self, stop: CancellationToken) -> Self {
        let mut due = Instant::now() + QUERY_EVERY;
        while stop.run_until_cancelled(tokio::time::sleep_until(due)).await.is_some() {
            due = Instant::now() + QUERY_EVERY;
            if self.metrics.now() > self.warmup {
                self.measure().await;
            }
        }
        self
    }

    /// Records one answer, and returns how many rows it covers.
    async fn measure(&self) -> u64 {
        let now = Utc::now();
        let clock_start = now - self.metrics.now();
        let start = self.created.max(clock_start + self.warmup - CLOCK_SLACK)
            + TimeDelta::microseconds(self.time_column.earliest_micros);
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
        let [overall, recent] = answer.unwrap_or_default().map(|figures| figures.map(recorded));
        recorder.table_latency(overall, recent);
        overall.map_or(0, |overall| overall.rows)
    }

    /// The last rows to arrive may be the slowest, so a check must not go without them.
    async fn measure_until_all_arrive(&self, acked: u64) {
        say("Waiting for the last rows to reach the table");
        let (mut seen, mut since) = (self.measure().await, Instant::now());
        // Not every row is covered: some are older than the window, or in another table.
        while seen < acked && since.elapsed() < if seen == 0 { 3 * QUIET_TIME } else { QUIET_TIME } {
            sleep(ARRIVAL_POLL).await;
            let rows = self.measure().await;
            if rows > seen {
                (seen, since) = (rows, Instant::now());
            }
        }
    }
}

fn recorded(Lateness { rows, avg, min, max, p50, p95, p99 }: Lateness) -> TableLatency {
    TableLatency { rows, avg, min, p50, p95, p99, max }
}

/// The rows that the tables held before the run.
struct Count {
    sql: Sql,
    tables: Vec<TableName>,
    before: i64,
}

impl Count {
    async fn before(sql: Sql, plan: &Plan) -> Result<Self, Failure> {
        say("Counting the table's rows, for --verify");
        let tables = provision::targets(plan).into_iter().map(|target| target.name).collect();
        let empty = Self { sql, tables, before: 0 };
        Ok(Self { before: empty.growth_now().await?, ..empty })
    }

    async fn growth(&self, acked: u64) -> Result<i64, Failure> {
        say(format_args!("Waiting up to 2 minutes for {} to reach the table", show::counted(acked, "row")));
        let deadline = Instant::now() + ARRIVAL_PATIENCE;
        loop {
            let growth = self.growth_now().await;
            let is_settled = growth
                .as_ref()
                .map_or_else(|failure| !failure.is_transient(), |rows| i128::from(*rows) >= acked.into());
            if is_settled || Instant::now() >= deadline {
                return growth;
            }
            sleep(ARRIVAL_POLL).await;
        }
    }

    async fn growth_now(&self) -> Result<i64, Failure> {
        let mut growth = -self.before;
        for table in &self.tables {
            growth = growth.saturating_add_unsigned(self.sql.count_rows(table).await?);
        }
        Ok(growth)
    }
}
