//! What the conclusions of feeds, searches and comparisons all say.

use crate::report::Report;
use crate::report::cost::MONTH;
use crate::report::headline::Headline;
use crate::units::show;

const MIN_TELLING_SECONDS: f64 = 4.5;

pub(super) fn service(run: &Report) -> &'static str {
    if run.workload.emulator { "The emulator" } else { "Zerobus" }
}

/// `, with 99% of rows durable within 180 ms`, in the slowest of these runs. It is empty if that is not known.
pub(super) fn with_latency(headlines: &[Headline]) -> String {
    let slowest = |figure: &dyn Fn(&Headline) -> Option<f64>| {
        let figures: Option<Vec<_>> = headlines.iter().map(figure).collect();
        figures?.into_iter().reduce(f64::max).map(show::latency)
    };
    let Some(durable) = slowest(&|it| Some(it.latency()?.p99)) else { return String::new() };
    // Below zero, the figure says more about the clocks than about the table.
    let queryable = slowest(&|it| Some(it.run.table_latency_seconds?.p99 * 1000.0).filter(|it| *it >= 0.0));
    let queryable = queryable.map(|time| format!(" and queryable within {time}")).unwrap_or_default();
    let is_whole = headlines.iter().all(|it| it.measured.rows.lost() == 0 && it.measured.rows.missed == 0);
    let rows = if is_whole { "rows" } else { "the acknowledged rows" };
    format!(", with 99% of {rows} durable within {durable}{queryable}")
}

/// The cost of a month at the rate that was just named, or at that of `transport`.
pub(super) fn month(headline: Headline, transport: Option<&str>) -> Option<String> {
    let cost = headline.cost_of(MONTH)?;
    let over = transport.map(|transport| format!(" over {transport}"));
    let rate = match (headline.weekly_rate(), over) {
        (Some(rate), over) => {
            format!("the daily traffic's mean of {}{}", show::rate(rate), over.unwrap_or_default())
        }
        (None, Some(over)) => format!("{}{over}", show::rate(headline.rate()?)),
        (None, None) => "that rate".to_owned(),
    };
    let (volume, price) = (show::bytes(cost.bytes), cost.brief());
    Some(format!("A month at {rate} is {volume}, and costs an estimated {price}{}.", cost.caveat()))
}

/// A caveat for runs that were over before a queue could build up.
pub(super) fn brevity<'a>(headlines: impl IntoIterator<Item = Headline<'a>>) -> Option<String> {
    let spans = headlines.into_iter().filter(|it| it.rate().is_some()).map(Headline::span);
    let longest = spans.map(|(from, until)| until - from).reduce(f64::max)?;
    (longest < MIN_TELLING_SECONDS).then(|| "So short a run does not show what can be kept up.".to_owned())
}
