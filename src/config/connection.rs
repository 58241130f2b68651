//! Resolves where the workspace is, and who signs in to it.

use anyhow::Result;
use url::Url;

use super::draft::default_profile;
use super::{Draft, Endpoint, Key};
use crate::databricks::{Access, AuthType, Cloud, Profile, WorkspaceUrl, is_loopback, variable};
use crate::problems::Problems;
use crate::run::{Connection, PrincipalPlan, WorkspacePlan};

impl Draft {
    /// The settings without which a feed cannot start.
    pub fn missing(&self) -> Vec<Key> {
        let settings = &self.settings;
        if settings.local {
            return Vec::new();
        }
        let builds_endpoint = !self.mentions(Key::Endpoint);
        let is_keyless = settings.auth_type.is_some_and(AuthType::is_federated);
        let lacks_credentials =
            !settings.create_sp && !is_keyless && !matches!(self.credentials(), Ok(Some(_)));
        // The feeding identity may create its own table.
        let needs_admin = settings.create_sp || (settings.create_table && lacks_credentials);
        let needed = [
            (Key::WorkspaceUrl, true),
            (Key::WorkspaceId, settings.known_workspace_id().is_none()),
            (Key::Region, builds_endpoint),
            (Key::Cloud, builds_endpoint && self.cloud().is_none()),
            (Key::TableName, !self.has_tables()),
            (Key::Namespace, self.needs_namespace()),
            (Key::ClientId, lacks_credentials),
            (Key::ClientSecret, lacks_credentials),
            (Key::Profile, needs_admin && self.environment_profile().is_none()),
        ];
        needed
            .into_iter()
            .filter(|(key, is_needed)| *is_needed && !self.mentions(*key))
            .map(|(key, _)| key)
            .collect()
    }

    /// The missing settings that the workspace may be able to tell.
    pub fn discoverable(&self) -> Vec<Key> {
        self.missing().into_iter().filter(|key| Key::DISCOVERABLE.contains(key)).collect()
    }

    /// The cloud as stated, or as the workspace's address, the profile or the environment reveals it.
    pub fn cloud(&self) -> Option<Cloud> {
        let settings = &self.settings;
        settings
            .cloud
            .or_else(|| settings.workspace_url.as_ref()?.cloud())
            .or_else(|| self.profile().ok()??.cloud)
            .or_else(|| variable("DATABRICKS_CLOUD")?.parse().ok())
    }

    /// The workspace and its identities, for discovery and for reading a table's definition.
    pub fn access(&self) -> Result<Access, Problems> {
        let mut problems = self.faults_where(|key| key.is_some_and(|key| Key::CONNECTION.contains(&key)));
        let credentials = problems.note(self.credentials()).flatten();
        let profile = match credentials {
            Some(_) => self.profile().ok().flatten(),
            None => problems.note(self.signing_profile()).flatten(),
        };
        if credentials.is_none() && !self.mentions(Key::Profile) && self.environment_profile().is_none() {
            problems.push(format!("missing {}, or {} and its secret", Key::Profile, Key::ClientId));
        }
        match &self.settings.workspace_url {
            Some(workspace) => _ = problems.note_all(self.check_tls(workspace.url())),
            None if !self.is_faulty(Key::WorkspaceUrl) => problems.push(missing(Key::WorkspaceUrl)),
            None => {}
        }
        let (url, id) = (self.settings.workspace_url.clone(), self.settings.known_workspace_id());
        problems.or_some(url.map(|url| Access { url, id, profile, credentials }))
    }

