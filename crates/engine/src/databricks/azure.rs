//! Microsoft Entra ID: a workspace's tenant, and the tokens of a service principal in it.

use std::time::Duration;

use http::header::LOCATION;
use secrecy::{ExposeSecret, SecretString};
use url::Url;
use zerobus_feeder_base::net::{Failure, HttpVersion, Network, Reply, masking, with_path};

use super::Grant;
use super::address::is_loopback;

/// The id by which every Azure tenant knows Azure Databricks.
pub(super) const AZURE_DATABRICKS: &str = "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d";
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct AzurePrincipal {
    pub(super) client_id: String,
    pub(super) client_secret: SecretString,
    pub(super) tenant: Option<String>,
}

impl AzurePrincipal {
    pub(super) async fn grant(self, network: Network, workspace: Url) -> Result<Grant, Failure> {
        let tenant = match self.tenant {
            Some(stated) => stated,
            None => tenant(&network, &workspace).await.ok_or_else(|| {
                Failure::refused(format!("{} does not tell its Azure tenant", workspace.authority()))
                    .with_fix("Give `azure_tenant_id` in the profile, or ARM_TENANT_ID.")
            })?,
        };
        let url = with_path(&authority(&workspace), &format!("/{tenant}/oauth2/token"));
        masking::register(self.client_secret.expose_secret());
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", &self.client_id),
            ("client_secret", self.client_secret.expose_secret()),
            ("resource", AZURE_DATABRICKS),
        ];
        let request =
            network.client(&url, HttpVersion::One)?.post(url.clone()).timeout(REPLY_TIMEOUT).form(&form);
        let reply = Reply::fetch(url.authority(), request).await?;
        Grant::from_reply(&reply, url.authority(), &format!("client {}", self.client_id)).map_err(|failure| {
            let fix = "Check the Azure service principal's client id, secret and tenant.";
            if failure.is_transient() { failure } else { failure.lasting().with_fix(fix) }
        })
    }
}

/// Where the workspace's cloud issues tokens. The workspace has no say in it, since the secret goes there.
fn authority(workspace: &Url) -> Url {
    let host = match workspace.host_str().unwrap_or_default() {
        // An emulator stands in for Entra ID too.
        _ if is_loopback(workspace) => return workspace.clone(),
        host if host.ends_with(".databricks.azure.us") => "https://login.microsoftonline.us",
        host if host.ends_with(".databricks.azure.cn") => "https://login.chinacloudapi.cn",
        _ => "https://login.microsoftonline.com",
    };
    Url::parse(host).expect("each is a URL")
}

/// The workspace's tenant: the first segment of the address to which it sends a browser to sign in.
pub(super) async fn tenant(network: &Network, workspace: &Url) -> Option<String> {
    let client = network.client(workspace, HttpVersion::One).ok()?;
    let reply = client.get(with_path(workspace, "/aad/auth")).timeout(REPLY_TIMEOUT).send().await.ok()?;
    let location = Url::parse(reply.headers().get(LOCATION)?.to_str().ok()?).ok()?;
    let tenant = location.path_segments()?.next()?;
    // It may become a program's argument, so nothing but a UUID will do.
    let is_uuid = tenant.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && tenant.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_uuid.then(|| tenant.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_azure_cloud_has_its_authority() {
        for (workspace, expected) in [
            ("https://adb-1.2.azuredatabricks.net", "login.microsoftonline.com"),
            ("https://adb-1.2.databricks.azure.us", "login.microsoftonline.us"),
            ("https://adb-1.2.databricks.azure.cn", "login.chinacloudapi.cn"),
        ] {
            assert_eq!(authority(&workspace.parse().unwrap()).authority(), expected);
        }
    }
}
