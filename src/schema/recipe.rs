//! How a column's values are drawn: the options of a schema file, checked and with defaults filled in.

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
    Boolean {
        true_probability: f64,
    },
    /// The four integer types.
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
    },
    Binary {
        length: Bounds<usize>,
    },
    /// Both timestamp types, and BIGINT.
    Time(Time),
    /// Strings that have room for the form.
    TimeText(Time, TimeText),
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
    /// At most how many different values one row can get from it, as the keys of a map.
    pub fn max_distinct(&self) -> usize {
        let count = |width: u64| usize::try_from(width).unwrap_or(usize::MAX).saturating_add(1);
        match self {
            Draw::Boolean { .. } => 2,
            Draw::Choices(choices) => choices.count(),
            Draw::Integer(numbers) if numbers.anomaly.is_none() => {
                count(numbers.bounds.max.abs_diff(numbers.bounds.min))
            }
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
}

impl Format {
    /// No value of any format is longer.
    pub const MAX_BYTES: usize = 200;
    pub(super) const NAMED: [(&str, Format); 11] = [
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
    ];

    /// How many characters a column needs for it. Names and prose may be cut short, but not ids and addresses.
    pub(super) fn min_width(self) -> usize {
        match self {
            Format::Uuid => 36,
            Format::Ipv4 => 15,
            Format::Ipv6 => 39,
            Format::Mac => 17,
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
