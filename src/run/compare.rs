//! The `compare` command: the same rows over each transport in turn.

use std::time::Duration;

use anyhow::Result;

use super::session::{Finished, Session, not_started};
use super::target::Target;
use crate::cli::prepare::{self, Prepared};
use crate::cli::report::publish;
use crate::cli::signals::Signals;
use crate::cli::{Exit, gather_logged, warn};
use crate::config::{self, Flags, Key, Plan, Purpose};
use crate::files::stdio::say;
use crate::load::Rate;
use crate::metrics::RunInfo;
use crate::net::Failure;
use crate::problems::Problems;
use crate::report::{Report, RunSet, comparison_opening};
use crate::transport::{Carries, Compression, TRANSPORTS, Transport};

const WARMUP: Duration = Duration::from_secs(5);
const MEASURED: Duration = Duration::from_secs(30);
/// The settings that `--transports` takes the place of.
pub const IGNORED: &[Key] = &[Key::Transport, Key::GrpcFormat];

#[derive(clap::Args)]
pub struct Args {
    /// The transports to compare, in this order
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = config::transport,
          default_values_t = TRANSPORTS.iter().copied().filter(|transport| transport.carries == Carries::Rows))]
    transports: Vec<Transport>,
    #[command(flatten)]
    flags: Flags,
}

pub async fn run(Args { transports, flags }: Args) -> Result<Exit> {
    let mut draft = gather_logged(&flags);
    for key in IGNORED.iter().filter(|key| flags.has(**key)) {
        warn(format_args!("compare does not go by {}; choose with --transports", key.flag()));
    }
    // The schema is resolved for the rows, unless there is nothing but telemetry.
    draft
        .settings
        .use_transport(transports.iter().copied().min_by_key(|kind| kind.carries == Carries::Telemetry));
    let mut signals = Signals::listen()?;
    let validation = |plan: &Plan| validation(plan, &transports);
    let Some(prepared) = signals.race(prepare::prepare(draft, Purpose::Compare, &validation)).await else {
        return Ok(signals.exit());
    };
    let Prepared { plan, target, thresholds, paths } = &prepared?;

    let plans = plans(plan, &transports);
    let Some(sessions) = signals.race(sessions(&plans, target)).await else { return Ok(signals.exit()) };
    let sessions = at_one_rate(sessions?);
    sessions.iter().flatten().try_for_each(|session| session.check_against(thresholds))?;
    let ready: Vec<&RunInfo> = sessions.iter().flatten().map(|session| &session.info).collect();
    if !ready.is_empty() {
        plan.keep_secret().unwrap_or_else(warn);
        say(comparison_opening(&ready));
    }

    let (mut runs, mut interrupted) = (Vec::<Report>::new(), false);
    let mut left_behind: Option<String> = None;
    for (plan, session) in plans.iter().zip(sessions) {
        say(format_args!("\n{} ({} of {})", plan.transport, runs.len() + 1, plans.len()));
        let connected = signals.race(async {
            // A volume would be another number of rows on each transport, so what it came to on the first holds.
            let rows = runs
                .iter()
                .find_map(Report::target_rate)
                .filter(|rows| *rows > 0.0 && plan.load.volume_rate().is_some());
            let session = match rows {
                Some(rows) => session?.at_rate(Rate::RowsPerSecond(rows))?,
                None => session?,
            };
            let metrics = session.metrics.clone();
            anyhow::Ok(
                session
                    .connect(plan.output.dashboard && !paths.takes_stdout())
                    .await?
                    .map(|it| (it, metrics)),
            )
        });
        let mut report = match connected.await.transpose().map(Option::flatten) {
            Ok(Some((connected, metrics))) => {
                let Finished { mut report, cut_short } = connected.run(&mut signals).await;
                // A signal that came after this run's last ack still stands for those that are to follow.
                interrupted = cut_short || signals.received.is_some() && runs.len() + 1 < plans.len();
                report.deviation = report.deviation.or(left_behind.take());
                left_behind = (metrics.recorder().live().has_left_rows_behind).then(|| {
                    format!("the service may still have been working on rows of {}", plan.transport)
                });
                report
            }
            Ok(None) => {
                interrupted = true;
                not_started(plan, target, &anyhow::anyhow!("it was interrupted before its first row"))
            }
            Err(error) => {
                warn(&error);
                not_started(plan, target, &error)
            }
        };
        thresholds.judge(&mut report);
        runs.push(report);
        if interrupted {
            break;
        }
    }
    let verdict = publish(&RunSet::comparison(runs), paths).unwrap_or_else(|error| Exit::after(&error));
    Ok(if interrupted { signals.exit() } else { verdict })
}

