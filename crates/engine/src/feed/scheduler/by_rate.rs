//! Rows that are numbered one after another, and come due as a rate, stages or a volume say, or at `max`.

use std::time::Duration;

use super::row_times::RowTimes;
use super::volume::Volume;
use super::{Reservation, Scheduler};
use crate::feed::schedule::{DueTimes, Schedule, Segment, duration};
use crate::load::{Load, Shard, Stage, scaled_factor};
use crate::metrics::{Recorder, Section};
use crate::source::SharedTime;

const FAR_FUTURE: Duration = Duration::from_secs(100 * 365 * 86_400);

pub struct ByRate {
    /// It counts rows, or for a volume, bytes.
    schedule: Schedule,
    volume: Option<Volume>,
    /// Where the next row is in the schedule, and how far it is from one row of this shard to the next.
    position: u64,
    stride: u64,
    /// At `max` the schedule has no rate, and only tells the sections and the end.
    paced: bool,
    shard: Shard,
    count: u64,
    times: RowTimes,
    next_row: u64,
    factor: f64,
    paused: bool,
    accounted_until: f64,
}

impl ByRate {
    /// `row_bytes` is the size of a row in a sample.
    pub fn new(load: &Load, row_bytes: f64, shared_time: Option<SharedTime>) -> Self {
        let volume = load.volume_rate().map(|rate| Volume::new(rate, row_bytes));
        let rate = load.volume_rate().or(load.rate.in_rows(row_bytes));
        let paced = rate.is_some() || !load.stages.is_empty();
        let steady = [Stage::hold(rate.unwrap_or(0.0), Duration::MAX)];
        let stages = if load.stages.is_empty() { &steady[..] } else { &load.stages };
        let duration = load.duration.map_or(f64::INFINITY, |duration| duration.as_secs_f64());
        let count = load.count.unwrap_or(u64::MAX);
        let (row_length, end) = if volume.is_some() { (row_bytes, u64::MAX) } else { (1.0, count) };
        Self {
            schedule: Schedule::new(stages, duration, load.warmup.as_secs_f64(), end),
            volume,
            position: (load.shard.index as f64 * row_length) as u64,
            stride: (load.shard.count as f64 * row_length).round() as u64,
            paced,
            shard: load.shard,
            count,
            times: RowTimes::new(load.clock, shared_time),
            next_row: load.shard.index,
            factor: 1.0,
            paused: false,
            accounted_until: 0.0,
        }
    }

    /// With nothing to send until stages begin.
    pub fn idle(self) -> Self {
        Self { schedule: Schedule::new(&[], f64::INFINITY, 0.0, u64::MAX), paced: true, ..self }
    }

    fn rows_to_count(&self) -> u64 {
        self.count.saturating_sub(self.next_row).div_ceil(self.shard.count)
    }

    fn rows_before(&self, position: u64) -> u64 {
        position.saturating_sub(self.position).div_ceil(self.stride).min(self.rows_to_count())
    }

    fn position_ahead(&self, rows: u64) -> u64 {
        self.position.saturating_add(rows.saturating_mul(self.stride))
    }

    fn move_past(&mut self, rows: u64) {
        self.position = self.position_ahead(rows);
        self.next_row = self.next_row.saturating_add(rows.saturating_mul(self.shard.count));
    }

    /// The length of a row in the schedule's unit, on average.
    fn mean_row_length(&self) -> f64 {
        self.volume.as_ref().map_or(1.0, Volume::mean_row_bytes)
    }

    /// The segment of the next row, and how many rows are left in it.
    fn current(&self, now: Duration) -> Option<(&Segment, u64)> {
        let (segment, left) = if self.paced {
            self.schedule
                .segment_of(self.position)
                .map(|segment| (segment, self.rows_before(segment.end_row)))?
        } else {
            (self.schedule.segment_at(now.as_secs_f64())?, self.rows_to_count())
        };
        Some((segment, left)).filter(|_| left > 0 && !self.paused)
    }
}

impl Scheduler for ByRate {
    fn is_paced(&self) -> bool {
        self.paced
    }

