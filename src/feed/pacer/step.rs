//! What the pacer does next, and what is to blame when rows are late.

use std::time::Duration;

use super::Pacer;
use crate::metrics::Bottleneck;

/// The shortest time between two requests of whatever is due. It is also the timer's resolution.
const TICK: Duration = Duration::from_millis(1);
/// Below this many rows a tick, waking up costs far more than the rows do, so every other tick is left out.
const FEW_ROWS: f64 = 5.0;
/// Rows this much later than the pace explains are being held back by something.
const BEHIND: Duration = Duration::from_millis(5);

pub(super) enum Step {
    /// With a backlog, a whole parcel or more is due.
    Claim {
        rows: u64,
        backlog: bool,
    },
    WaitUntil(Duration),
    HeldBy(Bottleneck),
}

impl Pacer {
    /// `rang` tells whether the timer has just rung.
    pub(super) fn step(&self, now: Duration, rang: bool) -> Step {
        let unit = self.sizing.least_claim();
        if self.unsent.is_waiting_for_room() {
            return Step::HeldBy(self.dispatch.window.obstacle());
        }
        let Some(due) = self.cursor.due_time(unit, now).filter(|_| !self.supply.is_exhausted()) else {
            return Step::WaitUntil(Duration::MAX);
        };
        // The timer rings up to a tick late, so it is set a tick early and then taken at its word.
        let turn = self.last_claim.map_or(now, |last| last + self.pace(now));
        let parcel_due = self.cursor.due_time(self.sizing.parcel_rows, now).unwrap_or(due);
        let alarm = turn.saturating_sub(TICK).min(parcel_due).max(due);
        if now < if rang { alarm } else { turn.min(parcel_due).max(due) } {
            return Step::WaitUntil(alarm);
        }
        let least = unit.min(self.cursor.left_in_section(now));
        if let Some(obstacle) = self.obstacle(least) {
            return Step::HeldBy(obstacle);
        }
        let due_rows = self.cursor.due_rows(now).max(least);
        let backlog = due_rows >= self.sizing.parcel_rows;
        let rows = due_rows.min(self.sizing.parcel_rows).min(self.supply.available());
        Step::Claim { rows: if rows > unit { rows - rows % unit } else { rows }, backlog }
    }

    /// What keeps so many due rows from being made now.
    fn obstacle(&self, rows: u64) -> Option<Bottleneck> {
        if !self.dispatch.window.has_room() {
            Some(self.dispatch.window.obstacle())
        } else if !self.unsent.can_make_more() {
            Some(Bottleneck::GeneratorCpu)
        } else {
            (self.supply.available() < rows && !self.supply.has_ended()).then_some(Bottleneck::Input)
        }
    }

    /// The time between claims. Calls that are limited in number are spread over the time that one takes.
    fn pace(&self, now: Duration) -> Duration {
        if self.sizing.claim_unit.is_some() {
            return TICK;
        }
        let is_light = self.cursor.rate(now).is_some_and(|rate| rate * TICK.as_secs_f64() < FEW_ROWS);
        let share = self
            .sizing
            .concurrency
            .map_or(0.0, |calls| (self.unsent.requests_a_parcel as f64 / calls as f64).min(1.0));
        Duration::from_secs_f64(self.dispatch.typical_ack * share).max(if is_light { 2 * TICK } else { TICK })
    }

    /// What holds rows back for as long as this step lasts.
    pub(super) fn delay(&self, step: &Step, now: Duration) -> Option<Bottleneck> {
        let due = self.cursor.due_time(self.sizing.least_claim(), now);
        let behind = due.is_some_and(|due| !self.cursor.is_paced() || due + self.pace(now) + BEHIND < now);
        let cause = match step {
            Step::HeldBy(cause) => Some(*cause).filter(|_| behind || self.unsent.is_waiting_for_room()),
            Step::Claim { .. } => Some(Bottleneck::GeneratorCpu).filter(|_| behind),
            Step::WaitUntil(_) => None,
        };
        self.dispatch.window.standstill().or(cause)
    }
}
