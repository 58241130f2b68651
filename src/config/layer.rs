//! The settings from one source, and the rules by which a lower source adds to a higher one.

use std::fmt::Display;

use super::transports::TransportName;
use super::values::MAX_STAGES;
use super::{Key, Settings};
use crate::databricks::{AuthType, Profile, variable};

/// A long list may have the same mistake in every item.
const MAX_FAULTS_PER_KEY: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Origin {
    ConfigFile,
    #[default]
    Flags,
    /// The `defaults` section of the `--config` file.
    ConfigDefaults,
    Environment,
    Remembered,
    Profile,
}

/// Something wrong with a layer, and the setting that it concerns if there is just one.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub key: Option<Key>,
    pub message: String,
}

#[derive(Clone, Default)]
pub(super) struct Layer {
    pub origin: Origin,
    pub settings: Settings,
    pub faults: Vec<Fault>,
}

impl Layer {
    pub fn new(origin: Origin) -> Self {
        Self { origin, ..Self::default() }
    }

    pub fn environment() -> Self {
        let mut layer = Self::new(Origin::Environment);
        for &key in Key::ALL {
            let first_set = key.variables().iter().find_map(|name| Some((name, variable(name)?)));
            if let Some((name, text)) = first_set {
                layer.read(key, &text, name);
            }
        }
        if !layer.settings.has(Key::WorkspaceId) {
            // The Databricks CLI also takes `none`, and ids that are not Zerobus's numeric one.
            layer.discard(&[Key::WorkspaceId]);
        }
        if layer.names_another_workspace(&Self::databricks_workspace()) {
            layer.discard(&[Key::WorkspaceId, Key::WarehouseId, Key::AuthType]);
        }
        layer
    }

    /// The workspace that Databricks' own variables are for. `DATABRICKS_WORKSPACE_URL` is not one of them.
    pub fn databricks_workspace() -> Self {
        let mut layer = Self::new(Origin::Environment);
        if let Some(host) = Key::WorkspaceUrl.variables().iter().rev().find_map(|name| variable(name)) {
            layer.read(Key::WorkspaceUrl, &host, "");
        }
        layer.settings.workspace_id =
            Key::WorkspaceId.variables().iter().find_map(|name| variable(name)?.parse().ok());
        layer
    }

    /// What a profile says. Its cloud is left out: it would displace an endpoint, of which a profile knows nothing.
    pub fn profile(profile: &Profile) -> Self {
        let settings = Settings {
            workspace_url: Some(profile.host.clone()),
            workspace_id: profile.workspace_id,
            warehouse_id: profile.warehouse_id.clone(),
            ..Settings::default()
        };
        Self { settings, ..Self::new(Origin::Profile) }
    }

    /// Sets `key` from the text found at `place`. Empty text and `false` leave it unset, where that is safe.
    pub fn read(&mut self, key: Key, text: &str, place: impl Display) {
        let is_empty = text.trim().is_empty();
        let needs_value = match self.origin {
            // Without its input, a replay would fill the table with made-up rows, and never end.
            Origin::Flags => Key::SAFEGUARDS.contains(&key) || key == Key::InputFile,
            Origin::ConfigFile | Origin::ConfigDefaults => Key::SAFEGUARDS.contains(&key),
            Origin::Environment | Origin::Remembered | Origin::Profile => false,
        };
        if is_empty && needs_value {
            let advice = "is a variable empty? Give one, or leave it out";
            self.fault(Some(key), format!("{place} has no value; {advice}"));
        } else if (needs_value || !is_empty && !text.trim().eq_ignore_ascii_case("false"))
            && let Err(error) = self.settings.set(key, text)
        {
            self.fault(Some(key), format!("{place}: {error:#}"));
        }
    }

    /// As [`Self::read`], for text that the variables `names` went into. A fault does not show what they hold.
    pub fn read_unseen(&mut self, key: Key, text: &str, place: impl Display, names: &[String]) {
        let known = self.faults.len();
        self.read(key, text, "");
        if let Some(fault) = self.faults.get_mut(known) {
            let expected = fault
                .message
                .split_once(", not '")
                .map(|(it, _)| it)
                .filter(|it| it.starts_with(": expected "));
            let (names, help) = (names.join(", "), format!("; see {} in --help", key.flag()));
            let problem = if text.trim().is_empty() { "no value" } else { "a value that cannot be used" };
            fault.message = format!("{place}: {names} gives {problem}{}", expected.unwrap_or(&help));
        }
    }

