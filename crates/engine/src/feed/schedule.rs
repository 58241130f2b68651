//! When each row is due: row n is due where the integral of the rate reaches n. Times are seconds.
//! Where the rate is a volume, a "row" here is a byte.

use std::ops::{Deref, Range};
use std::sync::Arc;
use std::time::Duration;

use crate::load::{Ramp, Stage};
use crate::metrics::Section;

/// Latencies within one part in this many share a histogram entry.
const SAME_LATENCY: u32 = 2048;
const USUAL_GROUPS: usize = 64;

/// A ramp within one section of the run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub section: Section,
    ramp: Ramp,
    /// The first row that is due after this segment.
    pub end_row: u64,
}

impl Deref for Segment {
    type Target = Ramp;

    fn deref(&self) -> &Ramp {
        &self.ramp
    }
}

impl Segment {
    #[inline]
    pub fn due(&self, row: u64) -> f64 {
        self.time_of(row as f64)
    }

    /// The first row that is not yet due at `time`.
    pub fn row_after(&self, time: f64) -> u64 {
        (self.rows_at(time) as u64).saturating_add(1).min(self.end_row)
    }
}

/// When each row of a batch is due.
#[derive(Clone, Debug)]
pub(super) enum DueTimes {
    /// From the first row's place in the schedule, and the distance from each row to the next.
    Spaced {
        segment: Segment,
        position: u64,
        stride: u64,
    },
    Listed(Arc<[Duration]>),
}

impl DueTimes {
    #[inline]
    pub fn of(&self, row: u64) -> Duration {
        match self {
            Self::Spaced { segment, position, stride } => {
                duration(segment.due(position.saturating_add(row.saturating_mul(*stride))))
            }
            Self::Listed(times) => times[row as usize],
        }
    }

    /// Groups rows whose latencies, at an ack at this time, are the same to a histogram. Each group is given as its
    /// earliest due time and its number of rows.
    pub fn grouped(
        &self,
        runs: impl Iterator<Item = Range<usize>>,
        acked_at: Duration,
    ) -> Vec<(Duration, u64)> {
        let (mut groups, mut alike) = (Vec::with_capacity(USUAL_GROUPS), 0..0);
        for Range { mut start, end } in runs {
            while start < end {
                if !alike.contains(&start) {
                    let due = self.of(start as u64);
                    let span = acked_at.saturating_sub(due) / SAME_LATENCY;
                    alike = start..start.saturating_add(self.rows_within(start, due, span));
                    groups.push((due, 0));
                }
                let rows = end.min(alike.end) - start;
                groups.last_mut().into_iter().for_each(|(_, count)| *count += rows as u64);
                start += rows;
            }
        }
        groups
    }

    /// How many rows from `row` on, which is `due` then, are due no more than `span` later.
    fn rows_within(&self, row: usize, due: Duration, span: Duration) -> usize {
        match self {
            Self::Spaced { segment, stride, .. } => {
                // On a ramp, the slower end decides.
                let [from, until] = [due, due + span].map(|time| segment.rate_at(time.as_secs_f64()));
                ((from.min(until) * span.as_secs_f64() / *stride as f64) as usize).saturating_add(1)
            }
            Self::Listed(times) => {
                times[row..].iter().take_while(|it| (due..=due + span).contains(it)).count()
            }
        }
    }
}

#[inline]
pub(super) fn duration(seconds: f64) -> Duration {
    Duration::from_nanos((seconds * 1e9 + 0.5) as u64)
}

/// Rows 0 to `integral`, that one left out. The slack keeps 0.1 × 30 from counting as more than 3.
fn whole_rows(integral: f64) -> u64 {
    (integral * (1.0 - 4.0 * f64::EPSILON) - 1e-9).ceil() as u64
}

#[derive(Clone, Debug)]
pub(super) struct Schedule {
    /// The load as it was asked for.
    plan: Vec<Segment>,
    /// The plan from its latest restart, scaled and cut at `count`.
    segments: Vec<Segment>,
    count: u64,
    stages: usize,
}

impl Schedule {
    /// A stage of `Duration::MAX` has no end. The schedule stops at `duration` seconds or at `count` rows.
    pub fn new(stages: &[Stage], duration: f64, warmup: f64, count: u64) -> Self {
        let mut schedule = Self { plan: Vec::new(), segments: Vec::new(), count, stages: 0 };
        schedule.replan(0.0, stages, duration, warmup);
        schedule.lay_out(0.0, 0.0, 1.0);
        schedule
    }

