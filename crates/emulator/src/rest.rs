//! The REST call that inserts an array of rows.

use http::header::CONTENT_TYPE;
use serde_json::json;

use super::connection::ClientConnection;
use super::refusal;
use super::rows::{DecodedRows, json};
use super::web::{self, Request, Response};

pub async fn serve(request: Request, table: &str, connection: &ClientConnection) -> Response {
    let state = &connection.state;
    if state.refuses_silently() {
        let _ = web::read(request.into_body()).await;
        return refusal::as_rest(&refusal::wrong_audience());
    }
    if !web::header(request.headers(), CONTENT_TYPE).starts_with("application/json") {
        let message = "The content type must be application/json.";
        return web::json(web::error(415, "INVALID_PARAMETER_VALUE", message));
    }
    let table = state.workspace.lock().writable_table(web::bearer(request.headers()), table);
    // The body is read before any refusal, because a client that is still sending would miss it.
    let ingested = web::read(request.into_body()).await.and_then(|body| {
        let table = table?;
        let mut rows = DecodedRows::new(&table, &state.options);
        json::check_array(&body, &mut rows).map_err(refusal::bad_record)?;
        connection.ingest(rows, body.len())
    });
    match ingested.inspect_err(|status| state.count_refusal(status)) {
        Ok(due) => connection.wait_to_reply(due).await,
        Err(status) => return refusal::as_rest(&status),
    }
    web::json((200, json!({})))
}
