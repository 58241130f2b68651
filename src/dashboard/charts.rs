//! The rate and the latencies over the last minutes.

use ratatui::Frame;
use ratatui::layout::{Alignment, Rect};
use ratatui::style::Style;
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Paragraph, Wrap};

use super::latency::table_note;
use super::theme::{self, faint};
use crate::metrics::{Interval, PackedLatency, Percentiles, Snapshot, TableLatency};
use crate::units::show;

/// The seconds that a chart spans. It widens as the run goes on, up to a second for each dot.
const WINDOWS: [f64; 4] = [30.0, 60.0, 120.0, 300.0];
const LOWEST_PANEL: u16 = 5;
/// Below this height the rows of a time axis are better spent on the curve.
const TIME_AXIS_FROM: u16 = 10;

struct Plot {
    title: &'static str,
    /// Later ones are drawn over earlier ones.
    series: Vec<Series>,
    show_value: fn(f64) -> String,
    from_zero: bool,
    when_empty: String,
}

struct Series {
    name: &'static str,
    style: Style,
    shape: GraphType,
    /// A second with no value breaks the line.
    points: Vec<(f64, Option<f64>)>,
}

pub(super) fn rate(frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
    let acked = each_second(snapshot, "acked", theme::ACCENT, |second| Some(second.acked_rate()));
    let target = each_second(snapshot, "target", theme::PLAIN, Interval::target_rate);
    let series = vec![Series { shape: GraphType::Area, ..acked }, target];
    let when_empty = "Waiting for the first second".to_owned();
    Plot { title: "Rows/s", series, show_value: show::compact, from_zero: true, when_empty }
        .render(frame, area, snapshot);
}

pub(super) fn ack_latency(frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
    percentiles("Ack latency", snapshot, |second| &second.ack).render(frame, area, snapshot);
}

pub(super) fn scheduled_latency(frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
    percentiles("Scheduled latency", snapshot, |second| &second.scheduled).render(frame, area, snapshot);
}

pub(super) fn table_latency(frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
    let series = |name, style, pick: fn(&TableLatency) -> f64| {
        let answers = snapshot.live.table.recent.iter();
        let points = answers.map(|(at, answer)| (at.as_secs_f64(), Some(pick(answer) * 1000.0))).collect();
        Series { name, style, shape: GraphType::Line, points }
    };
    let series =
        vec![series("p99", theme::P99, |answer| answer.p99), series("p50", theme::P50, |answer| answer.p50)];
    let when_empty = table_note(snapshot);
    Plot { title: "Table latency", series, show_value: show::latency, from_zero: true, when_empty }
        .render(frame, area, snapshot);
}

fn percentiles(title: &'static str, snapshot: &Snapshot, latency: fn(&Interval) -> &PackedLatency) -> Plot {
    let series = |name, style, pick: fn(Percentiles) -> f64| {
        each_second(snapshot, name, style, |second| latency(second).percentiles().map(pick))
    };
    let series = vec![
        series("p99", theme::P99, |figures| figures.p99),
        series("p95", theme::P95, |figures| figures.p95),
        series("p50", theme::P50, |figures| figures.p50),
    ];
    Plot {
        title,
        series,
        show_value: show::latency,
        from_zero: false,
        when_empty: "No row timed lately".to_owned(),
    }
}

fn each_second(
    snapshot: &Snapshot,
    name: &'static str,
    style: Style,
    value: impl Fn(&Interval) -> Option<f64>,
) -> Series {
    let points = snapshot.recent.iter().map(|second| (second.start + second.seconds, value(second)));
    Series { name, style, shape: GraphType::Line, points: points.collect() }
}

impl Series {
    fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().filter_map(|(_, value)| *value)
    }

    fn stretches(&self) -> Vec<Vec<(f64, f64)>> {
        let unbroken = self.points.split(|(_, value)| value.is_none());
        unbroken
            .map(|points| points.iter().filter_map(|(at, value)| Some((*at, (*value)?))).collect())
            .collect()
    }
}

impl Plot {
    fn render(mut self, frame: &mut Frame, area: Rect, snapshot: &Snapshot) {
        if area.height < LOWEST_PANEL {
            return;
        }
        let [start, end] = window(snapshot.elapsed.as_secs_f64().floor(), area.width);
        self.series.iter_mut().for_each(|series| series.points.retain(|(at, _)| *at >= start));
        self.series.retain(|series| series.values().next().is_some());
        let panel = theme::panel(self.title);
        if self.series.is_empty() {
            let message = Paragraph::new(faint(self.when_empty)).wrap(Wrap { trim: true });
            return frame.render_widget(message.block(panel), area);
        }
        let keys =
            self.series.iter().rev().map(|series| Span::styled(format!(" {}", series.name), series.style));
        let legend = Line::from_iter(keys.chain([" ".into()])).right_aligned();

        let stretches: Vec<_> = self.series.iter().map(|series| (series, series.stretches())).collect();
        let datasets = stretches.iter().flat_map(|(series, stretches)| {
            let dataset =
                Dataset::default().marker(Marker::Braille).graph_type(series.shape).style(series.style);
            stretches.iter().map(move |points| dataset.clone().data(points))
        });
        let mut time = Axis::default().bounds([start, end]).style(theme::BORDER);
        if area.height >= TIME_AXIS_FROM {
            time = time.labels([start, start.midpoint(end), end].map(|at| faint(show::clock(at))));
        }
        let chart = Chart::new(datasets.collect()).x_axis(time).y_axis(self.value_axis(area.height));
        frame.render_widget(chart.block(panel.title(legend)), area);
    }

    fn value_axis(&self, height: u16) -> Axis<'static> {
        let values = || self.series.iter().flat_map(Series::values);
        let highest = values().fold(0.0, f64::max) * 1.02;
        // Zooming in parts percentiles that lie close, but stops before it makes noise look like events.
        let lowest = if self.from_zero { 0.0 } else { values().fold(highest * 0.85, f64::min) };
        let steps = if height >= 14 { 4 } else { 2 };
        let mut step = show::axis_step(highest - lowest, steps);
        let floor = |step: f64| (lowest / step).floor() * step;
        while floor(step) + step * f64::from(steps) < highest {
            step = show::axis_step(step * 1.01, 1);
        }
        let marks = (0..=steps).map(|index| floor(step) + step * f64::from(index));
        Axis::default()
            .bounds([floor(step), floor(step) + step * f64::from(steps)])
            .labels(marks.map(|mark| faint((self.show_value)(mark))))
            .labels_alignment(Alignment::Right)
            .style(theme::BORDER)
    }
}

fn window(now: f64, width: u16) -> [f64; 2] {
    let widest = WINDOWS.into_iter().rfind(|window| *window <= f64::from(width) * 2.0).unwrap_or(WINDOWS[0]);
    let span = WINDOWS.into_iter().find(|window| *window >= now).unwrap_or(widest).min(widest);
    [(now - span).max(0.0), now.max(span)]
}
