//! The rows of a scenario's table, each of which comes due at its own time.

use std::time::Duration;

use super::{Reservation, Scheduler};
use crate::feed::schedule::{DueTimes, Schedule};
use crate::load::{Load, Stage, micros};
use crate::metrics::{Recorder, Section};
use crate::source::Cursor;

/// Rows are found this many microseconds ahead, which is longer than the pacer ever sleeps.
const LOOKAHEAD: i64 = 150_000;
/// Bounds the memory of a backlog. Rows beyond it are found, and counted as due, when there is room.
const MAX_FOUND: usize = 1 << 20;
/// Going through more missed rows than this would hold up the end of the run, so their number is worked out.
const MAX_COUNTED: u64 = 5_000_000;

pub struct ByTime {
    cursor: Cursor,
    /// It tells the sections, and has no say in the rows.
    sections: Schedule,
    time_limit: Option<Duration>,
    accounted_until: f64,
    /// How many of the rows that have not been taken are due, and have been accounted for.
    due: usize,
}

impl ByTime {
    pub fn new(cursor: Cursor, load: &Load) -> Self {
        let steady = [Stage::hold(0.0, Duration::MAX)];
        let stages = if load.stages.is_empty() { &steady[..] } else { &load.stages };
        Self {
            time_limit: cursor.scenario().plan().time_limit(cursor.table()),
            cursor,
            sections: Schedule::new(stages, f64::INFINITY, load.warmup.as_secs_f64(), u64::MAX),
            accounted_until: 0.0,
            due: 0,
        }
    }

    /// The scenario's time at this point of the run.
    fn time(&self, elapsed: Duration) -> i64 {
        self.cursor.timing().live_start().saturating_add(micros(elapsed))
    }

    fn time_at(&self, seconds: f64) -> i64 {
        self.cursor.timing().live_start().saturating_add((seconds * 1e6).round() as i64)
    }

    /// When a row of this time is due. The last rows of the history are due at once.
    fn elapsed(&self, time: i64) -> Duration {
        Duration::from_micros(time.saturating_sub(self.cursor.timing().live_start()).max(0) as u64)
    }

    fn end(&self) -> i64 {
        self.cursor.timing().end(self.cursor.table()).unwrap_or(i64::MAX)
    }

    /// The section of a row of this time, and when that section ends.
    fn section_of(&self, time: i64) -> (Section, i64) {
        let live_start = self.cursor.timing().live_start();
        if time < live_start {
            return (Section::Warmup, live_start.min(self.end()));
        }
        let segments = self.sections.segments();
        match segments.get(segments.partition_point(|segment| self.time_at(segment.end) <= time)) {
            Some(segment) => (segment.section, self.time_at(segment.end).min(self.end())),
            None => (segments.last().map_or(Section::Stage(0), |last| last.section), self.end()),
        }
    }

    fn found_before(&self, time: i64) -> usize {
        self.cursor.found().partition_point(|row| row.time < time)
    }

    /// Finds the rows that are due by `time`, and some more.
    fn search(&mut self, time: i64) {
        self.cursor.catch_up(time + 2 * LOOKAHEAD);
        let end = self.end();
        while self.cursor.found().len() < MAX_FOUND && !self.cursor.has_searched(end.min(time + LOOKAHEAD)) {
            self.cursor.search(end.min(time + 2 * LOOKAHEAD));
        }
    }

    /// Marks the rows before `time` as due, and returns how many that adds.
    fn come_due(&mut self, time: i64) -> f64 {
        let newly_due = self.found_before(time).saturating_sub(self.due);
        self.due += newly_due;
        newly_due as f64
    }

    /// Adds rows to what the schedule has asked for, which came due before they were found.
    fn offer_late(&self, rows: f64, recorder: &mut Recorder) {
        if rows > 0.0 {
            let (section, _) = self.section_of(self.time_at(self.accounted_until).min(self.end() - 1));
            recorder.offered(section, (self.accounted_until, self.accounted_until), Some(rows));
        }
    }
}

impl Scheduler for ByTime {
    fn ends_by_count(&self) -> bool {
        self.end() < self.time_limit.map_or(i64::MAX, |limit| self.time(limit))
    }

