//! OTLP exports over gRPC. The requests are encoded already, so they go through the HTTP client as they are.

use std::io::Write;

use async_trait::async_trait;
use flate2::write::GzEncoder;
use http::header::{AUTHORIZATION, CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue};
use http_body_util::{BodyExt, Limited};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use tonic::{Code, Status};

use super::access::{Access, TABLE_HEADER, Table};
use super::calls::{Caller, Calls, Client};
use super::parcel::{Body, Parcel, Payload, Request};
use super::{Compression, Rejection, Stream, Transport, diagnosis};
use crate::databricks::{Failure, FailureKind, HttpVersion};
use crate::encode::Export;
use crate::schema::otel::Signal;

/// A gRPC message follows a flag for compression and four bytes of length.
const FRAME_HEADER: usize = 5;
const LARGEST_REPLY: usize = 1 << 20;

pub(super) struct Otlp {
    access: Access,
    compression: Compression,
}

impl Otlp {
    pub fn new(access: &Access, compression: Compression) -> Self {
        Self { access: access.clone(), compression }
    }
}

#[async_trait]
impl Transport for Otlp {
    /// Connects ahead of the events with a call that writes nothing. Any reply will do.
    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        let client = Client::signed_in(&self.access, HttpVersion::Two).await?;
        let exports = Exports { client, compression: self.compression };
        exports
            .client
            .send(exports.request("/grpc.health.v1.Health/Check").body(vec![0; FRAME_HEADER]))
            .await?;
        Ok(Calls::boxed(exports))
    }
}

struct Exports {
    client: Client,
    compression: Compression,
}

impl Exports {
    fn request(&self, path: &str) -> reqwest::RequestBuilder {
        let request = self.client.http.post(self.client.url(path));
        request.header(CONTENT_TYPE, HeaderValue::from_static("application/grpc")).header(TE, "trailers")
    }
}

impl Caller for Exports {
    fn client(&self) -> &Client {
        &self.client
    }

    async fn call(
        &self,
        table: &Table,
        body: &Body,
        authorization: HeaderValue,
    ) -> Result<Option<Rejection>, Failure> {
        let mut request = self.request(path(Signal::ALL[body.table])).header(AUTHORIZATION, authorization);
        if self.compression == Compression::Gzip {
            request = request.header("grpc-encoding", "gzip");
        }
        let request = request.header(TABLE_HEADER, table.name.to_string()).body(body.bytes.clone());
        let (head, reply) = http::Response::from(self.client.send(request).await?).into_parts();
        let reply = Limited::new(reply, LARGEST_REPLY).collect().await.map_err(|error| {
            Failure::new(
                FailureKind::Unavailable,
                format!("no reply from {}: {error}", self.client.access.host()),
            )
        })?;
        // An error can come without a body, and its status is then among the headers.
        let status = reply.trailers().and_then(status_in).or_else(|| status_in(&head.headers));
        match status {
            Some(status) if status.code() == Code::Ok => rejection(table, &reply.to_bytes()),
            Some(status) => Err(diagnosis::from_grpc(&table.name, status.code(), status.message())),
            None if head.status.is_success() => {
                Err(Failure::new(FailureKind::Unavailable, "Zerobus: the reply ended without a gRPC status"))
            }
            None => {
                let cause = format!("Zerobus: HTTP {}", head.status.as_u16());
                Err(diagnosis::explain(
                    &table.name,
                    "",
                    "",
                    Failure::from_status(head.status, &head.headers, cause),
                ))
            }
        }
    }
}

/// Takes only the code and the message: tonic panics on details that are not base64.
fn status_in(headers: &HeaderMap) -> Option<Status> {
    let mut headers = headers.clone();
    headers.remove(Status::GRPC_STATUS_DETAILS);
    Status::from_header_map(&headers)
}

fn path(signal: Signal) -> &'static str {
    match signal {
        Signal::Spans => "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
        Signal::Logs => "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
        Signal::Metrics => "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
    }
}

/// The replies of the three services differ only in the names of their fields.
fn rejection(table: &Table, frame: &[u8]) -> Result<Option<Rejection>, Failure> {
    let reply = ExportTraceServiceResponse::decode(frame.get(FRAME_HEADER..).unwrap_or_default()).map_err(
        |error| {
            Failure::new(FailureKind::Refused, format!("Zerobus: the reply is not OTLP: {error}"))
                .with_fix("Check --endpoint.")
        },
    )?;
    Ok(reply.partial_success.filter(|partial| partial.rejected_spans > 0).map(|partial| Rejection {
        rows: partial.rejected_spans as u64,
        failure: Failure::new(
            FailureKind::Refused,
            format!("{} rejected events: {}", table.name, partial.error_message),
        )
        .with_fix("Compare the table with `zerobus-feeder schema --transport otlp --as sql`."),
    }))
}

pub(super) fn pack(exports: Vec<Export>, compression: Compression) -> anyhow::Result<Parcel> {
    let (mut requests, mut bodies, mut order) = (Vec::new(), Vec::new(), Vec::new());
    for export in exports {
        requests
            .push(Request { rows: order.len()..order.len() + export.rows.len(), bytes: export.body.len() });
        order.extend(export.rows);
        bodies.push(Body { table: export.signal as usize, bytes: frame(&export.body, compression)?.into() });
    }
    Ok(Parcel { payload: Payload::Bodies(bodies), requests, order: Some(order), oversized: Vec::new() })
}

fn frame(message: &[u8], compression: Compression) -> std::io::Result<Vec<u8>> {
    let gzip = compression == Compression::Gzip;
    let mut frame = Vec::with_capacity(FRAME_HEADER + message.len());
    frame.extend([u8::from(gzip), 0, 0, 0, 0]);
    if gzip {
        let mut encoder = GzEncoder::new(frame, flate2::Compression::fast());
        encoder.write_all(message)?;
        frame = encoder.finish()?;
    } else {
        frame.extend_from_slice(message);
    }
    let length = (frame.len() - FRAME_HEADER) as u32;
    frame[1..FRAME_HEADER].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}
