//! Routes the workspace's REST calls, and answers the simple ones.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use http::HeaderValue;
use http::header::LOCATION;
use http::request::Parts;
use serde_json::{Value, json};

use super::{WorkspaceFaults, oauth, statements};
use crate::emulator::web::{self, Request, Response};
use crate::emulator::{ADMIN_CLIENT_ID, ServerState, WAREHOUSE_ID, WORKSPACE_ID, counters, refusal};

pub const STOPPED_WAREHOUSE_ID: &str = "emulated-archive";

/// An HTTP status and a JSON body.
pub type JsonReply = (u16, Value);

pub async fn serve(request: Request, state: &Arc<ServerState>) -> Response {
    let (request, body) = request.into_parts();
    let body = match web::read(body).await {
        Ok(body) => body,
        Err(status) => return refusal::as_rest(&status),
    };
    counters::push_bounded(
        &mut state.counters.lock().calls,
        format!("{} {}", request.method, request.uri.path()),
    );
    if let ("/aad/auth", Some(tenant)) = (request.uri.path(), &state.options.faults.workspace.azure_tenant) {
        return azure_sign_in(tenant);
    }
    let (status, reply) = match oauth::serve(&request, &body, state).await {
        Some(reply) => reply,
        None => {
            // A query takes some milliseconds, during which acks must go on leaving.
            let (state, body) = (state.clone(), serde_json::from_slice(&body).unwrap_or_default());
            let replied = tokio::task::spawn_blocking(move || reply(&request, &body, &state)).await;
            replied.unwrap_or_else(|failure| error(500, "INTERNAL_ERROR", failure.to_string()))
        }
    };
    let mut response = web::json(status, &reply);
    response.headers_mut().insert("x-databricks-org-id", HeaderValue::from_static(WORKSPACE_ID));
    response
}

fn reply(request: &Parts, body: &Value, state: &ServerState) -> JsonReply {
    let (mut workspace, faults) = (state.workspace.lock(), &state.options.faults.workspace);
    let Some(caller) = workspace.caller(web::bearer(&request.headers)) else {
        return (403, json!({"error_code": 403, "message": "Invalid access token."}));
    };
    if faults.shared_host && web::header(&request.headers, "x-databricks-workspace-id") != WORKSPACE_ID {
        return error(400, "BAD_REQUEST", "The request names no workspace of this host.");
    }
    let (method, path) = (request.method.as_str(), request.uri.path());
    let query = parameters(request.uri.query().unwrap_or_default().as_bytes());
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
        ("GET", ["api", "2.0", "sql", "warehouses"]) => warehouses(query.contains_key("page_token"), faults),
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

/// The redirect with which an Azure workspace sends a browser to its tenant.
fn azure_sign_in(tenant: &str) -> Response {
    let mut response = web::empty(302);
    let location = HeaderValue::try_from(format!("https://login.invalid/{tenant}/oauth2/authorize"));
    response.headers_mut().extend(location.ok().map(|location| (LOCATION, location)));
    response
}

/// Two pages, with a stopped warehouse first, as a client must be ready for.
fn warehouses(second_page: bool, faults: &WorkspaceFaults) -> JsonReply {
    let warehouse = |id: &str, name: &str, running: bool| {
        let state = if running { "RUNNING" } else { "STOPPED" };
        json!({"id": id, "name": name, "state": state, "cluster_size": "2X-Small", "warehouse_type": "PRO"})
    };
    if second_page {
        (200, json!({"warehouses": [warehouse(WAREHOUSE_ID, "Emulated", !faults.stopped_warehouse)]}))
    } else {
        (
            200,
            json!({"warehouses": [warehouse(STOPPED_WAREHOUSE_ID, "Archive", false)], "next_page_token": "2"}),
        )
    }
}

pub fn parameters(encoded: &[u8]) -> HashMap<String, String> {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

pub fn error(status: u16, code: &str, message: impl Into<String>) -> JsonReply {
    (status, json!({"error_code": code, "message": message.into()}))
}

pub fn denied(action: impl Display) -> JsonReply {
    error(403, "PERMISSION_DENIED", format!("User is not permitted to {action}."))
}
