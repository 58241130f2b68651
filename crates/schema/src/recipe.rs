//! How a column's values are drawn: the options of a schema file, checked and with defaults filled in.

mod format;
mod time;

use std::sync::Arc;

pub use format::Format;
pub use time::{Late, Time, TimeText, TimeUnit};
pub use zerobus_feeder_base::Bounds;

use super::{Formula, Pattern};

#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// 0 to 1. It is 0 for a required column, an array's element, and a map's key and value.
    pub null_probability: f64,
    /// Draw from the entity's number in place of the row's, here and in everything nested below.
    pub per_entity: bool,
    pub draw: Draw,
}

/// How a value is drawn. Each kind occurs only with the types that it names, and stays within the type.
#[derive(Clone, Debug, PartialEq)]
pub enum Draw {
    /// Any scalar type.
    Choices(Choices),
    /// Any type. The chosen recipe decides everything, nulls included.
    Cases(Cases),
    /// Any type: `expr` or `references`. It may give nulls whatever the column allows.
    Formula(Formula),
    Boolean {
        true_probability: f64,
    },
    /// The four integer types; and dates and times between `min` and `max`, counted as the type counts them.
    Integer(Numbers<i64>),
    /// FLOAT and DOUBLE, rounded to `precision` decimal places (0 to 17) and still within the bounds.
    /// The distance between the bounds may exceed `f64::MAX`.
    Float {
        numbers: Numbers<f64>,
        precision: u8,
    },
    /// Every figure, the shape's too, counts units of the last decimal place: 1.50 in DECIMAL(5,2) is 150.
    Decimal(Numbers<i128>),
    /// The four integer types. It wraps around at the ends of the type.
    Sequence(Sequence),
    /// Strings: `prefix`, then the number, padded with zeros to `digits`. Leading digits that would make it
    /// wider than the column are left out.
    TextSequence {
        prefix: String,
        sequence: Sequence,
        digits: usize,
    },
    /// Strings: `prefix`, then `length` characters of `alphabet`, which is not empty and need not be ASCII.
    Text {
        prefix: String,
        length: Length,
        alphabet: Vec<char>,
    },
    /// Strings: `prefix`, then a value of the format, cut to the column's width.
    Formatted {
        prefix: String,
        format: Format,
        /// The label, in lower case, of the person, place or product that it describes.
        of: Option<String>,
    },
    /// FLOAT, DOUBLE and decimals that have room for it: degrees near a city, to `places` decimal places.
    Coordinate {
        axis: Axis,
        places: u8,
        of: Option<String>,
    },
    /// Strings that have room for it.
    Pattern(Pattern),
    /// Integers, floats and decimals.
    Counter(Counter),
    /// Structs. Their fields that [`Route::FIELDS`] names are FLOAT or DOUBLE, and their own recipes do not count.
    Route(Route),
    /// A different value of `draw` for each row or entity numbered below `count`. It is in no collection.
    Unique {
        draw: Box<Draw>,
        count: u64,
    },
    /// Scalars: one of `parts`, none of which is a mix. Each has a weight, as [`Choices`] do.
    Mix {
        parts: Vec<Draw>,
        weights: Vec<f64>,
    },
    /// Scalars: what `draw`, which does not change with time, gives one of the rows that `picks` counts from 1.
    Pool {
        draw: Box<Draw>,
        picks: Numbers<i64>,
    },
    Binary {
        length: Length,
    },
    /// Both timestamp types, and BIGINT.
    Time(Time),
    /// Strings that have room for the form.
    TimeText(Time, TimeText),
    /// As `TimeText`, but any time within these bounds, which count the form's [`TimeText::step_micros`].
    TimeTextWithin(Bounds<i64>, TimeText),
    /// The row's day in UTC, plus `offset_days`, give or take `range_days`.
    Date {
        offset_days: i32,
        range_days: u32,
    },
    /// Arrays and maps. A map's keys must come out distinct, even if that leaves it shorter than `length.min`.
    Collection {
        length: Length,
    },
    /// Structs and variants, whose fields have recipes of their own.
    Fields,
}

impl Draw {
    /// What it draws, whether or not that is unique.
    pub fn plain(&self) -> &Draw {
        if let Draw::Unique { draw, .. } = self { draw } else { self }
    }

    /// The label of its `of`.
    pub fn label(&self) -> Option<&str> {
        match self.plain() {
            Draw::Formatted { of, .. } | Draw::Coordinate { of, .. } => of.as_deref(),
            _ => None,
        }
    }

    /// At most how many different values one row can get from it, as the keys of a map.
    pub fn max_distinct(&self) -> usize {
        let count = |width: u64| usize::try_from(width).unwrap_or(usize::MAX).saturating_add(1);
        match self {
            Draw::Boolean { .. } => 2,
            Draw::Choices(choices) => choices.count(),
            Draw::Integer(numbers) if numbers.anomaly.is_none() => {
                count(numbers.bounds.max.abs_diff(numbers.bounds.min))
            }
            Draw::TimeTextWithin(bounds, _) => count(bounds.max.abs_diff(bounds.min)),
            Draw::Pattern(pattern) => count(pattern.count() - 1),
            Draw::Pool { picks, .. } => count(picks.bounds.max.abs_diff(1)),
            Draw::Sequence(_) | Draw::TextSequence { .. } => 1,
            Draw::Date { range_days, .. } => count(2 * u64::from(*range_days)),
            Draw::Time(time) | Draw::TimeText(time, _) if time.late.is_none() => {
                count(2 * time.jitter_micros.unsigned_abs())
            }
            _ => usize::MAX,
        }
    }
}

