//! The three OTLP export calls.

mod events;

use std::sync::Arc;

use prost::Message;
use tokio::time::Instant;
use tonic::Status;

use super::connection::Connection;
use super::grpc::{self, Handler};
use super::rows::Rows;
use super::table::Table;
use super::web::{Request, Response};
use events::{Event, Export};

/// The three signals' replies differ in their fields' names only.
#[derive(Message)]
struct Reply {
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

pub async fn serve<E: Export>(request: Request, connection: Arc<Connection>) -> Response {
    let table = grpc::table(&request, &connection.service);
    let export = move |call: tonic::Request<E>| {
        let connection = connection.clone();
        let admitted = table.clone().and_then(|table| {
            admit(call.get_ref(), &table, &connection).inspect_err(|status| connection.service.note(status))
        });
        async move {
            let (due, reply) = admitted?;
            connection.answer_at(due).await;
            Ok(tonic::Response::new(reply))
        }
    };
    grpc::method().unary(Handler(export), request).await
}

fn admit<E: Export>(
    export: &E,
    table: &Table,
    connection: &Connection,
) -> Result<(Option<Instant>, Reply), Status> {
    let (arrived, options) = (Instant::now(), &connection.service.options);
    if !table.key.ends_with(E::TABLE_SUFFIX) {
        return Err(Status::invalid_argument(format!(
            "This signal needs a table named *{}.",
            E::TABLE_SUFFIX
        )));
    }
    let mut rows = Rows::of_events(table, options);
    let (mut seen, mut reply) = (0, Reply::default());
    export.each_event(&mut |event: Event| {
        seen += 1;
        let on_purpose = seen <= options.faults.reject_events;
        match event.problem.or(on_purpose.then_some("the emulator was told to refuse this event")) {
            None => rows.add_event(event.time_nanos, event.row),
            Some(problem) => {
                let first = || PartialSuccess { rejected: 0, error_message: problem.to_owned() };
                reply.partial_success.get_or_insert_with(first).rejected += 1;
            }
        }
    });
    Ok((connection.admit(rows, export.encoded_len(), arrived)?, reply))
}
