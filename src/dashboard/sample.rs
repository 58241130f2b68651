//! A few of the rows side by side, a column of the table on each line.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Row, Table};
use serde_json::{Map, Value};

use super::theme::{self, faint};
use crate::text::excerpt;

const MAX_NAME_WIDTH: usize = 24;
/// With its gap, room for a timestamp.
const MIN_VALUE_WIDTH: usize = 30;
const GAP: usize = 2;

pub(super) fn render(frame: &mut Frame, area: Rect, title: &str, sample: &[String], scroll: &mut usize) {
    let mut panel = theme::panel(title);
    let inner = panel.inner(area);
    let rows: Vec<Map<String, Value>> =
        sample.iter().filter_map(|row| serde_json::from_str(row).ok()).collect();
    // JSON leaves out nulls, so no one row need have every column.
    let all: Map<String, Value> =
        rows.iter().flat_map(Map::keys).map(|name| (name.clone(), Value::Null)).collect();
    let Some(max_name_width) = all.keys().map(|name| name.chars().count()).max() else {
        return frame
            .render_widget(Paragraph::new(faint("No sample of these rows is at hand.")).block(panel), area);
    };
    let name_width = max_name_width.min(MAX_NAME_WIDTH + 1);
    let room = usize::from(inner.width).saturating_sub(name_width);
    let shown = &rows[..(room / MIN_VALUE_WIDTH).clamp(1, rows.len())];
    let value_width = (room / shown.len()).saturating_sub(GAP + 1);

    let hidden = all.len().saturating_sub(inner.height.into());
    *scroll = (*scroll).min(hidden);
    if hidden > 0 {
        panel =
            panel.title(Line::from(faint(format!(" {} columns; ↑ ↓ scroll ", all.len()))).right_aligned());
    }
    let lines = all.keys().skip(*scroll).take(inner.height.into()).map(|name| {
        let values = shown.iter().map(|row| cell(row.get(name), value_width));
        Row::new([Span::styled(excerpt(name, MAX_NAME_WIDTH), theme::STRONG)].into_iter().chain(values))
    });
    let widths = [Length(name_width as u16)].into_iter().chain(shown.iter().map(|_| Fill(1)));
    frame.render_widget(Table::new(lines, widths).column_spacing(GAP as u16).block(panel), area);
}

fn cell(value: Option<&Value>, width: usize) -> Span<'static> {
    match value {
        None | Some(Value::Null) => faint("null"),
        Some(Value::String(text)) => Span::styled(excerpt(text, width), theme::GOOD),
        Some(scalar @ (Value::Number(_) | Value::Bool(_))) => {
            Span::styled(excerpt(&scalar.to_string(), width), theme::ACCENT)
        }
        Some(nested) => Span::raw(excerpt(&nested.to_string(), width)),
    }
}
