//! The sending part of a run: makes rows as they come due, and never waits for an answer to do so.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::yield_now;
use tokio::time::sleep;

use super::cursor::{Claim, Cursor};
use super::dispatch::{Dispatch, Outgoing, count_error};
use super::sizing::Sizing;
use super::supply::Supply;
use super::workshop::Workshop;
use super::{Command, Ending, Span};
use crate::databricks::{Failure, FailureKind};
use crate::metrics::{Bottleneck, Metrics, Phase, Recorder, Section};
use crate::transport::Packer;

/// The shortest time between two requests of whatever is due. It is also the timer's resolution.
const TICK: Duration = Duration::from_millis(1);
const LONGEST_SLEEP: Duration = Duration::from_millis(100);
/// Rows this much later than the pace explains are being held back by something.
const BEHIND: Duration = Duration::from_millis(5);
/// How long after the end of a duration its rows may still leave.
pub const GRACE: Duration = Duration::from_secs(1);
const LATEST_IN_ENDLESS_RUN: Duration = Duration::from_secs(10);
const LONGEST_OUTSTANDING: Duration = Duration::from_secs(120);

pub(super) struct Pacer {
    pub cursor: Cursor,
    pub supply: Supply,
    pub packer: Arc<Packer>,
    pub sizing: Sizing,
    pub dispatch: Dispatch,
    pub commands: UnboundedReceiver<Command>,
    pub metrics: Metrics,
    pub span: Span,
    pub state: State,
}

#[derive(Default)]
pub(super) struct State {
    /// The sections and row counts of the workshop's jobs, oldest first.
    claimed: std::collections::VecDeque<(Section, u64)>,
    outgoing: Option<Outgoing>,
    last_claim: Option<Duration>,
    requests_a_parcel: usize,
    /// What has been holding rows back, and since when.
    delay: Option<(Bottleneck, Duration)>,
}

type Parcels = Workshop<anyhow::Result<Outgoing>>;

/// What the pacer would like to do next.
enum Step {
    Claim { rows: u64, backlog: bool },
    WaitUntil(Duration),
    HeldBy(Bottleneck),
}

impl Pacer {
    pub async fn send(&mut self) -> Result<Ending, Failure> {
        let (metrics, mut parcels) = (self.metrics.clone(), Parcels::new());
        let outcome = self.send_from(&mut parcels).await;
        let recorder = &mut metrics.recorder();
        self.account(recorder);
        match outcome {
            Ok(Ending::Completed) => self.cursor.account_for_last_row(recorder),
            Ok(_) => {}
            Err(_) => {
                self.miss_unsent(&mut parcels, recorder);
                self.cursor.miss_the_rest(recorder);
            }
        }
        outcome
    }

