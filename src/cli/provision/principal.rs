//! The service principal of `--create-sp`: ours from an earlier run, or a new one.

use anyhow::{Context, Result};

use crate::cli::say;
use crate::config::{Key, SecretStore};
use crate::databricks::{Credentials, FailureKind, Network, Principal, Workspace};
use crate::problems::Problems;
use crate::prompt;
use crate::text::printable;

pub async fn find_or_create(
    workspace: &Workspace,
    network: &Network,
    mut name: String,
    may_ask: bool,
) -> Result<Credentials> {
    Principal::check_name(&name).map_err(|why| Problems::one(format!("{}: {why}", Key::SpDisplayName)))?;
    let store = SecretStore::open()?;
    let principal = loop {
        let namesakes = workspace.principals_named(&name).await?;
        if let Some(credentials) = stored(&namesakes, &store, workspace, network).await? {
            announce(&format!("Using the service principal {name}"), &credentials.client_id);
            return Ok(credentials);
        }
        // A secret is shown only once, so none is made until it is sure to be kept.
        store.check_writable(workspace.url()).context("no secret was created")?;
        if namesakes.is_empty() {
            let created = workspace.create_principal(&name).await?;
            announce(&format!("Created the service principal {name}"), &created.client_id);
            break created;
        }
        let clash =
            format!("a service principal named `{name}` exists, and no working secret of it is stored here");
        if !may_ask {
            return Err(Problems::one(format!(
                "{clash}, so it may be a colleague's. Choose another {}, or give its --client-id and --client-secret",
                Key::SpDisplayName
            ))
            .into());
        }
        prompt::refuse(clash);
        match ask_whose(namesakes).await? {
            Some(ours) => break ours,
            None => {
                name =
                    prompt::text("Name", None, |it| Principal::check_name(it).map(|()| it.to_owned())).await?
            }
        }
    };
    let client_secret = workspace.create_secret(&principal).await?;
    store.put(workspace.url(), &principal.client_id, &client_secret)?;
    say("Created a secret for it, and stored it in this user's config folder");
    Ok(Credentials { client_id: principal.client_id, client_secret })
}

/// A stored secret that has since expired or been deleted counts as none.
async fn stored(
    namesakes: &[Principal],
    store: &SecretStore,
    workspace: &Workspace,
    network: &Network,
) -> Result<Option<Credentials>> {
    for Principal { client_id, .. } in namesakes {
        let Some(client_secret) = store.get(workspace.url(), client_id)? else { continue };
        let credentials = Credentials { client_id: client_id.clone(), client_secret };
        match Workspace::as_principal(network, workspace.url(), None, &credentials)?.sign_in().await {
            Err(failure) if failure.kind == FailureKind::Refused => {}
            outcome => return Ok(outcome.map(|()| Some(credentials))?),
        }
    }
    Ok(None)
}

async fn ask_whose(namesakes: Vec<Principal>) -> Result<Option<Principal>> {
    let another = ("Create one under another name".to_owned(), "this one may be a colleague's".to_owned());
    let reuses =
        namesakes.iter().map(|it| ("Add a secret to it (5 at most)".to_owned(), it.client_id.clone()));
    let chosen = prompt::choose("What now?", [another].into_iter().chain(reuses), 0).await?;
    Ok(chosen.checked_sub(1).and_then(|index| namesakes.into_iter().nth(index)))
}

fn announce(what: &str, client_id: &str) {
    let message = printable(&format!("{what}, client id {client_id}"));
    tracing::info!("{message}");
    say(message);
}
