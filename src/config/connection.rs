//! Resolves where the workspace is, and who signs in to it.

use anyhow::Result;
use url::{Host, Url};

use super::{Draft, Endpoint, Key};
use crate::databricks::{Cloud, Credentials, Profile, SecretStore, WorkspaceUrl};
use crate::problems::Problems;

/// Enough to call the workspace's API, though not to feed. It has a profile, credentials or both.
#[derive(Clone, Debug)]
pub struct Access {
    pub workspace_url: WorkspaceUrl,
    pub workspace_id: Option<u64>,
    pub profile: Option<Profile>,
    pub credentials: Option<Credentials>,
}

#[derive(Clone, Debug)]
pub struct Connection {
    pub endpoint: Url,
    pub workspace_url: WorkspaceUrl,
    pub workspace_id: u64,
    /// The feeding identity. It is `None` exactly when `create_principal` has yet to supply it.
    pub credentials: Option<Credentials>,
    /// The identity for administration and SQL. It is present when anything is to be created.
    pub profile: Option<Profile>,
    pub warehouse_id: Option<String>,
    /// The display name of the service principal to create.
    pub create_principal: Option<String>,
    pub create_table: bool,
}

impl Draft {
    /// The settings without which a feed cannot start.
    pub fn missing(&self) -> Vec<Key> {
        let settings = &self.settings;
        if settings.local {
            return Vec::new();
        }
        let builds_endpoint = !self.mentions(Key::Endpoint);
        let needed = [
            (Key::WorkspaceUrl, true),
            (Key::WorkspaceId, settings.known_workspace_id().is_none()),
            (Key::Region, builds_endpoint),
            (Key::Cloud, builds_endpoint && self.cloud().is_none()),
            (Key::TableName, true),
            (Key::ClientId, !settings.create_sp),
            (Key::ClientSecret, !settings.create_sp && !matches!(self.credentials(), Ok(Some(_)))),
            (Key::Profile, settings.create_sp || settings.create_table),
        ];
        needed
            .into_iter()
            .filter(|(key, is_needed)| *is_needed && !self.mentions(*key))
            .map(|(key, _)| key)
            .collect()
    }

    /// The missing settings that the workspace may be able to tell.
    pub fn discoverable(&self) -> Vec<Key> {
        let is_discoverable = |key: &Key| matches!(key, Key::WorkspaceId | Key::Region | Key::Cloud);
        self.missing().into_iter().filter(is_discoverable).collect()
    }

    /// The cloud as stated, or as the workspace's address or the profile reveals it.
    pub fn cloud(&self) -> Option<Cloud> {
        let settings = &self.settings;
        settings
            .cloud
            .or_else(|| settings.workspace_url.as_ref()?.cloud())
            .or_else(|| self.profile().ok()??.cloud)
    }

    /// The feeding identity, with the stored secret if no layer gave one.
    pub fn credentials(&self) -> Result<Option<Credentials>> {
        let settings = &self.settings;
        let Some(client_id) = settings.client_id.clone() else { return Ok(None) };
        let secret = match (&settings.client_secret, &settings.workspace_url) {
            (None, Some(workspace)) => SecretStore::open()?.get(workspace, &client_id)?,
            (given, _) => given.clone(),
        };
        Ok(secret.map(|client_secret| Credentials { client_id, client_secret }))
    }

    /// For discovery, and for reading a table's definition.
    pub fn access(&self) -> Result<Access, Problems> {
        let mut problems = self.faults_where(|key| key.is_some_and(|key| Key::CONNECTION.contains(&key)));
        let credentials = problems.note(self.credentials()).flatten();
        let profile = match credentials {
            Some(_) => self.profile().ok().flatten(),
            None => problems.note(self.signing_profile()).flatten(),
        };
        if credentials.is_none() && !self.mentions(Key::Profile) {
            problems.push(format!("missing {}, or {} and its secret", Key::Profile, Key::ClientId));
        }
        match &self.settings.workspace_url {
            Some(workspace) => self.require_tls(workspace.url(), &mut problems),
            None if !self.is_faulty(Key::WorkspaceUrl) => problems.push(missing(Key::WorkspaceUrl)),
            None => {}
        }
        let workspace_id = self.settings.known_workspace_id();
        let workspace_url = self.settings.workspace_url.clone();
        problems.or_some(workspace_url.map(|workspace_url| Access {
            workspace_url,
            workspace_id,
            profile,
            credentials,
        }))
    }

