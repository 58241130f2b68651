//! The end of a run: its reports are written, and its summary is printed.

use std::io::{self, IsTerminal};

use anyhow::Result;

use crate::files::stdio::{self, say};
use crate::report::{Document, ReportPaths, Verdict};
use crate::text::printable;

/// Writes the reports and prints the summary. A failure of stdout counts when the program ends.
pub fn publish(document: &Document, paths: &ReportPaths) -> Result<Verdict> {
    let written = paths.write(document);
    tracing::info!("summary:\n{document}");
    if paths.takes_stdout() {
        say(fitted(document, &io::stderr()));
    } else {
        stdio::print(fitted(document, &io::stdout()) + "\n");
    }
    written?;
    paths.save_baseline(document)?.iter().for_each(|outcome| say(printable(outcome)));
    Ok(document.verdict())
}

/// The summary, wrapped to a terminal's width. A file or a pipe gets whole lines, which can be searched.
fn fitted(document: &Document, stream: &impl IsTerminal) -> String {
    match stream.is_terminal().then(crossterm::terminal::size) {
        Some(Ok((columns, _))) => format!("{document:width$}", width = columns.into()),
        _ => document.to_string(),
    }
}
