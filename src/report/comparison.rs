//! The report of `compare`: the same rows over each transport.

use serde::{Deserialize, Serialize};

use super::headline::Headline;
use super::sections::{self, outcome};
use super::standings::{Entry, Standings};
use super::table::Column::{Figures, Words};
use super::table::Table;
use super::verdict::Finding;
use super::{Report, estimate};
use crate::metrics::named_notes;
use crate::units::show::{self, optional};

#[derive(Serialize, Deserialize)]
pub struct ComparisonReport {
    pub(super) format: u32,
    pub(super) runs: Vec<Report>,
}

pub(super) fn findings(runs: &[&Report]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for run in runs {
        findings.extend(run.findings().into_iter().map(|it| it.about(&run.workload.transport)));
    }
    findings
}

pub(super) fn tables(runs: &[&Report]) -> Vec<Table> {
    let standings = Standings::of_runs(runs);
    vec![
        transports(&standings.entries).with_note(estimate::written(runs)),
        table_latency(&standings.entries),
        estimate::table(&standings.estimates()),
        remarks(&standings.entries),
        sections::checks(&findings(runs)),
    ]
}

fn transports(entries: &[Entry]) -> Table {
    let row = |Entry { name, headline, .. }: &Entry| {
        [name.clone()].into_iter().chain(sections::achieved(headline.figures)).chain([
            optional(headline.row_cost(), |row| show::number(row.bytes)),
            optional(headline.run.cpu_share(), |share| format!("{:.0}%", (share * 100.0).ceil())),
            outcome(&headline.run.findings()),
        ])
    };
    let costs = [Figures("Bytes/row"), Figures("CPU"), Words("Result")];
    let columns = [Words("Transport")].into_iter().chain(sections::ACHIEVED).chain(costs);
    Table::new("Transports", columns, entries.iter().map(row))
}

fn table_latency(entries: &[Entry]) -> Table {
    let row = |entry: &Entry| {
        let table = entry.headline.run.table_latency_seconds?;
        let times = [table.p50, table.p95, table.p99, table.max].map(|it| show::latency(it * 1000.0));
        Some([entry.name.clone()].into_iter().chain(times))
    };
    let columns = [Words("Queryable")].into_iter().chain(["p50", "p95", "p99", "max"].map(Figures));
    Table::new("Time until queryable", columns, entries.iter().filter_map(row))
}

fn remarks(entries: &[Entry]) -> Table {
    let causes = entries.iter().flat_map(|Entry { name, headline: Headline { run, .. }, .. }| {
        let failure = run.failure.as_ref().map(sections::cause_and_fix);
        let cause = failure.or(run.figures.bottleneck.map(sections::limited_by));
        cause.into_iter().chain(run.deviation.clone()).map(|text| (name.as_str(), text))
    });
    let notes =
        entries.iter().flat_map(|it| it.headline.run.notes.iter().map(|note| (&*it.name, note.clone())));
    let notes = named_notes(notes, entries.len()).into_iter().map(|note| ("Note", note));
    Table::labelled("Limits, failures and notes", causes.chain(notes))
}
