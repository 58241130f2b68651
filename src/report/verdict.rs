//! Whether a run passed: the user's checks, and the demands that hold without being asked for.

use super::check::Metric;
use super::{Check, Report};
use crate::metrics::Outcome;
use crate::units::show;

const MAX_MISSED_SHARE: f64 = 0.01;

/// Ordered by precedence: the greatest that applies is the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Passed,
    /// The run worked, and fell short of what was asked of it.
    CheckFailed,
    /// It did not reach its end, or rows were lost or invalid.
    Failed,
}

impl Verdict {
    pub(super) fn of(findings: &[Finding]) -> Self {
        findings.iter().map(|finding| finding.verdict).max().unwrap_or(Self::Failed)
    }
}

/// One demand on a run, and how it fared.
pub(super) struct Finding {
    pub name: String,
    pub measured: String,
    pub verdict: Verdict,
    /// Whether the user asked for it, and so wants to see it pass.
    pub requested: bool,
}

impl Finding {
    pub fn new(name: &str, measured: String, passed: bool, otherwise: Verdict) -> Self {
        let verdict = if passed { Verdict::Passed } else { otherwise };
        Self { name: name.to_owned(), measured, verdict, requested: false }
    }

    fn requested(name: &str, measured: String, passed: bool) -> Self {
        Self { requested: true, ..Self::new(name, measured, passed, Verdict::CheckFailed) }
    }

    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Passed
    }
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.findings())
    }

    /// The first demand that the run did not meet, with what was measured.
    pub fn first_failure(&self) -> Option<String> {
        let unmet = self.findings().into_iter().find(|finding| !finding.passed())?;
        Some(if unmet.requested { format!("{}: {}", unmet.name, unmet.measured) } else { unmet.measured })
    }

    /// The checks that the run was judged by.
    pub fn checks(&self) -> Vec<Check> {
        self.checks.iter().map(|result| result.check.clone()).collect()
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        let rows = self.rows;
        let is_checked = |metric| self.checks.iter().any(|result| result.check.metric == metric);
        let ending = match (&self.failure, self.outcome) {
            (Some(failure), _) => failure.cause.clone(),
            (None, Outcome::Completed) => "it reached its end".to_owned(),
            (None, Outcome::Interrupted) => "it was interrupted".to_owned(),
            (None, Outcome::Failed) => "it failed".to_owned(),
        };
        let completed = self.outcome == Outcome::Completed && self.failure.is_none();
        let mut findings = vec![Finding::new("the run completes", ending, completed, Verdict::Failed)];
        if !is_checked(Metric::Lost) {
            let (failed, unconfirmed) = (show::counted(rows.failed, "row"), show::count(rows.unconfirmed));
            let lost = format!("{failed} failed, {unconfirmed} unconfirmed");
            findings.push(Finding::new("no row is lost", lost, rows.lost() == 0, Verdict::Failed));
        }
        if rows.sent > 0 && self.measured.planned.is_none() && self.workload.plan.bounded && completed {
            let measured = format!("all {} fell in the warm-up", show::counted(rows.sent, "row"));
            findings.push(Finding::new("some rows are measured", measured, false, Verdict::CheckFailed));
        }
        if rows.invalid > 0 {
            let invalid =
                format!("{} of the input did not fit the table", show::counted(rows.invalid, "row"));
            findings.push(Finding::new("every row is valid", invalid, false, Verdict::Failed));
        }
        if self.workload.plan.bounded && !is_checked(Metric::Eps) && !is_checked(Metric::Missed) {
            let due = rows.sent.saturating_add(rows.missed);
            let missed = format!("{} of {} missed", show::count(rows.missed), show::counted(due, "row"));
            let few = rows.missed as f64 <= due as f64 * MAX_MISSED_SHARE;
            findings.push(Finding::new("at most 1% is missed", missed, few, Verdict::CheckFailed));
        }
        findings.extend(self.checks.iter().map(|result| {
            Finding::requested(&result.check.to_string(), result.measured.clone(), result.passed)
        }));
        findings.extend(
            self.verify.iter().map(|verify| Finding::requested("verify", verify.describe(), verify.passed)),
        );
        findings
    }
}
