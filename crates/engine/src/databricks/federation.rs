//! The JWT that a workload shows in place of a secret: GitHub's, a variable's or a file's.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use chrono::{DateTime, Utc};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;
use zerobus_feeder_base::files;
use zerobus_feeder_base::net::{Failure, HttpVersion, Network, Reply, masking};
use zerobus_feeder_base::text::{excerpt, printable};

use super::address::is_loopback;

const MAX_FILE_BYTES: u64 = 64 << 10;
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Jwt(SecretString);

impl Jwt {
    /// `None` unless the text has a JWT's form, so that a file or variable named by mistake is sent nowhere.
    fn parse(text: &str) -> Option<Self> {
        let jwt = Self(text.trim().into());
        jwt.claims().is_object().then_some(jwt)
    }

    /// The text to send, which from now on is masked in what servers answer.
    pub(super) fn reveal(&self) -> &str {
        masking::register(self.0.expose_secret());
        self.0.expose_secret()
    }

    /// By this machine's clock; zero once it has expired.
    pub(super) fn time_left(&self) -> Option<Duration> {
        let expiry = DateTime::from_timestamp(self.claims()["exp"].as_f64()? as i64, 0)?;
        Some((expiry - Utc::now()).to_std().unwrap_or_default())
    }

    /// What a federation policy has to match. None of it is secret.
    pub(super) fn identity(&self) -> String {
        let claims = self.claims();
        let [issuer, subject, audience] =
            ["iss", "sub", "aud"].map(|key| excerpt(&claims[key].to_string(), 200));
        format!("the issuer {issuer}, the subject {subject} and the audience {audience}")
    }

    /// The signature is the workspace's to check.
    fn claims(&self) -> Value {
        let [_, payload, _] = Vec::from_iter(self.0.expose_secret().split('.'))[..] else {
            return Value::Null;
        };
        let json = base64_simd::URL_SAFE_NO_PAD.decode_to_vec(payload.trim_end_matches('='));
        serde_json::from_slice(&json.unwrap_or_default()).unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub enum JwtSource {
    Variable { name: String, jwt: Jwt },
    File(PathBuf),
    GitHub { url: Box<Url>, request_token: SecretString, audience: Option<String> },
}

impl JwtSource {
    pub(super) fn variable(name: &str, value: Option<String>) -> Result<Self, String> {
        if Jwt::parse(name).is_some() {
            return Err(
                "DATABRICKS_OIDC_TOKEN_ENV (`oidc_token_env`) takes a variable's name, not the JWT".into()
            );
        }
        let name = excerpt(name, 60);
        let value = value.ok_or(format!("`env-oidc` needs a JWT in the variable {name}"))?;
        let jwt = Jwt::parse(&value).ok_or(format!("the variable {name} does not hold a JWT"))?;
        Ok(Self::Variable { name, jwt })
    }

    pub(super) fn file(path: PathBuf) -> Result<Self, String> {
        if Jwt::parse(&path.to_string_lossy()).is_some() {
            return Err("`file-oidc` takes the path of a file, not the JWT".into());
        }
        match (path.metadata(), Self::File(path)) {
            (Ok(_), source) => Ok(source),
            (Err(error), source) => Err(format!("`file-oidc` cannot read {source}: {error}")),
        }
    }

    pub(super) fn github(
        url: &str,
        request_token: SecretString,
        audience: Option<String>,
    ) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| url.scheme() == "https" || is_loopback(url));
        let url = url.ok_or("ACTIONS_ID_TOKEN_REQUEST_URL is not an https:// address")?.into();
        Ok(Self::GitHub { url, request_token, audience })
    }

    /// The JWT as it is now. Each renewal asks again, since a JWT may last only minutes.
    pub(super) async fn jwt(&self, network: &Network, default_audience: &str) -> Result<Jwt, Failure> {
        let text = match self {
            Self::Variable { jwt, .. } => return Ok(jwt.clone()),
            Self::File(path) => {
                let path = path.clone();
                let read = tokio::task::spawn_blocking(move || files::read_text(&path, MAX_FILE_BYTES)).await;
                let read = read.unwrap_or_else(|error| Err(error.into()));
                read.map_err(|error| Failure::refused(format!("cannot read {self}: {error}")))?
            }
            Self::GitHub { url, request_token, audience } => {
                ask_github(network, url, request_token, audience.as_deref().unwrap_or(default_audience))
                    .await?
            }
        };
        Jwt::parse(&text).ok_or_else(|| Failure::refused(format!("{self} gave no JWT")))
    }

    /// What to do when the workspace refuses `jwt`.
    pub(super) fn advice(&self, jwt: &Jwt) -> String {
        let remedy = match self {
            Self::Variable { .. } => {
                "A variable cannot be renewed; for a longer run, use file-oidc or github-oidc."
            }
            Self::File(_) => "Whatever writes the file must replace the JWT before it expires.",
            Self::GitHub { .. } => "Check this machine's clock.",
        };
        if jwt.time_left() == Some(Duration::ZERO) {
            return format!("The JWT from {self} has expired. {remedy}");
        }
        let audience = match self {
            Self::GitHub { .. } => " DATABRICKS_TOKEN_AUDIENCE chooses another audience.",
            _ => "",
        };
        format!(
            "Check --client-id, and have an account admin give that service principal a federation policy for {}.{audience}",
            jwt.identity()
        )
    }

    /// The time after which there is no new token, if the JWT is one that cannot be replaced.
    pub fn time_left(&self) -> Option<Duration> {
        if let Self::Variable { jwt, .. } = self { jwt.time_left() } else { None }
    }
}

impl fmt::Display for JwtSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable { name, .. } => write!(formatter, "the variable {name}"),
            Self::File(path) => write!(formatter, "the file {}", printable(&path.display().to_string())),
            Self::GitHub { .. } => formatter.write_str("GitHub Actions"),
        }
    }
}

async fn ask_github(
    network: &Network,
    url: &Url,
    token: &SecretString,
    audience: &str,
) -> Result<String, Failure> {
    masking::register(token.expose_secret());
    let request = network.client(url, HttpVersion::One)?.get(url.clone()).query(&[("audience", audience)]);
    let request = request.bearer_auth(token.expose_secret()).timeout(REPLY_TIMEOUT);
    let fix =
        "Check that the job has `permissions: id-token: write`, and can reach ACTIONS_ID_TOKEN_REQUEST_URL.";
    let reply = Reply::fetch(url.authority(), request).await.map_err(|failure| failure.with_fix(fix))?;
    match reply.json()["value"].as_str().filter(|_| reply.status.is_success()) {
        Some(jwt) => Ok(jwt.to_owned()),
        None => {
            let cause =
                format!("GitHub Actions gave no JWT: {} answered HTTP {}", url.authority(), reply.status);
            Err(reply.failure(&cause).lasting().with_fix(fix))
        }
    }
}
