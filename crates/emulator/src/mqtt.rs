//! The MQTT 5 endpoint: one JSON row in each PUBLISH.

use std::io;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use rmqtt_codec::error::DecodeError;
use rmqtt_codec::types::Publish;
use rmqtt_codec::v5::{
    Codec, Connect, ConnectAck, ConnectAckReason, Disconnect, DisconnectReasonCode as Reason, Packet,
    PublishAck, PublishAckReason, QoS, ToReasonCode,
};
use serde::de::IgnoredAny;
use tokio::time::Instant;
use tokio_util::codec::Encoder;
use tonic::{Code, Status};
use zerobus_feeder_base::net::Socket;

use super::connection::ClientConnection;
use super::refusal;
use super::rows::{DecodedRows, json};
use super::socket::{self, Frame, Replies, SocketProtocol};
use super::table::StoredTable;

/// The first byte of a CONNECT.
pub const FIRST_BYTE: u8 = 0x10;
const PREVIEW: &str = "Zerobus Ingest MQTT Endpoint";
const RECEIVE_MAXIMUM: NonZeroU16 = NonZeroU16::new(4096).unwrap();
const MAX_PACKET_BYTES: u32 = 65_536;
/// The codec's limit leaves out the type and the length, which take 4 bytes of a large packet.
const MAX_CONTENT_BYTES: u32 = MAX_PACKET_BYTES - 4;
const KEEP_ALIVE_SECONDS: std::ops::RangeInclusive<u16> = 5..=300;
const MAX_CLIENT_ID_BYTES: usize = 128;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn serve(socket: Socket, connection: Arc<ClientConnection>) -> io::Result<()> {
    let window = connection.state.options.faults.mqtt_window.unwrap_or(RECEIVE_MAXIMUM);
    let broker =
        Broker { connection, window, table: None, heard_at: Instant::now(), max_silence: CONNECT_TIMEOUT };
    socket::serve(broker, socket, Codec::new(MAX_CONTENT_BYTES, 0)).await
}

struct Broker {
    connection: Arc<ClientConnection>,
    window: NonZeroU16,
    /// Once the client has signed in.
    table: Option<Arc<StoredTable>>,
    heard_at: Instant,
    max_silence: Duration,
}

/// Why a connection is ended. A CONNACK has the same codes.
type Refusal = (u8, Status);

fn mistake(reason: impl Into<u8>, text: impl Into<String>) -> Refusal {
    (reason.into(), Status::invalid_argument(text))
}

fn with_reason(status: Status) -> Refusal {
    let reason = match status.code() {
        Code::Unauthenticated | Code::PermissionDenied => Reason::NotAuthorized,
        Code::NotFound => Reason::TopicNameInvalid,
        Code::ResourceExhausted => Reason::QuotaExceeded,
        Code::InvalidArgument => Reason::ImplementationSpecificError,
        _ => Reason::UnspecifiedError,
    };
    (reason.into(), status)
}

impl Broker {
    fn connect(&mut self, connect: &Connect, replies: &mut Replies) -> Result<(), Refusal> {
        if !(1..=MAX_CLIENT_ID_BYTES).contains(&connect.client_id.len()) {
            return Err(mistake(
                ConnectAckReason::ClientIdentifierNotValid,
                "A client id has 1 to 128 bytes.",
            ));
        }
        if !KEEP_ALIVE_SECONDS.contains(&connect.keep_alive) || connect.last_will.is_some() {
            let text = "The keep-alive must be 5 to 300 seconds, and there can be no will.";
            return Err(mistake(Reason::ImplementationSpecificError, text));
        }
        let property = |name: &str| {
            let found = connect.user_properties.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map_or("", |(_, value)| value)
        };
        let token = property("authorization").strip_prefix("Bearer ").unwrap_or_default();
        let name = property("x-databricks-zerobus-table-name");
        self.table = Some(self.connection.state.sign_in(token, name, PREVIEW).map_err(with_reason)?);
        self.max_silence = Duration::from_millis(u64::from(connect.keep_alive) * 1500);
        let accepted = ConnectAck {
            receive_max: self.window,
            max_packet_size: Some(MAX_PACKET_BYTES),
            max_qos: QoS::AtLeastOnce,
            retain_available: false,
            ..ConnectAck::default()
        };
        write(accepted, &mut replies.urgent);
        Ok(())
    }

