//! The sending part of a run: makes rows as they come due, and never waits for an answer to do so.

mod step;

use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::yield_now;
use tokio::time::sleep;

use super::cursor::Cursor;
use super::dispatch::{Dispatch, count_error};
use super::sizing::Sizing;
use super::supply::Supply;
use super::unsent::Unsent;
use super::{Command, Ending, Feed, Span};
use crate::databricks::{Failure, FailureKind};
use crate::metrics::{Bottleneck, Metrics, Phase, Recorder, Section};
use step::Step;

/// How long after the end of a duration its rows may still leave.
pub const GRACE: Duration = Duration::from_secs(1);
const LATEST_IN_ENDLESS_RUN: Duration = Duration::from_secs(10);
const LONGEST_OUTSTANDING: Duration = Duration::from_secs(120);
/// Keeps the live figures moving at a slow rate.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

pub(super) struct Pacer {
    pub dispatch: Dispatch,
    pub commands: UnboundedReceiver<Command>,
    pub metrics: Metrics,
    cursor: Cursor,
    supply: Supply,
    sizing: Sizing,
    span: Span,
    unsent: Unsent,
    last_claim: Option<Duration>,
    /// What has been holding rows back, and since when.
    delay: Option<(Bottleneck, Duration)>,
}

impl Pacer {
    pub fn new(feed: Feed, dispatch: Dispatch, commands: UnboundedReceiver<Command>) -> Self {
        let Feed { cursor, supply, packer, sizing, metrics, span, .. } = feed;
        let unsent = Unsent::new(packer, sizing.request_rows);
        Self {
            dispatch,
            commands,
            metrics,
            cursor,
            supply,
            sizing,
            span,
            unsent,
            last_claim: None,
            delay: None,
        }
    }

    pub async fn send(&mut self) -> Result<Ending, Failure> {
        let metrics = self.metrics.clone();
        let mut outcome = self.keep_pace(&metrics).await;
        let recorder = &mut metrics.recorder();
        if outcome == Ok(Ending::Stopped) {
            outcome = self.unsent.hand_over(&mut self.dispatch, recorder).map_err(without_rows).and(outcome);
        }
        self.account(recorder);
        match &outcome {
            Ok(Ending::Completed) => self.cursor.account_for_last_row(recorder),
            Ok(_) => self.cursor.account_for_stop(recorder),
            Err(failure) => {
                if self.dispatch.refusal.is_none() {
                    count_error(failure, 1, recorder);
                }
                self.miss_unsent(recorder);
                self.cursor.miss_the_rest(recorder);
            }
        }
        outcome
    }

    async fn keep_pace(&mut self, metrics: &Metrics) -> Result<Ending, Failure> {
        let mut timer = pin!(sleep(Duration::ZERO));
        let mut alarm = None;
        loop {
            let rang = alarm.take_if(|_| timer.is_elapsed()).is_some();
            let Some(now) = self.catch_up(&mut metrics.recorder())? else { return Ok(Ending::Completed) };
            let step = self.step(now, rang);
            self.delay = self.delay(&step, now).map(|cause| (cause, now));
            let wake_at = match step {
                Step::Claim { rows, backlog } => {
                    self.claim(rows, backlog, now).await?;
                    if self.commands.try_recv().is_ok_and(|command| self.obey(command)) {
                        return Ok(Ending::Stopped);
                    }
                    continue;
                }
                Step::WaitUntil(time) => time,
                Step::HeldBy(_) => Duration::MAX,
            };
            let limit = self.cursor.time_limit().filter(|limit| *limit > now).unwrap_or(Duration::MAX);
            let wake_at = wake_at.min(limit).min(now + LONGEST_SLEEP);
            if alarm.is_none_or(|alarm| wake_at < alarm) {
                alarm = Some(wake_at);
                timer.as_mut().reset((Instant::now() + wake_at.saturating_sub(metrics.now())).into());
            }
            let refill = self.supply.refill(self.sizing.parcel_rows, self.cursor.section(now), metrics);
            tokio::select! {
                biased;
                Some(command) = self.commands.recv() => if self.obey(command) {
                    return Ok(Ending::Stopped);
                },
                Some(event) = self.dispatch.events.recv() => self.dispatch.take(event, &mut metrics.recorder()),
                () = self.unsent.progress() => {}
                read = refill => read.map_err(without_rows)?,
                () = &mut timer => {}
            }
        }
    }

    /// Books what has happened and sends what is ready. Returns the time, or `None` once all is sent.
    fn catch_up(&mut self, recorder: &mut Recorder) -> Result<Option<Duration>, Failure> {
        while let Ok(event) = self.dispatch.events.try_recv() {
            self.dispatch.take(event, recorder);
        }
        self.account(recorder);
        if let Some(refusal) = &self.dispatch.refusal {
            return Err(refusal.clone());
        }
        self.unsent.hand_over(&mut self.dispatch, recorder).map_err(without_rows)?;
        self.give_up_on_late_rows(recorder)?;
        Ok(Some(recorder.now()).filter(|now| !self.has_sent_all(*now)))
    }

