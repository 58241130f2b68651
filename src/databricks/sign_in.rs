//! A profile's tokens: its own, a service principal's, or those of the Databricks or Azure CLI.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;

use super::{Failure, FailureKind, Grant, Network, Profile, Scope, SignIn, TokenSource};
use crate::text::printable;

const PROGRAM_DEADLINE: Duration = Duration::from_secs(45);
/// Both programs keep a token and renew it in time, so asking again is cheap and its expiry need not be read.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(300);
const AZURE_CLI: &str = if cfg!(windows) { "az.cmd" } else { "az" };
/// The id by which every Azure tenant knows Azure Databricks.
const AZURE_DATABRICKS: &str = "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d";
/// These belong to the feeding identity here, but to the Databricks CLI they would outrank the profile.
const FEEDING_VARIABLES: [&str; 4] =
    ["DATABRICKS_HOST", "DATABRICKS_TOKEN", "DATABRICKS_CLIENT_ID", "DATABRICKS_CLIENT_SECRET"];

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
        for variable in FEEDING_VARIABLES {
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

#[derive(Clone, Debug)]
pub struct TokenProgram {
    token: Invocation,
    login: Invocation,
}

impl Profile {
    pub(super) fn login(&self) -> Option<&Invocation> {
        match &self.sign_in {
            Ok(SignIn::Program(program)) => Some(&program.login),
            _ => None,
        }
    }

    pub(super) fn tokens(&self, network: &Network) -> Result<TokenSource, Failure> {
        let sign_in = self.sign_in.clone().map_err(|reason| {
            Failure::new(FailureKind::Refused, format!("profile `{}` cannot sign in: {reason}", self.name))
        })?;
        match sign_in {
            SignIn::Token(token) => Ok(TokenSource::new(move || {
                std::future::ready(Ok(Grant { access_token: token.clone(), lifetime: Duration::MAX }))
            })),
            SignIn::Principal(credentials) => credentials.tokens(network, &self.host, Scope::Workspace),
            SignIn::Program(program) => Ok(TokenSource::new(move || program.clone().run())),
        }
    }
}

impl TokenProgram {
    pub(super) fn databricks_cli(program: &str, profile: &str) -> Self {
        let auth = |action| Invocation::new(program, ["auth", action, "--profile", profile]);
        Self { token: auth("token"), login: auth("login") }
    }

    pub(super) fn azure_cli(tenant: Option<&str>) -> Self {
        let tenant = || tenant.into_iter().flat_map(|tenant| ["--tenant", tenant]);
        let token = ["account", "get-access-token", "--resource", AZURE_DATABRICKS, "--output", "json"];
        Self {
            token: Invocation::new(AZURE_CLI, token.into_iter().chain(tenant())),
            login: Invocation::new(AZURE_CLI, ["login"].into_iter().chain(tenant())),
        }
    }

    async fn run(self) -> Result<Grant, Failure> {
        let Self { token, login } = self;
        let failed = |kind, why: &str| Failure::new(kind, format!("`{token}` {why}"));
        let output = tokio::time::timeout(PROGRAM_DEADLINE, token.command().stdin(Stdio::null()).output())
            .await
            .map_err(|_| failed(FailureKind::Refused, "did not answer in time"))?
            .map_err(|error| {
                failed(FailureKind::Refused, &format!("cannot be run: {error}"))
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
        Ok(Grant { access_token: access_token.into(), lifetime: ASK_AGAIN_AFTER })
    }
}
