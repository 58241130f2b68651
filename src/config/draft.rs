//! Gathers the layers and merges them, highest first.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::layer::{Fault, Layer, Origin};
use super::remembered::{self, LastRun};
use super::samples::Samples;
use super::yaml::Content;
use super::{Flags, Key, PresetName, Settings, Topic, conflicts, yaml};
use crate::databricks::{AuthType, Profile, Profiles, SignInKeys, WorkspaceUrl, variable};
use crate::files::{self, NamedFile};
use crate::problems::Problems;
use crate::units::parse;

/// The merged settings, before anything is demanded of them.
#[derive(Clone)]
pub struct Draft {
    pub settings: Settings,
    /// Settings that were given and are not used, for the user to hear of.
    pub warnings: Vec<String>,
    /// Every file that the settings name to be read, also where another layer won. No output may be one of them.
    pub input_files: Vec<NamedFile>,
    /// Of the `--config` file, or of the scenario that `--preset` names.
    pub(super) content: Arc<Content>,
    pub(super) samples: Samples,
    faults: Vec<Fault>,
    /// The `--config` file cannot be read, or the flags contradict it, so what is missing cannot be told.
    is_config_unusable: bool,
    pub last_run: LastRun,
    /// The settings that the default profile gave.
    from_default_profile: Vec<Key>,
}

impl Draft {
    /// Merges the layers. Whatever is wrong waits in the draft, to be listed together with what is missing.
    pub fn gather(flags: &Flags) -> Self {
        let (warnings, input_files) = (flags.repeats(), standing_input_files(flags));
        let mut merge = Merge { warnings, input_files, ..Merge::default() };
        let is_config_unusable = match flags.config.as_deref().map(config_file) {
            Some(Ok(file)) => !merge.add_file_and_flags(file, flags.layer()),
            Some(Err(error)) => {
                merge.merged.fault(None, format!("{error:#}"));
                merge.add(flags.layer());
                true
            }
            None => {
                merge.add(flags.layer());
                false
            }
        };

        merge.add_scenario();
        merge.warnings.extend(stray_baseline(&merge.merged.settings));
        let mut from_default_profile = Vec::new();
        if merge.merged.settings.local {
            merge.merged.discard(&Key::remote_only());
        } else {
            merge.add_ambient_layers(flags.config.is_none());
            from_default_profile = merge.add_default_profile();
        }
        let Merge { merged: Layer { settings, faults, .. }, warnings, input_files, last_run, content } =
            merge;
        let draft = Self {
            settings,
            warnings,
            input_files,
            content: content.into(),
            samples: Samples::default(),
            faults,
            is_config_unusable,
            last_run,
            from_default_profile,
        };
        // Samples are read now, while a signal still ends the process by itself.
        draft.samples.learn(&draft.settings);
        for (_, own) in &draft.content.tables {
            draft.samples.learn(&draft.for_table(own, &[]).settings);
        }
        draft
    }

    /// Whether the settings have `tables`.
    pub fn has_tables(&self) -> bool {
        !self.content.tables.is_empty()
    }

    /// Whether any table needs `namespace` for its full name.
    pub fn needs_namespace(&self) -> bool {
        self.content.tables.iter().any(|(_, layer)| !layer.mentions(Key::TableName))
    }

    /// Whether the settings give the columns themselves, or name a file, a sample or a preset that does.
    pub fn gives_columns(&self) -> bool {
        self.content.has_columns() || Key::COLUMNS.into_iter().any(|key| self.mentions(key))
    }

    /// The same draft with the settings of one of its tables, which inherits what it leaves open.
    pub(super) fn for_table(&self, own: &Layer, not_inherited: &[Key]) -> Self {
        let (mut table, mut inherited) =
            (own.clone(), Layer { faults: self.faults.clone(), ..self.as_layer() });
        inherited.discard(not_inherited);
        table.fill_from(inherited);
        Self { settings: table.settings, faults: table.faults, ..self.clone() }
    }

    /// Notes why the outputs cannot be written, and drops the reports so that no older one is removed.
    pub fn refuse_outputs(&mut self, problems: Problems) {
        self.faults.extend(problems.0.into_iter().map(|message| Fault { key: None, message }));
        self.settings.clear(&[Key::Reports, Key::SaveBaseline]);
    }

