//! The timeline as CSV, for a spreadsheet or a plot: a line for each point of each table of each run.

use chrono::{SecondsFormat, TimeDelta};

use super::{Document, Report};
use crate::metrics::{Interval, Percentiles, rounded_rate};
use crate::text::printable;

const HEADER: &str = "table,transport,time,start_seconds,seconds,target_eps,eps,sent,acked,lost,bytes,\
    ack_p50_ms,ack_p95_ms,ack_p99_ms,ack_max_ms,scheduled_p50_ms,scheduled_p95_ms,scheduled_p99_ms,scheduled_max_ms\n";

pub(super) fn render(document: &Document) -> String {
    let mut csv = HEADER.to_owned();
    for table in document.runs().iter().flat_map(|run| run.each_table()) {
        let step = table.timeline.points.is_empty().then(|| as_one_point(table)).flatten();
        csv.extend(table.timeline.points.iter().chain(&step).map(|point| line(table, point)));
    }
    csv
}

/// A step of a search has no timeline of its own.
fn as_one_point(Report { measured, .. }: &Report) -> Option<Interval> {
    let ((start, end), rows) = (measured.planned?, measured.rows);
    Some(Interval {
        start,
        seconds: end - start,
        offered: measured.offered,
        sent: rows.sent,
        acked: rows.acked,
        lost: rows.lost(),
        bytes: measured.bytes,
        ack: (&measured.ack).into(),
        scheduled: (&measured.scheduled).into(),
    })
}

fn line(report: &Report, point: &Interval) -> String {
    let offset = TimeDelta::try_milliseconds((point.start * 1000.0) as i64);
    let time = report.started_at.zip(offset).and_then(|(start, offset)| start.checked_add_signed(offset));
    let time = time.map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true)).unwrap_or_default();
    let rate = |rows| rounded_rate(rows, point.seconds);
    // A step's own rows may have been acknowledged long after it, so its rate is not those over its length.
    let acked_rate =
        if report.timeline.points.is_empty() { report.actual_rate() } else { rate(point.acked as f64) };
    let latencies = |figures: Option<Percentiles>| {
        figures.map_or([None; 4], |it| [it.p50, it.p95, it.p99, it.max].map(Some))
    };
    let mut cells = vec![text(&report.workload.table), text(&report.workload.transport), time];
    cells.extend(
        [Some(point.start), Some(point.seconds), point.offered.and_then(rate), acked_rate].map(number),
    );
    cells.extend([point.sent, point.acked, point.lost, point.bytes].map(|count| count.to_string()));
    cells.extend(
        [&point.ack, &point.scheduled].into_iter().flat_map(|it| latencies(it.percentiles())).map(number),
    );
    cells.join(",") + "\n"
}

/// What was not measured is an empty cell, and not a zero.
fn number(value: Option<f64>) -> String {
    value.map(|value| ((value * 1e6).round() / 1e6).to_string()).unwrap_or_default()
}

fn text(text: &str) -> String {
    // A spreadsheet would take it for a formula.
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    let text = format!("{guard}{}", printable(text));
    if text.contains([',', '"', ';']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
