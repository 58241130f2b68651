//! Dates and timestamps as ISO 8601 text.

use std::sync::Arc;

use arrow_array::types::LargeUtf8Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use chrono::Datelike;
use zerobus_feeder_expr::calendar::{self, DAY};

use crate::buffers::{ByteWriter, ColumnView, Records};

const MAX_BYTES: usize = "+1234567-01-01T00:00:00.000000Z".len();

/// A timestamp has all six decimals, so that the texts sort as the times do, and `Z` unless it has no zone.
pub(super) fn iso_texts(array: &ArrayRef) -> ArrayRef {
    let ColumnView::Integers(values) = ColumnView::of(array) else { return array.clone() };
    let texts = Records::write(array.len(), array.nulls(), MAX_BYTES, |row, out| {
        let DataType::Timestamp(_, zone) = array.data_type() else { return put_date(values[row], out) };
        put_date(values[row].div_euclid(DAY), out);
        let micros = values[row].rem_euclid(DAY) as u64;
        let seconds = micros / 1_000_000;
        put_part(b'T', seconds / 3600, 2, out);
        put_part(b':', seconds / 60 % 60, 2, out);
        put_part(b':', seconds % 60, 2, out);
        put_part(b'.', micros % 1_000_000, 6, out);
        out.put_first(b"Z", usize::from(zone.is_some()));
    });
    Arc::new(texts.into_array::<LargeUtf8Type>(array.nulls().cloned()))
}

fn put_date(days: i64, out: &mut ByteWriter) {
    let Some((year, date)) = calendar::date(days) else { return };
    out.put_sign(year < 0);
    out.put_first(b"+", usize::from(year > 9999));
    out.put_digits(year.unsigned_abs(), 4);
    put_part(b'-', date.month().into(), 2, out);
    put_part(b'-', date.day().into(), 2, out);
}

#[inline(always)]
fn put_part(separator: u8, number: u64, width: usize, out: &mut ByteWriter) {
    out.put_byte(separator);
    out.put_digits(number, width);
}
