//! Record batches on the SDK's Arrow Flight stream.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, UInt32Array};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use async_trait::async_trait;
use databricks_zerobus_ingest_sdk::{ArrowCompression, ZerobusArrowStream, ZerobusError};
use tokio_util::sync::CancellationToken;

use super::ordered::{Ordered, SdkStream, last_word, says};
use super::parcel::Payload;
use super::sdk::{NEVER_MS, Sdk};
use super::{Compression, Parcel, Stream, Transport};
use crate::databricks::Failure;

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
        Ordered::open(&self.sdk, |authorization| {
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
    async fn ingest(&self, parcel: &Parcel, request: usize) -> bool {
        let Payload::Batches(batches) = &parcel.payload else { return false };
        self.ingest_batch(batches[request].clone()).await.is_ok()
    }

    async fn acked_beyond(&self, acked: usize) -> Option<usize> {
        self.wait_for_offset(acked as i64).await.ok().map(|()| acked + 1)
    }

    async fn outcome(&mut self, acked: usize) -> (usize, Option<ZerobusError>) {
        let (acked, error) = last_word(acked, |offset| self.wait_for_offset(offset)).await;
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
    batch.columns().iter().map(|column| bits_of(column, rows.clone())).sum::<usize>().div_ceil(8)
}

fn bits_of(array: &dyn Array, rows: Range<usize>) -> usize {
    let bytes = |offsets: &[i64]| 64 * rows.len() + 8 * (offsets[rows.end] - offsets[rows.start]) as usize;
    let entries = |offsets: &[i32], entries: &dyn Array| {
        32 * rows.len() + bits_of(entries, offsets[rows.start] as usize..offsets[rows.end] as usize)
    };
    let values = match array.data_type() {
        DataType::LargeUtf8 => bytes(array.as_string().value_offsets()),
        DataType::LargeBinary => bytes(array.as_binary().value_offsets()),
        DataType::List(_) => entries(array.as_list().value_offsets(), array.as_list::<i32>().values()),
        DataType::Map(..) => entries(array.as_map().value_offsets(), array.as_map().entries()),
        DataType::Struct(_) => {
            array.as_struct().columns().iter().map(|field| bits_of(field, rows.clone())).sum()
        }
        scalar => rows.len() * scalar.primitive_width().map_or(1, |bytes| 8 * bytes),
    };
    // The IPC format writes a validity bit for every value, null or not.
    values + rows.len()
}