    fn publish(&self, table: &StoredTable, publish: &Publish, replies: &mut Replies) -> Result<(), Refusal> {
        if publish.qos == QoS::ExactlyOnce {
            return Err(mistake(Reason::QosNotSupported, "QoS 2 is not offered."));
        } else if publish.retain {
            return Err(mistake(Reason::RetainNotSupported, "Messages are not retained."));
        } else if !publish.topic.eq_ignore_ascii_case(&table.key) {
            return Err(mistake(Reason::TopicNameInvalid, "The topic must be the table that CONNECT named."));
        } else if replies.count() >= self.window.get().into() {
            return Err(mistake(
                Reason::ReceiveMaximumExceeded,
                "More messages are in flight than CONNACK allows.",
            ));
        }
        let (state, payload) = (&self.connection.state, &publish.payload);
        state.counters.lock().wire_bytes += payload.len() as u64;
        let mut rows = DecodedRows::new(table, &state.options);
        let checked = if rows.skip(1) { Ok(()) } else { json::check_record(payload, &mut rows) };
        let (due, reason_code) = match checked.map_err(refusal::bad_record) {
            Ok(()) => {
                (self.connection.ingest(rows, payload.len()).map_err(with_reason)?, PublishAckReason::Success)
            }
            // Text that is not JSON is refused by itself, and a row that does not fit ends the connection.
            Err(status) if serde_json::from_slice::<IgnoredAny>(payload).is_err() => {
                state.count_refusal(&status);
                (Some(Instant::now()), PublishAckReason::PayloadFormatInvalid)
            }
            Err(status) => return Err(with_reason(status)),
        };
        if let Some(packet_id) = publish.packet_id {
            replies
                .push(due, |out| write(PublishAck { packet_id, reason_code, ..PublishAck::default() }, out));
        }
        Ok(())
    }

    fn end(&self, (code, status): Refusal, replies: &mut Replies) {
        self.connection.state.count_refusal(&status);
        let reason_string = Some(status.message().into());
        let packet: Packet = if self.table.is_some() {
            let reason = code.try_into().unwrap_or(Reason::UnspecifiedError);
            Disconnect { reason_string, ..Disconnect::new(reason) }.into()
        } else {
            let reason_code = code.try_into().unwrap_or(ConnectAckReason::UnspecifiedError);
            ConnectAck { reason_code, reason_string, ..ConnectAck::default() }.into()
        };
        replies.push(Some(Instant::now()), |out| write(packet, out));
        replies.close();
    }

    fn rotates_at(&self) -> Instant {
        self.connection.opened_at + self.connection.state.rotation_age()
    }
}

impl SocketProtocol for Broker {
    type Codec = Codec;

    fn receive(&mut self, frame: Frame<Codec>, replies: &mut Replies) {
        self.heard_at = Instant::now();
        let served = match (frame.map(|(packet, _)| packet), &self.table) {
            (Ok(Packet::Connect(connect)), None) => self.connect(&connect, replies),
            (Ok(Packet::Publish(publish)), Some(table)) => self.publish(table, &publish, replies),
            (Ok(Packet::PingRequest), Some(_)) => return write(Packet::PingResponse, &mut replies.urgent),
            (Ok(Packet::Disconnect(_)) | Err(DecodeError::Io(_)), _) => return replies.close(),
            (Ok(_), _) => {
                Err(mistake(Reason::ProtocolError, "A CONNECT comes first, and then only PUBLISH."))
            }
            (Err(DecodeError::UnsupportedProtocolLevel | DecodeError::InvalidProtocol), _) => {
                Err(mistake(ConnectAckReason::UnsupportedProtocolVersion, "Only MQTT 5 is served."))
            }
            (Err(error), _) => Err(mistake(error.to_reason_code(), format!("A bad MQTT packet: {error}"))),
        };
        served.unwrap_or_else(|refusal| self.end(refusal, replies));
    }

    fn deadline(&self) -> Instant {
        self.rotates_at().min(self.heard_at + self.max_silence)
    }

    fn time_out(&mut self, replies: &mut Replies) {
        if Instant::now() < self.rotates_at() {
            return self
                .end(mistake(Reason::KeepAliveTimeout, "The client was silent for too long."), replies);
        }
        self.connection.state.counters.lock().rotations += 1;
        self.end((Reason::MaximumConnectTime.into(), Status::unavailable("Connect again.")), replies);
    }
}

fn write(packet: impl Into<Packet>, out: &mut BytesMut) {
    Codec::default().encode(packet.into(), out).ok();
}
