//! Reads and rewrites the options that were picked so far. Numbers and times count units of their last place.

use arrow_array::types::{Decimal128Type, DecimalType};
use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::{Value, json};
use zerobus_feeder_base::literal::{self, DAYS, MICROS, MICROS_PER_DAY};

use crate::json::SAFE_DIGITS;
use crate::{Bounds, Column, DataType};

/// The places to which the bounds of a FLOAT or a DOUBLE are kept.
const FLOAT_PLACES: u8 = 4;

pub type Range = Bounds<i128>;

pub fn format(column: &Column) -> &str {
    column.options.get("format").and_then(Value::as_str).unwrap_or_default()
}

pub fn has(column: &Column, option: &str) -> bool {
    column.options.contains_key(option)
}

/// Puts `options` in place of those that say how the values are drawn.
pub fn replace(column: &mut Column, options: Value) {
    column.options.retain(|key, _| key == "comment" || key == "unique");
    column.set(options);
}

/// How a type's values are counted.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Places(u8),
    Days,
    Micros,
}

impl Scale {
    /// With all that the type holds.
    pub fn of(data_type: &DataType) -> Option<(Scale, Range)> {
        let wide = |bounds: Bounds<i64>| Range { min: bounds.min.into(), max: bounds.max.into() };
        Some(match *data_type {
            DataType::Float | DataType::Double => (Scale::Places(FLOAT_PLACES), literal::decimal_bounds(38)),
            DataType::Decimal { precision, scale } => {
                (Scale::Places(scale), literal::decimal_bounds(precision))
            }
            DataType::Date => (Scale::Days, wide(DAYS)),
            DataType::Timestamp | DataType::TimestampNtz => (Scale::Micros, wide(MICROS)),
            _ => (Scale::Places(0), wide(data_type.integer_bounds()?)),
        })
    }

    pub fn parse(self, text: &str) -> Option<i128> {
        match self {
            Scale::Places(places) => literal::scaled(text, places),
            Scale::Days => literal::date(text).map(i128::from),
            Scale::Micros => literal::timestamp(text).map(i128::from),
        }
    }

    pub fn read(self, value: &Value) -> Option<i128> {
        self.parse(&value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// As a schema file has it.
    pub fn write(self, units: i128) -> Value {
        let time = |micros: i128| DateTime::from_timestamp_micros(micros as i64).unwrap_or_default();
        match self {
            Scale::Days => time(units * i128::from(MICROS_PER_DAY)).date_naive().to_string().into(),
            Scale::Micros => time(units).to_rfc3339_opts(SecondsFormat::AutoSi, true).into(),
            Scale::Places(places) => {
                let text = Decimal128Type::format_decimal(
                    units,
                    Decimal128Type::MAX_PRECISION,
                    places.cast_signed(),
                );
                let text = if places > 0 { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
                text.parse().ok().filter(|_| text.len() <= SAFE_DIGITS).unwrap_or_else(|| text.into())
            }
        }
    }

    /// How wide a range should be that takes the place of `usual`.
    pub fn span(self, usual: Range) -> i128 {
        match self {
            Scale::Places(_) => usual.max.saturating_sub(usual.min),
            Scale::Days => 365,
            Scale::Micros => 365 * i128::from(MICROS_PER_DAY),
        }
    }

    /// So many of the type's own whole numbers.
    pub fn whole(self, count: i64) -> i128 {
        let places = if let Scale::Places(places) = self { places } else { 0 };
        10_i128.pow(places.into()).saturating_mul(count.into())
    }
}

pub fn overlap(one: Range, other: Range) -> Option<Range> {
    Some(Range { min: one.min.max(other.min), max: one.max.min(other.max) }).filter(|it| it.min <= it.max)
}

/// The values of a column that is drawn evenly between two ends, be they its own or its type's defaults.
pub fn even(column: &Column) -> Option<Range> {
    let (scale, limits) = Scale::of(&column.data_type)?;
    let end = |key| scale.read(column.options.get(key)?);
    let default_max = match column.data_type {
        _ if ["format", "sequence", "choices", "expr"].iter().any(|option| has(column, option)) => {
            return None;
        }
        _ if let (Some(min), Some(max)) = (end("min"), end("max")) => return Some(Range { min, max }),
        DataType::Date | DataType::Timestamp | DataType::TimestampNtz => return None,
        DataType::Float | DataType::Double => 1,
        DataType::Decimal { .. } => 1_000,
        _ => 1_000_000,
    };
    overlap(Range { min: 0, max: scale.whole(default_max) }, limits)
}

/// Draws the column evenly from `range`, which its type holds.
pub fn set(column: &mut Column, scale: Scale, range: Range) {
    let mut options = json!({"min": scale.write(range.min), "max": scale.write(range.max)});
    if matches!(column.data_type, DataType::Float | DataType::Double) {
        let is_narrow = range.max.saturating_sub(range.min) <= scale.whole(1);
        options["precision"] = json!(if is_narrow { FLOAT_PLACES } else { 2 });
    }
    replace(column, options);
}

/// Whether the column holds the row's day (true) or its time (false), give or take an offset.
pub fn follows_by_day(column: &Column) -> Option<bool> {
    match (&column.data_type, format(column)) {
        _ if has(column, "choices") || has(column, "min") => None,
        (DataType::Date, _) | (_, "iso_date") => Some(true),
        (DataType::Timestamp | DataType::TimestampNtz, _) | (_, "iso_timestamp") => Some(false),
        (_, format) => format.starts_with("epoch_").then_some(false),
    }
}

/// The values that a column with a `format`, or one that follows the row's time, gets in a run that starts now.
pub fn natural(column: &Column, scale: Scale) -> Option<Range> {
    let micros_to_units: fn(i128) -> i128 = match (scale, format(column)) {
        (_, "latitude") => return Some(Range { min: scale.whole(-90), max: scale.whole(90) }),
        (_, "longitude") => return Some(Range { min: scale.whole(-180), max: scale.whole(180) }),
        (Scale::Days, _) => |micros| micros / i128::from(MICROS_PER_DAY),
        (Scale::Micros, _) | (_, "epoch_micros") => |micros| micros,
        (_, "epoch_seconds") => |micros| micros / 1_000_000,
        (_, "epoch_millis") => |micros| micros / 1_000,
        (_, "epoch_nanos") => |micros| micros * 1_000,
        _ => return None,
    };
    follows_by_day(column)?;
    let micros = |days, seconds| {
        let option = |key| column.options.get(key).and_then(Value::as_i64).unwrap_or(0);
        option(days) * MICROS_PER_DAY + option(seconds) * 1_000_000
    };
    let middle = Utc::now().timestamp_micros() + micros("offset_days", "offset_seconds");
    let spread = micros("range_days", "jitter_seconds");
    let [min, max] = [middle - spread, middle + spread + MICROS_PER_DAY]
        .map(|micros| micros_to_units(micros.into()).saturating_mul(scale.whole(1)));
    Some(Range { min, max })
}
