//! This shard's place in the schedule: hands out its rows in order, and accounts for the time that passes.

use std::time::Duration;

use chrono::Utc;

use super::schedule::{Schedule, Segment};
use super::{Load, Shard, Stage};
use crate::metrics::{Recorder, Section};
use crate::source::{Rows, SharedTime};

/// Live changes stay within a millionth and a million times the planned rate.
const FACTOR_RANGE: f64 = 1e6;

/// Rows that are to be made together.
pub(super) struct Claim {
    pub section: Section,
    pub rows: Rows,
    /// Empty at `max`.
    pub due: Vec<Duration>,
}

pub(super) struct Cursor {
    schedule: Schedule,
    /// At `max` the schedule has no rate, and only tells the sections and the end.
    paced: bool,
    /// Whether claims come with their due times.
    timed: bool,
    shard: Shard,
    count: u64,
    clock: Option<i64>,
    shared_time: Option<SharedTime>,
    /// The first row of the latest group that shares a time, and that time.
    instant: Option<(u64, i64)>,
    next_row: u64,
    factor: f64,
    paused: bool,
    accounted_until: f64,
}

impl Cursor {
    /// `rate` is that of a run without stages, in rows a second; `None` is `max`.
    pub fn new(load: &Load, rate: Option<f64>) -> Self {
        let mut stages = in_seconds(&load.stages);
        let paced = rate.is_some() || !stages.is_empty();
        if stages.is_empty() {
            stages.push((f64::INFINITY, rate.unwrap_or(0.0), rate.unwrap_or(0.0)));
        }
        let duration = load.duration.map_or(f64::INFINITY, |duration| duration.as_secs_f64());
        let count = load.count.unwrap_or(u64::MAX);
        Self {
            schedule: Schedule::new(&stages, duration, load.warmup.as_secs_f64(), count),
            paced,
            timed: paced,
            shard: load.shard,
            count,
            clock: load.clock.map(|clock| clock.timestamp_micros()),
            shared_time: None,
            instant: None,
            next_row: load.shard.index,
            factor: 1.0,
            paused: false,
            accounted_until: 0.0,
        }
    }

    /// With nothing to send until stages begin.
    pub fn idle(self) -> Self {
        Self { schedule: Schedule::new(&[], f64::INFINITY, 0.0, u64::MAX), paced: true, timed: true, ..self }
    }

    /// For rows that are not sent. Their due times matter only to a clock.
    pub fn untimed(self) -> Self {
        Self { timed: self.timed && self.clock.is_some(), ..self }
    }

    pub fn sharing_times(self, shared_time: Option<SharedTime>) -> Self {
        Self { shared_time, ..self }
    }

    pub fn is_paced(&self) -> bool {
        self.paced
    }

    pub fn is_paused(&self) -> bool {
        self.paused
    }

    pub fn has_reached_count(&self) -> bool {
        self.next_row >= self.count
    }

