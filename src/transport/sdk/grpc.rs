//! The SDK's gRPC stream of records, and its JSON and protobuf formats.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use arrow_array::RecordBatch;
use databricks_zerobus_ingest_sdk::{AckCallback, EncodedRecord, StreamBuilder, ZerobusError, ZerobusStream};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{Authorized, NEVER_MS, Sdk};
use crate::encode::{JsonEncoder, ProtoEncoder, Records};
use crate::net::Failure;
use crate::transport::encoded_batch::Request;
use crate::transport::http::GRPC_FRAME_HEADER;
use crate::transport::ordered::Connection;
use crate::transport::spec::{DBU_PER_GB, Limits, Spec};
use crate::transport::split::split;
use crate::transport::{Carries, Connector, Destination, EncodedBatch, InFlight, Protocol, Transport};

pub const GRPC_JSON: Transport = Transport(&Spec {
    name: "grpc-json",
    aliases: &["grpc"],
    family: "gRPC",
    about: "JSON rows on a gRPC stream",
    carries: Carries::Rows,
    compressions: &[],
    exactly_once: true,
    dbu_per_gb: DBU_PER_GB,
    port: None,
    is_optional: false,
    limits: Limits::STREAMS,
    protocol: |schema, _| Ok(protocol(JsonEncoder::new(schema))),
});

pub const GRPC_PROTO: Transport = Transport(&Spec {
    name: "grpc-proto",
    aliases: &["grpc-protobuf"],
    about: "protobuf rows on a gRPC stream; smaller",
    protocol: |schema, _| Ok(protocol(ProtoEncoder::new(schema)?)),
    ..*GRPC_JSON.0
});

const METHOD: &str = "/databricks.zerobus.Zerobus/EphemeralStream";
/// A request's offset with its tag, from the 128th request of a stream to the 16,383rd.
const OFFSET_BYTES: usize = 3;

/// The SDK tells why a stream ended only once it is closed, and it closes only after a flush. Acks
/// reach us by callback, so that flush has nothing to wait for.
const FLUSH_TIMEOUT_MS: u64 = 1;
const CLOSING_TIME: Duration = Duration::from_millis(5);

/// One format of the records on a stream.
pub(super) trait RecordFormat: Send + Sync + 'static {
    fn transport(&self) -> Transport;

    fn records(&self, batch: &RecordBatch) -> Records;

    /// Names the format, with its schema if it has one.
    fn declare<'a>(&self, builder: StreamBuilder<'a>) -> StreamBuilder<'a>;

    /// How the SDK takes the bytes of a record; `None` where they are JSON text.
    fn binary(&self) -> Option<fn(Vec<u8>) -> EncodedRecord>;
}

impl RecordFormat for JsonEncoder {
    fn transport(&self) -> Transport {
        GRPC_JSON
    }

    fn records(&self, batch: &RecordBatch) -> Records {
        self.encode(batch)
    }

    fn declare<'a>(&self, builder: StreamBuilder<'a>) -> StreamBuilder<'a> {
        builder.json()
    }

    fn binary(&self) -> Option<fn(Vec<u8>) -> EncodedRecord> {
        None
    }
}

impl RecordFormat for ProtoEncoder {
    fn transport(&self) -> Transport {
        GRPC_PROTO
    }

    fn records(&self, batch: &RecordBatch) -> Records {
        self.encode(batch)
    }

    fn declare<'a>(&self, builder: StreamBuilder<'a>) -> StreamBuilder<'a> {
        builder.compiled_proto(self.descriptor().clone())
    }

    fn binary(&self) -> Option<fn(Vec<u8>) -> EncodedRecord> {
        Some(EncodedRecord::Proto)
    }
}

pub(super) fn protocol(format: impl RecordFormat) -> Arc<dyn Protocol> {
    Arc::new(RecordProtocol(Arc::new(format)))
}

struct RecordProtocol(Arc<dyn RecordFormat>);

