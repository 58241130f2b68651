//! From merged settings to a plan whose principal, table and warehouse are there.

use anyhow::Result;

use super::{provision, warehouse, warn};
use crate::config::{Draft, Key, Plan, Purpose, wizard};
use crate::databricks::{Failure, FailureKind, Network};

/// Discovers, asks and provisions as far as the settings call for it. The plan has its credentials.
pub async fn plan(mut draft: Draft, purpose: Purpose, network: &Network) -> Result<Plan> {
    let was_set_up = complete(&mut draft, network).await?;
    let mut plan = draft.plan(purpose)?;
    wizard::confirm_filling(&plan).await?;
    // First, so that nothing is created when there turns out to be no warehouse.
    warehouse::choose(&mut plan, network).await?;
    provision::run(&mut plan, network).await?;

    if was_set_up {
        let mut answers = plan.settings.clone();
        answers.seed = draft.settings.seed;
        answers.clear(&[Key::CreateSp, Key::SpDisplayName, Key::CreateTable]);
        wizard::offer_to_keep(answers).await?;
    }
    Ok(plan)
}

/// Returns whether the user was led through a whole setup.
async fn complete(draft: &mut Draft, network: &Network) -> Result<bool> {
    let (may_ask, interactive) = (draft.settings.may_ask(), draft.settings.interactive);
    if interactive && !may_ask {
        warn("--interactive needs a terminal, so nothing is asked");
    }
    if may_ask && (interactive || !draft.missing().is_empty()) {
        return wizard::run(draft, network).await;
    }
    discover(draft, network).await?;
    Ok(false)
}

/// What stays unknown is listed with the other missing settings, unless the workspace itself is the trouble.
pub async fn discover(draft: &mut Draft, network: &Network) -> Result<(), Failure> {
    let Some(access) = draft.access().ok().filter(|_| !draft.discoverable().is_empty()) else {
        return Ok(());
    };
    let is_only_gap = draft.discoverable() == draft.missing() && draft.check_readable().is_ok();
    if !is_only_gap && access.profile.is_none() {
        return Ok(());
    }
    let Err(failure) = async { draft.discover(&access.workspace(network)?).await }.await else {
        return Ok(());
    };
    let is_down = failure.is_transient()
        || matches!(failure.kind, FailureKind::Untrusted | FailureKind::Unauthenticated);
    if is_down && is_only_gap && (access.profile.is_some() || draft.settings.endpoint.is_some()) {
        return Err(failure);
    }
    warn(format_args!("cannot ask the workspace for its id or region: {}", failure.cause));
    Ok(())
}
