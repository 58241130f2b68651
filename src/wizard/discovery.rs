//! Fills in what the workspace can tell about itself: its id, region and cloud.

use crate::config::{Draft, Key};
use crate::databricks::Workspace;
use crate::net::{Failure, FailureKind, Network};
use crate::run::Console;

/// Fills in what the workspace tells. What stays unknown is later listed as missing, so it fails only when the
/// workspace itself is the trouble.
pub async fn discover(draft: &mut Draft, network: &Network, console: &dyn Console) -> Result<(), Failure> {
    let Some(access) = draft.access().ok().filter(|_| !draft.discoverable().is_empty()) else {
        return Ok(());
    };
    // Whether the run could start if only the workspace answered.
    let is_only_gap = draft.discoverable() == draft.missing() && draft.check_readable().is_ok();
    if !is_only_gap && access.profile.is_none() {
        return Ok(());
    }
    let Err(failure) = async { ask_workspace(draft, &access.workspace(network)?).await }.await else {
        return Ok(());
    };
    // A profile that cannot sign in need not stop a run that lacks only the id, which is public.
    if let Ok(anonymous) = Workspace::anonymous(network, &access.url)
        && failure.kind == FailureKind::Refused
        && ask_workspace(draft, &anonymous).await.is_ok()
    {
        return Ok(());
    }
    if access.profile.as_ref().is_some_and(|profile| profile.sign_in.is_err())
        && draft.discoverable() != [Key::WorkspaceId]
    {
        // Making the plan will report the broken profile, together with any other problem.
        return Ok(());
    }
    let is_down = failure.is_transient()
        || matches!(failure.kind, FailureKind::Untrusted | FailureKind::Unauthenticated);
    if is_down && is_only_gap && (access.profile.is_some() || draft.settings.endpoint.is_some()) {
        return Err(failure);
    }
    console.warn(&format_args!("cannot ask the workspace for its id or region: {failure}"));
    Ok(())
}

/// Asks only for what is missing, and keeps what it found before a failure.
pub async fn ask_workspace(draft: &mut Draft, workspace: &Workspace) -> Result<(), Failure> {
    let wanted = draft.discoverable();
    if wanted.contains(&Key::WorkspaceId) {
        draft.settings.workspace_id = Some(workspace.workspace_id().await?);
    }
    if wanted.contains(&Key::Region) || wanted.contains(&Key::Cloud) {
        let location = workspace.location().await?;
        draft.settings.cloud = draft.cloud().or(location.cloud);
        draft.settings.region.get_or_insert(location.region);
    }
    Ok(())
}
