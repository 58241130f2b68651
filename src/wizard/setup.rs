//! From merged settings to a plan whose principal, table and warehouse are there.

use std::rc::Rc;

use anyhow::Result;

use super::keep::offer_to_keep;
use super::{Facts, Question, Wizard, discover};
use crate::config::{Draft, Key, Purpose};
use crate::net::Network;
use crate::problems::Problems;
use crate::prompt;
use crate::report::Thresholds;
use crate::run::{Console, Dataset, Plan, SchemaSource, TableNotCreated, Target, provision};
use crate::schema::table_name_warning;

/// Discovers, asks and provisions as far as the settings call for it, and leaves those that are used in `draft`.
/// With any `other_problems` it asks nothing, and fails with them and its own.
pub async fn set_up(
    draft: &mut Draft,
    purpose: Purpose<'_>,
    other_problems: Result<(), Problems>,
    console: Rc<dyn Console>,
) -> Result<(Plan, Target, Thresholds)> {
    let (network, interactive) = (&Network::from_environment(), draft.settings.interactive);
    if interactive && !console.may_ask() {
        console.warn(&"--interactive needs a terminal, so nothing is asked");
    }
    let asks = other_problems.is_ok() && console.may_ask() && (interactive || !draft.missing().is_empty());
    if asks {
        // Whoever is asked chooses the workspace, and may want the emulator.
        draft.drop_default_profile();
    } else {
        if let Some(profile) = draft.profile().ok().flatten().filter(|_| draft.has_default_profile()) {
            console.say(&format_args!("Using the default {profile}, for {}", profile.host));
        }
        match discover(draft, network, &*console).await {
            Err(failure) if other_problems.is_err() => console.warn(&failure),
            outcome => outcome?,
        }
    }
    let mut wizard = Wizard {
        draft,
        network,
        console: &*console,
        asks_duration: purpose == Purpose::Feed,
        asks_all: interactive,
        is_whole_setup: false,
        facts: Facts::default(),
        question: Question::Done,
        history: Vec::new(),
        answer: None,
        earlier_answer: None,
    };
    if asks {
        wizard.start()?;
    }
    let (plan, target, thresholds) = loop {
        wizard.run().await?;
        let (plan, thresholds) = validate(wizard.draft, purpose, other_problems.clone())?;
        let provisioned = async {
            confirm_tables(wizard.draft, &plan, &*console).await?;
            provision(&plan, network, &console, wizard.facts.is_catalog_agreed).await
        };
        match provisioned.await {
            Ok(target) => break (plan, target, thresholds),
            Err(error) if error.is::<prompt::Back>() => wizard.go_back(),
            Err(error) if error.is::<TableNotCreated>() && wizard.return_to_table() => prompt::refuse(error),
            Err(error) => return Err(error),
        }
    };

    let used = wizard.draft.settings_used(&plan, &target);
    if wizard.is_whole_setup {
        let mut answers = used.clone();
        answers.seed = draft.settings.seed;
        // Naming the last run's warehouse, which the user may just have declined, would start it.
        answers.warehouse_id.take_if(|_| target.warehouse_id.is_none());
        answers.clear(&[Key::PROVISIONING, &[Key::Interactive]].concat());
        offer_to_keep(answers).await?;
    }
    draft.settings = used;
    Ok((plan, target, thresholds))
}

/// Lists every problem that can be found without a connection.
fn validate(
    draft: &Draft,
    purpose: Purpose,
    other: Result<(), Problems>,
) -> Result<(Plan, Thresholds), Problems> {
    let (settings, mut problems) = (&draft.settings, Problems::default());
    let plan = problems.note_all(draft.plan(purpose));
    problems.note_all(other);
    let thresholds = plan.as_ref().and_then(|plan| {
        plan.feeds.iter().for_each(|feed| purpose.check(settings, feed, &mut problems));
        problems.note_all(draft.thresholds())
    });
    problems.or_some(plan.zip(thresholds))
}

/// Warns of a table's name, and asks once before filling a table of which only the name was given: it may hold
/// real data.
async fn confirm_tables(draft: &Draft, plan: &Plan, console: &dyn Console) -> Result<()> {
    for feed in plan.feeds.iter().filter(|_| !draft.settings.local) {
        table_name_warning(feed.dataset.name()).iter().for_each(|warning| console.warn(warning));
        if let Dataset::Table { name, schema: SchemaSource::FromTable, input: None } = &feed.dataset
            && draft.last_run.confirmed_table.as_ref() != Some(name)
            && console.may_ask()
        {
            prompt::remark("No schema is given, so the rows would follow the table's own columns.");
            if !prompt::confirm(&format!("Fill {name} with made-up rows?"), false).await? {
                return Err(Problems::one("nothing was sent; name another table with --table-name").into());
            }
        }
    }
    Ok(())
}