    /// `None` only beside a problem. A profile that cannot be used is one when `needs_profile`.
    pub(super) fn connection(&self, needs_profile: bool, problems: &mut Problems) -> Option<Connection> {
        let settings = &self.settings;
        let (absent, discoverable) = (self.missing(), self.discoverable());
        let must_sign_in = needs_profile
            || settings.create_sp
            || settings.create_table
            || discoverable.iter().any(|key| *key != Key::WorkspaceId);
        let profile = if must_sign_in || settings.workspace_url.is_none() {
            problems.note(self.signing_profile()).flatten()
        } else {
            self.profile().ok().flatten()
        };
        let credentials = if settings.create_sp { None } else { problems.note(self.credentials()).flatten() };
        let stated = [
            settings.workspace_url.as_ref().map(WorkspaceUrl::url),
            settings.endpoint.as_ref().map(Endpoint::url),
        ];
        stated.into_iter().flatten().for_each(|url| self.require_tls(url, problems));

        // Other mistakes keep the workspace from being asked, and what it would tell is then not missing.
        let is_discovery_pending =
            self.mentions(Key::WorkspaceUrl) && (!problems.0.is_empty() || absent != discoverable);
        let is_pending = |key: &Key| is_discovery_pending && discoverable.contains(key);
        absent.into_iter().filter(|key| !is_pending(key)).for_each(|key| problems.push(missing(key)));

        let workspace_id = settings.known_workspace_id()?;
        let endpoint = match &settings.endpoint {
            Some(endpoint) => endpoint.url().clone(),
            None => problems
                .note(self.cloud()?.endpoint(workspace_id, settings.region.as_ref()?).parse::<Url>())?,
        };
        let principal_name = || settings.sp_display_name.clone().unwrap_or(env!("CARGO_PKG_NAME").to_owned());
        Some(Connection {
            endpoint,
            workspace_url: settings.workspace_url.clone()?,
            workspace_id,
            credentials,
            profile,
            warehouse_id: settings.warehouse_id.clone(),
            create_principal: settings.create_sp.then(principal_name),
            create_table: settings.create_table,
        })
    }

    /// The named profile, for work that it has to sign in for.
    fn signing_profile(&self) -> Result<Option<Profile>> {
        let profile = self.profile()?;
        profile.iter().try_for_each(|it| it.usable_sign_in().map(drop)).map_err(anyhow::Error::msg)?;
        Ok(profile)
    }

    /// For an address that is about to be called, before there is a plan.
    pub fn check_tls(&self, workspace: &WorkspaceUrl) -> Result<(), Problems> {
        let mut problems = Problems::default();
        self.require_tls(workspace.url(), &mut problems);
        problems.or(())
    }

    fn require_tls(&self, url: &Url, problems: &mut Problems) {
        let is_loopback = url.host().is_some_and(|host| match host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        });
        if url.scheme() == "http" && !is_loopback && !self.settings.allow_http {
            let address = url.origin().ascii_serialization();
            problems.push(format!(
                "{address} would get credentials unencrypted; use https://, or {}",
                Key::AllowHttp
            ));
        }
    }
}

fn missing(key: Key) -> String {
    let other_way = match (key, key.variables().first()) {
        (Key::Region | Key::Cloud, _) => format!(", or {}", Key::Endpoint),
        (Key::Profile, _) => ", which --create-sp and --create-table act as".to_owned(),
        (_, Some(variable)) => format!(", or {variable} in the environment"),
        (_, None) => String::new(),
    };
    format!("missing {key}{other_way}")
}
