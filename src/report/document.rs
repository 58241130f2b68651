//! What every format is given: a run, a comparison or a search, with a title, tables and findings.

use std::fmt;

use serde::Serialize;

use super::comparison::ComparisonReport;
use super::search::SearchReport;
use super::table::Table;
use super::verdict::Finding;
use super::{FORMAT, Report, Verdict, sections};
use crate::metrics::{Outcome, tables_title};
use crate::text::printable;

/// Its JSON has no tag: the kind is told by the fields.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Document {
    Run(Box<Report>),
    Comparison(ComparisonReport),
    Search(SearchReport),
}

impl Document {
    pub fn run(report: Report) -> Self {
        Self::Run(Box::new(report))
    }

    pub fn comparison(runs: Vec<Report>) -> Self {
        Self::Comparison(ComparisonReport { format: FORMAT, runs })
    }

    pub fn search(steps: Vec<Report>, max_eps: Option<f64>, conclusion: String) -> Self {
        Self::Search(SearchReport { format: FORMAT, max_eps, conclusion, runs: steps })
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.findings())
    }

    pub(super) fn runs(&self) -> &[Report] {
        match self {
            Self::Run(report) => std::slice::from_ref(report),
            Self::Comparison(ComparisonReport { runs, .. }) | Self::Search(SearchReport { runs, .. }) => runs,
        }
    }

    /// The verdict in a word.
    pub(super) fn status(&self) -> &'static str {
        let interrupted =
            self.runs().iter().any(|run| run.outcome == Outcome::Interrupted && run.stopped_by.is_none());
        match self.verdict() {
            Verdict::Passed if self.findings().iter().any(|it| it.requested && !it.skipped) => "Passed",
            Verdict::Passed => "Completed",
            _ if interrupted => "Interrupted",
            Verdict::CheckFailed | Verdict::Failed => "Failed",
        }
    }

    pub(super) fn title(&self) -> String {
        let Some(Report { workload, .. }) = self.runs().first() else { return "no runs".to_owned() };
        let subject = match self {
            Self::Run(report) if report.tables.len() > 1 => {
                tables_title(report.tables.iter().map(|table| table.workload.table.as_str()))
            }
            Self::Run(_) => format!("{} over {}", workload.table, workload.transport),
            Self::Comparison(_) => format!("Transports compared on {}", workload.table),
            Self::Search(_) => format!("Capacity of {} over {}", workload.table, workload.transport),
        };
        let shard = workload.shard.map(|shard| format!(", shard {shard}")).unwrap_or_default();
        printable(&format!("{subject}{shard}{}", if workload.emulator { " (emulated)" } else { "" }))
    }

    /// The tables that have something to show.
    pub(super) fn tables(&self) -> Vec<Table> {
        let mut tables = match self {
            Self::Run(report) => sections::tables(report),
            Self::Comparison(comparison) => comparison.tables(),
            Self::Search(search) => search.tables(),
        };
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    /// The settings, less those in which the runs differ.
    pub(super) fn settings(&self) -> Table {
        let runs = self.runs();
        let first = runs.iter().take(1).flat_map(|run| &run.settings);
        let shared =
            first.filter(|(name, value)| runs.iter().all(|run| run.settings.get(*name) == Some(value)));
        Table::labelled("Settings", shared.map(|(name, value)| (name, value.clone())))
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        match self {
            Self::Run(report) => report.findings(),
            Self::Comparison(comparison) => comparison.findings(),
            Self::Search(search) => vec![search.finding()],
        }
    }
}

/// The summary for a terminal or a log. A width, as in `{document:80}`, is that of the terminal.
impl fmt::Display for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.status(), self.title())?;
        let width = formatter.width().and_then(|width| u16::try_from(width).ok()).filter(|&width| width > 0);
        self.tables().iter().try_for_each(|table| write!(formatter, "\n\n{}", table.to_text(width)))
    }
}
