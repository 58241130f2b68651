//! A line chart as inline SVG. It is laid out in percentages, so that it fits any width and its text stays legible.

use maud::{Markup, html};

use crate::text::printable;
use crate::units::show;

const STEPS: u32 = 4;
/// With more points than this, a dot on each would hide the line.
const MAX_DOTS: usize = 40;
/// With more ticks than this, a narrow page shows every second one.
const MAX_NARROW_TICKS: usize = 6;
/// Where the highest value is this many times the lowest, a linear axis flattens the low ones.
const MIN_LOGARITHMIC_SPREAD: f64 = 30.0;

/// The class in `style.css` that colours one of several transports.
pub(super) fn colour(index: usize) -> &'static str {
    const CLASSES: [&str; 9] =
        ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"];
    CLASSES[index % CLASSES.len()]
}

pub(super) struct Chart<'a> {
    pub title: &'a str,
    pub lines: Vec<Line>,
    /// The right end of the horizontal axis, which starts at zero.
    pub end: f64,
    pub ticks: Vec<(f64, String)>,
    pub show_value: fn(f64) -> String,
    pub bands: Vec<Band>,
    pub may_be_logarithmic: bool,
    pub note: Option<&'a str>,
}

/// A stretch of the horizontal axis that is shaded and named, such as the warm-up or an incident.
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
    /// The dots beyond this place are hollow.
    pub solid_until: f64,
}

impl Line {
    pub fn new(name: &str, class: &'static str, points: Vec<(f64, Option<f64>)>) -> Self {
        Self { name: printable(name), class, points, solid_until: f64::INFINITY }
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().filter_map(|(_, value)| *value)
    }

    fn stretches(&self) -> impl Iterator<Item = Vec<(f64, f64)>> {
        let unbroken = self.points.split(|(_, value)| value.is_none()).filter(|points| !points.is_empty());
        unbroken.map(|points| points.iter().filter_map(|(at, value)| Some((*at, (*value)?))).collect())
    }
}

/// The ticks of a logarithmic axis that covers these positive values. There is at least one.
pub(super) fn powers_of_ten(lowest: f64, highest: f64) -> Vec<f64> {
    let [from, to] = [lowest.log10().floor(), highest.log10().ceil()].map(|it| it.clamp(-9.0, 12.0) as i32);
    (from..=to).map(|power| 10f64.powi(power)).collect()
}

/// The vertical axis.
struct Axis {
    /// The values of the grid lines, rising.
    grid: Vec<f64>,
    is_logarithmic: bool,
}

impl Axis {
    fn new(lowest: f64, highest: f64, may_be_logarithmic: bool) -> Self {
        let is_logarithmic = may_be_logarithmic && lowest > 0.0 && highest > lowest * MIN_LOGARITHMIC_SPREAD;
        let grid = if is_logarithmic {
            powers_of_ten(lowest, highest)
        } else {
            let step = show::axis_step(highest * 1.03, STEPS);
            (0..=STEPS).map(|index| f64::from(index) * step).collect()
        };
        Self { grid, is_logarithmic }
    }

    /// How far up a value is, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.is_logarithmic { value.log10() } else { value };
        let (bottom, top) = (scale(self.grid[0]), scale(self.grid[self.grid.len() - 1]));
        (scale(value) - bottom) / (top - bottom)
    }
}

impl Chart<'_> {
    /// Draws the chart, or nothing if no line has a value.
    pub fn render(mut self) -> Markup {
        self.lines.retain(|line| line.values().next().is_some());
        let values = || self.lines.iter().flat_map(Line::values);
        let Some((lowest, highest)) = values().reduce(f64::min).zip(values().reduce(f64::max)) else {
            return html! {};
        };
        let axis = Axis::new(lowest, highest, self.may_be_logarithmic);
        let percent = |share: f64| (share.clamp(0.0, 1.0) * 1e4).round() / 100.0;
        let x = |at: f64| percent(at / self.end);
        let y = |value: f64| percent(1.0 - axis.share(value));
        let path = |points: &[(f64, f64)]| -> String {
            points.iter().map(|&(at, value)| format!("{},{} ", x(at), y(value))).collect()
        };
        html! {
            section.chart {
                div.heading {
                    h3 { (self.title) }
                    @for line in &self.lines { span class={ "key " (line.class) } { (line.name) } }
                }
                div.plot {
                    svg role="img" aria-label=(self.title) {
                        @for (index, band) in self.bands.iter().enumerate() {
                            @let (left, right) = (x(band.from), x(band.until));
                            rect class=(band.class) x={ (left) "%" } width={ (percent((right - left) / 100.0).max(0.2)) "%" } height="100%" {}
                            // Neighbours' names take turns on three lines, and one near the end stays on the chart.
                            @let is_late = left > 70.0;
                            text x={ (if is_late { right } else { left }) "%" } dx=(if is_late { -6 } else { 6 })
                                y=(15 * (1 + index % 3)) text-anchor=[is_late.then_some("end")] { (printable(&band.name)) }
                        }
                        @for &value in &axis.grid {
                            line.grid x2="100%" y1={ (y(value)) "%" } y2={ (y(value)) "%" } {}
                            text x="-8" y={ (y(value)) "%" } dy="4" text-anchor="end" { ((self.show_value)(value)) }
                        }
                        @for (index, (at, label)) in self.ticks.iter().enumerate() {
                            text.wide-only[index % 2 == 1 && self.ticks.len() > MAX_NARROW_TICKS]
                                x={ (x(*at)) "%" } y="100%" dy="20" text-anchor="middle" { (label) }
                        }
                        @for line in &self.lines {
                            g class=(line.class) {
                                @for points in line.stretches() {
                                    svg viewBox="0 0 100 100" preserveAspectRatio="none" { polyline points=(path(&points)) {} }
                                    @let dotted = points.len() == 1 || line.points.len() <= MAX_DOTS;
                                    @for &(at, value) in &points {
                                        circle.unseen[!dotted].hollow[at > line.solid_until]
                                            cx={ (x(at)) "%" } cy={ (y(value)) "%" } r="3" {
                                            title { (line.name) ": " ((self.show_value)(value)) }
                                        }
                                    }
                                }
                            }
                        }
                    }
                }
                @if self.note.is_some() || axis.is_logarithmic {
                    p.note { (self.note.unwrap_or_default()) @if axis.is_logarithmic { " The vertical scale is logarithmic." } }
                }
            }
        }
    }
}
