//! Whether a run passed: the user's checks, and the demands that hold without being asked for.

use super::check::{CheckResult, Count, Metric};
use super::{Check, Report, Verification};
use crate::metrics::{Ledger, Outcome};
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
    /// It was not checked. That fails nothing, and must not be shown as a pass.
    pub skipped: bool,
}

impl Finding {
    pub fn new(name: &str, measured: String, passed: bool, otherwise: Verdict) -> Self {
        let verdict = if passed { Verdict::Passed } else { otherwise };
        Self { name: name.to_owned(), measured, verdict, requested: false, skipped: false }
    }

    fn requested(name: &str, measured: String, passed: bool) -> Self {
        Self { requested: true, ..Self::new(name, measured, passed, Verdict::CheckFailed) }
    }

    fn of_verify(verify: &Verification) -> Self {
        Self::requested("verify", verify.describe(), verify.passed)
    }

    /// The same, named after one of several tables or transports.
    pub fn about(self, subject: &str) -> Self {
        Self { name: format!("{subject}: {}", self.name), ..self }
    }

    /// Whether it is a check of the user's that was carried out.
    pub fn is_checked(&self) -> bool {
        self.requested && !self.skipped
    }

    /// Whether it lets the run pass, as one that was skipped does.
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
        let needs_name = unmet.requested || !self.tables.is_empty();
        Some(if needs_name { format!("{}: {}", unmet.name, unmet.measured) } else { unmet.measured })
    }

    /// The checks that the run was judged by.
    pub fn checks(&self) -> Vec<Check> {
        self.checks.iter().map(|result| result.check.clone()).collect()
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        let ending = match (&self.failure, self.outcome) {
            (Some(failure), _) => failure.cause.clone(),
            (None, Outcome::Interrupted) if let Some(stop) = &self.stopped_by => stop.to_string(),
            (None, Outcome::Completed) => "it reached its end".to_owned(),
            (None, Outcome::Interrupted) => "it was interrupted".to_owned(),
            (None, Outcome::Failed) => "it failed".to_owned(),
        };
        let is_stopped = self.stopped_by.is_some() && self.outcome != Outcome::Failed;
        let otherwise = if is_stopped { Verdict::CheckFailed } else { Verdict::Failed };
        let mut findings = self.demands();
        // The check that stopped the run is the one failure.
        if !(is_stopped && findings.iter().any(|it| it.requested && !it.passed())) {
            findings.insert(0, Finding::new("the run completes", ending, self.is_complete(), otherwise));
        }
        findings
    }

    fn demands(&self) -> Vec<Finding> {
        if self.tables.is_empty() {
            return self.findings_of(self);
        }
        let mut findings = Vec::from_iter(self.check_findings());
        // Each table's count speaks for itself, unless there was nothing to count.
        findings.extend(self.verify.iter().filter(|verify| !verify.has_rows()).map(Finding::of_verify));
        for table in &self.tables {
            findings.extend(self.findings_of(table).into_iter().map(|finding| finding.about(table.name())));
        }
        findings
    }

    /// The demands on one of its tables. A check replaces a default, be it the table's check or the total's.
    pub(super) fn findings_of(&self, table: &Self) -> Vec<Finding> {
        let (rows, backfill, mut findings) = (table.rows, table.backfill.map(|it| it.rows), Vec::new());
        // A check that lacked its baseline has held the run to nothing, so its default stands.
        let replaces = |result: &&CheckResult| !result.skipped || self.stopped_by.is_some();
        let is_checked = |metric| {
            self.checks.iter().chain(&table.checks).filter(replaces).any(|it| it.check.metric == metric)
        };
        let none_lost = |name, rows: Ledger| {
            let (failed, unconfirmed) = (show::counted(rows.failed, "row"), show::count(rows.unconfirmed));
            let lost = format!("{failed} failed, {unconfirmed} unconfirmed");
            Finding::new(name, lost, rows.lost() == 0, Verdict::Failed)
        };
        if !is_checked(Metric::Count(Count::Lost)) {
            findings.push(none_lost("no row is lost", rows));
        }
        findings.extend(backfill.map(|rows| none_lost("no row of the backfill is lost", rows)));
        let is_bounded = table.workload.plan.bounded;
        if rows.sent > 0 && table.measured.planned.is_none() && is_bounded && self.is_complete() {
            let measured = format!("all {} fell in the warm-up", show::counted(rows.sent, "row"));
            findings.push(Finding::new("some rows are measured", measured, false, Verdict::CheckFailed));
        }
        let unchecked = if is_checked(Metric::Count(Count::Invalid)) { 0 } else { rows.invalid };
        let invalid = unchecked.saturating_add(backfill.map_or(0, |rows| rows.invalid));
        if invalid > 0 {
            let invalid = format!("{} did not fit the table", show::counted(invalid, "row"));
            findings.push(Finding::new("every row is valid", invalid, false, Verdict::Failed));
        }
        if is_bounded && !is_checked(Metric::Eps) && !is_checked(Metric::Count(Count::Missed)) {
            let due = rows.sent.saturating_add(rows.missed);
            let missed = format!("{} of {} missed", show::count(rows.missed), show::counted(due, "row"));
            let few = rows.missed as f64 <= due as f64 * MAX_MISSED_SHARE;
            findings.push(Finding::new("at most 1% is missed", missed, few, Verdict::CheckFailed));
        }
        findings.extend(table.check_findings().chain(table.verify.iter().map(Finding::of_verify)));
        findings
    }

    fn check_findings(&self) -> impl Iterator<Item = Finding> {
        self.checks.iter().map(|it| Finding {
            skipped: it.skipped,
            ..Finding::requested(&it.check.to_string(), it.measured.clone(), it.passed || it.skipped)
        })
    }

    fn is_complete(&self) -> bool {
        self.outcome == Outcome::Completed && self.failure.is_none()
    }
}
