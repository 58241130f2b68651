//! JSON rows as the records of Kafka's Produce requests.

mod errors;
mod handshake;
mod messages;
mod record_batch;

use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::{Bytes, BytesMut};
use chrono::Utc;
use errors::WORKSPACE_QUOTA;
use handshake::Handshake;
use kafka_protocol::messages::ProduceRequest;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use tokio::time::Instant;
use tokio_util::codec::LengthDelimitedCodec;
use zerobus_feeder_base::net::{Dialer, Failure, MAX_RETRY_AFTER};
use zerobus_feeder_schema::TableName;

use super::pipelined::{Flow, Incoming, Pipelined, Session};
use super::spec::{Limits, Spec};
use super::split::split;
use super::stream::AckResult;
use super::{Carries, Connector, Destination, EncodedBatch, InFlight, Protocol, Stream, Transport};
use crate::encode::JsonEncoder;

pub const KAFKA: Transport = Transport(&Spec {
    name: "kafka",
    aliases: &[],
    family: "Kafka",
    about: "JSON rows through the Kafka-compatible API",
    carries: Carries::Rows,
    compressions: &[],
    exactly_once: false,
    dbu_per_gb: None,
    port: Some(9092),
    is_optional: true,
    limits: Limits {
        // A stream has no quota. This is what one carries if the service takes a request at a time.
        bytes_per_second: 9e6,
        workspace_rows_per_second: Some(WORKSPACE_QUOTA),
        pipelines: true,
        ..Limits::STREAMS
    },
    protocol: |schema, _| Ok(Arc::new(Kafka(JsonEncoder::new(schema)))),
});

/// `acks=all`.
const ALL_REPLICAS: i16 = -1;
/// How long the broker may take. A broker that gives up makes us send the rows twice.
const PRODUCE_TIMEOUT_MS: i32 = 120_000;
/// The share of a session's lifetime that is used. The rest is for its last acks.
const USED_LIFETIME: f64 = 0.85;

struct Kafka(JsonEncoder);

impl Protocol for Kafka {
    fn transport(&self) -> Transport {
        KAFKA
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        let (records, now) = (self.0.encode(batch), Utc::now().timestamp_millis());
        let (mut requests, oversized) =
            split(records.len(), max_rows, &KAFKA.limits, |rows| records.byte_len(rows));
        let batches = requests.iter_mut().map(|request| {
            let batch = record_batch::encode(&records, request.rows.clone(), now);
            request.bytes = batch.len();
            batch
        });
        Ok(EncodedBatch::new(Vec::from_iter(batches), requests, oversized))
    }

    fn connector(&self, destination: &Destination, _: InFlight) -> Result<Box<dyn Connector>, Failure> {
        let (dialer, destination) = (destination.dialer()?, destination.clone());
        Ok(Box::new(move || Producer::open(dialer, destination)))
    }
}

struct Producer {
    table: TableName,
    host: String,
    version: i16,
    /// The same for every request, but for its records.
    request: ProduceRequest,
    closes_at: Option<Instant>,
    /// The service has asked for a pause until then.
    throttled_until: Instant,
}

impl Producer {
    async fn open(dialer: Dialer, destination: Destination) -> Result<Box<dyn Stream>, Failure> {
        let (table, host, dialer) = (&destination.tables[0], destination.host(), &dialer);
        let opening = table.authorized(|authorization| async move {
            let mut handshake = Handshake::begin(dialer.connect().await?, host, &table.name).await?;
            let version = handshake.version::<ProduceRequest>(messages::PRODUCE_VERSIONS)?;
            let (signed_in_at, lifetime) = (Instant::now(), handshake.sign_in(&authorization).await?);
            handshake.find_topic().await?;

            let topic = TopicProduceData::default()
                .with_name(messages::topic(&table.name))
                .with_partition_data(vec![PartitionProduceData::default()]);
            let request =
                ProduceRequest::default().with_acks(ALL_REPLICAS).with_timeout_ms(PRODUCE_TIMEOUT_MS);
            let producer = Self {
                table: table.name.clone(),
                host: host.into(),
                version,
                request: request.with_topic_data(vec![topic]),
                closes_at: lifetime.and_then(|it| signed_in_at.checked_add(it.mul_f64(USED_LIFETIME))),
                throttled_until: signed_in_at,
            };
            Ok(Pipelined::boxed(producer, handshake.frames))
        });
        opening.await
    }
}

impl Session for Producer {
    type Codec = LengthDelimitedCodec;

    const IDS: u64 = 1 << 31;

    fn write(
        &mut self,
        id: u64,
        encoded: &EncodedBatch,
        request: usize,
        out: &mut BytesMut,
    ) -> Option<AckResult> {
        let records = encoded.payload::<Vec<Bytes>>()[request].clone();
        self.request.topic_data[0].partition_data[0].records = Some(records);
        messages::write(&self.request, self.version, id as i32, out).err().map(Err)
    }

    fn read(&mut self, frame: BytesMut) -> Incoming {
        let (id, reply) = match messages::read::<ProduceRequest>(frame.freeze(), self.version, &self.host) {
            Ok(read) => read,
            Err(failure) => return Incoming::End(failure),
        };
        let Some(partition) = reply.responses.first().and_then(|topic| topic.partition_responses.first())
        else {
            return Incoming::End(messages::not_kafka(&self.host, "a reply to Produce names no partition"));
        };
        let retry_after = errors::milliseconds(reply.throttle_time_ms.into());
        // The service closes the connection after an error, so the requests behind this one are lost too.
        if partition.error_code != 0 {
            let of_record =
                partition.record_errors.first().and_then(|it| it.batch_index_error_message.as_deref());
            let message = of_record.or(partition.error_message.as_deref());
            return Incoming::End(Failure {
                retry_after,
                ..errors::failure(&self.table, partition.error_code, message)
            });
        }
        let pause = retry_after.unwrap_or_default().min(MAX_RETRY_AFTER);
        self.throttled_until = self.throttled_until.max(Instant::now() + pause);
        Incoming::Ack(u64::from(id as u32))
    }

    fn malformed(&self, error: std::io::Error) -> Option<Failure> {
        messages::malformed(&self.host, &error)
    }

    fn flow(&mut self, now: Instant, _: &mut BytesMut) -> Flow {
        if now < self.throttled_until {
            Flow::HeldUntil(self.throttled_until)
        } else if self.closes_at.is_some_and(|at| now >= at) {
            Flow::Closing
        } else {
            Flow::Open(self.closes_at)
        }
    }

    fn throttling(&self) -> Option<Failure> {
        (Instant::now() < self.throttled_until).then(errors::throttled)
    }
}
