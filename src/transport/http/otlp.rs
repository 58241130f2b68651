//! OTLP exports over gRPC. The requests are encoded already, so they go through the HTTP client as they are.

use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use flate2::write::GzEncoder;
use http::HeaderValue;
use http::header::AUTHORIZATION;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;

use super::client::{Client, GRPC_FRAME_HEADER};
use crate::encode::otlp_exports;
use crate::net::{Failure, HttpVersion};
use crate::schema::otel::Signal;
use crate::transport::calls::{Caller, Calls};
use crate::transport::destination::{TABLE_HEADER, Table};
use crate::transport::encoded_batch::Request;
use crate::transport::spec::{Limits, Spec};
use crate::transport::stream::AckResult;
use crate::transport::{
    Carries, Compression, Connector, Destination, EncodedBatch, InFlight, Protocol, Rejection, RequestRange,
    Stream, Transport,
};

pub const OTLP: Transport = Transport(&Spec {
    name: "otlp",
    aliases: &[],
    family: "OTLP",
    about: "OpenTelemetry spans, logs and metrics, in three tables",
    carries: Carries::Telemetry,
    compressions: &[Compression::Gzip],
    exactly_once: false,
    dbu_per_gb: 0.222,
    limits: Limits::CALLS,
    protocol: |_, compression| Ok(Arc::new(Otlp(compression))),
});

struct Otlp(Compression);

/// One export, as a gRPC frame.
struct Body {
    signal: Signal,
    bytes: Bytes,
}

impl Protocol for Otlp {
    fn transport(&self) -> Transport {
        OTLP
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        let (mut requests, mut bodies, mut order) = (Vec::new(), Vec::new(), Vec::new());
        for export in otlp_exports(batch, max_rows) {
            let rows = order.len()..order.len() + export.rows.len();
            requests.push(Request { rows, bytes: GRPC_FRAME_HEADER + export.body.len() });
            order.extend(export.rows);
            bodies.push(Body { signal: export.signal, bytes: frame(&export.body, self.0)?.into() });
        }
        let mut encoded = EncodedBatch::new(bodies, requests, Vec::new());
        encoded.order = Some(order);
        Ok(encoded)
    }

    fn connector(&self, destination: &Destination, _: InFlight) -> Result<Box<dyn Connector>, Failure> {
        let (destination, compression) = (destination.clone(), self.0);
        Ok(Box::new(move || Exports::open(destination, compression)))
    }

    fn requests_per_batch(&self) -> usize {
        Signal::ALL.len()
    }
}

struct Exports {
    client: Client,
    compression: Compression,
}

impl Caller for Exports {
    async fn call(&self, range: &RequestRange) -> AckResult {
        let body = &range.encoded.payload::<Vec<Body>>()[range.requests.start];
        let table = &self.client.destination.tables[body.signal as usize];
        table.authorized(|authorization| self.export(table, body, authorization)).await
    }

    fn take_reconnected(&self) -> bool {
        self.client.take_reconnected()
    }
}

impl Exports {
    /// Connects ahead of the events with a call that writes nothing. Any reply will do.
    async fn open(destination: Destination, compression: Compression) -> Result<Box<dyn Stream>, Failure> {
        let client = Client::signed_in(&destination, HttpVersion::Two).await?;
        client.send(client.grpc("/grpc.health.v1.Health/Check").body(vec![0; GRPC_FRAME_HEADER])).await?;
        Ok(Calls::boxed(Self { client, compression }))
    }

    async fn export(&self, table: &Table, body: &Body, authorization: HeaderValue) -> AckResult {
        let mut request = self.client.grpc(path(body.signal)).header(AUTHORIZATION, authorization);
        if self.compression == Compression::Gzip {
            request = request.header("grpc-encoding", "gzip");
        }
        let request = request.header(TABLE_HEADER, table.name.to_string()).body(body.bytes.clone());
        rejection(table, &self.client.call_grpc(request).await?.message(&table.name)?)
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
fn rejection(table: &Table, reply: &[u8]) -> AckResult {
    let reply = ExportTraceServiceResponse::decode(reply).map_err(|error| {
        Failure::refused(format!("Zerobus: the reply is not OTLP: {error}")).with_fix("Check --endpoint.")
    })?;
    Ok(reply.partial_success.filter(|partial| partial.rejected_spans > 0).map(|partial| Rejection {
        rows: partial.rejected_spans as u64,
        failure: Failure::refused(format!("{} rejected events: {}", table.name, partial.error_message))
            .with_fix("Compare the table with `zerobus-feeder schema --transport otlp --as sql`."),
    }))
}

fn frame(message: &[u8], compression: Compression) -> std::io::Result<Vec<u8>> {
    let gzip = compression == Compression::Gzip;
    let mut frame = Vec::with_capacity(GRPC_FRAME_HEADER + message.len());
    frame.extend([u8::from(gzip), 0, 0, 0, 0]);
    if gzip {
        let mut encoder = GzEncoder::new(frame, flate2::Compression::fast());
        encoder.write_all(message)?;
        frame = encoder.finish()?;
    } else {
        frame.extend_from_slice(message);
    }
    let length = (frame.len() - GRPC_FRAME_HEADER) as u32;
    frame[1..GRPC_FRAME_HEADER].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}
