//! OTLP exports over gRPC. The requests are encoded already, so they go through the HTTP client as they are.

use std::io::Write;

use async_trait::async_trait;
use flate2::write::GzEncoder;
use http::HeaderValue;
use http::header::AUTHORIZATION;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use tonic::Code;
use tonic_types::StatusExt;

use super::calls::{Caller, Calls};
use super::client::{Client, GrpcReply};
use super::destination::{Destination, TABLE_HEADER, Table};
use super::encoded_batch::{Body, EncodedBatch, Payload, Request};
use super::grpc::FRAME_HEADER;
use super::{Compression, Rejection, RequestRange, Stream, Transport, diagnosis, gateway};
use crate::encode::Export;
use crate::net::{Failure, FailureKind, HttpVersion};
use crate::schema::otel::Signal;

pub(super) struct Otlp {
    destination: Destination,
    compression: Compression,
}

impl Otlp {
    pub fn new(destination: &Destination, compression: Compression) -> Self {
        Self { destination: destination.clone(), compression }
    }
}

#[async_trait]
impl Transport for Otlp {
    /// Connects ahead of the events with a call that writes nothing. Any reply will do.
    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        let client = Client::signed_in(&self.destination, HttpVersion::Two).await?;
        client.send(client.grpc("/grpc.health.v1.Health/Check").body(vec![0; FRAME_HEADER])).await?;
        Ok(Calls::boxed(Exports { client, compression: self.compression }))
    }
}

struct Exports {
    client: Client,
    compression: Compression,
}

impl Caller for Exports {
    async fn call(&self, range: &RequestRange) -> Result<Option<Rejection>, Failure> {
        let (table, body) = self.client.target(range)?;
        table.authorized(|authorization| self.export(table, body, authorization)).await
    }

    fn take_reconnects(&self) -> usize {
        self.client.take_reconnects()
    }
}

impl Exports {
    async fn export(
        &self,
        table: &Table,
        body: &Body,
        authorization: HeaderValue,
    ) -> Result<Option<Rejection>, Failure> {
        let mut request =
            self.client.grpc(path(Signal::ALL[body.table])).header(AUTHORIZATION, authorization);
        if self.compression == Compression::Gzip {
            request = request.header("grpc-encoding", "gzip");
        }
        let request = request.header(TABLE_HEADER, table.name.to_string()).body(body.bytes.clone());
        let GrpcReply { head, status, reason, frames } = self.client.call_grpc(request).await?;
        let with_reason = |message: &str| gateway::with_reason(message, reason.as_deref());
        match status {
            Some(status) if status.code() != Code::Ok => Err(Failure {
                retry_after: status.get_details_retry_info().and_then(|info| info.retry_delay),
                ..diagnosis::from_grpc(&table.name, status.code(), &with_reason(status.message()))
            }),
            Some(_) => match frames.get(FRAME_HEADER..) {
                Some(reply) => rejection(table, reply),
                None => Err(gateway::silent_refusal(&table.name, reason.as_deref())),
            },
            None if head.status.is_success() => Err(Failure::new(
                FailureKind::Unavailable,
                with_reason("Zerobus: the reply ended without a gRPC status"),
            )),
            None => {
                let cause = with_reason(&format!("Zerobus: HTTP {}", head.status.as_u16()));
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

fn path(signal: Signal) -> &'static str {
    match signal {
        Signal::Spans => "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
        Signal::Logs => "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
        Signal::Metrics => "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
    }
}

/// The replies of the three services differ only in the names of their fields.
fn rejection(table: &Table, reply: &[u8]) -> Result<Option<Rejection>, Failure> {
    let reply = ExportTraceServiceResponse::decode(reply).map_err(|error| {
        Failure::new(FailureKind::Refused, format!("Zerobus: the reply is not OTLP: {error}"))
            .with_fix("Check --endpoint.")
    })?;
    Ok(reply.partial_success.filter(|partial| partial.rejected_spans > 0).map(|partial| Rejection {
        rows: partial.rejected_spans as u64,
        failure: Failure::new(
            FailureKind::Refused,
            format!("{} rejected events: {}", table.name, partial.error_message),
        )
        .with_fix("Compare the table with `zerobus-feeder schema --transport otlp --as sql`."),
    }))
}

pub(super) fn pack(exports: Vec<Export>, compression: Compression) -> anyhow::Result<EncodedBatch> {
    let (mut requests, mut bodies, mut order) = (Vec::new(), Vec::new(), Vec::new());
    for export in exports {
        requests.push(Request {
            rows: order.len()..order.len() + export.rows.len(),
            bytes: FRAME_HEADER + export.body.len(),
        });
        order.extend(export.rows);
        bodies.push(Body { table: export.signal as usize, bytes: frame(&export.body, compression)?.into() });
    }
    Ok(EncodedBatch { payload: Payload::Bodies(bodies), requests, order: Some(order), oversized: Vec::new() })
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
