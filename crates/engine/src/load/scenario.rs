//! When the rows of a scenario's tables happen, as the user describes it. Times are microseconds since the epoch.

use std::ops::RangeInclusive;
use std::time::Duration;

use chrono::NaiveTime;
use serde::{Deserialize, Serialize};

use super::{Stage, TimeZone};

pub fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

#[derive(Clone, Debug)]
pub struct ScenarioPlan {
    pub seed: u64,
    /// The live start, where the settings fix it. Otherwise it is when the history has been sent.
    pub fixed_start: Option<i64>,
    /// Each comes after those that it refers to or follows.
    pub tables: Vec<TablePlan>,
    pub incidents: Vec<IncidentPlan>,
}

impl ScenarioPlan {
    /// How long after the live start a table's time is up, whatever its count.
    pub fn time_limit(&self, table: usize) -> Option<Duration> {
        let limit = |table: &TablePlan| table.cadence.rate().map(RatePlan::time_limit);
        let Cadence::Follows(follows) = &self.tables[table].cadence else {
            return limit(&self.tables[table])?;
        };
        let limits: Option<Vec<_>> = self.tables.iter().filter_map(limit).collect();
        limits.and_then(|limits| limits.into_iter().max()).into_iter().chain(follows.duration).min()
    }
}

#[derive(Clone, Debug)]
pub struct TablePlan {
    /// As the scenario's file has it, in lower case.
    pub name: String,
    pub seed: u64,
    pub cadence: Cadence,
}

/// What makes a table's rows come due.
#[derive(Clone, Debug)]
pub enum Cadence {
    /// So many rows, before all others.
    Once(u64),
    Rate(RatePlan),
    Follows(Follows),
    /// A replay, telemetry, a volume or `max`. Its rows have no time of their own, so none can be picked or followed.
    Untimed,
}

impl Cadence {
    pub fn rate(&self) -> Option<&RatePlan> {
        if let Self::Rate(rate) = self { Some(rate) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct RatePlan {
    /// At least one. A steady rate is a stage of `Duration::MAX`.
    pub stages: Vec<Stage>,
    /// These count from the live start.
    pub duration: Option<Duration>,
    pub count: Option<u64>,
    pub backfill: Duration,
    pub traffic: Option<Traffic>,
    pub arrivals: Arrivals,
}

impl RatePlan {
    /// The rate of the history, which leads into the first stage.
    pub fn first_rate(&self) -> f64 {
        self.stages.first().map_or(0.0, |stage| stage.from)
    }

    pub fn peak_rate(&self) -> f64 {
        self.stages.iter().map(|stage| stage.from.max(stage.to)).fold(0.0, f64::max)
    }

    /// When its duration or its stages are over.
    pub fn time_limit(&self) -> Option<Duration> {
        let stages =
            self.stages.iter().map(|stage| stage.duration).fold(Duration::ZERO, Duration::saturating_add);
        Some(stages).filter(|length| *length < Duration::MAX).into_iter().chain(self.duration).min()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Follows {
    /// Its position among the tables.
    pub parent: usize,
    pub after: RangeInclusive<i64>,
    pub repeat: RangeInclusive<u64>,
    /// It stops after this long, even if other tables go on.
    pub duration: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct IncidentPlan {
    pub name: String,
    pub table: usize,
    /// The key that starts it in the dashboard.
    pub key: Option<char>,
    /// From the live start; negative in the history.
    pub at: Option<i64>,
    pub length: Duration,
    /// Multiplies its table's rate.
    pub rate: f64,
}

/// The course of a rate over the day and the week, as shares of its peak.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub peak: NaiveTime,
    pub low: f64,
    pub weekend: f64,
    pub noise: f64,
    pub time_zone: TimeZone,
}

impl Traffic {
    /// The mean rate of a week, as a share of the peak.
    pub fn mean_level(&self) -> f64 {
        let weekly = (5.0 + 2.0 * self.weekend) / 7.0 / self.weekend.max(1.0);
        (1.0 + self.low) / 2.0 * weekly * (1.0 - self.noise / 2.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Arrivals {
    #[default]
    Even,
    Poisson,
}

/// A place among a table's rows, which are sent in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub time: i64,
    pub number: u64,
}

impl Position {
    pub const START: Self = Self::at(i64::MIN);

    /// Before every row of this time.
    pub const fn at(time: i64) -> Self {
        Self { time, number: 0 }
    }

    /// Just behind the row that is here.
    pub fn next(self) -> Self {
        Self { number: self.number.saturating_add(1), ..self }
    }
}
