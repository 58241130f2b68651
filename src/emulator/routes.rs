//! Routes each request to its handler.

use std::sync::Arc;

use http::Method;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use tonic::Status;
use tonic::body::Body;

use super::connection::ClientConnection;
use super::flight::FlightStream;
use super::records::RecordStream;
use super::state::ServerState;
use super::web::{self, Request, Response};
use super::{otlp, refusal, rest, stream, workspace};

/// The calls that carry rows.
enum IngestCall<'a> {
    RecordStream,
    FlightStream,
    Spans,
    Logs,
    Metrics,
    Rest { table: &'a str },
}

impl<'a> IngestCall<'a> {
    fn of(method: &Method, path: &'a str) -> Option<Self> {
        Some(match path {
            "/databricks.zerobus.Zerobus/EphemeralStream" => Self::RecordStream,
            "/arrow.flight.protocol.FlightService/DoPut" => Self::FlightStream,
            "/opentelemetry.proto.collector.trace.v1.TraceService/Export" => Self::Spans,
            "/opentelemetry.proto.collector.logs.v1.LogsService/Export" => Self::Logs,
            "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export" => Self::Metrics,
            _ if method == Method::POST => {
                Self::Rest { table: path.strip_prefix("/zerobus/v1/tables/")?.strip_suffix("/insert")? }
            }
            _ => return None,
        })
    }
}

pub async fn route(request: http::Request<Incoming>, connection: Arc<ClientConnection>) -> Response {
    let (uri, state) = (request.uri().clone(), &connection.state);
    let Some(call) = IngestCall::of(request.method(), uri.path()) else {
        return workspace::api::serve(request.map(Body::new), state).await;
    };
    let request = request.map(|body| count_bytes(body, state.clone()));
    if state.options.faults.silent_refusal {
        return refuse_silently(call, request, state).await;
    }
    match call {
        IngestCall::RecordStream => stream::serve::<RecordStream>(request, connection).await,
        IngestCall::FlightStream => stream::serve::<FlightStream>(request, connection).await,
        IngestCall::Spans => otlp::serve::<ExportTraceServiceRequest>(request, &connection).await,
        IngestCall::Logs => otlp::serve::<ExportLogsServiceRequest>(request, &connection).await,
        IngestCall::Metrics => otlp::serve::<ExportMetricsServiceRequest>(request, &connection).await,
        IngestCall::Rest { table } => rest::serve(request, table, &connection).await,
    }
}

/// Adds the body's bytes to `wire_bytes` as they are read.
fn count_bytes(body: Incoming, state: Arc<ServerState>) -> Body {
    Body::new(body.map_frame(move |frame| {
        state.counters.lock().wire_bytes += frame.data_ref().map_or(0, |data| data.len() as u64);
        frame
    }))
}

async fn refuse_silently(call: IngestCall<'_>, request: Request, state: &ServerState) -> Response {
    let status = Status::unauthenticated(refusal::WRONG_AUDIENCE);
    state.count_refusal(&status);
    // A stream's client sends nothing before the reply. The others may miss a reply while they are sending.
    if !matches!(call, IngestCall::RecordStream | IngestCall::FlightStream) {
        let _ = web::read(request.into_body()).await;
    }
    match call {
        IngestCall::Rest { .. } => refusal::as_rest(&status),
        _ => refusal::silent_grpc(),
    }
}
