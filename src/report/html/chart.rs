//! A line chart as inline SVG.

use maud::{Markup, html};

use crate::text::printable;
use crate::units::show;

const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 250.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 28.0;
const STEPS: u32 = 4;
/// With more points than this, a dot on each would hide the line.
const MAX_DOTS: usize = 40;

pub(super) struct Chart<'a> {
    pub title: &'a str,
    pub lines: Vec<Line>,
    /// The right end of the horizontal axis, which starts at zero.
    pub end: f64,
    pub ticks: Vec<(f64, String)>,
    pub show_value: fn(f64) -> String,
    pub bands: Vec<Band>,
}

/// A stretch of the horizontal axis that is shaded and named: the warm-up, or an incident.
pub(super) struct Band {
    pub name: String,
    /// Its class in `style.css`.
    pub class: &'static str,
    pub from: f64,
    pub until: f64,
}

pub(super) struct Line {
    pub name: String,
    /// Its class in `style.css`.
    pub class: &'static str,
    /// A point with no value breaks the line.
    pub points: Vec<(f64, Option<f64>)>,
}

impl Line {
    fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().filter_map(|(_, value)| *value)
    }

    fn stretches(&self) -> impl Iterator<Item = Vec<(f64, f64)>> {
        let unbroken = self.points.split(|(_, value)| value.is_none()).filter(|points| !points.is_empty());
        unbroken.map(|points| points.iter().filter_map(|(at, value)| Some((*at, (*value)?))).collect())
    }
}

impl Chart<'_> {
    /// Draws the chart, or nothing if no line has a value.
    pub fn render(mut self) -> Markup {
        self.lines.retain(|line| line.values().next().is_some());
        let Some(highest) = self.lines.iter().flat_map(Line::values).reduce(f64::max) else {
            return html! {};
        };
        let step = show::axis_step(highest * 1.03, STEPS);
        let round = |coordinate: f64| (coordinate * 10.0).round() / 10.0;
        let x = |at: f64| round(LEFT + (RIGHT - LEFT) * (at / self.end).min(1.0));
        let y = |value: f64| round(BOTTOM - (BOTTOM - TOP) * value / (step * f64::from(STEPS)));
        let path = |points: &[(f64, f64)]| -> String {
            points.iter().map(|&(at, value)| format!("{},{} ", x(at), y(value))).collect()
        };
        html! {
            section.chart {
                div.heading {
                    h2 { (self.title) }
                    @for line in &self.lines { span class={ "key " (line.class) } { (printable(&line.name)) } }
                }
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(self.title) {
                    @for (index, band) in self.bands.iter().enumerate() {
                        @let (left, right) = (x(band.from), x(band.until));
                        rect class=(band.class) x=(left) y=(TOP) width=(round(right - left).max(1.0)) height=(BOTTOM - TOP) {}
                        // Neighbours' names take turns on three lines, and one near the end stays on the chart.
                        @let is_late = left > RIGHT - 120.0;
                        text x=(if is_late { right - 6.0 } else { left + 6.0 }) y=(TOP + 15.0 * (1 + index % 3) as f64)
                            text-anchor=[is_late.then_some("end")] { (printable(&band.name)) }
                    }
                    @for value in (0..=STEPS).map(|index| f64::from(index) * step) {
                        line.grid x1=(LEFT) x2=(RIGHT) y1=(y(value)) y2=(y(value)) {}
                        text x=(LEFT - 8.0) y=(y(value) + 4.0) text-anchor="end" { ((self.show_value)(value)) }
                    }
                    @for (at, label) in &self.ticks {
                        text x=(x(*at)) y=(HEIGHT - 8.0) text-anchor="middle" { (label) }
                    }
                    @for line in &self.lines {
                        g class=(line.class) {
                            @for points in line.stretches() {
                                polyline points=(path(&points)) {}
                                @let dotted = points.len() == 1 || line.points.len() <= MAX_DOTS;
                                @for &(at, value) in &points {
                                    circle.unseen[!dotted] cx=(x(at)) cy=(y(value)) r="3" {
                                        title { (printable(&line.name)) ": " ((self.show_value)(value)) }
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
