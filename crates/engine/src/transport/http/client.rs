//! Plain HTTP and unary gRPC calls to the endpoint.

use std::net::SocketAddr;

use bytes::Bytes;
use futures::future::try_join_all;
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue};
use http_body_util::{BodyExt, Limited};
use hyper_util::client::legacy::connect::HttpInfo;
use parking_lot::Mutex;
use tonic::{Code, Status};
use tonic_types::StatusExt;
use zerobus_feeder_base::net::{Failure, FailureKind, HttpVersion, Reply, with_path};
use zerobus_feeder_schema::TableName;

use crate::transport::{Destination, InFlight, diagnosis, gateway};

/// A gRPC message follows a flag for compression and four bytes of length.
pub const GRPC_FRAME_HEADER: usize = 5;
pub const MAX_GRPC_REPLY: usize = 1 << 20;
/// More would be a burst of handshakes that few runs need.
const MAX_WARM_CONNECTIONS: usize = 64;

/// An HTTP client for the endpoint.
pub struct Client {
    pub http: reqwest::Client,
    pub destination: Destination,
    version: HttpVersion,
    connections: Mutex<Connections>,
}

/// HTTP/2 has one connection at a time, and the client replaces it silently. A new local port shows that.
#[derive(Default)]
struct Connections {
    /// The newest first. Replies still come on the one before while it winds down.
    latest: [Option<SocketAddr>; 2],
    was_replaced: bool,
}

impl Connections {
    fn note(&mut self, local: SocketAddr) {
        if !self.latest.contains(&Some(local)) {
            self.was_replaced |= self.latest[0].is_some();
            self.latest = [Some(local), self.latest[0]];
        }
    }
}

impl Client {
    pub async fn signed_in(destination: &Destination, version: HttpVersion) -> Result<Self, Failure> {
        destination.sign_in().await?;
        let http = destination.network.client(&destination.endpoint, version)?;
        Ok(Self { http, destination: destination.clone(), version, connections: Mutex::default() })
    }

    /// An HTTP/1.1 client that connects ahead of the rows, so that handshakes are not counted as latency.
    pub async fn kept_alive(destination: &Destination, in_flight: InFlight) -> Result<Self, Failure> {
        let client = Self::signed_in(destination, HttpVersion::One).await?;
        // Any reply will do.
        let warm = || client.fetch(client.http.get(client.url("/")));
        warm().await?;
        try_join_all((0..in_flight.usual.min(MAX_WARM_CONNECTIONS)).map(|_| warm())).await?;
        Ok(client)
    }

    pub fn url(&self, path: &str) -> url::Url {
        with_path(&self.destination.endpoint, path)
    }

    pub async fn send(&self, request: reqwest::RequestBuilder) -> Result<reqwest::Response, Failure> {
        let reply = request.send().await.map_err(|error| {
            let failure = Failure::from_http(self.destination.host(), &error);
            // HTTP/1.1 closes a kept-alive connection without notice, and a call may be setting out on it just then.
            let was_reset = self.version == HttpVersion::One
                && failure.kind == FailureKind::Unavailable
                && !error.is_timeout();
            if was_reset { Failure { kind: FailureKind::Rotated, ..failure } } else { failure }
        })?;
        if let Some(info) = reply.extensions().get::<HttpInfo>().filter(|_| self.version == HttpVersion::Two)
        {
            self.connections.lock().note(info.local_addr());
        }
        Ok(reply)
    }

    pub async fn fetch(&self, request: reqwest::RequestBuilder) -> Result<Reply, Failure> {
        Reply::read(self.destination.host(), self.send(request).await?).await
    }

    /// Whether the connection was replaced since this was last asked.
    pub fn take_reconnected(&self) -> bool {
        std::mem::take(&mut self.connections.lock().was_replaced)
    }

    pub fn grpc(&self, method: &str) -> reqwest::RequestBuilder {
        let request = self.http.post(self.url(method));
        request.header(CONTENT_TYPE, HeaderValue::from_static("application/grpc")).header(TE, "trailers")
    }

    pub async fn call_grpc(&self, request: reqwest::RequestBuilder) -> Result<GrpcReply, Failure> {
        let (head, body) = http::Response::from(self.send(request).await?).into_parts();
        let body = Limited::new(body, MAX_GRPC_REPLY).collect().await.map_err(|error| {
            Failure::disconnected(format!("no reply from {}: {error}", self.destination.host()))
        })?;
        // An error can come without a body, and its status is then among the headers.
        let ends = || body.trailers().into_iter().chain([&head.headers]);
        let (status, reason) = (ends().find_map(status_in), ends().find_map(gateway::reason));
        Ok(GrpcReply { head, status, reason, frames: body.to_bytes() })
    }
}

pub struct GrpcReply {
    pub head: http::response::Parts,
    pub status: Option<Status>,
    /// The gateway's.
    pub reason: Option<String>,
    pub frames: Bytes,
}

impl GrpcReply {
    /// The reply's message with its frame's header, or why a call about this table has none.
    pub fn frame(self, table: &TableName) -> Result<Bytes, Failure> {
        let Self { head, status, reason, frames } = self;
        let with_reason = |message: &str| gateway::with_reason(message, reason.as_deref());
        match status {
            Some(status) if status.code() != Code::Ok => Err(Failure {
                retry_after: status.get_details_retry_info().and_then(|info| info.retry_delay),
                ..diagnosis::from_grpc(table, status.code(), &with_reason(status.message()))
            }),
            Some(_) if frames.len() >= GRPC_FRAME_HEADER => Ok(frames),
            Some(_) => Err(gateway::silent_refusal(table, reason.as_deref())),
            None if head.status.is_success() => Err(Failure::new(
                FailureKind::Unavailable,
                with_reason("Zerobus: the reply ended without a gRPC status"),
            )),
            None => {
                let cause = with_reason(&format!("Zerobus: HTTP {}", head.status.as_u16()));
                let failure = Failure::from_status(head.status, &head.headers, cause);
                Err(diagnosis::explain(table, "", "", failure))
            }
        }
    }
}

/// The details are decoded here, because tonic panics on those that are not base64.
fn status_in(headers: &HeaderMap) -> Option<Status> {
    let mut headers = headers.clone();
    let details = headers.remove(Status::GRPC_STATUS_DETAILS);
    let details = details.and_then(|details| base64_simd::forgiving_decode_to_vec(details.as_bytes()).ok());
    let status = Status::from_header_map(&headers)?;
    Some(Status::with_details(status.code(), status.message(), details.unwrap_or_default().into()))
}
