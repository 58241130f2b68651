//! JSON and protobuf records on the SDK's gRPC stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use arrow_array::RecordBatch;
use databricks_zerobus_ingest_sdk::{AckCallback, EncodedRecord, ZerobusError, ZerobusStream};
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
    dbu_per_gb: DBU_PER_GB,
    limits: Limits::STREAMS,
    protocol: |schema, _| Ok(Arc::new(Format::Json(JsonEncoder::new(schema).into()))),
});

pub const GRPC_PROTO: Transport = Transport(&Spec {
    name: "grpc-proto",
    aliases: &["grpc-protobuf"],
    about: "protobuf rows on a gRPC stream; smaller",
    protocol: |schema, _| Ok(Arc::new(Format::Proto(ProtoEncoder::new(schema)?.into()))),
    ..*GRPC_JSON.0
});

const METHOD: &str = "/databricks.zerobus.Zerobus/EphemeralStream";
/// A request's offset with its tag, from the 128th request of a stream to the 16,383rd.
const OFFSET_BYTES: usize = 3;

/// The SDK tells why a stream ended only once it is closed, and it closes only after a flush. Acks
/// reach us by callback, so that flush has nothing to wait for.
const FLUSH_TIMEOUT_MS: u64 = 1;
const CLOSING_TIME: Duration = Duration::from_millis(5);

/// The format of the records.
#[derive(Clone)]
enum Format {
    Json(Arc<JsonEncoder>),
    Proto(Arc<ProtoEncoder>),
}

impl Protocol for Format {
    fn transport(&self) -> Transport {
        match self {
            Self::Json(_) => GRPC_JSON,
            Self::Proto(_) => GRPC_PROTO,
        }
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        let records = match self {
            Self::Json(encoder) => encoder.encode(batch),
            Self::Proto(encoder) => encoder.encode(batch),
        };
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
        let (sdk, format) = (Sdk::new(destination, METHOD)?, self.clone());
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
    format: Format,
}

impl RecordStream {
    async fn open(authorized: Authorized, format: Format, in_flight: usize) -> Result<Self, ZerobusError> {
        let acks = Arc::new(Acks::default());
        let builder = authorized.builder(acks.ended.clone());
        let builder = match &format {
            Format::Proto(encoder) => builder.compiled_proto(encoder.descriptor().clone()),
            Format::Json(_) => builder.json(),
        };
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
        match self.format {
            Format::Json(_) => {
                self.ingest_records(records.texts(rows).map(|text| EncodedRecord::Json(text.to_owned())))
                    .await
            }
            Format::Proto(_) => {
                self.ingest_records(rows.map(|row| EncodedRecord::Proto(records.get(row).to_vec()))).await
            }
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
