//! Calls to a workspace's REST API, as a profile or as the feeding identity.

use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION};
use http::{HeaderValue, StatusCode};
use reqwest::RequestBuilder;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::host;
use super::sign_in::Invocation;
use super::{Credentials, Profile, Scope, TokenSource, WorkspaceUrl};
use crate::net::{Failure, FailureKind, HttpVersion, Network, read_reply, retry};
use crate::text::printable;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(12);
/// Ends the listing of a server that offers one more page for ever.
const MAX_PAGES: usize = 50;

/// A workspace's address, and the identities that may sign in to it.
pub struct Access {
    pub url: WorkspaceUrl,
    pub id: Option<u64>,
    pub profile: Option<Profile>,
    pub credentials: Option<Credentials>,
}

impl Access {
    /// The workspace as the profile, which may see more; else as the feeding identity; else anonymously.
    pub fn workspace(&self, network: &Network) -> Result<Workspace, Failure> {
        let workspace = match (&self.profile, &self.credentials) {
            (Some(profile), _) => Workspace::as_profile(network, profile),
            (None, Some(credentials)) => Workspace::as_principal(network, &self.url, credentials),
            (None, None) => Workspace::anonymous(network, &self.url),
        };
        Ok(workspace?.with_id(self.id))
    }
}

/// A client of a workspace's API, as one identity. Clones share one token.
#[derive(Clone)]
pub struct Workspace {
    network: Network,
    client: reqwest::Client,
    url: WorkspaceUrl,
    pub(super) id: Option<u64>,
    tokens: TokenSource,
    /// `None` for the feeding identity.
    profile: Option<Profile>,
    timeout: Duration,
}

impl Workspace {
    pub fn as_profile(network: &Network, profile: &Profile) -> Result<Self, Failure> {
        let workspace = Self::new(network, &profile.host, profile.tokens(network)?)?;
        Ok(Self { profile: Some(profile.clone()), ..workspace }.with_id(profile.workspace_id))
    }

    pub fn as_principal(
        network: &Network,
        url: &WorkspaceUrl,
        credentials: &Credentials,
    ) -> Result<Self, Failure> {
        Self::new(network, url, credentials.tokens(network, url, Scope::Workspace)?)
    }

    /// With no identity, which sees only what the workspace shows to anyone.
    pub fn anonymous(network: &Network, url: &WorkspaceUrl) -> Result<Self, Failure> {
        let refusal =
            || Failure::new(FailureKind::Refused, "that takes a profile, or a client id and its secret");
        Self::new(network, url, TokenSource::new(move || std::future::ready(Err(refusal()))))
    }

    fn new(network: &Network, url: &WorkspaceUrl, tokens: TokenSource) -> Result<Self, Failure> {
        let client = network.client(url.url(), HttpVersion::One)?;
        let (network, id, url) = (network.clone(), url.workspace_id(), url.clone());
        Ok(Self { network, client, url, id, tokens, profile: None, timeout: DEFAULT_TIMEOUT })
    }

    /// The same workspace, with this long for each call, retries included.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// The same workspace over new connections, for use on another runtime.
    pub(super) fn reconnected(&self) -> Result<Self, Failure> {
        Ok(Self { client: self.network.client(self.url.url(), HttpVersion::One)?, ..self.clone() })
    }

    /// Sets the id, by which a host of several workspaces tells them apart.
    pub fn with_id(self, id: Option<u64>) -> Self {
        Self { id: id.or(self.id), ..self }
    }

    /// The command that signs this identity in through a browser, if it is of that kind.
    pub fn login(&self) -> Option<&Invocation> {
        self.profile.as_ref()?.login()
    }

    pub fn is_profile(&self) -> bool {
        self.profile.is_some()
    }

    pub fn url(&self) -> &WorkspaceUrl {
        &self.url
    }

    /// Gets a token, so that a failure to sign in is told apart from the failure of a call.
    pub async fn sign_in(&self) -> Result<(), Failure> {
        // A sign-in program has a deadline of its own, which is longer than a call's.
        if self.login().is_some() {
            return self.tokens.authorization().await.map(drop);
        }
        self.with_retries(|| self.tokens.authorization()).await.map(drop)
    }

    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<T, Failure> {
        self.call(|| self.send_signed(|| self.client.get(self.at(path)).query(query))).await
    }

