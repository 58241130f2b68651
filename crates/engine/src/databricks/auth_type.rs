//! The kinds of sign-in, and which of them a profile's keys or Databricks' variables stand for.

use std::collections::HashMap;

use clap::ValueEnum;
use secrecy::SecretString;
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_base::units::parse;

use super::azure::AzurePrincipal;
use super::federation::JwtSource;
use super::sign_in::TokenProgram;
use super::{Cloud, Credentials, WorkspaceUrl};

const DEFAULT_JWT_VARIABLE: &str = "DATABRICKS_OIDC_TOKEN";
/// Each key that implies a kind of sign-in, with the name of that kind in `auth_type`.
const IMPLIED_AUTH_TYPES: [(&str, &str); 14] = [
    ("token", "pat"),
    ("client_secret", "oauth-m2m"),
    ("azure_use_msi", "azure-msi"),
    ("azure_client_secret", "azure-client-secret"),
    ("azure_client_id", "azure-client-secret"),
    ("username", "basic"),
    ("password", "basic"),
    ("google_credentials", "google-credentials"),
    ("google_service_account", "google-id"),
    ("metadata_service_url", "metadata-service"),
    ("oidc_token_env", "env-oidc"),
    ("oidc_token_filepath", "file-oidc"),
    ("actions_id_token_request_url", "github-oidc"),
    ("actions_id_token_request_token", "github-oidc"),
];
/// The variables for the keys that make up an identity. They never mix into a profile.
const IDENTITY_VARIABLES: [(&str, &str); 6] = [
    ("token", "DATABRICKS_TOKEN"),
    ("client_id", "DATABRICKS_CLIENT_ID"),
    ("client_secret", "DATABRICKS_CLIENT_SECRET"),
    ("azure_client_id", "ARM_CLIENT_ID"),
    ("azure_client_secret", "ARM_CLIENT_SECRET"),
    ("azure_tenant_id", "ARM_TENANT_ID"),
];
/// The variables for the keys that describe this machine. They also fill in what a profile leaves out.
const MACHINE_VARIABLES: [(&str, &str); 7] = [
    ("databricks_cli_path", "DATABRICKS_CLI_PATH"),
    ("token_audience", "DATABRICKS_TOKEN_AUDIENCE"),
    ("oidc_token_env", "DATABRICKS_OIDC_TOKEN_ENV"),
    ("oidc_token_filepath", "DATABRICKS_OIDC_TOKEN_FILEPATH"),
    ("oidc_token_filepath", "DATABRICKS_OIDC_TOKEN_FILE"),
    ("actions_id_token_request_url", "ACTIONS_ID_TOKEN_REQUEST_URL"),
    ("actions_id_token_request_token", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum AuthType {
    #[value(name = "oauth-m2m")]
    OauthM2m,
    GithubOidc,
    EnvOidc,
    FileOidc,
    Pat,
    AzureClientSecret,
    AzureCli,
    DatabricksCli,
}

impl AuthType {
    /// Whether it exchanges another issuer's JWT, and so needs no secret.
    pub fn is_federated(self) -> bool {
        matches!(self, Self::GithubOidc | Self::EnvOidc | Self::FileOidc)
    }

    /// Whether it can get the tokens that Zerobus takes.
    pub fn can_feed(self) -> bool {
        self == Self::OauthM2m || self.is_federated()
    }

    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub enum SignIn {
    Token(SecretString),
    Principal(Credentials),
    Azure(AzurePrincipal),
    Program(TokenProgram),
}

/// What a sign-in is made from, by the names of a profile's keys.
pub struct SignInKeys {
    /// `None` for the environment.
    profile: Option<String>,
    own: HashMap<String, String>,
}

impl SignInKeys {
    pub(super) fn of_profile(name: &str, keys: &HashMap<String, String>) -> Self {
        let mut own = keys.clone();
        // Databricks' Go and Python libraries spell these differently.
        for (go, python) in
            [("databricks_id_token_filepath", "oidc_token_filepath"), ("audience", "token_audience")]
        {
            own.extend(keys.get(go).map(|value| (python.to_owned(), value.clone())));
        }
        Self { profile: Some(name.to_owned()), own }
    }

    pub fn of_environment() -> Self {
        let set =
            IDENTITY_VARIABLES.iter().filter_map(|(key, name)| Some((key.to_string(), variable(name)?)));
        Self { profile: None, own: set.collect() }
    }

    /// With the client id that the settings have settled on.
    pub fn with_client_id(mut self, client_id: Option<String>) -> Self {
        self.own.remove("client_id");
        self.own.extend(client_id.map(|id| ("client_id".to_owned(), id)));
        self
    }

    pub fn get(&self, key: &str) -> Option<String> {
        let mut names = MACHINE_VARIABLES.iter().filter(|(of, _)| *of == key);
        self.own.get(key).cloned().or_else(|| names.find_map(|(_, name)| variable(name)))
    }

    /// The kind of the environment's credentials that serve the workspace alone.
    pub fn workspace_auth_type(&self) -> Option<AuthType> {
        let has = |key| self.own.contains_key(key);
        // Beside a Databricks secret, Azure's variables are more likely there for another tool.
        let is_azure = has("azure_client_secret") && !has("client_secret");
        if has("token") { Some(AuthType::Pat) } else { is_azure.then_some(AuthType::AzureClientSecret) }
    }

    /// The kind of the credentials at hand that can feed, in the order of Databricks' own libraries.
    pub fn feeding_auth_type(&self) -> Option<AuthType> {
        let has = |key| self.get(key).is_some();
        let kinds = [
            (AuthType::OauthM2m, has("client_id") && has("client_secret")),
            (AuthType::EnvOidc, variable(&self.jwt_variable()).is_some()),
            (AuthType::FileOidc, has("oidc_token_filepath")),
            (AuthType::GithubOidc, has("client_id") && has("actions_id_token_request_url")),
        ];
        kinds.into_iter().find_map(|(kind, is_at_hand)| is_at_hand.then_some(kind))
    }

    /// How a profile signs in: as its `auth_type` says, or else as its other keys imply.
    pub(super) fn profile_sign_in(
        &self,
        host: &WorkspaceUrl,
        cloud: Option<Cloud>,
    ) -> Result<SignIn, String> {
        let has = |key| self.own.contains_key(key);
        let named = match self.get("auth_type") {
            Some(stated) => Some(stated),
            None => self.implied_auth_type()?.map(str::to_owned),
        };
        let auth_type = match named {
            Some(name) => AuthType::from_str(&name, true).map_err(|_| unsupported(&name))?,
            None if has("client_id") => self.feeding_auth_type().unwrap_or(AuthType::OauthM2m),
            None if has("azure_tenant_id") => AuthType::AzureCli,
            None if cloud == Some(Cloud::Azure) || has("azure_workspace_resource_id") => {
                return Ok(SignIn::Program(TokenProgram::or_azure_cli(self.databricks_cli(host))));
            }
            None => AuthType::DatabricksCli,
        };
        self.sign_in(auth_type, host)
    }

    pub fn sign_in(&self, auth_type: AuthType, host: &WorkspaceUrl) -> Result<SignIn, String> {
        let (required, tenant) = (|key| self.required(auth_type, key), self.get("azure_tenant_id"));
        Ok(match auth_type {
            AuthType::Pat => SignIn::Token(required("token")?.into()),
            AuthType::AzureClientSecret => SignIn::Azure(AzurePrincipal {
                client_id: required("azure_client_id")?,
                client_secret: required("azure_client_secret")?.into(),
                tenant,
            }),
            AuthType::AzureCli => SignIn::Program(TokenProgram::azure_cli(tenant.as_deref())),
            AuthType::DatabricksCli => SignIn::Program(self.databricks_cli(host)),
            _ => SignIn::Principal(self.credentials(auth_type)?),
        })
    }

    /// The credentials of a kind that can feed.
    pub fn credentials(&self, auth_type: AuthType) -> Result<Credentials, String> {
        let required = |key| self.required(auth_type, key);
        let source = match auth_type {
            AuthType::EnvOidc => JwtSource::variable(&self.jwt_variable(), variable(&self.jwt_variable())),
            AuthType::FileOidc => {
                JwtSource::file(parse::path(&required("oidc_token_filepath")?).unwrap_or_default())
            }
            AuthType::GithubOidc => {
                required("client_id")?;
                let [url, token] = ["actions_id_token_request_url", "actions_id_token_request_token"].map(|key| {
                    required(key).map_err(|lack| {
                        format!("{lack}, which GitHub Actions sets in a job with `permissions: id-token: write`")
                    })
                });
                JwtSource::github(&url?, token?.into(), self.get("token_audience"))
            }
            _ => return Ok(Credentials::with_secret(required("client_id")?, required("client_secret")?)),
        };
        Ok(Credentials::Federated { client_id: self.get("client_id"), source: source? })
    }

    fn required(&self, auth_type: AuthType, key: &str) -> Result<String, String> {
        let identity = if self.profile.is_none() { &IDENTITY_VARIABLES[..] } else { &[] };
        let name = identity.iter().chain(&MACHINE_VARIABLES).find(|(of, _)| *of == key);
        let wanted = name.map_or(format!("`{key}`"), |(_, name)| format!("the variable {name}"));
        self.get(key).ok_or(format!("`{}` needs {wanted}", auth_type.name()))
    }

    fn jwt_variable(&self) -> String {
        self.get("oidc_token_env").unwrap_or(DEFAULT_JWT_VARIABLE.into())
    }

    fn databricks_cli(&self, host: &WorkspaceUrl) -> TokenProgram {
        let (program, host) = (self.get("databricks_cli_path"), host.to_string());
        let session = self.profile.as_ref().map_or(["--host", &host], |name| ["--profile", name]);
        TokenProgram::databricks_cli(program.as_deref().unwrap_or("databricks"), session)
    }

    /// The kind of sign-in that the profile's credentials are for, if it has any.
    fn implied_auth_type(&self) -> Result<Option<&'static str>, String> {
        let is_set = |key: &str| self.own.get(key).is_some_and(|value| !value.eq_ignore_ascii_case("false"));
        let mut found = IMPLIED_AUTH_TYPES.into_iter().filter(|(key, _)| is_set(key));
        let Some((first, auth_type)) = found.next() else { return Ok(None) };
        // A managed identity may be chosen by `azure_client_id`.
        let conflicts = |&(key, other): &(&str, &str)| {
            other != auth_type && (auth_type, key) != ("azure-msi", "azure_client_id")
        };
        let takes_client_id = AuthType::from_str(auth_type, true).is_ok_and(AuthType::can_feed);
        let stray_client_id = (is_set("client_id") && !takes_client_id).then_some("client_id");
        match found.find(conflicts).map(|(key, _)| key).or(stray_client_id) {
            Some(second) => Err(format!("it has both `{first}` and `{second}`; choose with `auth_type`")),
            None => Ok(Some(auth_type)),
        }
    }
}

fn unsupported(name: &str) -> String {
    let kinds = Vec::from_iter(AuthType::value_variants().iter().map(|kind| kind.name())).join(", ");
    format!(
        "its kind of sign-in, {}, is not supported; use a profile whose `auth_type` is one of {kinds}",
        excerpt(name, 40)
    )
}

/// An environment variable without the spaces around it, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}
