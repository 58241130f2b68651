//! Errors grouped by cause, each with its fix, and the run's notes.

use std::cmp::Reverse;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

use super::theme::{self, faint, labelled};
use crate::metrics::{ErrorCount, Snapshot};
use crate::units::show;

pub(super) fn render(frame: &mut Frame, area: Rect, snapshot: &Snapshot, scroll: &mut usize) {
    let (live, rows) = (&snapshot.live, snapshot.rows);
    let mut errors: Vec<_> = live.errors.iter().collect();
    errors.sort_by_key(|error| Reverse(error.count));
    let mut entries: Vec<_> = errors.into_iter().map(describe).collect();
    if entries.is_empty() {
        entries.push(vec![Line::styled("No errors.", theme::GOOD)]);
    }
    entries.extend(live.remarks().map(|note| vec![labelled("Note ", theme::ACCENT, &note)]));
    *scroll = (*scroll).min(entries.len() - 1);
    let lines = entries[*scroll..].join(&Line::default());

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
    let cause = labelled(format!("{}× ", show::count(error.count)), theme::BAD.bold(), &error.cause);
    [cause].into_iter().chain(fix(error)).collect()
}

pub(super) fn fix(error: &ErrorCount) -> Option<Line<'static>> {
    Some(labelled("Fix: ", theme::GOOD, error.fix.as_deref()?))
}
