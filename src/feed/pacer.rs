//! The sending part of a run: makes rows as they come due, and never waits for an answer to do so.

mod step;

use std::pin::pin;
use std::time::Duration;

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

pub const INPUT_ENDED_EARLY: &str = "the input ended before the run's time was up";
/// How long after the end of a duration its rows may still leave.
const GRACE: Duration = Duration::from_secs(1);
const LATEST_IN_ENDLESS_RUN: Duration = Duration::from_secs(10);
/// A bounded run gives up when nothing has got through for this long.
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
    /// How many steps of a search have begun.
    steps: usize,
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
            steps: 0,
            delay: None,
        }
    }

    pub async fn send(&mut self) -> Result<Ending, Failure> {
        let metrics = self.metrics.clone();
        if self.cursor.ends_by_count() {
            metrics.recorder().end_with_last_row();
        }
        let mut outcome = self.keep_pace(&metrics).await;
        if outcome == Ok(Ending::Stopped) {
            outcome = self.send_claimed(&metrics).await.and(outcome);
        }
        let is_cut_short = self.has_input_ended_early();
        self.account(&mut metrics.recorder());
        self.record_delay(Duration::ZERO, &mut metrics.recorder());
        // Rows that the input does not have were never due.
        let owed = self.cursor.extent().1.unwrap_or_else(|| self.cursor.due_rows(metrics.now()));
        let rows_left = if outcome == Ok(Ending::Stopped) || is_cut_short {
            0
        } else {
            self.supply.count_up_to(owed).await
        };

        let recorder = &mut metrics.recorder();
        match &outcome {
            Ok(Ending::Completed) if self.is_out_of_time(recorder.now()) => {
                self.miss_unsent(recorder);
                self.cursor.miss_until(recorder.now(), rows_left, recorder);
            }
            Ok(Ending::Completed) => {
                self.cursor.account_for_last_row(recorder);
                if self.cursor.has_reached_count() || self.supply.is_exhausted() {
                    recorder.end_with_last_row();
                }
            }
            Ok(_) => self.cursor.account_for_stop(recorder),
            Err(failure) => {
                if self.dispatch.refusal.is_none() {
                    count_error(failure, 1, recorder);
                }
                self.settle_volume(recorder);
                self.miss_unsent(recorder);
                self.cursor.miss_the_rest(rows_left, recorder);
                return outcome;
            }
        }
        if is_cut_short {
            recorder.live.deviation.get_or_insert(INPUT_ENDED_EARLY.into());
        }
        self.settle_volume(recorder);
        outcome
    }

    async fn keep_pace(&mut self, metrics: &Metrics) -> Result<Ending, Failure> {
        let mut timer = pin!(sleep(Duration::ZERO));
        let mut alarm = None;
        let mut has_just_claimed = false;
        loop {
            let rang = alarm.take_if(|_| timer.is_elapsed()).is_some();
            let Some(now) = self.catch_up(&mut metrics.recorder())? else { return Ok(Ending::Completed) };
            let step = self.step(now, rang);
            self.delay = self.delay(&step, now).map(|cause| (cause, now));
            let wake_at = match step {
                Step::Claim { rows, backlog } => {
                    self.claim(rows, backlog, now)?;
                    // The streams share this thread. They must get to their acks, and to these rows while they are in the cache.
                    if std::mem::replace(&mut has_just_claimed, true) || backlog {
                        yield_now().await;
                    }
                    if self.commands.try_recv().is_ok_and(|command| self.obey(command)) {
                        return Ok(Ending::Stopped);
                    }
                    continue;
                }
                Step::WaitUntil(time) => time,
                Step::HeldBy(_) => Duration::MAX,
            };
            has_just_claimed = false;
            let limit = self.cursor.time_limit().filter(|limit| *limit > now).unwrap_or(Duration::MAX);
            let wake_at = wake_at.min(limit).min(now + LONGEST_SLEEP);
            if alarm.is_none_or(|alarm| wake_at < alarm) {
                alarm = Some(wake_at);
                timer.as_mut().reset(self.dispatch.origin + wake_at);
            }
            self.dispatch.freezes.sleep_until(wake_at);
            let refill = self.supply.refill(self.sizing.parcel_rows, self.cursor.section(now), metrics);
            tokio::select! {
                biased;
                Some(command) = self.commands.recv() => if self.obey(command) {
                    return Ok(Ending::Stopped);
                },
                () = self.dispatch.news() => {}
                () = self.unsent.progress() => {}
                read = refill => read.map_err(without_rows)?,
                () = &mut timer => {}
            }
        }
    }

    /// Books what has happened and sends what is ready. Returns the time, or `None` once the sending is over.
    fn catch_up(&mut self, recorder: &mut Recorder) -> Result<Option<Duration>, Failure> {
        self.account(recorder);
        let lost = self.dispatch.catch_up(recorder);
        self.record_delay(lost, recorder);
        if let Some(refusal) = &self.dispatch.refusal {
            return Err(refusal.clone());
        }
        let now = recorder.now();
        if self.is_out_of_time(now) && self.span != Span::Steered {
            return Ok(None);
        }
        self.give_up_on_late_rows(recorder)?;
        self.hand_over(recorder)?;
        if self.span == Span::Steered && recorder.live.steps_done < self.steps && self.is_step_done(now) {
            self.settle_volume(recorder);
            recorder.live.steps_done = self.steps;
        }
        Ok(Some(now).filter(|now| !self.has_sent_all(*now)))
    }

    /// Sends the rows that are claimed already, as far as there is room.
    async fn send_claimed(&mut self, metrics: &Metrics) -> Result<(), Failure> {
        loop {
            self.hand_over(&mut metrics.recorder())?;
            if self.unsent.is_empty() || self.unsent.is_waiting_for_room() {
                return Ok(());
            }
            self.unsent.progress().await;
        }
    }

    fn hand_over(&mut self, recorder: &mut Recorder) -> Result<(), Failure> {
        self.unsent.hand_over(&mut self.cursor, &mut self.dispatch, recorder).map_err(without_rows)
    }

    /// Records what has held rows back since the last step, apart from the time that this process `lost`.
    fn record_delay(&mut self, lost: Duration, recorder: &mut Recorder) {
        if let Some((cause, since)) = self.delay.take() {
            recorder.delayed(cause, since, recorder.now().saturating_sub(lost).max(since));
        }
    }

    /// How many rows a volume comes to is known only afterwards.
    fn settle_volume(&mut self, recorder: &mut Recorder) {
        if self.cursor.is_volume() {
            self.cursor.discard_claims();
            let until = recorder.now().saturating_sub(self.pace(recorder.now()));
            recorder.settle_offered(if self.supply.is_exhausted() { 0 } else { self.cursor.due_rows(until) });
        }
    }

    /// Brings the recorder up to date with the time that has passed.
    fn account(&mut self, recorder: &mut Recorder) {
        let now = recorder.now();
        let section = self.cursor.section(now);
        self.cursor.account_until(now, recorder);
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
    }

    fn give_up_on_late_rows(&mut self, recorder: &mut Recorder) -> Result<(), Failure> {
        let now = recorder.now();
        if self.span == Span::Endless {
            // A row that waits for its batch to fill is not late.
            let too_late = now.saturating_sub(LATEST_IN_ENDLESS_RUN);
            if self.cursor.due_time(self.sizing.least_claim(), now).is_some_and(|due| due < too_late) {
                self.cursor.miss_until(too_late, u64::MAX, recorder);
            }
        } else if self.dispatch.stuck_since().is_some_and(|since| now > since + LONGEST_OUTSTANDING) {
            return Err(no_answer(self.dispatch.last_setback.as_ref()));
        }
        match self.cursor.time_limit() {
            Some(limit) if self.is_out_of_time(now) => {
                self.miss_unsent(recorder);
                self.cursor.miss_until(limit, u64::MAX, recorder);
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
        self.cursor.discard_claims();
    }

    /// Whether the rows that a paced run has not sent by now are missed.
    fn is_out_of_time(&self, now: Duration) -> bool {
        self.cursor.is_paced() && self.cursor.time_limit().is_some_and(|limit| now >= limit + GRACE)
    }

    fn has_input_ended_early(&self) -> bool {
        self.supply.is_exhausted()
            && self.cursor.time_limit().is_some()
            && self.cursor.left_in_section(self.metrics.now()) > 0
    }

    fn is_step_done(&self, now: Duration) -> bool {
        let is_over = self.cursor.time_limit().is_some_and(|limit| now >= limit);
        is_over && self.cursor.left_in_section(now) == 0 && self.unsent.is_empty() && self.dispatch.is_idle()
    }

    fn has_sent_all(&self, now: Duration) -> bool {
        let time_is_up =
            self.span != Span::Steered && self.cursor.time_limit().is_some_and(|limit| now >= limit);
        let all_claimed = (time_is_up && self.cursor.left_in_section(now) == 0)
            || self.cursor.has_reached_count()
            || self.supply.is_exhausted();
        all_claimed && self.unsent.is_empty()
    }

    fn claim(&mut self, rows: u64, backlog: bool, now: Duration) -> Result<(), Failure> {
        let Some(claim) = self.cursor.claim(rows, now) else { return Ok(()) };
        self.last_claim = Some(now);
        self.unsent.make(claim, backlog && self.sizing.is_heavy(rows), &mut self.supply, &self.metrics);
        let recorder = &mut self.metrics.recorder();
        self.unsent.hand_over(&mut self.cursor, &mut self.dispatch, recorder).map_err(without_rows)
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
            Command::TogglePause => {
                self.cursor.toggle_pause(recorder.now());
                recorder.live.deviation.get_or_insert("a key paused it".into());
            }
            Command::ScaleRate(factor) => {
                self.cursor.scale(factor, recorder.now());
                recorder.live.deviation.get_or_insert("a key changed its rate".into());
            }
            Command::Begin(stages) => {
                self.cursor.begin(&stages, recorder.now());
                (self.steps, recorder.live.step_started) = (self.steps + 1, recorder.now());
            }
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
