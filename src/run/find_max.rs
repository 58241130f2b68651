//! The `find-max` command: the highest rate that the target sustains.

mod hold;
mod search;
#[cfg(test)]
mod tests;

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;

use super::session::Session;
use crate::cli::prepare::{self, Prepared};
use crate::cli::report::publish;
use crate::cli::signals::Signals;
use crate::cli::{Exit, gather_logged, warn};
use crate::config::{self, Flags, Key, Plan, Purpose};
use crate::feed::Command;
use crate::files::stdio::say;
use crate::load::Rate;
use crate::problems::Problems;
use crate::report::{Check, Report, RunSet, search_opening};
use crate::units::{parse, show};
use hold::{Step, Stepper};
use search::{RateSearch, Trial};

/// The confirming hold lasts this many steps.
const CONFIRMATION: u32 = 3;
/// The settings of a run whose course is known beforehand.
pub const REFUSED: &[Key] = &[
    Key::Duration,
    Key::Count,
    Key::Stages,
    Key::Warmup,
    Key::Shard,
    Key::StartAt,
    Key::Verify,
    Key::Baseline,
];

#[derive(clap::Args)]
pub struct Args {
    /// The highest rate to try, which bounds the bill: rows a second, or a volume such as 50MB/s
    #[arg(long, value_name = "RATE", default_value = "100k", value_parser = ceiling)]
    ceiling: Rate,
    /// How long each rate is held; the result is held three times as long
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse::positive_duration)]
    step: Duration,
    #[command(flatten)]
    flags: Flags,
}

fn ceiling(text: &str) -> Result<Rate> {
    let rate = config::rate(text)?;
    anyhow::ensure!(rate != Rate::Max, "the ceiling bounds the bill, so it must be a number");
    Ok(rate)
}

pub async fn run(args: Args) -> Result<Exit> {
    let mut draft = gather_logged(&args.flags);
    draft.settings.disable_table_latency = !draft.settings.checks.iter().any(Check::needs_table);
    let mut signals = Signals::listen()?;
    let Some(prepared) = signals.race(prepare::prepare(draft, Purpose::FindMax, &validation)).await else {
        return Ok(signals.exit());
    };
    let prepared = prepared?;
    let Prepared { plan, target, thresholds, paths } = &prepared;

    let connected = signals.race(async {
        let session = Session::prepare(plan, target).await?.externally_paced(args.ceiling)?;
        let in_rows = |rate: Rate| rate.in_rows(session.info.row_bytes);
        let (ceiling, first) =
            (in_rows(args.ceiling).unwrap_or_default(), plan.settings.eps.and_then(in_rows));
        plan.keep_secret().unwrap_or_else(warn);
        say(search_opening(&session.info, args.step));
        let stepper = Stepper::new(&session.control, &session.info, &session.metrics, thresholds);
        anyhow::Ok(
            session
                .connect(false)
                .await?
                .map(|connected| (connected, stepper, RateSearch::new(first, ceiling, args.step))),
        )
    });
    let connected =
        connected.await.transpose().inspect_err(|error| prepared.report_failure(Purpose::FindMax, error))?;
    let Some((connected, mut stepper, mut search)) = connected.flatten() else {
        return Ok(signals.exit());
    };

    let mut steps = Vec::new();
    let finished = {
        let mut running = pin!(connected.run(&mut signals));
        tokio::select! {
            finished = &mut running => Some(finished),
            () = take_steps(&mut search, &mut stepper, args.step, &mut steps, say) => {
                stepper.control.send(Command::Stop);
                running.await;
                None
            }
        }
    };
    let conclusion = match &finished {
        None => conclusion(&search, &stepper, &steps),
        Some(finished) => {
            steps.extend(stepper.unfinished(&finished.report));
            let why = finished.report.first_failure().unwrap_or("the input ran out; add --loop".into());
            format!("The search ended early: {why}")
        }
    };
    let max_eps = best_step(&search, &steps).and_then(|best| match args.ceiling {
        Rate::BytesPerSecond(_) => best.report.actual_rate(),
        _ => Some(best.rate),
    });
    let reports: Vec<Report> = steps.into_iter().map(|step| step.report).collect();
    let found = RunSet::search(reports, max_eps, conclusion);
    let verdict = publish(&found, paths).unwrap_or_else(|error| Exit::after(&error));
    Ok(if finished.is_some_and(|finished| finished.cut_short) { signals.exit() } else { verdict })
}

fn validation(plan: &Plan) -> Problems {
    let mut problems: Problems = (REFUSED.iter().filter(|key| plan.settings.has(**key)))
        .map(|key| format!("{key} does not go with find-max, whose run is set by --step and --ceiling"))
        .collect();
    for check in plan.output.checks.iter().filter(|check| check.needs_table()) {
        problems.push(format!("check `{check}` cannot be measured for a single step of find-max"));
    }
    problems.0.extend(prepare::unsupported_shapes(plan).0);
    problems
}

async fn take_steps(
    search: &mut RateSearch,
    stepper: &mut Stepper<'_>,
    length: Duration,
    steps: &mut Vec<Step>,
    say: impl Fn(String),
) {
    while let Some(Trial { rate, confirms }) = search.trial() {
        let (verb, length) =
            if confirms { ("confirming", length * CONFIRMATION) } else { ("holding", length) };
        say(format!(
            "Step {}: {verb} {} for {}",
            steps.len() + 1,
            stepper.show_rate(rate),
            show::duration(length)
        ));
        let step = stepper.hold(rate, length).await;
        say(step.report.shortfall.as_ref().map_or("  passed".into(), |why| format!("  failed: {why}")));
        search.learn(step.report.shortfall.is_none());
        steps.push(step);
    }
}

fn best_step<'a>(search: &RateSearch, steps: &'a [Step]) -> Option<&'a Step> {
    steps.iter().rfind(|step| Some(step.rate) == search.confirmed())
}

/// What set the limit, going by the lowest rate that failed twice.
fn conclusion(search: &RateSearch, stepper: &Stepper, steps: &[Step]) -> String {
    let lowest = steps.iter().rfind(|step| Some(step.rate) == search.failed());
    let Some((lowest, why)) = lowest.and_then(|step| Some((step, step.report.shortfall.as_ref()?))) else {
        return "The ceiling set the limit, not the service. Raise --ceiling to search further.".into();
    };
    let at = format!("At {}, {why}.", stepper.show_rate(lowest.rate));
    match lowest.client_limit(best_step(search, steps)) {
        Some(limit) => format!("This client set the limit, not the service: {}. {at}", limit.advice()),
        None => at,
    }
}