    /// Brings the recorder up to date with the time that has passed.
    fn account(&mut self, recorder: &mut Recorder) {
        let now = recorder.now();
        let section = self.cursor.section(now);
        self.cursor.account_until(now, recorder);
        if let Some((cause, since)) = self.delay.take() {
            recorder.delayed(section, cause, now - since);
        }
        let live = &mut recorder.live;
        live.phase = match section {
            _ if self.cursor.is_paused() => Phase::Paused,
            Section::Warmup => Phase::WarmingUp,
            Section::Stage(index) => {
                live.stage = index;
                Phase::Sending
            }
        };
        live.target_rate = self.cursor.rate(now);
        live.streams = self.dispatch.streams();
        (live.in_flight_bytes, live.in_flight_limit) = self.dispatch.window.usage();
    }

    fn give_up_on_late_rows(&mut self, recorder: &mut Recorder) -> Result<(), Failure> {
        let now = recorder.now();
        if self.span == Span::Endless {
            // A row that waits for its batch to fill is not late.
            let too_late = now.saturating_sub(LATEST_IN_ENDLESS_RUN);
            if self.cursor.due_time(self.sizing.least_claim(), now).is_some_and(|due| due < too_late) {
                self.cursor.miss_until(too_late, recorder);
            }
        } else if self.dispatch.oldest().is_some_and(|sent_at| now - sent_at > LONGEST_OUTSTANDING) {
            return Err(no_answer(self.dispatch.last_setback.as_ref()));
        }
        match self.cursor.time_limit() {
            Some(limit) if self.cursor.is_paced() && now >= limit + GRACE => {
                self.miss_unsent(recorder);
                self.cursor.miss_until(limit, recorder);
            }
            // At `max`, rows that were made ahead were never due.
            Some(limit) if !self.cursor.is_paced() && now >= limit => drop(self.unsent.discard()),
            _ => {}
        }
        Ok(())
    }

    fn miss_unsent(&mut self, recorder: &mut Recorder) {
        let were_due = self.cursor.is_paced() || self.cursor.extent().1.is_some();
        self.unsent.discard().filter(|_| were_due).for_each(|(section, rows)| recorder.missed(section, rows));
    }

    fn has_sent_all(&self, now: Duration) -> bool {
        let time_is_up =
            self.span != Span::Steered && self.cursor.time_limit().is_some_and(|limit| now >= limit);
        let all_claimed = (time_is_up && self.cursor.left_in_section(now) == 0)
            || self.cursor.has_reached_count()
            || self.supply.is_exhausted();
        all_claimed && self.unsent.is_empty()
    }

    async fn claim(&mut self, rows: u64, backlog: bool, now: Duration) -> Result<(), Failure> {
        let Some(claim) = self.cursor.claim(rows, now) else { return Ok(()) };
        self.last_claim = Some(now);
        self.unsent.make(claim, backlog && self.sizing.is_heavy(rows), &mut self.supply, &self.metrics);
        if backlog {
            self.unsent.hand_over(&mut self.dispatch, &mut self.metrics.recorder()).map_err(without_rows)?;
            // The streams share this thread, and what is made should leave while it is in the cache.
            yield_now().await;
        }
        Ok(())
    }

    /// Rows that wait only for their batch to fill become a short one, since their schedule is about to end.
    fn claim_unfilled_batch(&mut self) {
        let now = self.metrics.now();
        let rows = self.cursor.due_rows(now).min(self.supply.available());
        if (1..self.sizing.least_claim()).contains(&rows)
            && let Some(claim) = self.cursor.claim(rows, now)
        {
            self.unsent.make(claim, false, &mut self.supply, &self.metrics);
        }
    }

    /// Returns whether to stop.
    fn obey(&mut self, command: Command) -> bool {
        self.claim_unfilled_batch();
        let metrics = self.metrics.clone();
        let recorder = &mut metrics.recorder();
        self.account(recorder);
        match command {
            Command::Stop => return true,
            Command::TogglePause => self.cursor.toggle_pause(recorder.now()),
            Command::ScaleRate(factor) => self.cursor.scale(factor, recorder.now()),
            Command::Begin(stages) => self.cursor.begin(&stages, recorder.now()),
        }
        while self.dispatch.streams() < self.sizing.streams_for(self.cursor.peak_rate()) {
            self.dispatch.add_lane(None, &self.sizing);
        }
        false
    }
}

/// Rows that cannot be read or encoded end the run.
fn without_rows(error: anyhow::Error) -> Failure {
    Failure::new(FailureKind::Refused, format!("{error:#}"))
}

fn no_answer(last_setback: Option<&Failure>) -> Failure {
    let mut cause = format!("rows have had no answer for {} s", LONGEST_OUTSTANDING.as_secs());
    cause.extend(last_setback.map(|setback| format!("; last error: {}", setback.cause)));
    let fix = last_setback.and_then(|setback| setback.fix.as_deref());
    Failure::new(FailureKind::Unavailable, cause)
        .with_fix(fix.unwrap_or("Check the network and the service with `zerobus-feeder doctor`."))
}
