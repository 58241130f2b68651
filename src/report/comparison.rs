//! The report of `compare`: the same rows over each transport.

use serde::{Deserialize, Serialize};

use super::cost::priced;
use super::sections::{self, result};
use super::table::Column::{Figures, Words};
use super::table::Table;
use super::verdict::Finding;
use super::{Report, Verdict};
use crate::units::show::{self, optional};

#[derive(Serialize, Deserialize)]
pub struct ComparisonReport {
    pub(super) format: u32,
    pub(super) runs: Vec<Report>,
}

impl ComparisonReport {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for run in &self.runs {
            findings.extend(run.findings().into_iter().map(|it| it.about(&run.workload.transport)));
        }
        findings
    }

    pub(super) fn tables(&self) -> Vec<Table> {
        vec![self.transports(), self.limits_and_failures(), self.volume(), sections::checks(&self.findings())]
    }

    fn transports(&self) -> Table {
        let row = |run: &Report| {
            [run.workload.transport.clone()].into_iter().chain(sections::achieved(&run.figures)).chain([
                optional(run.row_bytes(), show::number),
                optional(run.cpu_share(), |share| format!("{:.0}%", (share * 100.0).ceil())),
                result(run.verdict() == Verdict::Passed),
            ])
        };
        let costs = [Figures("Bytes/row"), Figures("CPU"), Words("Result")];
        let columns = [Words("Transport")].into_iter().chain(sections::ACHIEVED).chain(costs);
        Table::new("Transports", columns, self.runs.iter().map(row))
    }

    fn limits_and_failures(&self) -> Table {
        let rows = self.runs.iter().flat_map(|run| {
            let failure = run.failure.as_ref().map(sections::cause_and_fix);
            let cause = failure.or(run.figures.bottleneck.map(sections::limited_by));
            cause.into_iter().chain(run.deviation.clone()).map(|text| (&run.workload.transport, text))
        });
        Table::labelled("Limits and failures", rows)
    }

    fn volume(&self) -> Table {
        let rows = self.runs.iter().filter(|run| run.bytes > 0).map(|Report { workload, bytes, .. }| {
            [workload.transport.clone(), priced(*bytes as f64, &workload.transport)]
        });
        Table::new("Volume", [Words("Transport"), Words("Written")], rows)
    }
}
