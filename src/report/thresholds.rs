//! Holds a run to the user's checks. None passes without a figure and a limit.

use std::collections::BTreeMap;

use super::baseline::{Baseline, BaselineFile};
use super::check::{CheckResult, Limit, Metric};
use super::measure::{in_words, measure, stand_in, unanswered, whole};
use super::workload::{Workload, difference};
use super::{Check, Report};
use crate::metrics::{Outcome, RunInfo};
use crate::problems::Problems;
use crate::units::show;

/// The checks, and the baseline that some of them compare with.
#[derive(Clone, Debug, Default)]
pub struct Thresholds {
    pub(super) checks: Vec<Check>,
    baseline: Baseline,
    /// Whether the run stops once a check can no longer pass.
    pub fails_fast: bool,
}

impl Thresholds {
    /// Reads the baseline, and lists every check that could not be decided.
    pub fn new(checks: Vec<Check>, baseline: Option<BaselineFile>) -> Result<Self, Problems> {
        let read = |file| Baseline::read(file).map_err(|error| Problems::one(error.context("baseline")));
        let (baseline, mut problems) =
            (baseline.map(read).transpose()?.unwrap_or_default(), Problems::default());
        for check in checks.iter().filter(|check| check.needs_baseline()) {
            problems.push(match &baseline {
                Baseline::NotGiven => {
                    format!("check `{check}` compares with a baseline: add --baseline OLD.json")
                }
                Baseline::Run(baseline) if measure(baseline, check).is_none() => {
                    format!("check `{check}`: the baseline does not have that figure")
                }
                _ => continue,
            });
        }
        problems.or(Self { checks, baseline, fails_fast: false })
    }

    pub fn without_baseline(checks: Vec<Check>) -> Self {
        Self { checks, ..Self::default() }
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
        let baseline = self.baseline.run()?;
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
        report.baseline = match &self.baseline {
            Baseline::NotGiven => None,
            Baseline::Missing(path) => Some(format!("none yet: {} does not exist", path.display())),
            Baseline::Run(baseline) => against_baseline(report, baseline),
        };
    }

    pub(super) fn lacks_baseline_for(&self, check: &Check) -> bool {
        check.needs_baseline() && matches!(self.baseline, Baseline::Missing(_))
    }

    /// What the check's percentage is of, if it has one.
    fn reference(&self, check: &Check, report: &Report) -> Option<f64> {
        match check.limit {
            Limit::Amount(_) => None,
            Limit::Share(_) => whole(report, check.metric),
            Limit::Change(_) => measure(self.baseline.run()?, check),
        }
    }

    /// The check's limit in the unit of its figure.
    pub(super) fn bound(&self, check: &Check, report: &Report) -> Option<f64> {
        Some(match check.limit {
            Limit::Amount(amount) => amount,
            Limit::Share(percent) => percent_of(percent, self.reference(check, report)?),
            Limit::Change(percent) => percent_of(100.0 + percent, self.reference(check, report)?),
        })
    }

    /// Whether `value` meets the check; `None` without a value or a limit.
    pub(super) fn holds(&self, check: &Check, report: &Report, value: Option<f64>) -> Option<bool> {
        Some(match (value?, check.limit) {
            // No errors then and none now is no change, though 0 is not under 120% of 0.
            (0.0, Limit::Change(percent)) if self.reference(check, report)? == 0.0 => {
                check.operator.holds(0.0, percent)
            }
            (value, _) => check.operator.holds(value, self.bound(check, report)?),
        })
    }

    fn decide(&self, check: &Check, report: &Report) -> CheckResult {
        let (value, limit) = (measure(report, check), self.bound(check, report));
        let (mut passed, mut skipped) = (false, false);
        let remark = match (&report.stopped_by, &report.deviation) {
            (Some(stop), _) if stop.check == check.to_string() && stop.table == report.name => {
                Some(stop.reason.as_str())
            }
            // Rows that were lost while it stopped are not to go unmentioned.
            (Some(_), _)
                if matches!(check.metric, Metric::Count(_))
                    && value
                        .zip(limit)
                        .is_some_and(|(it, limit)| it > 0.0 && check.operator.is_exceeded(it, limit)) =>
            {
                None
            }
            (Some(_), _) => {
                skipped = true;
                Some("the run was stopped early")
            }
            _ if report.outcome != Outcome::Completed => Some("the run did not complete"),
            (_, Some(deviation)) => Some(deviation.as_str()),
            _ if value.is_some() && self.lacks_baseline_for(check) => {
                skipped = true;
                Some("there is no baseline yet")
            }
            _ => {
                passed = self.holds(check, report, value) == Some(true);
                None
            }
        };
        let measured = self.describe(check, report, value);
        let measured = remark.map(|remark| format!("{measured}; {remark}")).unwrap_or(measured);
        CheckResult { check: check.clone(), value, passed, skipped, limit, measured }
    }

    /// The measurement in words, or why there is none.
    fn describe(&self, check: &Check, report: &Report, value: Option<f64>) -> String {
        let metric = check.metric;
        let Some(value) = value else {
            return match metric {
                Metric::Latency(timing, _) if unanswered(report, timing) > 0 => {
                    format!(
                        "no data: {} never got an answer",
                        show::counted(unanswered(report, timing), "row")
                    )
                }
                _ => "no data".to_owned(),
            };
        };
        let words = match (self.reference(check, report), check.limit) {
            (Some(whole), Limit::Share(_)) if whole > 0.0 => {
                format!(
                    "{}, {} of {}",
                    in_words(metric, value),
                    show::percent(value / whole),
                    show::number(whole)
                )
            }
            (Some(before), Limit::Change(_)) => change(metric, value, before),
            _ => in_words(metric, value),
        };
        stand_in(check).map(|name| format!("{words}, going by the table's {name}")).unwrap_or(words)
    }
}

/// Rounded as rates are, so that a run which is exactly on target meets `eps>=100%`.
pub(super) fn percent_of(percent: f64, whole: f64) -> f64 {
    (whole * percent * 1e4).round() / 1e6
}

fn change(metric: Metric, value: f64, before: f64) -> String {
    let percent =
        if before > 0.0 { format!("{:+.1}% ", (value / before - 1.0) * 100.0) } else { String::new() };
    format!("{} ({percent}against {})", in_words(metric, value), in_words(metric, before))
}

/// Compares the rate and p99 with the baseline, so that it tells something even when no check uses it.
fn against_baseline(report: &Report, baseline: &Report) -> Option<String> {
    let compared = |check: &str| {
        let check: Check = check.parse().ok()?;
        Some(change(check.metric, measure(report, &check)?, measure(baseline, &check)?))
    };
    Some(format!("rate {}, p99 {}", compared("eps=+0%")?, compared("p99=+0%")?))
}
