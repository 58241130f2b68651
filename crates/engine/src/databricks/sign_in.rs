//! Tokens from the Databricks or Azure CLI, which hold a profile's session.

use std::process::Stdio;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;
use tokio::process::Command;
use url::Url;
use zerobus_feeder_base::net::{Failure, FailureKind, Network};
use zerobus_feeder_base::text::printable;

use super::Grant;
use super::azure::{self, AZURE_DATABRICKS};

const PROGRAM_TIMEOUT: Duration = Duration::from_secs(45);
/// For a token without a readable expiry. Both programs keep their token, so asking again is cheap.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(300);
const AZURE_CLI: &str = if cfg!(windows) { "az.cmd" } else { "az" };
/// What a Databricks CLI says when it has never been logged in to the host, or is the old one from pip.
const NEVER_LOGGED_IN: [&str; 2] = ["OAuth is not configured", "No such command"];
/// To the Databricks CLI these would outrank the profile that it is asked for.
const OUTRANKING_VARIABLES: [&str; 8] = [
    "DATABRICKS_HOST",
    "DATABRICKS_AUTH_TYPE",
    "DATABRICKS_TOKEN",
    "DATABRICKS_CLIENT_ID",
    "DATABRICKS_CLIENT_SECRET",
    "DATABRICKS_OIDC_TOKEN_ENV",
    "DATABRICKS_OIDC_TOKEN_FILEPATH",
    "DATABRICKS_OIDC_TOKEN_FILE",
];

/// A program and its arguments.
#[derive(Clone, Debug)]
pub struct Invocation(String, Vec<String>);

impl Invocation {
    fn new<'a>(program: &str, arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self(program.to_owned(), arguments.into_iter().map(str::to_owned).collect())
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0);
        command.args(&self.1).kill_on_drop(true);
        for variable in OUTRANKING_VARIABLES {
            command.env_remove(variable);
        }
        command
    }
}

impl std::fmt::Display for Invocation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&printable(&format!("{} {}", self.0, self.1.join(" "))))
    }
}

/// A program that may hold a profile's session.
#[derive(Clone, Debug)]
pub struct TokenProgram {
    token: Invocation,
    pub(super) login: Invocation,
    /// The Azure CLI without a tenant would use its default one, which need not be the workspace's.
    needs_tenant: bool,
    /// Another that is asked first, and passed over only if it is not installed or was never logged in here.
    preferred: Option<Box<Self>>,
}

impl TokenProgram {
    /// For an Azure profile that has only a host. The order is that of the Databricks CLI itself.
    pub(super) fn or_azure_cli(preferred: Self) -> Self {
        Self { preferred: Some(preferred.into()), ..Self::azure_cli(None) }
    }

    pub(super) async fn grant(self, network: Network, host: Url) -> Result<Grant, Failure> {
        if let Some(preferred) = &self.preferred {
            let is_unused = |failure: &Failure| {
                failure.kind == FailureKind::NotFound
                    || NEVER_LOGGED_IN.iter().any(|words| failure.cause.contains(words))
            };
            match preferred.run().await {
                Err(failure) if is_unused(&failure) => {}
                // Not `Unauthenticated`: the login that would then be offered is the other program's.
                outcome => {
                    return outcome.map_err(|failure| Failure { kind: FailureKind::Refused, ..failure });
                }
            }
        }
        let program = match self.needs_tenant {
            true => Self::azure_cli(azure::tenant(&network, &host).await.as_deref()),
            false => self,
        };
        program.run().await.map_err(|failure| match failure.kind {
            FailureKind::NotFound => Failure { kind: FailureKind::Refused, ..failure },
            _ => failure,
        })
    }

    /// `session` is `--profile` or `--host`, and its value.
    pub(super) fn databricks_cli(program: &str, session: [&str; 2]) -> Self {
        let auth = |action| Invocation::new(program, ["auth", action].into_iter().chain(session));
        Self { token: auth("token"), login: auth("login"), needs_tenant: false, preferred: None }
    }

    pub(super) fn azure_cli(tenant: Option<&str>) -> Self {
        let tenant_flag = || tenant.into_iter().flat_map(|tenant| ["--tenant", tenant]);
        let token = ["account", "get-access-token", "--resource", AZURE_DATABRICKS, "--output", "json"];
        Self {
            token: Invocation::new(AZURE_CLI, token.into_iter().chain(tenant_flag())),
            login: Invocation::new(AZURE_CLI, ["login"].into_iter().chain(tenant_flag())),
            needs_tenant: tenant.is_none(),
            preferred: None,
        }
    }

    /// Asks the program for a token. The failure is `NotFound` if it is not installed.
    async fn run(&self) -> Result<Grant, Failure> {
        let Self { token, login, .. } = self;
        let failed = |kind, why: &str| Failure::new(kind, format!("`{token}` {why}"));
        let output = tokio::time::timeout(PROGRAM_TIMEOUT, token.command().stdin(Stdio::null()).output())
            .await
            .map_err(|_| failed(FailureKind::Refused, "did not answer in time"))?
            .map_err(|error| {
                let is_absent = error.kind() == std::io::ErrorKind::NotFound;
                let kind = if is_absent { FailureKind::NotFound } else { FailureKind::Refused };
                failed(kind, &format!("cannot be run: {error}"))
                    .with_fix("Install that program and put it on the PATH, or give the profile a `token`.")
            })?;
        if !output.status.success() {
            let complaint = format!("failed: {}", String::from_utf8_lossy(&output.stderr).trim());
            return Err(failed(FailureKind::Unauthenticated, &complaint).with_fix(format!("Run `{login}`.")));
        }
        let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let access_token =
            reply["access_token"].as_str().or(reply["accessToken"].as_str()).ok_or_else(|| {
                failed(FailureKind::Refused, "printed no token")
                    .with_fix("Update that program to a current version.")
            })?;
        let time_left = |expiry: DateTime<Utc>| (expiry - Utc::now()).to_std().unwrap_or_default();
        Ok(Grant {
            access_token: access_token.into(),
            lifetime: expiry(&reply).map_or(ASK_AGAIN_AFTER, time_left),
        })
    }
}

/// When a program's token expires. The Azure CLI's older `expiresOn` has no time zone, and is not read.
fn expiry(reply: &Value) -> Option<DateTime<Utc>> {
    let of_azure_cli = || DateTime::from_timestamp(reply["expires_on"].as_i64()?, 0);
    reply["expiry"].as_str().and_then(|time| time.parse().ok()).or_else(of_azure_cli)
}
