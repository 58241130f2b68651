//! The settings from one source, and the rules by which a lower source adds to a higher one.

use std::fmt::Display;

use super::values::{Interface, MAX_STAGES, RecordFormat};
use super::{Key, Settings};
use crate::databricks::Profile;
use crate::transport::Carries;

/// A long list may have the same mistake in every item.
const MAX_FAULTS_PER_KEY: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    ConfigFile,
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

#[derive(Clone)]
pub(super) struct Layer {
    pub origin: Origin,
    pub settings: Settings,
    pub faults: Vec<Fault>,
}

impl Layer {
    pub fn new(origin: Origin) -> Self {
        Self { origin, settings: Settings::default(), faults: Vec::new() }
    }

    pub fn environment() -> Self {
        let mut layer = Self::new(Origin::Environment);
        for &key in Key::ALL {
            let first_set = key.variables().iter().find_map(|name| Some((name, variable(name)?)));
            if let Some((name, text)) = first_set {
                layer.read(key, &text, name);
            }
        }
        layer
    }

    /// The cloud is left out: it would displace an endpoint, of which a profile knows nothing.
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
        if self.faults.iter().filter(|fault| fault.key == Some(key)).count() >= MAX_FAULTS_PER_KEY {
            return;
        }
        let is_empty = text.trim().is_empty();
        let needs_value = match self.origin {
            // Without its input, a replay would fill the table with made-up rows, and never end.
            Origin::Flags => Key::SAFEGUARDS.contains(&key) || key == Key::InputFile,
            Origin::ConfigFile | Origin::ConfigDefaults => Key::SAFEGUARDS.contains(&key),
            Origin::Environment | Origin::Remembered | Origin::Profile => false,
        };
        if is_empty && needs_value {
            self.fault(
                Some(key),
                format!("{place} has no value; is a variable empty? Give one, or leave it out"),
            );
        } else if (needs_value || !is_empty && !text.trim().eq_ignore_ascii_case("false"))
            && let Err(error) = self.settings.set(key, text)
        {
            self.fault(Some(key), format!("{place}: {error:#}"));
        }
    }

    pub fn fault(&mut self, key: Option<Key>, message: String) {
        self.faults.push(Fault { key, message });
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

    /// Finds contradictions within the layer, and spells `grpc-proto` as the two settings that it stands for.
    pub fn settle(&mut self) {
        let exclusive = [
            (Key::SchemaFile, Key::Preset),
            (Key::Eps, Key::Stages),
            (Key::Interactive, Key::NonInteractive),
        ];
        for (one, other) in exclusive {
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
        let implied = match self.settings.transport {
            Some(Interface::GrpcJson) => RecordFormat::Json,
            Some(Interface::GrpcProto) => RecordFormat::Protobuf,
            _ => return,
        };
        self.settings.transport = Some(Interface::Grpc);
        if self.settings.grpc_format.replace(implied).is_some_and(|stated| stated != implied) {
            self.fault(None, format!("{} names another format than {}", Key::Transport, Key::GrpcFormat));
        }
    }

    /// An address that cannot be read is not known to be the same, so it counts as another.
    pub fn names_another_workspace(&self, higher: &Layer) -> bool {
        let (ours, theirs) = (&self.settings, &higher.settings);
        let both_name_an_address = self.mentions(Key::WorkspaceUrl) && higher.mentions(Key::WorkspaceUrl);
        let ids = ours.known_workspace_id().zip(theirs.known_workspace_id());
        (both_name_an_address && ours.workspace_url != theirs.workspace_url)
            || ids.is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// Drops what belongs to another workspace, principal or table than `higher` names.
    pub fn keep_to_target_of(&mut self, higher: &Layer) {
        let (ours, theirs) = (&self.settings, &higher.settings);
        let differs = |key| {
            let (ours, theirs) = (ours.texts(key).concat(), theirs.texts(key).concat());
            !ours.is_empty() && higher.mentions(key) && !ours.eq_ignore_ascii_case(&theirs)
        };
        let (other_principal, mut other_table) = (differs(Key::ClientId), differs(Key::TableName));
        if self.names_another_workspace(higher) {
            other_table |= !higher.mentions(Key::TableName);
            self.discard(Key::CONNECTION);
            self.discard(&[Key::TableName]);
        }
        if other_principal {
            self.discard(&[Key::ClientSecret]);
        }
        if other_table && self.origin == Origin::Remembered {
            self.discard(&[Key::SchemaFile, Key::Preset]);
        }
    }

    /// OTLP has no use for a schema or a file, so a saved choice of it must not swallow today's.
    pub fn give_way_to_rows_of(&mut self, higher: &Layer) {
        let is_otlp = self.settings.transport_kind().carries == Carries::Telemetry;
        let names_rows = higher.decides(Key::SchemaFile) || higher.mentions(Key::InputFile);
        if matches!(self.origin, Origin::Remembered | Origin::ConfigDefaults) && is_otlp && names_rows {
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

/// An empty variable counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.trim().is_empty())
}
