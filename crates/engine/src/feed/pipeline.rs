//! How many requests a stream may have unanswered, where the server may be working on only one at a time.
//!
//! If it does, each further request only waits for those before it, and the ack time would show our own queue.
//! So the depth is twice the number of replies that the server gives in the time that one takes.

use std::time::Duration;

pub(super) const MAX_DEPTH: usize = 64;
const FIRST_DEPTH: usize = 8;
/// One request is on its way while the server works on the other.
const MIN_DEPTH: usize = 2;
/// An ack that takes this many times the quickest has waited in a queue.
const QUEUED: f64 = 1.5;

#[derive(Clone)]
pub(super) struct Pipeline {
    pub depth: usize,
    /// The seconds of the quickest ack.
    quickest: f64,
    last_ack: Option<Duration>,
    /// The latest seconds between acks. Their median passes over a stall, and over two acks that are read together.
    gaps: [Option<f64>; 3],
}

impl Pipeline {
    pub fn new() -> Self {
        Self { depth: FIRST_DEPTH, quickest: f64::INFINITY, last_ack: None, gaps: [None; 3] }
    }

    pub fn acked(&mut self, at: Duration, latency: Duration) {
        self.quickest = self.quickest.min(latency.as_secs_f64());
        let Some(before) = self.last_ack.replace(at) else { return };
        let gap = at.saturating_sub(before).as_secs_f64();
        self.gaps = [self.gaps[1], self.gaps[2], Some(gap)];
        let mut gaps = self.gaps.map(|known| known.unwrap_or(gap));
        gaps.sort_by(f64::total_cmp);
        let needed = ((2.0 * self.quickest / gaps[1]).round() as usize).clamp(MIN_DEPTH, MAX_DEPTH);
        // Without a queue, wide gaps only show that few requests were sent.
        let has_queued = latency.as_secs_f64() > QUEUED * self.quickest;
        self.depth = if has_queued { needed } else { needed.max(self.depth) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The depth after a sender has kept the pipeline full, against a server that takes 150 ms a request.
    fn settled_depth(is_serial: bool) -> usize {
        let (mut pipeline, work) = (Pipeline::new(), Duration::from_millis(150));
        let mut unanswered = std::collections::VecDeque::<(Duration, Duration)>::new();
        for now in (0..5000).map(Duration::from_millis) {
            while let Some((sent, due)) = unanswered.pop_front_if(|(_, due)| *due <= now) {
                pipeline.acked(due, due - sent);
            }
            if unanswered.len() < pipeline.depth {
                let free_at = unanswered.back().filter(|_| is_serial).map_or(now, |(_, due)| *due);
                unanswered.push_back((now, free_at + work));
            }
        }
        pipeline.depth
    }

    #[test]
    fn the_depth_follows_what_the_server_works_on_together() {
        assert_eq!((settled_depth(true), settled_depth(false)), (MIN_DEPTH, MAX_DEPTH));
    }
}