    /// Fails with what could not be read. Until that is fixed, asking for what is missing would be in vain.
    pub fn check_readable(&self) -> Result<(), Problems> {
        self.faults_where(|_| true).or(())
    }

    /// Switches to a profile, dropping whatever belonged to another workspace.
    pub fn use_profile(&mut self, profile: &Profile) {
        let mut merged = Layer::profile(profile);
        merged.settings.profile = Some(profile.name.clone());
        self.retarget(merged);
    }

    /// As [`Self::use_profile`], for a workspace that is known by its address alone.
    pub fn use_workspace(&mut self, url: WorkspaceUrl) {
        let settings = Settings { workspace_url: Some(url), ..Settings::default() };
        self.retarget(Layer { settings, ..Layer::default() });
    }

    fn retarget(&mut self, mut merged: Layer) {
        let mut earlier = self.as_layer();
        earlier.keep_to_target_of(&merged);
        merged.fill_from(earlier);
        self.settings = merged.settings;
    }

    /// Whether the workspace is only that of the Databricks CLI's default profile.
    pub fn has_default_profile(&self) -> bool {
        !self.from_default_profile.is_empty()
    }

    /// Goes back to no workspace at all, so that the user can be asked for one.
    pub fn drop_default_profile(&mut self) {
        self.settings.clear(&std::mem::take(&mut self.from_default_profile));
    }

    /// Whether the setting was given in a form that could not be read.
    pub(super) fn is_faulty(&self, key: Key) -> bool {
        self.faults.iter().any(|fault| fault.key == Some(key))
    }

    /// Whether the setting was given, well or badly, so that its absence is not one more complaint.
    pub(super) fn mentions(&self, key: Key) -> bool {
        let awaits_fix = !self.faults.is_empty() && self.may_be_discovered(key);
        self.settings.has(key) || self.is_faulty(key) || self.is_config_unusable || awaits_fix
    }

    /// Whether the workspace or its address may tell the setting, once nothing else is wrong.
    pub(super) fn may_be_discovered(&self, key: Key) -> bool {
        Key::DISCOVERABLE.contains(&key)
            && (self.mentions(Key::WorkspaceUrl) || self.is_faulty(Key::Endpoint))
    }

    /// Whether a feed ends by itself without `--duration`.
    pub fn ends_without_duration(&self) -> bool {
        let input_ends = self.mentions(Key::InputFile) && !self.settings.r#loop;
        input_ends || self.mentions(Key::Count) || self.mentions(Key::Stages)
    }

    pub(super) fn faults_where(&self, concerns: impl Fn(Option<Key>) -> bool) -> Problems {
        self.faults.iter().filter(|fault| concerns(fault.key)).map(|fault| &fault.message).collect()
    }

    pub(super) fn as_layer(&self) -> Layer {
        Layer { settings: self.settings.clone(), ..Layer::default() }
    }
}

/// The user's Databricks CLI profiles.
pub fn profiles() -> Result<Profiles> {
    Profiles::load(profiles_file())
}

/// The profile that the Databricks CLI uses when none is named.
pub(super) fn default_profile() -> Result<Option<Profile>> {
    let file = profiles()?;
    file.default_name().map(|name| file.get(name)).transpose()
}

fn profiles_file() -> PathBuf {
    let named = variable("DATABRICKS_CONFIG_FILE").and_then(|text| parse::path(&text).ok());
    named.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".databrickscfg"))
}

/// The files that a command reads besides those that its settings name.
fn standing_input_files(flags: &Flags) -> Vec<NamedFile> {
    let files = [
        ("--config", flags.config.as_deref().and_then(|typed| parse::path(typed).ok())),
        ("the remembered file", Some(remembered::FILE.into())),
        ("the file of profiles", Some(profiles_file())),
        (
            "the file of the JWT",
            SignInKeys::of_environment().get("oidc_token_filepath").and_then(|it| parse::path(&it).ok()),
        ),
        ("SSL_CERT_FILE", variable("SSL_CERT_FILE").map(PathBuf::from)),
    ];
    files.into_iter().filter_map(|(role, path)| Some(NamedFile::new(role, path?))).collect()
}

/// The paths in `settings` that are read, each with its key.
fn input_paths(settings: &mut Settings) -> impl Iterator<Item = (Key, &mut PathBuf)> {
    let Settings { schema_file, like, input_file, baseline, .. } = settings;
    (schema_file.iter_mut().map(|path| (Key::SchemaFile, path)))
        .chain(like.iter_mut().map(|path| (Key::Like, path)))
        .chain(input_file.iter_mut().map(|path| (Key::InputFile, path)))
        .chain(baseline.iter_mut().map(|path| (Key::Baseline, path)))
}

