//! The service's errors, in their gRPC and REST forms.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use http::header::RETRY_AFTER;
use tonic::metadata::MetadataValue;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};
use zerobus_feeder_base::text::excerpt;

use super::WORKSPACE_ID;
use super::faults::InjectedError;
use super::web::{self, Response};

const WRONG_AUDIENCE: &str = "Invalid token audience";
/// The header in which the gateway in front of the service says why it refused a call.
const REASON_HEADER: &str = "x-databricks-reason-phrase";
pub const THROTTLE_RETRY_DELAY: Duration = Duration::from_secs(1);

fn with_error_code(text: impl Display, code: u32, state: u32) -> String {
    // A message travels in a header, and may quote a value of any size.
    format!("{}. Error Code: {code}, Error State: {state}.", excerpt(&text.to_string(), 500))
}

pub fn bad_record(reason: impl Display) -> Status {
    Status::invalid_argument(with_error_code(format_args!("Record decoder/encoder error: {reason}"), 4044, 3))
}

pub fn bad_offset(sent: i64, expected: i64) -> Status {
    let text = format_args!("Non-incremental offset: expected {expected}, got {sent}");
    Status::invalid_argument(with_error_code(text, 4002, 0))
}

/// Refuses an Arrow or Avro schema. `cause` is the service's name for this kind of mismatch.
pub fn schema_mismatch(format: &str, cause: &str, field: &str, problem: &str) -> Status {
    let metadata = HashMap::from([("error_code".into(), "8001".into()), ("causes".into(), cause.into())]);
    Status::with_error_details(
        Code::InvalidArgument,
        with_error_code(
            format_args!("{format} schema validation failed: field '{field}' {problem}"),
            8001,
            0,
        ),
        ErrorDetails::with_error_info("SCHEMA_VALIDATION_FAILED", "zerobus.databricks.com", metadata),
    )
}

pub fn no_table(name: &str) -> Status {
    Status::not_found(format!("Table \"{name}\" cannot be found."))
}

pub fn no_privilege(table: &str) -> Status {
    let text = format_args!("Authorization token is missing MODIFY privilege for a table {table}");
    Status::permission_denied(with_error_code(text, 3, 0))
}

pub fn preview_off(feature: &str) -> Status {
    let text =
        format_args!("Access denied: feature \"{feature}\" is not enabled for workspace \"{WORKSPACE_ID}\"");
    Status::permission_denied(with_error_code(text, 4062, 0))
}

pub fn throttled() -> Status {
    let details = ErrorDetails::with_retry_info(Some(THROTTLE_RETRY_DELAY));
    Status::with_error_details(Code::ResourceExhausted, "Rate limit exceeded. Retry with backoff.", details)
}

pub fn rotated(stream: u64) -> Status {
    let text = format_args!("Stream timeout reached. Closing the stream (ID: {stream})");
    Status::unavailable(with_error_code(text, 6002, 0))
}

pub fn shut_out() -> Status {
    Status::unavailable("The stream was resumed on another connection, or retired.")
}

pub fn injected(error: InjectedError, text: Option<&str>, table: &str) -> Status {
    let status = match error {
        InjectedError::Record => bad_record("the emulator was told to refuse this record"),
        InjectedError::TableKind => {
            let text = "Unsupported table kind. Tables created in default storage are not supported";
            Status::invalid_argument(with_error_code(text, 4024, 0))
        }
        InjectedError::Permission => no_privilege(table),
        InjectedError::NoTable => no_table(table),
        InjectedError::Internal => Status::internal(with_error_code("Internal error", 1521, 0)),
    };
    text.map(|text| Status::new(status.code(), text)).unwrap_or(status)
}

/// The gateway's refusal of a token that is for another workspace.
pub fn wrong_audience() -> Status {
    from_gateway(Status::unauthenticated(WRONG_AUDIENCE))
}

/// The same refusal in a form that looks like a success: status 0, and no reply message.
pub fn silent_grpc() -> Response {
    from_gateway(Status::ok("")).into_http()
}

fn from_gateway(mut status: Status) -> Status {
    status.metadata_mut().insert(REASON_HEADER, MetadataValue::from_static(WRONG_AUDIENCE));
    status
}

pub fn as_rest(status: &Status) -> Response {
    let (http_status, error_code) = match status.code() {
        Code::InvalidArgument => (400, "INVALID_PARAMETER_VALUE"),
        Code::OutOfRange => (400, "OUT_OF_RANGE"),
        Code::Unauthenticated if status.metadata().contains_key(REASON_HEADER) => {
            return web::with_header(web::empty(400), REASON_HEADER, WRONG_AUDIENCE);
        }
        Code::Unauthenticated => (401, "UNAUTHENTICATED"),
        Code::PermissionDenied => (403, "PERMISSION_DENIED"),
        Code::NotFound => (404, "NOT_FOUND"),
        Code::ResourceExhausted => (429, "RESOURCE_EXHAUSTED"),
        _ => (500, "INTERNAL_ERROR"),
    };
    let response = web::json(web::error(http_status, error_code, status.message()));
    match status.code() {
        Code::ResourceExhausted => web::with_header(response, RETRY_AFTER, THROTTLE_RETRY_DELAY.as_secs()),
        _ => response,
    }
}
