//! JSON rows as MQTT 5 messages of QoS 1. A message holds one row, so here a request is a row.

mod errors;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use arrow_array::RecordBatch;
use bytes::{BufMut, BytesMut};
use http::HeaderValue;
use rmqtt_codec::error::DecodeError;
use rmqtt_codec::v5::{Codec, Connect, ConnectAck, Disconnect, Packet, PublishAckReason};
use tokio::time::Instant;
use tokio_util::codec::Encoder;
use zerobus_feeder_base::PROGRAM;
use zerobus_feeder_base::net::{Dialer, Failure};
use zerobus_feeder_schema::TableName;

use super::destination::TABLE_HEADER;
use super::encoded_batch::{Oversized, Request};
use super::pipelined::{Flow, Frames, Incoming, Pipelined, Session, exchange, no_reply};
use super::spec::{Limits, Spec};
use super::stream::AckResult;
use super::{
    Carries, Connector, Destination, EncodedBatch, InFlight, Protocol, Rejection, Stream, Transport,
};
use crate::encode::{JsonEncoder, Records};

pub const MQTT: Transport = Transport(&Spec {
    name: "mqtt",
    aliases: &[],
    family: "MQTT",
    about: "one JSON row in each MQTT 5 message",
    carries: Carries::Rows,
    compressions: &[],
    exactly_once: false,
    dbu_per_gb: None,
    port: Some(8883),
    is_optional: true,
    // The service's window of 4,096 messages at 150 ms an ack, and its packet of 64 KiB.
    limits: Limits { rows_per_second: 27e3, row_bytes: 65_527, ..Limits::STREAMS },
    protocol: |schema, _| Ok(Arc::new(Mqtt(JsonEncoder::new(schema)))),
});

/// The longest that Zerobus allows, since nothing is written while a run waits for its start.
const KEEP_ALIVE_SECONDS: u16 = 300;
/// Gateways drop a connection that has been silent for a minute or so.
const MAX_PING_INTERVAL: Duration = Duration::from_secs(30);
const MAX_INCOMING_BYTES: u32 = 1 << 20;
/// The protocol's own limit, for a server that names none.
const MAX_PACKET_BYTES: u32 = 268_435_460;
/// The first byte of a PUBLISH of QoS 1.
const PUBLISH: u8 = 0x32;
/// A feed is refused if this many rows are too large before any has fitted.
const MAX_OVERSIZED_AT_START: usize = 16;
/// Each size is an error of its own, and they must leave room in the list for others.
const MAX_OVERSIZED_LISTED: usize = 5;

struct Mqtt(JsonEncoder);

impl Protocol for Mqtt {
    fn transport(&self) -> Transport {
        MQTT
    }

    fn pack(&self, batch: &RecordBatch, _: usize) -> anyhow::Result<EncodedBatch> {
        let records = self.0.encode(batch);
        // Only a connection knows how large a row may be.
        let request = |row| Request { rows: row..row + 1, bytes: records.byte_len(row..row + 1) };
        let requests = (0..records.len()).map(request).collect();
        Ok(EncodedBatch::new(records, requests, Vec::new()))
    }

    fn connector(&self, destination: &Destination, _: InFlight) -> Result<Box<dyn Connector>, Failure> {
        let (dialer, destination, has_fitted) = (destination.dialer()?, destination.clone(), Arc::default());
        Ok(Box::new(move || Publisher::open(dialer, destination, has_fitted)))
    }
}

struct Publisher {
    table: TableName,
    host: String,
    /// The topic after its length, as each PUBLISH has it.
    topic: Vec<u8>,
    window: usize,
    max_row_bytes: usize,
    /// Whether any stream of the feed has had a row that fits a packet.
    has_fitted: Arc<AtomicBool>,
    oversized_rows: usize,
    ping_interval: Duration,
    next_ping: Instant,
}

impl Publisher {
    async fn open(
        dialer: Dialer,
        destination: Destination,
        has_fitted: Arc<AtomicBool>,
    ) -> Result<Box<dyn Stream>, Failure> {
        let (table, host, dialer, has_fitted) =
            (&destination.tables[0], destination.host(), &dialer, &has_fitted);
        let opening = table.authorized(|authorization| async move {
            let mut frames = Frames::new(dialer.connect().await?, Codec::new(MAX_INCOMING_BYTES, 0));
            let mut connect = BytesMut::new();
            write(connect_packet(&table.name, &authorization).into(), &mut connect);
            let closed = || no_reply(host, "MQTT");
            let accepted = match exchange(&mut frames, &connect).await.ok_or_else(closed)? {
                Ok((Packet::ConnectAck(reply), _)) => reply,
                Ok(_) => return Err(errors::not_mqtt(host, "its first packet is not a CONNACK")),
                Err(error) => return Err(errors::malformed(host, error).unwrap_or_else(closed)),
            };
            errors::check_connect(&table.name, &accepted)?;
            Ok(Pipelined::boxed(Self::new(&table.name, host, &accepted, has_fitted.clone()), frames))
        });
        opening.await
    }

