//! What MQTT's reason codes mean at Zerobus. CONNACK, PUBACK and DISCONNECT share one set of them.

use std::fmt::{Debug, Display};

use rmqtt_codec::error::DecodeError;
use rmqtt_codec::v5::{ConnectAck, ConnectAckReason, Disconnect, DisconnectReasonCode, QoS};
use tonic::Code;
use zerobus_feeder_base::net::{Failure, FailureKind};
use zerobus_feeder_schema::TableName;

use crate::transport::diagnosis;
use crate::transport::pipelined::Incoming;

const PREVIEW: &str = "Zerobus Ingest MQTT Endpoint";

pub fn failure(table: &TableName, reason: impl Into<u8> + Debug + Copy, message: Option<&str>) -> Failure {
    let code = reason.into();
    let meaning = match code {
        0x00 | 0xA0 => Code::Ok,
        0x86 | 0x87 => Code::Unauthenticated,
        0x80 | 0x88 | 0x8B | 0x8D | 0x8E | 0x98 | 0x9C | 0x9D => Code::Unavailable,
        0x89 | 0x96 | 0x97 | 0x9F => Code::ResourceExhausted,
        0x83 | 0x99 => Code::InvalidArgument,
        0x90 => Code::NotFound,
        _ => Code::Unimplemented,
    };
    let name = format!("MQTT reason {code:#04X} ({reason:?})");
    diagnosis::from_code(table, meaning, &name, message.unwrap_or_default(), PREVIEW)
}

pub fn check_connect(table: &TableName, reply: &ConnectAck) -> Result<(), Failure> {
    match reply.reason_code {
        ConnectAckReason::Success if reply.max_qos != QoS::AtMostOnce => Ok(()),
        ConnectAckReason::Success => Err(failure(table, ConnectAckReason::QosNotSupported, None)),
        reason => Err(failure(table, reason, reply.reason_string.as_deref())),
    }
}

/// A row that does not fit ends the connection with a code that has other causes too. And a token that was good
/// at the start may only have grown old.
pub fn disconnected(table: &TableName, disconnect: &Disconnect) -> Incoming {
    let message = disconnect.reason_string.as_deref();
    let failure = failure(table, disconnect.reason_code, message);
    let is_vague = disconnect.reason_code == DisconnectReasonCode::ImplementationSpecificError
        && message.and_then(diagnosis::service_code).is_none();
    if is_vague || failure.kind == FailureKind::Unauthenticated {
        Incoming::Doubt(failure)
    } else {
        Incoming::End(failure)
    }
}

pub fn malformed(host: &str, error: DecodeError) -> Option<Failure> {
    (!matches!(error, DecodeError::Io(_))).then(|| not_mqtt(host, error))
}

pub fn not_mqtt(host: &str, reason: impl Display) -> Failure {
    Failure::refused(format!("{host} does not answer as an MQTT 5 server does: {reason}"))
        .with_fix("Check --endpoint. Without a port in it, MQTT's own is used.")
}
