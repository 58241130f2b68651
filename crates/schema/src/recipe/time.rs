//! Times that follow the row's time, and the forms in which a column holds one.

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
    pub(crate) const NAMED: [(&str, TimeText); 2] =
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
            TimeText::Date => zerobus_feeder_base::literal::MICROS_PER_DAY,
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
    pub const ALL: [TimeUnit; 4] = [TimeUnit::Seconds, TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos];

    /// The `format` of a BIGINT that counts in it.
    pub fn epoch_format(self) -> &'static str {
        ["epoch_seconds", "epoch_millis", "epoch_micros", "epoch_nanos"][self as usize]
    }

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
