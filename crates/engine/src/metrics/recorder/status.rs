//! What the recorder is told besides rows: the run's phase, its errors and notes, and the table's latency.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use chrono::DateTime;

use super::Recorder;
use crate::load::Position;
use crate::metrics::history::RECENT_SECONDS;
use crate::metrics::{
    Backfill, CheckStatus, EarlyStop, ErrorCount, ErrorKind, IncidentSpan, Live, Phase, Section, TableLatency,
};

/// Servers can put an id in every message, so the list of causes needs an end.
const MAX_CAUSES: usize = 50;
const OTHER_CAUSES: &str = "other errors";
/// Invalid rows have a list of their own, or they would crowd out the server's errors.
pub const MAX_INVALID_LISTED: usize = 10;
const OTHER_INVALID: &str = "further invalid rows";

impl Recorder {
    pub fn live(&self) -> &Live {
        &self.live
    }

    /// The run's clock has started, at this time on the wall clock.
    pub fn started(&mut self, at: SystemTime) {
        self.live.started_at = Some(at);
    }

    pub fn set_phase(&mut self, phase: Phase) {
        self.live.phase = phase;
    }

    /// Where the schedule is, and the rate that is due there.
    pub fn set_schedule(&mut self, section: Section, is_paused: bool, target_rate: Option<f64>) {
        self.live.target_rate = target_rate;
        self.live.phase = match section {
            _ if is_paused => Phase::Paused,
            Section::Warmup => Phase::WarmingUp,
            Section::Stage(index) => {
                self.live.stage = index;
                Phase::Sending
            }
        };
    }

    pub fn set_streams(&mut self, streams: usize, in_flight_bytes: u64) {
        (self.live.streams, self.live.in_flight_bytes) = (streams, in_flight_bytes);
    }

    /// How far the backfill has come. `round` is the feed that is sending it, whose errors and notes become this one's.
    pub fn set_backfill(&mut self, backfill: Backfill, round: &Live) {
        self.live.backfill = Some(backfill);
        self.live.failure.clone_from(&round.failure);
        self.set_acked_until(round.acked_until);
        let (started_at, mut counted) =
            std::mem::replace(&mut self.backfill_round, (round.started_at, round.errors.clone()));
        if started_at.is_some_and(|earlier| round.started_at != Some(earlier)) {
            counted.clear();
        }
        for error in &round.errors {
            let counted = counted.iter().find(|it| it.cause == error.cause).map_or(0, |it| it.count);
            self.error(&error.cause, error.fix.as_deref(), error.count.saturating_sub(counted));
        }
        round.notes.iter().for_each(|note| self.note(note.clone()));
    }

    pub fn set_incidents(&mut self, incidents: Vec<IncidentSpan>) {
        self.live.incidents = incidents;
    }

    pub fn set_checks(&mut self, checks: Arc<[CheckStatus]>) {
        self.live.checks = checks;
    }

    pub fn stop_early(&mut self, stop: EarlyStop) {
        self.live.stopped_by = Some(stop);
    }

    pub fn set_acked_until(&mut self, position: Option<Position>) {
        self.live.acked_until = self.live.acked_until.max(position);
    }

    pub fn set_history_until(&mut self, micros: i64) {
        self.live.history_until = DateTime::from_timestamp_micros(micros);
    }

    pub fn reconnected(&mut self) {
        self.live.reconnects += 1;
    }

    /// The load is no longer the one that was asked for. The first reason is kept.
    pub fn deviated(&mut self, reason: &str) {
        self.live.deviation.get_or_insert_with(|| reason.to_owned());
    }

    pub fn begin_step(&mut self) {
        self.live.step_started = Some(self.now);
    }

    pub fn end_step(&mut self) {
        self.live.steps_done += usize::from(self.live.step_started.take().is_some());
    }

    /// The sending is over, and the drain begins.
    pub fn end_sending(&mut self) {
        self.live.seconds.send = self.now.as_secs_f64();
    }

    /// Names the failure that ends the run.
    pub fn fail(&mut self, cause: &str, fix: Option<&str>) {
        self.live.failure =
            Some(ErrorCount { cause: cause.to_owned(), count: 1, fix: fix.map(str::to_owned) });
    }

    pub fn set_setup_time(&mut self, time: Duration) {
        self.live.seconds.setup = time.as_secs_f64();
    }

    pub fn set_cpu_time(&mut self, time: Duration) {
        self.live.cpu = time;
    }

    /// The run has ended with rows that the service may still be working on.
    pub fn left_rows_behind(&mut self) {
        self.live.has_left_rows_behind = true;
    }

    /// Counts a row that does not fit the table, and returns whether its cause was listed.
    pub fn invalid(&mut self, section: Section, cause: &str) -> bool {
        self.sections.of(section).for_each(|tally| tally.rows.invalid += 1);
        self.count_kind(ErrorKind::InvalidRow, 1);
        let fits = self.invalid_listed < MAX_INVALID_LISTED;
        let is_new = self.count_error(if fits { cause } else { OTHER_INVALID }, None, 1);
        self.invalid_listed += usize::from(is_new);
        is_new && fits
    }

    /// Counts a failure under its cause, and returns whether that cause is new.
    pub fn error(&mut self, cause: &str, fix: Option<&str>, count: u64) -> bool {
        let errors = &self.live.errors;
        let fits = errors.len() < MAX_CAUSES + self.invalid_listed
            || errors.iter().any(|error| error.cause == cause);
        if fits { self.count_error(cause, fix, count) } else { self.count_error(OTHER_CAUSES, None, count) }
    }

    pub fn count_kind(&mut self, kind: ErrorKind, count: u64) {
        self.live.error_kinds.count(kind, count);
    }

    fn count_error(&mut self, cause: &str, fix: Option<&str>, count: u64) -> bool {
        let errors = &mut self.live.errors;
        if let Some(known) = errors.iter_mut().find(|error| error.cause == cause) {
            known.count += count;
            return false;
        }
        errors.push(ErrorCount { cause: cause.to_owned(), count, fix: fix.map(str::to_owned) });
        true
    }

    pub fn note(&mut self, note: String) {
        if self.live.notes.len() < MAX_CAUSES && !self.live.notes.contains(&note) {
            self.live.notes.push(note);
        }
    }

    /// A table query's answer: over the run's last 15 minutes, and over the short window for the chart.
    pub fn table_latency(&mut self, overall: Option<TableLatency>, window: Option<TableLatency>) {
        let table = &mut self.live.table;
        table.latency = overall.or(table.latency);
        table.recent.extend(window.map(|window| (self.now, window)));
        table.recent.retain(|(at, _)| self.now.saturating_sub(*at).as_secs() <= RECENT_SECONDS as u64);
        let (Some(window), now) = (window, self.now.as_secs_f64()) else { return };
        // Points lie at least 1% of the run apart, so that a run of months has about a thousand.
        match table.timeline.last_mut() {
            Some((at, last)) if now < *at * 1.01 => *last = last.slower(window),
            _ => table.timeline.push((now, window)),
        }
    }

    /// Says why table latency has no figure or no new one, or what the figure leaves out.
    pub fn set_table_note(&mut self, note: Option<String>) {
        self.live.table.note = note;
    }

    pub fn withdraw_table_latency(&mut self) {
        self.live.table.latency = None;
    }
}
