//! Resolves who signs in: the identity that feeds, and the one that administers the workspace.

use anyhow::{Error, Result, ensure};

use super::layer::Layer;
use super::{Draft, profiles};
use crate::databricks::{AuthType, Credentials, Profile, SecretStore, SignInKeys};

impl Draft {
    /// The feeding identity: as `auth_type` says; else a secret, given or stored; else the profile's own; else a JWT.
    pub fn credentials(&self) -> Result<Option<Credentials>> {
        let settings = &self.settings;
        let federated = |auth_type| self.feeding_keys().credentials(auth_type).map_err(Error::msg);
        if let Some(stated) = settings.auth_type.filter(|it| it.is_federated()) {
            ensure!(
                self.are_variables_ours(),
                "--auth-type would send the environment's JWT to this workspace, but DATABRICKS_HOST or \
                 DATABRICKS_WORKSPACE_ID names another; unset that variable, or make it agree"
            );
            return federated(stated).map(Some);
        }
        if let Some(client_id) = &settings.client_id {
            let secret = match (&settings.client_secret, &settings.workspace_url) {
                (None, Some(workspace)) => SecretStore::open()?.get(workspace, client_id)?,
                (given, _) => given.clone(),
            };
            if let Some(secret) = secret {
                return Ok(Some(Credentials::with_secret(client_id, secret)));
            }
        } else if settings.client_secret.is_some() {
            // Its client id was forgotten, which is no reason to feed as someone else.
            return Ok(None);
        }
        let profile = self.named_profile().ok().flatten();
        let is_wanted = |own: &&Credentials| {
            settings.client_id.is_none() || settings.client_id.as_deref() == own.client_id()
        };
        if let Some(own) = profile.as_ref().and_then(Profile::credentials).filter(is_wanted) {
            return Ok(Some(own.clone()));
        }
        let may_imply = settings.auth_type != Some(AuthType::OauthM2m) && self.are_variables_ours();
        let implied = self.feeding_keys().feeding_auth_type().filter(|it| may_imply && it.is_federated());
        implied.map(federated).transpose()
    }

    /// The identity for administration and SQL, if that is not left to the feeding one.
    pub fn profile(&self) -> Result<Option<Profile>> {
        Ok(self.named_profile()?.or_else(|| self.environment_profile()))
    }

    /// The profile of the settings, provided that it is for the workspace that they name.
    fn named_profile(&self) -> Result<Option<Profile>> {
        let Some(name) = &self.settings.profile else { return Ok(None) };
        let profile = profiles()?.get(name)?;
        ensure!(
            !Layer::profile(&profile).names_another_workspace(&self.as_layer()),
            "profile `{name}` is for {}, but the other settings name another workspace",
            profile.host
        );
        Ok(Some(profile))
    }

    /// What Databricks' variables sign in as. One that can feed counts only where another is to be created.
    pub(super) fn environment_profile(&self) -> Option<Profile> {
        let (settings, keys) = (&self.settings, SignInKeys::of_environment());
        let host = settings.workspace_url.as_ref().filter(|_| self.are_variables_ours())?;
        let auth_type = settings.auth_type.or(keys.workspace_auth_type()).or(keys.feeding_auth_type())?;
        (settings.create_sp || !auth_type.can_feed())
            .then(|| Profile::unnamed(host, keys.sign_in(auth_type, host)))
    }

    fn feeding_keys(&self) -> SignInKeys {
        SignInKeys::of_environment().with_client_id(self.settings.client_id.clone())
    }

    /// Whether the environment's credentials are for the workspace of the settings, as far as it says.
    fn are_variables_ours(&self) -> bool {
        !Layer::databricks_workspace().names_another_workspace(&self.as_layer())
    }
}