    fn is_volume(&self) -> bool {
        self.volume.is_some()
    }

    fn ends_by_count(&self) -> bool {
        self.schedule
            .segments()
            .last()
            .is_some_and(|last| self.paced && self.count < u64::MAX && last.end_row == self.count)
    }

    fn is_paused(&self) -> bool {
        self.paused
    }

    fn has_reached_count(&self) -> bool {
        self.next_row >= self.count
    }

    fn time_limit(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.schedule.time_limit()).ok()
    }

    fn length(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.schedule.segments().last()?.end).ok()
    }

    fn rows_left(&self) -> Option<u64> {
        let end = self.schedule.segments().last().map_or(0, |last| last.end_row);
        let by_schedule = (self.paced && end < u64::MAX).then(|| self.rows_before(end));
        by_schedule.or((self.count < u64::MAX).then(|| self.rows_to_count()))
    }

    fn reservable(&self, min: u64, now: Duration) -> u64 {
        let rate = || self.current(now).map_or(0.0, |(segment, _)| segment.rate_at(now.as_secs_f64()));
        self.volume
            .as_ref()
            .map_or(u64::MAX, |volume| volume.reservable(min, rate() / self.shard.count as f64))
    }

    fn correct_for_size(&mut self, advance: u64, rows: u64, bytes: u64) {
        let Some(volume) = &mut self.volume else { return };
        volume.measured(rows, bytes);
        let length = bytes * self.shard.count;
        self.position = self.position.saturating_add(length).saturating_sub(advance);
        self.stride = if bytes == 0 { self.stride } else { length.div_ceil(rows) };
    }

    fn discard_reservations(&mut self) {
        if let Some(volume) = &mut self.volume {
            volume.discard_estimates();
            self.stride = (volume.mean_row_bytes() * self.shard.count as f64).ceil() as u64;
        }
    }

    fn left_in_section(&self, now: Duration) -> u64 {
        self.current(now).map_or(0, |(_, left)| left)
    }

    fn due_time(&self, rows: u64, now: Duration) -> Option<Duration> {
        let (segment, left) = self.current(now)?;
        Some(if self.paced {
            duration(segment.due(self.position_ahead(rows.min(left) - 1)))
        } else {
            Duration::ZERO
        })
    }

    fn due_rows(&self, now: Duration) -> u64 {
        self.current(now).map_or(0, |(segment, left)| match self.paced {
            true => self.rows_before(segment.row_after(now.as_secs_f64())),
            false => left,
        })
    }

    fn reserve(&mut self, rows: u64, now: Duration) -> Option<Reservation> {
        let (segment, left) = self.current(now)?;
        let rows = rows.min(left);
        let (section, advance) = (segment.section, self.position_ahead(rows) - self.position);
        let due = self.paced.then_some(DueTimes::Spaced {
            segment: *segment,
            position: self.position,
            stride: self.stride,
        });
        // A volume's rows count as of the sampled size here, so that a seed repeats their times.
        let due_on_clock = |row| match &self.volume {
            Some(volume) => Some(duration(volume.sampled_due(row))),
            None => self.schedule.segment_of(row).map(|segment| duration(segment.due(row))),
        };
        let stamped = self.times.stamp(self.next_row, self.shard.count, rows, due_on_clock);
        self.volume.iter_mut().for_each(|volume| volume.reserved(rows));
        self.move_past(rows);
        Some(Reservation { section, rows: stamped, due, advance })
    }

    fn miss_until(&mut self, time: Duration, mut max: u64, recorder: &mut Recorder) {
        while self.paced
            && max > 0
            && self.due_time(1, time).is_some_and(|due| due < time)
            && let Some((segment, _)) = self.current(time)
        {
            let rows = self.due_rows(time).clamp(1, max);
            recorder.missed(segment.section, rows);
            self.move_past(rows);
            max -= rows;
        }
    }

    fn miss_the_rest(&mut self, max: u64, recorder: &mut Recorder) {
        let now = recorder.now();
        match (self.length(), self.rows_left()) {
            (length, Some(_)) if self.paced => self.miss_until(length.unwrap_or(FAR_FUTURE), max, recorder),
            (_, Some(rows)) => recorder.missed(self.section(now), rows.min(max)),
            (_, None) => self.miss_until(now, max, recorder),
        }
    }

    fn toggle_pause(&mut self, now: Duration) {
        self.paused = !self.paused;
        self.scale(1.0, now);
    }

    fn scale(&mut self, by: f64, now: Duration) {
        self.factor = scaled_factor(self.factor, by);
        self.schedule.restart(now.as_secs_f64(), self.position, if self.paused { 0.0 } else { self.factor });
    }

    fn hold(&mut self, rate: f64, length: Duration, now: Duration) {
        (self.factor, self.paused) = (1.0, false);
        let row_length = self.volume.as_ref().map_or(1.0, |volume| volume.sampled_row_bytes);
        self.schedule.begin(now.as_secs_f64(), self.position, &[Stage::hold(rate * row_length, length)]);
    }

    fn section(&self, now: Duration) -> Section {
        let segment = self.schedule.segment_at(now.as_secs_f64()).or(self.schedule.segments().last());
        segment.map_or(Section::Stage(0), |segment| segment.section)
    }

    fn rate(&self, now: Duration) -> Option<f64> {
        let rate =
            self.schedule.segment_at(now.as_secs_f64()).map(|segment| segment.rate_at(now.as_secs_f64()));
        self.paced.then(|| rate.unwrap_or(0.0) / self.mean_row_length() / self.shard.count as f64)
    }

    fn peak_rate(&self) -> f64 {
        self.schedule.peak_rate() / self.mean_row_length()
    }

    fn account_until(&mut self, time: Duration, recorder: &mut Recorder) {
        let (from, until) = (self.accounted_until, time.as_secs_f64());
        let segments = self.schedule.segments();
        let passed = segments[segments.partition_point(|segment| segment.end <= from)..].iter();
        for segment in passed.take_while(|segment| segment.start < until && from < until) {
            let rows = (segment.rows_at(until) - segment.rows_at(from))
                / self.mean_row_length()
                / self.shard.count as f64;
            let seconds = (from.max(segment.start), until.min(segment.end));
            recorder.offered(segment.section, seconds, self.paced.then_some(rows));
        }
        self.accounted_until = from.max(until);
    }

    fn account_for_stop(&mut self, recorder: &mut Recorder) {
        let now = recorder.now();
        if self.current(now).is_some_and(|(segment, _)| segment.start <= now.as_secs_f64()) {
            self.account_for_last_row(recorder);
        }
    }

    fn account_for_last_row(&mut self, recorder: &mut Recorder) {
        let next =
            self.schedule.segment_of(self.position).map(|segment| duration(segment.due(self.position)));
        if let Some(end) = next.or(self.length()).filter(|_| self.paced) {
            self.account_until(end, recorder);
        }
    }

    fn may_skip_late_rows(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers_and_times(load: &Load, batch: u64) -> Vec<(u64, i64)> {
        let mut scheduler = ByRate::new(load, 1.0, None);
        let reservations = std::iter::from_fn(|| scheduler.reserve(batch, Duration::ZERO));
        reservations.flat_map(|Reservation { rows, .. }| rows.numbers.into_iter().zip(rows.times)).collect()
    }

    #[test]
    fn shards_together_reserve_the_rows_of_the_whole_run() {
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
    fn a_failed_run_misses_all_that_it_had_yet_to_send() {
        for (duration, missed) in [(Some(Duration::from_secs(10)), 96), (None, 17)] {
            let (mut scheduler, mut recorder) =
                (ByRate::new(&Load { duration, ..Load::default() }, 1.0, None), Recorder::default());
            scheduler.reserve(4, Duration::ZERO);
            recorder.advance(Duration::from_millis(2050));
            scheduler.miss_the_rest(u64::MAX, &mut recorder);
            assert_eq!(recorder.snapshot().rows.missed, missed);
        }
    }
}