    /// Gets all the items of a listing. `split` takes a page apart into its items and the next page's token.
    pub(super) async fn get_pages<Page: DeserializeOwned, Item>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        split: impl Fn(Page) -> (Vec<Item>, Option<String>),
    ) -> Result<Vec<Item>, Failure> {
        let (mut items, mut token) = (Vec::new(), None::<String>);
        for _ in 0..MAX_PAGES {
            let position = token.as_deref().map(|token| ("page_token", token));
            let (page, next) = split(self.get(path, &[query, position.as_slice()].concat()).await?);
            items.extend(page);
            token = next.filter(|token| !token.is_empty());
            if token.is_none() {
                break;
            }
        }
        Ok(items)
    }

    /// Gets a document that the workspace shows to anyone.
    pub(super) async fn get_public<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.with_retries(|| self.send(self.client.get(self.at(path)), None)).await
    }

    /// Posts a request that does no harm when it is carried out twice.
    pub(super) async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, Failure> {
        self.call(|| self.send_signed(|| self.client.post(self.at(path)).json(body))).await
    }

    /// Posts a request that makes something new, and so is never sent again when its outcome is unknown.
    pub(super) async fn create<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, Failure> {
        let settle = |failure: Failure| match failure.kind {
            FailureKind::Unavailable => Failure { kind: FailureKind::Refused, ..failure }
                .with_fix("It may have been carried out. Run the same command again, which looks first."),
            _ => failure,
        };
        let request = || self.client.post(self.at(path)).json(body);
        self.call(|| async { self.send_signed(request).await.map_err(settle) }).await
    }

    fn at(&self, path: &str) -> Url {
        host::at(self.url.url(), path)
    }

    async fn call<T, Call>(&self, call: impl FnMut() -> Call) -> Result<T, Failure>
    where
        Call: Future<Output = Result<T, Failure>>,
    {
        self.sign_in().await?;
        self.with_retries(call).await
    }

    async fn with_retries<T, Call>(&self, call: impl FnMut() -> Call) -> Result<T, Failure>
    where
        Call: Future<Output = Result<T, Failure>>,
    {
        retry(self.url.url().authority(), self.timeout, call).await.map_err(|failure| self.advise(failure))
    }

    async fn send_signed<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<T, Failure> {
        let authorization = self.tokens.authorization().await?;
        match self.send(request(), Some(&authorization)).await {
            Err(failure) if failure.kind == FailureKind::Unauthenticated => {
                self.tokens.discard(&authorization);
                self.send(request(), Some(&self.tokens.authorization().await?)).await
            }
            outcome => outcome,
        }
    }

    async fn send<T: DeserializeOwned>(
        &self,
        mut request: RequestBuilder,
        authorization: Option<&HeaderValue>,
    ) -> Result<T, Failure> {
        let host = self.url.url().authority();
        if let Some(authorization) = authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        if let Some(id) = self.id {
            request = request.header("x-databricks-workspace-id", id);
        }
        let reply = request.header(ACCEPT, "application/json").send().await;
        let reply = reply.map_err(|error| Failure::from_http(host, &error))?;
        let (status, headers, path) =
            (reply.status(), reply.headers().clone(), reply.url().path().to_owned());
        let body = read_reply(reply).await?;
        tracing::debug!("{host}{path}: HTTP {}", status.as_u16());

        if status.is_client_error() || status.is_server_error() {
            let failure = Failure::from_status(status, &headers, refusal(host, status, &body));
            let kind =
                if is_token_refused(status, &body) { FailureKind::Unauthenticated } else { failure.kind };
            return Err(Failure { kind, ..failure });
        }
        // The parser's message is left out: it quotes the reply, which can hold a secret.
        serde_json::from_slice(&body).ok().filter(|_| status.is_success()).ok_or_else(|| {
            let cause =
                format!("{host} answered {path} with HTTP {}, not as a workspace does", status.as_u16());
            Failure::new(FailureKind::Refused, cause).with_fix(
                "Check the workspace URL. A workspace behind Private Link answers only its own network.",
            )
        })
    }

    fn advise(&self, failure: Failure) -> Failure {
        let fix = match (failure.kind, &self.profile) {
            (FailureKind::Unreachable, _) if !failure.is_out_of_files() => {
                "Check the workspace URL, the network and HTTPS_PROXY.".to_owned()
            }
            (FailureKind::Unauthenticated, Some(profile)) if failure.fix.is_none() => format!(
                "The workspace refuses the token of profile `{}`. {}",
                printable(&profile.name),
                self.login().map_or("Replace it.".into(), |login| format!("Run `{login}`."))
            ),
            _ => return failure,
        };
        failure.with_fix(fix)
    }
}

/// Whether a 403 is about the token. The workspace gives a stale token the same status as a missing privilege.
fn is_token_refused(status: StatusCode, body: &[u8]) -> bool {
    let phrases = ["invalid access token", "invalid token", "token is expired", "token has expired"];
    let body = String::from_utf8_lossy(body).to_lowercase();
    status == StatusCode::FORBIDDEN && phrases.iter().any(|phrase| body.contains(phrase))
}

/// An error reply in words. The API, SCIM and OAuth each have a key for the message; HTML is left out.
fn refusal(host: &str, status: StatusCode, body: &[u8]) -> String {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let plain = str::from_utf8(body).ok().map(str::trim).filter(|text| !text.starts_with(['<', '{']));
    let message = ["message", "detail", "error_description"].into_iter().find_map(|key| json[key].as_str());
    match message.or(plain).filter(|message| !matches!(*message, "" | "null")) {
        Some(message) => format!("{host} answered HTTP {}: {message}", status.as_u16()),
        None => format!("{host} answered HTTP {status}"),
    }
}

/// An id that came from a user or a server, made one segment of a path.
pub(super) fn segment(id: &str) -> String {
    url::form_urlencoded::byte_serialize(id.as_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_token_is_told_from_a_missing_privilege() {
        for (body, expected) in [
            (r#"{"error_code": 403, "message": "Invalid access token."}"#, true),
            (r#"{"error_code": "PERMISSION_DENIED", "message": "Invalid access token."}"#, true),
            ("<html><title>Error 403 Invalid access token.</title></html>", true),
            (r#"{"error_code": "PERMISSION_DENIED", "message": "User does not have USE CATALOG"}"#, false),
        ] {
            assert_eq!(is_token_refused(StatusCode::FORBIDDEN, body.as_bytes()), expected, "{body}");
        }
    }

    #[test]
    fn each_kind_of_error_body_gives_its_message() {
        for (body, expected) in [
            (r#"{"error_code": "X", "message": "no"}"#, "403: no"),
            (r#"{"detail": "no", "status": 403}"#, "403: no"),
            ("PERMISSION_DENIED: no\n", "403: PERMISSION_DENIED: no"),
            (r#"{"detail": "null"}"#, "403 Forbidden"),
            ("<html>no</html>", "403 Forbidden"),
            ("", "403 Forbidden"),
        ] {
            assert_eq!(
                refusal("h", StatusCode::FORBIDDEN, body.as_bytes()),
                format!("h answered HTTP {expected}")
            );
        }
    }
}
