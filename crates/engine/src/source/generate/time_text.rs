//! Times and dates as ISO 8601 text, for string columns.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::types::LargeUtf8Type;
use arrow_buffer::NullBuffer;
use chrono::{DateTime, Datelike, Timelike};
use zerobus_feeder_schema::TimeText;

use super::{DrawFn, FillFn};
use crate::buffers::{ByteWriter, MAX_INTEGER_BYTES, Records};

/// Writes times that count the form's steps since the epoch.
pub fn of_steps(steps: DrawFn<Vec<i64>>, form: TimeText) -> FillFn {
    fill(Box::new(move |cells| steps(cells).into_iter().map(|it| it * form.step_micros()).collect()), form)
}

pub fn fill(times: DrawFn<Vec<i64>>, form: TimeText) -> FillFn {
    Box::new(move |cells, nulls| time_texts(&times(cells), form, nulls))
}

/// A column of times, which are given in microseconds since the epoch.
pub fn time_texts(micros: &[i64], form: TimeText, nulls: Option<NullBuffer>) -> ArrayRef {
    let max_len = form.length() + MAX_INTEGER_BYTES;
    let texts =
        Records::write(micros.len(), nulls.as_ref(), max_len, |row, out| write(micros[row], form, out));
    Arc::new(texts.into_array::<LargeUtf8Type>(nulls))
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
