//! The part of a run that speaks for it: the highest stage that it held, or else all of it.

use super::Report;
use super::cost::Cost;
use super::run::Figures;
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
        let held = Self::holds(run).filter(|hold| hold.has_kept_up() && hold.measured.rows.lost() == 0);
        let highest = held.max_by(|a, b| a.target().total_cmp(&b.target()));
        highest.unwrap_or(Self { run, figures: &run.figures, measured: &run.measured, stage: None })
    }

    /// The stages of a steady rate that were measured.
    fn holds(run: &'a Report) -> impl Iterator<Item = Self> {
        let stages = run.workload.plan.stages.iter().zip(&run.stages).enumerate();
        let holds = stages.filter(|(_, (plan, stage))| {
            plan.from == plan.to && plan.to > 0.0 && stage.figures.eps.actual.is_some()
        });
        holds.map(move |(index, (_, stage))| Self {
            run,
            figures: &stage.figures,
            measured: &stage.measured,
            stage: Some(index),
        })
    }

    /// The lowest rate above this one that a stage asked for and did not hold.
    pub fn rate_not_held(self) -> Option<f64> {
        let higher = Self::holds(self.run).map(Self::target).filter(|target| *target > self.target());
        higher.reduce(f64::min).filter(|_| self.stage.is_some())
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

    /// The cost of going on at its rate for so many seconds.
    pub fn cost_of(self, seconds: f64) -> Option<Cost> {
        Some(self.row_cost()?.times(self.rate()? * seconds))
    }
}
