//! The service principal of `--create-sp`: ours from an earlier run, or a new one.

use anyhow::{Context, Result};

use crate::databricks::{Credentials, Principal, SecretStore, Workspace};
use crate::net::{FailureKind, Network};
use crate::problems::Problems;
use crate::prompt;
use crate::run::target::Changes;
use crate::run::{Console, PrincipalPlan};
use crate::text::printable;

const NAME_SETTING: &str = "sp_display_name (--sp-display-name)";

/// The principal to feed as.
pub enum Choice {
    /// One that was given, or one from an earlier run whose stored secret works.
    Ready(Credentials),
    /// One that exists, and is to get another secret.
    Existing(Principal),
    /// One to create, by its display name.
    New(String),
}

/// Settles which principal feeds, and creates nothing.
pub async fn choose(
    plan: &PrincipalPlan,
    workspace: &Workspace,
    network: &Network,
    console: &dyn Console,
) -> Result<Choice> {
    let mut name = match plan.clone() {
        PrincipalPlan::Given(credentials) => return Ok(Choice::Ready(credentials)),
        PrincipalPlan::Create(name) => name,
    };
    Principal::check_name(&name).map_err(|why| Problems::one(format!("{NAME_SETTING}: {why}")))?;
    let store = SecretStore::open()?;
    loop {
        let namesakes = workspace.principals_named(&name).await?;
        if let Some(credentials) = stored(&namesakes, &store, workspace, network).await? {
            announce(
                console,
                &format!("Using the service principal {name}"),
                credentials.client_id().unwrap_or_default(),
            );
            return Ok(Choice::Ready(credentials));
        }
        // A secret is shown only once, so none is made until it is sure to be kept.
        store.check_writable(workspace.url()).context("no secret was created")?;
        if namesakes.is_empty() {
            return Ok(Choice::New(name));
        }
        let clash =
            format!("a service principal named `{name}` exists, and no working secret of it is stored here");
        if !console.may_ask() {
            return Err(Problems::one(format!(
                "{clash}, so it may be a colleague's. Choose another {NAME_SETTING}, or give its --client-id and --client-secret"
            ))
            .into());
        }
        console.refuse(&clash);
        if let Some(ours) = ask_whose(namesakes, console).await? {
            return Ok(Choice::Existing(ours));
        }
        name = prompt::unless_back(console.ask_principal_name().await)?.unwrap_or(name);
    }
}

impl Choice {
    /// Creates the principal and its secret as far as they are missing.
    pub async fn credentials(
        self,
        workspace: &Workspace,
        changes: &Changes,
        console: &dyn Console,
    ) -> Result<Credentials> {
        let principal = match self {
            Self::Ready(credentials) => return Ok(credentials),
            Self::Existing(principal) => principal,
            Self::New(name) => {
                let created = workspace.create_principal(&name).await?;
                announce(console, &format!("Created the service principal {name}"), &created.client_id);
                created
            }
        };
        let client_secret = workspace.create_secret(&principal).await?;
        SecretStore::open()?.put(workspace.url(), &principal.client_id, &client_secret)?;
        changes.note_secret();
        console.say(&"Created a secret for it, and stored it in this user's config folder");
        Ok(Credentials::with_secret(principal.client_id, client_secret))
    }
}

/// The credentials of a namesake whose secret is stored. One that has expired or been deleted counts as none.
async fn stored(
    namesakes: &[Principal],
    store: &SecretStore,
    workspace: &Workspace,
    network: &Network,
) -> Result<Option<Credentials>> {
    for Principal { client_id, .. } in namesakes {
        let Some(client_secret) = store.get(workspace.url(), client_id)? else { continue };
        let credentials = Credentials::with_secret(client_id, client_secret);
        match Workspace::as_principal(network, workspace.url(), &credentials)?.sign_in().await {
            Err(failure) if failure.kind == FailureKind::Refused => {}
            outcome => return Ok(outcome.map(|()| Some(credentials))?),
        }
    }
    Ok(None)
}

async fn ask_whose(namesakes: Vec<Principal>, console: &dyn Console) -> Result<Option<Principal>> {
    let another = ("Create one under another name".to_owned(), "this one may be a colleague's".to_owned());
    let reuses =
        namesakes.iter().map(|it| ("Add a secret to it (5 at most)".to_owned(), it.client_id.clone()));
    let chosen = console.choose("What now?", [another].into_iter().chain(reuses).collect(), 0).await?;
    Ok(chosen.checked_sub(1).and_then(|index| namesakes.into_iter().nth(index)))
}

fn announce(console: &dyn Console, what: &str, client_id: &str) {
    let message = printable(&format!("{what}, client id {client_id}"));
    tracing::info!("{message}");
    console.say(&message);
}
