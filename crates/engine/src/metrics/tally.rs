//! What became of a set of rows, and the rates that follow from it.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::trend::Trend;
use super::{Bottleneck, Delays, Latency};

/// A run that delivers less than this share of its target is behind.
pub const KEEPING_UP: f64 = 0.99;
/// The last rows of a section that keeps up take at most this many seconds longer than its quickest.
const GRACE_SECONDS: f64 = 1.0;
/// The rows of a section that keeps up leave within twice its length and these seconds, which allow for batching.
const MAX_SEND_DELAY: f64 = 0.01;
/// Latency is rising when it gains both these seconds and this share of the section in each third of it.
const MIN_RISE: (f64, f64) = (0.01, 0.0025);
/// At `max`, this machine is the limit when it lost this share of the time.
const MIN_LOST_SHARE: f64 = 0.1;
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
    /// Not fit for the table: replayed with a wrong value, or generated with NULL in a required column.
    pub invalid: u64,
    /// Sent again, once for each time. The table may hold them twice.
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
    /// The acked requests, with their framing and before compression.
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
    /// It is not saved, so the rate of a saved run is the one in its report.
    #[serde(skip)]
    pub(super) arrivals: Arrivals,
}

/// When the acks of a section came, as far as its rate depends on that.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Arrivals {
    /// The rows that were acknowledged while the section lasted, whenever they were sent.
    pub rows: u64,
    /// A section that ends with its last row, and not by the clock, lasts until that row's ack.
    pub until: Option<f64>,
    /// The longest wait of the section's rows that were acknowledged after its end.
    pub longest_late_wait: f64,
    pub trend: Trend,
}

/// Acked rows a second, and the stretch of the run's clock over which they were counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Throughput {
    pub rate: f64,
    pub over: (f64, f64),
}

impl Tally {
    /// Takes in the same part of another shard or table.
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
        self.arrivals.rows = self.arrivals.rows.saturating_add(other.arrivals.rows);
    }

    /// Frees most of the histograms' memory.
    pub fn shrink(&mut self) {
        self.ack.shrink();
        self.scheduled.shrink();
    }

    /// The schedule's length, or longer when rows left late.
    pub fn sending_seconds(&self) -> f64 {
        length(covering(self.planned, self.sends))
    }

    /// The mean rate that was asked for; `None` at `max`.
    pub fn target_rate(&self) -> Option<f64> {
        rounded_rate(self.offered?, length(self.planned))
    }

    pub fn actual_rate(&self) -> Option<f64> {
        self.throughput().map(|throughput| throughput.rate)
    }

    /// The one definition of the rate; `None` if no row was due.
    ///
    /// A paced section that kept up has its own acked rows over its length. Any other has the rows that were
    /// acknowledged while it lasted, whenever they were sent.
    pub fn throughput(&self) -> Option<Throughput> {
        let planned =
            self.planned.filter(|_| self.sends.is_some() || self.offered.is_none_or(|due| due >= 1.0))?;
        if self.has_kept_up() {
            let is_whole = self.offered.is_some_and(|due| (due - self.rows.acked as f64).abs() < 1.0);
            // Rows are whole and a target need not be: three rows in 5 s are all of 0.5 a second.
            let rate = if is_whole { self.target_rate() } else { per_second(self.rows.acked, planned) };
            return Some(Throughput { rate: rate?, over: planned });
        }
        let counted = |rows, over| Some(Throughput { rate: per_second(rows, over)?, over });
        let during = counted(self.arrivals.rows, (planned.0, self.arrivals.until.unwrap_or(planned.1)));
        // A run at `max` may be hardly longer than one ack takes, and then most of its acks come after it.
        let last_ack = self
            .acks
            .map(|(_, last)| last)
            .filter(|last| (planned.1..planned.1 + GRACE_SECONDS).contains(last));
        let own = last_ack
            .filter(|_| self.offered.is_none())
            .and_then(|last| counted(self.rows.acked, (planned.0, last)));
        during.into_iter().chain(own).max_by(|a, b| a.rate.total_cmp(&b.rate))
    }

    /// Whether it was paced, all its rows left and were answered in time, and no queue was growing.
    fn has_kept_up(&self) -> bool {
        let (Some(_), Some((_, end)), Some((first_ack, _))) = (self.offered, self.planned, self.acks) else {
            return false;
        };
        // With no ack before the end, a slow server cannot be told from one that is down.
        let usual_wait = if first_ack <= end { self.arrivals.trend.lowest() } else { 0.0 };
        self.rows.acked + self.rows.failed == self.rows.sent
            && self.sending_seconds() <= 2.0 * length(self.planned) + MAX_SEND_DELAY
            && self.arrivals.longest_late_wait <= usual_wait + GRACE_SECONDS
            && self.rising_latency().is_none()
    }

    /// The seconds from which and to which latency climbed, if it did so throughout.
    pub fn rising_latency(&self) -> Option<(f64, f64)> {
        // A queue of less than one row is none.
        let between_rows = self.target_rate()?.recip();
        self.arrivals.trend.rise(MIN_RISE.0.max(MIN_RISE.1 * length(self.planned)).max(between_rows))
    }

    /// The rate while the section lasts, when the latest rows have had no time to be acknowledged.
    pub fn rate_so_far(&self) -> Option<f64> {
        let usual_ack = (self.ack.quantile(0.99)? / 1000.0).min(GRACE_SECONDS);
        let behind = self.offered.unwrap_or(f64::INFINITY) - self.rows.acked as f64;
        let on_target = self.target_rate().filter(|target| behind <= 1.0 + target * usual_ack);
        on_target.or_else(|| self.actual_rate())
    }

    /// Why the rate fell short of its target or, at `max`, what set it.
    pub fn bottleneck(&self) -> Option<Bottleneck> {
        let Throughput { rate: actual, over } = self.throughput()?;
        let lost_share = match self.target_rate() {
            Some(target) if actual >= target * KEEPING_UP => return None,
            Some(target) => (1.0 - actual / target) / 2.0,
            None => MIN_LOST_SHARE,
        };
        // Whatever else holds rows back after a freeze follows from it.
        if self.delays.of(Bottleneck::Machine) > length(Some(over)) * lost_share {
            return Some(Bottleneck::Machine);
        }
        // Refused rows lower the rate however quick the acks are.
        self.longest_delay().or((self.rows.failed == 0).then_some(Bottleneck::SlowAcks))
    }

    /// What kept rows from leaving for longest, if that was long enough to show in the rate.
    pub fn longest_delay(&self) -> Option<Bottleneck> {
        let seconds = self.sending_seconds();
        // A client that made up for its hiccups, or outran the acks, is not what set the rate.
        let kept_ahead =
            self.target_rate().is_some_and(|target| self.rows.sent as f64 >= target * seconds * KEEPING_UP)
                || length(self.acks) > seconds * OUTRUN
                || length(covering(self.sends, self.acks)) > seconds * 2.0;
        self.delays.longest(seconds * (1.0 - KEEPING_UP), |cause| !(kept_ahead && cause.is_client()))
    }
}

