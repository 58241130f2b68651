//! Gathers one scalar column from text. Numbers are read from their own digits, so none is rounded.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::types::{Decimal128Type, Float32Type, Float64Type};
use arrow_array::{ArrayRef, BooleanArray, LargeBinaryArray, LargeStringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::ArrowError;
use zerobus_feeder_base::literal;
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_schema::{Bounds, Column, DataType, Draw, Layout, TimeUnit};

use super::spelling::Spelling;
use super::times;
use super::well_formed::{self, Malformed};
use crate::source::arrays;

/// No double is written with more significant digits.
const DOUBLE_DIGITS: usize = 17;
/// The years 2000 to 2049 as spreadsheets count days.
const SPREADSHEET_DAYS: Bounds<i64> = Bounds { min: 36_526, max: 54_788 };

#[derive(PartialEq)]
pub enum Pushed {
    Value,
    /// The text stands for NULL, which is for the caller to add.
    Nothing,
}

pub struct Scalars {
    pub data_type: DataType,
    time_unit: Option<TimeUnit>,
    /// What a time is counted in, in a BIGINT column.
    count_unit: TimeUnit,
    /// How a value was changed, if one was; and whether that has been told.
    note: Option<&'static str>,
    is_note_taken: bool,
    /// Each value that fits 64 bits (a float as its bits), or else where the value ends in `bytes`.
    slots: Vec<i64>,
    bytes: Vec<u8>,
}

impl Scalars {
    pub fn new(column: &Column, time_unit: Option<TimeUnit>) -> Scalars {
        let own_unit = if let Draw::Time(time) = &column.recipe.draw { time.unit } else { TimeUnit::Micros };
        Scalars {
            data_type: column.data_type.clone(),
            time_unit,
            count_unit: time_unit.unwrap_or(own_unit),
            note: None,
            is_note_taken: false,
            slots: Vec::new(),
            bytes: Vec::new(),
        }
    }

    /// Takes a JSON value other than null. The error is the reason why it does not fit.
    pub fn push_json(&mut self, json: &str) -> Result<Pushed, String> {
        let Some(quoted) = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
            let pushed = if self.data_type == DataType::Binary {
                None
            } else {
                self.push_value(json, Spelling::default())
            };
            return pushed
                .map(|()| Pushed::Value)
                .ok_or_else(|| self.rejection(json, json, Spelling::default()));
        };
        let text = match memchr::memchr(b'\\', quoted.as_bytes()) {
            None => Cow::Borrowed(quoted),
            Some(_) => {
                Cow::Owned(serde_json::from_str(json).map_err(|_| "holds half of a \\u surrogate pair")?)
            }
        };
        match self.push_value(&text, Spelling::default()).or_else(|| self.push_as_variant_string(&text)) {
            Some(()) => Ok(Pushed::Value),
            None if text.is_empty() => Ok(Pushed::Nothing),
            None => Err(self.rejection(&text, json, Spelling::default())),
        }
    }

    /// Takes text that has no type of its own, as a cell of CSV or a folder's name.
    #[inline]
    pub fn push_cell(&mut self, cell: &str, spelling: Spelling) -> Result<Pushed, String> {
        // Among decimal commas, `1.234` is over a thousand.
        let may_mislead = spelling.decimal_mark == Some(',') && self.is_number() && cell.contains('.');
        match !may_mislead && self.push_value(cell, spelling).is_some() {
            true => Ok(Pushed::Value),
            false => self.push_respelled(cell, spelling),
        }
    }

    fn push_respelled(&mut self, cell: &str, spelling: Spelling) -> Result<Pushed, String> {
        let text = cell.trim_ascii();
        let pushed = match self.data_type {
            DataType::String(_) => None,
            DataType::Variant(_) => self.push_as_variant_string(cell),
            _ if Spelling::is_null(text) => return Ok(Pushed::Nothing),
            _ if self.is_number() => {
                self.push_value(spelling.number(text).as_deref().unwrap_or(text), spelling)
            }
            _ => self.push_value(text, spelling),
        };
        pushed.map(|()| Pushed::Value).ok_or_else(|| self.rejection(text, &format!("\"{cell}\""), spelling))
    }

    /// Takes a whole record, into a STRING or a VARIANT.
    pub fn push_whole(&mut self, text: &str, is_json: bool) -> Result<(), String> {
        match self.data_type {
            DataType::Variant(_) if !is_json => self.push_key(&serde_json::Value::from(text).to_string()),
            _ => self.push_key(text),
        }
    }

    pub fn push_key(&mut self, key: &str) -> Result<(), String> {
        self.push_value(key, Spelling::default()).ok_or_else(|| self.rejection(key, key, Spelling::default()))
    }

    /// A variant comes as JSON inside a string; any other string is the variant's value itself.
    fn push_as_variant_string(&mut self, text: &str) -> Option<()> {
        let is_variant = matches!(self.data_type, DataType::Variant(_));
        (is_variant && well_formed::check(text) == Err(Malformed::Unreadable)).then_some(())?;
        self.push_whole(text, false).ok()
    }

    /// How values were changed on their way in. It is given once.
    pub fn take_note(&mut self) -> Option<&'static str> {
        self.note.filter(|_| !std::mem::replace(&mut self.is_note_taken, true))
    }

    fn is_number(&self) -> bool {
        matches!(self.data_type, DataType::Float | DataType::Double | DataType::Decimal { .. })
            || self.data_type.integer_bounds().is_some()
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

    fn push_value(&mut self, text: &str, spelling: Spelling) -> Option<()> {
        let slot = match &self.data_type {
            DataType::String(width) => {
                let fits =
                    width.limit().is_none_or(|limit| text.len() <= limit || text.chars().count() <= limit);
                fits.then(|| append(&mut self.bytes, text.as_bytes()))?
            }
            DataType::Boolean => text.parse().ok().or_else(|| Spelling::boolean(text))?.into(),
            DataType::Float => text.parse::<f32>().ok().filter(|float| float.is_finite())?.to_bits().into(),
            DataType::Double => {
                let double = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
                if text.len() > 15 && is_rounded(text, double) {
                    self.note =
                        Some("it has numbers with more digits than a DOUBLE holds, which are rounded");
                }
                double.to_bits().cast_signed()
            }
            DataType::Decimal { precision, scale } => {
                let units = literal::scaled(text, *scale)?;
                literal::decimal_bounds(*precision).contains(&units).then_some(())?;
                append(&mut self.bytes, &units.to_le_bytes())
            }
            DataType::Binary => append(&mut self.bytes, &literal::bytes(text)?),
            DataType::Date => {
                let days = times::days(text, self.time_unit, spelling)
                    .filter(|days| literal::DAYS.contains(days))?;
                if text.len() == 5 && SPREADSHEET_DAYS.contains(&days) {
                    self.note = Some(
                        "its numbers are read as days since 1970, which is after 2069; if a spreadsheet counted \
                         them from 1900, save them as dates",
                    );
                }
                days
            }
            DataType::Timestamp | DataType::TimestampNtz => times::micros(text, self.time_unit, spelling)
                .filter(|micros| literal::MICROS.contains(micros))?,
            DataType::Variant(_) => {
                well_formed::check(text).ok()?;
                append(&mut self.bytes, text.as_bytes())
            }
            DataType::Long => literal::integer(text).or_else(|| self.count_time(text, spelling))?,
            integer => {
                let bounds = integer.integer_bounds()?;
                literal::integer(text).filter(|number| bounds.contains(number))?
            }
        };
        self.slots.push(slot);
        Some(())
    }

    fn count_time(&mut self, text: &str, spelling: Spelling) -> Option<i64> {
        let micros = times::written(text, spelling)?;
        let count = self.count_unit.count(micros);
        // Nanoseconds end in the year 2262.
        (count != i64::MAX && count != i64::MIN).then_some(())?;
        self.note = Some(match self.count_unit {
            TimeUnit::Seconds => "its times are sent as seconds since 1970; --time-unit picks another unit",
            TimeUnit::Millis => {
                "its times are sent as milliseconds since 1970; --time-unit picks another unit"
            }
            TimeUnit::Micros => {
                "its times are sent as microseconds since 1970; --time-unit picks another unit"
            }
            TimeUnit::Nanos => "its times are sent as nanoseconds since 1970; --time-unit picks another unit",
        });
        Some(count)
    }

    /// Why `text` was refused; `spelled` is how the file has it.
    #[cold]
    fn rejection(&self, text: &str, spelled: &str, spelling: Spelling) -> String {
        let shown = excerpt(spelled, 60);
        let is_time = matches!(self.data_type, DataType::Timestamp | DataType::TimestampNtz);
        if let Some(reason) = times::wrong_unit(text, self.time_unit).filter(|_| is_time) {
            return format!("{shown} {reason}");
        }
        let ambiguity = match self.data_type {
            _ if self.is_number() => spelling.number_ambiguity(text),
            DataType::Date | DataType::Timestamp | DataType::TimestampNtz => spelling.time_ambiguity(text),
            _ => None,
        };
        if let Some(ambiguity) = ambiguity {
            return format!("in {shown} {ambiguity}");
        }
        let expected = match &self.data_type {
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

/// Whether the number is other than a double that was written out in full.
fn is_rounded(text: &str, double: f64) -> bool {
    let is_long = text.len() > DOUBLE_DIGITS + 2 && literal::significant_digits(text).count() > DOUBLE_DIGITS;
    (is_long || double.abs() >= (1_u64 << f64::MANTISSA_DIGITS) as f64)
        && !literal::is_kept_by_double(text, double)
}

fn append(bytes: &mut Vec<u8>, value: &[u8]) -> i64 {
    bytes.extend_from_slice(value);
    bytes.len() as i64
}