impl Protocol for RecordProtocol {
    fn transport(&self) -> Transport {
        self.0.transport()
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        let records = self.0.records(batch);
        let (mut requests, oversized) =
            split(records.len(), max_rows, &self.transport().limits, |rows| records.byte_len(rows));
        requests.iter_mut().for_each(|request| request.bytes = message_bytes(&records, request));
        Ok(EncodedBatch::new(records, requests, oversized))
    }

    fn connector(
        &self,
        destination: &Destination,
        in_flight: InFlight,
    ) -> Result<Box<dyn Connector>, Failure> {
        let (sdk, format) = (Sdk::new(destination, METHOD)?, self.0.clone());
        let open = move |authorized| RecordStream::open(authorized, format.clone(), in_flight.max);
        Ok(Box::new(move || sdk.open(open)))
    }
}

#[derive(Default)]
struct Acks {
    count: AtomicUsize,
    grown: Notify,
    ended: CancellationToken,
}

impl AckCallback for Acks {
    fn on_ack(&self, offset: i64) {
        self.count.store(offset as usize + 1, Ordering::Release);
        self.grown.notify_one();
    }

    fn on_error(&self, _offset: i64, _message: &str) {
        self.ended.cancel();
    }
}

struct RecordStream {
    stream: ZerobusStream,
    authorized: Authorized,
    acks: Arc<Acks>,
    format: Arc<dyn RecordFormat>,
}

impl RecordStream {
    async fn open(
        authorized: Authorized,
        format: Arc<dyn RecordFormat>,
        in_flight: usize,
    ) -> Result<Self, ZerobusError> {
        let acks = Arc::new(Acks::default());
        let builder = format.declare(authorized.builder(acks.ended.clone()));
        let builder = builder.recovery_timeout_ms(NEVER_MS).flush_timeout_ms(FLUSH_TIMEOUT_MS);
        let stream = builder.max_inflight_requests(in_flight).ack_callback(acks.clone()).build().await?;
        Ok(Self { stream, authorized, acks, format })
    }

    async fn ingest_records(&self, mut records: impl ExactSizeIterator<Item = EncodedRecord>) -> bool {
        if records.len() == 1
            && let Some(record) = records.next()
        {
            return self.stream.ingest_record_offset(record).await.is_ok();
        }
        self.stream.ingest_records_offset(records).await.is_ok()
    }
}

impl Connection for RecordStream {
    async fn ingest(&self, encoded: &EncodedBatch, request: usize) -> bool {
        let records: &Records = encoded.payload();
        let rows = encoded.requests[request].rows.clone();
        match self.format.binary() {
            None => {
                self.ingest_records(records.texts(rows).map(|text| EncodedRecord::Json(text.to_owned())))
                    .await
            }
            Some(record) => self.ingest_records(rows.map(|row| record(records.get(row).to_vec()))).await,
        }
    }

    async fn acked_beyond(&self, acked: usize) -> Option<usize> {
        loop {
            let count = self.acks.count.load(Ordering::Acquire);
            if count > acked {
                return Some(count);
            }
            self.acks.ended.run_until_cancelled(self.acks.grown.notified()).await?;
        }
    }

    async fn final_status(&mut self, acked: usize) -> (usize, Option<Failure>) {
        // The rest of `close` would wait a second for the reconnect that we are holding up. On a busy
        // machine our timer can fire before the flush's, which leaves the stream open.
        while !self.stream.is_closed() {
            tokio::time::timeout(CLOSING_TIME, self.stream.close()).await.ok();
        }
        let rotated = "Stream closed during";
        self.authorized.final_status(acked, rotated, |offset| self.stream.wait_for_offset(offset)).await
    }

    async fn close(&mut self) {
        self.stream.close().await.ok();
    }
}

/// The bytes of the message that carries these records: one by itself, several in a list.
fn message_bytes(records: &Records, request: &Request) -> usize {
    let field = |bytes: usize| 1 + prost::length_delimiter_len(bytes) + bytes;
    let fields = request.rows.clone().map(|row| field(records.byte_len(row..row + 1))).sum();
    GRPC_FRAME_HEADER + field(OFFSET_BYTES + if request.rows.len() == 1 { fields } else { field(fields) })
}
