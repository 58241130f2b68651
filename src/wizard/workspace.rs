//! Where the rows go: the emulator, or a workspace and its Zerobus endpoint.

use anyhow::Result;

use super::discovery::ask_workspace;
use super::{Question, Wizard};
use crate::config::{Draft, Key, profiles};
use crate::databricks::{Profile, Workspace, WorkspaceUrl};
use crate::net::Network;
use crate::prompt;
use crate::run::sign_in;

impl Wizard<'_> {
    pub async fn choose_target(&mut self) -> Result<Question> {
        let is_open = self.draft.missing().iter().any(|key| matches!(key, Key::WorkspaceUrl | Key::Profile));
        let settings = &self.draft.settings;
        if settings.local {
            return Ok(Question::Transport);
        }
        if !is_open && !self.asks_all {
            return Ok(Question::GivenWorkspace);
        }
        let targets = [
            ("The built-in emulator", "no account needed; nothing leaves this machine"),
            ("A Databricks workspace", "real rows in a real table, billed by volume"),
        ];
        let names_a_target = Key::CONNECTION.iter().chain(Key::PROVISIONING).any(|key| settings.has(*key));
        if self.choose("Where should the rows go?", &targets, names_a_target.into()).await? == 1 {
            return Ok(Question::Profile);
        }
        let settings = &mut self.draft.settings;
        settings.local = true;
        settings.clear(&Key::remote_only());
        Ok(if self.asks_all { Question::Transport } else { Question::Rows })
    }

    pub async fn choose_profile(&mut self) -> Result<Question> {
        const QUESTION: &str = "Databricks profile";
        let (known, default) = usable_profiles(self.draft.settings.profile.as_deref());
        if known.is_empty() {
            prompt::remark("With a profile from `databricks auth login`, most of this is done for you.");
            return Ok(Question::WorkspaceUrl);
        }
        let named = known.iter().map(|profile| (profile.name.clone(), profile.host.to_string()));
        let menu: Vec<_> = named.chain([("None".to_owned(), "type a workspace's URL".to_owned())]).collect();
        let chosen = self.select(QUESTION, &menu, default).await?;
        let Some(profile) = known.get(chosen) else {
            prompt::settled(QUESTION, &menu[chosen].0);
            return Ok(Question::WorkspaceUrl);
        };
        if !accepted(self.check_profile(profile, None).await)? {
            return Ok(self.again(Question::Profile));
        }
        prompt::settled(QUESTION, &profile.name);
        self.draft.use_profile(profile);
        Ok(self.after_workspace())
    }

    pub async fn ask_workspace_url(&mut self) -> Result<Question> {
        let (draft, network) = (self.draft.clone(), self.network);
        let check = async |text: &str| {
            let url: WorkspaceUrl = text.parse().map_err(anyhow::Error::msg)?;
            let is_known = draft.settings.workspace_url.as_ref() == Some(&url);
            let id = draft.settings.known_workspace_id().filter(|_| is_known);
            check_host(&draft, network, &url, id).await.map(|()| url)
        };
        let last = draft.settings.workspace_url.as_ref().map(ToString::to_string);
        let url = self.text("Workspace URL", last, check).await?;
        self.draft.use_workspace(url);
        self.draft.settings.clear(&[&[Key::Profile], Key::PROVISIONING].concat());
        Ok(self.after_workspace())
    }

    pub async fn check_given_workspace(&mut self) -> Result<Question> {
        let (settings, profile) = (&self.draft.settings, self.draft.profile().ok().flatten());
        let uses_profile = self.is_whole_setup
            || settings.client_id.is_none()
            || !self.draft.discoverable().is_empty()
            || Key::PROVISIONING.iter().any(|key| settings.has(*key));
        let id = settings.known_workspace_id();
        let (checked, question) = match (profile.filter(|_| uses_profile), &settings.workspace_url) {
            (Some(profile), _) => (self.check_profile(&profile, id).await, Question::Profile),
            (None, Some(url)) => {
                (check_host(self.draft, self.network, url, id).await, Question::WorkspaceUrl)
            }
            (None, None) => return Ok(Question::Profile),
        };
        Ok(if accepted(checked)? { self.after_workspace() } else { question })
    }

    async fn check_profile(&self, profile: &Profile, id: Option<u64>) -> Result<()> {
        let workspace = Workspace::as_profile(self.network, profile)?.with_id(id);
        check_host(self.draft, self.network, &profile.host, id.or(profile.workspace_id)).await?;
        sign_in(&workspace, self.console).await
    }

    /// The next question. A workspace tells its region only to an identity, so without a profile that comes first.
    fn after_workspace(&self) -> Question {
        if self.has_profile() { Question::Location } else { Question::Principal }
    }

    pub async fn confirm_location(&mut self) -> Result<Question> {
        if self.draft.discoverable().is_empty() && !self.asks_all {
            return Ok(self.after_location());
        }
        let workspace = self.workspace()?;
        if let Err(failure) = ask_workspace(self.draft, &workspace).await {
            prompt::remark(format_args!("The workspace does not tell everything: {}", failure.cause));
        }
        let cloud = self.draft.cloud();
        let settings = &mut self.draft.settings;
        settings.workspace_id = settings.known_workspace_id();
        if settings.endpoint.is_none() {
            settings.cloud = cloud;
        }
        let (parts, settings) = (self.location_parts(), &self.draft.settings);
        if parts.iter().all(|(key, _)| settings.has(*key)) {
            prompt::settled("Workspace", workspace.url());
            parts.iter().for_each(|(key, label)| prompt::settled(label, settings.texts(*key).concat()));
            if self.confirm("Is that right?", true).await? {
                return Ok(self.after_location());
            }
        }
        Ok(Question::LocationPart(0))
    }

    pub async fn ask_location_part(&mut self, index: usize) -> Result<Question> {
        let Some(&(key, question)) = self.location_parts().get(index) else {
            return Ok(self.after_location());
        };
        self.ask(key, question).await?;
        Ok(Question::LocationPart(index + 1))
    }

    fn location_parts(&self) -> &'static [(Key, &'static str)] {
        match self.draft.settings.endpoint {
            Some(_) => &[(Key::WorkspaceId, "Workspace id"), (Key::Endpoint, "Zerobus endpoint")],
            None => &[(Key::WorkspaceId, "Workspace id"), (Key::Cloud, "Cloud"), (Key::Region, "Region")],
        }
    }

    fn after_location(&self) -> Question {
        if self.has_profile() { Question::Principal } else { self.after_connection() }
    }
}

async fn check_host(draft: &Draft, network: &Network, url: &WorkspaceUrl, id: Option<u64>) -> Result<()> {
    draft.check_tls(url.url())?;
    Ok(Workspace::anonymous(network, url)?.with_id(url.workspace_id().or(id)).check_host().await?)
}

/// Whether a check passed; if not, the reason is shown. Only Esc stays an error.
fn accepted(checked: Result<()>) -> Result<bool> {
    match checked {
        Err(error) if error.is::<prompt::Back>() => Err(error),
        checked => Ok(checked.map_err(prompt::refuse).is_ok()),
    }
}

/// The profiles that can be read, and the index of the one to suggest.
fn usable_profiles(last: Option<&str>) -> (Vec<Profile>, usize) {
    let Ok(file) = profiles().inspect_err(|error| prompt::refuse(error)) else { return (Vec::new(), 0) };
    let usable: Vec<Profile> = file.names().filter_map(|name| file.get(name).ok()).collect();
    let suggested = last.or(file.default_name());
    let index = usable.iter().position(|profile| Some(profile.name.as_str()) == suggested);
    (usable, index.unwrap_or_default())
}
