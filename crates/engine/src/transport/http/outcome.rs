//! Whether the service took a plain HTTP call, and if not, why.

use http::StatusCode;
use prost::Message;
use serde_json::Value;
use tonic::Code;
use zerobus_feeder_base::net::{Failure, Reply};
use zerobus_feeder_schema::TableName;

use crate::transport::{diagnosis, gateway};

pub fn accepted(table: &TableName, reply: &Reply) -> Result<(), Failure> {
    let (status, reason) = (reply.status, gateway::reason(&reply.headers));
    if status.is_success() {
        let is_silent = reply.body.is_empty() && reason.is_some();
        return if is_silent { Err(gateway::silent_refusal(table, reason.as_deref())) } else { Ok(()) };
    }
    let (code, message) = error_in(&reply.body).unwrap_or_default();
    let message = &gateway::with_reason(&message, reason.as_deref());
    let cause = format!("Zerobus: HTTP {}: {message}", format!("{} {code}", status.as_u16()).trim_end());
    let failure = reply.failure(cause.trim_end_matches([' ', ':']));
    // A gateway refuses a large request before the service can, and gives no code.
    let code = if status == StatusCode::PAYLOAD_TOO_LARGE { "OUT_OF_RANGE" } else { &code };
    Err(diagnosis::explain(table, code, message, failure))
}

/// The code's name and the message, from REST's JSON or from OTLP's protobuf `Status`, whose code may be absent.
fn error_in(body: &[u8]) -> Option<(String, String)> {
    if let Ok(json) = serde_json::from_slice::<Value>(body) {
        return Some(
            ["error_code", "message"].map(|key| json[key].as_str().unwrap_or_default().into()).into(),
        );
    }
    let status = tonic_types::Status::decode(body).ok()?;
    let code = if status.code == 0 { String::new() } else { format!("{:?}", Code::from(status.code)) };
    Some((code, status.message))
}