fn validation(plan: &Plan, transports: &[Transport]) -> Problems {
    let mut problems = Problems::default();
    if let Some(input) = &plan.data.input {
        if input.reads_stdin() {
            problems.push(format!(
                "compare reads {} once for each transport, so it needs a file",
                Key::InputFile
            ));
        }
        if transports.iter().any(|transport| transport.carries == Carries::Telemetry) {
            problems.push(format!("otlp sends telemetry of its own, and cannot replay {}", Key::InputFile));
        }
    }
    if !transports.iter().any(|transport| transport.supports(plan.compression)) {
        problems.push(format!("{} suits none of these transports", Key::Compression));
    }
    problems
}

/// A session for each plan, or why it has none. Input that suits no transport is an error of the command.
async fn sessions<'a>(plans: &'a [Plan], target: &'a Target) -> Result<Vec<Result<Session<'a>>>> {
    let mut sessions: Vec<Result<Session>> = Vec::new();
    for plan in plans {
        // All sign in at one workspace, so one that does not answer is waited for once.
        let mut failures =
            sessions.iter().filter_map(|earlier| earlier.as_ref().err()?.downcast_ref::<Failure>());
        sessions.push(match failures.find(|failure| failure.is_transient()).cloned() {
            Some(outage) => Err(outage.into()),
            None => Session::prepare(plan, target).await,
        });
    }
    if sessions.iter().all(|session| session.as_ref().is_err_and(|error| error.is::<Problems>())) {
        return sessions.into_iter().map(|session| session.map(Ok)).collect();
    }
    Ok(sessions)
}

/// For the estimate of what will be written: the rows of a volume are those of the first transport.
fn at_one_rate(sessions: Vec<Result<Session>>) -> Vec<Result<Session>> {
    let mut rows = None;
    let convert = |session: Result<_>| {
        let session: Session = session?;
        match rows.filter(|_| session.info.volume_rate.is_some()) {
            Some(rows) => session.at_rate(Rate::RowsPerSecond(rows)),
            None => {
                rows = session.info.peak_rate;
                Ok(session)
            }
        }
    };
    sessions.into_iter().map(convert).collect()
}

fn has_default_length(plan: &Plan) -> bool {
    ![Key::Duration, Key::Count, Key::Stages].into_iter().any(|key| plan.settings.has(key))
}

/// A plan for each transport, all with the same rows.
fn plans(plan: &Plan, transports: &[Transport]) -> Vec<Plan> {
    let mut common = plan.clone();
    if has_default_length(plan) {
        // An input may be over before a warm-up is.
        let ends_by_itself = plan.data.input.as_ref().is_some_and(|input| !input.looped);
        common.load.warmup =
            plan.settings.warmup.unwrap_or(if ends_by_itself { Duration::ZERO } else { WARMUP });
        common.load.is_duration_optional = true;
        common.load.duration = Some(common.load.warmup + MEASURED);
    }
    let plan_for = |(index, &transport): (usize, &Transport)| {
        let compression =
            if transport.supports(plan.compression) { plan.compression } else { Compression::None };
        let mut plan = common.clone();
        (plan.transport, plan.compression) = (transport, compression);
        plan.settings.use_transport(Some(transport));
        plan.load.is_followed = index + 1 < transports.len();
        plan
    };
    transports.iter().enumerate().map(plan_for).collect()
}
