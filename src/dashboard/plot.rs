//! A panel that draws values against the run's clock.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use ratatui::widgets::canvas::{self, Canvas, Context, FilledLine};

use super::theme::{self, faint};
use super::{FrameData, incidents};
use crate::units::show;

/// The seconds that a plot may span. It widens as the run goes on, up to one second for each dot.
const SPANS: [f64; 4] = [30.0, 60.0, 120.0, 300.0];
pub(super) const MIN_PANEL_HEIGHT: u16 = 5;
/// A lower panel leaves out the time axis, to give the curve another row.
const MIN_HEIGHT_FOR_TIME_AXIS: u16 = 10;

pub(super) struct Plot {
    pub title: &'static str,
    /// The curves. Where two share a cell, the later one colours it.
    pub series: Vec<Series>,
    pub show_value: fn(f64) -> String,
    pub from_zero: bool,
}

pub(super) struct Series {
    pub name: &'static str,
    pub style: Style,
    pub filled: bool,
    /// The time and value of each point. A missing value breaks the line.
    pub points: Vec<(f64, Option<f64>)>,
}

impl Series {
    fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().filter_map(|(_, value)| *value)
    }

    fn draw(&self, canvas: &mut Context) {
        let color = self.style.fg.unwrap_or_default();
        let mut previous = None;
        for &(x2, value) in &self.points {
            if let Some(y2) = value {
                let (x1, y1) = previous.unwrap_or((x2, y2));
                match self.filled {
                    true => canvas.draw(&FilledLine { x1, y1, x2, y2, fill_to_y: 0.0, color }),
                    false => canvas.draw(&canvas::Line { x1, y1, x2, y2, color }),
                }
            }
            previous = value.map(|value| (x2, value));
        }
    }
}

impl Plot {
    pub fn render(mut self, frame: &mut Frame, area: Rect, FrameData { run, snapshot, .. }: FrameData) {
        if area.height < MIN_PANEL_HEIGHT {
            return;
        }
        let [start, end] = time_range(snapshot.elapsed.as_secs() as f64, area.width);
        self.series.iter_mut().for_each(|series| series.points.retain(|(at, _)| *at >= start));
        self.series.retain(|series| series.values().next().is_some());
        let panel = theme::panel(self.title);
        if self.series.is_empty() {
            return frame.render_widget(Paragraph::new(faint("Nothing measured lately")).block(panel), area);
        }
        let keys =
            self.series.iter().rev().map(|series| Span::styled(format!(" {}", series.name), series.style));
        let inner = panel.inner(area);
        frame.render_widget(panel.title(Line::from_iter(keys.chain([" ".into()])).right_aligned()), area);

        let ticks = self.ticks(if area.height >= 14 { 4 } else { 2 });
        let labels: Vec<_> = ticks.iter().map(|tick| faint((self.show_value)(*tick))).collect();
        let label_width = labels.iter().map(Span::width).max().unwrap_or(0) as u16;
        let [values, curves] = inner.layout(&Layout::horizontal([Length(label_width), Fill(1)]).spacing(1));
        let [curves, times] = curves
            .layout(&Layout::vertical([Fill(1), Length((area.height >= MIN_HEIGHT_FOR_TIME_AXIS).into())]));
        let steps = labels.len() - 1;
        for (from_top, label) in labels.into_iter().rev().enumerate() {
            let row = (from_top * usize::from(curves.height) / steps).min(usize::from(curves.height) - 1);
            frame.render_widget(label.into_right_aligned_line(), values.rows().nth(row).unwrap_or_default());
        }
        let [first, middle, last] = [start, start.midpoint(end), end].map(|at| faint(show::clock(at)));
        for label in
            [first.into_left_aligned_line(), middle.into_centered_line(), last.into_right_aligned_line()]
        {
            frame.render_widget(label, times);
        }
        // One layer, unlike a `Chart`: a line that is drawn over another keeps the other's dots.
        let canvas = Canvas::default().x_bounds([start, end]).y_bounds([ticks[0], ticks[steps]]);
        frame.render_widget(
            canvas.paint(|canvas| self.series.iter().for_each(|series| series.draw(canvas))),
            curves,
        );
        let (now, border) =
            (snapshot.elapsed.as_secs_f64(), Rect { y: area.bottom() - 1, height: 1, ..inner });
        let column = |at: f64| {
            let offset = ((at - start) / (end - start) * f64::from(curves.width)) as u16;
            curves.x + offset.min(curves.width.saturating_sub(1))
        };
        let incidents = run.total.live.incidents.iter().filter(|it| it.from <= now && it.until > start);
        let marks = incidents.map(|incident| {
            let (x, last) = (column(incident.from), column(incident.until.min(now)));
            (incident.name.as_str(), Rect { x, width: last.saturating_sub(x) + 1, ..border })
        });
        incidents::mark(frame, border, &Vec::from_iter(marks));
    }

    /// Returns `steps + 1` round, evenly spaced axis values that cover every point.
    fn ticks(&self, steps: u32) -> Vec<f64> {
        let values = || self.series.iter().flat_map(Series::values);
        let max_value = values().fold(0.0, f64::max) * 1.02;
        // Zooms in to separate close percentiles, but not so far that noise looks significant.
        let min_value = if self.from_zero { 0.0 } else { values().fold(max_value * 0.85, f64::min) };
        let floor = |step: f64| (min_value / step).floor() * step;
        let mut step = show::axis_step(max_value - min_value, steps);
        while floor(step) + step * f64::from(steps) < max_value {
            step = show::axis_step(step * 1.01, 1);
        }
        (0..=steps).map(|index| floor(step) + step * f64::from(index)).collect()
    }
}

fn time_range(now: f64, width: u16) -> [f64; 2] {
    let max_span = SPANS.into_iter().rfind(|span| *span <= f64::from(width) * 2.0).unwrap_or(SPANS[0]);
    let span = SPANS.into_iter().find(|span| *span >= now).unwrap_or(max_span).min(max_span);
    [(now - span).max(0.0), now.max(span)]
}
