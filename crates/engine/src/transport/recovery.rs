//! When a worker may send again after a failure. It is told the time, and does no waiting itself.

use std::time::Duration;

use tokio::time::Instant;
use zerobus_feeder_base::net::{Backoff, Failure, FailureKind};

/// A stream that has lasted this long was a good one, even if it had no row to carry.
const PROVEN_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Flowing,
    Waiting(Instant),
    /// Only one request is sent, so that a server in trouble does not get a whole window again and again.
    Probing,
}

#[derive(Default)]
pub(super) struct Recovery {
    pub state: State,
    backoff: Backoff,
    /// When sending last resumed, if nothing has been acknowledged since.
    unproven_since: Option<Instant>,
}

impl Recovery {
    /// A first cut or rotation is retried at once. Throttling and repeated failures are waited out.
    pub fn failed(&mut self, failure: &Failure, now: Instant) {
        let lasted = self.unproven_since.is_none_or(|since| now - since > PROVEN_AFTER);
        let routine = failure.kind != FailureKind::Throttled && failure.retry_after.is_none();
        self.state = match self.state {
            // Calls that were already on their way fail too; they can only lengthen the wait, by a Retry-After.
            State::Waiting(until) => State::Waiting(until.max(now + Backoff::asked_for(failure))),
            State::Flowing if lasted && routine => {
                self.backoff = Backoff::default();
                self.unproven_since = Some(now);
                State::Flowing
            }
            State::Flowing | State::Probing => State::Waiting(now + self.backoff.wait_after(failure)),
        };
    }

    pub fn waited(&mut self, now: Instant) {
        self.state = State::Probing;
        self.unproven_since = Some(now);
    }

    /// A stream has opened with nothing to send, so there is no way to probe and no need to.
    pub fn idle(&mut self) {
        self.state = State::Flowing;
    }

    /// An ack while waiting is for a call that left before the trouble began, and proves nothing.
    pub fn acked(&mut self) {
        if !matches!(self.state, State::Waiting(_)) {
            *self = Self::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(kind: FailureKind) -> Failure {
        Failure::new(kind, "")
    }

    #[test]
    fn a_first_cut_is_retried_at_once_and_a_second_is_not() {
        let (mut recovery, now) = (Recovery::default(), Instant::now());
        recovery.failed(&failure(FailureKind::Unavailable), now);
        assert_eq!(recovery.state, State::Flowing);
        recovery.failed(&failure(FailureKind::Unavailable), now);
        assert!(matches!(recovery.state, State::Waiting(until) if until > now));
    }

    #[test]
    fn rotations_of_an_idle_stream_never_wait() {
        let (mut recovery, now) = (Recovery::default(), Instant::now());
        for round in 0..5 {
            recovery.failed(&failure(FailureKind::Rotated), now + Duration::from_secs(2 * round));
            assert_eq!(recovery.state, State::Flowing);
        }
    }

    #[test]
    fn a_minute_of_throttling_draws_few_tries() {
        let (mut recovery, start) = (Recovery::default(), Instant::now());
        let (mut now, mut tries) = (start, 0);
        while now < start + Duration::from_secs(60) {
            (0..64).for_each(|_| recovery.failed(&failure(FailureKind::Throttled), now));
            recovery.acked();
            let State::Waiting(until) = recovery.state else { panic!("it is not waiting") };
            (now, tries) = (until, tries + 1);
            recovery.waited(now);
        }
        assert!((20..50).contains(&tries), "{tries}");
    }
}