    /// When the duration or the stages are over.
    pub fn time_limit(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.schedule.time_limit()).ok()
    }

    /// How long the schedule is and how many rows of this shard it has left, as far as each is known.
    pub fn extent(&self) -> (Option<Duration>, Option<u64>) {
        let last = self.schedule.segments().last();
        let end_row = if self.paced { last.map_or(0, |last| last.end_row) } else { self.count };
        let length = last.and_then(|last| Duration::try_from_secs_f64(last.end).ok());
        (length, (end_row < u64::MAX).then(|| self.rows_before(end_row)))
    }

    fn rows_before(&self, row: u64) -> u64 {
        row.saturating_sub(self.next_row).div_ceil(self.shard.count)
    }

    fn row_ahead(&self, rows: u64) -> u64 {
        self.next_row.saturating_add(rows.saturating_mul(self.shard.count))
    }

    /// The segment of the next row, and how many rows are left in it.
    fn current(&self, now: Duration) -> Option<(&Segment, u64)> {
        let (segment, end_row) = if self.paced {
            self.schedule.segment_of(self.next_row).map(|segment| (segment, segment.end_row))?
        } else {
            (self.schedule.segment_at(now.as_secs_f64())?, self.count)
        };
        Some((segment, self.rows_before(end_row))).filter(|(_, left)| *left > 0 && !self.paused)
    }

    /// The rows that can be claimed together, due or not. No claim spans two sections.
    pub fn left_in_section(&self, now: Duration) -> u64 {
        self.current(now).map_or(0, |(_, left)| left)
    }

    /// When the last of the next `rows` is due, or the section's last if that comes first.
    pub fn due_time(&self, rows: u64, now: Duration) -> Option<Duration> {
        let (segment, left) = self.current(now)?;
        Some(if self.paced {
            duration(segment.due(self.row_ahead(rows.min(left) - 1)))
        } else {
            Duration::ZERO
        })
    }

    pub fn due_rows(&self, now: Duration) -> u64 {
        self.current(now).map_or(0, |(segment, left)| match self.paced {
            true => self.rows_before(segment.row_after(now.as_secs_f64())),
            false => left,
        })
    }

    /// Up to `rows` of the next rows.
    pub fn claim(&mut self, rows: u64, now: Duration) -> Option<Claim> {
        let (segment, left) = self.current(now)?;
        let rows = rows.min(left);
        let timed = if self.timed { rows } else { 0 };
        let due: Vec<_> = (0..timed).map(|row| duration(segment.due(self.row_ahead(row)))).collect();
        let section = segment.section;
        let mut times = match self.clock.filter(|_| self.paced) {
            Some(clock) => due.iter().map(|due| clock.saturating_add(due.as_micros() as i64)).collect(),
            None => vec![Utc::now().timestamp_micros(); rows as usize],
        };
        if let Some(shared) = self.shared_time {
            self.share_times(&mut times, shared);
        }
        let claim =
            Claim { section, rows: Rows { first: self.next_row, step: self.shard.count, times }, due };
        self.next_row = self.row_ahead(rows);
        Some(claim)
    }

    fn share_times(&mut self, times: &mut [i64], shared: SharedTime) {
        for (index, time) in times.iter_mut().enumerate() {
            let row = self.row_ahead(index as u64);
            if self.instant.is_none_or(|(first, _)| row - first >= shared.rows) {
                // The first row may be another shard's.
                let first = row - row % shared.rows;
                let due = self.schedule.segment_of(first).map(|segment| duration(segment.due(first)));
                let on_clock =
                    self.clock.zip(due).map(|(clock, due)| clock.saturating_add(due.as_micros() as i64));
                self.instant = Some((first, on_clock.unwrap_or(*time)));
            }
            *time = self.instant.filter(|_| (shared.applies_to)(row)).map_or(*time, |(_, time)| time);
        }
    }

    /// Passes over the rows that are due before `time`, and counts them as missed.
    pub fn miss_until(&mut self, time: Duration, recorder: &mut Recorder) {
        while self.paced
            && self.due_time(1, time).is_some_and(|due| due < time)
            && let Some((segment, _)) = self.current(time)
        {
            let rows = self.due_rows(time).max(1);
            recorder.missed(segment.section, rows);
            self.next_row = self.row_ahead(rows);
        }
    }

    /// Counts all that a failed run would still have sent as missed. An endless one misses only what was due.
    pub fn miss_the_rest(&mut self, recorder: &mut Recorder) {
        let now = recorder.now();
        match self.extent() {
            (Some(length), Some(_)) if self.paced => self.miss_until(length, recorder),
            (_, Some(rows)) if !self.paced => recorder.missed(self.section(now), rows),
            _ => self.miss_until(now, recorder),
        }
    }

    pub fn toggle_pause(&mut self, now: Duration) {
        self.paused = !self.paused;
        self.scale(1.0, now);
    }

    pub fn scale(&mut self, by: f64, now: Duration) {
        self.factor = (self.factor * by).clamp(1.0 / FACTOR_RANGE, FACTOR_RANGE);
        self.schedule.restart(now.as_secs_f64(), self.next_row, if self.paused { 0.0 } else { self.factor });
    }

    pub fn begin(&mut self, stages: &[Stage], now: Duration) {
        (self.factor, self.paused) = (1.0, false);
        self.schedule.begin(now.as_secs_f64(), self.next_row, &in_seconds(stages));
    }

    /// The section that is due now, or else the last.
    pub fn section(&self, now: Duration) -> Section {
        let segment = self.schedule.segment_at(now.as_secs_f64()).or(self.schedule.segments().last());
        segment.map_or(Section::Stage(0), |segment| segment.section)
    }

    /// This shard's target rate; `None` at `max`.
    pub fn rate(&self, now: Duration) -> Option<f64> {
        let rate =
            self.schedule.segment_at(now.as_secs_f64()).map(|segment| segment.rate_at(now.as_secs_f64()));
        self.paced.then(|| rate.unwrap_or(0.0) / self.shard.count as f64)
    }

    /// The highest rate that is still to come, over all shards.
    pub fn peak_rate(&self) -> f64 {
        self.schedule.peak_rate()
    }

    /// Tells the recorder what the schedule has asked for up to `time`.
    pub fn account_until(&mut self, time: Duration, recorder: &mut Recorder) {
        let (from, until) = (self.accounted_until, time.as_secs_f64());
        let segments = self.schedule.segments();
        let passed = segments[segments.partition_point(|segment| segment.end <= from)..].iter();
        for segment in passed.take_while(|segment| segment.start < until && from < until) {
            let rows = (segment.rows_at(until) - segment.rows_at(from)) / self.shard.count as f64;
            let seconds = (from.max(segment.start), until.min(segment.end));
            recorder.offered(segment.section, seconds, self.paced.then_some(rows));
        }
        self.accounted_until = from.max(until);
    }

    /// As [`Self::account_for_last_row`] for a run that was stopped, which owes nothing to a later stage.
    pub fn account_for_stop(&mut self, recorder: &mut Recorder) {
        let now = recorder.now();
        if self.current(now).is_some_and(|(segment, _)| segment.start <= now.as_secs_f64()) {
            self.account_for_last_row(recorder);
        }
    }

    /// Each row has the time up to the next one, so ten rows at 10 a second take a second, not 0.9.
    pub fn account_for_last_row(&mut self, recorder: &mut Recorder) {
        let next =
            self.schedule.segment_of(self.next_row).map(|segment| duration(segment.due(self.next_row)));
        if let Some(end) = next.or(self.extent().0).filter(|_| self.paced) {
            self.account_until(end, recorder);
        }
    }
}

