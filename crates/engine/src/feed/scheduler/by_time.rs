//! Rows that each come due at a time of their own, which a [`Timetable`] tells.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Reservation, Scheduler};
use crate::feed::schedule::{DueTimes, Schedule};
use crate::load::{Load, Position, Stage, micros};
use crate::metrics::{Recorder, Section};
use crate::source::Rows;

/// Rows in the order of their times, which are microseconds. They are found a little ahead.
pub trait Timetable: Send + Sync {
    /// The time at which the run's clock starts.
    fn start(&self) -> i64;
    /// No row has this time or a later one. `i64::MAX` while that is not known.
    fn end(&self) -> i64;
    fn time_limit(&self) -> Option<Duration>;
    /// Whether its rows run out before any time limit.
    fn ends_by_rows(&self) -> bool;

    /// Finds the rows up to this point of the run as far as it can, and some more.
    fn search(&mut self, elapsed: Duration);
    /// The rows that have been found and not taken.
    fn found(&self) -> &VecDeque<Position>;
    /// Every row before this time has been found.
    fn searched_until(&self) -> i64;
    fn take(&mut self, rows: usize) -> Rows;
    /// Drops the rows before `time` and tells about how many those were, if they cannot be gone through.
    fn skip_uncountable(&mut self, time: i64) -> Option<u64>;

    fn rows_left(&self) -> Option<u64>;
    fn rate_at(&self, time: i64) -> f64;
    fn peak_rate(&self) -> f64;
    fn is_paused(&self) -> bool;
    /// Multiplies the pace from `time` on, or else pauses or resumes, unless that is decided elsewhere.
    fn change_pace(&mut self, _time: i64, _factor: Option<f64>) {}
}

pub struct ByTime {
    rows: Box<dyn Timetable>,
    /// It tells the sections, and has no say in the rows.
    sections: Schedule,
    accounted_until: f64,
    /// How many of the rows that have not been taken are due, and have been accounted for.
    due: usize,
}

impl ByTime {
    pub fn new(rows: impl Timetable + 'static, load: &Load) -> Self {
        let steady = [Stage::hold(0.0, Duration::MAX)];
        let stages = if load.stages.is_empty() { &steady[..] } else { &load.stages };
        let sections = Schedule::new(stages, f64::INFINITY, load.warmup.as_secs_f64(), u64::MAX);
        Self { rows: Box::new(rows), sections, accounted_until: 0.0, due: 0 }
    }

    /// The timetable's time at this point of the run.
    fn time(&self, elapsed: Duration) -> i64 {
        self.rows.start().saturating_add(micros(elapsed))
    }

    fn time_at(&self, seconds: f64) -> i64 {
        self.rows.start().saturating_add((seconds * 1e6).round() as i64)
    }

    /// When a row of this time is due. The last rows of a history are due at once.
    fn elapsed(&self, time: i64) -> Duration {
        Duration::from_micros(time.saturating_sub(self.rows.start()).max(0) as u64)
    }

    fn end(&self) -> i64 {
        self.rows.end()
    }

    /// The section of a row of this time, and when that section ends.
    fn section_of(&self, time: i64) -> (Section, i64) {
        let live_start = self.rows.start();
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
        self.rows.found().partition_point(|row| row.time < time)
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
        self.rows.ends_by_rows()
    }

    fn is_paused(&self) -> bool {
        self.rows.is_paused()
    }

    fn toggle_pause(&mut self, now: Duration) {
        self.rows.change_pace(self.time(now), None);
    }

    fn scale(&mut self, by: f64, now: Duration) {
        self.rows.change_pace(self.time(now), Some(by));
    }

    fn has_reached_count(&self) -> bool {
        self.ends_by_count() && self.left_in_section(Duration::ZERO) == 0
    }

    fn time_limit(&self) -> Option<Duration> {
        self.rows.time_limit()
    }

    fn length(&self) -> Option<Duration> {
        Some(self.end()).filter(|end| *end < i64::MAX).map(|end| self.elapsed(end))
    }

    fn rows_left(&self) -> Option<u64> {
        self.rows.rows_left()
    }

    fn left_in_section(&self, _: Duration) -> u64 {
        let end = self.rows.found().front().map_or(self.end(), |first| self.section_of(first.time).1);
        if self.rows.searched_until() >= end { self.found_before(end) as u64 } else { u64::MAX }
    }

    fn due_time(&self, rows: u64, now: Duration) -> Option<Duration> {
        let last = rows.min(self.left_in_section(now)).checked_sub(1)?;
        let row = self.rows.found().get(last as usize);
        Some(self.elapsed(row.map_or(self.rows.searched_until(), |row| row.time)))
    }

    fn due_rows(&self, now: Duration) -> u64 {
        self.left_in_section(now).min(self.due as u64)
    }

    fn reserve(&mut self, rows: u64, now: Duration) -> Option<Reservation> {
        let times = self.rows.found().iter().take(rows.min(self.due_rows(now)) as usize).map(|row| row.time);
        let (section, _) = self.section_of(times.clone().next()?);
        let (count, due) = (times.len(), DueTimes::Listed(times.map(|time| self.elapsed(time)).collect()));
        self.due -= count;
        Some(Reservation { section, rows: self.rows.take(count), due: Some(due), advance: 0 })
    }

    fn miss_until(&mut self, time: Duration, _: u64, recorder: &mut Recorder) {
        self.rows.search(time);
        let end = self.time(time).min(self.end());
        // Rows that would have come due later were never asked for.
        let share_offered = f64::from(end <= self.time_at(self.accounted_until));
        if let Some(rows) = self.rows.skip_uncountable(end) {
            self.offer_late(share_offered * rows.saturating_sub(self.due as u64) as f64, recorder);
            self.due = 0;
            return recorder.missed(self.section(recorder.now()), rows);
        }
        loop {
            let newly_due = self.come_due(end);
            self.offer_late(share_offered * newly_due, recorder);
            let Some(missed) = self.reserve(u64::MAX, time) else { return };
            recorder.missed(missed.section, missed.rows.times.len() as u64);
            self.rows.search(time);
        }
    }

    fn miss_the_rest(&mut self, max: u64, recorder: &mut Recorder) {
        self.miss_until(self.length().unwrap_or(recorder.now()), max, recorder);
    }

    fn section(&self, now: Duration) -> Section {
        self.section_of(self.time(now).min(self.end() - 1).max(self.time(Duration::ZERO))).0
    }

    fn rate(&self, now: Duration) -> Option<f64> {
        Some(if self.time(now) < self.end() { self.rows.rate_at(self.time(now)) } else { 0.0 })
    }

    fn peak_rate(&self) -> f64 {
        self.rows.peak_rate()
    }

    fn account_until(&mut self, time: Duration, recorder: &mut Recorder) {
        self.rows.search(time);
        self.come_due(self.time(Duration::ZERO));
        // Where the rows decide the run's length, it is not known to have lasted beyond those that have been found.
        let known =
            if self.ends_by_count() { self.rows.searched_until().min(self.end()) } else { self.end() };
        let until = self.elapsed(known).min(time).as_secs_f64();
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

    /// A story with a hole would no longer add up, and the rows keep their times however late they leave.
    fn may_skip_late_rows(&self) -> bool {
        false
    }
}
