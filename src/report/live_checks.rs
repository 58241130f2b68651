//! How each check stands while the run lasts, and whether it can still pass.
//!
//! A check has failed only if it would do so even though every row still to come were acknowledged at once.

use std::collections::VecDeque;

use super::check::{Check, Count, Limit, Metric, Statistic, Timing};
use super::measure::{in_words, latencies, measure, unanswered, unsent};
use super::thresholds::percent_of;
use super::{Report, Thresholds};
use crate::metrics::{CheckState, CheckStatus, Ledger, Outcome, RunInfo, Snapshot, Timeline};
use crate::units::show;

/// A bounded run gives up on a silent server long before this many updates have passed.
const MAX_MARKS: usize = 600;
/// In rows. It keeps a rounding error from making a share that is just met look missed.
const ROUNDING: f64 = 1e-3;

pub struct LiveChecks {
    total: Thresholds,
    tables: Vec<CheckedTable>,
}

pub struct CheckedTable {
    info: RunInfo,
    own: Thresholds,
    /// Whether a row that has come due is sure to exist. An input may end first, and a volume's rows are a guess.
    has_exact_schedule: bool,
    /// One for each of the latest updates, oldest first.
    marks: VecDeque<Mark>,
}

/// The measured rows at one moment.
struct Mark {
    seconds: f64,
    rows: Ledger,
    due: u64,
}

impl LiveChecks {
    /// `None` if there is no check.
    pub fn new(total: &Thresholds, tables: Vec<CheckedTable>) -> Option<Self> {
        let has_checks = !total.checks.is_empty() || tables.iter().any(|table| !table.own.checks.is_empty());
        has_checks.then(|| Self { total: total.clone(), tables })
    }

    /// Takes a snapshot of each table, in their order. The checks of the total come first.
    pub fn update(&mut self, snapshots: Vec<Snapshot>) -> Vec<CheckStatus> {
        let mut reports =
            Vec::from_iter(self.tables.iter_mut().zip(snapshots).map(|(it, now)| it.update(now)));
        let run = match &self.tables[..] {
            [_] => reports.remove(0),
            tables => Report::of_tables(&Vec::from_iter(tables.iter().map(|table| &table.info)), reports),
        };
        let total = SoFar { thresholds: &self.total, report: &run, tables: &self.tables };
        let mut statuses = total.statuses(None);
        for (table, report) in self.tables.iter().zip(run.each_table()) {
            let own = SoFar { thresholds: &table.own, report, tables: std::slice::from_ref(table) };
            statuses.extend(own.statuses(Some(table.info.name())));
        }
        statuses
    }
}

impl CheckedTable {
    pub fn new(info: RunInfo, own: Vec<Check>, is_replayed: bool) -> Self {
        let has_exact_schedule = !is_replayed && info.volume_rate.is_none();
        Self { info, own: Thresholds::without_baseline(own), has_exact_schedule, marks: VecDeque::new() }
    }

    /// Returns the report of the run so far, without the parts that no check reads.
    fn update(&mut self, snapshot: Snapshot) -> Report {
        let measured = &snapshot.measured;
        // The schedule's integral may be a fraction of a row ahead of the rows.
        let due = measured.offered.filter(|_| self.has_exact_schedule).map_or(0, |due| (due - 1.0) as u64);
        if self.marks.len() == MAX_MARKS {
            self.marks.pop_front();
        }
        self.marks.push_back(Mark { seconds: snapshot.elapsed.as_secs_f64(), rows: measured.rows, due });
        let rate = measured.rate_so_far();
        let snapshot = Snapshot { timeline: Timeline::default(), stages: Vec::new(), ..snapshot };
        let mut report = Report::new(&self.info, &snapshot, Outcome::Completed);
        report.figures.eps.actual = rate.or(report.figures.eps.actual);
        report.figures.eps_counted.get_or_insert_default();
        report
    }

    /// At least this many rows have no answer yet, and have waited for longer than `limit_ms` already.
    fn overdue(&self, timing: Timing, limit_ms: f64) -> u64 {
        // Ages count up to the update before the last, since an ack may have come and not yet be recorded.
        let mut marks = self.marks.iter().rev();
        let (Some(now), Some(before)) = (marks.next(), marks.next()) else { return 0 };
        let Some(then) = marks.find(|it| it.seconds + limit_ms / 1000.0 < before.seconds) else { return 0 };
        let answered = now.rows.acked + now.rows.lost();
        let due = if timing == Timing::Scheduled { then.due } else { 0 };
        then.rows.sent.max(due.saturating_sub(now.rows.missed + now.rows.invalid)).saturating_sub(answered)
    }

    /// The most rows that the whole run can have, if that is known. Those of a scenario or a volume are estimates.
    fn max_rows(&self) -> Option<u64> {
        self.info.count.filter(|_| self.info.scenario.is_none() && self.info.volume_rate.is_none())
    }
}

