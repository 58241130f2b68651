//! The token endpoint.

use std::collections::HashMap;
use std::time::Duration;

use base64_simd::STANDARD as BASE64;
use http::header::{AUTHORIZATION, HOST};
use http::request::Parts;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{IssuedToken, TokenScope, WorkspaceState, federation, parents};
use crate::state::ServerState;
use crate::web::{self, JsonReply};
use crate::{ACCOUNT_ID, GITHUB_REQUEST_PATH, TOKEN_PREFIX, WORKSPACE_ID};

const TOKEN_LIFETIME: Duration = Duration::from_secs(3600);
const AZURE_DATABRICKS: &str = "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d";

/// Answers the calls that need no token: the discovery documents and the issuers of tokens.
pub async fn serve(request: &Parts, body: &[u8], state: &ServerState) -> Option<JsonReply> {
    let is_shared = state.options.faults.workspace.shared_host;
    let scheme = if state.options.tls.is_some() { "https" } else { "http" };
    let origin = format!("{scheme}://{}", host(request));
    let oidc = if is_shared { format!("/oidc/accounts/{ACCOUNT_ID}") } else { "/oidc".into() };
    let path = request.uri.path();
    let document = match (request.method.as_str(), path, path.strip_prefix(&oidc)) {
        ("POST", _, Some("/v1/token")) => return Some(issue(request, body, state).await),
        ("POST", ..) if is_entra_id(request) => return Some(issue(request, body, state).await),
        ("GET", GITHUB_REQUEST_PATH, _) => {
            return Some(federation::github_jwt(request, &state.options.faults.workspace));
        }
        ("GET", _, Some("/.well-known/oauth-authorization-server")) => {
            json!({"token_endpoint": format!("{origin}{oidc}/v1/token")})
        }
        ("GET", "/.well-known/databricks-config", _) if is_shared => {
            let endpoint = format!("{origin}/oidc/accounts/{{account_id}}");
            json!({"oidc_endpoint": endpoint, "account_id": ACCOUNT_ID, "host_type": "unified",
                   "token_federation_default_oidc_audiences": [ACCOUNT_ID]})
        }
        ("GET", "/.well-known/databricks-config", _) => {
            let endpoint = format!("{origin}{oidc}");
            json!({"oidc_endpoint": endpoint, "workspace_id": WORKSPACE_ID, "cloud": "AWS", "host_type": "workspace",
                   "token_federation_default_oidc_audiences": [ACCOUNT_ID]})
        }
        _ if path.starts_with("/oidc/") => return Some(oauth_error(404, "invalid_request", "Unknown path")),
        _ => return None,
    };
    Some((200, document))
}

/// Whether the call is meant for Microsoft Entra ID, whose path is `/TENANT/oauth2/token`.
fn is_entra_id(request: &Parts) -> bool {
    request.uri.path().ends_with("/oauth2/token")
}

fn host(request: &Parts) -> &str {
    request.uri.authority().map_or(web::header(&request.headers, HOST), |host| host.as_str())
}

/// One entry of `authorization_details`.
#[derive(Deserialize)]
struct AuthorizationDetail {
    privileges: Vec<String>,
    object_type: String,
    object_full_path: String,
}

async fn issue(request: &Parts, body: &[u8], state: &ServerState) -> JsonReply {
    let faults = &state.options.faults.workspace;
    let call = {
        let mut counters = state.counters.lock();
        counters.token_calls += 1;
        counters.token_calls
    };
    if let Some(delay) = faults.token_delay {
        sleep(delay).await;
    }
    if faults.fail_token.contains(&call) {
        return oauth_error(503, "temporarily_unavailable", "The service is temporarily unavailable");
    }

    let mut workspace = state.workspace.lock();
    let form = web::parameters(body);
    let (client, time_left) =
        match workspace.authenticate(web::header(&request.headers, AUTHORIZATION), &form) {
            Ok(authenticated) => authenticated,
            Err(reply) => return reply,
        };
    let mut scope = match workspace.scope(&client, &form, request) {
        Ok(scope) => scope,
        Err(reply) => return reply,
    };
    let mut counters = state.counters.lock();
    counters.table_tokens += u64::from(!matches!(scope, TokenScope::Workspace));
    if matches!(scope, TokenScope::Table(_)) && faults.incomplete_token && counters.table_tokens == 1 {
        scope = TokenScope::Incomplete;
    }

    let (now, lifetime) = (Instant::now(), faults.token_lifetime.unwrap_or(TOKEN_LIFETIME));
    let token = format!("{TOKEN_PREFIX}{:032x}", rand::random::<u128>());
    workspace.tokens.retain(|_, token| token.expires > now);
    // As in the service, a token dies with its JWT, and `expires_in` does not say so.
    workspace
        .tokens
        .insert(token.clone(), IssuedToken { client, scope, expires: now + lifetime.min(time_left) });
    let expires_in = match faults.token_lifetime {
        Some(short) => json!(short.as_secs().to_string()),
        None => json!(lifetime.as_secs()),
    };
    (200, json!({"access_token": token, "token_type": "Bearer", "expires_in": expires_in}))
}

