//! Calls to a workspace's REST API, as a profile or as the feeding identity.

use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION};
use http::{Method, StatusCode};
use reqwest::RequestBuilder;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use zerobus_feeder_base::net::{Failure, FailureKind, HttpVersion, Network, Reply, retry, with_path};

use super::sign_in::Invocation;
use super::{Credentials, Profile, Scope, TokenSource, WorkspaceUrl};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(12);
/// Ends the listing of a server that offers one more page for ever.
const MAX_PAGES: usize = 50;

type Query<'a> = [(&'a str, &'a str)];
type MakeRequest<'a> = dyn Fn() -> RequestBuilder + Sync + 'a;

/// What it does to carry a request out twice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeat {
    Harmless,
    /// It makes something new, and so is never sent again when its outcome is unknown.
    Harmful,
}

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
        let refusal = || Failure::refused("that takes a profile, or a client id and its secret");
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

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str, query: &Query<'_>) -> Result<T, Failure> {
        let request = || self.request(Method::GET, path).query(query);
        self.parse(path, self.call(path, &request, Repeat::Harmless).await?)
    }

    /// Gets all the items of a listing, which each page holds under `key`.
    pub(super) async fn get_pages<Item: DeserializeOwned>(
        &self,
        path: &str,
        query: &Query<'_>,
        key: &str,
    ) -> Result<Vec<Item>, Failure> {
        let (mut items, mut token) = (Vec::new(), None::<String>);
        for _ in 0..MAX_PAGES {
            let position = token.as_deref().map(|token| ("page_token", token));
            let mut page: Map<String, Value> = self.get(path, &[query, position.as_slice()].concat()).await?;
            let listed = page.remove(key).map_or(Ok(Vec::<Item>::new()), serde_json::from_value);
            items.extend(listed.map_err(|_| self.not_a_workspace(path, StatusCode::OK))?);
            token = page.get("next_page_token").and_then(Value::as_str).map(str::to_owned);
            if token.as_deref().is_none_or(str::is_empty) {
                break;
            }
        }
        Ok(items)
    }

    /// Gets a document that the workspace shows to anyone.
    pub(super) async fn get_public(&self, path: &str) -> Result<Value, Failure> {
        self.parse(path, self.with_retries(|| self.send(path, self.request(Method::GET, path))).await?)
    }

    pub(super) async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &Value,
        repeat: Repeat,
    ) -> Result<T, Failure> {
        self.parse(path, self.call(path, &|| self.request(Method::POST, path).json(body), repeat).await?)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut request = self.client.request(method, with_path(self.url.url(), path));
        if let Some(id) = self.id {
            request = request.header("x-databricks-workspace-id", id);
        }
        request.header(ACCEPT, "application/json")
    }

    /// Sends a request with a token, and again through transient failures.
    async fn call(&self, path: &str, request: &MakeRequest<'_>, repeat: Repeat) -> Result<Reply, Failure> {
        self.sign_in().await?;
        let send = |authorization| self.send(path, request().header(AUTHORIZATION, authorization));
        let try_once = || async {
            match self.tokens.authorized(&[FailureKind::Unauthenticated], send).await {
                Err(failure) if failure.kind == FailureKind::Unavailable && repeat == Repeat::Harmful => {
                    let fix = "It may have been carried out. Run the same command again, which looks first.";
                    Err(Failure { kind: FailureKind::Refused, ..failure }.with_fix(fix))
                }
                outcome => outcome,
            }
        };
        self.with_retries(try_once).await
    }

    async fn with_retries<T, Call>(&self, call: impl FnMut() -> Call) -> Result<T, Failure>
    where
        Call: Future<Output = Result<T, Failure>>,
    {
        retry(self.url.url().authority(), self.timeout, call).await.map_err(|failure| self.advise(failure))
    }

    async fn send(&self, path: &str, request: RequestBuilder) -> Result<Reply, Failure> {
        let host = self.url.url().authority();
        let reply = Reply::fetch(host, request).await?;
        tracing::debug!("{host}{path}: HTTP {}", reply.status.as_u16());
        if !reply.status.is_client_error() && !reply.status.is_server_error() {
            return Ok(reply);
        }
        let failure = reply.failure(&refusal(host, reply.status, &reply.body));
        let is_stale = is_token_refused(reply.status, &reply.body);
        Err(if is_stale { Failure { kind: FailureKind::Unauthenticated, ..failure } } else { failure })
    }

    fn parse<T: DeserializeOwned>(&self, path: &str, reply: Reply) -> Result<T, Failure> {
        // The parser's message is left out: it quotes the reply, which can hold a secret.
        let parsed = serde_json::from_slice(&reply.body).ok().filter(|_| reply.status.is_success());
        parsed.ok_or_else(|| self.not_a_workspace(path, reply.status))
    }

    pub(super) fn not_a_workspace(&self, path: &str, status: StatusCode) -> Failure {
        let (host, status) = (self.url.url().authority(), status.as_u16());
        Failure::refused(format!("{host} answered {path} with HTTP {status}, not as a workspace does"))
            .with_fix(
                "Check the workspace URL. A workspace behind Private Link answers only its own network.",
            )
    }

    fn advise(&self, failure: Failure) -> Failure {
        let fix = match (failure.kind, &self.profile) {
            (FailureKind::Unreachable, _) if !failure.is_out_of_files() => {
                "Check the workspace URL, the network and HTTPS_PROXY.".to_owned()
            }
            (FailureKind::Unauthenticated, Some(profile)) if failure.fix.is_none() => format!(
                "The workspace refuses the token of {profile}. {}",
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
