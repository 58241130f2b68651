//! What every format is given: one run or a set of them, with a title, tables and findings.

use serde::Serialize;

use super::run_set::Kind;
use super::table::Table;
use super::verdict::Finding;
use super::{Report, RunSet, Verdict, sections};
use crate::metrics::Outcome;
use crate::text::printable;

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum Document<'a> {
    Run(&'a Report),
    Set(&'a RunSet),
}

impl<'a> From<&'a Report> for Document<'a> {
    fn from(report: &'a Report) -> Self {
        Self::Run(report)
    }
}

impl<'a> From<&'a RunSet> for Document<'a> {
    fn from(set: &'a RunSet) -> Self {
        Self::Set(set)
    }
}

impl<'a> Document<'a> {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Run(report) => report.verdict(),
            Self::Set(set) => set.verdict(),
        }
    }

    pub(super) fn runs(self) -> &'a [Report] {
        match self {
            Self::Run(report) => std::slice::from_ref(report),
            Self::Set(set) => &set.runs,
        }
    }

    /// The verdict in a word.
    pub(super) fn status(self) -> &'static str {
        let interrupted = self.runs().iter().any(|run| run.outcome == Outcome::Interrupted);
        match self.verdict() {
            Verdict::Passed if self.findings().iter().any(|finding| finding.requested) => "Passed",
            Verdict::Passed => "Completed",
            _ if interrupted => "Interrupted",
            Verdict::CheckFailed | Verdict::Failed => "Failed",
        }
    }

    pub(super) fn title(self) -> String {
        let Some(Report { workload, .. }) = self.runs().first() else { return "no runs".to_owned() };
        let subject = match self {
            Self::Run(_) => format!("{} over {}", workload.table, workload.transport),
            Self::Set(RunSet { kind: Kind::Comparison {}, .. }) => {
                format!("Transports compared on {}", workload.table)
            }
            Self::Set(_) => format!("Capacity of {} over {}", workload.table, workload.transport),
        };
        let shard = workload.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
        printable(&format!("{subject}{shard}{}", if workload.emulator { " (emulated)" } else { "" }))
    }

    /// The tables that have something to show.
    pub(super) fn tables(self) -> Vec<Table> {
        let mut tables = match self {
            Self::Run(report) => sections::tables(report),
            Self::Set(set) => set.tables(),
        };
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    /// The settings, less those in which the runs differ.
    pub(super) fn settings(self) -> Table {
        let runs = self.runs();
        let first = runs.iter().take(1).flat_map(|run| &run.settings);
        let shared =
            first.filter(|(name, value)| runs.iter().all(|run| run.settings.get(*name) == Some(value)));
        Table::labelled("Settings", shared.map(|(name, value)| (name, value.clone())))
    }

    pub(super) fn findings(self) -> Vec<Finding> {
        match self {
            Self::Run(report) => report.findings(),
            Self::Set(set) => set.findings(),
        }
    }
}