impl WorkspaceState {
    /// The client, and how long its proof holds.
    fn authenticate(
        &self,
        authorization: &str,
        form: &HashMap<String, String>,
    ) -> Result<(String, Duration), JsonReply> {
        let field = |name| form.get(name).map_or("", String::as_str);
        let basic = authorization
            .strip_prefix("Basic ")
            .and_then(|pair| String::from_utf8(BASE64.decode_to_vec(pair).ok()?).ok());
        let found = if field("grant_type") == federation::TOKEN_EXCHANGE {
            let (client, time_left) =
                federation::exchange(form).map_err(|why| oauth_error(400, "invalid_grant", why))?;
            self.principal(&client).filter(|_| basic.is_none()).map(|_| (client, time_left))
        } else {
            let pair = basic.as_deref().and_then(|pair| pair.split_once(':'));
            let (client, secret) = pair.unwrap_or((field("client_id"), field("client_secret")));
            self.principal(client)
                .filter(|it| it.has_secret(secret))
                .map(|_| (client.to_owned(), Duration::MAX))
        };
        found.ok_or_else(|| oauth_error(401, "invalid_client", "Client authentication failed"))
    }

    fn scope(
        &self,
        client: &str,
        form: &HashMap<String, String>,
        request: &Parts,
    ) -> Result<TokenScope, JsonReply> {
        let field = |name| form.get(name).map_or("", String::as_str);
        if is_entra_id(request) {
            // Its tokens are good for the workspace's API alone. Its other resource is Azure's own management.
            let is_for_databricks = field("resource") == AZURE_DATABRICKS;
            return Ok(if is_for_databricks { TokenScope::Workspace } else { TokenScope::OtherWorkspace });
        }
        let is_known_grant =
            ["client_credentials", federation::TOKEN_EXCHANGE].contains(&field("grant_type"));
        if !is_known_grant || field("scope") != "all-apis" {
            let description = "Expected client_credentials or a token exchange, with the scope all-apis";
            return Err(oauth_error(400, "invalid_request", description));
        }
        if field("resource").is_empty() {
            return Ok(TokenScope::Workspace);
        }
        let audience = field("resource")
            .strip_prefix("api://databricks/workspaces/")
            .and_then(|rest| rest.strip_suffix("/zerobusDirectWriteApi"))
            .ok_or_else(|| oauth_error(400, "invalid_target", "Unknown resource"))?;
        let details: Vec<AuthorizationDetail> =
            serde_json::from_str(field("authorization_details")).unwrap_or_default();
        let table = self.authorized_table(client, &details).ok_or_else(|| {
            let description = "User is not authorized to the requested authorizations";
            oauth_error(401, "invalid_authorization_details", description)
        })?;

        // The official SDKs take the endpoint's first label for the workspace id: here, "127".
        let here = audience == WORKSPACE_ID || host(request).split('.').next() == Some(audience);
        Ok(if here { TokenScope::Table(table) } else { TokenScope::OtherWorkspace })
    }

    /// The table that `details` name, if it exists, and its four privileges are both asked for and held.
    fn authorized_table(&self, client: &str, details: &[AuthorizationDetail]) -> Option<String> {
        let table =
            details.iter().find(|detail| detail.object_type == "TABLE")?.object_full_path.to_lowercase();
        let objects = parents(&table).chain([table.as_str(); 2]);
        let mut needs = objects.zip(["USE CATALOG", "USE SCHEMA", "SELECT", "MODIFY"]);
        let met = needs.all(|(object, privilege)| {
            let asks = |detail: &AuthorizationDetail| {
                detail.object_full_path.eq_ignore_ascii_case(object)
                    && detail.privileges.iter().any(|asked| asked == privilege)
            };
            details.iter().any(asks) && self.has_privilege(client, privilege, object)
        });
        let is_view = self.faults.table_type.as_deref().is_some_and(|kind| kind.eq_ignore_ascii_case("VIEW"));
        (met && !is_view && self.tables.contains_key(&table)).then(|| table.clone())
    }
}

fn oauth_error(status: u16, code: &str, description: &str) -> JsonReply {
    (status, json!({"error": code, "error_description": description}))
}