    fn is_paused(&self) -> bool {
        self.cursor.scenario().is_paused()
    }

    fn has_reached_count(&self) -> bool {
        self.ends_by_count() && self.left_in_section(Duration::ZERO) == 0
    }

    fn time_limit(&self) -> Option<Duration> {
        self.time_limit
    }

    fn length(&self) -> Option<Duration> {
        Some(self.end()).filter(|end| *end < i64::MAX).map(|end| self.elapsed(end))
    }

    fn rows_left(&self) -> Option<u64> {
        let is_root = self.cursor.timing().root(self.cursor.table()) == self.cursor.table();
        (is_root && self.end() < i64::MAX).then(|| self.cursor.estimate_rows(self.end()))
    }

    fn left_in_section(&self, _: Duration) -> u64 {
        let end = self.cursor.found().front().map_or(self.end(), |first| self.section_of(first.time).1);
        if self.cursor.has_searched(end) { self.found_before(end) as u64 } else { u64::MAX }
    }

    fn due_time(&self, rows: u64, now: Duration) -> Option<Duration> {
        let last = rows.min(self.left_in_section(now)).checked_sub(1)?;
        let row = self.cursor.found().get(last as usize);
        Some(self.elapsed(row.map_or(self.cursor.searched_until(), |row| row.time)))
    }

    fn due_rows(&self, now: Duration) -> u64 {
        self.left_in_section(now).min(self.due as u64)
    }

    fn reserve(&mut self, rows: u64, now: Duration) -> Option<Reservation> {
        let rows = self.cursor.take(rows.min(self.due_rows(now)) as usize);
        let (section, _) = self.section_of(*rows.times.first()?);
        self.due -= rows.times.len();
        let due = DueTimes::Listed(rows.times.iter().map(|time| self.elapsed(*time)).collect());
        Some(Reservation { section, rows, due: Some(due), advance: 0 })
    }

    fn miss_until(&mut self, time: Duration, _: u64, recorder: &mut Recorder) {
        let end = self.time(time).min(self.end());
        let is_accounted = end <= self.time_at(self.accounted_until);
        let estimate = self.cursor.estimate_rows(end);
        if estimate > MAX_COUNTED {
            self.offer_late(
                if is_accounted { estimate.saturating_sub(self.due as u64) as f64 } else { 0.0 },
                recorder,
            );
            recorder.missed(self.section(recorder.now()), estimate);
            self.due = 0;
            return self.cursor.skip_to(end);
        }
        loop {
            self.search(end);
            let newly_due = self.come_due(end);
            self.offer_late(if is_accounted { newly_due } else { 0.0 }, recorder);
            let Some(missed) = self.reserve(u64::MAX, time) else { return };
            recorder.missed(missed.section, missed.rows.times.len() as u64);
        }
    }

    fn miss_the_rest(&mut self, max: u64, recorder: &mut Recorder) {
        self.miss_until(self.length().unwrap_or(recorder.now()), max, recorder);
    }

    fn section(&self, now: Duration) -> Section {
        self.section_of(self.time(now).min(self.end() - 1).max(self.time(Duration::ZERO))).0
    }

    fn rate(&self, now: Duration) -> Option<f64> {
        Some(if self.time(now) < self.end() { self.cursor.rate_at(self.time(now)) } else { 0.0 })
    }

    fn peak_rate(&self) -> f64 {
        self.cursor.peak_rate() * self.cursor.scenario().max_factor()
    }

    fn account_until(&mut self, time: Duration, recorder: &mut Recorder) {
        // The live start may have moved since the last call.
        self.search(self.cursor.scenario().latest_timing().live_start() + micros(time));
        self.come_due(self.time(Duration::ZERO));
        let until = self.length().map_or(time, |length| length.min(time)).as_secs_f64();
        let due_before = self.time(time) + 1;
        while self.accounted_until < until {
            let (section, section_end) = self.section_of(self.time_at(self.accounted_until));
            let end = self.elapsed(section_end).as_secs_f64();
            let seconds =
                (self.accounted_until, if end > self.accounted_until { end.min(until) } else { until });
            recorder.offered(section, seconds, Some(self.come_due(section_end.min(due_before))));
            self.accounted_until = seconds.1;
        }
        let late = self.come_due(due_before);
        self.offer_late(late, recorder);
    }