    pub fn fault(&mut self, key: Option<Key>, message: String) {
        if key.is_none() || self.faults.iter().filter(|fault| fault.key == key).count() < MAX_FAULTS_PER_KEY {
            self.faults.push(Fault { key, message });
        }
    }

    /// Whether the layer gives the setting or tried to.
    pub fn mentions(&self, key: Key) -> bool {
        self.settings.has(key) || self.faults.iter().any(|fault| fault.key == Some(key))
    }

    /// Whether nothing lower may give the setting.
    pub fn decides(&self, key: Key) -> bool {
        self.mentions(key) || key.alternatives().iter().any(|other| self.mentions(*other))
    }

    pub fn discard(&mut self, keys: &[Key]) {
        self.settings.clear(keys);
        self.faults.retain(|fault| fault.key.is_none_or(|key| !keys.contains(&key)));
    }

    /// Finds contradictions within the layer, and spells a transport that has a record format as both settings.
    pub fn settle(&mut self) {
        for &(one, other) in Key::EXCLUSIVE {
            if self.mentions(one) && self.mentions(other) {
                self.fault(None, format!("give {one} or {other}, not both"));
            }
        }
        if self.settings.stages.len() > MAX_STAGES {
            let stages = std::mem::take(&mut self.settings.stages).len();
            self.fault(
                Some(Key::Stages),
                format!("there are {stages} stages, and the limit is {MAX_STAGES}"),
            );
        }
        let Some(implied) = self.settings.transport.and_then(TransportName::implied_format) else { return };
        self.settings.transport = Some(TransportName::Grpc);
        if self.settings.grpc_format.replace(implied).is_some_and(|stated| stated != implied) {
            self.fault(None, format!("{} names another format than {}", Key::Transport, Key::GrpcFormat));
        }
    }

    /// Whether this layer has the setting, and `other` gives it another value or an unreadable one.
    pub fn differs(&self, key: Key, other: &Layer) -> bool {
        let (ours, theirs) = (self.settings.texts(key).concat(), other.settings.texts(key).concat());
        self.settings.has(key) && other.mentions(key) && !ours.eq_ignore_ascii_case(&theirs)
    }

    /// Whether the two layers are for different workspaces. An address that cannot be read counts as different.
    pub fn names_another_workspace(&self, higher: &Layer) -> bool {
        let (ours, theirs) = (&self.settings, &higher.settings);
        let both_name_an_address = self.mentions(Key::WorkspaceUrl) && higher.mentions(Key::WorkspaceUrl);
        let ids = ours.known_workspace_id().zip(theirs.known_workspace_id());
        (both_name_an_address && ours.workspace_url != theirs.workspace_url)
            || ids.is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// Drops what belongs to another workspace, principal or table than `higher` names.
    pub fn keep_to_target_of(&mut self, higher: &Layer) {
        let other_principal = self.differs(Key::ClientId, higher);
        let mut other_table = self.differs(Key::TableName, higher);
        if self.names_another_workspace(higher) {
            other_table |= !higher.mentions(Key::TableName);
            self.discard(Key::CONNECTION);
            self.discard(&[Key::TableName]);
        }
        if other_principal {
            self.discard(&[Key::ClientSecret]);
        }
        if higher.mentions(Key::ClientSecret) && self.settings.auth_type.is_some_and(AuthType::is_federated) {
            self.discard(&[Key::AuthType]);
        }
        if other_table && self.origin == Origin::Remembered {
            self.discard(&[Key::SchemaFile, Key::Preset]);
        }
    }

    /// Drops a saved transport of telemetry, which would ignore the schema or the input that `higher` names.
    pub fn drop_telemetry_for_rows_of(&mut self, higher: &Layer) {
        let is_saved = matches!(self.origin, Origin::Remembered | Origin::ConfigDefaults);
        let names_rows = higher.decides(Key::SchemaFile) || higher.mentions(Key::InputFile);
        if is_saved && self.settings.sends_telemetry() && names_rows {
            self.discard(&[Key::Transport]);
        }
    }

    /// Takes from `lower` every setting that this layer leaves open.
    pub fn fill_from(&mut self, mut lower: Layer) {
        let decided: Vec<Key> = Key::ALL.iter().copied().filter(|key| self.decides(*key)).collect();
        lower.discard(&decided);
        for &key in Key::ALL.iter().filter(|key| !decided.contains(key)) {
            self.settings.copy(key, &lower.settings);
        }
        self.faults.append(&mut lower.faults);
    }
}
