//! The report of `find-max`: its steps, and the rate that it found.

use serde::{Deserialize, Serialize};

use super::sections;
use super::table::Column::{Figures, Words};
use super::table::Table;
use super::verdict::Finding;
use super::{Report, Verdict};
use crate::units::show::{self, optional};

/// How a conclusion begins when the search measured this machine. Saved reports tell it only in these words.
pub const CLIENT_LIMIT: &str = "This client set the limit, not the service";
/// A step that got less than this share of the result met a stall, and not the service's capacity.
const MIN_SHARE_AT_CAPACITY: f64 = 0.5;

#[derive(Serialize, Deserialize)]
pub struct SearchReport {
    pub(super) format: u32,
    #[serde(default)]
    pub(super) transport: String,
    pub(super) max_eps: Option<f64>,
    /// What set the limit.
    pub(super) conclusion: String,
    /// The steps. One that was not held has a `shortfall`. A search that took no step has its run here.
    pub(super) runs: Vec<Report>,
}

impl SearchReport {
    pub(super) fn highest_rate(&self) -> String {
        self.max_eps.map_or("none found".to_owned(), show::rate)
    }

    /// The longer hold that confirmed the result.
    pub(super) fn confirmed(&self) -> Option<&Report> {
        self.runs.iter().rfind(|step| step.shortfall.is_none()).filter(|_| self.max_eps.is_some())
    }

    pub(super) fn is_client_limited(&self) -> bool {
        self.conclusion.starts_with(CLIENT_LIMIT)
    }

    pub(super) fn is_at_ceiling(&self) -> bool {
        self.confirmed()
            .is_some_and(|best| self.runs.iter().all(|step| step.target_rate() <= best.target_rate()))
    }

    /// The rate that the transport is known not to sustain, or infinity.
    ///
    /// It is the lowest above every rate that was held, even briefly. A step that met an outage or a stall is no
    /// evidence, since the next transport's search may have been spared it.
    pub(super) fn bound(&self) -> f64 {
        let held = self.runs.iter().filter(|step| step.shortfall.is_none()).filter_map(Report::target_rate);
        let held = held.fold(0.0, f64::max);
        let is_evidence =
            |step: &&Report| step.reconnects == 0 && step.actual_rate() >= Some(held * MIN_SHARE_AT_CAPACITY);
        let failed = self.runs.iter().filter(is_evidence).filter_map(Report::target_rate);
        let failed = Vec::from_iter(failed.filter(|rate| *rate > held));
        let has_failed_twice = |rate: &f64| failed.iter().filter(|other| *other == rate).count() > 1;
        failed.iter().copied().filter(has_failed_twice).fold(f64::INFINITY, f64::min)
    }

    /// A search is meant to fail some steps, so only its result counts.
    pub(super) fn finding(&self) -> Finding {
        let measured = format!("{}. {}", self.highest_rate(), self.conclusion);
        Finding::new("a sustained rate is found", measured, self.max_eps.is_some(), Verdict::Failed)
    }

    pub(super) fn result(&self) -> Table {
        Table::labelled("Result", [("Highest rate", self.highest_rate()), ("Limit", self.conclusion.clone())])
    }

    pub(super) fn steps(&self) -> Table {
        let row = |(number, step): (usize, &Report)| {
            let target = optional(step.figures.eps.target, show::number);
            let plan = [number.to_string(), show::seconds(step.seconds.send), target];
            plan.into_iter().chain(sections::achieved(&step.figures)).chain([step_result(step)])
        };
        let columns = ["Step", "Length", "Target"].map(Figures).into_iter().chain(sections::ACHIEVED);
        let steps = self.runs.iter().filter(|step| step.measured.planned.is_some());
        Table::new("Steps", columns.chain([Words("Result")]), (1..).zip(steps).map(row))
    }
}

/// A step that is not held is how a search finds the limit, and so is no failure.
pub fn step_result(step: &Report) -> String {
    step.shortfall.as_ref().map_or("held".to_owned(), |why| format!("not held: {why}"))
}

/// The results of the searches of several transports, with the latencies at each highest rate.
pub(super) fn results(searches: &[&SearchReport], names: Vec<String>) -> [Table; 2] {
    let row = |(search, name): (&&SearchReport, &String)| {
        let unknown = || std::array::from_fn(|_| show::NO_VALUE.to_owned());
        let [_, latencies @ ..] =
            search.confirmed().map_or_else(unknown, |it| sections::achieved(&it.figures));
        [name.clone(), search.highest_rate()].into_iter().chain(latencies)
    };
    let [_, latencies @ ..] = sections::ACHIEVED;
    let columns = [Words("Transport"), Figures("Highest rate")].into_iter().chain(latencies);
    [
        Table::new("Highest rates", columns, searches.iter().zip(&names).map(row)),
        Table::labelled("Limits", names.into_iter().zip(searches.iter().map(|it| it.conclusion.clone()))),
    ]
}
