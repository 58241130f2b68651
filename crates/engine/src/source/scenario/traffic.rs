//! The share of its peak rate that a table has at each time of the day and the week.

use std::f64::consts::TAU;

use chrono::{DateTime, Datelike, Weekday};

use crate::load::Traffic;
use crate::source::random::Seed;

/// The level is worked out for every quarter of an hour, on which all time zones change, and is straight between.
pub const STEP_MICROS: i64 = 900_000_000;
/// The noise is the mean of two waves, which take a new random height after so many steps: 1.5 and 20 hours.
const NOISE_STEPS: [i64; 2] = [6, 80];

/// From 0 to 1, at the start of this step since the epoch.
pub fn level(traffic: &Traffic, seed: Seed, step: i64) -> f64 {
    let time = DateTime::from_timestamp_micros(step.saturating_mul(STEP_MICROS)).unwrap_or_default();
    let local = traffic.time_zone.local(time);
    let days_from_peak = (local.time() - traffic.peak).as_seconds_f64() / 86_400.0;
    let daily = traffic.low + (1.0 - traffic.low) * (1.0 + libm::cos(TAU * days_from_peak)) / 2.0;
    let weekly = if matches!(local.weekday(), Weekday::Sat | Weekday::Sun) { traffic.weekend } else { 1.0 };
    let noise = NOISE_STEPS.iter().map(|&length| wave(seed, step, length)).sum::<f64>() / 2.0;
    // A busier weekend lowers the other days, so that the peak still bounds the volume.
    daily * weekly / traffic.weekend.max(1.0) * (1.0 - traffic.noise * noise)
}

fn wave(seed: Seed, step: i64, length: i64) -> f64 {
    let height = |index: i64| seed.random(seed.hash((index * 128 + length) as u64)).fraction();
    let (index, progress) = (step.div_euclid(length), step.rem_euclid(length) as f64 / length as f64);
    height(index) + (height(index + 1) - height(index)) * progress * progress * (3.0 - 2.0 * progress)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::load::TimeZone;

    #[test]
    fn the_mean_level_is_that_of_many_weeks() {
        for (low, weekend, noise) in [(0.05, 1.0, 0.0), (0.3, 0.2, 0.5), (0.0, 3.0, 1.0)] {
            let traffic = Traffic {
                peak: Default::default(),
                low,
                weekend,
                noise,
                time_zone: TimeZone::named("Europe/Rome").unwrap(),
            };
            let steps = 200 * 7 * 96;
            let mean = (0..steps).map(|step| level(&traffic, Seed::new(1), step)).sum::<f64>() / steps as f64;
            assert!((mean / traffic.mean_level() - 1.0).abs() < 0.02, "{traffic:?}: {mean}");
        }
    }
}