    fn replan(&mut self, mut start: f64, stages: &[Stage], duration: f64, warmup: f64) {
        self.plan.clear();
        for &Stage { duration: length, from, to } in stages {
            let length = if length == Duration::MAX { f64::INFINITY } else { length.as_secs_f64() };
            let (section, end) = (Section::Stage(self.stages), (start + length).min(duration));
            let slope = if from == to { 0.0 } else { (to - from) / length };
            let whole = Ramp { start, end, rate: from, slope, rows_before: 0.0 };
            let parts =
                [(Section::Warmup, Ramp { end: end.min(warmup), ..whole }), (section, whole.from(warmup))];
            let parts = parts.into_iter().filter(|(_, ramp)| ramp.start < ramp.end);
            self.plan.extend(parts.map(|(section, ramp)| Segment { section, ramp, end_row: 0 }));
            (start, self.stages) = (end, self.stages + 1);
        }
    }

    fn lay_out(&mut self, now: f64, mut rows: f64, factor: f64) {
        self.segments.clear();
        for planned in self.plan.iter().filter(|planned| planned.end > now) {
            let left = planned.ramp.from(now);
            let ramp =
                Ramp { rate: left.rate * factor, slope: left.slope * factor, rows_before: rows, ..left };
            let mut segment = Segment { ramp, ..*planned };
            rows = segment.rows_at(segment.end);
            segment.end_row = whole_rows(rows).min(self.count);
            let is_last = self.count < u64::MAX && segment.end_row == self.count;
            if is_last {
                segment.ramp.end = segment.due(self.count).min(segment.end);
            }
            self.segments.push(segment);
            if is_last {
                break;
            }
        }
    }

    /// Goes on from `now` at `factor` times the plan. Overdue rows become the next to be due, so no burst follows.
    pub fn restart(&mut self, now: f64, next_row: u64, factor: f64) {
        let passed = self.segments.iter().take_while(|segment| segment.start <= now).last();
        let rows = passed.map_or(f64::INFINITY, |segment| segment.rows_at(now));
        self.lay_out(now, rows.min(next_row as f64), factor);
    }

