//! Service principals and their OAuth secrets.

use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use zerobus_feeder_base::net::{Failure, FailureKind};
use zerobus_feeder_base::text::printable;

use super::workspace::{Repeat, segment};
use super::{Credentials, Workspace};

pub(super) const CALLER: &str = "/api/2.0/preview/scim/v2/Me";
const PRINCIPALS: &str = "/api/2.0/preview/scim/v2/ServicePrincipals";

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Principal {
    id: String,
    /// What OAuth and grants know it by.
    #[serde(rename = "applicationId")]
    pub client_id: String,
    #[serde(default)]
    display_name: String,
}

#[derive(Deserialize)]
struct Found {
    #[serde(default, rename = "Resources")]
    principals: Vec<Principal>,
}

#[derive(Deserialize)]
struct NewSecret {
    secret: SecretString,
}

impl Principal {
    /// Checks a display name. It may hold no quote, since how SCIM's filters escape one is not documented.
    pub fn check_name(name: &str) -> Result<(), String> {
        let is_odd = |character: char| character.is_control() || matches!(character, '"' | '\'' | '\\');
        if name.trim().is_empty() || name.len() > 255 || name.contains(is_odd) {
            return Err(
                "a service principal's name has 1 to 255 characters, and no quote or backslash".into()
            );
        }
        Ok(())
    }
}

impl Workspace {
    /// What grants know `credentials` by. Without a client id it is asked of this workspace, signed in with them.
    pub async fn grantee(&self, credentials: &Credentials) -> Result<String, Failure> {
        if let Some(client_id) = credentials.client_id() {
            return Ok(client_id.to_owned());
        }
        let caller: serde_json::Value = self.get(CALLER, &[]).await?;
        let name = caller["userName"].as_str().map(str::to_owned);
        name.ok_or_else(|| self.not_a_workspace(CALLER, http::StatusCode::OK))
    }

    /// The principals with this display name, which need not be unique.
    pub async fn principals_named(&self, name: &str) -> Result<Vec<Principal>, Failure> {
        Principal::check_name(name).map_err(Failure::refused)?;
        let query = [("filter", &*format!("displayName eq \"{name}\"")), ("count", "10000")];
        let mut found: Found = self.get(PRINCIPALS, &query).await.map_err(needs_an_admin)?;
        found.principals.retain(|principal| principal.display_name.eq_ignore_ascii_case(name));
        Ok(found.principals)
    }

    pub async fn create_principal(&self, name: &str) -> Result<Principal, Failure> {
        // Zerobus needs the first entitlement, and table latency without a profile the second.
        let principal = json!({"schemas": ["urn:ietf:params:scim:schemas:core:2.0:ServicePrincipal"],
                               "displayName": name, "active": true,
                               "entitlements": [{"value": "workspace-access"}, {"value": "databricks-sql-access"}]});
        self.post(PRINCIPALS, &principal, Repeat::Harmful).await.map_err(needs_an_admin)
    }

    /// Creates a secret, which the workspace shows only this once.
    pub async fn create_secret(&self, principal: &Principal) -> Result<SecretString, Failure> {
        let path =
            format!("/api/2.0/accounts/servicePrincipals/{}/credentials/secrets", segment(&principal.id));
        let created = self.post::<NewSecret>(&path, &json!({}), Repeat::Harmful).await;
        created.map(|created| created.secret).map_err(|failure| {
            if failure.kind == FailureKind::Unauthenticated {
                return failure;
            }
            failure.with_fix(format!(
                "Generate a secret at {}/{} \
                 (Settings > Identity and access > Service principals > Secrets; five at most), then run again \
                 with --client-id {} and --client-secret in place of --create-sp.",
                self.url().principals_page(),
                segment(&principal.id),
                printable(&principal.client_id),
            ))
        })
    }
}

fn needs_an_admin(failure: Failure) -> Failure {
    match failure.kind {
        FailureKind::Denied => failure.with_fix(
            "--create-sp needs the profile of a workspace admin. Or ask one for a --client-id and --client-secret.",
        ),
        _ => failure,
    }
}
