//! The overview's latency figures: the last minute, with the whole run beside it.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Row, Table};

use super::sparkline;
use super::theme::{self, faint};
use crate::metrics::{Latency, Snapshot, TableLatency};
use crate::text::excerpt;
use crate::units::show::{self, optional};

pub(super) const HEIGHT: u16 = 6;
const HEADINGS: [&str; 5] = ["min", "p50", "p95", "p99", "max"];
const EVERY_COLUMN: [usize; 5] = [0, 1, 2, 3, 4];
const LABEL_WIDTH: u16 = 10;
const MIN_WIDTH_FOR_HALVES: u16 = 106;

/// Milliseconds, in the order of `HEADINGS`.
type LatencyRow = Option<[f64; 5]>;

pub(super) fn render(frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
    let (beside, widths): (&[usize], _) = match area.width {
        0..80 => (&[], [Fill(1), Length(0)]),
        80..97 => (&[1, 3, 4], [Fill(1), Length(27)]),
        97..MIN_WIDTH_FOR_HALVES => (&EVERY_COLUMN, [Fill(1), Length(44)]),
        _ => (&EVERY_COLUMN, [Fill(1), Fill(1)]),
    };
    let [left, right] = area.layout(&Layout::horizontal(widths));
    let table_state = &snapshot.live.table;
    let latest_table_latency = table_state.recent.last().map(|(_, latency)| *latency);
    let recent = [
        from_histogram(&snapshot.last_minute_ack),
        from_histogram(&snapshot.last_minute_scheduled),
        latest_table_latency.map(from_table_latency),
    ];
    let whole = [
        from_histogram(&snapshot.measured.ack),
        from_histogram(&snapshot.measured.scheduled),
        table_state.latency.map(from_table_latency),
    ];

    const TITLE: &str = "Latency, last minute";
    let sparks = p99_sparkline(snapshot, usize::from(left.width).saturating_sub(TITLE.len() + 14));
    let panel = theme::panel(TITLE).title(sparks.right_aligned());
    let figures = labelled(frame, panel, left);
    if latest_table_latency.is_some() {
        frame.render_widget(table(&recent, &EVERY_COLUMN), figures);
    } else {
        frame.render_widget(table(&recent[..2], &EVERY_COLUMN), figures);
        let last_line = figures.rows().nth(3).unwrap_or_default();
        let reason = excerpt(
            table_state.note.as_deref().unwrap_or("no figure yet"),
            figures.width.saturating_sub(2).into(),
        );
        frame.render_widget(faint(format!(" {reason}")), last_line);
    }
    let panel = theme::panel("Whole run");
    if area.width >= MIN_WIDTH_FOR_HALVES {
        let figures = labelled(frame, panel, right);
        frame.render_widget(table(&whole, beside), figures);
    } else {
        frame.render_widget(table(&whole, beside).block(panel), right);
    }
}

/// Draws the panel and the names of its rows, and returns the room that is left for the figures.
fn labelled(frame: &mut Frame, panel: Block, area: Rect) -> Rect {
    let [labels, figures] = panel.inner(area).layout(&Layout::horizontal([Length(LABEL_WIDTH), Fill(1)]));
    frame.render_widget(panel, area);
    frame.render_widget(Text::from_iter(["", "ack", "scheduled", "table"]), labels);
    figures
}

fn from_histogram(latency: &Latency) -> LatencyRow {
    latency.percentiles().map(|figures| [figures.min, figures.p50, figures.p95, figures.p99, figures.max])
}

fn from_table_latency(latency: TableLatency) -> [f64; 5] {
    [latency.min, latency.p50, latency.p95, latency.p99, latency.max].map(|seconds| seconds * 1000.0)
}

fn table(rows: &[LatencyRow], columns: &[usize]) -> Table<'static> {
    let row = |cell: &dyn Fn(usize) -> String| {
        Row::new(columns.iter().map(|column| Line::from(cell(*column)).right_aligned()))
    };
    let rows = rows
        .iter()
        .map(|figures| row(&|column| optional(*figures, |figures| show::latency(figures[column]))));
    let header = row(&|column| HEADINGS[column].to_owned()).style(theme::FAINT);
    Table::new(rows, columns.iter().map(|_| Fill(1))).header(header)
}

/// Builds a sparkline of the ack p99 in each of the latest seconds.
fn p99_sparkline(snapshot: &Snapshot, width: usize) -> Line<'static> {
    let values = sparkline::latest(snapshot, width, |second| Some(second.ack.percentiles()?.p99));
    let Some(min_value) = values.iter().flatten().copied().reduce(f64::min) else { return Line::default() };
    let sparks = sparkline::draw(&values, min_value, 1.0);
    Line::from(vec![faint(" p99 "), Span::styled(sparks, theme::P99), " ".into()])
}
