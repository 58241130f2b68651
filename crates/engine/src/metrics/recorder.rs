//! Adds up what happens in a run. It is told the time, so a day can be simulated in a moment.

mod status;

use std::time::{Duration, SystemTime};

pub use status::MAX_INVALID_LISTED;

use super::history::History;
use super::sections::Sections;
use super::tally::covering;
use super::totals::Totals;
use super::{Bottleneck, ErrorCount, Live, Phase, Section, Snapshot, Tally, Timeline};

const SECOND: Duration = Duration::from_secs(1);

/// The server's acknowledgment of some rows. Times are on the run's clock.
pub struct Ack<'a> {
    pub section: Section,
    pub rows: u64,
    pub bytes: u64,
    /// `None` if this process was frozen when the ack came, so that the server's time is not known.
    pub sent_at: Option<Duration>,
    pub arrived_at: Duration,
    /// When its first request could have left, with all of its rows due; `None` at `max`.
    pub ready_at: Option<Duration>,
    /// Due times, each with its number of rows; empty at `max`.
    pub due: &'a [(Duration, u64)],
}

#[derive(Clone, Default)]
pub struct Recorder {
    live: Live,
    now: Duration,
    sections: Sections,
    ends_with_last_row: bool,
    /// How many of the errors are about invalid rows.
    invalid_listed: usize,
    /// When the latest round of the backfill started, and those of its errors that have been counted.
    backfill_round: (Option<SystemTime>, Vec<ErrorCount>),
    history: History,
}

impl Recorder {
    /// Moves the clock on, closing each second that has passed. It stands still once the run has finished.
    pub fn advance(&mut self, now: Duration) {
        if self.live.phase == Phase::Finished {
            return;
        }
        while self.now.as_secs() < now.as_secs() {
            self.now = Duration::from_secs(self.now.as_secs()) + SECOND;
            self.history.close_second(self.now);
        }
        self.now = self.now.max(now);
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn sent_rows(&self) -> u64 {
        self.sections.rows().sent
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
            let (offered, over) = self.history.offered.get_or_insert_default();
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
        self.history.second.sent += rows;
    }

    /// [`Self::offered`] must have been called up to the time of the ack.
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
        ack.into_iter().for_each(|ack| self.history.latencies.ack.record(ack, rows));
        self.history.second.acked += rows;
        self.history.second.bytes += bytes;
        self.live.last_ack = ack.or(self.live.last_ack);
    }

    fn record_scheduled(&mut self, section: Section, arrived_at: Duration, due: &[(Duration, u64)]) {
        let tallies = self.sections.of(section).map(|tally| &mut tally.scheduled);
        for histogram in tallies.chain([&mut self.history.latencies.scheduled]) {
            due.iter().for_each(|&(due, rows)| histogram.record(arrived_at.saturating_sub(due), rows));
        }
    }

    /// Counts acked rows in the section that was under way when the ack arrived, which need not be their own.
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
        self.history.second.lost += rows;
    }

    pub fn missed(&mut self, section: Section, rows: u64) {
        self.sections.of(section).for_each(|tally| tally.rows.missed += rows);
    }

    pub fn resent(&mut self, section: Section, rows: u64) {
        self.sections.of(section).for_each(|tally| tally.rows.resent += rows);
    }

    /// Rows were held back from one time to another. Time after the schedule's end counts for its last section.
    pub fn delayed(&mut self, cause: Bottleneck, from: Duration, until: Duration) {
        let (from, mut until) = (from.as_secs_f64(), until.as_secs_f64());
        self.history.delays.record(cause, until - from);
        while from < until
            && let Some((section, (start, _))) =
                { self.sections.passed().find(|(_, (start, _))| *start < until) }
        {
            self.sections.of(section).for_each(|tally| tally.delays.record(cause, until - start.max(from)));
            until = start;
        }
    }

    /// Ends the run: whatever has had no answer by now is unconfirmed.
    pub fn finish(&mut self) {
        self.history.second.lost += self.sections.rows().in_flight();
        self.sections.all().for_each(|tally| tally.rows.unconfirmed += tally.rows.in_flight());
        if self.now.as_secs_f64() > self.history.second.start {
            self.history.close_second(self.now);
        }
        self.live.seconds.drain = (self.now.as_secs_f64() - self.live.seconds.send).max(0.0);
        self.live.in_flight_bytes = 0;
        self.live.phase = Phase::Finished;
    }

    pub(super) fn totals(&self) -> Totals {
        Totals::of(&self.live, &self.sections)
    }

    pub fn snapshot(&self) -> Snapshot {
        let Sections { warmup, measured, stages, .. } = &self.sections;
        let last_minute = self.history.last_minute();
        Snapshot {
            live: self.live.clone(),
            elapsed: self.now,
            rows: self.sections.rows(),
            bytes: measured.bytes + warmup.bytes,
            measured: Tally::clone(measured),
            stages: stages.clone().unwrap_or_default(),
            last_minute_ack: last_minute.ack,
            last_minute_scheduled: last_minute.scheduled,
            recent: self.history.recent.iter().cloned().collect(),
            timeline: Timeline::clone(&self.history.timeline),
            bottleneck_now: self.history.bottleneck(self.now),
        }
    }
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
        due: &[(Duration, u64)],
    ) {
        let (sent_at, arrived_at) = (Some(sent), recorder.now());
        recorder.acked(Ack {
            section,
            rows,
            bytes,
            sent_at,
            arrived_at,
            ready_at: due.first().map(|(time, _)| *time),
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
        ack_now(&mut recorder, STAGE, (1, 10), millis(900), &[(millis(901), 1)]);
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
            recorder.snapshot().bottleneck_now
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
