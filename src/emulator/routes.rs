//! Hands each request to the part of the emulator that serves it.

use std::sync::Arc;

use http::Method;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use tonic::Status;
use tonic::body::Body;

use super::connection::Connection;
use super::flight::Flight;
use super::records::Records;
use super::web::{self, Request, Response};
use super::{Service, otlp, refusal, rest, stream, workspace};

/// The calls that carry rows.
enum Ingest<'a> {
    Records,
    Flight,
    Spans,
    Logs,
    Metrics,
    Rest { table: &'a str },
}

impl<'a> Ingest<'a> {
    fn of(method: &Method, path: &'a str) -> Option<Self> {
        Some(match path {
            "/databricks.zerobus.Zerobus/EphemeralStream" => Ingest::Records,
            "/arrow.flight.protocol.FlightService/DoPut" => Ingest::Flight,
            "/opentelemetry.proto.collector.trace.v1.TraceService/Export" => Ingest::Spans,
            "/opentelemetry.proto.collector.logs.v1.LogsService/Export" => Ingest::Logs,
            "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export" => Ingest::Metrics,
            _ if method == Method::POST => {
                Ingest::Rest { table: path.strip_prefix("/zerobus/v1/tables/")?.strip_suffix("/insert")? }
            }
            _ => return None,
        })
    }
}

pub async fn route(request: http::Request<Incoming>, connection: Arc<Connection>) -> Response {
    let (uri, service) = (request.uri().clone(), &connection.service);
    let Some(ingest) = Ingest::of(request.method(), uri.path()) else {
        return workspace::serve(request.map(Body::new), service).await;
    };
    let request = request.map(|body| counted(body, service.clone()));
    if service.options.faults.silent_refusal {
        return refuse_silently(ingest, request, service).await;
    }
    match ingest {
        Ingest::Records => stream::serve::<Records>(request, connection).await,
        Ingest::Flight => stream::serve::<Flight>(request, connection).await,
        Ingest::Spans => otlp::serve::<ExportTraceServiceRequest>(request, connection).await,
        Ingest::Logs => otlp::serve::<ExportLogsServiceRequest>(request, connection).await,
        Ingest::Metrics => otlp::serve::<ExportMetricsServiceRequest>(request, connection).await,
        Ingest::Rest { table } => rest::serve(request, table, &connection).await,
    }
}

/// Adds the body's bytes to `wire_bytes` as they are read.
fn counted(body: Incoming, service: Arc<Service>) -> Body {
    Body::new(body.map_frame(move |frame| {
        service.counters.lock().wire_bytes += frame.data_ref().map_or(0, |data| data.len() as u64);
        frame
    }))
}

async fn refuse_silently(ingest: Ingest<'_>, request: Request, service: &Service) -> Response {
    let status = Status::unauthenticated(refusal::WRONG_AUDIENCE);
    service.note(&status);
    // A stream's client sends nothing until it has an answer, while the others may miss an early one.
    if !matches!(ingest, Ingest::Records | Ingest::Flight) {
        let _ = web::read(request.into_body()).await;
    }
    match ingest {
        Ingest::Rest { .. } => refusal::as_rest(&status),
        _ => refusal::silent_grpc(),
    }
}
