//! Asks the table itself, beside the feed and never in its way: how late rows arrive, and whether all do.

mod count;
mod gauge;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::say;
use crate::config::{Connection, Plan};
use crate::databricks::{Network, Sql};
use crate::metrics::Metrics;
use crate::problems::Problems;
use crate::report::{Check, Verification};
use crate::schema::otel::Signal;
use crate::schema::{Schema, TableName, TimeColumn};
use crate::transport::TransportKind;
use count::Count;
use gauge::Gauge;

/// How long the end of a run waits for a figure that no check depends on.
const LAST_QUERY_PATIENCE: Duration = Duration::from_secs(5);
/// How long, and how often, the table is asked for rows that a check depends on.
const ARRIVAL_PATIENCE: Duration = Duration::from_secs(120);
const ARRIVAL_POLL: Duration = Duration::from_secs(1);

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
        // A span's time is that of its trace, which at a low rate began long before the span was sent.
        return Ok((Signal::Metrics.table(&plan.table), Signal::Metrics.schema().time_column(None)?));
    };
    let column = match &plan.data.input {
        Some(input) => {
            let restamped = input.restamped().first().map(String::as_str);
            schema.time_column(Some(restamped.ok_or("replayed rows keep their own times; see --restamp")?))
        }
        None => schema.time_column(plan.output.time_column.as_deref()),
    };
    Ok((plan.table.clone(), column?))
}

/// Jitter would mix the last rows of a run that has just ended with the first of this one. The wait is two
/// seconds at most, of which signing in has usually taken a part.
async fn outwait_earlier_runs(column: &TimeColumn, began: Instant) {
    let spread = Duration::from_micros(column.deviation.max.abs_diff(column.deviation.min));
    sleep(spread.saturating_sub(began.elapsed())).await;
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
        began: Instant,
    ) -> Result<Self> {
        let sql = match &connection.warehouse_id {
            Some(id) => {
                connection.workspace(network).map(|it| Sql::new(it, id)).map_err(|failure| failure.cause)
            }
            None => Err("needs --warehouse-id".to_owned()),
        };
        let measured = match plan.output.table_latency {
            true => time_column(plan, schema).and_then(|measured| Ok((sql.clone()?, measured))),
            false => Err("turned off by --no-table-latency".to_owned()),
        };
        let has_table_check = plan.output.checks.iter().any(Check::needs_table);
        if let Err(reason) = &measured {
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
        let mut watching = None;
        if let Ok((sql, (table, time_column))) = measured {
            if plan.connection.is_some() {
                outwait_earlier_runs(&time_column, began).await;
            }
            let gauge = Gauge::new(sql, table, time_column, plan.load.warmup, metrics.clone());
            watching = Some(AbortOnDropHandle::new(tokio::spawn(gauge.watch(stop.clone()))));
        }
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
        let Some(watching) = self.watching.filter(|_| acked > 0) else { return verification };
        if self.has_table_check {
            say("Waiting for the last rows to reach the table");
            // After --verify they are there, and one answer will do.
            let rows_due = if verification.is_some() { 1 } else { acked };
            if let Ok(gauge) = watching.await {
                gauge.measure_in_full(rows_due).await;
            }
        } else if timeout(LAST_QUERY_PATIENCE, async { watching.await.ok()?.measure().await.ok() })
            .await
            .is_err()
        {
            let table = &mut self.metrics.recorder().live.table;
            table.note.get_or_insert("the last query was not answered in time".into());
        }
        verification
    }
}
