//! Times and dates as ISO 8601 text, for string columns.

use std::sync::Arc;

use arrow_array::types::LargeUtf8Type;
use chrono::{DateTime, Datelike, Timelike};

use super::{Context, FillFn, scalars};
use crate::buffers::{ByteWriter, MAX_INTEGER_BYTES, Records};
use crate::schema::{Time, TimeText};

pub fn fill(context: Context, time: Time, form: TimeText) -> FillFn {
    let (times, max_len) = (scalars::times(context, time), form.length() + MAX_INTEGER_BYTES);
    Box::new(move |cells, nulls| {
        let micros = times(cells);
        let texts =
            Records::write(cells.len(), nulls.as_ref(), max_len, |row, out| write(micros[row], form, out));
        Arc::new(texts.into_array::<LargeUtf8Type>(nulls))
    })
}

fn write(micros: i64, form: TimeText, out: &mut ByteWriter) {
    let time = DateTime::from_timestamp_micros(micros).unwrap_or_default().naive_utc();
    out.put_digits(time.year().clamp(1, 9_999) as u64, 4);
    let mut put = |separator, number: u32, width| {
        out.put_byte(separator);
        out.put_digits(number.into(), width);
    };
    put(b'-', time.month(), 2);
    put(b'-', time.day(), 2);
    if form == TimeText::Timestamp {
        put(b'T', time.hour(), 2);
        put(b':', time.minute(), 2);
        put(b':', time.second(), 2);
        put(b'.', time.nanosecond() / 1_000_000, 3);
        out.put_byte(b'Z');
    }
}