    /// Puts further stages in the place of all that was still to come.
    pub fn begin(&mut self, now: f64, next_row: u64, stages: &[Stage]) {
        self.replan(now, stages, f64::INFINITY, 0.0);
        self.lay_out(now, next_row as f64, 1.0);
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    pub fn segment_of(&self, row: u64) -> Option<&Segment> {
        self.segments.get(self.segments.partition_point(|segment| segment.end_row <= row))
    }

    pub fn segment_at(&self, time: f64) -> Option<&Segment> {
        self.segments.get(self.segments.partition_point(|segment| segment.end <= time))
    }

    pub fn peak_rate(&self) -> f64 {
        let last_rate =
            |segment: &Segment| if segment.slope > 0.0 { segment.rate_at(segment.end) } else { segment.rate };
        self.segments.iter().map(last_rate).fold(0.0, f64::max)
    }

    /// When the duration or the stages are over; infinite if neither was given.
    pub fn time_limit(&self) -> f64 {
        self.plan.last().map_or(0.0, |segment| segment.end)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const FOREVER: f64 = f64::INFINITY;

    fn stage(seconds: f64, from: f64, to: f64) -> Stage {
        Stage { duration: Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX), from, to }
    }

    fn due_times(schedule: &Schedule, rows: std::ops::Range<u64>) -> Vec<f64> {
        rows.map_while(|row| Some(schedule.segment_of(row)?.due(row))).collect()
    }

    fn steady(rate: f64, duration: f64) -> Schedule {
        Schedule::new(&[stage(FOREVER, rate, rate)], duration, 0.0, u64::MAX)
    }

    #[test]
    fn a_slow_rate_sends_each_row_when_due() {
        assert_eq!(due_times(&steady(0.5, 10.0), 0..100), [0.0, 2.0, 4.0, 6.0, 8.0]);
        assert_eq!(due_times(&steady(0.1, 30.0), 0..100).len(), 3);
    }

    #[test]
    fn grouping_due_times_moves_no_latency_by_a_histograms_precision() {
        for (from, to, stride) in [(1e6, 1e6, 1), (1e6, 0.0, 3), (0.0, 1e6, 1), (10.0, 10.0, 1)] {
            let segment = Schedule::new(&[stage(0.01, from, to)], FOREVER, 0.0, u64::MAX).segments()[0];
            let (spaced, rows) =
                (DueTimes::Spaced { segment, position: 0, stride }, segment.end_row / stride);
            let exact = Vec::from_iter((0..rows).map(|row| spaced.of(row)));
            for times in [spaced, DueTimes::Listed(exact.clone().into())] {
                let acked_at = Duration::from_millis(150);
                let groups = times.grouped([0..1, 1..exact.len()].into_iter(), acked_at);
                let grouped = groups.iter().flat_map(|&(due, rows)| std::iter::repeat_n(due, rows as usize));
                assert!(groups.len() < 200 && grouped.clone().count() == exact.len());
                assert!(grouped.zip(&exact).all(|(due, exact)| *exact - due <= acked_at / 2000));
            }
        }
    }

    #[test]
    fn a_ramp_to_zero_thins_out_with_no_burst() {
        let times = due_times(&Schedule::new(&[stage(10.0, 1000.0, 0.0)], FOREVER, 0.0, u64::MAX), 0..9000);
        assert_eq!(times.len(), 5000);
        assert!(times.windows(3).all(|t| t[2] - t[1] > t[1] - t[0] && t[1] - t[0] >= 0.001 && t[2] < 10.0));
    }

    #[test]
    fn no_row_is_due_in_a_stage_at_zero() {
        let schedule = Schedule::new(
            &[stage(1.0, 2.0, 2.0), stage(5.0, 0.0, 0.0), stage(1.0, 2.0, 2.0)],
            FOREVER,
            0.0,
            u64::MAX,
        );
        assert_eq!(due_times(&schedule, 0..100), [0.0, 0.5, 6.0, 6.5]);
    }

    #[test]
    fn the_count_or_the_duration_ends_it_whichever_is_first() {
        let ends = |duration, count| {
            let last = *Schedule::new(&[stage(FOREVER, 10.0, 10.0)], duration, 0.0, count)
                .segments()
                .last()
                .unwrap();
            (last.end, last.end_row)
        };
        assert_eq!((ends(5.0, 20), ends(1.0, 20), ends(FOREVER, 20)), ((2.0, 20), (1.0, 10), (2.0, 20)));
    }

    #[test]
    fn a_restart_spreads_out_the_backlog_and_a_pause_adds_none() {
        let mut schedule = steady(10.0, FOREVER);
        schedule.restart(100.0, 7, 2.0);
        assert_eq!(due_times(&schedule, 7..9), [100.0, 100.05]);
        schedule.restart(100.025, 8, 0.0);
        assert_eq!(due_times(&schedule, 8..9), [0.0; 0]);
        schedule.restart(500.0, 8, 1.0);
        assert!((due_times(&schedule, 8..9)[0] - 500.05).abs() < 1e-9);
    }

    fn stages() -> impl Strategy<Value = Vec<Stage>> {
        let rate = || prop_oneof![Just(0.0), 0.1..200.0];
        prop::collection::vec(
            (0.1..5.0, rate(), rate()).prop_map(|(seconds, from, to)| stage(seconds, from, to)),
            1..5,
        )
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn rate_times_duration_rows_are_due(tenths in 1..5_000_000u64, tens in 1..8640u64) {
            let schedule = steady(tenths as f64 / 10.0, tens as f64 * 10.0);
            prop_assert_eq!(schedule.segments()[0].end_row, tenths * tens);
        }

        #[test]
        fn rows_come_in_order_where_the_integral_reaches_them(stages in stages(), warmup in 0.0..8.0) {
            let schedule = Schedule::new(&stages, FOREVER, warmup, u64::MAX);
            let times = due_times(&schedule, 0..u64::MAX);
            let area: f64 = stages.iter().map(|it| it.duration.as_secs_f64() * (it.from + it.to) / 2.0).sum();
            prop_assert_eq!(times.len() as f64, area.ceil());
            prop_assert!(times.is_sorted());
            for (row, &time) in times.iter().enumerate() {
                let segment = schedule.segment_of(row as u64).unwrap();
                prop_assert!((segment.rows_at(time) - row as f64).abs() < 1e-6);
                prop_assert_eq!(segment.section == Section::Warmup, time < warmup);
            }
        }
    }
}
