//! Asks the table itself, beside the feed and never in its way: how late rows arrive, and whether all do.

mod columns;
mod count;
mod latency;

use std::time::Duration;

use anyhow::{Context, Result};
use chrono::Utc;
use columns::{RowKey, latency_column, run_column};
use count::RowCounter;
use latency::{Arrival, LatencyPoller};
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{Console, Dataset, FeedPlan, Output, Target};
use crate::databricks::{Since, Sql};
use crate::metrics::{Metrics, Snapshot};
use crate::problems::Problems;
use crate::report::Verification;
use crate::schema::{Schema, TimeColumn};
use crate::units::show;

/// Between latency queries while the feed goes on.
const QUERY_INTERVAL: Duration = Duration::from_secs(10);
/// Between queries while rows are waited for.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// For rows that the verdict depends on.
const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(120);
/// For rows that only a figure depends on: two of the service's usual commits.
const SHORT_ARRIVAL_TIMEOUT: Duration = Duration::from_secs(10);
/// For the last queries of such a figure.
const LAST_QUERY_TIMEOUT: Duration = Duration::from_secs(5);
/// The highest p95 that Databricks has stated for the time from an ack to the table.
const SLOW_COMMIT: Duration = Duration::from_secs(30);
const TOO_SHORT: &str = "the run ended before its rows had reached the table; that takes about 5 s";

/// Whether table latency may be measured, as far as can be told before the table's own columns are read.
pub fn may_have_time_column(feed: &FeedPlan) -> bool {
    feed.dataset.if_known().is_none_or(|dataset| latency_column(feed, &dataset).is_ok())
}

/// The queries of one feed.
pub struct TableWatch<'a> {
    console: &'a dyn Console,
    output: Output,
    metrics: Metrics,
    stop: CancellationToken,
    /// Hands the poller back when it is stopped.
    polling: Option<AbortOnDropHandle<LatencyPoller>>,
    counter: Option<RowCounter>,
    is_shard: bool,
    /// What messages call the table.
    subject: String,
}

impl<'a> TableWatch<'a> {
    /// Starts the queries, before the first row. A figure that cannot be had is a note, unless a check needs it.
    pub async fn start(
        target: &'a Target,
        output: Output,
        feed: &FeedPlan,
        dataset: &Dataset<Schema>,
        metrics: &Metrics,
    ) -> Result<Self> {
        let (began, console, is_shard) = (Instant::now(), &*target.console, feed.load.shard.count > 1);
        let (metrics, stop) = (metrics.clone(), CancellationToken::new());
        let subject = if feed.has_history { dataset.name().table() } else { "the table" }.to_owned();
        let mut watch =
            Self { console, output, metrics, stop, polling: None, counter: None, is_shard, subject };
        let sql = match &target.warehouse_id {
            Some(id) => target.admin().map(|it| Sql::new(it, id)).map_err(|failure| failure.cause),
            None => Err("needs --warehouse-id".to_owned()),
        };
        let measured = match output.table_latency {
            true => latency_column(feed, dataset).and_then(|measured| sql.clone().and(Ok(measured))),
            false => Err("turned off by --no-table-latency".to_owned()),
        };
        if let Err(reason) = &measured {
            if output.has_table_check {
                return Err(Problems::one(format!("a `table.` check cannot be measured: {reason}")).into());
            }
            watch.metrics.recorder().set_table_note(Some(reason.clone()));
            if !output.verify {
                return Ok(watch);
            }
        }
        let (sql, measured) = (sql.map_err(Problems::one)?, measured.ok());

        // --verify counts the history too, whose rows are dated long before the run.
        let run_column = run_column(feed, dataset).filter(|_| !(feed.has_history && output.verify));
        let columns = run_column.iter().chain(measured.iter().map(|(_, column)| column));
        // The last rows of a run that has just ended must not pass for the first of this one.
        let gap = match dataset.max_time_lead() {
            Some(lead) if output.needs_sql() => lead,
            _ if target.is_local() && !output.needs_sql() => Duration::ZERO,
            _ => columns.map(TimeColumn::resolution).max().unwrap_or_default(),
        };
        let start = Utc::now() + gap.saturating_sub(began.elapsed());
        let since = run_column.map(|column| Since::run_start(column, start));
        let has_run_column = since.is_some();
        let key = RowKey::of(dataset).filter(|_| output.needs_sql() && !is_shard);
        let counter = RowCounter::new(sql.clone(), dataset.tables(), since, key, feed.exactly_once);
        watch.counter = if output.verify {
            target.say_once("Counting the table's rows, for --verify".into());
            Some(counter.with_baseline(target).await.context("--verify cannot count the table")?)
        } else if has_run_column {
            Some(counter)
        } else if output.has_table_check && !is_shard {
            counter.with_baseline(target).await.ok()
        } else {
            None
        };
        sleep_until(began + gap).await;

        watch.polling = measured.map(|(table, time_column)| {
            let (warmup, metrics) = (feed.load.warmup, watch.metrics.clone());
            let poller = LatencyPoller { sql, table, time_column, start, warmup, metrics };
            AbortOnDropHandle::new(tokio::spawn(poller.watch(watch.stop.clone())))
        });
        Ok(watch)
    }

