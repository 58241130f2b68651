//! A figure of each recent second, as a line of small bars.

use crate::metrics::{Interval, Snapshot};

const SPARKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn latest(
    snapshot: &Snapshot,
    seconds: usize,
    value: fn(&Interval) -> Option<f64>,
) -> Vec<Option<f64>> {
    snapshot.recent[snapshot.recent.len().saturating_sub(seconds)..].iter().map(value).collect()
}

/// Bars from `min_value` up, of which the tallest fills the share `height` of the line. A missing value is a gap.
pub(super) fn draw(values: &[Option<f64>], min_value: f64, height: f64) -> String {
    let max_value = values.iter().flatten().copied().fold(min_value, f64::max);
    let span = (max_value - min_value).max(max_value * 0.1) / height;
    let spark = |value: f64| SPARKS[(((value - min_value) / span * 7.0).round() as usize).min(7)];
    values.iter().map(|value| value.map_or(' ', spark)).collect()
}
