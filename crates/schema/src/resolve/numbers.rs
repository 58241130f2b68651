//! The options of integers, floats and decimals: bounds, distribution, drift and anomalies.

use arrow_array::types::{Decimal128Type, DecimalType};
use serde_json::Value;
use zerobus_feeder_base::literal;

use super::options::{Options, digits};
use super::quantiles;
use crate::{Anomaly, Bounds, DataType, Numbers, Shape};

/// How many standard deviations of a distribution fit within the bounds that it gets by default.
const STDDEVS: f64 = 6.0;
/// How many means of an exponential distribution do, which leaves out as few values.
const MEANS: f64 = 20.0;

pub trait Number: Copy + PartialOrd {
    fn parse(text: &str, scale: u8) -> Option<Self>;
    fn nearest(number: f64) -> Self;
    fn show(self, scale: u8) -> String;
}

impl Number for i64 {
    fn parse(text: &str, _: u8) -> Option<i64> {
        literal::integer(text)
    }

    fn nearest(number: f64) -> i64 {
        number.round() as i64
    }

    fn show(self, _: u8) -> String {
        self.to_string()
    }
}

impl Number for i128 {
    fn parse(text: &str, scale: u8) -> Option<i128> {
        literal::scaled(text, scale)
    }

    fn nearest(number: f64) -> i128 {
        number.round() as i128
    }

    fn show(self, scale: u8) -> String {
        Decimal128Type::format_decimal(self, Decimal128Type::MAX_PRECISION, scale.cast_signed())
    }
}

impl Number for f64 {
    fn parse(text: &str, _: u8) -> Option<f64> {
        text.parse().ok()
    }

    fn nearest(number: f64) -> f64 {
        number
    }

    fn show(self, _: u8) -> String {
        format!("{self:?}")
    }
}

/// What a numeric type holds, and how its values are written.
pub struct Domain<T> {
    pub limits: Bounds<T>,
    default_max: T,
    pub scale: u8,
    noun: String,
}

impl Domain<i64> {
    pub fn integer(limits: Bounds<i64>) -> Self {
        Domain { limits, default_max: limits.max.min(1_000_000), scale: 0, noun: "a whole number".to_owned() }
    }
}

impl Domain<f64> {
    pub fn float(data_type: &DataType) -> Self {
        // The shortest text of the largest `f32` lies a little above it, and rounds back to it.
        let max = if *data_type == DataType::Float { 3.402_823_5e38 } else { f64::MAX };
        Domain { limits: Bounds { min: -max, max }, default_max: 1.0, scale: 0, noun: "a number".to_owned() }
    }
}

impl Domain<i128> {
    pub fn decimal(precision: u8, scale: u8) -> Self {
        let limits = literal::decimal_bounds(precision);
        let default_max = limits.max.min(10_i128.saturating_pow(u32::from(scale) + 3));
        Domain { limits, default_max, scale, noun: format!("a number of at most {scale} decimal places") }
    }
}

impl<T: Number> Domain<T> {
    pub fn expected(&self) -> String {
        let Bounds { min, max } = self.limits;
        format!("{} from {} to {}", self.noun, min.show(self.scale), max.show(self.scale))
    }

    pub fn read(&self, value: &Value) -> Option<T> {
        T::parse(&digits(value)?, self.scale).filter(|number| self.limits.contains(number))
    }

    pub fn numbers(&self, options: &mut Options) -> Numbers<T> {
        let unit = 10_f64.powi(self.scale.into());
        let shape = if options.has("drift") {
            options.object("drift", |options| drift(options, unit))
        } else {
            options.allow(["drift"]);
            options.object("distribution", |options| distribution(options, unit))
        };
        let shape = shape.unwrap_or(Shape::Uniform);
        let default = self.default_bounds(&shape);
        let bounds = self.bounds(options, default);
        let anomaly = options.object("anomaly", |options| {
            options.need(&["probability", "min", "max"]);
            let bounds = self.bounds(options, self.limits);
            Some(Anomaly { probability: options.probability("probability")?, bounds })
        });
        Numbers { bounds, shape, anomaly }
    }

