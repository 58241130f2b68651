//! The part of a run that speaks for it: the highest stage that it held, or else all of it.

use super::Report;
use super::cost::Cost;
use super::run::Figures;
use crate::load::Stage;
use crate::metrics::{KEEPING_UP, Percentiles, Tally};

#[derive(Clone, Copy)]
pub(super) struct Headline<'a> {
    pub run: &'a Report,
    pub figures: &'a Figures,
    pub measured: &'a Tally,
    /// The index of the stage, if it is one.
    pub stage: Option<usize>,
}

impl<'a> Headline<'a> {
    /// The mean of a ramp and a hold is a rate at which the run never stayed, so the hold is taken.
    pub fn of(run: &'a Report) -> Self {
        let is_steady = |stage: &Self| stage.plan().is_some_and(|plan| plan.from == plan.to);
        let held = Self::stages(run).filter(|stage| is_steady(stage) && stage.is_held());
        let highest = held.max_by(|a, b| a.target().total_cmp(&b.target()));
        highest.unwrap_or(Self { run, figures: &run.figures, measured: &run.measured, stage: None })
    }

    /// The stages that asked for rows and were measured.
    fn stages(run: &'a Report) -> impl Iterator<Item = Self> {
        let stages = run.stages.iter().enumerate().map(move |(index, stage)| Self {
            run,
            figures: &stage.figures,
            measured: &stage.measured,
            stage: Some(index),
        });
        stages.filter(|stage| stage.target() > 0.0 && stage.figures.eps.actual.is_some())
    }

    fn plan(self) -> Option<&'a Stage> {
        self.run.workload.plan.stages.get(self.stage?)
    }

    fn is_held(self) -> bool {
        self.has_kept_up() && self.measured.rows.lost() == 0
    }

    /// Where one stage speaks for the run: the lightest of the others that was not held, be it higher or lower.
    pub fn stage_not_held(self) -> Option<&'a Stage> {
        let not_held = Self::stages(self.run).filter(|stage| self.stage.is_some() && !stage.is_held());
        not_held.min_by(|a, b| a.target().total_cmp(&b.target()))?.plan()
    }

    /// The rows acknowledged a second, if any were.
    pub fn rate(self) -> Option<f64> {
        self.figures.eps.actual.filter(|rate| *rate > 0.0)
    }

    fn target(self) -> f64 {
        self.figures.eps.target.unwrap_or_default()
    }

    /// Whether it had a target, and reached it.
    pub fn has_kept_up(self) -> bool {
        self.rate().zip(self.figures.eps.target).is_some_and(|(rate, target)| rate >= target * KEEPING_UP)
    }

    /// Whether its rate is the mean of several stages.
    pub fn is_mean(self) -> bool {
        self.stage.is_none() && self.run.each_table().iter().any(|table| !table.stages.is_empty())
    }

    /// When it began and ended, in seconds on the run's clock.
    pub fn span(self) -> (f64, f64) {
        self.measured.planned.unwrap_or_default()
    }

    /// The time until a row is durable.
    pub fn latency(self) -> Option<Percentiles> {
        self.figures.latency_ms.overall()
    }

    pub fn row_cost(self) -> Option<Cost> {
        let (cost, rows) = match self.stage {
            Some(_) => (Cost::of(self.run, self.measured.bytes as f64), self.measured.rows.acked),
            None => (self.run.cost(|table| table.bytes), self.run.rows.acked),
        };
        (rows > 0).then(|| cost.times(1.0 / rows as f64))
    }

    /// Where the rate follows the time of day: the mean rate of a week, of which the run saw only a moment.
    pub fn weekly_rate(self) -> Option<f64> {
        let tables = self.run.each_table();
        let has_traffic = tables.iter().any(|table| table.workload.plan.mean_eps.is_some());
        has_traffic.then(|| tables.iter().map(Report::long_run_rate).sum())
    }

    /// The cost of going on for so many seconds: at its rate, or with its daily traffic.
    pub fn cost_of(self, seconds: f64) -> Option<Cost> {
        let cost = self.row_cost()?.times(self.rate()?);
        let of_table = |it: &Report| Cost::of(it, it.row_bytes().unwrap_or_default() * it.long_run_rate());
        let of_week = self.weekly_rate().map(|_| Cost::total(self.run.each_table().iter().map(of_table)));
        Some(of_week.unwrap_or(cost).times(seconds))
    }
}