/// Of a string, a binary value or a collection. Both ends are included, and `min <= max`.
#[derive(Clone, Debug, PartialEq)]
pub struct Length {
    pub min: usize,
    pub max: usize,
    /// Neither Zipf nor drift.
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choices {
    /// At least one.
    pub values: Values,
    /// One for each value: finite, not negative, with a positive and finite sum. `None` means equally likely.
    pub weights: Option<Vec<f64>>,
}

impl Choices {
    pub fn count(&self) -> usize {
        match &self.values {
            Values::Booleans(values) => values.len(),
            Values::Integers(values) => values.len(),
            Values::Floats(values) => values.len(),
            Values::Decimals(values) => values.len(),
            Values::Texts(values) => values.len(),
            Values::Bytes(values) => values.len(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Booleans(Vec<bool>),
    /// Integers; dates as days and timestamps as microseconds since the epoch.
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    /// In units of the last decimal place.
    Decimals(Vec<i128>),
    Texts(Vec<String>),
    Bytes(Vec<Vec<u8>>),
}

impl Values {
    /// Where each of these stands among `others`.
    pub fn positions_in(&self, others: &Values) -> Vec<Option<usize>> {
        fn positions<T: PartialEq>(values: &[T], others: &[T]) -> Vec<Option<usize>> {
            if values == others {
                return (0..values.len()).map(Some).collect();
            }
            values.iter().map(|value| others.iter().position(|other| other == value)).collect()
        }
        match (self, others) {
            (Values::Booleans(values), Values::Booleans(others)) => positions(values, others),
            (Values::Integers(values), Values::Integers(others)) => positions(values, others),
            (Values::Floats(values), Values::Floats(others)) => positions(values, others),
            (Values::Decimals(values), Values::Decimals(others)) => positions(values, others),
            (Values::Texts(values), Values::Texts(others)) => positions(values, others),
            (Values::Bytes(values), Values::Bytes(others)) => positions(values, others),
            _ => Vec::new(),
        }
    }
}

/// A recipe that depends on what another column drew for the same row. No recipe in it has cases itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Cases {
    /// A sibling that draws [`Draw::Choices`]; see [`super::Column::position`]. It may stand before or after
    /// this column, because the target table decides the order.
    pub column: String,
    /// The recipes that differ from `otherwise`.
    pub recipes: Vec<Recipe>,
    /// For each choice of `column`, in order, an index into `recipes`; `None` means `otherwise`.
    pub by_choice: Vec<Option<usize>>,
    /// Also applies when `column` is null.
    pub otherwise: Box<Recipe>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Numbers<T> {
    pub bounds: Bounds<T>,
    pub shape: Shape,
    pub anomaly: Option<Anomaly<T>>,
}

/// How numbers spread. Whatever the shape gives is held within the bounds. Every figure is finite.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Uniform,
    Quantiles(Quantiles),
    /// `stddev` is not negative.
    Normal {
        mean: f64,
        stddev: f64,
    },
    /// `median` is positive, and `sigma` is not negative.
    LogNormal {
        median: f64,
        sigma: f64,
    },
    /// `mean` is positive.
    Exponential {
        mean: f64,
    },
    /// `min` is the most frequent value, `min + 1` the second, and so on. `exponent` is positive.
    Zipf {
        exponent: f64,
    },
    /// Wanders smoothly with the row's time, separately for each entity. `period_seconds` is positive;
    /// `noise` is how far a single value may stray from the curve, in the column's own units.
    Drift {
        period_seconds: f64,
        noise: f64,
    },
}

/// Steps from each value to the next, within each of which numbers spread evenly.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantiles {
    /// At least two, in order.
    pub values: Arc<[f64]>,
    /// One for each step, as those of [`Choices`].
    pub weights: Arc<[f64]>,
}

/// With this probability the value is drawn evenly from these bounds instead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Anomaly<T> {
    pub probability: f64,
    pub bounds: Bounds<T>,
}

/// `start + n * step`, for row or entity n.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sequence {
    pub start: i64,
    pub step: i64,
}

/// A number that only rises. Every figure counts units of the last of `places` decimal places.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counter {
    pub start: Bounds<i128>,
    /// Not negative.
    pub per_second: Bounds<f64>,
    /// The end of the type, where it stays.
    pub max: i128,
    pub places: u8,
}

/// Journeys within a circle that keeps clear of the poles. Speeds are not negative, and the highest is positive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Route {
    pub latitude: f64,
    pub longitude: f64,
    pub radius_km: f64,
    pub speed_kmh: Bounds<f64>,
}

impl Route {
    pub const FIELDS: [&str; 5] = ["lat", "lon", "speed_kmh", "heading", "distance_km"];
    /// Of latitude, on a sphere of the Earth's mean radius.
    pub const KM_PER_DEGREE: f64 = 111.195;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Latitude,
    Longitude,
}