pub(super) fn covering(a: Option<(f64, f64)>, b: Option<(f64, f64)>) -> Option<(f64, f64)> {
    [a, b].into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

fn length(span: Option<(f64, f64)>) -> f64 {
    span.map_or(0.0, |(first, last)| last - first)
}

fn per_second(rows: u64, over: (f64, f64)) -> Option<f64> {
    rounded_rate(rows as f64, over.1 - over.0)
}

/// Rounded, so that a target of 1,000 does not read 999.9999999999999.
pub fn rounded_rate(rows: f64, seconds: f64) -> Option<f64> {
    (seconds > 0.0).then(|| (rows / seconds * 1e6).round() / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A thousand rows in a section of ten seconds, of which `inside` were acknowledged in it.
    fn thousand_rows(offered: Option<f64>, sends: (f64, f64), acks: (f64, f64), inside: u64) -> Tally {
        let rows = Ledger { sent: 1000, acked: 1000, ..Ledger::default() };
        let planned = Some(if offered.is_some() { (0.0, 10.0) } else { sends });
        let mut arrivals =
            Arrivals { rows: inside, longest_late_wait: acks.1 - sends.1, ..Arrivals::default() };
        arrivals.trend.record(0.0, acks.0);
        Tally { rows, offered, planned, sends: Some(sends), acks: Some(acks), arrivals, ..Tally::default() }
    }

    #[test]
    fn rows_on_their_way_do_not_lower_the_rate_so_far() {
        // As the last row leaves, twice during the drain, and for a run that is behind.
        for (acked, rate) in [(985, 100.0), (993, 100.0), (1000, 100.0), (800, 80.0)] {
            let mut tally = thousand_rows(Some(1000.0), (0.0, 9.99), (0.15, 10.0), acked.min(985));
            tally.rows.acked = acked;
            tally.ack.record(std::time::Duration::from_millis(150), acked);
            assert_eq!(tally.rate_so_far(), Some(rate), "{acked}");
        }
    }

    #[test]
    fn at_max_the_client_is_blamed_only_if_the_acks_kept_up_with_it() {
        let blamed = |sends: (f64, f64), acks| {
            let mut tally = thousand_rows(None, sends, acks, 500);
            tally.delays.record(Bottleneck::GeneratorCpu, sends.1);
            tally.bottleneck()
        };
        assert_eq!(blamed((0.0, 5.0), (0.15, 5.15)), Some(Bottleneck::GeneratorCpu));
        assert_eq!(blamed((0.0, 5.0), (0.15, 8.0)), Some(Bottleneck::SlowAcks));
        assert_eq!(blamed((0.0, 0.01), (0.15, 0.16)), Some(Bottleneck::SlowAcks));
    }

    #[test]
    fn rows_that_left_long_after_a_short_schedule_did_not_keep_up() {
        let rate = |last_send: f64| {
            let mut tally = thousand_rows(Some(1000.0), (0.0, last_send), (0.15, 0.2), 1000);
            (tally.planned, tally.arrivals.until) = (Some((0.0, 0.001)), Some(0.2));
            tally.actual_rate()
        };
        assert_eq!((rate(0.004), rate(0.05)), (Some(1e6), Some(5000.0)));
    }

    #[test]
    fn a_share_that_is_rounded_down_is_on_target() {
        let rows = Ledger { sent: 3, acked: 3, ..Ledger::default() };
        let tally = Tally { rows, ..thousand_rows(Some(10.0 / 3.0), (2.0, 8.0), (2.1, 8.1), 3) };
        assert_eq!((tally.actual_rate(), tally.bottleneck()), (tally.target_rate(), None));
    }

    #[test]
    fn a_late_client_is_not_blamed_for_acks_that_were_later_still() {
        let mut tally = thousand_rows(Some(1000.0), (0.0, 11.0), (0.15, 30.0), 330);
        tally.delays.record(Bottleneck::GeneratorCpu, 2.0);
        assert_eq!((tally.actual_rate(), tally.bottleneck()), (Some(33.0), Some(Bottleneck::SlowAcks)));
    }
}
