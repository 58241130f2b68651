//! How long a string, a binary value or a collection is.

use super::numbers::{distribution, reach};
use super::options::Options;
use crate::{Bounds, Length, Shape};

/// Reads `length`, or else its bounds and its distribution. The default of one bound never conflicts with the other.
pub fn read(options: &mut Options, default: Bounds<usize>, max_length: usize) -> Length {
    let read =
        |options: &mut Options, key| options.whole(key, 0, max_length as i64).map(|length| length as usize);
    if let Some(exact) = read(options, "length") {
        options.skip("min_length", "beside `length`");
        options.skip("max_length", "beside `length`");
        options.skip("length_distribution", "beside `length`");
        return Length { min: exact, max: exact, shape: Shape::Uniform };
    }
    let shape = options.object("length_distribution", |it| distribution(it, 1.0)).unwrap_or(Shape::Uniform);
    if matches!(shape, Shape::Zipf { .. }) {
        options.report("length_distribution", "cannot be zipf; use exponential, lognormal or quantiles");
    }
    let held = |length: f64| (length.round() as usize).min(max_length);
    let default = reach(&shape).map_or(default, |(low, high)| Bounds { min: held(low), max: held(high) });
    let (min, max) = match (read(options, "min_length"), read(options, "max_length")) {
        (Some(min), Some(max)) => (min, max),
        (Some(min), None) => (min, default.max.max(min)),
        (None, Some(max)) => (default.min.min(max), max),
        (None, None) => (default.min, default.max),
    };
    if min > max {
        options.report("min_length", format_args!("({min}) is above `max_length` ({max})"));
    }
    Length { min, max, shape }
}
