//! What became of a set of rows, and the rates that follow from it.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::{Bottleneck, Delays, Latency};

/// A run that delivers less than this share of its target is behind.
const KEEPING_UP: f64 = 0.99;
/// Acks that take this many times as long to come in as their rows took to leave have been outrun.
const OUTRUN: f64 = 1.1;

/// Once a run has ended, `sent = acked + failed + unconfirmed`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    pub sent: u64,
    pub acked: u64,
    /// Refused, or outstanding when a refusal ended their stream.
    pub failed: u64,
    /// Sent, and never answered.
    pub unconfirmed: u64,
    /// Due, and never sent.
    pub missed: u64,
    /// Replayed rows that do not fit the table.
    pub invalid: u64,
    /// Sent again after a try that got no answer, once for each time. The table may hold them twice.
    #[serde(default)]
    pub resent: u64,
}

impl Ledger {
    pub fn lost(&self) -> u64 {
        self.failed.saturating_add(self.unconfirmed)
    }

    pub fn in_flight(&self) -> u64 {
        self.sent.saturating_sub(self.acked).saturating_sub(self.lost())
    }
}

impl AddAssign for Ledger {
    fn add_assign(&mut self, other: Self) {
        self.sent = self.sent.saturating_add(other.sent);
        self.acked = self.acked.saturating_add(other.acked);
        self.failed = self.failed.saturating_add(other.failed);
        self.unconfirmed = self.unconfirmed.saturating_add(other.unconfirmed);
        self.missed = self.missed.saturating_add(other.missed);
        self.resent = self.resent.saturating_add(other.resent);
        self.invalid = self.invalid.saturating_add(other.invalid);
    }
}

/// The rows that were due in one part of a run. Times are seconds on the run's clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub rows: Ledger,
    /// The acked payload, before compression.
    pub bytes: u64,
    /// From handing a row to the transport to its acknowledgment.
    pub ack: Latency,
    /// From a row's due time to its acknowledgment. Empty at `max`.
    pub scheduled: Latency,
    /// The integral of the target rate over `planned`; `None` at `max`.
    pub offered: Option<f64>,
    /// The stretch of the schedule that has passed.
    pub planned: Option<(f64, f64)>,
    /// The first send and the last.
    pub sends: Option<(f64, f64)>,
    /// The first ack and the last.
    pub acks: Option<(f64, f64)>,
    pub delays: Delays,
}

impl Tally {
    /// Takes in a later part of the same run, or the same part of another shard.
    pub fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.ack.add(&other.ack);
        self.scheduled.add(&other.scheduled);
        self.offered = [self.offered, other.offered].into_iter().flatten().reduce(|a, b| a + b);
        self.planned = covering(self.planned, other.planned);
        self.sends = covering(self.sends, other.sends);
        self.acks = covering(self.acks, other.acks);
        self.delays.add(&other.delays);
    }

    /// The schedule's length, or longer when rows left late.
    pub fn sending_seconds(&self) -> f64 {
        length(covering(self.planned, self.sends))
    }

    /// The mean rate that was asked for; `None` at `max`.
    pub fn target_rate(&self) -> Option<f64> {
        per_second(self.offered?, length(self.planned))
    }

    /// Acked rows a second; `None` before anything was sent.
    pub fn actual_rate(&self) -> Option<f64> {
        self.sends?;
        if self.rows.acked == 0 {
            Some(0.0)
        } else {
            per_second(self.rows.acked as f64, self.delivery_seconds())
        }
    }

    fn delivery_seconds(&self) -> f64 {
        match self.offered {
            Some(_) => self.sending_seconds().max(length(self.acks)),
            None => length(covering(self.sends, self.acks)),
        }
    }

    /// As [`Self::actual_rate`] while rows are still on their way: the latest have had no time to be acknowledged.
    pub fn rate_so_far(&self) -> Option<f64> {
        let quickest_ack = self.ack.quantile(0.0)? / 1000.0;
        let (acked, seconds) =
            (self.rows.acked as f64, (self.sending_seconds() - quickest_ack).max(length(self.acks)));
        // Rows are whole, so a count within one of the schedule's is on it.
        let on_target = self.target_rate().filter(|target| (acked - target * seconds).abs() <= 1.0);
        on_target.or_else(|| per_second(acked, seconds))
    }

    /// Why the rate fell short of its target or, at `max`, what set it.
    pub fn bottleneck(&self) -> Option<Bottleneck> {
        let actual = self.actual_rate()?;
        let behind = self.target_rate().is_none_or(|target| actual < target * KEEPING_UP);
        // Refused rows lower the rate however quick the acks are, and so does a shard's share being rounded down.
        let waited = self.offered.is_none()
            || self.rows.acked < self.rows.sent
            || self.delivery_seconds() > length(self.planned);
        let otherwise = (waited && self.rows.failed == 0).then_some(Bottleneck::SlowAcks);
        self.longest_delay().or(otherwise).filter(|_| behind)
    }

    /// What kept rows from leaving for longest, if that was long enough to show in the rate.
    pub fn longest_delay(&self) -> Option<Bottleneck> {
        let seconds = self.sending_seconds();
        // A client that made up for its hiccups, or outran the acks, is not what set the rate.
        let kept_ahead =
            self.target_rate().is_some_and(|target| self.rows.sent as f64 >= target * seconds * KEEPING_UP)
                || length(self.acks) > seconds * OUTRUN
                || self.delivery_seconds() > seconds * 2.0;
        self.delays.longest(seconds * (1.0 - KEEPING_UP), |cause| !(kept_ahead && cause.is_client()))
    }
}

