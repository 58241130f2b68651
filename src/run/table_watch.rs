//! Asks the table itself, beside the feed and never in its way: how late rows arrive, and whether all do.

mod columns;
mod count;
mod latency;
mod timing;

use std::time::Duration;

use anyhow::{Context, Result};
use chrono::Utc;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::provision;
use crate::config::{Connection, Plan};
use crate::databricks::Sql;
use crate::files::stdio::say;
use crate::metrics::{Ledger, Metrics};
use crate::net::Network;
use crate::problems::Problems;
use crate::report::{Check, Verification};
use crate::schema::{Schema, TimeColumn};
use crate::transport::Carries;
use crate::units::show;
use columns::{RowKey, latency_column, run_column};
use count::RowCounter;
use latency::{Arrival, LatencyPoller};
use timing::{ARRIVAL_TIMEOUT, LAST_QUERY_TIMEOUT, QUERY_INTERVAL, SHORT_ARRIVAL_TIMEOUT};

/// Spans and logs are dated up to the length of their trace after the time at which they are sent.
const LONG_TRACE: Duration = Duration::from_secs(3);

/// Whether anything speaks against table latency before the table's own columns are known.
pub fn may_measure(plan: &Plan) -> bool {
    let needs_columns = plan.data.schema.is_none() && plan.transport.carries == Carries::Rows;
    plan.output.table_latency && (needs_columns || latency_column(plan, plan.data.schema.as_ref()).is_ok())
}

/// The queries of one run.
pub struct TableWatch {
    metrics: Metrics,
    stop: CancellationToken,
    /// Hands the poller back when it is stopped.
    watching: Option<AbortOnDropHandle<LatencyPoller>>,
    counter: Option<RowCounter>,
    has_table_check: bool,
    verifies: bool,
    is_shard: bool,
}

impl TableWatch {
    /// Call it before the first row. A figure that cannot be had is a note, unless a check depends on it.
    pub async fn start(
        plan: &Plan,
        connection: &Connection,
        schema: Option<&Schema>,
        network: &Network,
        metrics: &Metrics,
        began: std::time::Instant,
    ) -> Result<Self> {
        let mut watch = Self {
            metrics: metrics.clone(),
            stop: CancellationToken::new(),
            watching: None,
            counter: None,
            has_table_check: plan.output.checks.iter().any(Check::needs_table),
            verifies: plan.output.verify,
            is_shard: plan.load.shard.count > 1,
        };
        let sql = match &connection.warehouse_id {
            Some(id) => {
                connection.workspace(network).map(|it| Sql::new(it, id)).map_err(|failure| failure.cause)
            }
            None => Err("needs --warehouse-id".to_owned()),
        };
        let measured = match plan.output.table_latency {
            true => latency_column(plan, schema).and_then(|measured| sql.clone().and(Ok(measured))),
            false => Err("turned off by --no-table-latency".to_owned()),
        };
        if let Err(reason) = &measured {
            if watch.has_table_check {
                return Err(Problems::one(format!("a `table.` check cannot be measured: {reason}")).into());
            }
            metrics.recorder().set_table_note(Some(reason.clone()));
            if !watch.verifies {
                return Ok(watch);
            }
        }
        let (sql, measured) = (sql.map_err(Problems::one)?, measured.ok());

        let run_column = run_column(plan, schema);
        let columns = run_column.iter().chain(measured.iter().map(|(_, column)| column));
        let first_row = Instant::from(began) + watch.gap_after_earlier_runs(plan, columns);
        let start = Utc::now() + first_row.saturating_duration_since(Instant::now());
        let (has_run_column, is_local) = (run_column.is_some(), plan.connection.is_none());
        let tables = provision::targets(plan).into_iter().map(|target| target.name).collect();
        let key = RowKey::of(plan, schema).filter(|_| watch.is_needed() && !watch.is_shard);
        let counter = RowCounter::new(sql.clone(), tables, run_column, start, key);
        watch.counter = if watch.verifies {
            say("Counting the table's rows, for --verify");
            Some(counter.with_baseline(is_local).await.context("--verify cannot count the table")?)
        } else if has_run_column {
            Some(counter)
        } else if watch.has_table_check && !watch.is_shard {
            counter.with_baseline(is_local).await.ok()
        } else {
            None
        };
        sleep_until(first_row).await;

        watch.watching = measured.map(|(table, time_column)| {
            let poller = LatencyPoller {
                sql,
                table,
                time_column,
                start,
                warmup: plan.load.warmup,
                metrics: metrics.clone(),
            };
            AbortOnDropHandle::new(tokio::spawn(poller.watch(watch.stop.clone())))
        });
        Ok(watch)
    }

