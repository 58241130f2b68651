//! Bar charts: transports side by side, with a panel for each figure.

use maud::{Markup, html};

use super::chart::colour;
use crate::metrics::TableLatency;
use crate::report::cost::MONTH;
use crate::report::standings::{Contest, Entry, OTHER_DATA, Ranking, Standings};
use crate::text::printable;
use crate::units::show;

/// Where the rates differ, the costs of this many rows are compared.
const BILLION: f64 = 1e9;

struct Bar {
    value: f64,
    /// The end of a paler bar behind it.
    tail: Option<f64>,
    figure: String,
}

impl Bar {
    fn new(value: f64, show: fn(f64) -> String) -> Self {
        Self { value, tail: None, figure: show(value) }
    }

    fn of_latency(median: f64, p99: f64) -> Self {
        let figure = format!("{} / {}", show::latency(median), show::latency(p99));
        Self { value: median, tail: Some(p99), figure }
    }
}

struct Row<'a> {
    name: &'a str,
    class: &'static str,
    /// The word for a leader.
    tag: Option<&'a str>,
    bar: Option<Bar>,
}

pub(super) fn of_standings(standings: &Standings) -> Markup {
    let panel = |title, about, (tag, ranking): (&str, &Ranking), bar: &dyn Fn(&Entry) -> Option<Bar>| {
        let rows = standings.entries.iter().enumerate().map(|(index, entry)| Row {
            name: &entry.name,
            class: if entry.excuse.is_some() { "unranked" } else { colour(index) },
            tag: ranking.leaders.contains(&index).then_some(tag),
            // The last step of a search that found no rate stands for nothing.
            bar: bar(entry)
                .filter(|_| standings.contest != Contest::Searches || entry.headline.run.shortfall.is_none()),
        });
        draw(title, about, &Vec::from_iter(rows))
    };
    let rate = match standings.contest {
        Contest::SameRate(rate) => Some(rate),
        Contest::FullSpeed | Contest::Searches => None,
    };
    let cost = |entry: &Entry| {
        let cost = entry.headline.row_cost()?.times(rate.map_or(BILLION, |rate| rate * MONTH));
        let figure = if cost.is_assumed { format!("assumed {}", cost.brief()) } else { cost.brief() };
        Some(Bar { value: cost.dbus, tail: None, figure })
    };
    let cost_of = rate.map_or("a billion rows".to_owned(), |rate| format!("a month at {}", show::rate(rate)));
    let is_search = standings.contest == Contest::Searches;
    let (none, latency) = (("", &Ranking::default()), "median / p99");
    let rates = panel(
        if is_search { "Highest sustained rate" } else { "Rate" },
        "rows a second",
        ("highest", &standings.highest),
        &|entry| Some(Bar::new(entry.headline.figures.eps.actual?, show::number)),
    );
    let is_same_for_all =
        rate.is_some() && standings.entries.iter().all(|it| matches!(it.excuse, None | Some(OTHER_DATA)));
    html! {
        div.panels {
            @if !is_same_for_all { (rates) }
            (panel("Estimated cost", &cost_of, ("cheapest", &standings.cheapest), &cost))
            (panel("Time from sending to the ack", if is_search { "median / p99, at that rate" } else { latency },
                ("quickest", &standings.quickest), &|entry| entry.headline.figures.latency_ms.ack.map(|it| Bar::of_latency(it.p50, it.p99))))
            (panel("Size of a row", "before compression", none, &|entry| {
                Some(Bar::new(entry.headline.row_cost()?.bytes, show::bytes))
            }))
            (panel("Time until queryable", latency, none, &|entry| {
                entry.headline.run.table_latency_seconds.map(|it| Bar::of_latency(it.p50 * 1000.0, it.p99 * 1000.0))
            }))
        }
    }
}

pub(super) fn of_table_latency(table: TableLatency) -> Markup {
    let figures =
        [("min", table.min), ("p50", table.p50), ("p95", table.p95), ("p99", table.p99), ("max", table.max)];
    let rows = figures.map(|(name, seconds)| Row {
        name,
        class: colour(0),
        tag: None,
        bar: Some(Bar::new(seconds * 1000.0, show::latency)),
    });
    draw("Time until queryable", "by percentile", &rows)
}

/// Draws a panel, or nothing if no row has a bar.
fn draw(title: &str, about: &str, rows: &[Row]) -> Markup {
    let bars = rows.iter().filter_map(|row| row.bar.as_ref());
    let Some(longest) = bars.map(|bar| bar.tail.unwrap_or(bar.value)).reduce(f64::max) else {
        return html! {};
    };
    let width = |value: f64| format!("width:{:.1}%", value / longest * 100.0);
    html! {
        section.panel {
            div.heading { h3 { (title) } span.note { (about) } }
            div.bars {
                @for Row { name, class, tag, bar } in rows {
                    span.leader[tag.is_some()] { (printable(name)) }
                    div class={ "track " (class) } {
                        @if let Some(bar) = bar.as_ref().filter(|bar| bar.value > 0.0) {
                            @if let Some(tail) = bar.tail { div.tail style=(width(tail)) {} }
                            div style=(width(bar.value)) {}
                        }
                    }
                    span.figure.leader[tag.is_some()] {
                        @if let Some(tag) = tag { em { (tag) } }
                        (bar.as_ref().map_or(show::NO_VALUE, |bar| &bar.figure))
                    }
                }
            }
        }
    }
}
