//! One self-contained page: no script, and nothing fetched.

mod chart;
mod plots;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::sections::{self, FAILED, PASSED};
use super::table::Table;
use super::{Document, Report, Verdict};
use crate::text::printable;
use crate::units::show::{self, optional};

const STYLE: &str = include_str!("html/style.css");

pub(super) fn render(document: &Document) -> String {
    let title = document.title();
    let first = document.runs().first();
    let (checks, tables): (Vec<_>, Vec<_>) =
        document.tables().into_iter().partition(|table| table.title == "Checks");
    let settings = document.settings();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (document.status()) ": " (title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    p.product { "Zerobus Ingest load test" }
                    h1 { (title) }
                    p.about {
                        span.status.pass[document.verdict() == Verdict::Passed] { (document.status()) }
                        @if let Some(run) = first {
                            @if let Some(instant) = run.started_at { span { (instant.format("%Y-%m-%d %H:%M UTC")) } }
                            span { (printable(&run.workload.endpoint)) }
                        }
                    }
                }
                @if first.is_some_and(|run| run.workload.emulator) {
                    p.notice { "Emulated: these figures describe the built-in emulator, not the Zerobus service." }
                }
                @match document {
                    Document::Run(report) => {
                        (headlines(report))
                        @for table in &checks { (section(table)) }
                        (plots::of_run(report))
                        @for table in &tables { (section(table)) }
                        @for table in &report.tables { (one_table(table)) }
                    }
                    Document::Comparison(comparison) => {
                        @for table in tables.iter().chain(&checks) { (section(table)) }
                        (plots::of_comparison(&comparison.runs))
                    }
                    Document::Search(search) => {
                        div.headlines { (headline("Highest sustained rate", &search.highest_rate(), &search.conclusion)) }
                        @for table in &tables { (section(table)) }
                        (plots::of_search(&search.runs))
                    }
                }
                @if !settings.rows.is_empty() {
                    section { details { summary { (settings.title) } (draw_table(&settings)) } }
                }
                footer {
                    p {
                        "Ack latency runs from handing a row to the transport to its acknowledgment. Scheduled latency \
                         runs from the time the row was due, so it includes any wait to be sent. Every row is timed. \
                         DBUs are at list rates, on the payload before compression."
                    }
                    p { "zerobus-feeder " (printable(first.map_or("", |run| &run.version))) }
                }
            }
        }
    };
    page.into_string() + "\n"
}

/// A table of a scenario, folded away under its name.
fn one_table(report: &Report) -> Markup {
    let workload = &report.workload;
    let tables = [sections::overview(report), sections::latency(report)];
    html! {
        section.one-table {
            details {
                summary { (printable(report.name())) span { (printable(&workload.table)) " over " (printable(&workload.transport)) } }
                @if report.rows.sent > 0 { (headlines(report)) (plots::of_run(report)) }
                @for table in tables.iter().filter(|table| !table.rows.is_empty()) { (section(table)) }
            }
        }
    }
}

fn headlines(report: &Report) -> Markup {
    let (eps, rows) = (report.figures.eps, report.rows);
    let target =
        eps.target.map_or("no target".to_owned(), |target| format!("target {}", show::number(target)));
    let latency = report.figures.latency_ms.overall();
    let timing = if report.figures.latency_ms.scheduled.is_some() { "Scheduled p99" } else { "Ack p99" };
    let median = format!("median {}", optional(latency, |latency| show::latency(latency.p50)));
    let unacked = format!("{} lost, {} missed", show::count(rows.lost()), show::count(rows.missed));
    let row_size = format!("{} a row", optional(report.row_bytes(), show::bytes));
    html! {
        div.headlines {
            (headline("Rows a second", &optional(eps.actual, show::number), &target))
            (headline(timing, &optional(latency, |latency| show::latency(latency.p99)), &median))
            (headline("Rows acknowledged", &show::count(rows.acked), &unacked))
            (headline("Volume", &show::bytes(report.bytes as f64), &row_size))
        }
    }
}

fn headline(label: &str, figure: &str, detail: &str) -> Markup {
    html! { div.headline { span { (label) } strong { (figure) } span { (printable(detail)) } } }
}

fn section(table: &Table) -> Markup {
    html! { section { h2 { (table.title) } (draw_table(table)) } }
}

fn draw_table(table: &Table) -> Markup {
    html! {
        table.labelled[!table.has_headings()] {
            @if table.has_headings() {
                tr { @for column in &table.columns { th.figure[column.is_figures()] { (column.heading()) } } }
            }
            @for row in &table.rows {
                tr {
                    @for (cell, column) in row.iter().zip(&table.columns) {
                        td.figure[column.is_figures()].pass[cell == PASSED].fail[cell.starts_with(FAILED)] { (cell) }
                    }
                }
            }
        }
    }
}