    fn bounds(&self, options: &mut Options, default: Bounds<T>) -> Bounds<T> {
        let mut bound = |key, default, limit| {
            let fallback = if options.has(key) { limit } else { default };
            options.get(key, &self.expected(), |value| self.read(value)).unwrap_or(fallback)
        };
        let (min, max) =
            (bound("min", default.min, self.limits.min), bound("max", default.max, self.limits.max));
        if min > max {
            let origin = |key| if options.has(key) { "" } else { " by default" };
            let (low, high) = (min.show(self.scale) + origin("min"), max.show(self.scale) + origin("max"));
            options.report("min", format_args!("({low}) is above `max` ({high})"));
        }
        Bounds { min, max }
    }

    /// The type's usual range, widened so that it does not cut off the distribution.
    fn default_bounds(&self, shape: &Shape) -> Bounds<T> {
        let (low, high) = reach(shape).unwrap_or_default();
        let held = |number: f64, min: T, max: T| match T::nearest(number) {
            number if number < min => min,
            number if number > max => max,
            number => number,
        };
        Bounds {
            min: held(low, self.limits.min, T::nearest(0.0)),
            max: held(high, self.default_max, self.limits.max),
        }
    }
}

/// The lowest and the highest of nearly all that a shape gives, unless bounds decide that.
pub fn reach(shape: &Shape) -> Option<(f64, f64)> {
    Some(match *shape {
        Shape::Normal { mean, stddev } => (mean - STDDEVS * stddev, mean + STDDEVS * stddev),
        Shape::LogNormal { median, sigma } => (0.0, median * libm::exp(STDDEVS * sigma)),
        Shape::Exponential { mean } => (0.0, MEANS * mean),
        Shape::Quantiles(ref quantiles) => (*quantiles.values.first()?, *quantiles.values.last()?),
        Shape::Uniform | Shape::Zipf { .. } | Shape::Drift { .. } => return None,
    })
}

/// Reads a distribution's own options. The second argument is as the `unit` of [`distribution`].
type ReadShape = fn(&mut Options, f64) -> Option<Shape>;

const DISTRIBUTIONS: [(&str, ReadShape); 6] = [
    ("normal", |options, unit| {
        options.need(&["mean", "stddev"]);
        let (mean, stddev) = (options.number("mean", "a number", |_| true), options.not_negative("stddev"));
        Some(Shape::Normal { mean: in_units(mean?, unit), stddev: in_units(stddev?, unit) })
    }),
    ("lognormal", |options, unit| {
        options.need(&["median", "sigma"]);
        let (median, sigma) = (options.positive("median"), options.not_negative("sigma"));
        Some(Shape::LogNormal { median: in_units(median?, unit), sigma: sigma? })
    }),
    ("exponential", |options, unit| {
        options.need(&["mean"]);
        Some(Shape::Exponential { mean: in_units(options.positive("mean")?, unit) })
    }),
    ("zipf", |options, _| Some(Shape::Zipf { exponent: options.positive("exponent").unwrap_or(1.0) })),
    ("quantiles", |options, unit| quantiles::read(options, |it| in_units(it, unit)).map(Shape::Quantiles)),
    ("uniform", |_, _| Some(Shape::Uniform)),
];

pub fn distribution_kinds() -> Vec<&'static str> {
    DISTRIBUTIONS.map(|(kind, _)| kind).into()
}

/// Reads a `distribution`. Its figures are multiplied by `unit`, which is 100 for a decimal of two places.
pub fn distribution(options: &mut Options, unit: f64) -> Option<Shape> {
    options.need(&["kind"]);
    let Some(read) = options.keyword("kind", &DISTRIBUTIONS) else {
        options.allow(["mean", "stddev", "median", "sigma", "exponent", "values", "weights"]);
        return None;
    };
    read(options, unit)
}

fn drift(options: &mut Options, unit: f64) -> Option<Shape> {
    options.need(&["period_seconds"]);
    let noise = in_units(options.not_negative("noise").unwrap_or(0.0), unit);
    let period_seconds =
        options.number("period_seconds", "a number of 0.001 or more", |period| period >= 0.001)?;
    Some(Shape::Drift { period_seconds, noise })
}

pub fn in_units(number: f64, unit: f64) -> f64 {
    (number * unit).clamp(f64::MIN, f64::MAX)
}
