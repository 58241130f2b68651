//! What a host publishes about itself: its workspace id, and where it issues OAuth tokens.

use std::time::Duration;

use serde_json::Value;
use url::Url;
use zerobus_feeder_base::net::{Failure, Reply, with_path};

pub(super) const DISCOVERY_PATH: &str = "/.well-known/databricks-config";
pub(super) const WORKSPACE_OIDC_PATH: &str = "/oidc";
/// Under the OIDC path.
pub(super) const OAUTH_METADATA_PATH: &str = "/.well-known/oauth-authorization-server";
pub(super) const OWN_URL_FIX: &str = "This host serves several workspaces. Give the workspace's own URL, such \
                                      as https://dbc-1a2b3c4d.cloud.databricks.com.";
/// Short, because a token can be asked for without these documents.
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(5);

/// The discovery document. Every key is optional, and a host may have no document.
pub(super) struct Discovery(pub Value);

impl Discovery {
    pub fn is_from_databricks(&self) -> bool {
        ["oidc_endpoint", "workspace_id", "host_type"].iter().any(|key| self.0.get(key).is_some())
    }

    /// Whether the host serves several workspaces.
    pub fn is_shared_host(&self) -> bool {
        let host_type = self.0["host_type"].as_str().unwrap_or_default();
        ["unified", "account"].iter().any(|shared| host_type.eq_ignore_ascii_case(shared))
    }

    fn oidc_endpoint(&self) -> Option<String> {
        let endpoint = self.0["oidc_endpoint"].as_str()?;
        match self.0["account_id"].as_str() {
            Some(account) => Some(endpoint.replace("{account_id}", account)),
            None => (!endpoint.contains("{account_id}")).then(|| endpoint.to_owned()),
        }
    }
}

#[derive(Clone)]
pub(super) struct TokenEndpoint {
    pub url: Url,
    pub is_shared_host: bool,
    published_audience: Option<String>,
}

impl TokenEndpoint {
    /// The endpoint of a host that serves one workspace.
    pub fn usual(host: &Url) -> Self {
        let url = with_path(host, &format!("{WORKSPACE_OIDC_PATH}/v1/token"));
        Self { url, is_shared_host: false, published_audience: None }
    }

    /// The audience to ask an issuer of JWTs for, unless the user names one.
    pub fn audience(&self) -> &str {
        self.published_audience.as_deref().unwrap_or(self.url.as_str())
    }

    /// Follows the discovery document, but never to another host: the secret is meant for this one alone.
    pub async fn discover(client: &reqwest::Client, host: &Url) -> Result<Self, Failure> {
        let on_this_host = |url: &str| Url::parse(url).ok().filter(|url| url.origin() == host.origin());
        let discovery = Discovery(fetch(client, with_path(host, DISCOVERY_PATH)).await?);
        let is_shared_host = discovery.is_shared_host();
        let published_audience =
            discovery.0["token_federation_default_oidc_audiences"][0].as_str().map(str::to_owned);
        let oidc = discovery.oidc_endpoint().and_then(|endpoint| on_this_host(&endpoint));
        let path = match oidc.as_ref().map(|oidc| oidc.path().trim_end_matches('/')) {
            None if is_shared_host => {
                let cause = format!("{} does not say where it issues tokens", host.authority());
                return Err(Failure::refused(cause).with_fix(OWN_URL_FIX));
            }
            None | Some(WORKSPACE_OIDC_PATH) => {
                return Ok(Self { is_shared_host, published_audience, ..Self::usual(host) });
            }
            Some(path) => path,
        };
        let metadata = fetch(client, with_path(host, &format!("{path}{OAUTH_METADATA_PATH}"))).await;
        let published = metadata.ok().and_then(|metadata| on_this_host(metadata["token_endpoint"].as_str()?));
        let url = published.unwrap_or_else(|| with_path(host, &format!("{path}/v1/token")));
        Ok(Self { url, is_shared_host, published_audience })
    }
}

/// Gets a public JSON document, which is null if the host has none.
async fn fetch(client: &reqwest::Client, url: Url) -> Result<Value, Failure> {
    let reply = Reply::fetch(url.authority(), client.get(url.clone()).timeout(DOCUMENT_TIMEOUT)).await?;
    let failure = reply.failure(&format!("{url} answered HTTP {}", reply.status));
    if failure.is_transient() { Err(failure) } else { Ok(reply.json()) }
}
