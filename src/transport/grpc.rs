//! JSON and protobuf records on the SDK's gRPC stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use databricks_zerobus_ingest_sdk::{AckCallback, EncodedRecord, ZerobusError, ZerobusStream};
use prost_types::DescriptorProto;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::encoded_batch::{Payload, Request};
use super::sdk::{NEVER_MS, Sdk, SdkStream, final_status, says};
use super::{EncodedBatch, Stream, Transport};
use crate::encode::Records;
use crate::net::Failure;

pub(super) const METHOD: &str = "/databricks.zerobus.Zerobus/EphemeralStream";
/// A gRPC message follows a flag for compression and four bytes of length.
pub(super) const FRAME_HEADER: usize = 5;
/// A request's offset with its tag, from the 128th request of a stream to the 16,383rd.
const OFFSET_BYTES: usize = 3;

/// The SDK tells why a stream ended only once it is closed, and it closes only after a flush. Acks
/// reach us by callback, so that flush has nothing to wait for.
const FLUSH_TIMEOUT_MS: u64 = 1;
const CLOSING_TIME: Duration = Duration::from_millis(5);

pub(super) struct Grpc {
    sdk: Arc<Sdk>,
    /// `None` for JSON.
    descriptor: Option<DescriptorProto>,
    in_flight: usize,
}

impl Grpc {
    pub fn new(sdk: Arc<Sdk>, descriptor: Option<DescriptorProto>, in_flight: usize) -> Self {
        Self { sdk, descriptor, in_flight }
    }
}

#[async_trait]
impl Transport for Grpc {
    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        self.sdk
            .open(|authorization| async move {
                let acks = Arc::new(Acks::default());
                let builder = self.sdk.builder(&authorization, acks.ended.clone());
                let builder = match &self.descriptor {
                    Some(descriptor) => builder.compiled_proto(descriptor.clone()),
                    None => builder.json(),
                };
                let builder = builder.recovery_timeout_ms(NEVER_MS).flush_timeout_ms(FLUSH_TIMEOUT_MS);
                let stream =
                    builder.max_inflight_requests(self.in_flight).ack_callback(acks.clone()).build().await?;
                Ok(RecordStream { stream, acks, json: self.descriptor.is_none() })
            })
            .await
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
    acks: Arc<Acks>,
    json: bool,
}

impl RecordStream {
    async fn ingest_records(&self, mut records: impl ExactSizeIterator<Item = EncodedRecord>) -> bool {
        if records.len() == 1
            && let Some(record) = records.next()
        {
            return self.stream.ingest_record_offset(record).await.is_ok();
        }
        self.stream.ingest_records_offset(records).await.is_ok()
    }
}

impl SdkStream for RecordStream {
    async fn ingest(&self, encoded: &EncodedBatch, request: usize) -> bool {
        let Payload::Records(records) = &encoded.payload else { return false };
        let rows = encoded.requests[request].rows.clone();
        if self.json {
            self.ingest_records(records.texts(rows).map(|text| EncodedRecord::Json(text.to_owned()))).await
        } else {
            self.ingest_records(rows.map(|row| EncodedRecord::Proto(records.get(row).to_vec()))).await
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

    async fn outcome(&mut self, acked: usize) -> (usize, Option<ZerobusError>) {
        // The rest of `close` would wait a second for the reconnect that we are holding up. On a busy
        // machine our timer can fire before the flush's, which leaves the stream open.
        while !self.stream.is_closed() {
            tokio::time::timeout(CLOSING_TIME, self.stream.close()).await.ok();
        }
        let (acked, error) = final_status(acked, |offset| self.stream.wait_for_offset(offset)).await;
        (acked, Some(error).filter(|error| !says(error, "Stream closed during")))
    }

    async fn close(&mut self) {
        self.stream.close().await.ok();
    }
}

/// The bytes of the message that carries these records: one by itself, several in a list.
pub(super) fn message_bytes(records: &Records, request: &Request) -> usize {
    let field = |bytes: usize| 1 + prost::length_delimiter_len(bytes) + bytes;
    let fields = request.rows.clone().map(|row| field(records.byte_len(row..row + 1))).sum();
    FRAME_HEADER + field(OFFSET_BYTES + if request.rows.len() == 1 { fields } else { field(fields) })
}
