//! The conclusion that a report opens with, in sentences for a reader who will not look at the figures.

mod phrases;
mod transports;

use std::fmt;

use phrases::{brevity, month, service, with_latency};
use serde::Serialize;

use super::Report;
use super::estimate::Estimate;
use super::headline::Headline;
use super::search::SearchReport;
use super::standings::{Ranking, Standings};
use super::verdict::Finding;
use crate::metrics::Outcome;
use crate::text::{excerpt, printable};
use crate::units::show;

/// The rest of a cause is in the tables.
const MAX_CAUSE_LENGTH: usize = 200;

#[derive(Default, Serialize)]
pub(super) struct Answer {
    pub text: String,
    /// The small print: what set a limit, and what could not be ranked.
    pub caveats: String,
    cheapest: Vec<String>,
    quickest: Vec<String>,
    highest: Vec<String>,
    pub costs: Vec<Estimate>,
}

impl Answer {
    pub fn new(sentences: &[String], caveats: &[String]) -> Self {
        let [text, caveats] = [sentences, caveats].map(|sentences| printable(&sentences.join(" ")));
        Self { text, caveats, ..Self::default() }
    }

    pub fn of_feed(run: &Report) -> Self {
        let headline = Headline::of(run);
        let not_held = headline.stage_not_held().map(|stage| match show::rate(stage.to) {
            rate if stage.from == stage.to => format!("The stage at {rate} was not held."),
            rate => format!("The ramp to {rate} was not held."),
        });
        let sentences = [trouble(run), achievement(headline), month(headline, None), not_held];
        let costs = Vec::from_iter(Estimate::of(&run.workload.transport, headline));
        let sentences = Vec::from_iter(sentences.into_iter().flatten());
        Self { costs, ..Self::new(&sentences, brevity([headline]).as_slice()) }
    }

    pub fn of_search(search: &SearchReport) -> Self {
        let Some((rate, step)) = search.max_eps.zip(search.confirmed()) else {
            return Self::new(
                &["No sustained rate was found.".to_owned(), sentence(&search.conclusion)],
                &[],
            );
        };
        let (headline, transport) = (Headline::of(step), &step.workload.transport);
        let bound = if search.is_at_ceiling() || search.is_client_limited() { "at least" } else { "up to" };
        let (service, rate, latency) = (service(step), show::rate(rate), with_latency(&[headline]));
        let mut sentences = vec![format!("{service} sustained {bound} {rate} over {transport}{latency}.")];
        sentences.extend(month(headline, None));
        let costs = Vec::from_iter(Estimate::of(transport, headline));
        Self { costs, ..Self::new(&sentences, std::slice::from_ref(&search.conclusion)) }
    }

    pub fn of_standings(standings: &Standings) -> Self {
        let names =
            |ranking: &Ranking| standings.names(&ranking.leaders).into_iter().map(printable).collect();
        Self {
            cheapest: names(&standings.cheapest),
            quickest: names(&standings.quickest),
            highest: names(&standings.highest),
            costs: standings.estimates(),
            ..Self::new(&transports::conclusion(standings), &transports::caveats(standings))
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(format!("{} {}", self.text, self.caveats).trim_end())
    }
}

fn sentence(text: &str) -> String {
    format!("{}.", excerpt(text.trim_end_matches('.'), MAX_CAUSE_LENGTH))
}

/// What went wrong comes first, so that no good figure hides it.
fn trouble(run: &Report) -> Option<String> {
    let lost = run.rows.lost();
    Some(match (&run.failure, run.outcome) {
        (Some(failure), _) => format!("The run failed: {}", sentence(&failure.cause)),
        (None, _) if let Some(stop) = &run.stopped_by => sentence(&stop.to_string()),
        (None, Outcome::Interrupted) => "The run was interrupted.".to_owned(),
        _ if lost > 0 => {
            format!(
                "Of {}, {} failed or got no answer.",
                show::counted(run.rows.sent, "row"),
                show::count(lost)
            )
        }
        _ => {
            let Finding { name, measured, .. } = run.findings().into_iter().find(|it| !it.passed())?;
            format!("The check \"{name}\" failed: {}", sentence(&measured))
        }
    })
}

fn achievement(headline: Headline) -> Option<String> {
    let (run, (from, until)) = (headline.run, headline.span());
    let over = match run.tables.len() as u64 {
        0 | 1 => format!("over {}", run.workload.transport),
        tables => format!("into {}", show::counted(tables, "table")),
    };
    let Some(rate) = headline.rate().map(show::rate) else {
        return match run.backfill.filter(|it| it.rows.acked > 0 && run.rows.sent == 0) {
            Some(backfill) => Some(format!(
                "{} took {} of history {over} in {}.",
                service(run),
                show::counted(backfill.rows.acked, "row"),
                show::seconds(backfill.seconds)
            )),
            None if run.rows.sent == 0 => run.failure.is_none().then(|| "No row was sent.".to_owned()),
            None => Some(format!("No row was acknowledged {over} in the measured time.")),
        };
    };
    let (service, time) = (service(run), show::seconds(until - from));
    let limit =
        headline.figures.bottleneck.map(|cause| format!(" (bottleneck: {cause})")).unwrap_or_default();
    let achievement = match headline.figures.eps.target {
        None => format!("{service} took {rate} {over} at full speed{limit}"),
        Some(target) if !headline.has_kept_up() => format!(
            "The run fell short of {}{} {over}: it reached {rate}{limit}",
            if headline.is_mean() { "its mean of " } else { "" },
            show::rate(target)
        ),
        _ if headline.is_mean() => format!("{service} kept up {over} for {time}, at a mean of {rate}"),
        _ => format!("{service} sustained {rate} {over} for {time}"),
    };
    Some(format!("{achievement}{}.", with_latency(&[headline])))
}
