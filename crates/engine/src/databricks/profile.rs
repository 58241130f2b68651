//! The profiles in `~/.databrickscfg`, read as the Databricks CLI reads them.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use zerobus_feeder_base::files;
use zerobus_feeder_base::net::{Failure, Network};
use zerobus_feeder_base::text::{closest, excerpt, printable};

use super::sign_in::Invocation;
use super::{Cloud, Credentials, Grant, Scope, SignIn, SignInKeys, TokenSource, WorkspaceUrl};

const SETTINGS_SECTION: &str = "__settings__";
const DEFAULT_SECTION: &str = "DEFAULT";
const MAX_FILE_BYTES: u64 = 1 << 20;

type Keys = HashMap<String, String>;

/// A profile file. A faulty profile is an error only for whoever asks for it.
pub struct Profiles {
    path: PathBuf,
    sections: Vec<(String, Keys)>,
}

/// The identity for administration and SQL.
#[derive(Clone, Debug)]
pub struct Profile {
    /// Empty for the one that Databricks' variables make up.
    pub name: String,
    pub host: WorkspaceUrl,
    pub workspace_id: Option<u64>,
    pub cloud: Option<Cloud>,
    pub warehouse_id: Option<String>,
    /// A profile that cannot sign in still says where its workspace is, so the reason waits here.
    pub sign_in: Result<SignIn, String>,
}

impl Profiles {
    /// Reads the file. One that does not exist holds no profiles.
    pub fn load(path: PathBuf) -> Result<Self> {
        let sections = match files::read_text(&path, MAX_FILE_BYTES) {
            Err(error) if files::is_absent(&error) => Ok(Vec::new()),
            text => text.map_err(Into::into).and_then(|text| parse(&text)),
        };
        Ok(Self { sections: sections.with_context(|| format!("cannot read {}", path.display()))?, path })
    }

    /// The profiles that name a host, in the file's order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let profiles =
            self.sections.iter().filter(|(name, keys)| name != SETTINGS_SECTION && keys.contains_key("host"));
        profiles.map(|(name, _)| name.as_str())
    }

    /// The profile that the Databricks CLI uses when none is named.
    pub fn default_name(&self) -> Option<&str> {
        let chosen = self.section(SETTINGS_SECTION).and_then(|keys| keys.get("default_profile"));
        chosen.map(String::as_str).or_else(|| self.names().find(|name| *name == DEFAULT_SECTION))
    }

    pub fn get(&self, name: &str) -> Result<Profile> {
        let keys =
            self.section(name).filter(|_| name != SETTINGS_SECTION).ok_or_else(|| self.not_found(name))?;
        Profile::from_keys(name, keys)
            .with_context(|| format!("profile `{}` in {}", excerpt(name, 60), self.path.display()))
    }

    fn section(&self, name: &str) -> Option<&Keys> {
        self.sections.iter().find(|(candidate, _)| candidate == name).map(|(_, keys)| keys)
    }

    fn not_found(&self, name: &str) -> anyhow::Error {
        let other_case = self.names().find(|candidate| candidate.eq_ignore_ascii_case(name));
        let advice = match other_case.or_else(|| closest(name, self.names())) {
            Some(similar) => format!("did you mean `{}`?", printable(similar)),
            None if self.names().next().is_none() => "create one with `databricks auth login`".to_owned(),
            None => format!("it has {}", excerpt(&self.names().collect::<Vec<_>>().join(", "), 200)),
        };
        anyhow!("no profile `{}` in {}; {advice}", excerpt(name, 60), self.path.display())
    }
}

impl Profile {
    pub fn unnamed(host: &WorkspaceUrl, sign_in: Result<SignIn, String>) -> Self {
        let (name, workspace_id, cloud) = (String::new(), host.workspace_id(), host.cloud());
        Self { name, host: host.clone(), workspace_id, cloud, warehouse_id: None, sign_in }
    }

    /// Its credentials, if they are of a kind that can feed.
    pub fn credentials(&self) -> Option<&Credentials> {
        if let Ok(SignIn::Principal(credentials)) = &self.sign_in { Some(credentials) } else { None }
    }

    /// How the profile signs in, or why it cannot.
    pub fn usable_sign_in(&self) -> Result<&SignIn, String> {
        let reason = |reason| format!("{self} cannot sign in: {reason}");
        self.sign_in.as_ref().map_err(reason)
    }

    pub(super) fn login(&self) -> Option<&Invocation> {
        match &self.sign_in {
            Ok(SignIn::Program(program)) => Some(&program.login),
            _ => None,
        }
    }

    pub(super) fn tokens(&self, network: &Network) -> Result<TokenSource, Failure> {
        let (network, host) = (network.clone(), self.host.url().clone());
        match self.usable_sign_in().map_err(Failure::refused)?.clone() {
            SignIn::Token(token) => Ok(TokenSource::new(move || {
                std::future::ready(Ok(Grant { access_token: token.clone(), lifetime: Duration::MAX }))
            })),
            SignIn::Principal(credentials) => credentials.tokens(&network, &self.host, Scope::Workspace),
            SignIn::Azure(principal) => {
                Ok(TokenSource::new(move || principal.clone().grant(network.clone(), host.clone())))
            }
            SignIn::Program(program) => {
                Ok(TokenSource::new(move || program.clone().grant(network.clone(), host.clone())))
            }
        }
    }

