//! Record batches on the SDK's Arrow Flight stream.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, UInt32Array};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use async_trait::async_trait;
use databricks_zerobus_ingest_sdk::{ArrowCompression, ZerobusArrowStream, ZerobusError};
use tokio_util::sync::CancellationToken;

use super::encoded_batch::Payload;
use super::sdk::{NEVER_MS, Sdk, SdkStream, final_status, says};
use super::{Compression, EncodedBatch, Stream, Transport};
use crate::net::Failure;

pub(super) const METHOD: &str = "/arrow.flight.protocol.FlightService/DoPut";
/// The gRPC frame, the Flight message with its offset, and the fixed part of the IPC header.
const ENVELOPE_BYTES: usize = 110;
/// The IPC header describes each array and each buffer in this many bytes.
const HEADER_ENTRY_BYTES: usize = 16;
/// The SDK splits a batch whose buffers are larger, however small a slice of them it is.
const SPLIT_ABOVE: usize = 2 << 20;

pub(super) struct Arrow {
    sdk: Arc<Sdk>,
    schema: SchemaRef,
    compression: ArrowCompression,
    in_flight: usize,
}

impl Arrow {
    pub fn new(sdk: Arc<Sdk>, schema: SchemaRef, compression: Compression, in_flight: usize) -> Self {
        let compression = match compression {
            Compression::Zstd => ArrowCompression::IpcZstd,
            Compression::Lz4 => ArrowCompression::IpcLz4,
            Compression::None | Compression::Gzip => ArrowCompression::Uncompressed,
        };
        Self { sdk, schema, compression, in_flight }
    }
}

#[async_trait]
impl Transport for Arrow {
    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        self.sdk
            .open(|authorization| {
                // With no tries to spend, an Arrow stream closes by itself and never asks to reconnect.
                let builder =
                    self.sdk.builder(&authorization, CancellationToken::new()).arrow(self.schema.clone());
                let builder = builder.compression(self.compression).max_inflight_batches(self.in_flight);
                builder.flush_timeout_ms(NEVER_MS).build_arrow()
            })
            .await
    }
}

impl SdkStream for ZerobusArrowStream {
    async fn ingest(&self, encoded: &EncodedBatch, request: usize) -> bool {
        let Payload::Batches(batches) = &encoded.payload else { return false };
        self.ingest_batch(batches[request].clone()).await.is_ok()
    }

    async fn acked_beyond(&self, acked: usize) -> Option<usize> {
        self.wait_for_offset(acked as i64).await.ok().map(|()| acked + 1)
    }

    async fn outcome(&mut self, acked: usize) -> (usize, Option<ZerobusError>) {
        let (acked, error) = final_status(acked, |offset| self.wait_for_offset(offset)).await;
        (acked, Some(error).filter(|error| !says(error, "Server requested graceful stream rotation")))
    }

    async fn close(&mut self) {
        ZerobusArrowStream::close(self).await.ok();
    }
}

/// These rows as a batch that the SDK sends in one piece.
pub(super) fn rows_of(batch: &RecordBatch, rows: Range<usize>) -> Result<RecordBatch, ArrowError> {
    if batch.columns().iter().map(Array::get_buffer_memory_size).sum::<usize>() > SPLIT_ABOVE {
        let indices = UInt32Array::from_iter_values(rows.start as u32..rows.end as u32);
        return arrow_select::take::take_record_batch(batch, &indices);
    }
    Ok(if rows.len() == batch.num_rows() { batch.clone() } else { batch.slice(rows.start, rows.len()) })
}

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