/// The total or one table as it stands, with the checks that it is held to.
struct SoFar<'a> {
    thresholds: &'a Thresholds,
    report: &'a Report,
    tables: &'a [CheckedTable],
}

impl SoFar<'_> {
    fn statuses(&self, table: Option<&str>) -> Vec<CheckStatus> {
        let status = |check: &Check| {
            let value = measure(self.report, check);
            let reason = self.certain_failure(check, value);
            let state = match self.thresholds.holds(check, self.report, value) {
                _ if reason.is_some() => CheckState::Failed,
                _ if self.thresholds.lacks_baseline_for(check) => CheckState::NotChecked,
                _ if self.has_too_many_slow_rows(check) => CheckState::Failing,
                Some(true) => CheckState::Passing,
                Some(false) => CheckState::Failing,
                None => CheckState::Pending,
            };
            CheckStatus { check: check.to_string(), table: table.map(str::to_owned), state, value, reason }
        };
        self.thresholds.checks.iter().map(status).collect()
    }

    /// Why the check can no longer pass. A rate may yet be made up, and table latency is measured anew at the end.
    fn certain_failure(&self, check: &Check, value: Option<f64>) -> Option<String> {
        if let Some(deviation) = &self.report.deviation {
            return Some(deviation.clone());
        }
        match check.metric {
            Metric::Count(count) => self.count_failure(check, count, value.filter(|value| *value > 0.0)?),
            Metric::Eps | Metric::Latency(Timing::Table, _) => None,
            Metric::Latency(timing, Statistic::Mean) => self.mean_failure(check, timing),
            Metric::Latency(timing, Statistic::Quantile(share)) => {
                let limit = self.thresholds.bound(check, self.report)?;
                let (slow, _) = self.slow_rows(check, timing, limit)?;
                let max_rows = if share == 1.0 { None } else { Some(self.max_measured_rows()?) };
                let of_all = max_rows.map(|rows| format!(" of the run's {}", show::count(rows)));
                is_beyond(slow, share, max_rows.unwrap_or(0)).then(|| {
                    let (rows, limit) = (show::counted(slow, "row"), show::latency(limit));
                    format!("{rows}{} had no ack within {limit}", of_all.unwrap_or_default())
                })
            }
        }
    }

    fn count_failure(&self, check: &Check, count: Count, value: f64) -> Option<String> {
        let limit = match check.limit {
            Limit::Share(percent) if percent > 0.0 => {
                percent_of(percent, self.max_rows()? as f64 + unsent(self.report, count) as f64)
            }
            _ => self.thresholds.bound(check, self.report)?,
        };
        check.operator.is_exceeded(value, limit).then(|| format!("already {}", in_words(check.metric, value)))
    }

    fn mean_failure(&self, check: &Check, timing: Timing) -> Option<String> {
        let limit = self.thresholds.bound(check, self.report)?;
        let (figures, histogram) = latencies(self.report, timing)?;
        let least = histogram.mean()? * figures.count as f64 / self.max_measured_rows()? as f64;
        (check.operator.is_exceeded(least, limit))
            .then(|| format!("the mean will be at least {}", show::latency(least)))
    }

    /// Whether the percentile is over its limit once the rows that are still waiting count too, as in a stall.
    fn has_too_many_slow_rows(&self, check: &Check) -> bool {
        let Metric::Latency(timing @ (Timing::Scheduled | Timing::Ack), Statistic::Quantile(share)) =
            check.metric
        else {
            return false;
        };
        let rows = self.thresholds.bound(check, self.report).and_then(|it| self.slow_rows(check, timing, it));
        rows.is_some_and(|(slow, all)| is_beyond(slow, share, all))
    }

    /// The rows that are known to be over an upper limit, and all those of which it is known whether they are.
    fn slow_rows(&self, check: &Check, timing: Timing, limit: f64) -> Option<(u64, u64)> {
        if !check.operator.is_exceeded(f64::INFINITY, limit) {
            return None;
        }
        let overdue: u64 = self.tables.iter().map(|table| table.overdue(timing, limit)).sum();
        let unacked = overdue + unanswered(self.report, timing);
        let buckets =
            latencies(self.report, timing).into_iter().flat_map(|(_, histogram)| histogram.buckets());
        Some(buckets.fold((unacked, unacked), |(slow, all), (latency, rows)| {
            (slow + if check.operator.is_exceeded(latency, limit) { rows } else { 0 }, all + rows)
        }))
    }

    fn max_rows(&self) -> Option<u64> {
        self.tables.iter().map(CheckedTable::max_rows).sum()
    }

    fn max_measured_rows(&self) -> Option<u64> {
        let warmup = self.report.rows.sent - self.report.measured.rows.sent;
        self.max_rows()?.checked_sub(warmup).filter(|rows| *rows > 0)
    }
}

/// Whether the percentile at `share` of all the rows falls on one of the slow ones.
fn is_beyond(slow: u64, share: f64, all: u64) -> bool {
    slow as f64 > (1.0 - share) * all as f64 + ROUNDING
}