    /// How long to wait, so that the last rows of a run that has just ended cannot pass for the first of this one.
    fn gap_after_earlier_runs<'a>(
        &self,
        plan: &Plan,
        columns: impl Iterator<Item = &'a TimeColumn>,
    ) -> Duration {
        if plan.connection.is_none() && !self.is_needed() {
            Duration::ZERO
        } else if plan.transport.carries == Carries::Telemetry && self.is_needed() {
            LONG_TRACE
        } else {
            columns.map(TimeColumn::resolution).max().unwrap_or_default()
        }
    }

    /// Whether the verdict depends on what `finish` finds.
    pub fn is_needed(&self) -> bool {
        self.has_table_check || self.verifies
    }

    /// Call it after the drain. It can take minutes, so it is to be raced against the signals.
    pub async fn finish(mut self) -> Option<Verification> {
        self.stop.cancel();
        let (drained, ledger) = (Instant::now(), self.metrics.snapshot().rows);
        let watching = self.watching.take().filter(|_| ledger.acked > 0);
        if watching.is_none() && !self.verifies {
            return None;
        }
        if watching.is_some() {
            // The figure so far lacks the last rows, which may be the slowest.
            let mut recorder = self.metrics.recorder();
            recorder.withdraw_table_latency();
            recorder.set_table_note(Some("the run's last rows were not seen in time".into()));
        }

        let wait = match self.is_needed() {
            true => ARRIVAL_TIMEOUT,
            // A run that was too short to show a figure is not held up for one.
            false if self.metrics.now() < QUERY_INTERVAL => Duration::ZERO,
            false => SHORT_ARRIVAL_TIMEOUT,
        };
        if !wait.is_zero() {
            let (wait, rows) = (show::duration(wait), show::counted(ledger.acked, "row"));
            say(format_args!("Waiting up to {wait} for {rows} to reach the table"));
        }
        let count = self.count(ledger, drained + wait);
        if !self.is_needed() {
            let measuring = async { self.measure(watching, count.await.as_ref(), drained, wait).await };
            let _ = timeout_at(drained + wait + LAST_QUERY_TIMEOUT, measuring).await;
            return None;
        }
        let count = count.await;
        if self.has_table_check {
            self.measure(watching, count.as_ref(), drained, wait).await;
        } else {
            let measuring = self.measure(watching, count.as_ref(), drained, Duration::ZERO);
            let _ = timeout_at(Instant::now() + LAST_QUERY_TIMEOUT, measuring).await;
        }
        count.filter(|_| self.verifies)
    }

    async fn count(&self, ledger: Ledger, deadline: Instant) -> Option<Verification> {
        Some(self.counter.as_ref()?.wait_for(ledger, deadline).await)
    }

    async fn measure(
        &self,
        watching: Option<AbortOnDropHandle<LatencyPoller>>,
        count: Option<&Verification>,
        drained: Instant,
        wait: Duration,
    ) {
        if let Some(watching) = watching
            && let Ok(poller) = watching.await
        {
            poller.finish(Arrival::of(count, self.is_shard), drained, drained + wait).await;
        }
    }
}
