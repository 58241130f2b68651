//! Holds a run to the user's checks. A check that cannot be decided fails, or is refused before the run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};

use super::check::{CheckResult, Limit, Metric, Percentile, Timing};
use super::workload::{Workload, difference};
use super::{Check, Document, Report, Verdict};
use crate::metrics::{Ledger, Outcome, RunInfo};
use crate::problems::Problems;
use crate::units::show;

/// The checks, and the baseline that some of them compare with.
#[derive(Clone, Debug, Default)]
pub struct Thresholds {
    checks: Vec<Check>,
    baseline: Option<Report>,
}

impl Thresholds {
    /// Reads the baseline, and lists every check that could not be decided.
    pub fn new(checks: Vec<Check>, baseline: Option<&Path>) -> Result<Self, Problems> {
        let read = |path| read_baseline(path).map_err(|error| Problems::one(error.context("baseline")));
        let (baseline, mut problems) = (baseline.map(read).transpose()?, Problems::default());
        for check in checks.iter().filter(|check| check.needs_baseline()) {
            problems.push(match &baseline {
                None => format!("check `{check}` compares with a baseline: add --baseline OLD.json"),
                Some(baseline) if measure(baseline, check.metric).is_some() => continue,
                Some(_) => format!("check `{check}`: the baseline does not have that figure"),
            });
        }
        problems.or(Self { checks, baseline })
    }

    pub fn without_baseline(checks: Vec<Check>) -> Self {
        Self { checks, baseline: None }
    }

    /// Refuses a run, before it starts, that lacks the target for a check or cannot be compared with the baseline.
    pub fn admit(&self, info: &RunInfo) -> Result<(), Problems> {
        let settings = info.settings.iter().cloned().collect();
        Problems::from_iter(self.obstacles(&Workload::of(info), info.streams, &settings)).or(())
    }

    /// As [`Self::admit`] for a saved run, whose settings have not been checked against these thresholds.
    pub fn admit_saved(&self, Report { workload, streams, settings, .. }: &Report) -> Result<(), Problems> {
        let mut problems = Problems::default();
        if !self.checks.is_empty() && !workload.plan.bounded {
            problems.push("checks need a bounded run: one with --duration, --count or --stage");
        }
        problems.0.extend(self.obstacles(workload, *streams, settings));
        problems.or(())
    }

    fn obstacles(&self, run: &Workload, streams: usize, settings: &BTreeMap<String, String>) -> Vec<String> {
        let shares = self.checks.iter().filter(|it| it.needs_target_rate() && run.plan.peak_eps.is_none());
        let refusal = |check| {
            format!(
                "check `{check}` needs a target rate, and --eps max has none: write a rate, such as eps>=50k"
            )
        };
        shares.map(refusal).chain(self.baseline_mismatch(run, streams, settings)).collect()
    }

    fn baseline_mismatch(
        &self,
        run: &Workload,
        streams: usize,
        settings: &BTreeMap<String, String>,
    ) -> Option<String> {
        let baseline = self.baseline.as_ref()?;
        let mut differences = run.differences(&baseline.workload);
        // The default number of streams follows from the rest.
        if differences.is_empty() {
            differences.extend(difference("stream count", streams, baseline.streams));
        }
        for (what, key, default) in
            [("batch size", "batch_size", "auto"), ("concurrency", "concurrency", "the default")]
        {
            let [ours, theirs] =
                [settings, &baseline.settings].map(|it| it.get(key).map_or(default, String::as_str));
            differences.extend(difference(what, ours, theirs));
        }
        let differences = Some(differences.join(" and ")).filter(|all| !all.is_empty())?;
        Some(format!(
            "the baseline is a run with another {differences}; record a new one with these settings"
        ))
    }

    /// Puts the result of each check in the report. Its tables are held to the checks that they have already.
    pub fn judge(&self, report: &mut Report) {
        report.tables.iter_mut().for_each(|table| Self::without_baseline(table.checks()).judge(table));
        report.checks = self.checks.iter().map(|check| self.decide(check, report)).collect();
        report.baseline = self.baseline.as_ref().and_then(|baseline| against_baseline(report, baseline));
    }

    fn decide(&self, check: &Check, report: &Report) -> CheckResult {
        let Check { metric, operator, limit, .. } = *check;
        let value = measure(report, metric);
        let reference = match limit {
            Limit::Amount(_) => None,
            Limit::Share(_) => whole(report, metric),
            Limit::Change(_) => self.baseline.as_ref().and_then(|baseline| measure(baseline, metric)),
        };
        // Rounded as rates are, so that a run which is exactly on target meets `eps>=100%`.
        let percent_of = |percent: f64| reference.map(|whole| (whole * percent * 1e4).round() / 1e6);
        let bound = match limit {
            Limit::Amount(amount) => Some(amount),
            Limit::Share(percent) => percent_of(percent),
            Limit::Change(percent) => percent_of(100.0 + percent),
        };
        let measured = match (value, reference, limit) {
            (None, ..) => match unanswered(report, metric) {
                0 => "no data".to_owned(),
                rows => format!("no data: {} never got an answer", show::counted(rows, "row")),
            },
            (Some(value), Some(whole), Limit::Share(_)) if whole > 0.0 => {
                let share = show::percent(value / whole);
                format!("{}, {share} of {}", in_words(metric, value), show::number(whole))
            }
            (Some(value), Some(before), Limit::Change(_)) => change(metric, value, before),
            (Some(value), ..) => in_words(metric, value),
        };
        let is_incomplete = report.outcome != Outcome::Completed;
        let flaw = is_incomplete.then_some("the run did not complete").or(report.deviation.as_deref());
        CheckResult {
            check: check.clone(),
            value,
            passed: flaw.is_none()
                && value.zip(bound).is_some_and(|(value, bound)| operator.holds(value, bound)),
            limit: bound,
            measured: flaw.map(|flaw| format!("{measured}; {flaw}")).unwrap_or(measured),
        }
    }
}

