//! From merged settings to a plan whose principal, table and warehouse are there.

mod estimate;

use std::path::PathBuf;

use anyhow::{Error, Result};

use super::{log, warn};
use crate::config::{Draft, Key, Plan, Purpose, Settings};
use crate::databricks::Workspace;
use crate::metrics::RunInfo;
use crate::net::{Failure, FailureKind, Network};
use crate::problems::Problems;
use crate::prompt;
use crate::report::{Report, ReportPaths, RunSet, Thresholds};
use crate::run::provision::{Changes, TableNotCreated};
use crate::run::session::not_started;
use crate::run::target::Target;
use crate::run::{provision, warehouse};
use crate::schema::table_name_warning;
use crate::wizard::{self, Wizard};

/// All that a command needs in order to send rows and report on them.
pub struct Prepared {
    /// It has its credentials.
    pub plan: Plan,
    pub target: Target,
    pub thresholds: Thresholds,
    pub paths: ReportPaths,
}

impl Prepared {
    /// For an error between here and the first row.
    pub fn report_failure(&self, purpose: Purpose, error: &Error) {
        report_failure(
            not_started(&self.plan, &self.target, error),
            error,
            purpose,
            &self.thresholds,
            &self.paths,
        );
    }
}

/// What a command has against a plan that is valid in itself.
pub type Validation<'a> = &'a dyn Fn(&Plan) -> Problems;

/// Discovers, asks and provisions as far as the settings call for it.
pub async fn prepare(mut draft: Draft, purpose: Purpose, validation: Validation<'_>) -> Result<Prepared> {
    let settings = &draft.settings;
    let inputs = settings.baseline.iter().chain(&settings.schema_file).chain(&settings.input_file);
    let inputs: Vec<_> = inputs.map(PathBuf::as_path).collect();
    // Before all else, so that no old report is left to speak for a run that does not start.
    let paths = ReportPaths::prepare(&settings.reports, &inputs);
    let prepared = set_up(&mut draft, purpose, validation, paths.clone()).await;
    if let (Err(error), Ok(paths)) = (&prepared, &paths) {
        let settings = &draft.settings;
        let thresholds =
            Thresholds::new(settings.checks.clone(), settings.baseline.as_deref()).unwrap_or_default();
        report_failure(Report::not_started(&run_info(settings), error), error, purpose, &thresholds, paths);
    }
    prepared
}

/// Tells a CI job why nothing was sent. Bad settings are no run, and get no report.
fn report_failure(
    mut report: Report,
    error: &Error,
    purpose: Purpose,
    thresholds: &Thresholds,
    paths: &ReportPaths,
) {
    if error.is::<Problems>() {
        return;
    }
    thresholds.judge(&mut report);
    let written = match purpose {
        Purpose::Feed => paths.write(&report),
        Purpose::Compare => paths.write(&RunSet::comparison(vec![report])),
        Purpose::FindMax => {
            let conclusion =
                format!("The search could not start: {}", report.first_failure().unwrap_or_default());
            paths.write(&RunSet::search(Vec::new(), None, conclusion))
        }
    };
    written.unwrap_or_else(warn);
}

/// What is known about a run before it has a plan.
fn run_info(settings: &Settings) -> RunInfo {
    RunInfo {
        transport: settings.transport_kind().to_string(),
        table: settings.table_name.as_ref().map(ToString::to_string).unwrap_or_default(),
        emulated: settings.local,
        seed: settings.seed.unwrap_or_default(),
        settings: settings.listing(),
        ..RunInfo::default()
    }
}

