//! What the pacer does next, and what is to blame when rows are late.

use std::time::Duration;

use super::Pacer;
use crate::feed::sizing::TICK;
use crate::metrics::Bottleneck;

/// Rows this much later than the pace explains are being held back by something.
const BEHIND: Duration = Duration::from_millis(5);

pub(super) enum Action {
    /// With a backlog, a whole batch or more is due.
    Reserve {
        rows: u64,
        backlog: bool,
    },
    WaitUntil(Duration),
    HeldBy(Bottleneck),
}

impl Pacer {
    /// Decides whether to make a batch now, and of how many rows.
    pub(super) fn action(&self, now: Duration, timer_fired: bool) -> Action {
        let min_batch = self.sizing.min_batch_rows();
        if self.unsent.is_waiting_for_room() {
            return Action::HeldBy(self.dispatch.window.blocker());
        }
        let Some(due) = self.scheduler.due_time(min_batch, now).filter(|_| !self.source.is_exhausted())
        else {
            return Action::WaitUntil(Duration::MAX);
        };
        // The timer fires up to a tick late, so it is set a tick early, and a batch may leave once it has fired.
        let next_batch_at = self.last_reservation.map_or(now, |last| last + self.pace(now));
        let full_batch = self.max_rows(now);
        let batch_due = self.scheduler.due_time(full_batch.max(min_batch), now).unwrap_or(due);
        let timer_at = next_batch_at.saturating_sub(TICK).min(batch_due).max(due);
        if now < if timer_fired { timer_at } else { next_batch_at.min(batch_due).max(due) } {
            return Action::WaitUntil(timer_at);
        }
        let min_rows = min_batch.min(self.scheduler.left_in_section(now));
        if let Some(blocker) =
            self.blocker(min_rows).or((full_batch == 0).then_some(Bottleneck::GeneratorCpu))
        {
            return Action::HeldBy(blocker);
        }
        let due_rows = self.scheduler.due_rows(now).max(min_rows);
        let backlog = due_rows >= full_batch;
        let rows = due_rows.min(full_batch).min(self.source.available());
        Action::Reserve { rows: if rows > min_batch { rows - rows % min_batch } else { rows }, backlog }
    }

    /// The size of a whole batch just now.
    fn max_rows(&self, now: Duration) -> u64 {
        let min_batch = self.sizing.min_batch_rows();
        // The first request is as small as it can be, so that its ack shows the time of one with no queue before it.
        let max = self.last_reservation.map_or(min_batch, |_| self.dispatch.window.batch_rows(&self.sizing));
        max.min(self.scheduler.reservable(min_batch, now))
    }

    /// What keeps so many due rows from being made now.
    fn blocker(&self, rows: u64) -> Option<Bottleneck> {
        if !self.dispatch.window.has_room() {
            Some(self.dispatch.window.blocker())
        } else if !self.unsent.jobs.has_room() {
            Some(Bottleneck::GeneratorCpu)
        } else {
            (self.source.available() < rows && !self.source.has_ended()).then_some(Bottleneck::Input)
        }
    }

    /// The time between reservations. Calls that are limited in number are spread over the time that one takes.
    pub(super) fn pace(&self, now: Duration) -> Duration {
        if self.sizing.fixed_batch_rows.is_some() {
            return TICK;
        }
        let share = self
            .dispatch
            .window
            .max_requests()
            .map_or(0.0, |calls| (self.unsent.requests_per_batch as f64 / calls as f64).min(1.0));
        let interval = self
            .sizing
            .batch_interval(self.scheduler.rate(now).unwrap_or(f64::INFINITY), self.unsent.making_time);
        // Much of a wide table's cost is for each batch, so more of them would only take more cores.
        Duration::from_secs_f64(self.dispatch.typical_ack * share).max(interval).max(self.unsent.making_time)
    }

    /// What holds rows back for as long as this action lasts.
    pub(super) fn bottleneck(&self, action: &Action, now: Duration) -> Option<Bottleneck> {
        let due = self.scheduler.due_time(self.sizing.min_batch_rows(), now);
        let behind = due.is_some_and(|due| !self.scheduler.is_paced() || due + self.pace(now) + BEHIND < now);
        let cause = match action {
            Action::HeldBy(cause) => Some(*cause).filter(|_| behind || self.unsent.is_waiting_for_room()),
            Action::Reserve { .. } => Some(Bottleneck::GeneratorCpu).filter(|_| behind),
            Action::WaitUntil(_) => None,
        };
        let cause =
            self.dispatch.window.all_blocked_by().or(cause).map(|cause| self.dispatch.blame(cause, now));
        cause.filter(|_| !self.dispatch.is_link_full())
    }
}
