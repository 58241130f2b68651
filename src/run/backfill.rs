//! Sends a scenario's history before its live part: first the tables that are filled once, then the others.
//!
//! It runs on feeds of its own, which keeps it out of the live figures. Time passes meanwhile, so it goes in rounds,
//! each of which sends what came due during the last.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use chrono::Utc;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep};

use super::feeds::Feeds;
use super::{Dataset, FeedPlan, Sources, TIMEOUT};
use crate::feed::{Command, Control, Feed};
use crate::load::{Cadence, Load, Position};
use crate::metrics::{Backfill, Ledger, Metrics, Outcome, Phase};
use crate::net::Failure;
use crate::schema::Schema;
use crate::source::{Scenario, Source};
use crate::transport::Destination;

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
/// What comes due during a round this short is left to the live feed.
const SHORT_ROUND: Duration = Duration::from_secs(1);
/// Rounds that take more than this share of the one before are not catching up.
const MAX_ROUND_SHARE: f64 = 0.7;

pub struct BackfillTable<'a> {
    pub plan: &'a FeedPlan,
    pub dataset: &'a Dataset<Schema>,
    pub destination: &'a Destination,
    /// Those of its live feed, which show the progress.
    pub metrics: Metrics,
    /// The rows before this have been sent.
    pub position: Position,
}

/// Unless it completes, the live part must not start.
pub async fn backfill(
    tables: &mut [BackfillTable<'_>],
    (sources, scenario): (&Sources, &Scenario),
    commands: &mut UnboundedReceiver<Command>,
) -> Outcome {
    let is_filled_once = |table: usize| matches!(scenario.plan().tables[table].cadence, Cadence::Once(_));
    let mut round = async |wanted: &dyn Fn(usize) -> bool| {
        let until = scenario.extend_history(Utc::now().timestamp_micros());
        send_round(tables, wanted, until, sources, commands).await.unwrap_or_else(|error| {
            let failure = error.downcast_ref::<Failure>();
            let cause = failure.map_or(format!("{error:#}"), |failure| failure.cause.clone());
            tables[0].metrics.recorder().fail(&cause, failure.and_then(|failure| failure.fix.as_deref()));
            Outcome::Failed
        })
    };
    let (mut outcome, mut last_time) = (round(&is_filled_once).await, Duration::MAX);
    while outcome == Outcome::Completed {
        let began = Instant::now();
        outcome = round(&|table| !is_filled_once(table)).await;
        let time = began.elapsed();
        if time < SHORT_ROUND || time.div_duration_f64(last_time) > MAX_ROUND_SHARE {
            break;
        }
        last_time = time;
    }
    outcome
}

/// Sends the rows of the wanted tables that are dated before `until`.
async fn send_round(
    tables: &mut [BackfillTable<'_>],
    wanted: &dyn Fn(usize) -> bool,
    until: i64,
    sources: &Sources,
    commands: &mut UnboundedReceiver<Command>,
) -> Result<Outcome> {
    let (mut feeds, mut progress) = (Vec::new(), Vec::new());
    for (index, table) in tables.iter_mut().enumerate().filter(|(index, _)| wanted(*index)) {
        let Some(cursor) = sources.cursor(index, table.plan.load.shard, table.position) else { continue };
        table.position = table.position.max(Position::at(until));
        table.metrics.recorder().set_history_until(until);
        let Load { streams, concurrency, max_in_flight, drain_timeout, .. } = table.plan.load;
        let load = Load { streams, concurrency, max_in_flight, drain_timeout, ..Load::default() };
        let (rows, protocol) = (cursor.estimate_rows(until), table.plan.protocol(table.dataset)?);
        let feed = Feed::new(load, Source::dated(cursor, until), protocol, Metrics::default()).await?;
        if !feed.is_empty() {
            let before = table.metrics.recorder().live().backfill.unwrap_or_default();
            progress.push(Progress { round: feed.metrics().clone(), live: table.metrics.clone(), before });
            feeds.push((feed, rows, table.destination));
        }
    }
    if feeds.is_empty() {
        return Ok(Outcome::Completed);
    }
    let all_rows = feeds.iter().map(|(_, rows, _)| rows).sum();
    let paced =
        feeds.into_iter().map(|(feed, rows, destination)| Ok((feed.at_quota(rows, all_rows)?, destination)));
    let feeds = paced.collect::<Result<Vec<_>>>()?;
    tables.iter().for_each(|table| table.metrics.recorder().set_phase(Phase::Backfilling));
    let (control, received) = Control::new();
    let mut sending = pin!(async {
        let streams =
            Feeds::connect(&Vec::from_iter(feeds.iter().map(|(feed, to)| (feed, *to))), TIMEOUT).await?;
        anyhow::Ok(
            streams.send(feeds.into_iter().map(|(feed, _)| feed).collect(), None, None, received).await.0,
        )
    });
    let mut is_stopped = false;
    let outcomes = loop {
        tokio::select! {
            sent = &mut sending => break sent?,
            Some(command) = commands.recv() => if command == Command::Stop {
                // A table may be draining already, which only a second stop should cut short.
                control.send(if is_stopped { Command::Stop } else { Command::StopSending });
                is_stopped = true;
            },
            () = sleep(PROGRESS_EVERY) => progress.iter().for_each(|table| _ = table.publish()),
        }
    };
    if let Some(streams) =
        tables.iter().find_map(|it| it.destination.persistent.as_ref()).filter(|_| !is_stopped)
    {
        streams.retire_unused().await;
    }
    // The live rows would refer to rows that are missing.
    let has_lost = progress.iter().map(|table| table.publish().lost()).max() > Some(0);
    let own = [has_lost.then_some(Outcome::Failed), is_stopped.then_some(Outcome::Interrupted)];
    Ok(outcomes.into_iter().flatten().chain(own.into_iter().flatten()).max().unwrap_or(Outcome::Interrupted))
}

struct Progress {
    round: Metrics,
    live: Metrics,
    /// What the earlier rounds sent.
    before: Backfill,
}

impl Progress {
    /// Shows the rounds so far in the live feed's metrics, and returns their rows.
    fn publish(&self) -> Ledger {
        let (round, mut total) = (self.round.snapshot(), self.before);
        // A history has no schedule to miss.
        total.rows += Ledger { missed: 0, ..round.rows };
        total.bytes += round.bytes;
        total.errors += round.live.errors.iter().map(|error| error.count).sum::<u64>();
        total.error_kinds += round.live.error_kinds;
        total.reconnects += round.live.reconnects;
        total.seconds += round.elapsed.as_secs_f64();
        self.live.recorder().set_backfill(total, &round.live);
        total.rows
    }
}
