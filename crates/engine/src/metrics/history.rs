//! A run second by second: the one that is filling, the latest ones, and the timeline of all.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::{Bottleneck, Delays, Interval, Latency, Timeline};

pub(super) const RECENT_SECONDS: usize = 300;
/// The last minute's latencies are kept in slices: six full ones, and the one that is filling.
const SLICE_SECONDS: u64 = 10;
const SLICES: usize = 7;
/// How far back the live bottleneck looks, and the share of that time that it must have taken.
const DELAY_SECONDS: usize = 2;
const DELAY_SHARE: f64 = 0.25;
/// Acks are slow once they have been a tenth short of the sends for this long.
const LAGGING_SECONDS: usize = 3;

#[derive(Clone, Default)]
pub(super) struct Latencies {
    pub ack: Latency,
    pub scheduled: Latency,
}

impl Latencies {
    fn add(&mut self, other: &Self) {
        self.ack.add(&other.ack);
        self.scheduled.add(&other.scheduled);
    }
}

/// Finished parts sit behind `Arc`s, which keeps a copy cheap.
#[derive(Clone, Default)]
pub(super) struct History {
    /// The second that is filling. The next three fields belong to it.
    pub second: Interval,
    /// Rows, and the seconds over which they came due. Those do not line up with this second exactly.
    pub offered: Option<(f64, f64)>,
    pub latencies: Latencies,
    pub delays: Delays,
    slices: VecDeque<Arc<Latencies>>,
    pub recent: Arc<VecDeque<Interval>>,
    recent_delays: VecDeque<Delays>,
    pub timeline: Arc<Timeline>,
}

impl History {
    pub fn close_second(&mut self, now: Duration) {
        let now = now.as_secs_f64();
        let latencies = std::mem::take(&mut self.latencies);
        let mut interval =
            std::mem::replace(&mut self.second, Interval { start: now, ..Interval::default() });
        interval.seconds = now - interval.start;
        let offered = self.offered.take().filter(|(_, over)| *over > 0.0);
        interval.offered = offered.map(|(rows, over)| rows / over * interval.seconds);
        interval.ack = (&latencies.ack).into();
        interval.scheduled = (&latencies.scheduled).into();

        match self.slices.back_mut() {
            Some(slice) if !(interval.start as u64).is_multiple_of(SLICE_SECONDS) => {
                Arc::make_mut(slice).add(&latencies)
            }
            _ => push_bounded(&mut self.slices, Arc::new(latencies), SLICES),
        }
        push_bounded(&mut self.recent_delays, std::mem::take(&mut self.delays), DELAY_SECONDS);
        push_bounded(Arc::make_mut(&mut self.recent), interval.clone(), RECENT_SECONDS);
        Arc::make_mut(&mut self.timeline).push(interval);
    }

    pub fn last_minute(&self) -> Latencies {
        let mut latencies = self.latencies.clone();
        self.slices.iter().for_each(|slice| latencies.add(slice));
        latencies
    }

    pub fn bottleneck(&self, now: Duration) -> Option<Bottleneck> {
        let mut delays = self.delays.clone();
        self.recent_delays.iter().for_each(|second| delays.add(second));
        let seconds = self.recent_delays.len() as f64 + now.as_secs_f64().fract();
        // A server that only buffers holds no row back, and shows in nothing but its acks.
        let lagging = self.recent.iter().rev().take_while(|second| second.acked * 10 < second.sent * 9);
        let slow_acks = (lagging.count() >= LAGGING_SECONDS).then_some(Bottleneck::SlowAcks);
        delays.longest(seconds.max(1.0) * DELAY_SHARE, |_| true).or(slow_acks)
    }
}

fn push_bounded<T>(items: &mut VecDeque<T>, item: T, max: usize) {
    if items.len() == max {
        items.pop_front();
    }
    items.push_back(item);
}
