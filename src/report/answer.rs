//! The conclusion that a report opens with, in sentences for a reader who will not look at the figures.

use serde::Serialize;

use super::cost::MONTH;
use super::estimate::Estimate;
use super::headline::Headline;
use super::search::SearchReport;
use super::standings::{Contest, Entry, Ranking, Standings};
use super::verdict::Finding;
use super::{Report, Verdict};
use crate::metrics::Outcome;
use crate::text::{excerpt, in_words, printable};
use crate::units::show;

/// The rest of a cause is in the tables.
const MAX_CAUSE_LENGTH: usize = 200;
/// More leaders than this are told by who is not among them.
const MAX_NAMED: usize = 3;

#[derive(Default, Serialize)]
pub(super) struct Answer {
    pub text: String,
    cheapest: Vec<String>,
    quickest: Vec<String>,
    highest: Vec<String>,
    pub costs: Vec<Estimate>,
}

impl Answer {
    pub fn of_feed(run: &Report) -> Self {
        let headline = Headline::of(run);
        let mut sentences = Vec::from_iter(trouble(run));
        sentences.extend(achievement(headline));
        sentences.extend(headline.rate_not_held().map(|it| format!("It did not hold {}.", show::rate(it))));
        sentences.extend(latency(&[headline], ""));
        sentences.extend(month(headline));
        Self::new(&sentences, Vec::from_iter(Estimate::of(&run.workload.transport, headline)))
    }

    pub fn of_search(search: &SearchReport) -> Self {
        let Some((rate, step)) = search.max_eps.zip(search.confirmed()) else {
            return Self::new(
                &["No sustained rate was found.".to_owned(), sentence(&search.conclusion)],
                vec![],
            );
        };
        let (headline, transport) = (Headline::of(step), &step.workload.transport);
        let bound = if search.is_at_ceiling() || search.is_client_limited() { "at least" } else { "up to" };
        let mut sentences =
            vec![format!("{} sustained {bound} {} over {transport}.", service(step), show::rate(rate))];
        sentences.extend(latency(&[headline], "At that rate, "));
        sentences.extend(month(headline));
        sentences.push(sentence(&search.conclusion));
        Self::new(&sentences, Vec::from_iter(Estimate::of(transport, headline)))
    }

    pub fn of_standings(standings: &Standings) -> Self {
        let mut sentences = match (&Vec::from_iter(standings.ranked())[..], standings.contest) {
            ([], _) => vec!["No transport could be ranked.".to_owned()],
            (ranked, Contest::SameRate(rate)) => at_same_rate(standings, ranked, rate),
            (ranked, _) => at_own_rates(standings, ranked),
        };
        sentences.extend(exceptions(standings));
        let names =
            |ranking: &Ranking| standings.names(&ranking.leaders).into_iter().map(printable).collect();
        Self {
            cheapest: names(&standings.cheapest),
            quickest: names(&standings.quickest),
            highest: names(&standings.highest),
            ..Self::new(&sentences, standings.estimates())
        }
    }

    fn new(sentences: &[String], costs: Vec<Estimate>) -> Self {
        Self { text: printable(&sentences.join(" ")), costs, ..Self::default() }
    }
}

fn service(run: &Report) -> &'static str {
    if run.workload.emulator { "The emulator" } else { "Zerobus" }
}

fn sentence(text: &str) -> String {
    format!("{}.", excerpt(text.trim_end_matches('.'), MAX_CAUSE_LENGTH))
}

