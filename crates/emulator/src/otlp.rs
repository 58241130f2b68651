//! The three OTLP export calls, over gRPC here and over plain HTTP in [`http`].

mod events;
mod export;
pub mod http;

use events::ExportRequest;
use tonic::codec::CompressionEncoding::Gzip;
use tower::service_fn;

use super::connection::ClientConnection;
use super::web::{self, Request, Response};
use super::{grpc, refusal};

pub async fn serve<E: ExportRequest>(mut request: Request, connection: &ClientConnection) -> Response {
    if connection.state.refuses_silently() {
        // A client that is still sending would miss the refusal.
        let _ = web::read(request.into_body()).await;
        return refusal::silent_grpc();
    }
    let table = &grpc::table(&request, &connection.state);
    let export = |call: tonic::Request<E>| async move {
        export::export(call.into_inner(), &*table.clone()?, connection).await.map(tonic::Response::new)
    };
    // Like the OpenTelemetry Collector, it answers gzip with gzip, even unasked.
    if let Some(encoding) = request.headers().get("grpc-encoding").cloned() {
        request.headers_mut().insert("grpc-accept-encoding", encoding);
    }
    grpc::method().send_compressed(Gzip).unary(service_fn(export), request).await
}
