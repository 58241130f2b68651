//! How many bytes rows take in an Arrow IPC message.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::DataType;

use crate::transport::Compression;

/// The gRPC frame, the Flight message with its offset, and the fixed part of the IPC header.
const ENVELOPE_BYTES: usize = 110;
/// The IPC header describes each array and each buffer in this many bytes.
const HEADER_ENTRY_BYTES: usize = 16;

/// The bytes of these rows' values, offsets and null marks.
pub(super) fn byte_len(batch: &RecordBatch, rows: Range<usize>) -> usize {
    total(batch.columns(), rows, &|buffers| buffers.iter().sum())
}

/// The bytes of the message that carries these rows, before compression.
pub(super) fn message_bytes(batch: &RecordBatch, rows: Range<usize>, compression: Compression) -> usize {
    let padded = |bytes: &usize| bytes.next_multiple_of(alignment(compression));
    with_header(batch, rows, |buffers| buffers.iter().map(padded).sum())
}

/// What a message takes besides its rows, when each buffer of values ends in half its padding.
pub(super) fn overhead(empty: &RecordBatch, compression: Compression) -> usize {
    with_header(empty, 0..0, |buffers| (buffers.len() - 1) * alignment(compression) / 2)
}

fn with_header(batch: &RecordBatch, rows: Range<usize>, body: impl Fn(&[usize]) -> usize) -> usize {
    let array_bytes = |buffers: &[usize]| HEADER_ENTRY_BYTES * (1 + buffers.len()) + body(buffers);
    ENVELOPE_BYTES + total(batch.columns(), rows, &array_bytes)
}

/// What the SDK pads each buffer to.
fn alignment(compression: Compression) -> usize {
    if compression == Compression::None { 64 } else { 8 }
}

fn total(columns: &[ArrayRef], rows: Range<usize>, size: &impl Fn(&[usize]) -> usize) -> usize {
    columns.iter().map(|column| array_total(column, rows.clone(), size)).sum()
}

/// Adds up the `size` of this array and of each array inside it, given the lengths of its buffers.
fn array_total(array: &dyn Array, rows: Range<usize>, size: &impl Fn(&[usize]) -> usize) -> usize {
    let has_nulls = array.nulls().is_some_and(|nulls| nulls.slice(rows.start, rows.len()).null_count() > 0);
    let (count, bits) = (rows.len(), rows.len().div_ceil(8));
    let nulls = if has_nulls { bits } else { 0 };
    let bytes =
        |offsets: &[i64]| [nulls, 8 * (count + 1), (offsets[rows.end] - offsets[rows.start]) as usize];
    let entries = |offsets: &[i32], entries: &dyn Array| {
        let own = offsets[rows.start] as usize..offsets[rows.end] as usize;
        size(&[nulls, 4 * (count + 1)]) + array_total(entries, own, size)
    };
    match array.data_type() {
        DataType::List(_) => entries(array.as_list().value_offsets(), array.as_list::<i32>().values()),
        DataType::Map(..) => entries(array.as_map().value_offsets(), array.as_map().entries()),
        DataType::LargeUtf8 => size(&bytes(array.as_string().value_offsets())),
        DataType::LargeBinary => size(&bytes(array.as_binary().value_offsets())),
        DataType::Struct(_) => size(&[nulls]) + total(array.as_struct().columns(), rows.clone(), size),
        scalar => size(&[nulls, scalar.primitive_width().map_or(bits, |bytes| count * bytes)]),
    }
}
