//! `min` and `max` on times and dates, which then have nothing to do with the row's time.

use serde_json::Value;
use zerobus_feeder_base::literal::{self, MICROS, MICROS_PER_DAY};

use super::options::{Options, float};
use crate::{Bounds, Draw, Numbers, Shape, TimeUnit};

pub fn evenly(bounds: Bounds<i64>) -> Draw {
    Draw::Integer(Numbers { bounds, shape: Shape::Uniform, anomaly: None })
}

pub fn days(options: &mut Options) -> Option<Bounds<i64>> {
    steps(options, MICROS_PER_DAY)
}

/// The bounds in a unit of time since the epoch.
pub fn counted(options: &mut Options, unit: TimeUnit) -> Option<Bounds<i64>> {
    if unit != TimeUnit::Nanos {
        return steps(options, unit.micros(1)?);
    }
    let micros = steps(options, 1)?;
    if [micros.min, micros.max].iter().any(|end| end.checked_mul(1_000).is_none()) {
        options.report("min", "and `max` must lie in the years 1678 to 2261, which `epoch_nanos` can count");
    }
    Some(Bounds { min: unit.count(micros.min), max: unit.count(micros.max) })
}

/// The first and the last whole step since the epoch that lie within the bounds, if there are bounds.
pub fn steps(options: &mut Options, step_micros: i64) -> Option<Bounds<i64>> {
    // The Python tool ignores numbers here, and so do we.
    let is_given = |key| options.written().get(key).is_some_and(|it| it.is_string() && float(it).is_none());
    if !is_given("min") && !is_given("max") {
        return None;
    }
    options.need(&["min", "max"]);
    for key in ["offset_seconds", "jitter_seconds", "late", "offset_days", "range_days"] {
        options.skip(key, "beside `min` and `max`");
    }
    let read = |value: &Value| literal::timestamp(value.as_str()?.trim()).filter(|it| MICROS.contains(it));
    let expected = r#"a date or a time such as "2026-01-31" or "2026-01-31T12:00:00Z""#;
    let min = options.get("min", expected, read).unwrap_or(MICROS.min);
    let max = options.get("max", expected, read).unwrap_or(MICROS.max);
    let steps = Bounds { min: -(-min).div_euclid(step_micros), max: max.div_euclid(step_micros) };
    if min > max {
        options.report("min", "is later than `max`");
    } else if steps.min > steps.max {
        options.report("min", "and `max` have no value of this column between them; move them apart");
    }
    Some(Bounds { max: steps.max.max(steps.min), ..steps })
}
