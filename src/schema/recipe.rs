//! How a column's values are drawn: the options of a schema file, checked and with defaults filled in.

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
        length: Bounds<usize>,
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
    Binary {
        length: Bounds<usize>,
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
        length: Bounds<usize>,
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
            Draw::Sequence(_) | Draw::TextSequence { .. } => 1,
            Draw::Date { range_days, .. } => count(2 * u64::from(*range_days)),
            Draw::Time(time) | Draw::TimeText(time, _) if time.late.is_none() => {
                count(2 * time.jitter_micros.unsigned_abs())
            }
            _ => usize::MAX,
        }
    }
}

/// Both ends are included, and `min <= max`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds<T> {
    pub min: T,
    pub max: T,
}

impl<T: PartialOrd> Bounds<T> {
    pub fn contains(&self, value: &T) -> bool {
        self.min <= *value && *value <= self.max
    }
}

impl Bounds<f64> {
    /// The ends, moved inwards to `precision` decimal places, in units of the last place. `None` unless there are
    /// such floats and all count them exactly.
    pub fn in_units(self, precision: u8) -> Option<Bounds<i64>> {
        let (scale, exact) = (10u64.pow(precision.into()) as f64, (1u64 << 52) as f64);
        let inward = |end: f64, step: f64| match (end * scale).round_ties_even() {
            units if (units / scale - end) * step < 0.0 => units + step,
            units => units,
        };
        let (min, max) = (inward(self.min, 1.0), inward(self.max, -1.0));
        (-exact < min && min <= max && max < exact).then_some(Bounds { min: min as i64, max: max as i64 })
    }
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
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Uniform,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Uuid,
    Ipv4,
    Ipv6,
    Mac,
    Email,
    Name,
    City,
    Country,
    Url,
    UserAgent,
    Sentence,
    FirstName,
    LastName,
    Phone,
    Company,
    Product,
    Street,
    PostalCode,
    CountryCode,
}

impl Format {
    /// No value of any format is longer.
    pub const MAX_BYTES: usize = 200;
    pub const NAMED: [(&str, Format); 19] = [
        ("uuid", Format::Uuid),
        ("ipv4", Format::Ipv4),
        ("ipv6", Format::Ipv6),
        ("mac", Format::Mac),
        ("email", Format::Email),
        ("name", Format::Name),
        ("city", Format::City),
        ("country", Format::Country),
        ("url", Format::Url),
        ("user_agent", Format::UserAgent),
        ("sentence", Format::Sentence),
        ("first_name", Format::FirstName),
        ("last_name", Format::LastName),
        ("phone", Format::Phone),
        ("company", Format::Company),
        ("product", Format::Product),
        ("street", Format::Street),
        ("postal_code", Format::PostalCode),
        ("country_code", Format::CountryCode),
    ];

    /// What stands for it in a column of so many characters.
    pub fn within(self, max_chars: usize) -> Format {
        if self == Format::Country && max_chars <= 3 { Format::CountryCode } else { self }
    }

    /// Whether it tells something of a person, place or product, and so takes `of`.
    pub fn describes_subject(self) -> bool {
        use Format::*;
        !matches!(self, Uuid | Ipv4 | Ipv6 | Mac | Url | UserAgent | Sentence)
    }

    /// How many unique values it has, and how many characters the longest takes. `None` if it cannot be unique.
    pub fn unique_values(self) -> Option<(u64, usize)> {
        let numbered = 10_u64.pow(12);
        let (count, width) = match self {
            Format::Uuid => (1 << 62, 0),
            Format::Ipv4 => (222 * 256 * 256 * 254, 0),
            Format::Ipv6 => (u64::MAX, 0),
            Format::Mac => (1 << 47, 0),
            Format::Email => (numbered, 50),
            Format::Url | Format::Product => (numbered, 60),
            Format::Phone => (100_000_000, 0),
            Format::Name => (100_000, 25),
            Format::Company => (30_000, 40),
            Format::City => (80, 15),
            Format::Country => (20, 15),
            Format::CountryCode => (20, 0),
            _ => return None,
        };
        Some((count, width.max(self.min_width())))
    }

    /// How many characters a column needs for it. Names and prose may be cut short, but not ids and addresses.
    pub(super) fn min_width(self) -> usize {
        match self {
            Format::Uuid => 36,
            Format::Ipv4 => 15,
            Format::Ipv6 => 39,
            Format::Mac | Format::Phone => 17,
            Format::PostalCode => 9,
            Format::CountryCode => 2,
            _ => 1,
        }
    }
}

/// The row's time, plus `offset_micros`, give or take `jitter_micros`. No span is longer than 200 years.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    pub offset_micros: i64,
    /// Not negative.
    pub jitter_micros: i64,
    pub late: Option<Late>,
    /// Microseconds, unless the column is a BIGINT.
    pub unit: TimeUnit,
}

/// A time in UTC as ISO 8601 text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeText {
    /// `2026-01-31T12:00:00.123Z`
    Timestamp,
    /// `2026-01-31`
    Date,
}

impl TimeText {
    pub(super) const NAMED: [(&str, TimeText); 2] =
        [("iso_timestamp", TimeText::Timestamp), ("iso_date", TimeText::Date)];

    pub fn length(self) -> usize {
        match self {
            TimeText::Timestamp => 24,
            TimeText::Date => 10,
        }
    }

    /// The shortest time that changes the text.
    pub fn step_micros(self) -> i64 {
        match self {
            TimeText::Timestamp => 1_000,
            TimeText::Date => super::literal::MICROS_PER_DAY,
        }
    }
}

/// With this probability the time is moved into the past, by anything up to `micros` (positive).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Late {
    pub probability: f64,
    pub micros: i64,
}

/// What an integer that counts time since the epoch counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum TimeUnit {
    #[value(name = "s")]
    Seconds,
    #[value(name = "ms")]
    Millis,
    #[value(name = "us")]
    Micros,
    #[value(name = "ns")]
    Nanos,
}

impl TimeUnit {
    /// An instant in microseconds, counted in this unit.
    pub fn count(self, micros: i64) -> i64 {
        match self {
            TimeUnit::Seconds => micros.div_euclid(1_000_000),
            TimeUnit::Millis => micros.div_euclid(1_000),
            TimeUnit::Micros => micros,
            TimeUnit::Nanos => micros.saturating_mul(1_000),
        }
    }

    /// A count of this unit in microseconds, if that fits.
    pub fn micros(self, count: i64) -> Option<i64> {
        match self {
            TimeUnit::Seconds => count.checked_mul(1_000_000),
            TimeUnit::Millis => count.checked_mul(1_000),
            TimeUnit::Micros => Some(count),
            TimeUnit::Nanos => Some(count.div_euclid(1_000)),
        }
    }
}
