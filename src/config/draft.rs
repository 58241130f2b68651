//! Gathers the layers and merges them, highest first.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;

use super::flags::SAFEGUARDS;
use super::layer::{Fault, Layer, Origin, variable};
use super::remembered::{self, Memory};
use super::{Flags, Key, Settings, yaml};
use crate::databricks::{Profile, Profiles, WorkspaceUrl};
use crate::files;
use crate::problems::Problems;
use crate::units::parse;

/// The merged settings, before anything is demanded of them.
#[derive(Clone)]
pub struct Draft {
    pub settings: Settings,
    /// Settings that were given and are not used, for the user to hear of.
    pub warnings: Vec<String>,
    faults: Vec<Fault>,
    is_config_unreadable: bool,
    pub(super) memory: Memory,
}

impl Draft {
    /// Whatever is wrong waits in the draft, to be listed together with what is missing.
    pub fn gather(flags: &Flags) -> Self {
        let mut merge =
            Merge { merged: Layer::new(Origin::Flags), warnings: Vec::new(), passing_secret: None };
        let config = flags.config.as_deref().map(config_file).transpose();
        let is_config_unreadable = config.is_err();
        match config {
            Ok(layer) => layer.into_iter().for_each(|layer| merge.add(layer)),
            Err(error) => merge.merged.fault(None, format!("{error:#}")),
        }
        merge.add_flags(flags.layer());

        let mut memory = Memory::default();
        if merge.merged.settings.local {
            merge.merged.discard(Key::CONNECTION);
            merge.merged.discard(&[Key::CreateSp, Key::CreateTable, Key::SpDisplayName, Key::AllowHttp]);
        } else {
            memory = merge.add_surroundings(flags.config.is_none());
        }
        let Merge { merged, warnings, .. } = merge;
        Self { settings: merged.settings, warnings, faults: merged.faults, is_config_unreadable, memory }
    }

    /// What could not be read. While there is any, asking for what is missing would be in vain.
    pub fn check_readable(&self) -> Result<(), Problems> {
        self.faults.iter().map(|fault| &fault.message).collect::<Problems>().or(())
    }

    /// Switches to a profile, dropping whatever belonged to another workspace.
    pub fn use_profile(&mut self, profile: &Profile) {
        let mut merged = Layer::profile(profile);
        merged.settings.profile = Some(profile.name.clone());
        self.retarget(merged);
    }

    /// As [`Self::use_profile`], for a workspace that is known by its address alone.
    pub(super) fn use_workspace(&mut self, url: WorkspaceUrl) {
        let settings = Settings { workspace_url: Some(url), ..Settings::default() };
        self.retarget(Layer { settings, ..Layer::new(Origin::Flags) });
    }

    fn retarget(&mut self, mut merged: Layer) {
        let mut earlier = self.as_layer();
        earlier.keep_to_target_of(&merged);
        merged.fill_from(earlier);
        self.settings = merged.settings;
    }

    /// The named profile, provided that it is for the workspace that the settings name.
    pub fn profile(&self) -> Result<Option<Profile>> {
        let Some(name) = &self.settings.profile else { return Ok(None) };
        let profile = profiles()?.get(name)?;
        ensure!(
            !Layer::profile(&profile).names_another_workspace(&self.as_layer()),
            "profile `{name}` is for {}, but the other settings name another workspace",
            profile.host
        );
        Ok(Some(profile))
    }

    /// Whether the setting was given in a form that could not be read.
    pub(super) fn is_faulty(&self, key: Key) -> bool {
        self.faults.iter().any(|fault| fault.key == Some(key))
    }

    /// Whether the setting was given, well or badly, so that its absence is not one more complaint.
    pub(super) fn mentions(&self, key: Key) -> bool {
        self.settings.has(key) || self.is_faulty(key) || self.is_config_unreadable
    }

    pub(super) fn faults_where(&self, concerns: impl Fn(Option<Key>) -> bool) -> Problems {
        self.faults.iter().filter(|fault| concerns(fault.key)).map(|fault| &fault.message).collect()
    }

    fn as_layer(&self) -> Layer {
        Layer { settings: self.settings.clone(), ..Layer::new(Origin::Flags) }
    }
}

/// The user's Databricks CLI profiles.
pub fn profiles() -> Result<Profiles> {
    let path = variable("DATABRICKS_CONFIG_FILE").map(|text| parse::path(&text)).transpose()?;
    Profiles::load(path.as_deref())
}

