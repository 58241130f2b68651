//! The sending part of a run: makes rows as they come due, and never waits for an answer to do so.

mod action;

use std::pin::pin;
use std::time::Duration;

use action::Action;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::yield_now;
use tokio::time::sleep;
use zerobus_feeder_base::net::{Failure, FailureKind};

use super::dispatch::{Dispatch, count_error};
use super::scheduler::Scheduler;
use super::sizing::Sizing;
use super::unsent::{Unsent, record_problem};
use super::{Command, Feed, Span};
use crate::load::micros;
use crate::metrics::{Bottleneck, Metrics, Outcome, Recorder};
use crate::source::Source;

/// How long after the end of a duration its rows may still leave.
const GRACE: Duration = Duration::from_secs(1);
const MAX_LATENESS: Duration = Duration::from_secs(10);
/// A bounded run gives up when nothing has got through for this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);
/// Keeps the live figures moving at a slow rate.
const MAX_SLEEP: Duration = Duration::from_millis(100);
const MAX_EVENT_DELAY: Duration = Duration::from_millis(4);

/// Why the sending ended, if not by a failure.
#[derive(PartialEq)]
enum End {
    OutOfRowsOrTime,
    Stopped,
}

pub(super) struct Pacer {
    pub dispatch: Dispatch,
    pub commands: UnboundedReceiver<Command>,
    metrics: Metrics,
    scheduler: Box<dyn Scheduler>,
    source: Source,
    sizing: Sizing,
    span: Span,
    unsent: Unsent,
    last_reservation: Option<Duration>,
    has_input_times: bool,
    is_duration_optional: bool,
    /// What has been holding rows back, and since when.
    held_back: Option<(Bottleneck, Duration)>,
}

impl Pacer {
    pub fn new(feed: Feed, dispatch: Dispatch, commands: UnboundedReceiver<Command>) -> Self {
        let Feed { load, scheduler, source, protocol, sizing, metrics, span, .. } = feed;
        let unsent = Unsent::new(protocol, sizing.request_rows);
        Self {
            has_input_times: source.input_times().is_some(),
            dispatch,
            commands,
            metrics,
            scheduler,
            source,
            sizing,
            span,
            unsent,
            last_reservation: None,
            is_duration_optional: load.is_duration_optional,
            held_back: None,
        }
    }

    /// Sends until the schedule or the rows end, a command stops it, or it fails.
    pub async fn send(&mut self) -> Result<Outcome, Failure> {
        let metrics = self.metrics.clone();
        self.update_recorder(&mut metrics.recorder());
        self.dispatch.add_streams_for(self.scheduler.peak_rate());
        if self.scheduler.ends_by_count() {
            metrics.recorder().end_with_last_row();
        }
        let mut end = self.run_schedule(&metrics).await;
        if end == Ok(End::Stopped) {
            end = self.send_reserved(&metrics).await.and(end);
        }
        let has_input_ended_early = self.has_input_ended_early();
        self.update_recorder(&mut metrics.recorder());
        self.record_delay(Duration::ZERO, &mut metrics.recorder());
        // Rows that the input does not have were never due.
        let rows_due = self.scheduler.rows_left().unwrap_or_else(|| self.scheduler.due_rows(metrics.now()));
        let rows_left = if end == Ok(End::Stopped) || has_input_ended_early {
            0
        } else if self.has_input_times {
            self.source.read_times_until(self.scheduler.time_limit().map_or(0, micros)).await;
            u64::MAX
        } else {
            self.source.count_up_to(rows_due).await
        };

        let recorder = &mut metrics.recorder();
        match &end {
            Ok(End::OutOfRowsOrTime) if self.is_out_of_time(recorder.now()) => {
                self.miss_unsent(recorder);
                self.scheduler.miss_until(recorder.now(), rows_left, recorder);
            }
            Ok(End::OutOfRowsOrTime) => {
                self.scheduler.account_for_last_row(recorder);
                if self.scheduler.has_reached_count() || self.source.is_exhausted() {
                    recorder.end_with_last_row();
                }
            }
            Ok(_) => self.scheduler.account_for_stop(recorder),
            Err(failure) => {
                if self.dispatch.refusal.is_none() {
                    count_error(failure, 1, recorder);
                }
                self.recount_offered_rows(recorder);
                self.miss_unsent(recorder);
                self.scheduler.miss_the_rest(rows_left, recorder);
                return Err(failure.clone());
            }
        }
        if has_input_ended_early && !self.is_duration_optional {
            recorder.deviated("the input ended before the run's time was up");
        }
        self.recount_offered_rows(recorder);
        let is_interrupted = end == Ok(End::Stopped) && self.span != Span::Endless;
        Ok(if is_interrupted { Outcome::Interrupted } else { Outcome::Completed })
    }

