//! The report of `find-max`: its steps, and the rate that it found.

use serde::{Deserialize, Serialize};

use super::cost::priced;
use super::sections::{self, FAILED, PASSED};
use super::table::Column::{Figures, Words};
use super::table::Table;
use super::verdict::Finding;
use super::{Report, Verdict};
use crate::units::show::{self, optional};

#[derive(Serialize, Deserialize)]
pub struct SearchReport {
    pub(super) format: u32,
    pub(super) max_eps: Option<f64>,
    /// What set the limit.
    pub(super) conclusion: String,
    /// The steps. One that did not pass has a `shortfall`.
    pub(super) runs: Vec<Report>,
}

impl SearchReport {
    pub(super) fn highest_rate(&self) -> String {
        self.max_eps.map_or("none found".to_owned(), show::rate)
    }

    /// A search is meant to fail some steps, so only its result counts.
    pub(super) fn finding(&self) -> Finding {
        let measured = format!("{}. {}", self.highest_rate(), self.conclusion);
        Finding::new("a sustained rate is found", measured, self.max_eps.is_some(), Verdict::Failed)
    }

    pub(super) fn tables(&self) -> Vec<Table> {
        let bytes = self.runs.iter().map(|step| step.bytes as f64).sum();
        let written = self.runs.first().map(|step| ("Written", priced(bytes, &step.workload.transport)));
        let rows = [("Highest rate", self.highest_rate()), ("Limit", self.conclusion.clone())];
        vec![self.steps(), Table::labelled("Result", rows.into_iter().chain(written))]
    }

    fn steps(&self) -> Table {
        let row = |(number, step): (usize, &Report)| {
            let target = optional(step.figures.eps.target, show::number);
            let plan = [number.to_string(), show::seconds(step.seconds.send), target];
            let result = step.shortfall.as_ref().map_or(PASSED.to_owned(), |why| format!("{FAILED}: {why}"));
            plan.into_iter().chain(sections::achieved(&step.figures)).chain([result])
        };
        let columns = ["Step", "Held", "Target"].map(Figures).into_iter().chain(sections::ACHIEVED);
        Table::new("Steps", columns.chain([Words("Result")]), (1..).zip(&self.runs).map(row))
    }
}
