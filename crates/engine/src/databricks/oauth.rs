//! A service principal's tokens, from the workspace's OAuth endpoint.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::sync::OnceCell;
use zerobus_feeder_base::net::{Failure, FailureKind, HttpVersion, Network, Reply, masking};
use zerobus_feeder_base::text::printable;
use zerobus_feeder_schema::TableName;

use super::federation::JwtSource;
use super::host::{OWN_URL_FIX, TokenEndpoint};
use super::{Grant, TokenSource, WorkspaceUrl};

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// For a token that is granted although this machine's clock has its JWT expired.
const LIFETIME_DESPITE_CLOCK: Duration = Duration::from_secs(30);

/// An identity that can feed.
#[derive(Clone, Debug)]
pub enum Credentials {
    Secret {
        client_id: String,
        client_secret: SecretString,
    },
    /// Without a client id, a policy of the whole account says whom the JWT stands for.
    Federated {
        client_id: Option<String>,
        source: JwtSource,
    },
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
    network: Network,
    client: reqwest::Client,
    workspace: WorkspaceUrl,
    endpoint: OnceCell<TokenEndpoint>,
    credentials: Credentials,
    scope: Scope,
}

impl Credentials {
    pub fn with_secret(client_id: impl Into<String>, secret: impl Into<SecretString>) -> Self {
        Self::Secret { client_id: client_id.into(), client_secret: secret.into() }
    }

    pub fn client_id(&self) -> Option<&str> {
        match self {
            Self::Secret { client_id, .. } => Some(client_id),
            Self::Federated { client_id, .. } => client_id.as_deref(),
        }
    }

    pub fn tokens(
        &self,
        network: &Network,
        workspace: &WorkspaceUrl,
        scope: Scope,
    ) -> Result<TokenSource, Failure> {
        let request = Arc::new(TokenRequest {
            network: network.clone(),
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
        let Self::Secret { client_secret, .. } = self else { return None };
        let kind = match client_secret.expose_secret() {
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
}

impl fmt::Display for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.client_id() {
            Some(client_id) => write!(formatter, "client {}", printable(client_id)),
            None => formatter.write_str("the JWT's subject"),
        }
    }
}

impl TokenRequest {
    async fn send(self: Arc<Self>) -> Result<Grant, Failure> {
        let (host, endpoint) = (self.workspace.url().authority(), self.endpoint().await?);
        let (mut request, mut form) =
            (self.client.post(endpoint.url.clone()).timeout(REPLY_TIMEOUT), self.form());
        let shown = match &self.credentials {
            Credentials::Secret { client_id, client_secret } => {
                let secret = client_secret.expose_secret();
                masking::register(secret);
                // The form in which it travels.
                masking::register(&base64_simd::STANDARD.encode_to_string(format!("{client_id}:{secret}")));
                form.push(("grant_type", "client_credentials".into()));
                request = request.basic_auth(client_id, Some(secret));
                None
            }
            Credentials::Federated { client_id, source } => {
                let jwt = source.jwt(&self.network, endpoint.audience()).await?;
                form.push(("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange".into()));
                form.push(("subject_token_type", "urn:ietf:params:oauth:token-type:jwt".into()));
                form.push(("subject_token", jwt.reveal().into()));
                form.extend(client_id.clone().map(|id| ("client_id", id)));
                Some((source, jwt))
            }
        };
        let jwt_left = shown.as_ref().and_then(|(_, jwt)| jwt.time_left());
        let reply = Reply::fetch(host, request.form(&form)).await?;
        let grant = Grant::from_reply(&reply, host, &self.credentials.to_string()).map_err(|failure| {
            let advice = shown.map(|(source, jwt)| source.advice(&jwt));
            self.explain(reply.json()["error"].as_str().unwrap_or_default(), &endpoint, advice, failure)
        })?;
        // The token dies with its JWT, whatever `expires_in` claims.
        let limit = jwt_left.map(|left| if left.is_zero() { LIFETIME_DESPITE_CLOCK } else { left });
        Ok(Grant { lifetime: grant.lifetime.min(limit.unwrap_or(Duration::MAX)), ..grant })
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
        let mut form = vec![("scope", "all-apis".into())];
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

    fn explain(
        &self,
        error: &str,
        endpoint: &TokenEndpoint,
        advice_on_jwt: Option<String>,
        failure: Failure,
    ) -> Failure {
        let fix = match (error, &self.scope) {
            _ if failure.is_transient() => return failure,
            ("invalid_authorization_details", Scope::Table { table, .. }) => {
                return Failure { kind: FailureKind::Denied, ..failure }.with_fix(format!(
                    "Either the table {table} does not exist, or the service principal lacks a grant: it needs \
                     USE CATALOG, USE SCHEMA, and MODIFY and SELECT on the table itself. --create-table with \
                     --profile creates the table and grants these."
                ));
            }
            _ if advice_on_jwt.is_some() && error != "invalid_target" => &advice_on_jwt.unwrap_or_default(),
            ("invalid_client", _) => &self.credentials.advice_on_access_token(&self.workspace).unwrap_or(
                "The client id or secret is wrong, has expired, or belongs to another workspace. Check \
                 --client-id, --client-secret and --workspace-url."
                    .into(),
            ),
            ("access_denied", _) => "This secret is limited in scope. Create one for all-apis.",
            _ if endpoint.is_shared_host => OWN_URL_FIX,
            _ => "Check that --workspace-url and --workspace-id name one workspace.",
        };
        failure.lasting().with_fix(fix)
    }
}