pub(super) fn covering(a: Option<(f64, f64)>, b: Option<(f64, f64)>) -> Option<(f64, f64)> {
    [a, b].into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

fn length(span: Option<(f64, f64)>) -> f64 {
    span.map_or(0.0, |(first, last)| last - first)
}

/// Rounded, so that a target of 1,000 does not read 999.9999999999999.
fn per_second(rows: f64, seconds: f64) -> Option<f64> {
    (seconds > 0.0).then(|| (rows / seconds * 1e6).round() / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thousand_rows(offered: Option<f64>, sends: (f64, f64), acks: (f64, f64)) -> Tally {
        let rows = Ledger { sent: 1000, acked: 1000, ..Ledger::default() };
        let planned = offered.map(|_| (0.0, 10.0));
        Tally { rows, offered, planned, sends: Some(sends), acks: Some(acks), ..Tally::default() }
    }

    #[test]
    fn a_steady_ack_time_does_not_lower_the_rate() {
        let tally = thousand_rows(Some(1000.0), (0.0, 9.99), (0.15, 10.14));
        assert_eq!((tally.target_rate(), tally.actual_rate()), (Some(100.0), Some(100.0)));
        assert_eq!(tally.bottleneck(), None);
    }

    #[test]
    fn rows_on_their_way_do_not_lower_the_rate_so_far() {
        // As the last row leaves, and twice during the drain.
        for (last_ack, acked) in [(10.0, 985), (10.07, 993), (10.14, 1000)] {
            let mut tally = thousand_rows(Some(1000.0), (0.0, 9.99), (0.15, last_ack));
            tally.rows.acked = acked;
            tally.ack.record(std::time::Duration::from_millis(150), acked);
            assert_eq!(tally.rate_so_far().map(f64::round), Some(100.0), "{acked}");
        }
    }

    #[test]
    fn the_rate_so_far_does_not_swing_between_one_row_and_the_next() {
        let so_far = |seconds: f64, acked| {
            let (offered, planned) = (Some(10.0 * seconds), Some((0.0, seconds)));
            let mut tally =
                Tally { offered, planned, rows: Ledger { acked, ..Ledger::default() }, ..Tally::default() };
            tally.ack.record(std::time::Duration::from_millis(150), acked);
            tally.rate_so_far().map(|rate| (rate * 100.0).round() / 100.0)
        };
        assert_eq!(
            [so_far(1.16, 11), so_far(1.24, 11), so_far(1.15, 8)],
            [Some(10.0), Some(10.0), Some(8.0)]
        );
    }

    #[test]
    fn a_server_that_only_buffers_shows_its_own_rate() {
        let mut tally = thousand_rows(Some(1000.0), (0.0, 9.99), (0.15, 20.15));
        tally.delays.record(Bottleneck::GeneratorCpu, 0.5);
        assert_eq!(tally.actual_rate(), Some(50.0));
        assert_eq!(tally.bottleneck(), Some(Bottleneck::SlowAcks));
    }

    #[test]
    fn at_max_the_rate_runs_from_first_send_to_last_ack() {
        let tally = thousand_rows(None, (0.0, 0.1), (1.9, 2.0));
        assert_eq!((tally.target_rate(), tally.actual_rate()), (None, Some(500.0)));
    }

    #[test]
    fn at_max_the_client_is_blamed_only_if_the_acks_kept_up_with_it() {
        let blamed = |sends: (f64, f64), acks| {
            let mut tally = thousand_rows(None, sends, acks);
            tally.delays.record(Bottleneck::GeneratorCpu, sends.1);
            tally.bottleneck()
        };
        assert_eq!(blamed((0.0, 5.0), (0.15, 5.15)), Some(Bottleneck::GeneratorCpu));
        assert_eq!(blamed((0.0, 5.0), (0.15, 8.0)), Some(Bottleneck::SlowAcks));
        assert_eq!(blamed((0.0, 0.01), (0.15, 0.16)), Some(Bottleneck::SlowAcks));
    }

    #[test]
    fn a_share_that_is_rounded_down_is_not_blamed_on_the_acks() {
        let rows = Ledger { sent: 3, acked: 3, ..Ledger::default() };
        let tally = Tally { rows, ..thousand_rows(Some(10.0 / 3.0), (2.0, 8.0), (2.1, 8.1)) };
        assert_eq!(tally.bottleneck(), None);
    }

    #[test]
    fn a_late_client_is_not_blamed_for_acks_that_were_later_still() {
        let mut tally = thousand_rows(Some(1000.0), (0.0, 11.0), (0.15, 30.0));
        tally.delays.record(Bottleneck::GeneratorCpu, 2.0);
        assert_eq!(tally.bottleneck(), Some(Bottleneck::SlowAcks));
    }
}
