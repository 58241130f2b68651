//! The conclusion about several transports: what they sustained, and which of them are ahead.

use super::phrases::{brevity, month, service, with_latency};
use crate::report::Verdict;
use crate::report::cost::{Cost, MONTH};
use crate::report::standings::{Contest, Entry, OTHER_DATA, Ranking, Standings};
use crate::text::in_words;
use crate::units::show;

/// More transports than this are counted, and not named.
const MAX_NAMED: usize = 3;

pub(super) fn conclusion(standings: &Standings) -> Vec<String> {
    let mut sentences = match (&Vec::from_iter(standings.ranked())[..], standings.contest) {
        ([], _) => vec!["No transport could be ranked.".to_owned()],
        (ranked, Contest::SameRate(rate)) => at_same_rate(standings, ranked, rate),
        (ranked, _) => at_own_rates(standings, ranked),
    };
    sentences.extend(by_reason(standings, &|_, entry| match entry.excuse {
        Some(OTHER_DATA) => None,
        None if entry.headline.run.verdict() != Verdict::Passed => Some("failed a check"),
        None if entry.headline.stage_not_held().is_some() => Some("did not hold every stage"),
        excuse => excuse,
    }));
    sentences
}

/// What limits the conclusion, though nothing went wrong.
pub(super) fn caveats(standings: &Standings) -> Vec<String> {
    let priced = &standings.cheapest.field;
    let mut sentences = by_reason(standings, &|_, entry| match entry.excuse {
        None if entry.is_at_ceiling => Some("reached the ceiling, and may take more"),
        None if entry.is_client_limited => Some("met the limit of this client, not that of the service"),
        excuse => excuse.filter(|excuse| *excuse == OTHER_DATA),
    });
    sentences.extend(by_reason(standings, &|index, entry| {
        let is_unpriced = entry.excuse.is_none() && !priced.contains(&index);
        is_unpriced.then_some(match entry.headline.run.workload.exactly_once {
            true => "cannot be ranked by cost, since no price is published for exactly-once streams",
            false => "cannot be ranked by cost, since no price is published",
        })
    }));
    let ranked = standings.ranked().filter(|_| standings.contest != Contest::Searches);
    sentences.extend(brevity(ranked.map(|entry| entry.headline)));
    sentences
}

fn at_same_rate(standings: &Standings, ranked: &[&Entry], rate: f64) -> Vec<String> {
    let headlines = Vec::from_iter(ranked.iter().map(|entry| entry.headline));
    let sustained = format!(
        "{} sustained {}{} over {}{}.",
        service(headlines[0].run),
        if headlines[0].is_mean() { "a mean of " } else { "" },
        show::rate(rate),
        field(standings, ranked),
        with_latency(&headlines)
    );
    if let [only] = headlines[..] {
        return [sustained].into_iter().chain(month(only, None)).collect();
    }
    let (cheapest, quickest) = (&standings.cheapest, &standings.quickest);
    let mut costs = Vec::from_iter(headlines.iter().filter_map(|headline| headline.cost_of(MONTH)));
    costs.retain(|cost| !cost.is_assumed || cheapest.field.len() < 2);
    costs.sort_by(|a, b| a.dbus.total_cmp(&b.dbus));
    let figures = Vec::from_iter(costs.iter().map(Cost::brief));
    let cost = match saving(standings).zip(figures.first()) {
        Some((saving, lowest)) => {
            let from = if cheapest.leaders.len() > 1 { "from" } else { "at" };
            format!(
                "{}, {from} an estimated {lowest} a month, {saving}",
                verdict(standings, cheapest, "cheapest")
            )
        }
        None => {
            let tie = if cheapest.field.len() > 1 { ", and none is clearly the cheapest" } else { "" };
            format!("A month costs an estimated {}{tie}", range(figures))
        }
    };
    let median =
        |index: usize| Some(show::latency(standings.entries[index].headline.figures.latency_ms.ack?.p50));
    let speed = match against(standings, quickest, &median) {
        Some(medians) => {
            format!("{}, with a median ack after {medians}", verdict(standings, quickest, "quickest"))
        }
        None => undecided(quickest, "quickest"),
    };
    vec![sustained, format!("{cost}; {speed}.")]
}

fn at_own_rates(standings: &Standings, ranked: &[&Entry]) -> Vec<String> {
    let (highest, is_search) = (&standings.highest, standings.contest == Contest::Searches);
    let target = ranked[0].headline.figures.eps.target.filter(|_| !is_search);
    let mut sentences =
        Vec::from_iter(target.map(|it| format!("No transport sustained {}.", show::rate(it))));
    let rate = |index: usize| standings.entries[index].headline.rate().map(show::rate);
    let example = if let Some(rates) = against(standings, highest, &rate) {
        let best = &standings.entries[highest.leaders[0]];
        let (names, latency) = (in_words(&standings.names(&highest.leaders)), with_latency(&[best.headline]));
        let verb = if is_search { "sustained" } else { "reached" };
        sentences.push(format!("{names} {verb} the highest rate, {rates}{latency}."));
        best
    } else {
        let headlines = Vec::from_iter(ranked.iter().map(|entry| entry.headline));
        let mut rates = Vec::from_iter(headlines.iter().filter_map(|headline| headline.rate()));
        rates.sort_by(f64::total_cmp);
        sentences.push(format!(
            "{} {} {} rows/s over {}{}{}.",
            service(headlines[0].run),
            if is_search { "sustained a highest rate of" } else { "took" },
            range(rates.into_iter().map(show::number).collect()),
            field(standings, ranked),
            with_latency(&headlines),
            if ranked.len() > 1 { format!("; {}", undecided(highest, "winner")) } else { String::new() },
        ));
        standings.cheapest.leaders.first().map_or(ranked[0], |index| &standings.entries[*index])
    };
    sentences.extend(month(example.headline, Some(&*example.name).filter(|_| ranked.len() > 1)));
    let cheapest = verdict(standings, &standings.cheapest, "cheapest");
    sentences.extend(saving(standings).map(|saving| format!("Row for row, {cheapest}, {saving}.")));
    sentences
}

fn undecided(ranking: &Ranking, superlative: &str) -> String {
    match ranking.field[..] {
        [] => format!("the runs were too short to name a {superlative}"),
        _ => format!("none is clearly the {superlative}"),
    }
}

/// A sentence for each reason, which begins with the transports that it applies to.
fn by_reason(standings: &Standings, reason: &dyn Fn(usize, &Entry) -> Option<&'static str>) -> Vec<String> {
    let reasons = Vec::from_iter(standings.entries.iter().enumerate().map(|(index, it)| reason(index, it)));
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
    match &standings.names(&ranking.leaders)[..] {
        [only] => format!("{only} is the {superlative}"),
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
    let dbus = |index: usize| standings.entries[index].headline.row_cost().map(|row| row.dbus);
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