    async fn run_schedule(&mut self, metrics: &Metrics) -> Result<End, Failure> {
        let mut timer = pin!(sleep(Duration::ZERO));
        let mut timer_at = None;
        let mut has_just_reserved = false;
        loop {
            let timer_fired = timer_at.take_if(|_| timer.is_elapsed()).is_some();
            let Some(now) = self.record_and_send(&mut metrics.recorder())? else {
                return Ok(End::OutOfRowsOrTime);
            };
            let action = self.action(now, timer_fired);
            self.held_back = self.bottleneck(&action, now).map(|cause| (cause, now));
            let wake_at = match action {
                Action::Reserve { rows, backlog } => {
                    self.reserve(rows, backlog, now)?;
                    // The streams share this thread. They must get to their acks, and to these rows while they are in the cache.
                    if std::mem::replace(&mut has_just_reserved, true) || backlog {
                        yield_now().await;
                    }
                    if self.commands.try_recv().is_ok_and(|command| self.handle_command(command)) {
                        return Ok(End::Stopped);
                    }
                    continue;
                }
                Action::WaitUntil(time) => time,
                Action::HeldBy(_) => Duration::MAX,
            };
            has_just_reserved = false;
            let limit = self.scheduler.time_limit().filter(|limit| *limit > now).unwrap_or(Duration::MAX);
            let wake_at = wake_at.min(limit).min(now + MAX_SLEEP);
            if timer_at.is_none_or(|timer_at| wake_at < timer_at) {
                timer_at = Some(wake_at);
                timer.as_mut().reset(self.dispatch.origin + wake_at);
            }
            self.dispatch.freezes.sleep_until(wake_at);
            // Acks carry their own times, so they can wait for a batch that is about to be made anyway.
            let is_waiting_for_events =
                wake_at > now + MAX_EVENT_DELAY || matches!(action, Action::HeldBy(_));
            let refill = self.source.refill(self.sizing.large_batch_rows);
            tokio::select! {
                biased;
                Some(command) = self.commands.recv() => if self.handle_command(command) {
                    return Ok(End::Stopped);
                },
                () = self.dispatch.next_event(), if is_waiting_for_events => {}
                () = self.unsent.jobs.progress() => {}
                read = refill => read.map_err(local_failure)?,
                () = &mut timer => {}
            }
        }
    }

    /// Records what has happened and sends what is ready. Returns the time, or `None` once the sending is over.
    fn record_and_send(&mut self, recorder: &mut Recorder) -> Result<Option<Duration>, Failure> {
        self.update_recorder(recorder);
        let frozen = self.dispatch.catch_up(recorder);
        self.record_delay(frozen, recorder);
        if let Some(refusal) = &self.dispatch.refusal {
            return Err(refusal.clone());
        }
        let now = recorder.now();
        if self.is_out_of_time(now) && self.span != Span::ExternallyPaced {
            return Ok(None);
        }
        self.give_up_on_late_rows(recorder)?;
        self.send_ready(recorder)?;
        if recorder.live().step_started.is_some() && self.is_step_done(now) {
            self.recount_offered_rows(recorder);
            recorder.end_step();
        }
        Ok(Some(now).filter(|now| !self.has_sent_all(*now)))
    }

    /// Sends the rows that are reserved already, as far as there is room.
    async fn send_reserved(&mut self, metrics: &Metrics) -> Result<(), Failure> {
        loop {
            self.send_ready(&mut metrics.recorder())?;
            if self.unsent.is_empty() || self.unsent.is_waiting_for_room() {
                return Ok(());
            }
            self.unsent.jobs.progress().await;
        }
    }

    fn send_ready(&mut self, recorder: &mut Recorder) -> Result<(), Failure> {
        self.unsent.send_ready(&mut *self.scheduler, &mut self.dispatch, recorder).map_err(local_failure)
    }

    /// Records what has held rows back since the last step, apart from the time that this process was `frozen`.
    fn record_delay(&mut self, frozen: Duration, recorder: &mut Recorder) {
        if let Some((cause, since)) = self.held_back.take() {
            recorder.delayed(cause, since, recorder.now().saturating_sub(frozen).max(since));
        }
    }

    /// How many rows a volume comes to is known only afterwards.
    fn recount_offered_rows(&mut self, recorder: &mut Recorder) {
        if self.scheduler.is_volume() {
            self.scheduler.discard_reservations();
            let until = recorder.now().saturating_sub(self.pace(recorder.now()));
            recorder.settle_offered(if self.source.is_exhausted() {
                0
            } else {
                self.scheduler.due_rows(until)
            });
        }
    }

    /// Brings the recorder up to date with the time that has passed.
    fn update_recorder(&mut self, recorder: &mut Recorder) {
        let now = recorder.now();
        let section = self.scheduler.section(now);
        self.scheduler.account_until(now, recorder);
        recorder.set_schedule(section, self.scheduler.is_paused(), self.scheduler.rate(now));
        std::iter::from_fn(|| self.source.take_problem())
            .for_each(|problem| record_problem(&problem, section, recorder));
    }