fn read_baseline(path: &Path) -> Result<Report> {
    let Ok([Document::Run(report)]) = <[Document; 1]>::try_from(Document::read(path)?) else {
        bail!("{} holds several runs, and a baseline is the report of one", path.display());
    };
    let flaw = match &report.deviation {
        _ if report.outcome != Outcome::Completed => "did not complete".to_owned(),
        _ if report.rows.lost() > 0 => format!("lost {}", show::counted(report.rows.lost(), "row")),
        _ if report.verdict() != Verdict::Passed => {
            format!("failed ({})", report.first_failure().unwrap_or_default())
        }
        Some(deviation) => format!("did not go as planned: {deviation}"),
        None => return Ok(*report),
    };
    bail!("{} is of a run that {flaw}; record a new one", path.display())
}

/// The rows that have no place in this latency's histogram because they never got an answer.
fn unanswered(report: &Report, metric: Metric) -> u64 {
    let rows = report.measured.rows;
    match metric {
        Metric::Latency(Timing::Scheduled, _) => rows.unconfirmed.saturating_add(rows.missed),
        Metric::Latency(Timing::Ack, _) => rows.unconfirmed,
        _ => 0,
    }
}

fn measure(report: &Report, metric: Metric) -> Option<f64> {
    let rows = counted_rows(report, metric);
    let latencies = report.figures.latency_ms;
    match metric {
        Metric::Eps => report.figures.eps.actual,
        Metric::Missed => (rows.sent > 0 || rows.missed > 0).then_some(rows.missed as f64),
        Metric::Lost => (rows.sent > 0).then_some(rows.lost() as f64),
        Metric::Latency(Timing::Table, percentile) => {
            let is_unknown = |it: &Report| it.measured.rows.acked > 0 && measure(it, metric).is_none();
            let is_whole = !report.tables.iter().any(is_unknown);
            let table = report.table_latency_seconds.filter(|table| table.rows > 0 && is_whole)?;
            // The query has no p999, and the maximum is never below it.
            Some(percentile.pick([table.p50, table.p95, table.p99, table.max, table.max]))
        }
        Metric::Latency(timing, percentile) => {
            let (figures, histogram) = match latencies.scheduled.filter(|_| timing != Timing::Ack) {
                Some(figures) => (figures, &report.measured.scheduled),
                None => (latencies.ack?, &report.measured.ack),
            };
            let unanswered = unanswered(report, metric);
            if unanswered == 0 {
                return Some(percentile.pick([
                    figures.p50,
                    figures.p95,
                    figures.p99,
                    figures.p999,
                    figures.max,
                ]));
            }
            // A row with no answer is slower than any other, and a percentile that falls on one has no value.
            let share = percentile.pick([0.5, 0.95, 0.99, 0.999, 1.0])
                * (1.0 + unanswered as f64 / figures.count as f64);
            histogram.quantile(share).filter(|_| share <= 1.0)
        }
    }
}

/// The rows that a metric counts. `lost` includes the warm-up, as the default demand that no row is lost does.
fn counted_rows(report: &Report, metric: Metric) -> Ledger {
    if metric == Metric::Lost { report.rows } else { report.measured.rows }
}

/// What a percentage of this metric is a share of.
fn whole(report: &Report, metric: Metric) -> Option<f64> {
    let rows = counted_rows(report, metric);
    match metric {
        Metric::Eps => report.figures.eps.target,
        Metric::Missed => Some(rows.sent as f64 + rows.missed as f64),
        Metric::Lost => Some(rows.sent as f64),
        Metric::Latency(..) => None,
    }
}

fn in_words(metric: Metric, value: f64) -> String {
    match metric {
        Metric::Latency(Timing::Table, _) => show::latency(value * 1000.0),
        Metric::Latency(..) => show::latency(value),
        Metric::Eps => show::rate(value),
        Metric::Missed | Metric::Lost => show::counted(value as u64, "row"),
    }
}

fn change(metric: Metric, value: f64, before: f64) -> String {
    let percent =
        if before > 0.0 { format!("{:+.1}% ", (value / before - 1.0) * 100.0) } else { String::new() };
    format!("{} ({percent}against {})", in_words(metric, value), in_words(metric, before))
}

/// Compares the rate and p99 with the baseline, so that it tells something even when no check uses it.
fn against_baseline(report: &Report, baseline: &Report) -> Option<String> {
    let compared = |metric| Some(change(metric, measure(report, metric)?, measure(baseline, metric)?));
    let p99 = Metric::Latency(Timing::Scheduled, Percentile::P99);
    Some(format!("rate {}, p99 {}", compared(Metric::Eps)?, compared(p99)?))
}
