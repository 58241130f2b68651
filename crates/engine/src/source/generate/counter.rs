//! `counter`: a number that only rises.
//!
//! Each entity counts at a steady pace of its own, but by a clock that drifts ahead and falls behind. That clock
//! never runs backwards, and it ticks in whole microseconds, so no rounding can make the number fall.

use zerobus_feeder_schema::Counter;

use super::numbers::{ValueRange, truncate};
use super::scalars::{each, number_column};
use super::shapes::{Drift, between};
use super::{Context, FillFn};

const PERIOD_SECONDS: f64 = 600.0;
/// How far the clock may drift without stopping: a level's steepest slope is 1.5 in half a period.
const MAX_DRIFT_MICROS: f64 = 0.99 * PERIOD_SECONDS * 1e6 / 2.0 / 1.5;

pub fn fill(context: Context, counter: Counter) -> FillFn {
    let (seed, entities, origin) = (context.seed, context.entities(), context.siblings.compiler.origin);
    let (drift, paces) = (Drift::new(seed.child("drift"), PERIOD_SECONDS, entities), counter.per_second);
    let units = each(move |cell| {
        let mut entity = cell.of_entity(entities);
        let mut random = entity.random(seed);
        let start = counter.start.uniform(&mut random);
        // A pace at an end of the range would have no room to vary.
        let pace = between(paces, 0.1 + 0.8 * random.fraction());
        let swing = if pace > 0.0 { (pace - paces.min).min(paces.max - pace) / pace } else { 0.0 };
        let mut clock = |time: i64| {
            entity.time = time;
            time.saturating_add((swing * MAX_DRIFT_MICROS * drift.level(&entity)) as i64)
        };
        let elapsed = clock(cell.time.max(origin)).saturating_sub(clock(origin));
        start.saturating_add(truncate(pace * elapsed as f64 / 1e6)).min(counter.max)
    });
    number_column(context, counter.places, units)
}
