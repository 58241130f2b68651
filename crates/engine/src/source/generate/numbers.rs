//! Integers, floats and decimals: a distribution, clamped to a range of the type's own values.

use zerobus_feeder_schema::{Bounds, Numbers, Shape};

use super::quantiles::Steps;
use super::scalars::{decimal_column, each, float_column, integer_column};
use super::shapes::{Drift, Zipf, between, log_normal};
use super::{Context, DrawFn, FillFn};
use crate::source::random::Random;

pub fn integers(context: Context, numbers: &Numbers<i64>) -> FillFn {
    integer_column(context, sampler(context, numbers, |bounds: Bounds<i64>| bounds))
}

pub fn floats(context: Context, numbers: &Numbers<f64>, precision: u8) -> FillFn {
    float_column(context, sampler(context, numbers, |bounds| Rounded::new(bounds, precision)))
}

pub fn decimals(context: Context, numbers: &Numbers<i128>) -> FillFn {
    decimal_column(context, sampler(context, numbers, |bounds: Bounds<i128>| bounds))
}

pub fn evenly(context: Context, bounds: Bounds<i64>) -> DrawFn<Vec<i64>> {
    shaped(context, &Shape::Uniform, bounds)
}

fn sampler<R: ValueRange>(
    context: Context,
    numbers: &Numbers<R::Value>,
    range: impl Fn(Bounds<R::Value>) -> R,
) -> DrawFn<Vec<R::Value>> {
    let usual = shaped(context, &numbers.shape, range(numbers.bounds));
    let Some(anomaly) = numbers.anomaly else { return usual };
    let (seed, probability, outliers) =
        (context.seed.child("anomaly"), anomaly.probability, range(anomaly.bounds));
    Box::new(move |cells| {
        let mut values = usual(cells);
        for (value, cell) in values.iter_mut().zip(cells) {
            let mut random = cell.random(seed);
            if random.chance(probability) {
                *value = outliers.uniform(&mut random);
            }
        }
        values
    })
}

pub fn shaped<R: ValueRange>(context: Context, shape: &Shape, range: R) -> DrawFn<Vec<R::Value>> {
    let seed = context.seed;
    match *shape {
        Shape::Uniform => each(move |cell| range.uniform(&mut cell.random(seed))),
        Shape::Normal { mean, stddev } => {
            each(move |cell| range.nearest(mean + stddev * cell.random(seed).normal()))
        }
        Shape::LogNormal { median, sigma } => {
            each(move |cell| range.nearest(log_normal(median, sigma, &mut cell.random(seed))))
        }
        Shape::Exponential { mean } => {
            each(move |cell| range.nearest(mean * cell.random(seed).exponential()))
        }
        Shape::Quantiles(ref quantiles) => {
            let steps = Steps::new(quantiles);
            each(move |cell| range.nearest(steps.draw(&mut cell.random(seed))))
        }
        Shape::Zipf { exponent } => {
            let zipf = Zipf::new((range.width() + 1.0) as u64, exponent);
            each(move |cell| range.above_min(zipf.rank(&mut cell.random(seed))))
        }
        Shape::Drift { period_seconds, noise } => {
            let drift = Drift::new(seed.child("drift"), period_seconds, context.entities());
            each(move |cell| {
                let deviation = noise * (2.0 * cell.random(seed).fraction() - 1.0);
                range.nearest(between(range.ends(), drift.level(cell)) + deviation)
            })
        }
    }
}

/// The values that a column may take.
pub trait ValueRange: Copy + Send + Sync + 'static {
    type Value: Copy + Default + 'static;

    fn uniform(self, random: &mut Random) -> Self::Value;
    fn nearest(self, real: f64) -> Self::Value;
    /// The minimum plus `steps`, clamped to the range.
    fn above_min(self, steps: u64) -> Self::Value;
    fn ends(self) -> Bounds<f64>;
    fn width(self) -> f64;
}

/// From here on a float has no fraction, so adding it rounds one off.
const WHOLE: f64 = (1u64 << 52) as f64;

