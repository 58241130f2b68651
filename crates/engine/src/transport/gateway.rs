//! The gateway in front of Zerobus, which may refuse a call and give its reason in nothing but a header.

use http::HeaderMap;
use tonic::Code;
use zerobus_feeder_base::net::Failure;
use zerobus_feeder_schema::TableName;

use super::diagnosis;

const REASON_HEADER: &str = "x-databricks-reason-phrase";

pub(super) fn reason(headers: &HeaderMap) -> Option<String> {
    headers.get(REASON_HEADER).map(|reason| String::from_utf8_lossy(reason.as_bytes()).into_owned())
}

/// The server's message, with the gateway's reason if that adds anything.
pub(super) fn with_reason(message: &str, reason: Option<&str>) -> String {
    match reason.filter(|reason| !message.contains(reason)) {
        Some(reason) if message.is_empty() => reason.to_owned(),
        Some(reason) => format!("{message} ({reason})"),
        None => message.to_owned(),
    }
}

/// A gRPC call that ended with status 0 and no reply. It stored nothing.
pub(super) fn silent_refusal(table: &TableName, reason: Option<&str>) -> Failure {
    let is_about_token = reason.is_none_or(|reason| reason.to_lowercase().contains("token"));
    let code = if is_about_token { Code::Unauthenticated } else { Code::FailedPrecondition };
    let cause = Failure::refused(with_reason("Zerobus: the call ended without a reply", reason)).cause;
    Failure { cause, ..diagnosis::from_grpc(table, code, "") }
}
