//! The REST call that inserts an array of rows.

use http::header::CONTENT_TYPE;
use serde_json::json;
use tokio::time::Instant;
use tonic::Status;

use super::connection::ClientConnection;
use super::refusal;
use super::rows::{DecodedRows, json};
use super::web::{self, Request, Response};

pub async fn serve(request: Request, table: &str, connection: &ClientConnection) -> Response {
    if !web::header(request.headers(), CONTENT_TYPE).starts_with("application/json") {
        let message = "The content type must be application/json.";
        return web::json(web::error(415, "INVALID_PARAMETER_VALUE", message));
    }
    match insert(request, table, connection).await {
        Ok(due) => {
            connection.wait_to_reply(due).await;
            web::json((200, json!({})))
        }
        Err(status) => {
            connection.state.count_refusal(&status);
            refusal::as_rest(&status)
        }
    }
}

async fn insert(
    request: Request,
    table: &str,
    connection: &ClientConnection,
) -> Result<Option<Instant>, Status> {
    let state = &connection.state;
    let table = state.workspace.lock().writable_table(web::bearer(request.headers()), table);
    // The body is read first, because a client that is still sending would miss a refusal.
    let body = web::read(request.into_body()).await?;
    let table = table?;
    let mut rows = DecodedRows::new(&table, &state.options);
    json::check_array(&body, &mut rows).map_err(refusal::bad_record)?;
    connection.ingest(rows, body.len())
}
