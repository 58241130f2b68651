//! The rate and the latencies over the last minutes.

use ratatui::style::Style;

use super::plot::{Plot, Series};
use super::theme;
use crate::metrics::{Interval, PackedLatency, Percentiles, Snapshot, TableLatency};
use crate::units::show;

pub(super) fn rate(snapshot: &Snapshot) -> Plot {
    let acked = per_second(snapshot, "acked", theme::ACCENT, |second| Some(second.acked_rate()));
    let target = per_second(snapshot, "target", theme::GOOD, Interval::target_rate);
    let series = vec![Series { filled: true, ..acked }, target];
    Plot { title: "Rows/s", series, show_value: show::compact, from_zero: true }
}

pub(super) fn ack_latency(snapshot: &Snapshot) -> Plot {
    percentiles("Ack latency", snapshot, |second| &second.ack)
}

pub(super) fn scheduled_latency(snapshot: &Snapshot) -> Plot {
    percentiles("Scheduled latency", snapshot, |second| &second.scheduled)
}

pub(super) fn table_latency(snapshot: &Snapshot) -> Plot {
    let series = |name, style, pick: fn(&TableLatency) -> f64| {
        let measurements = snapshot.live.table.recent.iter();
        let points =
            measurements.map(|(at, latency)| (at.as_secs_f64(), Some(pick(latency) * 1000.0))).collect();
        Series { name, style, filled: false, points }
    };
    let series = vec![
        series("p99", theme::P99, |latency| latency.p99),
        series("p50", theme::P50, |latency| latency.p50),
    ];
    Plot { title: "Table latency", series, show_value: show::latency, from_zero: true }
}

fn percentiles(title: &'static str, snapshot: &Snapshot, latency: fn(&Interval) -> &PackedLatency) -> Plot {
    let series = |name, style, pick: fn(Percentiles) -> f64| {
        per_second(snapshot, name, style, |second| latency(second).percentiles().map(pick))
    };
    let series = vec![
        series("p99", theme::P99, |figures| figures.p99),
        series("p95", theme::P95, |figures| figures.p95),
        series("p50", theme::P50, |figures| figures.p50),
    ];
    Plot { title, series, show_value: show::latency, from_zero: false }
}

fn per_second(
    snapshot: &Snapshot,
    name: &'static str,
    style: Style,
    value: impl Fn(&Interval) -> Option<f64>,
) -> Series {
    let points = snapshot.recent.iter().map(|second| (second.start + second.seconds, value(second)));
    Series { name, style, filled: false, points: points.collect() }
}
