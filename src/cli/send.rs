//! What the commands that send rows share: signals, the set-up, connecting, and publishing the result.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Error, Result, anyhow};

use super::{Exit, say, warn};
use crate::config::{Draft, Purpose};
use crate::feed::Feed;
use crate::metrics::{Exporter, RunInfo};
use crate::problems::Problems;
use crate::report::{Document, ProgressFormat, Report, ReportPaths, Thresholds, scenario_opening};
use crate::run::{Connected, Plan, Session, Signals, StopSignal, Target};
use crate::terminal::{Terminal, publish};
use crate::wizard;

/// All that a command needs in order to send rows and report on them.
pub struct Ready {
    /// It has the settings as they are used.
    pub draft: Draft,
    pub plan: Plan,
    pub target: Target,
    pub thresholds: Thresholds,
    paths: ReportPaths,
}

/// Sets the run up and calls `send`, whose error means that no row was sent.
pub async fn run(
    mut draft: Draft,
    purpose: Purpose<'_>,
    send: impl AsyncFnOnce(&Ready, &mut Signals) -> Result<Exit>,
) -> Result<Exit> {
    purpose.adapt(&mut draft.settings);
    let (mut signals, settings) = (Signals::listen()?, &draft.settings);
    let inputs = settings.schema_file.iter().chain(&settings.like).chain(&settings.input_file);
    let baselines = [settings.baseline.as_deref(), settings.save_baseline.as_deref()];
    // Before all else, so that no old report is left to speak for a run that does not start.
    let paths =
        ReportPaths::prepare(&settings.reports, &Vec::from_iter(inputs.map(PathBuf::as_path)), baselines);
    let mut problems = Problems::default();
    let mut paths = problems.note_all(paths).unwrap_or_default();
    let exporter = settings.metrics_listen.and_then(|address| problems.note(serve_metrics(address)));
    let progress = settings.progress.unwrap_or_default();
    paths.has_json_progress = progress == ProgressFormat::Json;
    let prints_lines = settings.no_dashboard || settings.progress.is_some() || paths.takes_stdout();
    let dashboard = !prints_lines && !purpose.is_search();
    let terminal = Rc::new(Terminal { questions: !settings.non_interactive, dashboard, progress, exporter });

    let set_up = signals.race(wizard::set_up(&mut draft, purpose, problems.or(()), terminal)).await;
    let (plan, target, thresholds) = set_up.inspect_err(|error| {
        let thresholds = || draft.thresholds().unwrap_or_default();
        report_failure(error, purpose, &paths, &draft.settings.run_info(), thresholds);
    })?;
    let pairs = Vec::from_iter(draft.settings.listing().iter().map(|(key, value)| format!("{key}={value}")));
    tracing::info!("settings: {}", pairs.join("; "));
    let ready = Ready { draft, plan, target, thresholds, paths };
    let sent = send(&ready, &mut signals).await;
    ready.target.retire_streams().await;
    sent.inspect_err(|error| {
        let settings = ready.draft.settings.run_info();
        let infos =
            Vec::from_iter(ready.plan.feeds.iter().map(|feed| ready.target.describe(feed, &settings)));
        let info = ready.whole(&Vec::from_iter(&infos));
        report_failure(error, purpose, &ready.paths, &info, || ready.thresholds.clone());
    })
}

fn serve_metrics(address: SocketAddr) -> Result<Exporter> {
    let exporter = Exporter::start(address).map_err(|error| {
        anyhow!("--metrics-listen: cannot listen on {address}: {error}; choose another address")
    })?;
    say(format_args!("Metrics are at {}", exporter.url()));
    Ok(exporter)
}

impl Ready {
    /// Prepares the plan's feeds, lets `pace` change each, announces them and opens their streams.
    pub async fn connect(
        &self,
        pace: impl Fn(Feed) -> Result<Feed>,
        opening: impl Fn(&RunInfo) -> String,
    ) -> Result<Connected<'_>> {
        let session = Session::prepare(&self.plan, &self.target, &self.draft.settings.run_info()).await?;
        let session = session.repaced(pace)?;
        let infos: Vec<_> = session.infos().collect();
        for (info, own) in infos.iter().zip(self.table_thresholds()) {
            own.admit(info).map_err(|problems| problems.within(format!("table `{}`", info.name())))?;
        }
        let opening = if let [only] = infos[..] { opening(only) } else { scenario_opening(&infos) };
        self.announce(&[&self.whole(&infos)], opening)?;
        session.connect().await
    }

    /// The run that the plan's feeds make up.
    fn whole(&self, feeds: &[&RunInfo]) -> RunInfo {
        if self.draft.has_tables() { RunInfo::total(feeds) } else { feeds[0].clone() }
    }

    /// The checks that each feed has for itself alone.
    pub fn table_thresholds(&self) -> impl Iterator<Item = Thresholds> {
        self.plan.feeds.iter().map(|feed| Thresholds::without_baseline(feed.checks.clone()))
    }

    /// Says what the feeds that have signed in will write, and keeps the secret that they did so with.
    pub fn announce(&self, feeds: &[&RunInfo], opening: String) -> Result<(), Problems> {
        feeds.iter().try_for_each(|info| self.thresholds.admit(info))?;
        if !feeds.is_empty() {
            self.draft.last_run.keep_secret(&self.draft.settings).unwrap_or_else(warn);
            say(opening);
            let start_at = self.draft.settings.start_at;
            let wait =
                start_at.and_then(|start| (start - chrono::Utc::now()).to_std().ok()).unwrap_or_default();
            self.target
                .warn_of_expiry(feeds.iter().try_fold(wait, |sum, info| sum.checked_add(info.duration?)));
        }
        Ok(())
    }

    /// Publishes the result. The status is the verdict's, unless a signal cut the run short.
    pub fn publish(&self, result: &Document, cut_short_by: Option<StopSignal>) -> Exit {
        let verdict = publish(result, &self.paths).map_or_else(|error| Exit::after(&error), Exit::from);
        cut_short_by.map_or(verdict, Exit::from)
    }
}

/// Tells a CI job why nothing was sent. Bad settings are no run, and get no report; nor does a signal.
fn report_failure(
    error: &Error,
    purpose: Purpose,
    paths: &ReportPaths,
    info: &RunInfo,
    thresholds: impl FnOnce() -> Thresholds,
) {
    if error.is::<Problems>() || error.is::<StopSignal>() {
        return;
    }
    let mut report = Report::not_started(info, error);
    thresholds().judge(&mut report);
    let document = match purpose {
        Purpose::Feed | Purpose::Generate => Document::run(report),
        Purpose::Compare(_) => Document::comparison(vec![report]),
        Purpose::FindMax(_) => Document::search_not_started(report),
    };
    paths.write(&document).unwrap_or_else(warn);
}
