//! What each service measures. Sums and histograms cover the last few seconds only, so they need no history.

use std::f64::consts::TAU;

use zerobus_feeder_schema::otel::Signal;

use super::event::{BUCKETS, ShopEvent};
use super::shop::ShopService;
use crate::source::random::Random;

pub const METRICS: usize = 5;
const INTERVAL_NANOS: i64 = 10_000_000_000;
/// The load rises and falls over this long, which gives a chart something to show.
const WAVE_NANOS: i64 = 300_000_000_000;

/// Each bucket's share of the requests, and a typical duration in it.
const SPREAD: [(f64, f64); BUCKETS] = [
    (0.04, 3.5),
    (0.10, 7.5),
    (0.24, 17.0),
    (0.28, 37.0),
    (0.19, 72.0),
    (0.10, 160.0),
    (0.035, 350.0),
    (0.01, 700.0),
    (0.005, 1500.0),
];

/// A data point of the service's metric number `metric`, which wraps around.
pub fn data_point(service: &'static ShopService, metric: usize, time: i64, random: &mut Random) -> ShopEvent {
    let phase = time.rem_euclid(WAVE_NANOS) as f64 / WAVE_NANOS as f64 + service.load;
    let load = service.load * (0.75 + 0.2 * libm::sin(TAU * phase) + 0.1 * random.fraction());
    let requests = 2_000.0 * load;
    let point = |kind, name, unit, value: f64| ShopEvent {
        kind: Some(kind),
        name: Some(name),
        unit: Some(unit),
        value: Some(value),
        duration_nanos: (kind != "gauge").then_some(INTERVAL_NANOS),
        ..ShopEvent::new(Signal::Metrics, service, time)
    };
    let whole = |value: f64| value as i64 as f64;
    match metric % METRICS {
        0 => point("gauge", "process.cpu.utilization", "1", whole(load * 1_000.0) / 1_000.0),
        1 => point("gauge", "shop.memory.used", "By", whole(2e8 + 6e8 * load)),
        2 => point("sum", "shop.requests", "{request}", whole(requests)),
        3 => point("sum", "shop.errors", "{error}", whole(requests * 0.04 * random.fraction())),
        _ => {
            let counts = SPREAD.map(|(share, _)| (requests * share * (0.8 + 0.4 * random.fraction())) as i64);
            let sum = counts.iter().zip(SPREAD).map(|(&count, (_, typical))| count as f64 * typical).sum();
            let histogram = point("histogram", "shop.request.duration", "ms", sum);
            ShopEvent { bucket_counts: Some(counts), ..histogram }
        }
    }
}