    async fn send_from(&mut self, parcels: &mut Parcels) -> Result<Ending, Failure> {
        let metrics = self.metrics.clone();
        let mut timer = pin!(sleep(Duration::ZERO));
        let mut alarm = None;
        loop {
            let rang = alarm.take_if(|_| timer.is_elapsed()).is_some();
            let (now, step) = {
                let recorder = &mut metrics.recorder();
                while let Ok(event) = self.dispatch.events.try_recv() {
                    self.dispatch.take(event, recorder);
                }
                self.account(recorder);
                self.hand_over(parcels, recorder)?;
                if self.is_over(parcels, recorder)? {
                    return Ok(Ending::Completed);
                }
                let now = recorder.now();
                let step = self.step(parcels, now, rang);
                self.state.delay = self.delay(&step, now).map(|cause| (cause, now));
                (now, step)
            };
            let wake_at = match step {
                Step::Claim { rows, backlog } => {
                    self.claim(rows, backlog, parcels, now);
                    if backlog {
                        self.hand_over(parcels, &mut metrics.recorder())?;
                        // The streams share this thread, and what is made should leave while it is in the cache.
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
            let limit = self.cursor.time_limit().filter(|limit| *limit > now).unwrap_or(Duration::MAX);
            let wake_at = wake_at.min(limit).min(now + LONGEST_SLEEP);
            if alarm.is_none_or(|alarm| wake_at < alarm) {
                alarm = Some(wake_at);
                timer.as_mut().reset((Instant::now() + wake_at.saturating_sub(metrics.now())).into());
            }
            let section = self.cursor.section(now);
            tokio::select! {
                biased;
                Some(command) = self.commands.recv() => if self.obey(command) {
                    return Ok(Ending::Stopped);
                },
                Some(event) = self.dispatch.events.recv() => self.dispatch.take(event, &mut metrics.recorder()),
                () = parcels.progress() => {}
                read = self.supply.refill(self.sizing.parcel_rows, section, &metrics) => read.map_err(|error| self.fault(&error))?,
                () = &mut timer => {}
            }
        }
    }

    /// Brings the recorder up to date with the time that has passed.
    fn account(&mut self, recorder: &mut Recorder) {
        let now = recorder.now();
        let section = self.cursor.section(now);
        self.cursor.account_until(now, recorder);
        if let Some((cause, since)) = self.state.delay.take() {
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

    fn hand_over(&mut self, parcels: &mut Parcels, recorder: &mut Recorder) -> Result<(), Failure> {
        while self.dispatch.refusal.is_none() {
            if self.state.outgoing.is_none() {
                let Some(made) = parcels.take() else { return Ok(()) };
                let made = made.map_err(|error| fault(&error, recorder))?;
                self.state.claimed.pop_front();
                self.state.requests_a_parcel = made.parcel.requests();
                self.state.outgoing = Some(made);
            }
            if self.state.outgoing.take_if(|outgoing| self.dispatch.send(outgoing, recorder)).is_none() {
                return Ok(());
            }
        }
        self.dispatch.refusal.clone().map_or(Ok(()), Err)
    }

    /// Also gives up on the rows that are too late.
    fn is_over(&mut self, parcels: &mut Parcels, recorder: &mut Recorder) -> Result<bool, Failure> {
        let now = recorder.now();
        if self.span == Span::Endless {
            self.cursor.miss_until(now.saturating_sub(LATEST_IN_ENDLESS_RUN), recorder);
        } else if self.dispatch.oldest().is_some_and(|sent_at| now - sent_at > LONGEST_OUTSTANDING) {
            return Err(self.no_answer(recorder));
        }
        let limit = self.cursor.time_limit().filter(|limit| now >= *limit);
        if let Some(limit) = limit.filter(|limit| !self.cursor.is_paced() || now >= *limit + GRACE) {
            self.miss_unsent(parcels, recorder);
            self.cursor.miss_until(limit, recorder);
        }
        let time_is_up =
            limit.is_some() && self.cursor.left_in_section(now) == 0 && self.span != Span::Steered;
        let all_claimed = time_is_up || self.cursor.has_reached_count() || self.supply.is_exhausted();
        Ok(all_claimed && parcels.is_empty() && self.state.outgoing.is_none())
    }

    /// Drops the rows that are claimed and not sent. At `max` only a count makes them due.
    fn miss_unsent(&mut self, parcels: &mut Parcels, recorder: &mut Recorder) {
        *parcels = Parcels::new();
        let outgoing =
            self.state.outgoing.take().map(|Outgoing { section, parcel, next_request, .. }| {
                (
                    section,
                    (next_request..parcel.requests()).map(|request| parcel.size_of(request).0 as u64).sum(),
                )
            });
        let were_due =
            self.cursor.is_paced() || self.cursor.time_limit().is_none() && self.cursor.extent().1.is_some();
        for (section, rows) in self.state.claimed.drain(..).chain(outgoing).filter(|_| were_due) {
            recorder.missed(section, rows);
        }
    }

    fn no_answer(&self, recorder: &mut Recorder) -> Failure {
        let mut cause = format!("rows have had no answer for {} s", LONGEST_OUTSTANDING.as_secs());
        let setback = self.dispatch.last_setback.as_ref();
        cause.extend(setback.map(|setback| format!("; last error: {}", setback.cause)));
        let fix = setback.and_then(|setback| setback.fix.as_deref());
        let failure = Failure::new(FailureKind::Unavailable, cause)
            .with_fix(fix.unwrap_or("Check the network and the service with `zerobus-feeder doctor`."));
        count_error(&failure, 1, recorder);
        failure
    }

    fn step(&self, parcels: &Parcels, now: Duration, rang: bool) -> Step {
        let unit = self.sizing.claim_unit.unwrap_or(1);
        if self.state.outgoing.is_some() {
            return Step::HeldBy(self.dispatch.window.obstacle());
        }
        let Some(due) = self.cursor.due_time(unit, now).filter(|_| !self.supply.is_exhausted()) else {
            return Step::WaitUntil(Duration::MAX);
        };
        if now < due {
            return Step::WaitUntil(due);
        }
        if !self.dispatch.window.has_room() {
            return Step::HeldBy(self.dispatch.window.obstacle());
        }
        if !parcels.has_room() {
            return Step::HeldBy(Bottleneck::GeneratorCpu);
        }
        let least = unit.min(self.cursor.left_in_section(now));
        if self.supply.available() < least && !self.supply.has_ended() {
            return Step::HeldBy(Bottleneck::Input);
        }
        let due_rows = self.cursor.due_rows(now).max(least);
        let backlog = due_rows >= self.sizing.parcel_rows;
        // The timer rings up to a tick late, so it is set a tick early and then taken at its word.
        let next_turn = self.state.last_claim.map_or(now, |last| last + self.pace());
        if !backlog && now + if rang { TICK } else { Duration::ZERO } < next_turn {
            return Step::WaitUntil(next_turn - TICK);
        }
        let rows = due_rows.min(self.sizing.parcel_rows).min(self.supply.available());
        Step::Claim { rows: if rows > unit { rows - rows % unit } else { rows }, backlog }
    }

    /// The time between claims. Calls that are limited in number are spread over the time that one takes.
    fn pace(&self) -> Duration {
        let calls = self.sizing.concurrency.filter(|_| self.sizing.claim_unit.is_none());
        let share = calls.map_or(0.0, |calls| (self.state.requests_a_parcel as f64 / calls as f64).min(1.0));
        Duration::from_secs_f64(self.dispatch.typical_ack * share).max(TICK)
    }

    fn delay(&self, step: &Step, now: Duration) -> Option<Bottleneck> {
        let due = self.cursor.due_time(self.sizing.claim_unit.unwrap_or(1), now);
        let behind = due.is_some_and(|due| !self.cursor.is_paced() || due + self.pace() + BEHIND < now);
        let cause = match step {
            Step::HeldBy(cause) => Some(*cause).filter(|_| behind || self.state.outgoing.is_some()),
            Step::Claim { .. } => Some(Bottleneck::GeneratorCpu).filter(|_| behind),
            Step::WaitUntil(_) => None,
        };
        self.dispatch.window.standstill().or(cause)
    }

    fn claim(&mut self, rows: u64, backlog: bool, parcels: &mut Parcels, now: Duration) {
        let Some(Claim { section, rows: numbered, due }) = self.cursor.claim(rows, now) else { return };
        let order = self.supply.order(numbered, section, &self.metrics);
        let (packer, request_rows) = (self.packer.clone(), self.sizing.request_rows);
        self.state.claimed.push_back((section, rows));
        self.state.last_claim = Some(now);
        parcels.submit(backlog && self.sizing.is_heavy(rows), move || {
            let parcel = Arc::new(packer.pack(&order()?, request_rows)?);
            Ok(Outgoing { section, parcel, due: due.into(), next_request: 0 })
        });
    }

    /// Returns whether to stop.
    fn obey(&mut self, command: Command) -> bool {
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

    fn fault(&self, error: &anyhow::Error) -> Failure {
        fault(error, &mut self.metrics.recorder())
    }
}

/// Rows that cannot be read or encoded end the run.
fn fault(error: &anyhow::Error, recorder: &mut Recorder) -> Failure {
    let failure = Failure::new(FailureKind::Refused, format!("{error:#}"));
    count_error(&failure, 1, recorder);
    failure
}
