//! The SDK's streams of records, ephemeral and persistent, as connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use databricks_zerobus_ingest_sdk::{
    AckCallback, EncodedRecord, PersistentStream, PersistentStreamBuilder, StreamBuilder, ZerobusError,
    ZerobusStream,
};
use tokio::sync::{Notify, OnceCell};
use tokio_util::sync::CancellationToken;
use zerobus_feeder_base::net::{Failure, HttpVersion};

use super::retire::retire;
use super::{Authorized, NEVER_MS, Sdk};
use crate::encode::Records;
use crate::transport::http::Client;
use crate::transport::ordered::{Connection, Ordered};
use crate::transport::persistent::Service;
use crate::transport::{Connector, Destination, EncodedBatch, Stream, Transport};

const EPHEMERAL_METHOD: &str = "/databricks.zerobus.Zerobus/EphemeralStream";
const PERSISTENT_METHOD: &str = "/databricks.zerobus.Zerobus/PersistentStream";

/// The SDK tells why a stream ended only once it is closed, and it closes only after a flush. Acks
/// reach us by callback, so that flush has nothing to wait for.
const FLUSH_TIMEOUT_MS: u64 = 1;
const CLOSING_TIME: Duration = Duration::from_millis(5);

/// The forms in which the SDK takes a record.
pub(super) enum RecordType {
    Json,
    Proto,
    Avro,
}

/// One format of the records on a stream.
pub(super) trait RecordFormat: Send + Sync + 'static {
    fn transport(&self) -> Transport;

    fn records(&self, batch: &RecordBatch) -> Records;

    /// Names the format, with its schema if it has one.
    fn declare<'a>(&self, builder: StreamBuilder<'a>) -> StreamBuilder<'a>;

    fn record_type(&self) -> RecordType;

    /// As [`Self::declare`], for a format whose transport offers exactly once.
    fn declare_persistent<'a>(&self, builder: PersistentStreamBuilder<'a>) -> PersistentStreamBuilder<'a> {
        builder
    }
}

pub(super) fn connector(
    format: Arc<dyn RecordFormat>,
    destination: &Destination,
    in_flight: usize,
) -> Result<Box<dyn Connector>, Failure> {
    let Some(streams) = &destination.persistent else {
        let sdk = Sdk::new(destination, EPHEMERAL_METHOD)?;
        let open = move |authorized| RecordStream::ephemeral(authorized, format.clone(), in_flight);
        return Ok(Box::new(move || sdk.open(open)));
    };
    let sdk = Sdk::new(destination, PERSISTENT_METHOD)?;
    Ok(streams.connector(Arc::new(PersistentRecords { sdk, format, in_flight, client: OnceCell::new() })))
}

struct PersistentRecords {
    sdk: Arc<Sdk>,
    format: Arc<dyn RecordFormat>,
    in_flight: usize,
    /// For retiring.
    client: OnceCell<Client>,
}

#[async_trait]
impl Service for PersistentRecords {
    fn table(&self) -> String {
        self.sdk.table.name.to_string()
    }

    async fn open(&self, id: Option<&str>) -> Result<(String, Box<dyn Stream>), Failure> {
        let open = |authorized| RecordStream::persistent(authorized, self.format.clone(), self.in_flight, id);
        let (id, connection) = self.sdk.clone().connect(open).await?;
        Ok((id, Ordered::boxed(connection)))
    }

    async fn retire(&self, id: &str) -> Result<(), Failure> {
        let client =
            self.client.get_or_try_init(|| Client::signed_in(&self.sdk.destination, HttpVersion::Two));
        retire(client.await?, &self.sdk.table, id).await
    }
}

#[derive(Default)]
struct Acks {
    /// The offset after the last one that was acknowledged on this connection.
    next_offset: AtomicI64,
    grown: Notify,
    ended: CancellationToken,
}

impl AckCallback for Acks {
    fn on_ack(&self, offset: i64) {
        self.next_offset.store(offset.saturating_add(1), Ordering::Release);
        self.grown.notify_one();
    }

    fn on_error(&self, _offset: i64, _message: &str) {
        self.ended.cancel();
    }
}

enum SdkStream {
    Ephemeral(ZerobusStream),
    Persistent(PersistentStream),
}

/// Evaluates an expression on either of the SDK's streams, which share no trait.
macro_rules! either {
    ($stream:expr, $name:ident => $expression:expr) => {
        match $stream {
            SdkStream::Ephemeral($name) => $expression,
            SdkStream::Persistent($name) => $expression,
        }
    };
}

