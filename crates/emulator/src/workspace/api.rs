//! Routes the workspace's REST calls, and answers the simple ones.

use std::sync::Arc;

use http::header::LOCATION;
use http::request::Parts;
use serde_json::{Value, json};

use super::{oauth, statements};
use crate::state::ServerState;
use crate::web::{self, JsonReply, Request, Response, denied, error};
use crate::{ADMIN_CLIENT_ID, WORKSPACE_ID, counters, refusal};

pub async fn serve(request: Request, state: &Arc<ServerState>) -> Response {
    let (request, body) = request.into_parts();
    let body = match web::read(body).await {
        Ok(body) => body,
        Err(status) => return refusal::as_rest(&status),
    };
    let call = format!("{} {}", request.method, request.uri.path());
    counters::push_bounded(&mut state.counters.lock().calls, call);
    if let ("/aad/auth", Some(tenant)) = (request.uri.path(), &state.options.faults.workspace.azure_tenant) {
        // An Azure workspace sends a browser to its tenant.
        let location = format!("https://login.invalid/{tenant}/oauth2/authorize");
        return web::with_header(web::empty(302), LOCATION, location);
    }
    let reply = match oauth::serve(&request, &body, state).await {
        Some(reply) => reply,
        None => {
            // A query takes some milliseconds, and must not block the thread that sends acks.
            let (state, body) = (state.clone(), serde_json::from_slice(&body).unwrap_or_default());
            let replied = tokio::task::spawn_blocking(move || route(&request, &body, &state)).await;
            replied.unwrap_or_else(|failure| error(500, "INTERNAL_ERROR", failure.to_string()))
        }
    };
    web::with_header(web::json(reply), "x-databricks-org-id", WORKSPACE_ID)
}

/// Checks the caller's token, and answers a call that needs one.
fn route(request: &Parts, body: &Value, state: &ServerState) -> JsonReply {
    let (mut workspace, faults) = (state.workspace.lock(), &state.options.faults.workspace);
    let Some(caller) = workspace.caller(web::bearer(&request.headers)) else {
        return (403, json!({"error_code": 403, "message": "Invalid access token."}));
    };
    if faults.shared_host && web::header(&request.headers, "x-databricks-workspace-id") != WORKSPACE_ID {
        return error(400, "BAD_REQUEST", "The request names no workspace of this host.");
    }
    let (method, path) = (request.method.as_str(), request.uri.path());
    let query = web::parameters(request.uri.query().unwrap_or_default().as_bytes());
    let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
    match (method, &segments[..]) {
        ("GET", ["api", "2.0", "preview", "scim", "v2", "Me"]) => (200, json!({"userName": caller})),
        ("GET", ["api", "2.1", "unity-catalog", "metastore_summary"]) => {
            (200, json!({"name": "emulated", "cloud": "aws", "region": "us-west-2"}))
        }
        ("GET", ["api", "2.1", "unity-catalog", "current-metastore-assignment"]) => {
            let id = WORKSPACE_ID.parse::<u64>().ok();
            (200, json!({"workspace_id": id, "default_catalog_name": workspace.default_catalog()}))
        }
        ("GET", ["api", "2.1", "unity-catalog", "catalogs"]) => {
            workspace.list_catalogs(query.contains_key("page_token"))
        }
        ("GET", ["api", "2.1", "unity-catalog", "tables", _]) if faults.hide_tables => {
            denied("read this table")
        }
        ("GET", ["api", "2.1", "unity-catalog", "catalogs" | "schemas" | "tables", name]) => {
            workspace.describe(&caller, &name.to_lowercase())
        }
        (_, ["api", "2.0", "sql", ..]) if workspace.principal(&caller).is_some_and(|it| !it.may_run_sql) => {
            denied("use Databricks SQL without the databricks-sql-access entitlement")
        }
        ("GET", ["api", "2.0", "sql", "warehouses"]) => {
            statements::list_warehouses(query.contains_key("page_token"), faults)
        }
        ("POST", ["api", "2.0", "sql", "statements"]) => {
            drop(workspace);
            statements::submit(body, &caller, state)
        }
        _ if caller != ADMIN_CLIENT_ID => denied("make this call, which is for administrators"),
        ("GET", ["api", "2.0", "preview", "scim", "v2", "ServicePrincipals"]) => {
            workspace.find_principals(&query)
        }
        ("POST", ["api", "2.0", "preview", "scim", "v2", "ServicePrincipals"]) => {
            let reply = workspace.create_principal(body);
            state.counters.lock().principals_created += u64::from(reply.0 == 201);
            reply
        }
        ("POST", ["api", "2.0", "accounts", "servicePrincipals", id, "credentials", "secrets"]) => {
            let reply =
                if faults.no_secrets { denied("create secrets") } else { workspace.create_secret(id) };
            state.counters.lock().secrets_created += u64::from(reply.0 == 200);
            reply
        }
        _ => error(404, "ENDPOINT_NOT_FOUND", format!("No API found for '{method} {path}'")),
    }
}
