//! Times and dates as ISO 8601 text, for string columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, LargeUtf8Type};
use chrono::{DateTime, Datelike, Timelike};

use super::{Fill, Site, scalars};
use crate::encode::{Cursor, MAX_INTEGER_BYTES, Records};
use crate::schema::{DataType, Time, TimeText};

pub fn fill(site: Site, time: Time, form: TimeText) -> Fill {
    let instants = scalars::times(Site { data_type: &DataType::Long, ..site }, time);
    Box::new(move |cells, nulls| {
        let instants = instants(cells, None);
        let micros = instants.as_primitive::<Int64Type>().values();
        let texts =
            Records::write(micros.len(), nulls.as_ref(), form.length() + MAX_INTEGER_BYTES, |row, cursor| {
                write(micros[row], form, cursor)
            });
        Arc::new(texts.into_array::<LargeUtf8Type>(nulls))
    })
}

fn write(micros: i64, form: TimeText, cursor: &mut Cursor) {
    let time = DateTime::from_timestamp_micros(micros).unwrap_or_default().naive_utc();
    cursor.put_digits(time.year().clamp(1, 9_999) as u64, 4);
    let mut put = |separator, number: u32, width| {
        cursor.put_byte(separator);
        cursor.put_digits(number.into(), width);
    };
    put(b'-', time.month(), 2);
    put(b'-', time.day(), 2);
    if form == TimeText::Timestamp {
        put(b'T', time.hour(), 2);
        put(b':', time.minute(), 2);
        put(b':', time.second(), 2);
        put(b'.', time.nanosecond() / 1_000_000, 3);
        cursor.put_byte(b'Z');
    }
}
