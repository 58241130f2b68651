//! The export calls as plain HTTP, with protobuf bodies.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use http::StatusCode;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use prost::Message;
use tonic::body::Body;
use tonic::{Code, Status};

use super::events::ExportRequest;
use super::export::export;
use crate::connection::ClientConnection;
use crate::web::{self, MAX_MESSAGE_BYTES, Request, Response};
use crate::{grpc, refusal};

const PROTOBUF: &str = "application/x-protobuf";

pub async fn serve<E: ExportRequest>(request: Request, connection: &ClientConnection) -> Response {
    let state = &connection.state;
    if state.refuses_silently() {
        let _ = web::read(request.into_body()).await;
        return refused(&refusal::wrong_audience());
    }
    let (table, is_gzip) = (grpc::table(&request, state), is_gzip(&request));
    // The body is read before any refusal, because a client that is still sending would miss it.
    let body = web::read(request.into_body()).await;
    let reply = async {
        let table = table?;
        let message = decode::<E>(body, is_gzip).inspect_err(|status| state.count_refusal(status))?;
        export(message, &table, connection).await
    };
    match reply.await {
        Ok(reply) => with_body(web::empty(200), &reply),
        Err(status) => refused(&status),
    }
}

fn is_gzip(request: &Request) -> Result<bool, Status> {
    let is_protobuf = web::header(request.headers(), CONTENT_TYPE).starts_with(PROTOBUF);
    match web::header(request.headers(), CONTENT_ENCODING) {
        "" | "identity" if is_protobuf => Ok(false),
        "gzip" if is_protobuf => Ok(true),
        _ => Err(Status::unimplemented(format!("The body must be {PROTOBUF}, plain or with gzip."))),
    }
}

fn decode<E: ExportRequest>(
    body: Result<Vec<u8>, Status>,
    is_gzip: Result<bool, Status>,
) -> Result<E, Status> {
    let body = if is_gzip? { unzipped(&body?)? } else { body? };
    E::decode(body.as_slice())
        .map_err(|error| Status::invalid_argument(format!("The body is not OTLP: {error}")))
}

fn unzipped(body: &[u8]) -> Result<Vec<u8>, Status> {
    let mut content = Vec::new();
    match MultiGzDecoder::new(body).take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut content) {
        Ok(..=MAX_MESSAGE_BYTES) => Ok(content),
        Ok(_) => Err(Status::out_of_range(format!(
            "Once unpacked, the request exceeds the limit of {MAX_MESSAGE_BYTES} bytes."
        ))),
        Err(error) => Err(Status::invalid_argument(format!("The body is not gzip: {error}"))),
    }
}

/// REST's reply, with the body and the statuses that the OTLP specification asks for.
fn refused(status: &Status) -> Response {
    let mut response = refusal::as_rest(status);
    match status.code() {
        Code::OutOfRange => *response.status_mut() = StatusCode::PAYLOAD_TOO_LARGE,
        Code::Unimplemented => *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE,
        _ => {}
    }
    // The gateway's refusals have no body.
    if !response.headers().contains_key(CONTENT_TYPE) {
        return response;
    }
    let (code, message) = (status.code().into(), status.message().into());
    with_body(response, &tonic_types::Status { code, message, details: Vec::new() })
}

fn with_body(response: Response, message: &impl Message) -> Response {
    let body = http_body_util::Full::new(bytes::Bytes::from(message.encode_to_vec()));
    web::with_header(response.map(|_| Body::new(body)), CONTENT_TYPE, PROTOBUF)
}