    fn give_up_on_late_rows(&mut self, recorder: &mut Recorder) -> Result<(), Failure> {
        let now = recorder.now();
        if self.span == Span::Endless {
            // A row that waits for its batch to fill is not late.
            let too_late = now.saturating_sub(MAX_LATENESS);
            let due = self.scheduler.due_time(self.sizing.min_batch_rows(), now);
            if self.scheduler.may_skip_late_rows() && due.is_some_and(|due| due < too_late) {
                self.scheduler.miss_until(too_late, u64::MAX, recorder);
            }
        } else if self.dispatch.stuck_since().is_some_and(|since| now > since + GIVE_UP_AFTER) {
            return Err(no_answer(self.dispatch.last_error.as_ref()));
        }
        match self.scheduler.time_limit() {
            Some(limit) if self.is_out_of_time(now) => {
                self.miss_unsent(recorder);
                self.scheduler.miss_until(limit, u64::MAX, recorder);
            }
            // At `max`, rows that were made ahead were never due.
            Some(limit) if !self.scheduler.is_paced() && now >= limit => drop(self.unsent.discard()),
            _ => {}
        }
        Ok(())
    }

    fn miss_unsent(&mut self, recorder: &mut Recorder) {
        let were_due = self.scheduler.is_paced() || self.scheduler.rows_left().is_some();
        self.unsent.discard().filter(|_| were_due).for_each(|(section, rows)| recorder.missed(section, rows));
        self.scheduler.discard_reservations();
    }

    /// Whether the rows that a paced run has not sent by now are missed.
    fn is_out_of_time(&self, now: Duration) -> bool {
        self.scheduler.is_paced() && self.scheduler.time_limit().is_some_and(|limit| now >= limit + GRACE)
    }

    fn has_input_ended_early(&self) -> bool {
        self.source.is_exhausted()
            && self.scheduler.time_limit().is_some()
            && self.scheduler.left_in_section(self.metrics.now()) > 0
    }

    fn is_step_done(&self, now: Duration) -> bool {
        let is_over = self.scheduler.time_limit().is_some_and(|limit| now >= limit);
        is_over
            && self.scheduler.left_in_section(now) == 0
            && self.unsent.is_empty()
            && self.dispatch.is_idle()
    }

    fn has_sent_all(&self, now: Duration) -> bool {
        let time_is_up = self.span != Span::ExternallyPaced
            && self.scheduler.time_limit().is_some_and(|limit| now >= limit);
        let all_reserved = (time_is_up && self.scheduler.left_in_section(now) == 0)
            || self.scheduler.has_reached_count()
            || self.source.is_exhausted();
        all_reserved && self.unsent.is_empty()
    }

    fn reserve(&mut self, rows: u64, backlog: bool, now: Duration) -> Result<(), Failure> {
        let Some(reservation) = self.scheduler.reserve(rows, now) else { return Ok(()) };
        self.last_reservation = Some(now);
        self.unsent.make(reservation, backlog && self.sizing.is_heavy(rows), &mut self.source);
        self.send_ready(&mut self.metrics.clone().recorder())
    }

    /// Rows that wait only for their batch to fill become a short one, since their schedule is about to end.
    fn reserve_unfilled_batch(&mut self) {
        let now = self.metrics.now();
        let rows = self.scheduler.due_rows(now).min(self.source.available());
        if (1..self.sizing.min_batch_rows()).contains(&rows)
            && let Some(reservation) = self.scheduler.reserve(rows, now)
        {
            self.unsent.make(reservation, false, &mut self.source);
        }
    }

    /// Carries out a command, and returns whether to stop.
    fn handle_command(&mut self, command: Command) -> bool {
        self.reserve_unfilled_batch();
        let metrics = self.metrics.clone();
        let recorder = &mut metrics.recorder();
        self.update_recorder(recorder);
        match command {
            Command::Stop | Command::StopSending => return true,
            Command::TogglePause => {
                self.scheduler.toggle_pause(recorder.now());
                recorder.deviated("a key paused it");
            }
            Command::ScaleRate(factor) => {
                self.scheduler.scale(factor, recorder.now());
                recorder.deviated("a key changed its rate");
            }
            Command::ToggleIncident(_) => recorder.deviated("a key started or ended an incident"),
            Command::Hold(rate, length) => {
                self.scheduler.hold(rate, length, recorder.now());
                recorder.begin_step();
            }
        }
        self.dispatch.add_streams_for(self.scheduler.peak_rate());
        false
    }
}

/// Rows that cannot be read or encoded end the run.
fn local_failure(error: anyhow::Error) -> Failure {
    Failure::new(FailureKind::Local, format!("{error:#}"))
}

fn no_answer(last_error: Option<&Failure>) -> Failure {
    let mut cause = format!("rows have had no answer for {} s", GIVE_UP_AFTER.as_secs());
    cause.extend(last_error.map(|error| format!("; last error: {}", error.cause)));
    let fix = last_error.and_then(|error| error.fix.as_deref());
    Failure::new(FailureKind::Unavailable, cause)
        .with_fix(fix.unwrap_or("Check the network and the service with `zerobus-feeder doctor`."))
}
