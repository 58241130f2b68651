//! Adds up what happens in a run. It is told the time, so a day can be simulated in a moment.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::sections::Sections;
use super::tally::covering;
use super::{
    Bottleneck, Delays, ErrorCount, Interval, Latency, Live, Phase, Section, Snapshot, TableLatency, Tally,
    Timeline,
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
const MAX_CAUSES: usize = 50;
const OTHER_CAUSES: &str = "other errors";
/// Invalid rows have a list of their own, or they would crowd out the server's errors.
pub const MAX_INVALID_LISTED: usize = 10;
const OTHER_INVALID: &str = "further invalid rows";
/// Rows whose scheduled latencies are within one part in this many share a histogram entry.
const SAME_LATENCY: u32 = 4096;

/// The server's acknowledgment of some rows. Times are on the run's clock.
pub struct Ack<'a> {
    pub section: Section,
    pub rows: u64,
    pub bytes: u64,
    /// `None` if the ack waited for this machine, so that the server's time is not known.
    pub sent_at: Option<Duration>,
    pub arrived_at: Duration,
    /// When the first of its requests had all its rows due; `None` at `max`.
    pub ready_at: Option<Duration>,
    /// The due time of each row; empty at `max`.
    pub due: &'a [Duration],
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
    live: Live,
    now: Duration,
    sections: Sections,
    ends_with_last_row: bool,
    /// How many of the errors are about invalid rows.
    invalid_listed: usize,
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

    pub fn sent_rows(&self) -> u64 {
        self.sections.warmup.rows.sent + self.sections.measured.rows.sent
    }

    /// Keeps a tally for each stage too.
    pub fn count_stages(&mut self) {
        self.sections.stages.get_or_insert_default();
    }

    pub fn stage(&self, index: usize) -> Option<Tally> {
        self.sections.stages.as_ref()?.get(index).map(|stage| Tally::clone(stage))
    }

    /// The run ends by its count or its input and not by the clock, so its last section lasts until its last ack.
    pub fn end_with_last_row(&mut self) {
        self.ends_with_last_row = true;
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

    /// The schedule has passed from one time to another, and asked for `rows` (`None` at `max`).
    pub fn offered(&mut self, section: Section, seconds: (f64, f64), rows: Option<f64>) {
        for tally in self.sections.of(section) {
            tally.planned = covering(tally.planned, Some(seconds));
            tally.offered = rows.map(|rows| tally.offered.unwrap_or_default() + rows);
        }
        if let Some(previous) = self.sections.latest.replace(section) {
            self.sections.shrink_if_done(previous);
        }
        if let Some(rows) = rows {
            let (offered, over) = self.second_offered.get_or_insert_default();
            (*offered, *over) = (*offered + rows, *over + seconds.1 - seconds.0);
        }
    }

    /// Replaces the estimate of the rows that a volume asks for by those that it came to: the sent and the missed
    /// ones, and those of the latest section that are `overdue`.
    pub fn settle_offered(&mut self, overdue: u64) {
        for tally in self.sections.all() {
            tally.offered = tally.offered.map(|_| (tally.rows.sent + tally.rows.missed) as f64);
        }
        for tally in self.sections.latest.map(|latest| self.sections.of(latest)).into_iter().flatten() {
            tally.offered = tally.offered.map(|rows| rows + overdue as f64);
        }
    }

    pub fn sent(&mut self, section: Section, rows: u64) {
        let now = self.now.as_secs_f64();
        for tally in self.sections.of(section) {
            tally.rows.sent += rows;
            tally.sends = covering(tally.sends, Some((now, now)));
        }
        self.second.sent += rows;
    }

    /// The schedule must have been told the time of the ack, by [`Self::offered`].
    pub fn acked(&mut self, Ack { section, rows, bytes, sent_at, arrived_at, ready_at, due }: Ack) {
        let (at, ack) = (arrived_at.as_secs_f64(), sent_at.map(|sent_at| arrived_at.saturating_sub(sent_at)));
        for tally in self.sections.of(section) {
            tally.rows.acked += rows;
            tally.bytes += bytes;
            tally.acks = covering(tally.acks, Some((at, at)));
            ack.into_iter().for_each(|ack| tally.ack.record(ack, rows));
            if let Some((ready, (start, end))) = ready_at.map(|ready| ready.as_secs_f64()).zip(tally.planned)
            {
                let arrivals = &mut tally.arrivals;
                arrivals.trend.record(ready - start, at - ready);
                if at > end {
                    arrivals.longest_late_wait = arrivals.longest_late_wait.max(at - ready);
                }
            }
        }
        self.record_scheduled(section, arrived_at, due);
        self.count_arrival(rows, at);
        self.sections.shrink_if_done(section);
        ack.into_iter().for_each(|ack| self.second_latencies.ack.record(ack, rows));
        self.second.acked += rows;
        self.second.bytes += bytes;
        self.live.last_ack = ack.or(self.live.last_ack);
    }

    fn record_scheduled(&mut self, section: Section, arrived_at: Duration, mut due: &[Duration]) {
        while let Some(&first) = due.first() {
            let latency = arrived_at.saturating_sub(first);
            let alike = first..=first + latency / SAME_LATENCY;
            let rows = due.iter().take_while(|due| alike.contains(*due)).count();
            self.sections.of(section).for_each(|tally| tally.scheduled.record(latency, rows as u64));
            self.second_latencies.scheduled.record(latency, rows as u64);
            due = &due[rows..];
        }
    }

    /// Counts acked rows in the section that lasted when they arrived.
    fn count_arrival(&mut self, rows: u64, at: f64) {
        let Some((section, (_, end))) = self.sections.passed().find(|(_, (start, _))| *start <= at) else {
            return;
        };
        if at <= end || self.ends_with_last_row {
            for tally in self.sections.of(section) {
                tally.arrivals.rows += rows;
                tally.arrivals.until = (at > end).then_some(at).or(tally.arrivals.until);
            }
        }
    }

    pub fn failed(&mut self, section: Section, rows: u64) {
        self.sections.of(section).for_each(|tally| tally.rows.failed += rows);
        self.second.lost += rows;
    }

    pub fn missed(&mut self, section: Section, rows: u64) {
        self.sections.of(section).for_each(|tally| tally.rows.missed += rows);
    }

    pub fn resent(&mut self, section: Section, rows: u64) {
        self.sections.of(section).for_each(|tally| tally.rows.resent += rows);
    }

    /// Counts a row that does not fit the table, and returns whether its cause was listed.
    pub fn invalid(&mut self, section: Section, cause: &str) -> bool {
        self.sections.of(section).for_each(|tally| tally.rows.invalid += 1);
        let fits = self.invalid_listed < MAX_INVALID_LISTED;
        let is_new = self.count_error(if fits { cause } else { OTHER_INVALID }, None, 1);
        self.invalid_listed += usize::from(is_new);
        is_new && fits
    }

    /// Rows were held back from one time to another. Time after the schedule's end counts for its last section.
    pub fn delayed(&mut self, cause: Bottleneck, from: Duration, until: Duration) {
        let (from, mut until) = (from.as_secs_f64(), until.as_secs_f64());
        self.second_delays.record(cause, until - from);
        while from < until
            && let Some((section, (start, _))) =
                { self.sections.passed().find(|(_, (start, _))| *start < until) }
        {
            self.sections.of(section).for_each(|tally| tally.delays.record(cause, until - start.max(from)));
            until = start;
        }
    }

    /// Counts a failure under its cause, and returns whether that cause is new.
    pub fn error(&mut self, cause: &str, fix: Option<&str>, count: u64) -> bool {
        let errors = &self.live.errors;
        let fits = errors.len() < MAX_CAUSES + self.invalid_listed
            || errors.iter().any(|error| error.cause == cause);
        if fits { self.count_error(cause, fix, count) } else { self.count_error(OTHER_CAUSES, None, count) }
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
    }

    /// Says why table latency has no figure or no new one, or what the figure leaves out.
    pub fn set_table_note(&mut self, note: Option<String>) {
        self.live.table.note = note;
    }

    pub fn withdraw_table_latency(&mut self) {
        self.live.table.latency = None;
    }

    /// Ends the run: whatever has had no answer by now is unconfirmed.
    pub fn finish(&mut self) {
        self.second.lost += self.sections.warmup.rows.in_flight() + self.sections.measured.rows.in_flight();
        self.sections.all().for_each(|tally| tally.rows.unconfirmed += tally.rows.in_flight());
        if self.now.as_secs_f64() > self.second.start {
            self.close_second();
        }
        self.live.seconds.drain = (self.now.as_secs_f64() - self.live.seconds.send).max(0.0);
        self.live.in_flight_bytes = 0;
        self.live.phase = Phase::Finished;
    }

    pub fn snapshot(&self) -> Snapshot {
        let Sections { warmup, measured, stages, .. } = &self.sections;
        let mut rows = measured.rows;
        rows += warmup.rows;
        let mut last_minute = self.second_latencies.clone();
        self.slices.iter().for_each(|slice| last_minute.add(slice));
        Snapshot {
            live: self.live.clone(),
            elapsed: self.now,
            rows,
            bytes: measured.bytes + warmup.bytes,
            measured: Tally::clone(measured),
            stages: stages.clone().unwrap_or_default(),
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

fn push_bounded<T>(items: &mut VecDeque<T>, item: T, max: usize) {
    if items.len() == max {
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

    fn ack_now(
        recorder: &mut Recorder,
        section: Section,
        (rows, bytes): (u64, u64),
        sent: Duration,
        due: &[Duration],
    ) {
        let (sent_at, arrived_at) = (Some(sent), recorder.now());
        recorder.acked(Ack {
            section,
            rows,
            bytes,
            sent_at,
            arrived_at,
            ready_at: due.first().copied(),
            due,
        });
    }

    #[test]
    fn the_warm_up_counts_in_rows_but_not_in_latency() {
        let mut recorder = Recorder::default();
        recorder.sent(Section::Warmup, 5);
        recorder.advance(millis(900));
        ack_now(&mut recorder, Section::Warmup, (5, 50), millis(0), &[]);
        recorder.sent(STAGE, 1);
        recorder.advance(millis(902));
        ack_now(&mut recorder, STAGE, (1, 10), millis(900), &[millis(901)]);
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
        ack_now(&mut recorder, STAGE, (1, 10), millis(0), &[]);
        recorder.finish();
        let points = recorder.snapshot().timeline.points;
        let timed: Vec<_> = points.iter().map(|point| point.ack.percentiles().is_some()).collect();
        assert_eq!(timed, [false, true]);
    }

    #[test]
    fn unanswered_rows_end_as_unconfirmed() {
        let mut recorder = Recorder::default();
        recorder.sent(STAGE, 10);
        ack_now(&mut recorder, STAGE, (6, 60), millis(0), &[]);
        recorder.failed(STAGE, 1);
        recorder.finish();
        assert_eq!(recorder.snapshot().rows.unconfirmed, 3);
    }

    #[test]
    fn acks_that_keep_falling_behind_are_named_while_the_run_lasts() {
        let mut recorder = Recorder::default();
        let named = [100, 50, 50, 50, 100].map(|acked| {
            recorder.sent(STAGE, 100);
            ack_now(&mut recorder, STAGE, (acked, 0), millis(0), &[]);
            recorder.advance(recorder.now + SECOND);
            recorder.bottleneck_now()
        });
        assert_eq!(named, [None, None, None, Some(Bottleneck::SlowAcks), None]);
    }

    #[test]
    fn the_last_minute_forgets_older_rows() {
        let mut recorder = Recorder::default();
        ack_now(&mut recorder, STAGE, (1, 10), millis(0), &[]);
        recorder.advance(millis(59_000));
        assert_eq!(recorder.snapshot().last_minute_ack.count(), 1);
        recorder.advance(millis(71_000));
        assert_eq!(recorder.snapshot().last_minute_ack.count(), 0);
    }
}
