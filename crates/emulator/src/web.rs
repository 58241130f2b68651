//! Plain HTTP requests and replies.

use std::collections::HashMap;
use std::fmt::Display;

use http::header::{AUTHORIZATION, AsHeaderName, CONTENT_TYPE, IntoHeaderName};
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tonic::Status;
use tonic::body::Body;

/// The size limit of a record, a stream message or a request.
pub const MAX_MESSAGE_BYTES: usize = 10 * 1024 * 1024;

pub type Request = http::Request<Body>;
pub type Response = http::Response<Body>;
/// An HTTP status and a JSON body.
pub type JsonReply = (u16, Value);

pub fn empty(status: u16) -> Response {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
}

pub fn json((status, body): JsonReply) -> Response {
    with_header(empty(status).map(|_| Body::new(body.to_string())), CONTENT_TYPE, "application/json")
}

/// Adds a header, unless its value is not valid in one.
pub fn with_header(mut response: Response, name: impl IntoHeaderName, value: impl Display) -> Response {
    if let Ok(value) = value.to_string().try_into() {
        response.headers_mut().insert(name, value);
    }
    response
}

pub fn error(status: u16, code: &str, message: impl Into<String>) -> JsonReply {
    (status, json!({"error_code": code, "message": message.into()}))
}

pub fn denied(action: impl Display) -> JsonReply {
    error(403, "PERMISSION_DENIED", format!("User is not permitted to {action}."))
}

pub fn parameters(encoded: &[u8]) -> HashMap<String, String> {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

/// Returns a header's value, or "" if it is absent or not text.
pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub fn bearer(headers: &HeaderMap) -> &str {
    header(headers, AUTHORIZATION).strip_prefix("Bearer ").unwrap_or_default()
}

/// Reads a body to its end, even past the size limit: a client that is still sending would miss the refusal.
pub async fn read(mut body: Body) -> Result<Vec<u8>, Status> {
    let (mut content, mut size) = (Vec::new(), 0);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| Status::cancelled(error.to_string()))?;
        let data = frame.into_data().unwrap_or_default();
        size += data.len();
        if size <= MAX_MESSAGE_BYTES {
            content.extend_from_slice(&data);
        }
    }
    if size > MAX_MESSAGE_BYTES {
        let message = format!("Request of {size} bytes exceeds the limit of {MAX_MESSAGE_BYTES} bytes.");
        return Err(Status::out_of_range(message));
    }
    Ok(content)
}