    /// The workspace to feed; `None` only beside a problem. If `needs_profile`, the profile must be able to sign in.
    pub(super) fn workspace_plan(
        &self,
        needs_profile: bool,
        problems: &mut Problems,
    ) -> Option<WorkspacePlan> {
        let settings = &self.settings;
        if settings.local {
            return Some(WorkspacePlan::Local);
        }
        let (absent, discoverable) = (self.missing(), self.discoverable());
        let must_sign_in = needs_profile
            || settings.create_sp
            || settings.create_table
            || absent.contains(&Key::ClientId)
            || discoverable.iter().any(|key| *key != Key::WorkspaceId);
        let profile = if must_sign_in || settings.workspace_url.is_none() {
            problems.note(self.signing_profile()).flatten()
        } else {
            self.profile().ok().flatten()
        };
        if absent.contains(&Key::WorkspaceUrl) {
            problems.note(default_profile());
        }
        let credentials = if settings.create_sp { None } else { problems.note(self.credentials()).flatten() };
        let stated = [
            settings.workspace_url.as_ref().map(WorkspaceUrl::url),
            settings.endpoint.as_ref().map(Endpoint::url),
        ];
        stated.into_iter().flatten().for_each(|url| _ = problems.note_all(self.check_tls(url)));

        // Other mistakes keep the workspace from being asked, and what it would tell is then not missing.
        let has_other_mistakes = !problems.0.is_empty() || absent != discoverable;
        let absent = absent.into_iter().filter(|key| !(has_other_mistakes && self.may_be_discovered(*key)));
        for key in absent {
            let admin = profile.as_ref().filter(|it| key == Key::ClientId && it.sign_in.is_ok());
            let why = admin
                .map(|it| format!("; {it} cannot write rows, but --create-sp makes a principal that can"));
            problems.push(missing(key) + &why.unwrap_or_default());
        }

        let workspace_id = settings.known_workspace_id()?;
        let endpoint = match &settings.endpoint {
            Some(endpoint) => endpoint.url().clone(),
            None => problems
                .note(self.cloud()?.endpoint(workspace_id, settings.region.as_ref()?).parse::<Url>())?,
        };
        let name = settings.sp_display_name.as_deref().unwrap_or(env!("CARGO_PKG_NAME"));
        let principal = if settings.create_sp {
            PrincipalPlan::Create(name.into())
        } else {
            PrincipalPlan::Given(credentials?)
        };
        let connection = Connection {
            endpoint,
            port: settings.endpoint.as_ref().and_then(|endpoint| endpoint.port),
            workspace_url: settings.workspace_url.clone()?,
            workspace_id,
            profile,
            known_warehouse: settings.warehouse_id.clone(),
            is_warehouse_remembered: self.last_run.warehouse_id == settings.warehouse_id,
            create_table: settings.create_table,
        };
        Some(WorkspacePlan::Remote(connection.into(), principal))
    }

    /// The profile, for work that it has to sign in for.
    fn signing_profile(&self) -> Result<Option<Profile>> {
        let profile = self.profile()?;
        profile.iter().try_for_each(|it| it.usable_sign_in().map(drop)).map_err(anyhow::Error::msg)?;
        Ok(profile)
    }

    /// Refuses an address that would get credentials unencrypted.
    pub fn check_tls(&self, url: &Url) -> Result<(), Problems> {
        if url.scheme() != "http" || is_loopback(url) || self.settings.allow_http {
            return Ok(());
        }
        let (address, key) = (url.origin().ascii_serialization(), Key::AllowHttp);
        Err(Problems::one(format!("{address} would get credentials unencrypted; use https://, or {key}")))
    }
}

fn missing(key: Key) -> String {
    let other_way = match (key, key.variables().first()) {
        (Key::Region | Key::Cloud, _) => format!(", or {}", Key::Endpoint),
        (Key::Profile, _) => ", or DATABRICKS_TOKEN, which --create-sp and --create-table act as".to_owned(),
        (Key::ClientSecret, Some(variable)) => {
            format!(", or {variable} in the environment, or a keyless {}", Key::AuthType)
        }
        (_, Some(variable)) => format!(", or {variable} in the environment"),
        (_, None) => String::new(),
    };
    format!("missing {key}{other_way}")
}
