//! Gathers one scalar column from JSON text. Numbers are read from their own digits, so none is rounded.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::types::{Decimal128Type, Float32Type, Float64Type};
use arrow_array::{ArrayRef, BooleanArray, LargeBinaryArray, LargeStringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::ArrowError;

use super::well_formed::{self, Malformed};
use crate::schema::{Bounds, DataType, Layout, TimeUnit, literal};
use crate::source::arrays;
use crate::text::excerpt;

/// Counts that are probably seconds or milliseconds: as microseconds they lie in the first four months of 1970.
const AMBIGUOUS_MICROS: Bounds<i64> = Bounds { min: 100_000_000, max: 10_000_000_000_000 };

pub struct Scalars {
    data_type: DataType,
    time_unit: Option<TimeUnit>,
    /// Each value that fits 64 bits (a float as its bits), or else where the value ends in `bytes`.
    slots: Vec<i64>,
    bytes: Vec<u8>,
}

impl Scalars {
    pub fn new(data_type: &DataType, time_unit: Option<TimeUnit>) -> Scalars {
        let data_type = data_type.clone();
        Scalars { data_type, time_unit, slots: Vec::new(), bytes: Vec::new() }
    }

    /// Takes a JSON value other than null. The error is the reason why it does not fit.
    pub fn push_json(&mut self, json: &str) -> Result<(), String> {
        let Some(quoted) = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
            return match self.data_type {
                DataType::String(_) | DataType::Binary => None,
                _ => self.push_value(json),
            }
            .ok_or_else(|| self.rejection(json, json));
        };
        let text = match memchr::memchr(b'\\', quoted.as_bytes()) {
            None => Cow::Borrowed(quoted),
            Some(_) => {
                Cow::Owned(serde_json::from_str(json).map_err(|_| "holds half of a \\u surrogate pair")?)
            }
        };
        // A variant comes as JSON inside a string; any other string is the variant's value itself.
        let pushed = self.push_value(&text).or_else(|| match self.data_type {
            DataType::Variant(_) if well_formed::check(&text) == Err(Malformed::Unreadable) => {
                self.push_value(json)
            }
            _ => None,
        });
        pushed.ok_or_else(|| self.rejection(&text, json))
    }

    pub fn push_key(&mut self, key: &str) -> Result<(), String> {
        self.push_value(key).ok_or_else(|| self.rejection(key, key))
    }

    /// Adds the value behind a null, or a required value that a null parent hides. Arrow sends that too, so a
    /// VARIANT's must be valid JSON.
    pub fn push_placeholder(&mut self, is_required: bool) {
        match self.data_type {
            DataType::Decimal { .. } => self.bytes.extend(0_i128.to_le_bytes()),
            DataType::Variant(_) if is_required => self.bytes.push(b'0'),
            _ => {}
        }
        self.slots.push(self.bytes.len() as i64);
    }

    fn push_value(&mut self, text: &str) -> Option<()> {
        let slot = match &self.data_type {
            DataType::String(width) => {
                let fits =
                    width.limit().is_none_or(|limit| text.len() <= limit || text.chars().count() <= limit);
                fits.then(|| append(&mut self.bytes, text.as_bytes()))?
            }
            DataType::Boolean => text.parse::<bool>().ok()?.into(),
            DataType::Float => text.parse::<f32>().ok().filter(|float| float.is_finite())?.to_bits().into(),
            DataType::Double => {
                text.parse::<f64>().ok().filter(|float| float.is_finite())?.to_bits().cast_signed()
            }
            DataType::Decimal { precision, scale } => {
                let units = literal::scaled(text, *scale)?;
                literal::decimal_bounds(*precision).contains(&units).then_some(())?;
                append(&mut self.bytes, &units.to_le_bytes())
            }
            DataType::Binary => append(&mut self.bytes, &literal::bytes(text)?),
            DataType::Date => self.days(text).filter(|days| literal::DAYS.contains(days))?,
            DataType::Timestamp | DataType::TimestampNtz => {
                self.micros(text).filter(|micros| literal::MICROS.contains(micros))?
            }
            DataType::Variant(_) => {
                well_formed::check(text).ok()?;
                append(&mut self.bytes, text.as_bytes())
            }
            integer => {
                let bounds = integer.integer_bounds()?;
                literal::integer(text).filter(|number| bounds.contains(number))?
            }
        };
        self.slots.push(slot);
        Some(())
    }

    fn days(&self, text: &str) -> Option<i64> {
        let count = literal::integer(text);
        count.filter(|days| literal::DAYS.contains(days)).or_else(|| {
            // pandas writes a date as it does a timestamp.
            let micros = count.and_then(|count| self.time_unit?.micros(count));
            let midnight = micros.filter(|micros| micros % literal::MICROS_PER_DAY == 0);
            midnight.map(|micros| micros / literal::MICROS_PER_DAY).or_else(|| literal::date(text))
        })
    }

    fn micros(&self, text: &str) -> Option<i64> {
        match (literal::integer(text), self.time_unit) {
            (Some(count), Some(unit)) => unit.micros(count),
            (Some(micros), None) => (!AMBIGUOUS_MICROS.contains(&micros)).then_some(micros),
            (None, unit) => literal::timestamp(text).or_else(|| {
                let count = text.parse::<f64>().ok().filter(|count| count.is_finite())?;
                Some((count * (unit?.micros(1_000)? as f64 / 1e3)).round() as i64)
            }),
        }
    }

    /// Why `text` was refused; `json` is how the file spells it.
    #[cold]
    fn rejection(&self, text: &str, json: &str) -> String {
        let shown = excerpt(json, 60);
        let expected = match &self.data_type {
            DataType::Timestamp | DataType::TimestampNtz
                if self.time_unit.is_none() && text.parse::<f64>().is_ok() =>
            {
                return format!(
                    "{shown} does not look like microseconds; say what it counts with --time-unit s|ms|us|ns"
                );
            }
            DataType::Timestamp | DataType::TimestampNtz => {
                "an ISO 8601 time or a count since 1970, within the years 1 to 9999".to_owned()
            }
            DataType::Date => {
                "an ISO 8601 date with no time of day, or days since 1970, within the years 1 to 9999"
                    .to_owned()
            }
            DataType::Boolean => "true or false".to_owned(),
            DataType::Binary => "a base64 string".to_owned(),
            DataType::Variant(_) if well_formed::check(text) == Err(Malformed::RepeatedKey) => {
                return format!("has the same key twice: {shown}");
            }
            DataType::Variant(_) => {
                "JSON with finite numbers and whole \\u surrogate pairs, nested under 128 deep".to_owned()
            }
            DataType::String(width) => match width.limit() {
                Some(limit) => format!("a string of at most {limit} characters"),
                None => "a string".to_owned(),
            },
            DataType::Float | DataType::Double => {
                format!("a finite number that fits {}", self.data_type.sql())
            }
            other => match other.integer_bounds() {
                Some(Bounds { min, max }) => format!("a whole number from {min} to {max}"),
                None => format!("a number that fits {} without rounding", other.sql()),
            },
        };
        format!("expected {expected}, found {shown}")
    }

    fn holds_bytes(&self) -> bool {
        matches!(
            self.data_type,
            DataType::String(_) | DataType::Binary | DataType::Decimal { .. } | DataType::Variant(_)
        )
    }

    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.slots[before] as usize)
    }

    pub fn truncate(&mut self, length: usize) {
        self.slots.truncate(length);
        if self.holds_bytes() {
            self.bytes.truncate(self.start_of(self.slots.len()));
        }
    }

    /// Whether two of the values from `first` on are equal.
    pub fn repeats_from(&self, first: usize) -> bool {
        let value = |index: usize| match self.holds_bytes() {
            true => (0, &self.bytes[self.start_of(index)..self.slots[index] as usize]),
            false => (self.slots[index], &[][..]),
        };
        let mut values: Vec<_> = (first..self.slots.len()).map(value).collect();
        values.sort_unstable();
        values.windows(2).any(|pair| pair[0] == pair[1])
    }

    pub fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef, ArrowError> {
        let (slots, layout) = (&self.slots, Layout::Replayed.data_type(&self.data_type));
        let array: ArrayRef = match self.data_type {
            DataType::Boolean => {
                Arc::new(BooleanArray::new(slots.iter().map(|slot| *slot != 0).collect(), nulls))
            }
            DataType::Float => {
                arrays::converted::<_, Float32Type>(slots, |slot| f32::from_bits(slot as u32), nulls)
            }
            DataType::Double => {
                arrays::converted::<_, Float64Type>(slots, |slot| f64::from_bits(slot as u64), nulls)
            }
            DataType::Decimal { .. } => {
                let units = self.bytes.as_chunks().0.iter().copied().map(i128::from_le_bytes);
                arrays::typed::<Decimal128Type>(units.collect(), &layout, nulls)
            }
            _ if !self.holds_bytes() => arrays::integers(slots.clone(), &layout, nulls),
            _ => {
                let offsets = OffsetBuffer::new(std::iter::once(0).chain(slots.iter().copied()).collect());
                let next = Vec::with_capacity(self.bytes.len());
                let bytes = std::mem::replace(&mut self.bytes, next).into();
                match self.data_type {
                    DataType::Binary => Arc::new(LargeBinaryArray::try_new(offsets, bytes, nulls)?),
                    _ => Arc::new(LargeStringArray::try_new(offsets, bytes, nulls)?),
                }
            }
        };
        self.truncate(0);
        Ok(array)
    }
}

fn append(bytes: &mut Vec<u8>, value: &[u8]) -> i64 {
    bytes.extend_from_slice(value);
    bytes.len() as i64
}