async fn set_up(
    draft: &mut Draft,
    purpose: Purpose,
    validation: Validation<'_>,
    paths: Result<ReportPaths, Problems>,
) -> Result<Prepared> {
    let network = &Network::from_environment();
    let (may_ask, interactive) = (draft.settings.may_ask(), draft.settings.interactive);
    if interactive && !may_ask {
        warn("--interactive needs a terminal, so nothing is asked");
    }
    // With a report path that cannot be used, questions would be in vain.
    let asks = paths.is_ok() && may_ask && (interactive || !draft.missing().is_empty());
    if !asks {
        match discover(draft, network).await {
            Err(failure) if paths.is_err() => warn(failure),
            outcome => outcome?,
        }
    }
    // The other commands end by themselves, and state their own volume.
    let estimate = (purpose == Purpose::Feed).then_some(&estimate::cost as wizard::Estimate);
    let mut wizard = Wizard::new(draft, network, estimate);
    if asks {
        wizard.start()?;
    }
    let (plan, thresholds, paths, changes) = loop {
        wizard.run().await?;
        let (mut plan, thresholds, paths) = validate(wizard.draft(), purpose, validation, paths.clone())?;
        match provide(&mut plan, network, wizard.is_catalog_agreed()).await {
            Ok(changes) => break (plan, thresholds, paths, changes),
            Err(error) if error.is::<prompt::Back>() => wizard.go_back(),
            Err(error) if error.is::<TableNotCreated>() && wizard.return_to_table() => prompt::refuse(error),
            Err(error) => return Err(error),
        }
    };

    if wizard.is_whole_setup() {
        let mut answers = plan.settings.clone();
        answers.seed = draft.settings.seed;
        // Naming the last run's warehouse, which the user may just have declined, would start it.
        answers.warehouse_id =
            plan.connection.as_ref().and_then(|connection| connection.warehouse_id.clone());
        answers.clear(&[Key::CreateSp, Key::SpDisplayName, Key::CreateTable]);
        wizard::offer_to_keep(answers).await?;
    }
    log::record_settings(&plan.settings);
    Ok(Prepared { target: Target::of(&plan, network)?.after(changes), plan, thresholds, paths })
}

/// Asks the last questions, and then creates what the plan calls for.
async fn provide(plan: &mut Plan, network: &Network, is_catalog_agreed: bool) -> Result<Changes> {
    table_name_warning(&plan.table).filter(|_| plan.connection.is_some()).into_iter().for_each(warn);
    wizard::confirm_filling(plan).await?;
    loop {
        let before = plan.clone();
        // First, so that nothing is created when there turns out to be no warehouse.
        warehouse::choose(plan, network).await?;
        let was_asked = plan.settings.warehouse_id != before.settings.warehouse_id;
        match provision::run(plan, network, is_catalog_agreed).await {
            Err(error) if error.is::<prompt::Back>() && was_asked => *plan = before,
            outcome => return outcome,
        }
    }
}

/// For the commands that use one transport: a shape that it cannot carry.
pub fn unsupported_shapes(plan: &Plan) -> Problems {
    let protocol = plan.data.schema.as_ref().map(|schema| plan.transport.protocol(schema, plan.compression));
    protocol.and_then(Result::err).into_iter().collect()
}

/// Lists every problem that can be found without a connection.
fn validate(
    draft: &Draft,
    purpose: Purpose,
    validation: Validation<'_>,
    paths: Result<ReportPaths, Problems>,
) -> Result<(Plan, Thresholds, ReportPaths), Problems> {
    let mut problems = Problems::default();
    let plan = draft.plan(purpose).map_err(|found| problems.0.extend(found.0)).ok();
    let paths = paths.map_err(|found| problems.0.extend(found.0)).ok();
    let thresholds = plan.as_ref().and_then(|plan| {
        problems.0.extend(validation(plan).0);
        let thresholds = Thresholds::new(plan.output.checks.clone(), plan.output.baseline.as_deref());
        thresholds.map_err(|found| problems.0.extend(found.0)).ok()
    });
    problems
        .or_some(plan.zip(thresholds).zip(paths).map(|((plan, thresholds), paths)| (plan, thresholds, paths)))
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
    // A profile that cannot sign in need not stop a run that lacks only the id, which is public.
    if let Ok(anonymous) = Workspace::anonymous(network, &access.workspace_url)
        && failure.kind == FailureKind::Refused
        && draft.discover(&anonymous).await.is_ok()
    {
        return Ok(());
    }
    if access.profile.as_ref().is_some_and(|profile| profile.sign_in.is_err())
        && draft.discoverable() != [Key::WorkspaceId]
    {
        // The plan names it among the other problems.
        return Ok(());
    }
    let is_down = failure.is_transient()
        || matches!(failure.kind, FailureKind::Untrusted | FailureKind::Unauthenticated);
    if is_down && is_only_gap && (access.profile.is_some() || draft.settings.endpoint.is_some()) {
        return Err(failure);
    }
    warn(format_args!("cannot ask the workspace for its id or region: {failure}"));
    Ok(())
}