#[derive(Default)]
struct Merge {
    merged: Layer,
    warnings: Vec<String>,
    input_files: Vec<NamedFile>,
    last_run: LastRun,
    content: Content,
}

impl Merge {
    /// Adds the scenario that a preset names, as defaults, and takes in what the tables of any scenario hold.
    fn add_scenario(&mut self) {
        let has_columns = self.content.has_columns();
        if let Some(key) = Key::COLUMNS.into_iter().find(|key| has_columns && self.merged.mentions(*key)) {
            self.merged.fault(None, format!("give `columns` or {key}, not both"));
        }
        if let Some(preset) = self.merged.settings.preset.and_then(PresetName::scenario) {
            if !self.content.tables.is_empty() || !self.content.value[yaml::INCIDENTS].is_null() {
                let advice = format!("to change it, start from `schema --preset {} --as yaml`", preset.name);
                self.merged.fault(
                    None,
                    format!("the preset {} has tables and incidents of its own; {advice}", preset.name),
                );
            }
            let path = format!("the preset {}", preset.name);
            let file = yaml::layers(preset.yaml, Path::new(&path), Origin::ConfigDefaults)
                .expect("presets are tested");
            self.content = file.content;
            self.add(file.top);
            self.add(file.defaults);
        }
        if !self.content.tables.is_empty() && self.merged.mentions(Key::TableName) {
            self.warnings.push(format!(
                "{} is not used: a scenario's tables are in {}",
                Key::TableName,
                Key::Namespace
            ));
        }
        for (_, layer) in &mut self.content.tables {
            layer.settle();
            let files =
                input_paths(&mut layer.settings).map(|(key, path)| NamedFile::new(key.flag(), &*path));
            self.input_files.extend(files);
            let unkeyed = layer.faults.iter().map(|fault| Fault { key: None, ..fault.clone() });
            self.merged.faults.extend(unkeyed);
        }
    }

    fn add(&mut self, mut layer: Layer) {
        self.input_files
            .extend(input_paths(&mut layer.settings).map(|(key, path)| NamedFile::new(key.flag(), &*path)));
        layer.settle();
        layer.keep_to_target_of(&self.merged);
        layer.drop_telemetry_for_rows_of(&self.merged);
        let is_not_to_store = match layer.origin {
            Origin::ConfigFile | Origin::ConfigDefaults | Origin::Environment => true,
            Origin::Flags => variable("CI").is_some(),
            Origin::Remembered | Origin::Profile => false,
        };
        if is_not_to_store && !self.merged.mentions(Key::ClientSecret) {
            self.last_run.secret_not_to_store.clone_from(&layer.settings.client_secret);
        }
        self.merged.fill_from(layer);
    }

    /// Adds the `--config` file, the flags and the file's defaults. Returns whether they name the same target.
    fn add_file_and_flags(&mut self, file: yaml::Layers, flags: Layer) -> bool {
        let conflicts = conflicts::find(&file.top, &flags, profiles().ok().as_ref());
        let is_same_target = conflicts.is_empty();
        self.content = file.content;
        self.add(file.top);
        if is_same_target {
            self.add_flags(flags);
        } else {
            self.merged.faults.extend(conflicts);
            self.add(flags);
        }
        self.add(file.defaults);
        is_same_target
    }

    /// Adds the flags, and speaks up for each one that the YAML file overrides.
    fn add_flags(&mut self, flags: Layer) {
        let mut wanted = flags.clone();
        wanted.settle();
        self.add(flags);
        for &key in Key::ALL.iter().filter(|key| wanted.mentions(**key)) {
            let (given, kept) = (&wanted.settings, &self.merged.settings);
            let is_kept = match key {
                Key::ClientSecret => remembered::is_same_secret(&given.client_secret, &kept.client_secret),
                // These were found to name the same target.
                Key::TableName | Key::Endpoint | Key::Region | Key::Cloud => true,
                _ => given.texts(key) == kept.texts(key),
            };
            let warning = format!("{} is overridden by the --config file", key.flag());
            match key {
                _ if is_kept => {}
                _ if Key::SAFEGUARDS.contains(&key) => {
                    self.merged.fault(None, warning + "; give it in one place")
                }
                _ if key.declaration().topic == Topic::Target => self.warnings.push(warning),
                _ => {
                    self.warnings.push(warning + "; move the file's value under `defaults:` to let flags win")
                }
            }
        }
    }

