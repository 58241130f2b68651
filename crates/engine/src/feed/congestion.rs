//! How many bytes may be in flight, so that a narrow link or a busy server never holds more than a few seconds' worth.
//!
//! As in TCP's BBR, the limit is the measured delivery rate times a wait that is acceptable.

use std::time::Duration;

/// At `max` nothing tells what the path takes, so the limit starts here and grows with the acks.
const FIRST_LIMIT: f64 = (1 << 20) as f64;
const MIN_LIMIT: f64 = (256 << 10) as f64;
const WIDE_LIMIT: f64 = (32 << 20) as f64;
/// With no queue in sight, the limit is at least this many times what was just delivered.
const GROWTH: f64 = 4.0;
/// The server's own time varies, so only what exceeds this multiple of the quickest ack counts as queueing.
const BASE_SPREAD: f64 = 1.5;
/// Seconds of queueing: enough to be sure of a queue, and as much as the limit aims for.
const QUEUE_NOTICED: f64 = 0.25;
const QUEUE_TARGET: f64 = 2.0;

/// The state of the path when a request left.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Departure {
    at: Duration,
    delivered: u64,
    in_flight: u64,
}

#[derive(Default)]
pub(super) struct Congestion {
    limit: f64,
    delivered: u64,
    /// Seconds that an ack takes with no queue before it.
    base: f64,
    /// The latest delivery rate in bytes a second, while there is a queue.
    queue_rate: Option<f64>,
    /// The first of consecutive acks that took longer than the limit aims for, with its seconds.
    first_overshoot: Option<(Departure, f64)>,
}

impl Congestion {
    /// A paced run offers no more than was asked for, so it is not held back until a queue shows.
    pub fn new(is_paced: bool) -> Self {
        let limit = if is_paced { f64::INFINITY } else { FIRST_LIMIT };
        Self { limit, base: f64::INFINITY, ..Self::default() }
    }

    pub fn limit(&self) -> u64 {
        self.limit as u64
    }

    /// Whether the path takes so much that the size of a request hardly shows in its figures.
    pub fn is_wide(&self) -> bool {
        self.limit >= WIDE_LIMIT
    }

    /// The most that one request should weigh. A larger one would keep a busy server silent, and look lost.
    pub fn max_request_weight(&self) -> f64 {
        self.queue_rate.map_or(f64::INFINITY, |rate| rate * self.target())
    }

    /// The bytes a second that get through, if requests are queueing somewhere beyond this process.
    pub fn queue_rate(&self) -> Option<f64> {
        self.queue_rate
    }

    pub fn departure(&self, at: Duration, in_flight: u64) -> Departure {
        Departure { at, delivered: self.delivered, in_flight }
    }

    /// `latency` is `None` where it says nothing about the path, as after a resend.
    pub fn acked(&mut self, bytes: u64, departure: Departure, latency: Option<Duration>) {
        self.delivered += bytes;
        let Some(latency) = latency.map(|latency| latency.as_secs_f64().max(1e-6)) else { return };
        if self.detect_server_delay(latency, departure) {
            self.base = latency;
        }
        self.base = self.base.min(latency);
        let delivered = (self.delivered - departure.delivered) as f64;
        let rate = delivered / latency;
        if latency > self.base * BASE_SPREAD + QUEUE_NOTICED {
            (self.limit, self.queue_rate) = ((rate * self.target()).max(MIN_LIMIT), Some(rate));
        } else {
            self.limit = self.limit.max(rate * self.target()).max(delivered * GROWTH);
            self.queue_rate = None;
        }
    }

    fn target(&self) -> f64 {
        self.base * BASE_SPREAD + QUEUE_TARGET
    }

    /// Whether a long wait does not depend on how much is in flight. Then no queue of ours is its cause.
    fn detect_server_delay(&mut self, latency: f64, departure: Departure) -> bool {
        if latency <= self.target() {
            self.first_overshoot = None;
            return false;
        }
        let (first, first_latency) = *self.first_overshoot.get_or_insert((departure, latency));
        // Calls that leave together share the link, and end together however many were ahead of each.
        let is_later = departure.at.saturating_sub(first.at).as_secs_f64() > latency / 4.0;
        let (before, now) = (first.in_flight as f64, departure.in_flight as f64);
        let is_unlike = before.min(now) <= before.max(now) * 0.6 || now <= MIN_LIMIT;
        is_later && is_unlike && (0.9..1.1).contains(&(latency / first_latency))
    }
}
