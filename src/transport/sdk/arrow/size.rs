//! How many bytes rows take in an Arrow IPC message.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;

use crate::transport::Compression;

/// The gRPC frame, the Flight message with its offset, and the fixed part of the IPC header.
const ENVELOPE_BYTES: usize = 110;
/// The IPC header describes each array and each buffer in this many bytes.
const HEADER_ENTRY_BYTES: usize = 16;

/// The bytes of these rows' values, offsets and null marks.
pub(super) fn byte_len(batch: &RecordBatch, rows: Range<usize>) -> usize {
    let mut total = 0;
    batch
        .columns()
        .iter()
        .for_each(|column| each_array(column, rows.clone(), &mut |it| total += it.iter().sum::<usize>()));
    total
}

/// The bytes of the message that carries these rows, before compression.
pub(super) fn message_bytes(batch: &RecordBatch, rows: Range<usize>, compression: Compression) -> usize {
    let padded = |bytes: &usize| bytes.next_multiple_of(alignment(compression));
    let mut total = ENVELOPE_BYTES;
    let mut add = |buffers: &[usize]| {
        total += HEADER_ENTRY_BYTES * (1 + buffers.len()) + buffers.iter().map(padded).sum::<usize>();
    };
    batch.columns().iter().for_each(|column| each_array(column, rows.clone(), &mut add));
    total
}

/// What a message takes besides its rows, when each buffer of values ends in half its padding.
pub(super) fn overhead(empty: &RecordBatch, compression: Compression) -> usize {
    let mut total = ENVELOPE_BYTES;
    let mut add = |buffers: &[usize]| {
        total += HEADER_ENTRY_BYTES * (1 + buffers.len()) + (buffers.len() - 1) * alignment(compression) / 2;
    };
    empty.columns().iter().for_each(|column| each_array(column, 0..0, &mut add));
    total
}

/// What the SDK pads each buffer to.
fn alignment(compression: Compression) -> usize {
    if compression == Compression::None { 64 } else { 8 }
}

/// Calls `visit` with the lengths of the buffers of this array, and of each array inside it.
fn each_array(array: &dyn Array, rows: Range<usize>, visit: &mut impl FnMut(&[usize])) {
    let has_nulls = array.nulls().is_some_and(|nulls| nulls.slice(rows.start, rows.len()).null_count() > 0);
    let (count, bits) = (rows.len(), rows.len().div_ceil(8));
    let nulls = if has_nulls { bits } else { 0 };
    let bytes =
        |offsets: &[i64]| [nulls, 8 * (count + 1), (offsets[rows.end] - offsets[rows.start]) as usize];
    let mut entries = |offsets: &[i32], entries: &dyn Array| {
        visit(&[nulls, 4 * (count + 1)]);
        each_array(entries, offsets[rows.start] as usize..offsets[rows.end] as usize, visit);
    };
    match array.data_type() {
        DataType::List(_) => entries(array.as_list().value_offsets(), array.as_list::<i32>().values()),
        DataType::Map(..) => entries(array.as_map().value_offsets(), array.as_map().entries()),
        DataType::LargeUtf8 => visit(&bytes(array.as_string().value_offsets())),
        DataType::LargeBinary => visit(&bytes(array.as_binary().value_offsets())),
        DataType::Struct(_) => {
            visit(&[nulls]);
            array.as_struct().columns().iter().for_each(|field| each_array(field, rows.clone(), visit));
        }
        scalar => visit(&[nulls, scalar.primitive_width().map_or(bits, |bytes| count * bytes)]),
    }
}