    fn from_keys(name: &str, keys: &Keys) -> Result<Self> {
        let host = keys.get("host").context("it has no `host`")?;
        let host: WorkspaceUrl = host.parse().map_err(|why| anyhow!("`host` is {why}"))?;
        let cloud = keys.get("cloud").and_then(|cloud| cloud.parse().ok()).or(host.cloud());
        Ok(Self {
            name: name.to_owned(),
            // The CLI may store `none`, or an id that is not Zerobus's numeric one.
            workspace_id: keys.get("workspace_id").and_then(|id| id.parse().ok()).or(host.workspace_id()),
            cloud,
            warehouse_id: keys.get("warehouse_id").cloned(),
            sign_in: SignInKeys::of_profile(name, keys).profile_sign_in(&host, cloud),
            host,
        })
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.name.as_str() {
            "" => formatter.write_str("the identity in the environment"),
            name => write!(formatter, "profile `{}`", printable(name)),
        }
    }
}

/// The CLI's dialect of INI. Errors give a line's number and never its text, which may be a secret.
fn parse(text: &str) -> Result<Vec<(String, Keys)>> {
    let mut sections = vec![(DEFAULT_SECTION.to_owned(), Keys::new())];
    let mut positions = HashMap::from([(DEFAULT_SECTION, 0)]);
    let mut current = 0;
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).map(str::trim).enumerate() {
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            current = *positions.entry(name.trim()).or_insert_with(|| {
                sections.push((name.trim().to_owned(), Keys::new()));
                sections.len() - 1
            });
        } else if let Some((key, value)) = line.split_once(['=', ':']) {
            let (key, keys) = (key.trim().to_ascii_lowercase(), &mut sections[current].1);
            match bare_value(value) {
                "" => keys.remove(&key),
                value => keys.insert(key, value.to_owned()),
            };
        } else {
            bail!("line {} is neither `[profile]` nor `key = value`", index + 1);
        }
    }
    Ok(sections)
}

/// A value without its quotes or its trailing comment, which counts only after a space.
fn bare_value(value: &str) -> &str {
    let quoted =
        ['"', '\''].into_iter().find_map(|quote| value.trim().strip_prefix(quote)?.split_once(quote));
    let comment = [" #", " ;", "\t#", "\t;"].into_iter().filter_map(|mark| value.find(mark)).min();
    quoted.map_or(value[..comment.unwrap_or(value.len())].trim(), |(inside, _)| inside)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use secrecy::ExposeSecret;

    use super::*;

    fn profiles(text: &str) -> Profiles {
        Profiles { path: "cfg".into(), sections: parse(text).unwrap() }
    }

    #[test]
    fn a_file_edited_by_hand_reads_as_a_clean_one() {
        for text in [
            "[dev]\nhost = a.example.com\ntoken = a#b%\\c",
            "; note\r[dev]\rhost = a.example.com\rtoken = a#b%\\c\r",
            "; note\r\n[DEFAULT]\r\n\r\n [ dev ] # mine\r\n  # host = b\r\n  Host: a.example.com/ ; x\r\ntoken=a#b%\\c\r\n",
            "[dev]\nhost = \"https://a.example.com\" # x\ntoken = old\n[other]\n[dev]\ntoken = 'a#b%\\c'\nclient_id =",
        ] {
            let profile = profiles(text).get("dev").unwrap();
            assert_eq!(profile.host.to_string(), "https://a.example.com");
            assert!(
                matches!(profile.sign_in, Ok(SignIn::Token(token)) if token.expose_secret() == "a#b%\\c")
            );
        }
    }

    #[test]
    fn profiles_do_not_inherit_and_settings_are_no_profile() {
        let file =
            profiles("host = a\ntoken = t\n[__settings__]\nhost = s\ndefault_profile = dev\n[dev]\nhost = b");
        assert_eq!(file.names().collect::<Vec<_>>(), ["DEFAULT", "dev"]);
        assert_eq!(file.default_name(), Some("dev"));
        assert!(matches!(file.get("dev").unwrap().sign_in, Ok(SignIn::Program(_))));
        assert!(file.get("__settings__").is_err());
        assert_eq!(profiles("[DEFAULT]\n[dev]\nhost = b").default_name(), None);
    }

    #[test]
    fn a_faulty_profile_names_its_fault() {
        let file =
            profiles("[DEFAULT]\nhost=a\ntoken=t\nclient_id=c\n[half]\nhost=a\nclient_id=c\n[bare]\ntoken=t");
        assert!(file.get("DEFAULT").unwrap().sign_in.unwrap_err().contains("auth_type"));
        assert!(file.get("half").unwrap().sign_in.unwrap_err().contains("client_secret"));
        assert!(format!("{:#}", file.get("bare").unwrap_err()).contains("no `host`"));
        assert!(file.get("default").unwrap_err().to_string().contains("did you mean `DEFAULT`"));
    }

    #[test]
    fn a_profile_of_only_a_host_logs_in_with_az_on_azure_alone() {
        for (host, login) in
            [("adb-1.2.azuredatabricks.net", "az"), ("dbc-1.cloud.databricks.com", "databricks auth login")]
        {
            let profile = profiles(&format!("[p]\nhost = {host}")).get("p").unwrap();
            assert!(profile.login().unwrap().to_string().starts_with(login), "{host}");
        }
    }

    #[test]
    fn a_stray_line_is_named_by_number_alone() {
        let error = parse("[dev]\ndapi-secret\nhost = a").unwrap_err().to_string();
        assert_eq!(error, "line 2 is neither `[profile]` nor `key = value`");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_listed_profile_is_found(text in r#"(\[[ab é]{0,2}\]\n|(host|token|é)[=:][ "'#;aé/:]{0,6}\n){0,9}"#) {
            let file = profiles(&text);
            for name in file.names() {
                prop_assert!(file.get(name).err().is_none_or(|error| !error.to_string().starts_with("no profile")));
            }
        }
    }
}