/// Rounds to the nearest whole number. `f64::round` is a call on processors without SSE 4.1.
#[inline(always)]
pub fn round(real: f64) -> f64 {
    let shift = WHOLE.copysign(real);
    if real.abs() < WHOLE { real + shift - shift } else { real }
}

/// As `real as i128`, which is a slow call.
#[inline(always)]
pub fn truncate(real: f64) -> i128 {
    #[inline(never)]
    fn wide(real: f64) -> i128 {
        real as i128
    }
    if real.abs() < 1e18 { i128::from(real as i64) } else { wide(real) }
}

impl ValueRange for Bounds<i64> {
    type Value = i64;

    #[inline(always)]
    fn uniform(self, random: &mut Random) -> i64 {
        self.min.wrapping_add_unsigned(random.up_to(self.max.abs_diff(self.min)))
    }

    #[inline(always)]
    fn nearest(self, real: f64) -> i64 {
        (round(real) as i64).clamp(self.min, self.max)
    }

    fn above_min(self, steps: u64) -> i64 {
        self.min.saturating_add_unsigned(steps).min(self.max)
    }

    fn ends(self) -> Bounds<f64> {
        Bounds { min: self.min as f64, max: self.max as f64 }
    }

    fn width(self) -> f64 {
        self.max.abs_diff(self.min) as f64
    }
}

impl ValueRange for Bounds<i128> {
    type Value = i128;

    #[inline(always)]
    fn uniform(self, random: &mut Random) -> i128 {
        let width = self.max.abs_diff(self.min);
        if let Ok(width) = u64::try_from(width) {
            return self.min + i128::from(random.up_to(width));
        }
        loop {
            let steps = u128::from(random.up_to((width >> 64) as u64)) << 64 | u128::from(random.word());
            if steps <= width {
                return self.min.wrapping_add_unsigned(steps);
            }
        }
    }

    #[inline(always)]
    fn nearest(self, real: f64) -> i128 {
        truncate(round(real)).clamp(self.min, self.max)
    }

    fn above_min(self, steps: u64) -> i128 {
        (self.min + i128::from(steps)).min(self.max)
    }

    fn ends(self) -> Bounds<f64> {
        Bounds { min: self.min as f64, max: self.max as f64 }
    }

    fn width(self) -> f64 {
        self.max.abs_diff(self.min) as f64
    }
}

/// The floats within some bounds that have a given number of decimal places.
#[derive(Clone, Copy)]
struct Rounded {
    ends: Bounds<f64>,
    /// Ten to the number of places.
    scale: f64,
    /// The ends in units of the last place, if there are such floats and all count them exactly.
    units: Option<Bounds<i64>>,
}

impl Rounded {
    fn new(bounds: Bounds<f64>, precision: u8) -> Self {
        let scale = 10u64.pow(precision.into()) as f64;
        let units = bounds.in_units(precision);
        // Where the two conflict, the bounds matter more than the places.
        let ends =
            units.map_or(bounds, |it| Bounds { min: it.min as f64 / scale, max: it.max as f64 / scale });
        Self { ends, scale, units }
    }
}

impl ValueRange for Rounded {
    type Value = f64;

    #[inline(always)]
    fn uniform(self, random: &mut Random) -> f64 {
        match self.units {
            Some(units) => units.uniform(random) as f64 / self.scale,
            None => self.nearest(between(self.ends, random.fraction())),
        }
    }

    #[inline(always)]
    fn nearest(self, real: f64) -> f64 {
        let units = real * self.scale;
        let rounded = if units.abs() < WHOLE { round(units) / self.scale } else { real };
        rounded.clamp(self.ends.min, self.ends.max)
    }

    fn above_min(self, steps: u64) -> f64 {
        self.nearest(self.ends.min + steps as f64)
    }

    fn ends(self) -> Bounds<f64> {
        self.ends
    }

    fn width(self) -> f64 {
        self.ends.max - self.ends.min
    }
}
