//! The course of a scenario, from which the time of every row follows. It is all that a later run needs to go on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::load::{IncidentPlan, RatePlan, ScenarioPlan, Traffic, micros};

/// Tables that are filled once are dated this long before all other rows.
const FILL_LEAD: i64 = 1_000_000;

/// Times are microseconds since the epoch. Its JSON form is stored, so no field may be renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The time of the first row.
    pub origin: i64,
    /// Where the next run takes over.
    pub end: i64,
    /// The tables that have a rate, by name.
    pub(super) tables: BTreeMap<String, TableHistory>,
    /// From each of these times on, every rate is multiplied by the factor.
    pub(super) rate_changes: Vec<(i64, f64)>,
    pub incidents: Vec<Occurrence>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct TableHistory {
    /// In order. Between two of them there may be a stretch without rows.
    pub spans: Vec<Span>,
    /// The rate that the latest run began with.
    pub rate: f64,
}

/// A stretch over which the rate, before traffic shapes it, is a straight line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Span {
    pub start: i64,
    /// `i64::MAX` if it has none.
    pub end: i64,
    /// Rows a second at `start`, and what that gains in a second.
    pub rate: f64,
    pub slope: f64,
    pub traffic: Option<Traffic>,
}

/// An incident, each time that it happens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    pub name: String,
    pub table: String,
    pub start: i64,
    pub end: i64,
    pub(super) rate: f64,
    /// It comes from the incident's `at`, and not from its key.
    is_planned: bool,
}

impl Occurrence {
    pub(super) fn of(incident: &IncidentPlan, plan: &ScenarioPlan, start: i64) -> Self {
        Self {
            name: incident.name.clone(),
            table: plan.tables[incident.table].name.clone(),
            start,
            end: start + micros(incident.length),
            rate: incident.rate,
            is_planned: false,
        }
    }

    pub fn lasts_at(&self, time: i64) -> bool {
        (self.start..self.end).contains(&time)
    }
}

impl TableHistory {
    pub fn cut_at(&mut self, time: i64) {
        self.spans.retain(|span| span.start < time);
        self.spans.iter_mut().for_each(|span| span.end = span.end.min(time));
    }
}

impl History {
    /// What comes before the live part of a run that starts at `start`. It goes on for as long as that is put off.
    pub(super) fn leading_up_to(start: i64, plan: &ScenarioPlan, earlier: Option<Self>) -> Self {
        let is_new = earlier.is_none();
        let mut history = earlier.unwrap_or_else(|| {
            let backfill = rated_tables(plan).map(|(_, rate)| micros(rate.backfill)).max().unwrap_or(0);
            let (tables, rate_changes, incidents) = Default::default();
            Self { origin: start - backfill - FILL_LEAD, end: start, tables, rate_changes, incidents }
        });
        let end = history.end.min(start);
        history.tables.values_mut().for_each(|table| table.cut_at(end));
        // What a key did to the rate ends with its run.
        history.rate_changes.retain(|(time, _)| *time < end);
        if history.rate_changes.last().is_some_and(|(_, factor)| *factor != 1.0) {
            history.rate_changes.push((end, 1.0));
        }
        for (name, plan) in rated_tables(plan) {
            let known = history.tables.get(name).map(|table| table.rate);
            let backfill = (start - micros(plan.backfill)).max(history.origin + FILL_LEAD);
            // A short test at a high rate, before or after a long absence, must not decide that absence's volume.
            let (from, rate) =
                known.map_or((backfill, plan.first_rate()), |it| (end, it.min(plan.first_rate())));
            let table = history.tables.entry(name.clone()).or_default();
            table.rate = plan.first_rate();
            if known.is_some() || !plan.backfill.is_zero() {
                table.spans.push(Span {
                    start: from,
                    end: i64::MAX,
                    rate,
                    slope: 0.0,
                    traffic: plan.traffic,
                });
            }
        }
        // Rows that were sent cannot be changed, so an incident cannot be added to an earlier run's history.
        if is_new {
            history.plan_incidents(plan, start, |at| at < 0);
        }
        history
    }

    /// The whole course of a run whose live part starts at `live_start`.
    pub(super) fn with_live_part(&self, plan: &ScenarioPlan, live_start: i64) -> Self {
        let mut history = self.clone();
        for (name, plan) in rated_tables(plan) {
            let table = history.tables.entry(name.clone()).or_default();
            table.cut_at(live_start);
            let mut start = live_start;
            for stage in &plan.stages {
                let end = start.saturating_add(micros(stage.duration));
                let slope = (stage.to - stage.from) / stage.duration.as_secs_f64();
                table.spans.push(Span { start, end, rate: stage.from, slope, traffic: plan.traffic });
                start = end;
            }
            table.cut_at(plan.duration.map_or(i64::MAX, |duration| live_start + micros(duration)));
        }
        history.plan_incidents(plan, live_start, |at| at >= 0);
        history
    }

    /// Adds the incidents whose `at` is wanted, unless they have been planned before.
    fn plan_incidents(&mut self, plan: &ScenarioPlan, start: i64, is_wanted: fn(i64) -> bool) {
        for incident in &plan.incidents {
            if let Some(at) = incident.at.filter(|at| is_wanted(*at))
                && !self.incidents.iter().any(|known| known.is_planned && known.name == incident.name)
            {
                self.incidents
                    .push(Occurrence { is_planned: true, ..Occurrence::of(incident, plan, start + at) });
            }
        }
    }

    /// Whether a stored history can be worked with: its numbers are in range, and its spans in order.
    pub fn is_sound(&self) -> bool {
        let is_time = |time: i64| zerobus_feeder_base::literal::MICROS.contains(&time);
        let is_factor = |factor: f64| (0.0..=1e9).contains(&factor);
        let is_sound = |table: &TableHistory| {
            let times = table.spans.iter().flat_map(|span| [span.start, span.end]);
            let is_rate = |span: &Span| is_factor(span.rate) && span.slope.abs() <= 1e12;
            is_factor(table.rate)
                && table.spans.iter().all(is_rate)
                && [self.origin].into_iter().chain(times).chain([self.end]).is_sorted()
        };
        is_time(self.origin)
            && is_time(self.end)
            && self.tables.values().all(is_sound)
            && self.rate_changes.iter().all(|(time, factor)| is_time(*time) && is_factor(*factor))
            && self.incidents.iter().all(|it| is_time(it.start) && is_time(it.end) && is_factor(it.rate))
    }
}

fn rated_tables(plan: &ScenarioPlan) -> impl Iterator<Item = (&String, &RatePlan)> {
    plan.tables.iter().filter_map(|table| Some((&table.name, table.cadence.rate()?)))
}