    fn account_for_stop(&mut self, _: &mut Recorder) {}

    fn account_for_last_row(&mut self, recorder: &mut Recorder) {
        if let Some(length) = self.length() {
            self.account_until(length, recorder);
        }
    }

    /// A scenario with a hole would no longer add up, and its rows keep their times however late they leave.
    fn may_skip_late_rows(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::feed::simulation::{Finished, Simulation, cases, paced, seconds};
    use crate::load::{Arrivals, Follows, Position, RatePlan, Shard};
    use crate::net::FailureKind;
    use crate::source::scenarios::{START, chain, generators, rows_before, steady};
    use crate::source::{Scenario, Source};
    use crate::transport::simulated::Model;

    /// Runs one table for 10 s: random arrivals, or their followers. Also returns the rows that were due.
    fn run(model: Model, rate: f64, follows: bool) -> (Finished, Vec<Position>) {
        let root = RatePlan {
            arrivals: Arrivals::Poisson,
            backfill: seconds(5.0),
            ..steady(rate, Some(seconds(10.0)))
        };
        let follower = Follows { parent: 0, after: 0..=2_000_000, repeat: 1..=3, duration: None };
        let generator =
            generators(&Scenario::new(chain(root, vec![follower]), None, 0)).remove(follows.into());
        let (shard, from) = (Shard::default(), Position::at(START));
        let (due, cursor) =
            (rows_before(&generator, shard, from, START + 10_000_000), Cursor::new(&generator, shard, from));
        let simulation = Simulation {
            source: Source::generated(generator),
            cursor,
            ..Simulation::of(model, paced(rate, 10.0))
        };
        (simulation.run(), due)
    }

    proptest! {
        #![proptest_config(cases(8))]

        #[test]
        fn a_healthy_server_gets_every_row_at_its_time(rate in 2.0..300.0, follows: bool, calls: bool) {
            let (done, due) = run(Model { calls, ..Model::default() }, rate, follows);
            prop_assert_eq!((done.truth.rows, done.rate()), (due.len() as u64, due.len() as f64 / 10.0));
            prop_assert!(done.passes("eps>=100%") && done.passes("p99<160ms") && !done.passes("p50<150ms"));
            prop_assert_eq!(done.snapshot.live.acked_until, due.last().map(|last| last.next()));
        }

        #[test]
        fn a_slow_server_shows_in_the_rate_and_no_row_goes_uncounted(share in 0.2..0.7, follows: bool) {
            let capacity = 500.0 * share;
            let (done, due) = run(Model { capacity, ..Model::default() }, 500.0, follows);
            prop_assert!((done.rate() / capacity - 1.0).abs() < 0.03, "{} of {capacity}", done.rate());
            prop_assert_eq!(done.report.target_rate(), Some(due.len() as f64 / 10.0));
            prop_assert_eq!(done.report.rows.acked + done.report.rows.missed, due.len() as u64);
            prop_assert_eq!(done.snapshot.live.acked_until, Some(due[done.truth.rows as usize - 1].next()));
        }
    }

    #[test]
    fn no_gate_passes_while_the_server_is_stalled_or_away() {
        for model in [
            Model { stall: 0.0..20.0, ..Model::default() },
            Model { outage: 0.001..20.0, ..Model::default() },
        ] {
            let (done, due) = run(model, 200.0, true);
            assert_eq!((done.rate(), done.report.target_rate()), (0.0, Some(due.len() as f64 / 10.0)));
            assert!(!done.passes("eps>=1%") && !done.passes("p50<5s"));
        }
    }

    #[test]
    fn a_refusal_leaves_the_position_before_the_first_row_that_was_not_stored() {
        let model = Model { outage: 4.0..20.0, outage_kind: FailureKind::Refused, ..Model::default() };
        let (done, due) = run(model, 200.0, true);
        let (rows, position) = (done.report.rows, done.snapshot.live.acked_until.unwrap());
        assert_eq!(due.partition_point(|row| *row < position) as u64, rows.acked);
        assert!(rows.acked > 0 && rows.failed > 0);
        assert_eq!(rows.sent + rows.missed, due.len() as u64);
    }
}
