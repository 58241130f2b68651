//! A service principal's tokens, from the workspace's OAuth endpoint.

use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::host::{OWN_URL_FIX, TokenEndpoint};
use super::{Grant, TokenSource, WorkspaceUrl};
use crate::net::{Failure, FailureKind, HttpVersion, Network, Reply, masking};
use crate::schema::TableName;

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// For a reply without `expires_in`. A token that ends sooner is refused, and then replaced.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(3600);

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
    workspace: WorkspaceUrl,
    endpoint: OnceCell<TokenEndpoint>,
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
        let request = Arc::new(TokenRequest {
            client: network.client(workspace.url(), HttpVersion::One)?,
            workspace: workspace.clone(),
            endpoint: OnceCell::new(),
            credentials: self.clone(),
            scope,
        });
        Ok(TokenSource::new(move || Arc::clone(&request).send()))
    }

    /// Says where to get a secret, if this one is an access token instead.
    pub fn advice_on_access_token(&self, workspace: &WorkspaceUrl) -> Option<String> {
        let kind = match self.client_secret.expose_secret() {
            secret if secret.starts_with("dapi") => "a personal access token",
            secret if secret.starts_with("eyJ") => "an access token",
            _ => return None,
        };
        Some(format!(
            "The secret looks like {kind}, but Zerobus takes a service principal's OAuth secret. Generate one at \
             {} (Settings > Identity and access > Service principals > Secrets), or let --create-sp do it.",
            workspace.principals_page()
        ))
    }

    /// Registers the secret for masking, also in the form in which it travels.
    fn register_secret(&self) {
        let secret = self.client_secret.expose_secret();
        masking::register(secret);
        masking::register(&base64_simd::STANDARD.encode_to_string(format!("{}:{secret}", self.client_id)));
    }
}

impl TokenRequest {
    async fn send(self: Arc<Self>) -> Result<Grant, Failure> {
        let (host, endpoint) = (self.workspace.url().authority(), self.endpoint().await?);
        let Credentials { client_id, client_secret } = &self.credentials;
        self.credentials.register_secret();
        let request = self.client.post(endpoint.url).timeout(REPLY_TIMEOUT).form(&self.form());
        let request = request.basic_auth(client_id, Some(client_secret.expose_secret()));
        let reply = Reply::fetch(host, request).await?;
        let (status, body) = (reply.status, reply.json());

        if let Some(token) = body["access_token"].as_str().filter(|_| status.is_success()) {
            return Ok(Grant { access_token: token.into(), lifetime: lifetime(&body["expires_in"]) });
        }
        let [error, description] =
            ["error", "error_description"].map(|key| body[key].as_str().unwrap_or_default());
        let cause = format!(
            "{host} gave no token for client {client_id}: HTTP {} {error}: {description}",
            status.as_u16()
        );
        let failure = reply.failure(cause.trim_end_matches([' ', ':']));
        Err(self.explain(error, endpoint.is_shared_host, failure))
    }

    async fn endpoint(&self) -> Result<TokenEndpoint, Failure> {
        let host = self.workspace.url();
        match self.endpoint.get_or_try_init(|| TokenEndpoint::discover(&self.client, host)).await {
            // A discovery document that is down is no reason to go without a token.
            Err(failure) if matches!(failure.kind, FailureKind::Unavailable | FailureKind::Throttled) => {
                Ok(TokenEndpoint::usual(host))
            }
            found => found.cloned(),
        }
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

    fn explain(&self, error: &str, is_shared_host: bool, failure: Failure) -> Failure {
        let fix = match (error, &self.scope) {
            _ if failure.is_transient() => return failure,
            ("invalid_authorization_details", Scope::Table { table, .. }) => {
                return Failure { kind: FailureKind::Denied, ..failure }.with_fix(format!(
                    "Either the table {table} does not exist, or the service principal lacks a grant: it needs \
                     USE CATALOG, USE SCHEMA, and MODIFY and SELECT on the table itself. --create-table with \
                     --profile creates the table and grants these."
                ));
            }
            ("invalid_client", _) => &self.credentials.advice_on_access_token(&self.workspace).unwrap_or(
                "The client id or secret is wrong, has expired, or belongs to another workspace. Check \
                 --client-id, --client-secret and --workspace-url."
                    .into(),
            ),
            ("access_denied", _) => "This secret is limited in scope. Create one for all-apis.",
            _ if is_shared_host => OWN_URL_FIX,
            _ => "Check that --workspace-url and --workspace-id name one workspace.",
        };
        Failure { kind: FailureKind::Refused, ..failure }.with_fix(fix)
    }
}

/// Reads `expires_in`, whose seconds come as a number or as a quoted one.
fn lifetime(expires_in: &Value) -> Duration {
    let seconds = expires_in.as_f64().or_else(|| expires_in.as_str()?.trim().parse().ok());
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(DEFAULT_LIFETIME)
}
