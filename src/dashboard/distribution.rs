//! The latency distribution: a histogram, and a table of percentiles.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Row, Table};

use super::theme::{self, faint};
use crate::metrics::{Latency, Snapshot};
use crate::units::show::{self, optional};

pub(super) const PERCENTILE_TABLE_HEIGHT: u16 = 7;
const PERCENTILES: [(&str, f64); 7] =
    [("min", 0.0), ("p50", 0.5), ("p90", 0.9), ("p95", 0.95), ("p99", 0.99), ("p99.9", 0.999), ("max", 1.0)];
/// The width of the text around a bar: its upper edge before it, and its share after it.
const TEXT_WIDTH: u16 = 10 + 7;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub(super) fn histogram(frame: &mut Frame, area: Rect, title: &str, latency: &Latency) {
    let panel = theme::panel(title);
    let inner = panel.inner(area);
    let bins = bins(latency, inner.height);
    let max_rows = bins.iter().map(|(_, rows)| *rows).max().unwrap_or(0);
    let room = usize::from(inner.width.saturating_sub(TEXT_WIDTH));
    let line = |(edge, rows): &(String, u64)| {
        // Rounded up, so that a single slow row stays visible.
        let eighths = (*rows as f64 / max_rows as f64 * (room * 8) as f64).ceil() as usize;
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let share = match *rows as f64 * 100.0 / latency.count() as f64 {
            0.0 => String::new(),
            ..0.1 => "<0.1%".to_owned(),
            percent => format!("{percent:.1}%"),
        };
        Line::from(vec![
            faint(format!("≤ {edge:>7} ")),
            Span::styled(format!("{bar:room$}"), theme::P50),
            format!("{share:>7}").into(),
        ])
    };
    let lines: Vec<_> =
        if bins.is_empty() { vec![faint("No row timed").into()] } else { bins.iter().map(line).collect() };
    frame.render_widget(Paragraph::new(lines).block(panel), area);
}

/// Returns each bin's upper edge and row count. The scale is logarithmic, so a long tail does not hide the rest.
fn bins(latency: &Latency, count: u16) -> Vec<(String, u64)> {
    let Some(figures) = latency.percentiles() else { return Vec::new() };
    let min_value = figures.min.max(0.001);
    let mut buckets = latency.buckets().peekable();
    let mut bins: Vec<(String, u64)> = Vec::new();
    for index in 1..=count {
        let place = f64::from(index) / f64::from(count);
        let edge =
            if index == count { figures.max } else { min_value * (figures.max / min_value).powf(place) };
        let rows =
            std::iter::from_fn(|| buckets.next_if(|(value, _)| *value <= edge)).map(|(_, rows)| rows).sum();
        let label = show::latency(edge);
        match bins.last_mut() {
            Some((same, earlier)) if *same == label => *earlier += rows,
            _ => bins.push((label, rows)),
        }
    }
    bins
}

pub(super) fn percentile_table(frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
    let row = |label: &'static str, cells: [String; 7]| {
        Row::new([Line::from(label)].into_iter().chain(cells.map(|cell| Line::from(cell).right_aligned())))
    };
    let rows = [
        ("ack, last minute", &snapshot.last_minute_ack),
        ("ack, whole run", &snapshot.measured.ack),
        ("scheduled, last min.", &snapshot.last_minute_scheduled),
        ("scheduled, whole run", &snapshot.measured.scheduled),
    ]
    .map(|(label, latency)| {
        row(label, PERCENTILES.map(|(_, share)| optional(latency.quantile(share), show::latency)))
    });
    let header = row("", PERCENTILES.map(|(name, _)| name.to_owned())).style(theme::FAINT);
    let table =
        Table::new(rows, [Length(20)].into_iter().chain([Fill(1); 7])).column_spacing(0).header(header);
    let meaning = Line::from(faint(" ack: from sending; scheduled: from the due time ")).right_aligned();
    frame.render_widget(table.block(theme::panel("Percentiles").title(meaning)), area);
}
