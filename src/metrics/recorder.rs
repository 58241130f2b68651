//! Adds up what happens in a run. It is told the time, so a day can be simulated in a moment.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::tally::covering;
use super::{
    Bottleneck, Delays, ErrorCount, Interval, Latency, Live, Phase, Snapshot, TableLatency, Tally, Timeline,
};

const SECOND: Duration = Duration::from_secs(1);
const RECENT_SECONDS: usize = 300;
/// The last minute is six of these and the one that is filling.
const SLICE_SECONDS: u64 = 10;
const SLICES: usize = 7;
/// How far back the live bottleneck looks, and the share of that time that it must have taken.
const DELAY_SECONDS: usize = 2;
const DELAY_SHARE: f64 = 0.25;
/// Acks are slow once they have been a tenth short of the sends for this long.
const LAGGING_SECONDS: usize = 3;
/// Servers can put an id in every message, so the list of causes needs an end.
const MOST_CAUSES: usize = 50;
const OTHER_CAUSES: &str = "other errors";

/// The part of a run in which a row was due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Warmup,
    Stage(usize),
}

#[derive(Clone, Default)]
struct Latencies {
    ack: Latency,
    scheduled: Latency,
}

impl Latencies {
    fn add(&mut self, other: &Self) {
        self.ack.add(&other.ack);
        self.scheduled.add(&other.scheduled);
    }
}

/// Finished parts sit behind `Arc`s, which keeps a copy cheap.
#[derive(Clone, Default)]
pub struct Recorder {
    pub live: Live,
    now: Duration,
    warmup: Arc<Tally>,
    stages: Vec<Arc<Tally>>,
    second: Interval,
    /// Rows, and the seconds over which they came due. Those do not line up with this second exactly.
    second_offered: Option<(f64, f64)>,
    second_latencies: Latencies,
    second_delays: Delays,
    slices: VecDeque<Arc<Latencies>>,
    recent: Arc<VecDeque<Interval>>,
    recent_delays: VecDeque<Delays>,
    timeline: Arc<Timeline>,
}

