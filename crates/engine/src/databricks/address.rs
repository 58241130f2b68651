//! Where a workspace and its Zerobus endpoint are.

use std::fmt;
use std::str::FromStr;

use url::{Host, Url};
use zerobus_feeder_base::text::excerpt;

/// A workspace's scheme, host and port, from anything that a browser's address bar may hold.
#[derive(Clone, Debug)]
pub struct WorkspaceUrl {
    origin: Url,
    id_in_query: Option<u64>,
}

impl WorkspaceUrl {
    /// The origin, with the path `/`.
    pub fn url(&self) -> &Url {
        &self.origin
    }

    /// The id that the address gives away, in `?o=` or in an Azure or GCP host name.
    pub fn workspace_id(&self) -> Option<u64> {
        let first_label = self.host().split('.').next()?;
        self.id_in_query.or_else(|| match self.cloud()? {
            Cloud::Azure => first_label.strip_prefix("adb-")?.parse().ok(),
            Cloud::Gcp => first_label.parse().ok(),
            Cloud::Aws => None,
        })
    }

    pub fn cloud(&self) -> Option<Cloud> {
        Cloud::ALL.into_iter().find(|cloud| self.host().ends_with(cloud.domain()))
    }

    /// The page of the workspace's settings that lists its service principals.
    pub(super) fn principals_page(&self) -> String {
        format!("{self}/settings/workspace/identity-and-access/service-principals")
    }

    fn host(&self) -> &str {
        self.origin.host_str().unwrap_or_default()
    }
}

impl FromStr for WorkspaceUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let with_scheme = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
        // The text is not echoed: it could hold a password, or be a secret in the wrong field.
        let refusal = |why: &dyn fmt::Display| {
            format!("not a workspace URL ({why}); it looks like https://dbc-1a2b3c4d.cloud.databricks.com")
        };
        let mut origin = Url::parse(&with_scheme).map_err(|error| refusal(&error))?;
        if !matches!(origin.scheme(), "https" | "http") {
            return Err(refusal(&"the scheme is not https"));
        }
        if !origin.username().is_empty() || origin.password().is_some() {
            return Err(refusal(&"it holds a user name"));
        }
        let host = origin.host_str().unwrap_or_default();
        if host.starts_with("accounts.") || host.starts_with("accounts-dod.") {
            return Err(refusal(&"it is the account console"));
        }
        if host.split('.').nth(1) == Some("zerobus") {
            return Err(refusal(&"it is a Zerobus endpoint, which belongs in --endpoint"));
        }
        let id_in_query = ["w", "o", "workspace_id"]
            .into_iter()
            .find_map(|name| origin.query_pairs().find(|(key, _)| key == name)?.1.parse().ok());
        origin.set_path("");
        origin.set_query(None);
        origin.set_fragment(None);
        Ok(Self { origin, id_in_query })
    }
}

/// Two spellings of one address are equal, whatever followed the host.
impl PartialEq for WorkspaceUrl {
    fn eq(&self, other: &Self) -> bool {
        self.origin == other.origin
    }
}

impl Eq for WorkspaceUrl {}

impl fmt::Display for WorkspaceUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.origin.as_str().trim_end_matches('/'))
    }
}

pub fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Cloud {
    Aws,
    Azure,
    Gcp,
}

impl Cloud {
    const ALL: [Self; 3] = [Self::Aws, Self::Azure, Self::Gcp];

    /// The Zerobus endpoint of a workspace in this cloud.
    pub fn endpoint(self, workspace_id: u64, region: &Region) -> String {
        format!("https://{workspace_id}.zerobus.{region}{}", self.domain())
    }

    fn domain(self) -> &'static str {
        match self {
            Self::Aws => ".cloud.databricks.com",
            Self::Azure => ".azuredatabricks.net",
            Self::Gcp => ".gcp.databricks.com",
        }
    }
}

impl FromStr for Cloud {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        <Self as clap::ValueEnum>::from_str(text.trim(), true)
            .map_err(|_| format!("`{}` is not a cloud; use aws, azure or gcp", excerpt(text, 40)))
    }
}

/// A cloud's code for a region. It is one DNS label, so it cannot steer the endpoint to another domain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region(String);

impl FromStr for Region {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let code = text.trim().to_ascii_lowercase();
        let is_label =
            code.len() < 64 && code.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if is_label && code.starts_with(|first: char| first.is_ascii_alphabetic()) {
            Ok(Self(code))
        } else {
            Err(format!("`{}` is not a region code such as us-west-2 or eastus", excerpt(text, 40)))
        }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_address_gives_its_origin_and_whatever_it_reveals() {
        let aws = "https://dbc-1a2b.cloud.databricks.com";
        let azure = "https://adb-9007199254740993.7.azuredatabricks.net";
        for (typed, origin, id, cloud) in [
            ("dbc-1a2b.cloud.databricks.com/explore?o=123#top", aws, Some(123), Some(Cloud::Aws)),
            (" HTTPS://DBC-1a2b.cloud.databricks.com:443/ ", aws, None, Some(Cloud::Aws)),
            ("dbc-1a2b.cloud.databricks.com?o=1&w=2", aws, Some(2), Some(Cloud::Aws)),
            (azure, azure, Some(9007199254740993), Some(Cloud::Azure)),
            ("42.3.gcp.databricks.com", "https://42.3.gcp.databricks.com", Some(42), Some(Cloud::Gcp)),
            ("http://127.0.0.1:8080/?o=none", "http://127.0.0.1:8080", None, None),
        ] {
            let url: WorkspaceUrl = typed.parse().unwrap();
            assert_eq!((url.to_string().as_str(), url.workspace_id(), url.cloud()), (origin, id, cloud));
        }
    }

    #[test]
    fn what_is_not_a_workspace_is_refused_with_the_reason() {
        for (typed, reason) in [
            ("", "empty host"),
            ("ftp://example.com", "scheme"),
            ("https://me:hunter2@example.com", "user name"),
            ("accounts.cloud.databricks.com", "account console"),
            ("123.zerobus.us-west-2.cloud.databricks.com", "--endpoint"),
        ] {
            let refusal = typed.parse::<WorkspaceUrl>().unwrap_err();
            assert!(refusal.contains(reason) && !refusal.contains("hunter2"), "{refusal}");
        }
    }

    #[test]
    fn each_cloud_has_its_endpoint() {
        let region = " EastUS ".parse().unwrap();
        assert_eq!(
            Cloud::ALL.map(|cloud| cloud.endpoint(7, &region)),
            [
                "https://7.zerobus.eastus.cloud.databricks.com",
                "https://7.zerobus.eastus.azuredatabricks.net",
                "https://7.zerobus.eastus.gcp.databricks.com",
            ]
        );
    }

    #[test]
    fn a_region_cannot_leave_the_domain() {
        for typed in ["", "example.com/", "East US", "x#"] {
            assert!(typed.parse::<Region>().is_err(), "{typed}");
        }
    }
}
