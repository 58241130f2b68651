//! The spans, logs and metrics of a small web shop, one event a row.
//!
//! Each three consecutive events are a span, a log record written within it, and a data point of its service.
//! Five such triples make a trace, which is derived whole from its number, so no event needs another.

mod event;
mod measures;
mod shop;
mod trace;

use arrow_array::RecordBatch;
use event::ShopEvent;
use shop::SPANS_PER_TRACE;
use trace::Trace;
use zerobus_feeder_schema::otel::Signal;

use super::random::Seed;
use super::{Generate, Rows, SharedTime};

const SIGNALS: u64 = Signal::ALL.len() as u64;
const EVENTS_PER_TRACE: u64 = SIGNALS * SPANS_PER_TRACE as u64;

pub struct Telemetry {
    seed: Seed,
}

impl Telemetry {
    pub fn new(seed: u64) -> Self {
        Self { seed: Seed::new(seed).child("telemetry") }
    }
}

impl Generate for Telemetry {
    fn generate(&self, rows: &Rows) -> RecordBatch {
        let mut latest: Option<Trace> = None;
        let event = |(number, time): (u64, i64)| {
            let (trace_number, index) =
                (number / EVENTS_PER_TRACE, (number / SIGNALS) as usize % SPANS_PER_TRACE);
            latest.take_if(|trace| trace.number != trace_number);
            let trace = latest.get_or_insert_with(|| Trace::new(self.seed, trace_number));
            let nanos = time.saturating_mul(1_000);
            match signal(number) {
                Signal::Spans => trace.span(index, nanos),
                Signal::Logs => trace.log(index, nanos),
                Signal::Metrics => trace.data_point(index, nanos),
            }
        };
        ShopEvent::batch(&rows.iter().map(event).collect::<Vec<_>>())
    }

    /// A span can only lie inside its parent if both count from the same instant. A data point belongs to no
    /// span, so it tells when it was made, and table latency is measured by that.
    fn shared_time(&self) -> Option<SharedTime> {
        Some(SharedTime { rows: EVENTS_PER_TRACE, applies_to: |number| signal(number) != Signal::Metrics })
    }
}

/// The signal of an event. A plain rotation would give one of three shards all the spans, so each triple is
/// rotated by its number times the golden ratio, which spreads evenly for any count of shards.
fn signal(number: u64) -> Signal {
    let fraction = (number / SIGNALS).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    Signal::ALL[((number % SIGNALS + ((fraction * SIGNALS) >> 32)) % SIGNALS) as usize]
}
