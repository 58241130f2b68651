//! The ways in which a column holds a time, and how to read, write and move each.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, LargeStringArray, ListArray, MapArray, StructArray};
use arrow_schema::DataType as Arrow;
use chrono::{DateTime, SecondsFormat};
use zerobus_feeder_base::literal::{self, MICROS_PER_DAY};
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_schema::{Bounds, Column, DataType, Draw, TimeText, TimeUnit};

use crate::buffers::ColumnView;
use crate::source::arrays;
use crate::source::generate::time_texts;

#[derive(Clone, Copy, PartialEq)]
pub enum TimeForm {
    /// A timestamp, or a BIGINT.
    Count(TimeUnit),
    Date,
    Text(TimeText),
}

/// By how much times move, in microseconds, and dates, in days.
#[derive(Clone, Copy)]
pub struct Shift {
    micros: i64,
    days: i64,
}

impl Shift {
    /// What moves one time to another, and its date to that one's date.
    pub fn between(from: i64, to: i64) -> Self {
        Self {
            micros: to.saturating_sub(from),
            days: to.div_euclid(MICROS_PER_DAY) - from.div_euclid(MICROS_PER_DAY),
        }
    }
}

impl TimeForm {
    /// The form of a column whose type or `format` says that it holds a time.
    pub fn of(column: &Column) -> Option<Self> {
        match (&column.data_type, &column.recipe.draw) {
            (DataType::Timestamp | DataType::TimestampNtz, _) => Some(Self::Count(TimeUnit::Micros)),
            (DataType::Date, _) => Some(Self::Date),
            (_, Draw::Time(time)) => Some(Self::Count(time.unit)),
            (_, Draw::TimeText(_, form)) => Some(Self::Text(*form)),
            _ => None,
        }
    }

    /// The form of a column that `flag` names as one that holds a time.
    pub fn named(flag: &str, column: &Column) -> Result<Self> {
        let has_room = |limit: Option<usize>| limit.is_none_or(|limit| limit >= TimeText::Timestamp.length());
        let is_text = matches!(column.data_type, DataType::String(width) if has_room(width.limit()));
        Self::of(column).or(is_text.then_some(Self::Text(TimeText::Timestamp))).ok_or_else(|| {
            let (name, type_name) = (excerpt(&column.name, 80), column.data_type.name());
            anyhow!("{flag}: the column `{name}` is {type_name}; it must be a timestamp, a date, a long or a string")
        })
    }

    /// A column of these times, which are microseconds since the epoch.
    pub fn write(self, times: &[i64], data_type: &Arrow) -> ArrayRef {
        let counts = match self {
            Self::Count(unit) => times.iter().map(|time| unit.count(*time)).collect(),
            Self::Date => times.iter().map(|time| time.div_euclid(MICROS_PER_DAY)).collect(),
            Self::Text(form) => return time_texts(times, form, None),
        };
        arrays::integers(counts, data_type, None)
    }

    /// Each value in microseconds since the epoch, if it is a time that a table can hold.
    pub fn read(self, array: &dyn Array) -> Vec<Option<i64>> {
        let view = ColumnView::of(array);
        let time = |row: usize| match (self, &view) {
            (Self::Count(unit), ColumnView::Integers(counts)) => unit.micros(counts[row]),
            (Self::Date, ColumnView::Integers(days)) => days[row].checked_mul(MICROS_PER_DAY),
            _ => literal::timestamp(array.as_string_opt::<i64>()?.value(row)),
        };
        let valid = |row| time(row).filter(|time| array.is_valid(row) && literal::MICROS.contains(time));
        (0..array.len()).map(valid).collect()
    }

    pub fn shift(self, array: &ArrayRef, shift: Shift) -> ArrayRef {
        let (step, limits) = match (self, array.data_type()) {
            (Self::Count(unit), Arrow::Int64) => {
                (unit.count(shift.micros), Bounds { min: i64::MIN, max: i64::MAX })
            }
            (Self::Count(_), _) => (shift.micros, literal::MICROS),
            (Self::Date, _) => (shift.days, literal::DAYS),
            (Self::Text(_), _) => {
                let texts = array.as_string::<i64>().iter();
                let moved = texts
                    .map(|text| text.map(|text| shift_text(text, shift).unwrap_or_else(|| text.to_owned())));
                return Arc::new(LargeStringArray::from_iter(moved));
            }
        };
        let ColumnView::Integers(counts) = ColumnView::of(array) else { return array.clone() };
        // A stand-in such as 9999-12-31 stays within the type.
        let moved = counts.iter().map(|count| count.saturating_add(step).clamp(limits.min, limits.max));
        arrays::integers(moved.collect(), array.data_type(), array.nulls().cloned())
    }
}

fn shift_text(text: &str, shift: Shift) -> Option<String> {
    let is_date = text.len() == TimeText::Date.length();
    let step = if is_date { shift.days.checked_mul(MICROS_PER_DAY)? } else { shift.micros };
    let moved = literal::timestamp(text)?.checked_add(step).filter(|time| literal::MICROS.contains(time))?;
    let time = DateTime::from_timestamp_micros(moved)?;
    // As many digits as the input has, so that a column of limited width still holds it.
    let digits =
        text.split_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
    let precision =
        [SecondsFormat::Secs, SecondsFormat::Millis, SecondsFormat::Micros][digits.div_ceil(3).min(2)];
    Some(if is_date { time.date_naive().to_string() } else { time.to_rfc3339_opts(precision, true) })
}

/// Moves every time in a column, however deep it lies. A VARIANT is left as it is.
pub fn shift_all(array: &ArrayRef, column: &Column, shift: Shift) -> ArrayRef {
    let (nulls, parts) = (array.nulls().cloned(), column.parts());
    let shift_fields = |fields: &StructArray| {
        let shifted = fields.columns().iter().zip(&parts).map(|(array, part)| shift_all(array, part, shift));
        StructArray::new(fields.fields().clone(), shifted.collect(), fields.nulls().cloned())
    };
    match array.data_type() {
        Arrow::Struct(_) => Arc::new(shift_fields(array.as_struct())),
        Arrow::List(item) => {
            let list = array.as_list();
            Arc::new(ListArray::new(
                item.clone(),
                list.offsets().clone(),
                shift_all(list.values(), parts[0], shift),
                nulls,
            ))
        }
        Arrow::Map(entry, sorted) => {
            let map = array.as_map();
            Arc::new(MapArray::new(
                entry.clone(),
                map.offsets().clone(),
                shift_fields(map.entries()),
                nulls,
                *sorted,
            ))
        }
        _ => TimeForm::of(column).map_or(array.clone(), |form| form.shift(array, shift)),
    }
}

/// The column or the field that [`Schema::locate`](zerobus_feeder_schema::Schema::locate) found.
pub fn located<'a>(columns: &'a [ArrayRef], indices: &[usize]) -> &'a ArrayRef {
    indices[1..].iter().fold(&columns[indices[0]], |array, index| array.as_struct().column(*index))
}