struct Merge {
    merged: Layer,
    warnings: Vec<String>,
    /// A secret that has a home of its own, and so is not to be stored.
    passing_secret: Option<SecretString>,
}

impl Merge {
    fn add(&mut self, mut layer: Layer) {
        layer.settle();
        layer.keep_to_target_of(&self.merged);
        layer.give_way_to_rows_of(&self.merged);
        let is_passing = match layer.origin {
            Origin::ConfigFile | Origin::Environment => true,
            Origin::Flags => variable("CI").is_some(),
            Origin::Remembered | Origin::Profile => false,
        };
        if is_passing && !self.merged.mentions(Key::ClientSecret) {
            self.passing_secret.clone_from(&layer.settings.client_secret);
        }
        self.merged.fill_from(layer);
    }

    /// Adds the flags, and speaks up for each one that the YAML file overrides.
    fn add_flags(&mut self, flags: Layer) {
        let mut wanted = flags.clone();
        wanted.settle();
        self.add(flags);
        for &key in Key::ALL.iter().filter(|key| wanted.mentions(**key)) {
            let is_kept = match key {
                Key::ClientSecret => remembered::is_same_secret(
                    &wanted.settings.client_secret,
                    &self.merged.settings.client_secret,
                ),
                _ => wanted.settings.texts(key) == self.merged.settings.texts(key),
            };
            let overridden = format!("{} is overridden by the --config file", key.flag());
            match key {
                _ if is_kept => {}
                _ if SAFEGUARDS.contains(&key) => {
                    self.merged.fault(None, format!("{overridden}; give it in one place"))
                }
                _ => self.warnings.push(overridden),
            }
        }
    }

    /// Adds what was not stated for this run: the profile, the environment and the remembered file.
    fn add_surroundings(&mut self, may_remember: bool) -> Memory {
        let stated_profile = self.add_profile();
        let environment = Layer::environment();
        if environment.names_another_workspace(&self.merged) && environment.mentions(Key::ClientSecret) {
            self.warnings
                .push("the environment names another workspace, so its credentials are not used".into());
        }
        self.add(environment);
        if let Err(error) = stated_profile
            && !self.merged.mentions(Key::WorkspaceUrl)
        {
            // Falling back on the last run's workspace would feed one that the user did not ask for.
            self.merged.fault(Some(Key::WorkspaceUrl), format!("{error:#}"));
            self.merged.discard(&[Key::Profile]);
        }
        let names_warehouse = self.merged.mentions(Key::WarehouseId);
        let mut last = Settings::default();
        if may_remember {
            match remembered::read() {
                Ok(mut layer) => {
                    layer.keep_to_target_of(&self.merged);
                    last = layer.settings.clone();
                    self.add(layer);
                }
                Err(error) => self.warnings.push(format!("{error:#}")),
            }
        }
        // A profile that cannot be read is reported by whatever needs it.
        let _ = self.add_profile();
        let confirmed_table = last.table_name.filter(|_| last.schema_file.is_none() && last.preset.is_none());
        let warehouse_id = last.warehouse_id.filter(|_| !names_warehouse);
        Memory { may_remember, passing_secret: self.passing_secret.take(), confirmed_table, warehouse_id }
    }

    fn add_profile(&mut self) -> Result<()> {
        if let Some(name) = &self.merged.settings.profile {
            let profile = profiles()?.get(name)?;
            self.add(Layer::profile(&profile));
        }
        Ok(())
    }
}

fn config_file(typed: &str) -> Result<Layer> {
    let path = parse::path(typed).context("--config")?;
    let read = || yaml::layer(&files::read_text(&path, yaml::LARGEST_FILE)?, &path, Origin::ConfigFile);
    let mut layer = read().with_context(|| format!("cannot use {}", path.display()))?;
    let Settings { schema_file, input_file, baseline, .. } = &mut layer.settings;
    for input in [schema_file, input_file, baseline].into_iter().flatten() {
        *input = look_up(input, &path);
    }
    Ok(layer)
}

/// A file that the YAML names is in the working folder, or else beside the YAML.
fn look_up(input: &Path, config_file: &Path) -> PathBuf {
    let beside = config_file.with_file_name("").join(input);
    if !input.exists() && beside.exists() { beside } else { input.to_owned() }
}