    fn new(table: &TableName, host: &str, accepted: &ConnectAck, has_fitted: Arc<AtomicBool>) -> Self {
        let name = table.to_string();
        let topic = [&(name.len() as u16).to_be_bytes(), name.as_bytes()].concat();
        // A packet is a byte, a length, and that many bytes: the topic, an id, no properties, and the row.
        let after_type = accepted.max_packet_size.unwrap_or(u32::MAX).clamp(2, MAX_PACKET_BYTES) as usize - 1;
        let fits = |length: &usize| length + prost::length_delimiter_len(*length) <= after_type;
        let max_length = (0..after_type).rev().find(fits).unwrap_or(0);
        let keep_alive =
            accepted.server_keepalive_sec.filter(|seconds| *seconds > 0).unwrap_or(KEEP_ALIVE_SECONDS);
        let ping_interval = MAX_PING_INTERVAL.min(Duration::from_secs(keep_alive.into()) / 2);
        Self {
            table: table.clone(),
            host: host.into(),
            window: accepted.receive_max.get().into(),
            max_row_bytes: max_length.saturating_sub(topic.len() + 3),
            topic,
            has_fitted,
            oversized_rows: 0,
            ping_interval,
            next_ping: Instant::now() + ping_interval,
        }
    }

    fn refuse(&mut self, bytes: usize) -> AckResult {
        let mut failure = Oversized { bytes, limit: self.max_row_bytes }.failure();
        self.oversized_rows += 1;
        if self.oversized_rows >= MAX_OVERSIZED_AT_START && !self.has_fitted.load(Relaxed) {
            return Err(
                failure.with_fix("A row must fit one MQTT packet. Shorten it, or use another --transport.")
            );
        }
        if self.oversized_rows > MAX_OVERSIZED_LISTED {
            failure.cause = format!("further rows are over the limit of {} bytes", self.max_row_bytes);
        }
        Ok(Some(Rejection { rows: 1, failure }))
    }
}

impl Session for Publisher {
    type Codec = Codec;

    /// Packet ids are 1 higher.
    const IDS: u64 = u16::MAX as u64;

    fn max_requests(&self) -> Option<usize> {
        Some(self.window)
    }

    /// The codec would want an allocation for each row.
    #[inline]
    fn write(
        &mut self,
        id: u64,
        encoded: &EncodedBatch,
        request: usize,
        out: &mut BytesMut,
    ) -> Option<AckResult> {
        let row = encoded.payload::<Records>().get(request);
        if row.len() > self.max_row_bytes {
            return Some(self.refuse(row.len()));
        }
        if !self.has_fitted.load(Relaxed) {
            self.has_fitted.store(true, Relaxed);
        }
        let [id_high, id_low] = (id as u16 + 1).to_be_bytes();
        out.put_u8(PUBLISH);
        // MQTT's lengths are protobuf's varints.
        prost::encoding::encode_varint((self.topic.len() + 3 + row.len()) as u64, out);
        out.extend_from_slice(&self.topic);
        out.extend_from_slice(&[id_high, id_low, 0]);
        out.extend_from_slice(row);
        None
    }

    fn read(&mut self, (packet, _): (Packet, u32)) -> Incoming {
        match packet {
            Packet::PublishAck(ack) => {
                let id = u64::from(ack.packet_id.get() - 1);
                match ack.reason_code {
                    // A broker other than Zerobus gives the second for a message that it took.
                    PublishAckReason::Success | PublishAckReason::NoMatchingSubscribers => Incoming::Ack(id),
                    reason => Incoming::Failed(
                        id,
                        errors::failure(&self.table, reason, ack.reason_string.as_deref()),
                    ),
                }
            }
            Packet::Disconnect(disconnect) => errors::disconnected(&self.table, &disconnect),
            _ => Incoming::Other,
        }
    }

    fn malformed(&self, error: DecodeError) -> Option<Failure> {
        errors::malformed(&self.host, error)
    }

    fn flow(&mut self, now: Instant, out: &mut BytesMut) -> Flow {
        if now >= self.next_ping {
            self.next_ping = now + self.ping_interval;
            write(Packet::PingRequest, out);
        }
        Flow::Open(Some(self.next_ping))
    }

    fn farewell(&mut self, out: &mut BytesMut) {
        write(Disconnect::default().into(), out);
    }
}

fn connect_packet(table: &TableName, authorization: &HeaderValue) -> Connect {
    Connect {
        clean_start: true,
        keep_alive: KEEP_ALIVE_SECONDS,
        // No two connections may share an id, on any machine.
        client_id: format!("{}-{:032x}", PROGRAM, rand::random::<u128>()).into(),
        user_properties: vec![
            ("Authorization".into(), authorization.to_str().unwrap_or_default().into()),
            (TABLE_HEADER.into(), table.to_string().into()),
        ],
        ..Connect::default()
    }
}

/// Only a token of over 64 KB could fail to encode, and the server then refuses what it gets.
fn write(packet: Packet, out: &mut BytesMut) {
    Codec::default().encode(packet, out).ok();
}
