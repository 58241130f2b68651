//! Finds the flags that name another table, workspace or endpoint than the `--config` file does.

use clap::ValueEnum;

use super::layer::{Fault, Layer};
use super::{Endpoint, Key, Settings};
use crate::databricks::{Cloud, Profiles, Region};

const WORKSPACE_KEYS: [Key; 4] = [Key::WorkspaceUrl, Key::WorkspaceId, Key::Profile, Key::Endpoint];
const ENDPOINT_KEYS: [Key; 3] = [Key::Endpoint, Key::Region, Key::Cloud];

/// A fault for each conflict. Following either side would feed a target that the other did not ask for.
pub(super) fn find(file: &Layer, flags: &Layer, profiles: Option<&Profiles>) -> Vec<Fault> {
    let conflict = |what: &str, keys: &[Key]| {
        let (given, written) = (with_values(flags, keys, Key::flag), with_values(file, keys, Key::name));
        let message =
            format!("{given} names another {what} than the --config file ({written}); give it in one place");
        Fault { key: None, message }
    };
    let differs = |key| file.differs(key, flags);
    let mut conflicts = Vec::new();
    if differs(Key::TableName) {
        conflicts.push(conflict("table", &[Key::TableName]));
    }
    if flags.settings.local {
        return conflicts;
    }
    if file.settings.local {
        if WORKSPACE_KEYS.iter().any(|key| flags.mentions(*key)) {
            conflicts.push(conflict("workspace", &[&[Key::Local][..], &WORKSPACE_KEYS].concat()));
        }
    } else if differs(Key::WorkspaceId) || are_other_workspaces(file, flags, profiles) {
        conflicts.push(conflict("workspace", &WORKSPACE_KEYS));
    } else if ENDPOINT_KEYS.into_iter().any(differs)
        || !suits_endpoint(&file.settings, flags)
        || !suits_endpoint(&flags.settings, file)
    {
        conflicts.push(conflict("endpoint", &ENDPOINT_KEYS));
    }
    conflicts
}

/// Those of `keys` that the layer mentions, each with its value.
fn with_values(layer: &Layer, keys: &[Key], spell: fn(Key) -> &'static str) -> String {
    let with_value =
        |key: &Key| [vec![spell(*key).to_owned()], layer.settings.texts(*key)].concat().join(" ");
    keys.iter().filter(|key| layer.mentions(**key)).map(with_value).collect::<Vec<_>>().join(", ")
}

fn are_other_workspaces(file: &Layer, flags: &Layer, profiles: Option<&Profiles>) -> bool {
    let with_profile = |layer: &Layer| {
        let profile = layer.settings.profile.as_ref().and_then(|name| profiles?.get(name).ok());
        let mut whole = layer.clone();
        if let Some(profile) = profile.as_ref().map(Layer::profile)
            && !profile.names_another_workspace(layer)
        {
            whole.fill_from(profile);
        }
        whole
    };
    let (file, flags) = (with_profile(file), with_profile(flags));
    // A profile that cannot be read is not known to be for the same workspace.
    let is_unknown_profile = flags.settings.profile.is_some()
        && flags.settings.profile != file.settings.profile
        && !flags.mentions(Key::WorkspaceUrl)
        && file.settings.profile.is_some();
    is_unknown_profile || flags.names_another_workspace(&file)
}

/// Whether the region and cloud in `settings` could build the endpoint of `other`, if it has one.
fn suits_endpoint(settings: &Settings, other: &Layer) -> bool {
    let builds_endpoint =
        settings.endpoint.is_none() && (settings.region.is_some() || settings.cloud.is_some());
    if !builds_endpoint || !other.mentions(Key::Endpoint) {
        return true;
    }
    let is_built = |endpoint: &Endpoint| {
        let named_region = || endpoint.url().domain()?.split('.').nth(2)?.parse::<Region>().ok();
        let (id, region) = (endpoint.workspace_id()?, settings.region.clone().or_else(named_region)?);
        let mut clouds =
            Cloud::value_variants().iter().filter(|cloud| settings.cloud.is_none_or(|ours| ours == **cloud));
        clouds.find(|cloud| {
            cloud.endpoint(id, &region).parse().is_ok_and(|built: Endpoint| built.url() == endpoint.url())
        })
    };
    other.settings.endpoint.as_ref().and_then(is_built).is_some()
}
