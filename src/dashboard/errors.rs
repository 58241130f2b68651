//! Errors grouped by cause, each with its fix, and the run's notes.

use std::cmp::Reverse;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::theme::{self, faint};
use crate::metrics::{ErrorCount, Snapshot};
use crate::text::printable;
use crate::units::show;

pub(super) fn render(frame: &mut Frame, area: Rect, snapshot: &Snapshot, scroll: &mut usize) {
    let (live, rows) = (&snapshot.live, snapshot.rows);
    let mut errors: Vec<_> = live.errors.iter().collect();
    errors.sort_by_key(|error| Reverse(error.count));
    let notes = live.remarks();
    let entries: Vec<_> =
        (errors.is_empty().then(|| vec![Line::styled("No errors.", theme::GOOD)]).into_iter())
            .chain(errors.into_iter().map(describe))
            .chain(notes.map(|note| {
                vec![Line::from(vec![Span::styled("Note ", theme::ACCENT), printable(&note).into()])]
            }))
            .collect();
    *scroll = (*scroll).min(entries.len() - 1);
    let lines: Vec<_> = entries
        .into_iter()
        .skip(*scroll)
        .flat_map(|entry| entry.into_iter().chain([Line::default()]))
        .collect();

    let [failed, missed, invalid] = [rows.failed, rows.missed, rows.invalid].map(show::count);
    let ledger = format!(
        " rows: {failed} failed, {missed} missed, {invalid} invalid; {} ",
        show::counted(live.reconnects, "reconnect")
    );
    let panel = theme::panel("Errors by cause").title(Line::from(faint(ledger)).right_aligned());
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }).block(panel), area);
}

pub(super) fn count(snapshot: &Snapshot) -> u64 {
    snapshot.live.errors.iter().map(|error| error.count).sum()
}

fn describe(error: &ErrorCount) -> Vec<Line<'static>> {
    let count = Span::styled(format!("{}× ", show::count(error.count)), theme::BAD.bold());
    [Line::from(vec![count, printable(&error.cause).into()])].into_iter().chain(fix(error)).collect()
}

pub(super) fn fix(error: &ErrorCount) -> Option<Line<'static>> {
    error
        .fix
        .as_deref()
        .map(|fix| Line::from(vec![Span::styled("Fix: ", theme::GOOD), printable(fix).into()]))
}
