//! Where the rows go: the emulator, or a workspace and its Zerobus endpoint.

use anyhow::{Context, Result};

use super::Wizard;
use crate::config::{Key, profiles};
use crate::databricks::{FailureKind, Profile, Workspace, WorkspaceUrl};
use crate::prompt;

impl Wizard<'_> {
    pub(super) async fn choose_target(&mut self) -> Result<()> {
        let is_open = self.draft.missing().iter().any(|key| matches!(key, Key::WorkspaceUrl | Key::Profile));
        let settings = &mut self.draft.settings;
        if settings.local || !(is_open || self.asks_all) {
            return Ok(());
        }
        let names_a_target = Key::CONNECTION.iter().any(|key| settings.has(*key));
        let targets = [
            ("The built-in emulator", "no account needed; nothing leaves this machine"),
            ("A Databricks workspace", "real rows in a real table, billed by volume"),
        ];
        let default = usize::from(names_a_target || settings.create_sp || settings.create_table);
        if prompt::choose("Where should the rows go?", targets, default).await? == 0 {
            settings.local = true;
            settings.clear(Key::CONNECTION);
            settings.clear(&[Key::CreateSp, Key::CreateTable, Key::SpDisplayName]);
            return Ok(());
        }
        while let Err(refusal) = self.choose_workspace().await? {
            prompt::refuse(refusal);
        }
        Ok(())
    }

    /// The inner error is about the answer, which may be given again.
    async fn choose_workspace(&mut self) -> Result<Result<()>> {
        let (known, default) = usable_profiles(self.draft.settings.profile.as_deref());
        let typed = ("Another workspace".to_owned(), "type its URL".to_owned());
        let menu =
            known.iter().map(|profile| (profile.name.clone(), profile.host.to_string())).chain([typed]);
        let chosen =
            if known.is_empty() { 0 } else { prompt::choose("Databricks profile", menu, default).await? };
        if let Some(profile) = known.get(chosen) {
            return Ok(self.use_profile(profile).await);
        }
        if known.is_empty() {
            prompt::remark("With a profile from `databricks auth login`, most of this is done for you.");
        }
        let last = self.draft.settings.workspace_url.as_ref().map(ToString::to_string);
        let url = prompt::text("Workspace URL", last, str::parse::<WorkspaceUrl>).await?;
        Ok(self.use_address(url).await)
    }

    async fn use_profile(&mut self, profile: &Profile) -> Result<()> {
        self.draft.check_tls(&profile.host)?;
        sign_in(&Workspace::as_profile(self.network, profile)?).await?;
        self.draft.use_profile(profile);
        Ok(())
    }

    async fn use_address(&mut self, url: WorkspaceUrl) -> Result<()> {
        self.draft.check_tls(&url)?;
        Workspace::as_visitor(self.network, &url)?.probe().await?;
        self.draft.use_workspace(url);
        Ok(())
    }

    /// The workspace tells its region only to someone it knows, so the order depends on who that is.
    pub(super) async fn locate_and_identify(&mut self) -> Result<()> {
        if self.has_profile() {
            self.locate().await?;
            self.choose_identity().await
        } else {
            self.choose_identity().await?;
            self.locate().await
        }
    }

    async fn locate(&mut self) -> Result<()> {
        if self.draft.discoverable().is_empty() && !self.asks_all {
            return Ok(());
        }
        let workspace = self.workspace()?;
        sign_in(&workspace).await?;
        if let Err(failure) = self.draft.discover(&workspace).await {
            prompt::remark(format_args!("The workspace does not tell everything: {}", failure.cause));
        }
        let cloud = self.draft.cloud();
        let settings = &mut self.draft.settings;
        settings.workspace_id = settings.known_workspace_id();
        let mut questions = vec![(Key::WorkspaceId, "Workspace id")];
        if settings.endpoint.is_some() {
            questions.push((Key::Endpoint, "Zerobus endpoint"));
        } else {
            settings.cloud = cloud;
            questions.extend([(Key::Cloud, "Cloud"), (Key::Region, "Region")]);
        }

        if questions.iter().all(|(key, _)| settings.has(*key)) {
            prompt::settled("Workspace", workspace.url());
            questions.iter().for_each(|(key, label)| prompt::settled(label, settings.texts(*key).concat()));
            if prompt::confirm("Is that right?", true).await? {
                return Ok(());
            }
        }
        for (key, question) in questions {
            self.ask(key, question, None).await?;
        }
        Ok(())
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

/// Signs in, and offers the browser login to a profile whose program has no session.
pub async fn sign_in(workspace: &Workspace) -> Result<()> {
    let Err(failure) = workspace.sign_in().await else { return Ok(()) };
    let Some(login) = workspace.login().filter(|_| failure.kind == FailureKind::Unauthenticated) else {
        return Err(failure.into());
    };
    prompt::refuse(&failure.cause);
    if !prompt::confirm(&format!("Run `{login}`?"), true).await? {
        return Err(failure.into());
    }
    login.command().status().await.with_context(|| format!("cannot run `{login}`"))?;
    Ok(workspace.sign_in().await?)
}
