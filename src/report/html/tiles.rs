//! The few large figures at the top of a run or a search.

use maud::{Markup, html};

use crate::report::Report;
use crate::report::cost::MONTH;
use crate::report::headline::Headline;
use crate::report::search::SearchReport;
use crate::units::show::{self, optional};

pub(super) fn of_run(run: &Report) -> Markup {
    let (headline, rows) = (Headline::of(run), run.rows);
    let rate = match (headline.stage, headline.figures.eps.target.map(show::number)) {
        (Some(index), _) => format!("held in stage {} of {}", index + 1, run.stages.len()),
        (None, Some(target)) if headline.is_mean() => format!("the mean; target {target}"),
        (None, Some(target)) => format!("target {target}"),
        (None, None) => "at full speed".to_owned(),
    };
    let table = run.table_latency_seconds.map(|table| (table.p50 * 1000.0, table.p99 * 1000.0));
    let unacked = format!("{} lost, {} missed", show::count(rows.lost()), show::count(rows.missed));
    html! {
        @if rows.sent > 0 {
            div.tiles {
                (tile("Rows a second", &optional(headline.figures.eps.actual, show::number), &rate))
                (durable(headline))
                (latency("99% queryable within", table))
                (month(headline))
                (tile("Rows acknowledged", &show::count(rows.acked), &unacked))
            }
        }
    }
}

pub(super) fn of_search(search: &SearchReport, confirmed: Headline) -> Markup {
    let held = format!("held for {}", show::seconds(confirmed.run.seconds.send));
    html! {
        div.tiles { (tile("Highest sustained rate", &search.highest_rate(), &held)) (durable(confirmed)) (month(confirmed)) }
    }
}

fn durable(headline: Headline) -> Markup {
    latency("99% durable within", headline.latency().map(|latency| (latency.p50, latency.p99)))
}

fn latency(label: &str, median_and_p99: Option<(f64, f64)>) -> Markup {
    match median_and_p99 {
        Some((median, p99)) => tile(label, &show::latency(p99), &format!("median {}", show::latency(median))),
        None => tile(label, show::NO_VALUE, "not measured"),
    }
}

fn month(headline: Headline) -> Markup {
    let Some(cost) = headline.cost_of(MONTH) else { return html! {} };
    let dbus = cost.money().map(|_| format!(", {} DBU", show::number(cost.dbus))).unwrap_or_default();
    let detail = format!("{}{dbus}{}", show::bytes(cost.bytes), cost.caveat());
    tile("A month, estimated", &cost.brief(), &detail)
}

fn tile(label: &str, figure: &str, detail: &str) -> Markup {
    html! { div.tile { span { (label) } strong { (figure) } span { (detail) } } }
}