impl Recorder {
    /// Moves the clock on, closing each second that has passed. It stands still once the run has finished.
    pub fn advance(&mut self, now: Duration) {
        if self.live.phase == Phase::Finished {
            return;
        }
        while self.now.as_secs() < now.as_secs() {
            self.now = Duration::from_secs(self.now.as_secs()) + SECOND;
            self.close_second();
        }
        self.now = self.now.max(now);
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn sent_rows(&self) -> u64 {
        self.stages.iter().chain([&self.warmup]).map(|tally| tally.rows.sent).sum()
    }

    fn close_second(&mut self) {
        let now = self.now.as_secs_f64();
        let latencies = std::mem::take(&mut self.second_latencies);
        let mut interval =
            std::mem::replace(&mut self.second, Interval { start: now, ..Interval::default() });
        interval.seconds = now - interval.start;
        let offered = self.second_offered.take().filter(|(_, over)| *over > 0.0);
        interval.offered = offered.map(|(rows, over)| rows / over * interval.seconds);
        interval.ack = (&latencies.ack).into();
        interval.scheduled = (&latencies.scheduled).into();

        match self.slices.back_mut() {
            Some(slice) if !(interval.start as u64).is_multiple_of(SLICE_SECONDS) => {
                Arc::make_mut(slice).add(&latencies)
            }
            _ => push_bounded(&mut self.slices, Arc::new(latencies), SLICES),
        }
        push_bounded(&mut self.recent_delays, std::mem::take(&mut self.second_delays), DELAY_SECONDS);
        push_bounded(Arc::make_mut(&mut self.recent), interval.clone(), RECENT_SECONDS);
        Arc::make_mut(&mut self.timeline).push(interval);
    }

    fn tally(&mut self, section: Section) -> &mut Tally {
        Arc::make_mut(match section {
            Section::Warmup => &mut self.warmup,
            Section::Stage(index) => {
                if self.stages.len() <= index {
                    self.stages.resize_with(index + 1, Arc::default);
                }
                &mut self.stages[index]
            }
        })
    }

    fn this_instant(&self) -> Option<(f64, f64)> {
        Some((self.now.as_secs_f64(), self.now.as_secs_f64()))
    }

    /// The schedule has passed from one time to another, and asked for `rows` (`None` at `max`).
    pub fn offered(&mut self, section: Section, seconds: (f64, f64), rows: Option<f64>) {
        let tally = self.tally(section);
        tally.planned = covering(tally.planned, Some(seconds));
        if let Some(rows) = rows {
            *tally.offered.get_or_insert_default() += rows;
            let (offered, over) = self.second_offered.get_or_insert_default();
            (*offered, *over) = (*offered + rows, *over + seconds.1 - seconds.0);
        }
    }

    pub fn sent(&mut self, section: Section, rows: u64) {
        let instant = self.this_instant();
        let tally = self.tally(section);
        tally.rows.sent += rows;
        tally.sends = covering(tally.sends, instant);
        self.second.sent += rows;
    }

    /// The server has acknowledged `rows` that left at `sent_at`. `due` has their due times; none at `max`.
    pub fn acked(&mut self, section: Section, rows: u64, bytes: u64, sent_at: Duration, due: &[Duration]) {
        if rows == 0 {
            return;
        }
        let (now, instant) = (self.now, self.this_instant());
        let record = |ack: &mut Latency, scheduled: &mut Latency| {
            ack.record(now.saturating_sub(sent_at), rows);
            due.iter().for_each(|due| scheduled.record(now.saturating_sub(*due), 1));
        };
        let tally = self.tally(section);
        tally.rows.acked += rows;
        tally.bytes += bytes;
        tally.acks = covering(tally.acks, instant);
        record(&mut tally.ack, &mut tally.scheduled);
        record(&mut self.second_latencies.ack, &mut self.second_latencies.scheduled);
        self.second.acked += rows;
        self.second.bytes += bytes;
        self.live.last_ack = Some(now.saturating_sub(sent_at));
    }

    pub fn failed(&mut self, section: Section, rows: u64) {
        self.tally(section).rows.failed += rows;
        self.second.lost += rows;
    }

    pub fn missed(&mut self, section: Section, rows: u64) {
        self.tally(section).rows.missed += rows;
    }

    pub fn invalid(&mut self, section: Section, rows: u64) {
        self.tally(section).rows.invalid += rows;
    }

    pub fn delayed(&mut self, section: Section, cause: Bottleneck, delay: Duration) {
        self.tally(section).delays.record(cause, delay.as_secs_f64());
        self.second_delays.record(cause, delay.as_secs_f64());
    }

    /// Counts a failure under its cause, and returns whether that cause is new.
    pub fn error(&mut self, cause: &str, fix: Option<&str>, count: u64) -> bool {
        let errors = &mut self.live.errors;
        let fits = errors.len() < MOST_CAUSES || errors.iter().any(|error| error.cause == cause);
        let (cause, fix) = if fits { (cause, fix) } else { (OTHER_CAUSES, None) };
        if let Some(known) = errors.iter_mut().find(|error| error.cause == cause) {
            known.count += count;
            return false;
        }
        errors.push(ErrorCount { cause: cause.to_owned(), count, fix: fix.map(str::to_owned) });
        true
    }

    pub fn note(&mut self, note: String) {
        if self.live.notes.len() < MOST_CAUSES && !self.live.notes.contains(&note) {
            self.live.notes.push(note);
        }
    }

    /// A table query's answer: over the run's last 15 minutes, and over the short window for the chart.
    pub fn table_latency(&mut self, overall: Option<TableLatency>, window: Option<TableLatency>) {
        let table = &mut self.live.table;
        table.latency = overall.or(table.latency);
        table.recent.extend(window.map(|window| (self.now, window)));
        table.recent.retain(|(at, _)| self.now.saturating_sub(*at).as_secs() <= RECENT_SECONDS as u64);
    }

    /// Closes the books: whatever has had no answer by now is unconfirmed.
    pub fn finish(&mut self) {
        for tally in self.stages.iter_mut().chain([&mut self.warmup]) {
            let rows = &mut Arc::make_mut(tally).rows;
            self.second.lost += rows.in_flight();
            rows.unconfirmed += rows.in_flight();
        }
        if self.now.as_secs_f64() > self.second.start {
            self.close_second();
        }
        self.live.in_flight_bytes = 0;
        self.live.phase = Phase::Finished;
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut measured = Tally::default();
        self.stages.iter().for_each(|stage| measured.add(stage));
        let mut rows = measured.rows;
        rows += self.warmup.rows;
        let mut last_minute = self.second_latencies.clone();
        self.slices.iter().for_each(|slice| last_minute.add(slice));
        Snapshot {
            live: self.live.clone(),
            elapsed: self.now,
            rows,
            bytes: measured.bytes + self.warmup.bytes,
            measured,
            stages: self.stages.iter().map(|stage| Tally::clone(stage)).collect(),
            last_minute_ack: last_minute.ack,
            last_minute_scheduled: last_minute.scheduled,
            recent: self.recent.iter().cloned().collect(),
            timeline: Timeline::clone(&self.timeline),
            bottleneck_now: self.bottleneck_now(),
        }
    }

    fn bottleneck_now(&self) -> Option<Bottleneck> {
        let mut delays = self.second_delays.clone();
        self.recent_delays.iter().for_each(|second| delays.add(second));
        let seconds = self.recent_delays.len() as f64 + self.now.as_secs_f64().fract();
        // A server that only buffers holds no row back, and shows in nothing but its acks.
        let lagging = self.recent.iter().rev().take_while(|second| second.acked * 10 < second.sent * 9);
        let slow_acks = (lagging.count() >= LAGGING_SECONDS).then_some(Bottleneck::SlowAcks);
        delays.longest(seconds.max(1.0) * DELAY_SHARE, |_| true).or(slow_acks)
    }
}

fn push_bounded<T>(items: &mut VecDeque<T>, item: T, most: usize) {
    if items.len() == most {
        items.pop_front();
    }
    items.push_back(item);
}

#[cfg(test)]
mod tests {
    use super::*;