    /// Waits for the last rows, after the drain. That can take minutes, so race it against the signals.
    pub async fn finish(mut self) -> Option<Verification> {
        self.stop.cancel();
        let (drained, Snapshot { rows: mut ledger, live, .. }) = (Instant::now(), self.metrics.snapshot());
        let polling = self.polling.take().filter(|_| ledger.acked > 0);
        if self.counter.as_mut().is_some_and(|counter| !counter.leave_out_history(live.history_until)) {
            ledger += live.backfill.unwrap_or_default().rows;
        }
        if polling.is_none() && !self.output.verify {
            return None;
        }
        if polling.is_some() {
            // The figure so far lacks the last rows, which may be the slowest.
            let mut recorder = self.metrics.recorder();
            recorder.withdraw_table_latency();
            recorder.set_table_note(Some("the run's last rows were not seen in time".into()));
        }

        let wait = match self.output.needs_sql() {
            true => ARRIVAL_TIMEOUT,
            // A run that was too short to show a figure is not held up for one.
            false if self.metrics.now() < QUERY_INTERVAL => Duration::ZERO,
            false => SHORT_ARRIVAL_TIMEOUT,
        };
        if !wait.is_zero() {
            let (wait, rows) = (show::duration(wait), show::counted(ledger.acked, "row"));
            self.console.say(&format_args!("Waiting up to {wait} for {rows} to reach {}", self.subject));
        }
        let count = async { Some(self.counter.as_ref()?.wait_for(ledger, drained + wait).await) };
        let measure = async |count: &Option<Verification>, deadline| {
            if let Some(polling) = polling
                && let Ok(poller) = polling.await
            {
                let arrival = match Arrival::of(count.as_ref(), self.is_shard) {
                    Arrival::Incomplete(_) if wait.is_zero() && count.iter().any(Verification::is_short) => {
                        Arrival::Incomplete(TOO_SHORT.into())
                    }
                    arrival => arrival,
                };
                poller.finish(arrival, drained, deadline).await;
            }
        };
        if !self.output.needs_sql() {
            let measuring = async { measure(&count.await, drained + wait).await };
            let _ = timeout_at(drained + wait + LAST_QUERY_TIMEOUT, measuring).await;
            return None;
        }
        let count = count.await;
        if self.output.has_table_check {
            measure(&count, drained + wait).await;
        } else {
            let _ = timeout_at(Instant::now() + LAST_QUERY_TIMEOUT, measure(&count, drained)).await;
        }
        count.filter(|_| self.output.verify)
    }
}