fn in_seconds(stages: &[Stage]) -> Vec<(f64, f64, f64)> {
    stages.iter().map(|stage| (stage.duration.as_secs_f64(), stage.from, stage.to)).collect()
}

#[inline]
fn duration(seconds: f64) -> Duration {
    Duration::from_nanos((seconds * 1e9 + 0.5) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers_and_times(load: &Load, batch: u64) -> Vec<(u64, i64)> {
        let mut cursor = Cursor::new(load, None);
        let claims = std::iter::from_fn(|| cursor.claim(batch, Duration::ZERO));
        claims
            .flat_map(|Claim { rows, .. }| (rows.first..).step_by(rows.step as usize).zip(rows.times))
            .collect()
    }

    #[test]
    fn shards_together_claim_the_rows_of_the_whole_run() {
        let stage = |seconds, from, to| Stage { duration: Duration::from_secs(seconds), from, to };
        let stages = vec![stage(2, 0.0, 50.0), stage(1, 50.0, 50.0)];
        let whole = Load {
            stages,
            clock: Some(Default::default()),
            warmup: Duration::from_secs(1),
            ..Load::default()
        };
        let shard = |index| Load { shard: Shard { index, count: 3 }, ..whole.clone() };
        let mut together: Vec<_> =
            (0..3).flat_map(|index| numbers_and_times(&shard(index), 1 + index * 5)).collect();
        together.sort();
        assert_eq!(together.len(), 100);
        assert_eq!(together, numbers_and_times(&whole, 7));
    }

    #[test]
    fn a_run_that_is_stopped_just_after_a_row_is_on_target() {
        let (mut cursor, mut recorder) = (Cursor::new(&Load::default(), Some(10.0)), Recorder::default());
        cursor.claim(11, Duration::ZERO);
        recorder.advance(Duration::from_millis(1001));
        recorder.sent(Section::Stage(0), 11);
        recorder.acked(Section::Stage(0), 11, 0, Duration::ZERO, &[]);
        cursor.account_for_stop(&mut recorder);
        assert_eq!(recorder.snapshot().measured.actual_rate(), Some(10.0));
    }

    #[test]
    fn a_failed_run_misses_all_that_it_had_yet_to_send() {
        for (duration, missed) in [(Some(Duration::from_secs(10)), 96), (None, 17)] {
            let (mut cursor, mut recorder) =
                (Cursor::new(&Load { duration, ..Load::default() }, Some(10.0)), Recorder::default());
            cursor.claim(4, Duration::ZERO);
            recorder.advance(Duration::from_millis(2050));
            cursor.miss_the_rest(&mut recorder);
            assert_eq!(recorder.snapshot().rows.missed, missed);
        }
    }
}
