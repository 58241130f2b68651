//! The three OTLP export calls.

mod events;

use prost::Message;
use tokio::time::Instant;
use tonic::Status;
use tower::service_fn;

use super::connection::ClientConnection;
use super::rows::DecodedRows;
use super::table::StoredTable;
use super::web::{self, Request, Response};
use super::{grpc, refusal};
use events::{Event, ExportRequest};

/// The reply of all three signals, whose messages differ only in the names of their fields.
#[derive(Message)]
struct ExportResponse {
    #[prost(message, optional, tag = 1)]
    partial_success: Option<PartialSuccess>,
}

#[derive(Message)]
struct PartialSuccess {
    #[prost(int64, tag = 1)]
    rejected: i64,
    #[prost(string, tag = 2)]
    error_message: String,
}

pub async fn serve<E: ExportRequest>(request: Request, connection: &ClientConnection) -> Response {
    if connection.state.refuses_silently() {
        // A client that is still sending would miss the refusal.
        let _ = web::read(request.into_body()).await;
        return refusal::silent_grpc();
    }
    let table = &grpc::table(&request, &connection.state);
    let export = |call: tonic::Request<E>| async move {
        let table = table.clone()?;
        let (due, reply) = ingest(call.into_inner(), &table, connection)
            .inspect_err(|status| connection.state.count_refusal(status))?;
        connection.wait_to_reply(due).await;
        Ok(tonic::Response::new(reply))
    };
    grpc::method().unary(service_fn(export), request).await
}

fn ingest<E: ExportRequest>(
    export: E,
    table: &StoredTable,
    connection: &ClientConnection,
) -> Result<(Option<Instant>, ExportResponse), Status> {
    let options = &connection.state.options;
    if !table.key.ends_with(E::TABLE_SUFFIX) {
        let message = format!("This signal needs a table named *{}.", E::TABLE_SUFFIX);
        return Err(Status::invalid_argument(message));
    }
    let mut rows = DecodedRows::of_events(table, options);
    let (mut seen, mut reply) = (0, ExportResponse::default());
    export.each_event(&mut |event: Event| {
        seen += 1;
        let is_injected = seen <= options.faults.reject_events;
        match event.problem.or(is_injected.then_some("the emulator was told to refuse this event")) {
            None => rows.add_event(event.time_nanos, event.row),
            Some(problem) => {
                let first = || PartialSuccess { rejected: 0, error_message: problem.to_owned() };
                reply.partial_success.get_or_insert_with(first).rejected += 1;
            }
        }
    });
    Ok((connection.ingest(rows, export.encoded_len())?, reply))
}