    const STAGE: Section = Section::Stage(0);

    fn millis(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    #[test]
    fn the_warm_up_counts_in_rows_but_not_in_latency() {
        let mut recorder = Recorder::default();
        recorder.sent(Section::Warmup, 5);
        recorder.advance(millis(900));
        recorder.acked(Section::Warmup, 5, 50, millis(0), &[]);
        recorder.sent(STAGE, 1);
        recorder.advance(millis(902));
        recorder.acked(STAGE, 1, 10, millis(900), &[millis(901)]);
        let snapshot = recorder.snapshot();
        assert_eq!((snapshot.rows.acked, snapshot.bytes, snapshot.measured.rows.acked), (6, 60, 1));
        assert_eq!(snapshot.measured.ack.quantile(1.0), Some(2.0));
        assert_eq!(snapshot.measured.scheduled.quantile(1.0), Some(1.0));
    }

    #[test]
    fn a_second_without_acks_has_no_latency() {
        let mut recorder = Recorder::default();
        recorder.sent(STAGE, 1);
        recorder.advance(millis(1500));
        recorder.acked(STAGE, 1, 10, millis(0), &[]);
        recorder.finish();
        let points = recorder.snapshot().timeline.points;
        let timed: Vec<_> = points.iter().map(|point| point.ack.percentiles().is_some()).collect();
        assert_eq!(timed, [false, true]);
    }

    #[test]
    fn unanswered_rows_end_as_unconfirmed() {
        let mut recorder = Recorder::default();
        recorder.sent(STAGE, 10);
        recorder.acked(STAGE, 6, 60, millis(0), &[]);
        recorder.failed(STAGE, 1);
        recorder.finish();
        assert_eq!(recorder.snapshot().rows.unconfirmed, 3);
    }

    #[test]
    fn acks_that_keep_falling_behind_are_named_while_the_run_lasts() {
        let mut recorder = Recorder::default();
        let named = [100, 50, 50, 50, 100].map(|acked| {
            recorder.sent(STAGE, 100);
            recorder.acked(STAGE, acked, 0, millis(0), &[]);
            recorder.advance(recorder.now + SECOND);
            recorder.bottleneck_now()
        });
        assert_eq!(named, [None, None, None, Some(Bottleneck::SlowAcks), None]);
    }

    #[test]
    fn the_last_minute_forgets_older_rows() {
        let mut recorder = Recorder::default();
        recorder.acked(STAGE, 1, 10, millis(0), &[]);
        recorder.advance(millis(59_000));
        assert_eq!(recorder.snapshot().last_minute_ack.count(), 1);
        recorder.advance(millis(71_000));
        assert_eq!(recorder.snapshot().last_minute_ack.count(), 0);
    }
}
