//! Record batches on the SDK's Arrow Flight stream.

mod size;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, RecordBatch};
use arrow_schema::ArrowError;
use databricks_zerobus_ingest_sdk::{ArrowCompression, ZerobusArrowStream};
use tokio_util::sync::CancellationToken;
use zerobus_feeder_base::net::Failure;
use zerobus_feeder_base::select::gather_batches;

use super::{Authorized, NEVER_MS, Sdk};
use crate::encode::ArrowEncoder;
use crate::transport::ordered::Connection;
use crate::transport::spec::{DBU_PER_GB, Limits, Spec};
use crate::transport::split::split;
use crate::transport::{
    Carries, Compression, Connector, Destination, EncodedBatch, InFlight, Protocol, Transport,
};

pub const ARROW: Transport = Transport(&Spec {
    name: "arrow",
    aliases: &[],
    family: "Arrow",
    about: "Arrow Flight batches; the fastest",
    carries: Carries::Rows,
    compressions: &[Compression::Zstd, Compression::Lz4],
    exactly_once: false,
    dbu_per_gb: DBU_PER_GB,
    port: None,
    is_optional: false,
    limits: Limits::STREAMS,
    protocol: |schema, compression| Ok(Arc::new(Arrow { encoder: ArrowEncoder::new(schema)?, compression })),
});

/// The memory that a batch takes for each column besides its values.
const ARRAY_MEMORY: usize = 200;
const METHOD: &str = "/arrow.flight.protocol.FlightService/DoPut";
/// The SDK splits a batch whose buffers are larger, however small a slice of them it is.
const SPLIT_ABOVE: usize = 2 << 20;

struct Arrow {
    encoder: ArrowEncoder,
    compression: Compression,
}

impl Protocol for Arrow {
    fn transport(&self) -> Transport {
        ARROW
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        let wire = self.encoder.encode(batch)?;
        let (mut requests, oversized) =
            split(wire.num_rows(), max_rows, &ARROW.limits, |rows| size::byte_len(&wire, rows));
        let mut batches = Vec::with_capacity(requests.len());
        for request in &mut requests {
            request.bytes = size::message_bytes(&wire, request.rows.clone(), self.compression);
            batches.push(rows_of(&wire, request.rows.clone())?);
        }
        Ok(EncodedBatch::new(batches, requests, oversized))
    }

    fn connector(
        &self,
        destination: &Destination,
        in_flight: InFlight,
    ) -> Result<Box<dyn Connector>, Failure> {
        let compression = match self.compression {
            Compression::Zstd => ArrowCompression::IpcZstd,
            Compression::Lz4 => ArrowCompression::IpcLz4,
            Compression::None | Compression::Gzip => ArrowCompression::Uncompressed,
        };
        let (sdk, schema) = (Sdk::new(destination, METHOD)?, self.encoder.wire_schema().clone());
        let open = move |authorized: Authorized, schema| async move {
            // With no tries to spend, an Arrow stream closes by itself and never asks to reconnect.
            let builder = authorized.builder(CancellationToken::new()).arrow(schema);
            let builder = builder.compression(compression).max_inflight_batches(in_flight.max);
            Ok(ArrowStream { stream: builder.flush_timeout_ms(NEVER_MS).build_arrow().await?, authorized })
        };
        Ok(Box::new(move || sdk.open(move |authorized| open(authorized, schema.clone()))))
    }

    fn request_overhead(&self) -> usize {
        size::overhead(&RecordBatch::new_empty(self.encoder.wire_schema().clone()), self.compression)
    }

    fn request_memory(&self) -> usize {
        self.encoder.wire_schema().fields().len() * ARRAY_MEMORY
    }
}

struct ArrowStream {
    stream: ZerobusArrowStream,
    authorized: Authorized,
}

impl Connection for ArrowStream {
    async fn ingest(&self, encoded: &EncodedBatch, request: usize) -> bool {
        let batches: &Vec<RecordBatch> = encoded.payload();
        self.stream.ingest_batch(batches[request].clone()).await.is_ok()
    }

    async fn acked_beyond(&self, acked: usize) -> Option<usize> {
        self.stream.wait_for_offset(acked as i64).await.ok().map(|()| acked + 1)
    }

    async fn final_status(&mut self, acked: usize) -> (usize, Option<Failure>) {
        let rotated = "Server requested graceful stream rotation";
        self.authorized.final_status(acked, rotated, |offset| self.stream.wait_for_offset(offset)).await
    }

    async fn close(&mut self) {
        self.stream.close().await.ok();
    }
}

/// These rows as a batch that the SDK sends in one piece.
fn rows_of(batch: &RecordBatch, rows: Range<usize>) -> Result<RecordBatch, ArrowError> {
    if batch.columns().iter().map(Array::get_buffer_memory_size).sum::<usize>() > SPLIT_ABOVE {
        return gather_batches(std::slice::from_ref(batch), &[(0, rows)]);
    }
    Ok(if rows.len() == batch.num_rows() { batch.clone() } else { batch.slice(rows.start, rows.len()) })
}