    /// Adds what was not stated for this run: the profile, the environment and the remembered file.
    fn add_ambient_layers(&mut self, may_remember: bool) {
        let stated_profile = self.add_profile();
        let mut environment = Layer::environment();
        // Editors and notebooks set kinds of their own, which must not stop a run that has other credentials.
        let unknown_kind = environment.faults.extract_if(.., |fault| fault.key == Some(Key::AuthType));
        self.warnings.extend(unknown_kind.map(|fault| format!("{}; it is not used", fault.message)));
        let has_credentials = environment.mentions(Key::AuthType) || has_credentials_in_environment();
        if environment.names_another_workspace(&self.merged) && has_credentials {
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
        self.last_run.may_remember = may_remember;
        match may_remember.then(remembered::read) {
            Some(Ok(mut layer)) => {
                layer.keep_to_target_of(&self.merged);
                let (last, names_schema) = (&layer.settings, layer.decides(Key::SchemaFile));
                self.last_run.confirmed_table = last.table_name.clone().filter(|_| !names_schema);
                self.last_run.warehouse_id = last.warehouse_id.clone().filter(|_| !names_warehouse);
                self.add(layer);
            }
            Some(Err(error)) => self.warnings.push(format!("{error:#}")),
            None => {}
        }
        // A profile that cannot be read is reported by whatever needs it.
        let _ = self.add_profile();
    }

    /// Adds the default profile where the Databricks CLI would: nothing names a workspace or credentials.
    /// Returns the settings that it gave.
    fn add_default_profile(&mut self) -> Vec<Key> {
        let stated = [Key::WorkspaceUrl, Key::Profile, Key::ClientId, Key::ClientSecret];
        let is_open = !stated.iter().any(|key| self.merged.mentions(*key))
            && !self.merged.settings.auth_type.is_some_and(AuthType::is_federated)
            && !has_credentials_in_environment();
        let Some(Ok(Some(profile))) = is_open.then(default_profile) else { return Vec::new() };
        let (mut layer, before) = (Layer::profile(&profile), self.merged.settings.clone());
        layer.settings.profile = Some(profile.name);
        self.add(layer);
        Key::CONNECTION
            .iter()
            .copied()
            .filter(|key| self.merged.settings.has(*key) && !before.has(*key))
            .collect()
    }

    fn add_profile(&mut self) -> Result<()> {
        if let Some(name) = &self.merged.settings.profile {
            let profile = profiles()?.get(name)?;
            self.add(Layer::profile(&profile));
        }
        Ok(())
    }
}

/// With a mistyped name, a baseline that may be missing would be missing every night.
fn stray_baseline(settings: &Settings) -> Option<String> {
    let (read, saved) = settings.baseline.as_ref().zip(settings.save_baseline.as_ref())?;
    (settings.allow_missing_baseline && !read.exists() && saved.exists()).then(|| {
        let (read, saved) = (read.display(), saved.display());
        format!("the baseline {read} does not exist, but {saved} does; did you mean --baseline {saved}?")
    })
}

fn has_credentials_in_environment() -> bool {
    let keys = SignInKeys::of_environment();
    keys.workspace_auth_type().or(keys.feeding_auth_type()).is_some() || keys.get("client_secret").is_some()
}

fn config_file(typed: &str) -> Result<yaml::Layers> {
    let path = parse::path(typed).context("--config")?;
    let read = || yaml::layers(&files::read_text(&path, yaml::MAX_FILE_BYTES)?, &path, Origin::ConfigFile);
    let mut file = read().with_context(|| format!("cannot use {}", path.display()))?;
    let tables = file.content.tables.iter_mut().map(|(_, layer)| layer);
    let layers = [&mut file.top, &mut file.defaults].into_iter().chain(tables);
    for (_, input) in layers.flat_map(|layer| input_paths(&mut layer.settings)) {
        // A file that the YAML names is in the working folder, or else beside the YAML.
        let beside = path.with_file_name("").join(&input);
        if !input.exists() && beside.exists() {
            *input = beside;
        }
    }
    Ok(file)
}