/// What went wrong comes first, so that no good figure hides it.
fn trouble(run: &Report) -> Option<String> {
    let lost = run.rows.lost();
    Some(match (&run.failure, run.outcome) {
        (Some(failure), _) => format!("The run failed: {}", sentence(&failure.cause)),
        (None, _) if let Some(stop) = &run.stopped_by => {
            sentence(&stop.to_string())
        }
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
    Some(match headline.figures.eps.target {
        None => format!("At full speed, {} took {rate} {over}{limit}.", service.replace("The", "the")),
        Some(target) if !headline.has_kept_up() => format!(
            "The run fell short of {}{} {over}: it reached {rate}{limit}.",
            if headline.is_mean() { "its mean of " } else { "" },
            show::rate(target)
        ),
        _ if headline.is_mean() => format!("{service} kept up {over} for {time}, at a mean of {rate}."),
        _ => format!("{service} sustained {rate} {over} for {time}."),
    })
}

/// How soon rows were durable and queryable, in the slowest of these runs.
fn latency(headlines: &[Headline], opening: &str) -> Option<String> {
    let slowest = |figure: &dyn Fn(&Headline) -> Option<f64>| {
        let figures: Option<Vec<_>> = headlines.iter().map(figure).collect();
        figures?.into_iter().reduce(f64::max).map(show::latency)
    };
    let durable = slowest(&|it| Some(it.latency()?.p99))?;
    // Below zero, the figure says more about the clocks than about the table.
    let queryable = slowest(&|it| Some(it.run.table_latency_seconds?.p99 * 1000.0).filter(|it| *it >= 0.0));
    let queryable = queryable.map(|time| format!(" and queryable within {time}")).unwrap_or_default();
    let is_whole = headlines.iter().all(|it| it.measured.rows.lost() == 0 && it.measured.rows.missed == 0);
    let rows = if is_whole { "rows" } else { "the acknowledged rows" };
    Some(format!("{opening}99% of {rows} were durable within {durable}{queryable}."))
}

fn month(headline: Headline) -> Option<String> {
    let cost = headline.cost_of(MONTH)?;
    let (rate, volume) = (show::rate(headline.rate()?), show::bytes(cost.bytes));
    Some(match cost.dbus {
        Some(_) => format!("A month at {rate} is {volume}, and costs an estimated {}.", cost.brief()),
        None => format!("A month at {rate} is {volume}, for which no price is published."),
    })
}

fn at_same_rate(standings: &Standings, ranked: &[&Entry], rate: f64) -> Vec<String> {
    let headlines = Vec::from_iter(ranked.iter().map(|entry| entry.headline));
    let (service, rate) = (service(headlines[0].run), show::rate(rate));
    let mean = if headlines[0].is_mean() { "a mean of " } else { "" };
    let mut sentences = vec![format!("{service} sustained {mean}{rate} over {}.", field(standings, ranked))];
    sentences.extend(latency(&headlines, if ranked.len() > 1 { "Over each, " } else { "" }));
    let cost = |index: usize| standings.entries[index].headline.cost_of(MONTH);
    sentences.extend(match (standings.cheapest.leaders.first(), &standings.cheapest.field[..]) {
        (Some(&best), _) => cost(best).zip(saving(standings)).map(|(cost, saving)| {
            let from = if standings.cheapest.leaders.len() > 1 { "from" } else { "at" };
            let cheapest = verdict(standings, &standings.cheapest, "cheapest");
            format!("{cheapest}, {from} an estimated {} a month, {saving}.", cost.brief())
        }),
        _ if ranked.len() == 1 => month(headlines[0]),
        (None, []) => Some("No price is published for them.".to_owned()),
        (None, field) => {
            let mut costs = Vec::from_iter(field.iter().filter_map(|index| cost(*index)));
            costs.sort_by(|a, b| a.dbus.unwrap_or_default().total_cmp(&b.dbus.unwrap_or_default()));
            let range = range(costs.iter().map(|cost| cost.brief()).collect());
            let tie = if field.len() > 1 { ", and none is clearly the cheapest" } else { "" };
            Some(format!("A month costs an estimated {range}{tie}."))
        }
    });
    let median = |index: usize| standings.entries[index].headline.latency().map(|it| show::latency(it.p50));
    let quickest = &standings.quickest;
    sentences.extend(match against(standings, quickest, &median) {
        Some(medians) => {
            Some(format!("{}, with a median of {medians}.", verdict(standings, quickest, "quickest")))
        }
        None if ranked.len() == 1 => None,
        None if quickest.field.is_empty() => Some("The runs were too short to name a quickest.".to_owned()),
        None => Some("None is clearly the quickest.".to_owned()),
    });
    sentences
}

fn at_own_rates(standings: &Standings, ranked: &[&Entry]) -> Vec<String> {
    let (highest, service) = (&standings.highest, service(ranked[0].headline.run));
    let is_search = standings.contest == Contest::Searches;
    let mut sentences = Vec::new();
    if let Some(target) = ranked[0].headline.figures.eps.target.filter(|_| !is_search) {
        sentences.push(format!("No transport sustained {}.", show::rate(target)));
    }
    let mut rates = Vec::from_iter(ranked.iter().filter_map(|entry| entry.headline.rate()));
    rates.sort_by(f64::total_cmp);
    let rates = range(rates.into_iter().map(show::number).collect());
    let verb = if is_search { "sustained" } else { "took" };
    sentences.push(format!("{service} {verb} {rates} rows/s over {}.", field(standings, ranked)));
    let rate = |index: usize| standings.entries[index].headline.rate().map(show::rate);
    sentences.extend(match against(standings, highest, &rate) {
        Some(rates) => Some(format!("{}, at {rates}.", verdict(standings, highest, "highest"))),
        None if ranked.len() == 1 => None,
        None if highest.field.is_empty() => Some("The runs were too short to name a highest.".to_owned()),
        None => Some("None is clearly the highest.".to_owned()),
    });
    let example = highest.leaders.first().map_or(ranked[0], |index| &standings.entries[*index]);
    sentences.extend(latency(&[example.headline], &format!("Over {}, ", example.name)));
    sentences.extend(month(example.headline));
    let cheapest = verdict(standings, &standings.cheapest, "cheapest");
    sentences.extend(saving(standings).map(|saving| format!("{cheapest} for each row, {saving}.")));
    let at_ceiling = Vec::from_iter(ranked.iter().copied().filter(|entry| entry.is_at_ceiling));
    let by_client = Vec::from_iter(ranked.iter().copied().filter(|entry| entry.is_client_limited));
    for (limit, limited) in [("The ceiling", at_ceiling), ("This client", by_client)] {
        if !limited.is_empty() {
            sentences
                .push(format!("{limit}, not the service, set the limit for {}.", field(standings, &limited)));
        }
    }
    sentences
}

/// The transports that are not ranked, have no price or failed a check, by their reason.
fn exceptions(standings: &Standings) -> Vec<String> {
    let reason = |(index, entry): (usize, &Entry)| match entry.excuse {
        Some(excuse) => Some(excuse),
        None if entry.headline.run.verdict() != Verdict::Passed => Some("failed a check"),
        None if standings.cheapest.field.is_empty() || standings.cheapest.field.contains(&index) => None,
        None => Some("cannot be ranked by cost, since no price is published"),
    };
    let reasons = Vec::from_iter(standings.entries.iter().enumerate().map(reason));
    let first_mentions = reasons.iter().enumerate().filter(|(index, it)| !reasons[..*index].contains(it));
    let sentence = |(_, reason): (usize, &Option<&str>)| {
        let indexes = Vec::from_iter((0..reasons.len()).filter(|index| reasons[*index] == *reason));
        Some(format!("{} {}.", in_words(&standings.names(&indexes)), (*reason)?))
    };
    first_mentions.filter_map(sentence).collect()
}

/// `all 4 transports`, or the names of some.
fn field(standings: &Standings, some: &[&Entry]) -> String {
    match (some.len(), standings.entries.len()) {
        (count @ 3.., all) if count == all => format!("all {all} transports"),
        (count, all) if count > MAX_NAMED => format!("{count} of {all} transports"),
        _ => in_words(&Vec::from_iter(some.iter().map(|entry| entry.name.as_str()))),
    }
}

/// `grpc-proto is the cheapest`.
fn verdict(standings: &Standings, ranking: &Ranking, superlative: &str) -> String {
    let others = Vec::from_iter(ranking.field.iter().copied().filter(|it| !ranking.leaders.contains(it)));
    let is_everyone = ranking.field.len() == standings.entries.len();
    match &standings.names(&ranking.leaders)[..] {
        [only] => format!("{only} is the {superlative}"),
        names if names.len() > MAX_NAMED.max(others.len()) && is_everyone => {
            format!("All but {} are the {superlative}", in_words(&standings.names(&others)))
        }
        names => format!("{} are the {superlative}", in_words(names)),
    }
}

/// `20 ms against 70 ms for arrow`, if the ranking has leaders.
fn against(
    standings: &Standings,
    ranking: &Ranking,
    figure: &dyn Fn(usize) -> Option<String>,
) -> Option<String> {
    let (best, beaten) = (*ranking.leaders.first()?, ranking.beaten()?);
    Some(format!("{} against {} for {}", figure(best)?, figure(beaten)?, standings.entries[beaten].name))
}

/// `60% less than grpc-json`, if some are the cheapest.
fn saving(standings: &Standings) -> Option<String> {
    let (best, beaten) = (*standings.cheapest.leaders.first()?, standings.cheapest.beaten()?);
    let dbus = |index: usize| standings.entries[index].headline.row_cost()?.dbus;
    let percent = (1.0 - dbus(best)? / dbus(beaten)?) * 100.0;
    let up_to = if standings.cheapest.leaders.len() > 1 { "up to " } else { "" };
    Some(format!("{up_to}{percent:.0}% less than {}", standings.entries[beaten].name))
}

/// `3 to 5` from figures in rising order, or `3` if they read the same.
fn range(figures: Vec<String>) -> String {
    match &figures[..] {
        [low, .., high] if low != high => format!("{low} to {high}"),
        figures => figures.first().cloned().unwrap_or_default(),
    }
}
