//! Several runs side by side: the transports of `compare`, or the steps of `find-max`.

use serde::{Deserialize, Serialize};

use super::cost::priced;
use super::sections::{self, result};
use super::table::Column::{Figures, Words};
use super::table::Table;
use super::verdict::Finding;
use super::{FORMAT, Report, Verdict};
use crate::units::show::{self, optional};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSet {
    format: u32,
    #[serde(flatten)]
    pub(super) kind: Kind,
    pub(super) runs: Vec<Report>,
}

/// The JSON has no tag: a search is told by its fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Kind {
    Search(SearchResult),
    Comparison {},
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SearchResult {
    pub max_eps: Option<f64>,
    pub conclusion: String,
}

impl RunSet {
    /// The same rows over each transport.
    pub fn comparison(runs: Vec<Report>) -> Self {
        Self { format: FORMAT, kind: Kind::Comparison {}, runs }
    }

    /// A capacity search. A step that did not pass has a `shortfall`; `conclusion` says what set the limit.
    pub fn search(steps: Vec<Report>, max_eps: Option<f64>, conclusion: String) -> Self {
        Self { format: FORMAT, kind: Kind::Search(SearchResult { max_eps, conclusion }), runs: steps }
    }

    pub fn verdict(&self) -> Verdict {
        self.findings().iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Failed)
    }

    /// A search is meant to fail some steps, so only its result counts.
    pub(super) fn findings(&self) -> Vec<Finding> {
        if let Kind::Search(search) = &self.kind {
            let measured = format!("{}. {}", search.result(), search.conclusion);
            return vec![Finding::new(
                "a sustained rate is found",
                measured,
                search.max_eps.is_some(),
                Verdict::Failed,
            )];
        }
        let named = |run: &Report| {
            let transport = run.workload.transport.clone();
            run.findings()
                .into_iter()
                .map(move |finding| Finding { name: format!("{transport}: {}", finding.name), ..finding })
        };
        self.runs.iter().flat_map(named).collect()
    }

    pub(super) fn tables(&self) -> Vec<Table> {
        match &self.kind {
            Kind::Search(search) => vec![self.steps(), self.search_result(search)],
            Kind::Comparison {} => {
                vec![self.transports(), self.troubles(), self.volume(), sections::checks(&self.findings())]
            }
        }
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

    /// What limited or ended each run.
    fn troubles(&self) -> Table {
        let troubles = |run: &Report| {
            let failure = run.failure.as_ref().map(sections::cause_and_fix);
            let transport = run.workload.transport.clone();
            let words = failure
                .or(run.figures.bottleneck.map(sections::limited_by))
                .into_iter()
                .chain(run.deviation.clone());
            words.map(move |words| (transport.clone(), words))
        };
        Table::labelled("Limits and failures", self.runs.iter().flat_map(troubles))
    }

    fn volume(&self) -> Table {
        let row = |run: &Report| {
            [run.workload.transport.clone(), priced(run.bytes as f64, &run.workload.transport)]
        };
        Table::new(
            "Volume",
            [Words("Transport"), Words("Written")],
            self.runs.iter().filter(|run| run.bytes > 0).map(row),
        )
    }

    fn steps(&self) -> Table {
        let columns = [Figures("Step"), Figures("Held"), Figures("Target")];
        let row = |(index, step): (usize, &Report)| {
            let target = optional(step.figures.eps.target, show::number);
            let verdict = step
                .shortfall
                .as_ref()
                .map_or_else(|| result(true), |why| format!("{}: {why}", result(false)));
            [(index + 1).to_string(), show::seconds(step.seconds.send), target]
                .into_iter()
                .chain(sections::achieved(&step.figures))
                .chain([verdict])
        };
        let columns = columns.into_iter().chain(sections::ACHIEVED).chain([Words("Result")]);
        Table::new("Steps", columns, self.runs.iter().enumerate().map(row))
    }

    fn search_result(&self, search: &SearchResult) -> Table {
        let bytes = self.runs.iter().map(|step| step.bytes as f64).sum();
        let written = self.runs.first().map(|step| ("Written", priced(bytes, &step.workload.transport)));
        let rows = [("Highest rate", search.result()), ("Limit", search.conclusion.clone())];
        Table::labelled("Result", rows.into_iter().chain(written))
    }
}

impl SearchResult {
    pub fn result(&self) -> String {
        self.max_eps.map_or("none found".to_owned(), show::rate)
    }
}
