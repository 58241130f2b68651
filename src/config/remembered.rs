//! The file in the working folder that carries a target over from one run to the next.

use std::path::Path;

use anyhow::{Context, Result, bail};
use secrecy::{ExposeSecret, SecretString};

use super::layer::{Layer, Origin};
use super::{Key, Settings, yaml};
use crate::databricks::SecretStore;
use crate::files;
use crate::load::Rate;
use crate::schema::TableName;

pub(super) const FILE: &str = ".zerobus_feeder_last.yaml";
const HEADER: &str =
    "# The last run's target, written by zerobus-feeder. `zerobus-feeder forget` deletes it.\n";
/// In bytes a second. Yesterday's load test must not become today's endless run.
const MAX_TOTAL_VOLUME: f64 = 10e6;
const DATA_KEYS: &[Key] = &[Key::TableName, Key::SchemaFile, Key::Preset];

/// What a run knows of the last one, and may leave for the next.
#[derive(Clone, Debug, Default)]
pub struct LastRun {
    pub may_remember: bool,
    /// A secret from the environment, `--config` or CI, which is not ours to store.
    pub secret_not_to_store: Option<SecretString>,
    /// The table that the last run filled from its own definition.
    pub confirmed_table: Option<TableName>,
    /// The last run's warehouse, if this run names none.
    pub warehouse_id: Option<String>,
}

impl LastRun {
    /// Stores a secret that was typed or passed by flag. Call it once the workspace has accepted the secret,
    /// so that a mistyped one never replaces a good one.
    pub fn keep_secret(&self, settings: &Settings) -> Result<()> {
        let is_ours = !is_same_secret(&settings.client_secret, &self.secret_not_to_store);
        if is_ours { store_secret(settings) } else { Ok(()) }
    }

    /// Writes the remembered file. An error is no reason to stop the feed.
    pub fn remember(&self, used: &Settings, row_bytes: f64, is_scenario: bool) -> Result<()> {
        let mut settings = remembered_part(used);
        settings.eps = settings.eps.filter(|rate| match rate {
            Rate::RowsPerSecond(rows) => rows * row_bytes < MAX_TOTAL_VOLUME,
            Rate::BytesPerSecond(bytes) => *bytes < MAX_TOTAL_VOLUME,
            Rate::Max => false,
        });
        if is_scenario {
            // Its rate and its tables belong to its file, and `--preset` alone must not send a history again.
            settings.clear(&[DATA_KEYS, &[Key::Eps]].concat());
        }
        if used.has(Key::InputFile) || used.has(Key::Like) {
            // The next plain run would pour synthetic rows into a table that was given real ones, or their like.
            settings.clear(DATA_KEYS);
        }
        if self.may_remember && !used.local { write(&settings) } else { Ok(()) }
    }
}

/// Deletes the remembered file, and says what it deleted. The secret that goes with it is kept in the store
/// unless `with_secret`.
pub fn forget(with_secret: bool) -> Result<Vec<String>> {
    let mut deleted = Vec::new();
    match read().map(|layer| layer.settings) {
        Ok(Settings { workspace_url: Some(workspace), client_id: Some(client_id), .. }) if with_secret => {
            if SecretStore::open()?.remove(&workspace, &client_id)? {
                deleted.push(format!("the stored secret of {client_id} for {workspace}"));
            }
        }
        _ if with_secret => {}
        _ => rescue_secret().context("`forget --secret` deletes the file with its secret")?,
    }
    deleted.extend(files::remove(Path::new(FILE))?.then(|| FILE.to_owned()));
    Ok(deleted)
}

/// The remembered layer, which is empty on a first run. One bad value spoils it all: half of a target is
/// worse than none.
pub(super) fn read() -> Result<Layer> {
    let read_layer = || {
        let text = match files::read_text(Path::new(FILE), yaml::MAX_FILE_BYTES) {
            Err(error) if files::is_absent(&error) => String::new(),
            text => text?,
        };
        let mut layer = yaml::layers(&text, Path::new(FILE), Origin::Remembered)?.top;
        layer.settle();
        if let Some(fault) = layer.faults.first() {
            bail!("{}", fault.message);
        }
        layer.settings = remembered_part(&layer.settings);
        Ok(layer)
    };
    read_layer().with_context(|| format!("{FILE} is damaged and was not used"))
}

fn remembered_part(settings: &Settings) -> Settings {
    let mut part = Settings::default();
    for &key in [Key::CONNECTION, DATA_KEYS, &[Key::Transport, Key::GrpcFormat, Key::Eps]].concat().iter() {
        part.copy(key, settings);
    }
    // It goes with variables that the next run may not have.
    part.auth_type = None;
    part
}

fn write(settings: &Settings) -> Result<()> {
    rescue_secret()?;
    files::write_private(Path::new(FILE), &format!("{HEADER}{}", settings.to_flat_yaml()?))
        .with_context(|| format!("could not write {FILE}, so this run is not remembered"))
}

/// Moves the file's secret to the store, before the file is replaced or deleted. The Python tool kept it there,
/// and it may be the only copy.
fn rescue_secret() -> Result<()> {
    let moved = match read() {
        // The stored one has been accepted by the workspace, and the file's may have expired.
        Ok(layer) if stored_secret(&layer.settings).is_some() => Ok(()),
        Ok(layer) => store_secret(&layer.settings),
        Err(damage) => {
            let text = String::from_utf8_lossy(&std::fs::read(FILE).unwrap_or_default()).into_owned();
            if text.contains(Key::ClientSecret.name()) { Err(damage) } else { Ok(()) }
        }
    };
    moved.with_context(|| format!("{FILE} holds a secret, and is left as it is"))
}

fn stored_secret(settings: &Settings) -> Option<SecretString> {
    SecretStore::open().ok()?.get(settings.workspace_url.as_ref()?, settings.client_id.as_ref()?).ok()?
}

fn store_secret(settings: &Settings) -> Result<()> {
    let Some(secret) = &settings.client_secret else { return Ok(()) };
    let (Some(workspace), Some(client_id)) = (&settings.workspace_url, &settings.client_id) else {
        bail!("a secret cannot be stored without its workspace_url and client_id");
    };
    SecretStore::open()?.put(workspace, client_id, secret)
}

pub(super) fn is_same_secret(one: &Option<SecretString>, other: &Option<SecretString>) -> bool {
    one.as_ref().map(ExposeSecret::expose_secret) == other.as_ref().map(ExposeSecret::expose_secret)
}