/// Has either of the SDK's builders report to `acks`.
macro_rules! reporting {
    ($builder:expr, $acks:expr, $in_flight:expr) => {
        $builder
            .recovery_timeout_ms(NEVER_MS)
            .flush_timeout_ms(FLUSH_TIMEOUT_MS)
            .max_inflight_requests($in_flight)
            .ack_callback($acks.clone())
    };
}

struct RecordStream {
    stream: SdkStream,
    /// After a resume, offsets go on from the watermark.
    first_offset: i64,
    authorized: Authorized,
    acks: Arc<Acks>,
    format: Arc<dyn RecordFormat>,
}

impl RecordStream {
    async fn ephemeral(
        authorized: Authorized,
        format: Arc<dyn RecordFormat>,
        in_flight: usize,
    ) -> Result<Self, ZerobusError> {
        let acks = Arc::new(Acks::default());
        let builder = reporting!(format.declare(authorized.builder(acks.ended.clone())), acks, in_flight);
        let stream = SdkStream::Ephemeral(builder.build().await?);
        Ok(Self { stream, first_offset: 0, authorized, acks, format })
    }

    /// Resumes the stream with this id, or else creates one. It returns the id too.
    async fn persistent(
        authorized: Authorized,
        format: Arc<dyn RecordFormat>,
        in_flight: usize,
        id: Option<&str>,
    ) -> Result<(String, Self), ZerobusError> {
        let acks = Arc::new(Acks::default());
        let builder = format.declare_persistent(authorized.persistent_builder(acks.ended.clone()));
        let builder = reporting!(builder, acks, in_flight);
        let stream = match id {
            Some(id) => builder.resume(id).await?,
            None => builder.build().await?,
        };
        let id = stream.stream_id().unwrap_or_default().to_owned();
        let first_offset = stream.resume_watermark().map_or(0, |watermark| watermark.saturating_add(1));
        Ok((id, Self { stream: SdkStream::Persistent(stream), first_offset, authorized, acks, format }))
    }

    async fn ingest_records(&self, mut records: impl ExactSizeIterator<Item = EncodedRecord>) -> bool {
        if records.len() == 1
            && let Some(record) = records.next()
        {
            return either!(&self.stream, stream => stream.ingest_record_offset(record).await.is_ok());
        }
        either!(&self.stream, stream => stream.ingest_records_offset(records).await.is_ok())
    }
}

impl Connection for RecordStream {
    fn first_offset(&self) -> Option<i64> {
        matches!(self.stream, SdkStream::Persistent(_)).then_some(self.first_offset)
    }

    async fn ingest(&self, encoded: &EncodedBatch, request: usize) -> bool {
        let records: &Records = encoded.payload();
        let rows = encoded.requests[request].rows.clone();
        let bytes = rows.clone().map(|row| records.get(row).to_vec());
        match self.format.record_type() {
            RecordType::Json => {
                self.ingest_records(records.texts(rows).map(|text| EncodedRecord::Json(text.to_owned())))
                    .await
            }
            RecordType::Proto => self.ingest_records(bytes.map(EncodedRecord::Proto)).await,
            RecordType::Avro => self.ingest_records(bytes.map(EncodedRecord::Avro)).await,
        }
    }

    async fn acked_beyond(&self, acked: usize) -> Option<usize> {
        loop {
            let count = (self.acks.next_offset.load(Ordering::Acquire) - self.first_offset).max(0) as usize;
            if count > acked {
                return Some(count);
            }
            self.acks.ended.run_until_cancelled(self.acks.grown.notified()).await?;
        }
    }

    async fn final_status(&mut self, acked: usize) -> (usize, Option<Failure>) {
        // The rest of `close` would wait a second for the reconnect that we are holding up. On a busy
        // machine our timer can fire before the flush's, which leaves the stream open.
        while !either!(&self.stream, stream => stream.is_closed()) {
            tokio::time::timeout(CLOSING_TIME, Connection::close(self)).await.ok();
        }
        let rotated = "Stream closed during";
        let (stream, first_offset) = (&self.stream, self.first_offset);
        let wait =
            |request| async move { either!(stream, it => it.wait_for_offset(first_offset + request).await) };
        self.authorized.final_status(acked, rotated, wait).await
    }

    async fn close(&mut self) {
        either!(&mut self.stream, stream => stream.close().await.ok());
    }
}
