//! Routes each request to its handler.

use std::sync::Arc;

use http::{Method, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use tonic::body::Body;

use super::connection::ClientConnection;
use super::flight::FlightStream;
use super::persistent::{PersistentStream, serve_retire};
use super::records::RecordStream;
use super::state::ServerState;
use super::web::Response;
use super::{otlp, rest, stream, workspace};

pub async fn route(request: http::Request<Incoming>, connection: Arc<ClientConnection>) -> Response {
    let (uri, state) = (request.uri().clone(), connection.state.clone());
    let rest_table = uri.path().strip_prefix("/zerobus/v1/tables/").and_then(|it| it.strip_suffix("/insert"));
    let counted = |request: http::Request<_>| request.map(|body| count_bytes(body, state.clone()));
    let is_post = request.method() == Method::POST;
    match uri.path() {
        "/databricks.zerobus.Zerobus/EphemeralStream" => {
            stream::serve::<RecordStream>(counted(request), connection).await
        }
        "/databricks.zerobus.Zerobus/PersistentStream" => {
            stream::serve::<PersistentStream>(counted(request), connection).await
        }
        "/databricks.zerobus.Zerobus/RetireStream" => serve_retire(request.map(Body::new), &state).await,
        "/arrow.flight.protocol.FlightService/DoPut" => {
            stream::serve::<FlightStream>(counted(request), connection).await
        }
        "/opentelemetry.proto.collector.trace.v1.TraceService/Export" => {
            otlp::serve::<ExportTraceServiceRequest>(counted(request), &connection).await
        }
        "/opentelemetry.proto.collector.logs.v1.LogsService/Export" => {
            otlp::serve::<ExportLogsServiceRequest>(counted(request), &connection).await
        }
        "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export" => {
            otlp::serve::<ExportMetricsServiceRequest>(counted(request), &connection).await
        }
        "/v1/traces" if is_post => {
            otlp::http::serve::<ExportTraceServiceRequest>(counted(request), &connection).await
        }
        "/v1/logs" if is_post => {
            otlp::http::serve::<ExportLogsServiceRequest>(counted(request), &connection).await
        }
        "/v1/metrics" if is_post => {
            otlp::http::serve::<ExportMetricsServiceRequest>(counted(request), &connection).await
        }
        _ => match rest_table.filter(|_| is_post) {
            Some(table) => rest::serve(counted(request), table, &connection).await,
            None => {
                let response = workspace::api::serve(request.map(Body::new), &state).await;
                // Clients probe for paths and tables that need not exist.
                if response.status().is_client_error() && response.status() != StatusCode::NOT_FOUND {
                    (state.options.on_refusal)(&format!("{} for {}", response.status(), uri.path()));
                }
                response
            }
        },
    }
}

/// Adds the body's bytes to `wire_bytes` as they are read.
fn count_bytes(body: Incoming, state: Arc<ServerState>) -> Body {
    Body::new(body.map_frame(move |frame| {
        state.counters.lock().wire_bytes += frame.data_ref().map_or(0, |data| data.len() as u64);
        frame
    }))
}
