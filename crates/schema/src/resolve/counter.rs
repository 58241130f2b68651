//! `counter`: a number that only rises.

use super::numbers::{Domain, Number, in_units};
use super::options::{Options, float};
use crate::{Bounds, Counter, Draw};

pub fn read<T: Number + Into<i128>>(options: &mut Options, domain: Domain<T>) -> Option<Draw> {
    options.object("counter", |options| {
        options.need(&["per_second"]);
        let unit = 10_i128.pow(domain.scale.into()) as f64;
        let start = options.range("start", &domain.expected(), |value| domain.read(value).map(T::into));
        let per_second = options.range("per_second", "a number of 0 or more", |value| {
            float(value).filter(|pace| *pace >= 0.0).map(|pace| in_units(pace, unit))
        });
        let zero = Bounds { min: 0.0, max: 0.0 };
        Some(Draw::Counter(Counter {
            start: start.unwrap_or(Bounds { min: 0, max: 0 }),
            per_second: per_second.unwrap_or(zero),
            max: domain.limits.max.into(),
            places: domain.scale,
        }))
    })
}
