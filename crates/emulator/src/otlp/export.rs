//! Stores an export's events, however it arrived.

use prost::Message;
use tokio::time::Instant;
use tonic::Status;

use super::events::{Event, ExportRequest};
use crate::connection::ClientConnection;
use crate::rows::DecodedRows;
use crate::table::StoredTable;

/// The reply of all three signals, whose messages differ only in the names of their fields.
#[derive(Message)]
pub struct ExportResponse {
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

/// Returns when the reply is due.
pub async fn export<E: ExportRequest>(
    export: E,
    table: &StoredTable,
    connection: &ClientConnection,
) -> Result<ExportResponse, Status> {
    let (due, reply) =
        ingest(export, table, connection).inspect_err(|status| connection.state.count_refusal(status))?;
    connection.wait_to_reply(due).await;
    Ok(reply)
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
