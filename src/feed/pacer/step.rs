//! What the pacer does next, and what is to blame when rows are late.

use std::time::Duration;

use super::Pacer;
use crate::feed::sizing::TICK;
use crate::metrics::Bottleneck;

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
        let most = self.most_rows(now);
        let parcel_due = self.cursor.due_time(most.max(unit), now).unwrap_or(due);
        let alarm = turn.saturating_sub(TICK).min(parcel_due).max(due);
        if now < if rang { alarm } else { turn.min(parcel_due).max(due) } {
            return Step::WaitUntil(alarm);
        }
        let least = unit.min(self.cursor.left_in_section(now));
        if let Some(obstacle) = self.obstacle(least).or((most == 0).then_some(Bottleneck::GeneratorCpu)) {
            return Step::HeldBy(obstacle);
        }
        let due_rows = self.cursor.due_rows(now).max(least);
        let backlog = due_rows >= most;
        let rows = due_rows.min(most).min(self.supply.available());
        Step::Claim { rows: if rows > unit { rows - rows % unit } else { rows }, backlog }
    }

    /// The size of a whole parcel just now.
    fn most_rows(&self, now: Duration) -> u64 {
        let unit = self.sizing.least_claim();
        // The first request is as small as it can be, so that its ack shows the time of one with no queue before it.
        let most = if self.last_claim.is_none() { unit } else { self.sizing.parcel_rows };
        most.min(self.cursor.claimable(unit, now))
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
    pub(super) fn pace(&self, now: Duration) -> Duration {
        if self.sizing.claim_unit.is_some() {
            return TICK;
        }
        let share = self
            .sizing
            .concurrency
            .map_or(0.0, |calls| (self.unsent.requests_a_parcel as f64 / calls as f64).min(1.0));
        let interval = self.sizing.claim_interval(self.cursor.rate(now).unwrap_or(f64::INFINITY));
        // Much of a wide table's cost is for each parcel, so more of them would only take more cores.
        Duration::from_secs_f64(self.dispatch.typical_ack * share).max(interval).max(self.unsent.making_time)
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
        let cause = self.dispatch.window.standstill().or(cause).map(|cause| self.dispatch.refine(cause, now));
        cause.filter(|_| !self.dispatch.is_link_full())
    }
}
