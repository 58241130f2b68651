//! A service principal's tokens, from the workspace's OAuth endpoint.

use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use super::{Failure, FailureKind, Grant, HttpVersion, Network, TokenSource, WorkspaceUrl, read_reply};
use crate::schema::TableName;

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// For a reply without `expires_in`. A token that ends sooner is refused, and then replaced.
const USUAL_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Credentials {
    pub client_id: String,
    pub client_secret: SecretString,
}

/// What a token is for.
#[derive(Clone, Debug)]
pub enum Scope {
    Workspace,
    /// Writing to one table through Zerobus.
    Table {
        workspace_id: u64,
        table: TableName,
    },
}

struct TokenRequest {
    client: reqwest::Client,
    url: Url,
    credentials: Credentials,
    scope: Scope,
}

impl Credentials {
    pub fn tokens(
        &self,
        network: &Network,
        workspace: &WorkspaceUrl,
        scope: Scope,
    ) -> Result<TokenSource, Failure> {
        let mut url = workspace.url().clone();
        url.set_path("/oidc/v1/token");
        let client = network.client(&url, HttpVersion::One)?;
        let request = Arc::new(TokenRequest { client, url, credentials: self.clone(), scope });
        Ok(TokenSource::new(move || Arc::clone(&request).send()))
    }
}

impl TokenRequest {
    async fn send(self: Arc<Self>) -> Result<Grant, Failure> {
        let host = self.url.authority();
        let Credentials { client_id, client_secret } = &self.credentials;
        let request = self.client.post(self.url.clone()).timeout(REPLY_TIMEOUT).form(&self.form());
        let reply = request.basic_auth(client_id, Some(client_secret.expose_secret())).send().await;
        let reply = reply.map_err(|error| Failure::from_http(host, &error))?;
        let (status, headers) = (reply.status(), reply.headers().clone());
        let body: Value = serde_json::from_slice(&read_reply(reply).await?).unwrap_or_default();

        if let Some(token) = body["access_token"].as_str().filter(|_| status.is_success()) {
            return Ok(Grant { access_token: token.into(), lifetime: lifetime(&body["expires_in"]) });
        }
        let error = body["error"].as_str().unwrap_or_default();
        let detail = body["error_description"].as_str().map(|text| format!(" {error}: {text}"));
        let cause = format!("{host} gave no token for client {client_id}: HTTP {}", status.as_u16());
        let cause = cause + &detail.unwrap_or_default().replace(client_secret.expose_secret(), "***");
        Err(self.explain(error, Failure::from_status(status, &headers, cause)))
    }

    fn form(&self) -> Vec<(&'static str, String)> {
        let mut form = vec![("grant_type", "client_credentials".into()), ("scope", "all-apis".into())];
        if let Scope::Table { workspace_id, table } = &self.scope {
            let privileges = |privileges: &[&str], object_type: &str, path: &str| {
                json!({"type": "unity_catalog_privileges", "privileges": privileges,
                       "object_type": object_type, "object_full_path": path})
            };
            let mut writing = privileges(&["SELECT", "MODIFY"], "TABLE", &table.to_string());
            writing["operations"] = json!(["zerobuswrite"]);
            let details = json!([
                privileges(&["USE CATALOG"], "CATALOG", table.catalog()),
                privileges(&["USE SCHEMA"], "SCHEMA", &format!("{}.{}", table.catalog(), table.schema())),
                writing,
            ]);
            form.push((
                "resource",
                format!("api://databricks/workspaces/{workspace_id}/zerobusDirectWriteApi"),
            ));
            form.push(("authorization_details", details.to_string()));
        }
        form
    }

    fn explain(&self, error: &str, failure: Failure) -> Failure {
        let (kind, fix) = match (error, &self.scope) {
            _ if failure.is_transient() => return failure,
            ("invalid_authorization_details", Scope::Table { table, .. }) => (
                FailureKind::Denied,
                format!(
                    "Either the table {table} does not exist, or the service principal lacks a grant: it needs \
                     USE CATALOG, USE SCHEMA, and MODIFY and SELECT on the table itself. --create-table with \
                     --profile creates the table and grants these."
                ),
            ),
            ("invalid_client", _) => (
                FailureKind::Refused,
                "The client id or secret is wrong, has expired, or belongs to another workspace. Check \
                 --client-id, --client-secret and --workspace-url."
                    .into(),
            ),
            ("access_denied", _) => {
                (FailureKind::Refused, "This secret is limited in scope. Create one for all-apis.".into())
            }
            _ => (
                FailureKind::Refused,
                "Check that --workspace-url and --workspace-id name one workspace.".into(),
            ),
        };
        Failure { kind, ..failure }.with_fix(fix)
    }
}

/// The seconds come as a number or as a quoted one.
fn lifetime(expires_in: &Value) -> Duration {
    let seconds = expires_in.as_f64().or_else(|| expires_in.as_str()?.trim().parse().ok());
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(USUAL_LIFETIME)
}
