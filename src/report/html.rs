//! One self-contained page: no script, and nothing fetched. It opens with its conclusion, and the evidence follows.

mod bars;
mod chart;
mod plots;
mod tiles;

use std::collections::BTreeSet;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::answer::Answer;
use super::document::Chapter;
use super::headline::Headline;
use super::part::Part;
use super::sections::{self, FAILED, PASSED};
use super::standings::Standings;
use super::table::Table;
use super::{Document, Report, Verdict};
use crate::text::printable;

const STYLE: &str = include_str!("html/style.css");

pub(super) fn render(document: &Document) -> String {
    let (title, runs, chapters) = (document.title(), document.runs(), document.chapters());
    let has_passed = document.verdict() == Verdict::Passed;
    let endpoints = BTreeSet::from_iter(runs.iter().map(|run| &run.workload.endpoint));
    let emulated = runs.iter().filter(|run| run.workload.emulator).count();
    let ranks = |chapter: &Chapter| matches!(chapter.part, Part::Comparison(_) | Part::Searches(_));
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
                        span.status.pass[has_passed && document.is_checked()].fail[!has_passed] { (document.status()) }
                        @if let Some(instant) = runs.iter().filter_map(|run| run.started_at).min() {
                            span { (instant.format("%Y-%m-%d %H:%M UTC")) }
                        }
                        @if let [only] = Vec::from_iter(endpoints)[..] { span { (printable(only)) } }
                        @for label in document.labels() { span.label { (label) } }
                    }
                }
                div.conclusion { @for answer in &document.conclusion() { (paragraph(answer)) } }
                @if emulated > 0 {
                    p.notice {
                        "Emulated: " (if emulated == runs.len() { "these figures" } else { "the figures so marked" })
                        " describe the built-in emulator, not the Zerobus service."
                    }
                }
                @for it in &chapters { (chapter(it)) }
                footer {
                    p {
                        "A row is durable once it is acknowledged. Ack latency counts from when the row was handed to \
                         the transport. Scheduled latency counts from when it was due, so it includes any wait to be \
                         sent. Every row is timed. Costs are estimates from the bytes before compression, not a bill."
                    }
                    @if chapters.iter().any(ranks) {
                        p {
                            "A transport is called the cheapest, quickest or highest only if its worst figure in the \
                             run is clearly better than the best figure of each transport behind it."
                        }
                    }
                    p { "zerobus-feeder " (printable(runs.first().map_or("", |run| &run.version))) }
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn chapter(Chapter { part, title, conclusion }: &Chapter) -> Markup {
    let (checks, tables): (Vec<_>, Vec<_>) = part.tables().into_iter().partition(|it| it.title == "Checks");
    let (checks, tables, settings) = (sections_of(&checks), sections_of(&tables), part.settings());
    html! {
        @if let Some(title) = title { h2.chapter { (title) } }
        @if let Some(conclusion) = conclusion { div.conclusion { (paragraph(conclusion)) } }
        @match part {
            Part::Feed(run) => {
                (tiles::of_run(run)) (checks) (plots::of_run(run)) (tables)
                @for table in &run.tables {
                    (folded_run(table.name(), &format!("{} over {}", table.workload.table, table.workload.transport), table))
                }
            }
            Part::Comparison(runs) => {
                @let standings = Standings::of_runs(runs);
                (bars::of_standings(&standings)) (checks) (tables) (plots::of_comparison(&standings.entries))
                @for entry in &standings.entries { (folded_run(&entry.name, "this run alone", entry.headline.run)) }
            }
            Part::Search(search) => {
                @if let Some(step) = search.confirmed() { (tiles::of_search(search, Headline::of(step))) }
                (plots::of_search(search)) (tables)
            }
            Part::Searches(searches) => {
                @let names = part.search_names();
                (bars::of_standings(&Standings::of_searches(searches))) (plots::of_searches(searches, &names)) (tables)
                @for (search, name) in searches.iter().zip(&names) {
                    (folded(name, "the steps of its search", html! { (plots::of_search(search)) (sections_of(&[search.steps()])) }))
                }
            }
        }
        @if !settings.rows.is_empty() {
            section.settings { details { summary { (settings.title) } (draw_table(&settings)) } }
        }
    }
}

fn paragraph(answer: &Answer) -> Markup {
    html! { p { (answer.text) @if !answer.caveats.is_empty() { " " small { (answer.caveats) } } } }
}

/// A table of a scenario, or a transport of a comparison.
fn folded_run(name: &str, about: &str, run: &Report) -> Markup {
    let tables = sections_of(&[sections::overview(run), sections::latency(run)]);
    folded(name, about, html! { (tiles::of_run(run)) (plots::of_run(run)) (tables) })
}

fn folded(name: &str, about: &str, content: Markup) -> Markup {
    html! { section.folded { details { summary { (printable(name)) span { (printable(about)) } } (content) } } }
}

fn sections_of(tables: &[Table]) -> Markup {
    html! {
        @for table in tables.iter().filter(|table| !table.rows.is_empty()) {
            section { h3 { (table.title) } (draw_table(table)) @if let Some(note) = &table.note { p.note { (note) } } }
        }
    }
}

fn draw_table(table: &Table) -> Markup {
    html! {
        div.scroll {
            table.labelled[!table.has_headings()] {
                @if table.has_headings() {
                    tr { @for column in &table.columns { th.figure[column.is_figures()] { (column.heading()) } } }
                }
                @for row in &table.rows {
                    tr {
                        @for (cell, column) in row.iter().zip(&table.columns) {
                            @let is_prose = cell.len() > 40;
                            td.figure[column.is_figures()].prose[is_prose].pass[cell == PASSED].fail[cell == FAILED] { (cell) }
                        }
                    }
                }
            }
        }
    }
}
