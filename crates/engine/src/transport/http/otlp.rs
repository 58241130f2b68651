//! OTLP exports over gRPC. The requests are encoded already, so they go through the HTTP client as they are.

use std::io::{self, Read};
use std::sync::Arc;

use arrow_array::RecordBatch;
use flate2::read::GzDecoder;
use http::HeaderValue;
use http::header::AUTHORIZATION;
use zerobus_feeder_base::net::{Failure, HttpVersion};
use zerobus_feeder_schema::otel::Signal;

use super::client::{Client, GRPC_FRAME_HEADER, MAX_GRPC_REPLY};
use super::exports::{self, Body};
use crate::transport::calls::{Caller, Calls};
use crate::transport::destination::{TABLE_HEADER, Table};
use crate::transport::spec::{Limits, Spec};
use crate::transport::stream::AckResult;
use crate::transport::{
    Carries, Compression, Connector, Destination, EncodedBatch, InFlight, Protocol, RequestRange, Stream,
    Transport,
};

pub const OTLP: Transport = Transport(&Spec {
    name: "otlp",
    aliases: &[],
    family: "OTLP",
    about: "OpenTelemetry spans, logs and metrics over gRPC, in three tables",
    carries: Carries::Telemetry,
    compressions: &[Compression::Gzip],
    exactly_once: false,
    dbu_per_gb: Some(0.222),
    port: None,
    is_optional: false,
    limits: Limits::CALLS,
    protocol: |_, compression| Ok(Arc::new(Otlp(compression))),
});

struct Otlp(Compression);

impl Protocol for Otlp {
    fn transport(&self) -> Transport {
        OTLP
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        exports::pack(batch, max_rows, GRPC_FRAME_HEADER, &|message| frame(&message, self.0).map(Into::into))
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
        let body = Body::of(range);
        let table = body.table(&self.client.destination);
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
        match self.client.call_grpc(request).await?.frame(&table.name)?.split_at(GRPC_FRAME_HEADER) {
            ([0, ..], reply) => exports::rejection(table, reply),
            // Some servers compress the reply as the request was.
            (_, reply) => exports::rejection(table, &gunzip(reply).map_err(exports::not_otlp)?),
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

fn frame(message: &[u8], compression: Compression) -> io::Result<Vec<u8>> {
    let gzip = compression == Compression::Gzip;
    let mut frame = Vec::with_capacity(GRPC_FRAME_HEADER + message.len());
    frame.extend([u8::from(gzip), 0, 0, 0, 0]);
    if gzip {
        frame = exports::gzip(frame, message)?;
    } else {
        frame.extend_from_slice(message);
    }
    let length = (frame.len() - GRPC_FRAME_HEADER) as u32;
    frame[1..GRPC_FRAME_HEADER].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

fn gunzip(reply: &[u8]) -> io::Result<Vec<u8>> {
    let mut message = Vec::new();
    GzDecoder::new(reply).take(MAX_GRPC_REPLY as u64).read_to_end(&mut message).map(|_| message)
}
