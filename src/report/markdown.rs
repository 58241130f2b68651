//! Markdown, for a CI job's summary or a pull request.

use super::table::Table;
use super::{Document, Verdict};

pub(super) fn render(document: &Document) -> String {
    let mark = if document.verdict() == Verdict::Passed { "✅" } else { "❌" };
    let mut parts = vec![format!("## {mark} {}: {}\n", document.status(), escape(&document.title()))];
    parts.extend(document.tables().iter().map(table));
    let settings = document.settings();
    if !settings.rows.is_empty() {
        parts.push(format!(
            "<details><summary>{}</summary>\n\n{}\n</details>\n",
            settings.title,
            table(&settings)
        ));
    }
    parts.join("\n")
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut headings: Vec<_> = table.columns.iter().map(|column| column.heading().to_owned()).collect();
    // A Markdown table cannot do without a heading row.
    if !table.has_headings() {
        headings[0] = table.title.to_owned();
    }
    let rules = table.columns.iter().map(|column| if column.is_figures() { "--:" } else { "---" }.to_owned());
    let rows = table.rows.iter().map(|row| row.iter().map(|cell| escape(cell)).collect());
    [headings, rules.collect()].into_iter().chain(rows).map(line).collect()
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', character]),
            plain => escaped.push(plain),
        }
    }
    escaped
}
