//! Plain HTTP requests and replies.

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full};
use serde_json::Value;
use tonic::Status;
use tonic::body::Body;

use super::refusal::MAX_MESSAGE_BYTES;

pub type Request = http::Request<Body>;
pub type Response = http::Response<Body>;

pub fn empty(status: u16) -> Response {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
}

pub fn json(status: u16, body: &Value) -> Response {
    let mut response = empty(status).map(|_| Body::new(Full::new(Bytes::from(body.to_string()))));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Empty when the header is absent or not text.
pub fn header(headers: &HeaderMap, name: impl http::header::AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub fn bearer(headers: &HeaderMap) -> &str {
    header(headers, AUTHORIZATION).strip_prefix("Bearer ").unwrap_or_default()
}

/// Reads to the end even past the limit, because a client that is still sending would miss the refusal.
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
