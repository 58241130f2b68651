//! Tells a full link from a slow server. Both delay acks, but only the link leaves bytes waiting in our sockets.

use std::time::Duration;

use futures::FutureExt;
use tokio::task::{JoinHandle, spawn_blocking, unconstrained};

use crate::transport::Connector;

const SAMPLE_EVERY: Duration = Duration::from_millis(500);
/// While the sockets are far from full, the wait for the next look doubles, up to so many times.
const MAX_DOUBLINGS: u32 = 3;
/// Bytes on their way stay in the socket for a round trip, so only more than this many seconds' worth are a queue.
const QUEUE_SECONDS: f64 = 0.2;
const MIN_QUEUE_BYTES: f64 = 16e3;

#[derive(Default)]
pub(super) struct Uplink {
    sampled_at: Duration,
    doublings: u32,
    /// Asking the system takes milliseconds, which no row should wait for.
    sample: Option<JoinHandle<Option<u64>>>,
    unsent_bytes: u64,
    pub is_full: bool,
}

impl Uplink {
    /// Looks at the sockets now and then while acks are late, and returns whether a full link has moved.
    ///
    /// `late_rate` is the bytes a second that are being acknowledged; `None` while acks are on time.
    pub fn watch(&mut self, connector: &dyn Connector, late_rate: Option<f64>, now: Duration) -> bool {
        let Some(rate) = late_rate else {
            (self.is_full, self.sample) = (false, None);
            return false;
        };
        if self.sample.is_none() && now >= self.sampled_at + SAMPLE_EVERY * (1 << self.doublings) {
            let connector = connector.another();
            (self.sampled_at, self.sample) = (now, Some(spawn_blocking(move || connector.unsent_bytes())));
        }
        let sample = self.sample.take_if(|sample| now > self.sampled_at && sample.is_finished());
        let Some(Ok(Some(unsent_bytes))) = sample.and_then(|sample| unconstrained(sample).now_or_never())
        else {
            return false;
        };
        let before = std::mem::replace(&mut self.unsent_bytes, unsent_bytes);
        let fullness = unsent_bytes as f64 / MIN_QUEUE_BYTES.max(rate * QUEUE_SECONDS);
        self.is_full = fullness > 1.0;
        self.doublings = if fullness < 0.25 { MAX_DOUBLINGS.min(self.doublings + 1) } else { 0 };
        self.is_full && self.unsent_bytes < before
    }
}
