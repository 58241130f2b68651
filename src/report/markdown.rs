//! Markdown, for a CI job's summary or a pull request.

use super::document::Chapter;
use super::table::Table;
use super::{Document, Verdict};

pub(super) fn render(document: &Document) -> String {
    let mark = match document.verdict() {
        Verdict::Passed if document.is_checked() => "✅ ",
        Verdict::Passed => "",
        Verdict::CheckFailed | Verdict::Failed => "❌ ",
    };
    let paragraph = |text: &String| escape(text) + "\n";
    let mut blocks = vec![format!("## {mark}{}: {}\n", document.status(), escape(&document.title()))];
    blocks.extend(Some(document.labels().join(" · ")).iter().filter(|it| !it.is_empty()).map(paragraph));
    blocks.extend(document.conclusion().iter().map(|it| paragraph(&it.to_string())));
    for Chapter { part, title, conclusion } in document.chapters() {
        blocks.extend(title.map(|title| format!("### {}", paragraph(&title))));
        blocks.extend(conclusion.map(|it| paragraph(&it.to_string())));
        for it in part.tables() {
            blocks.extend([table(&it)].into_iter().chain(it.note.iter().map(paragraph)));
        }
        let settings = part.settings();
        if !settings.rows.is_empty() {
            let (title, table) = (settings.title, table(&settings));
            blocks.push(format!("<details><summary>{title}</summary>\n\n{table}\n</details>\n"));
        }
    }
    blocks.join("\n")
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
