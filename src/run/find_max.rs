//! The capacity search: the highest rate that the target sustains.

mod hold;
mod search;
#[cfg(test)]
mod tests;

use std::pin::pin;
use std::time::Duration;

use hold::Stepper;
use search::{RateSearch, Trial};

use super::{Connected, Finished, Plan, Session, Signals, StopSignal, Target};
use crate::feed::Command;
use crate::load::Rate;
use crate::metrics::RunInfo;
use crate::report::{CLIENT_LIMIT, Collection, Document, Report, Thresholds, step_result};
use crate::units::show;

/// The confirming hold lasts this many steps.
const CONFIRMATION_STEPS: u32 = 3;

/// Searches in steps of `length`, on a feed that is externally paced up to `ceiling`.
pub async fn find_max(
    connected: Connected<'_>,
    (first, ceiling): (Option<Rate>, Rate),
    length: Duration,
    thresholds: &Thresholds,
    signals: &mut Signals,
) -> Finished<Document> {
    let ((info, metrics), console) = (connected.session.first(), &connected.session.target.console);
    let in_rows = |rate: Rate| rate.in_rows(info.row_bytes);
    let mut search = RateSearch::new(first.and_then(in_rows), in_rows(ceiling).unwrap_or_default(), length);
    let mut stepper = Stepper::new(&connected.session.control, info, metrics, thresholds);
    let control = connected.session.control.clone();
    let finished = {
        let mut running = pin!(connected.run(signals));
        tokio::select! {
            finished = &mut running => Some(finished),
            () = take_steps(&mut search, &mut stepper, length, |line| console.say(&line)) => {
                control.send(Command::Stop);
                running.await;
                None
            }
        }
    };
    let conclusion = match &finished {
        None => conclusion(&search, &stepper),
        Some(finished) => {
            stepper.steps.extend(stepper.unfinished(&finished.result[0]));
            let why = finished.result[0].first_failure().unwrap_or("the input ran out; add --loop".into());
            format!("The search ended early: {why}")
        }
    };
    let max_eps = stepper.last_at(search.confirmed).and_then(|best| match ceiling {
        Rate::BytesPerSecond(_) => best.report.actual_rate(),
        _ => Some(best.rate),
    });
    let mut reports = Vec::from_iter(stepper.steps.into_iter().map(|step| step.report));
    if let (Some(finished), []) = (&finished, &reports[..]) {
        // It tells what was searched.
        reports.push(finished.result[0].clone());
        reports[0].shortfall = Some(conclusion.clone());
    }
    let cut_short_by = finished.and_then(|finished| finished.cut_short_by);
    Finished { result: Document::search(reports, max_eps, conclusion), cut_short_by }
}

/// Searches one session after another, each with its plan. One that fails gets a report too, and a signal ends
/// them all.
pub async fn find_max_of_each(
    sessions: impl ExactSizeIterator<Item = (&(Plan, RunInfo), anyhow::Result<Session<'_>>)>,
    target: &Target,
    (rates, length): ((Option<Rate>, Rate), Duration),
    thresholds: &Thresholds,
    signals: &mut Signals,
) -> Finished<Document> {
    let (mut all, mut cut_short_by, count) = (Collection::default(), None, sessions.len());
    for (number, ((plan, info), session)) in (1..).zip(sessions) {
        target.console.say(&format_args!("\n{} ({number} of {count})", plan.feeds[0].transport));
        all.reports.push(match signals.race(async { session?.connect().await }).await {
            Ok(connected) => {
                let finished = find_max(connected, rates, length, thresholds, signals).await;
                // A signal that came after this search's last step still cancels those that are to follow.
                cut_short_by = finished.cut_short_by.or(signals.received.filter(|_| number < count));
                finished.result
            }
            Err(error) => {
                cut_short_by = error.downcast_ref::<StopSignal>().copied();
                if cut_short_by.is_none() {
                    target.console.warn(&error);
                }
                Document::search_not_started(Report::not_started(
                    &target.describe(&plan.feeds[0], info),
                    &error,
                ))
            }
        });
        if cut_short_by.is_some() {
            break;
        }
    }
    Finished { result: Document::Collection(all), cut_short_by }
}

async fn take_steps(
    search: &mut RateSearch,
    stepper: &mut Stepper<'_>,
    length: Duration,
    say: impl Fn(String),
) {
    while let Some(Trial { rate, confirms }) = search.trial {
        let (verb, length) =
            if confirms { ("confirming", length * CONFIRMATION_STEPS) } else { ("holding", length) };
        let (number, shown) = (stepper.steps.len() + 1, stepper.show_rate(rate));
        say(format!("Step {number}: {verb} {shown} for {}", show::duration(length)));
        let step = stepper.hold(rate, length).await;
        say(format!("  {}", step_result(&step.report)));
        search.learn(step.report.shortfall.is_none());
    }
}

/// What set the limit, going by the lowest rate that failed twice.
fn conclusion(search: &RateSearch, stepper: &Stepper) -> String {
    let lowest = stepper.last_at(search.failed);
    let Some((lowest, why)) = lowest.and_then(|step| Some((step, step.report.shortfall.as_ref()?))) else {
        return "The ceiling set the limit, not the service. Raise --ceiling to search further.".into();
    };
    let at = format!("At {}, {why}.", stepper.show_rate(lowest.rate));
    match lowest.client_limit(stepper.last_at(search.confirmed)) {
        Some(limit) => format!("{CLIENT_LIMIT}: {}. {at}", limit.advice()),
        None => at,
    }
}
