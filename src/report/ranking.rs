//! Whether one transport's figure is better than another's by more than their noise.
//!
//! A figure has a range: its best and its worst over five equal slices of the run. One transport beats another
//! when its worst is better than the other's best by a margin. Of two equal transports with independent slices,
//! the ranges alone would part one time in 126. The margin is for drift from one run to the next, which neither
//! shows.

use super::headline::Headline;
use crate::metrics::{Interval, PackedLatency};

const SLICES: usize = 5;
const SPEED_MARGIN: f64 = 0.1;
/// In milliseconds. Smaller differences come from timers.
const LATENCY_MARGIN: f64 = 1.0;
/// Bytes are counted and not timed, so they hardly drift.
const COST_MARGIN: f64 = 0.02;
/// Stands in for the range of a row's size in a run without slices. The size varies with that of the batches.
const COST_SPREAD: f64 = 0.1;

/// A figure of which less is better, and its range with the margin added.
#[derive(Clone, Copy, Debug)]
pub(super) struct Score {
    pub value: f64,
    best: f64,
    worst: f64,
}

impl Score {
    /// The DBUs of a row; `None` without a published price.
    pub fn of_cost(headline: Headline) -> Option<Self> {
        let cost = headline.row_cost().filter(|cost| !cost.is_assumed)?;
        let value = cost.dbus;
        let row = |slice: &[Interval]| {
            sum(slice, |it| it.bytes as f64) / sum(slice, |it| it.acked as f64) * value / cost.bytes
        };
        let unsliced = Self { value, best: value * (1.0 - COST_SPREAD), worst: value * (1.0 + COST_SPREAD) };
        let sliced = Self::sliced(value, headline, &row).filter(|score| score.worst.is_finite());
        Some(sliced.unwrap_or(unsliced).with_margin(COST_MARGIN, 0.0))
    }

    /// The median time from sending to the ack, which leaves out the feeder's own wait to fill a batch. It is `None`
    /// if the run was too short to show its noise.
    pub fn of_latency(headline: Headline) -> Option<Self> {
        let median = |slice: &[Interval]| {
            let latency = PackedLatency::sum(slice.iter().map(|point| &point.ack));
            latency.percentiles().map_or(f64::INFINITY, |figures| figures.p50)
        };
        let score = Self::sliced(headline.figures.latency_ms.ack?.p50, headline, &median)?;
        Some(score.with_margin(SPEED_MARGIN, LATENCY_MARGIN))
    }

    /// The seconds a row; `None` if the run was too short to show its noise.
    pub fn of_rate(headline: Headline) -> Option<Self> {
        let pace = |slice: &[Interval]| sum(slice, |it| it.seconds) / sum(slice, |it| it.acked as f64);
        Some(Self::sliced(headline.rate()?.recip(), headline, &pace)?.with_margin(SPEED_MARGIN, 0.0))
    }

    /// As [`Self::of_rate`] for a search, whose true result lies between the rate `found` and `bound`.
    pub fn of_search(found: f64, bound: f64) -> Self {
        Self { value: found.recip(), best: bound.recip(), worst: found.recip() }
            .with_margin(SPEED_MARGIN, 0.0)
    }

    fn sliced(value: f64, headline: Headline, figure: &dyn Fn(&[Interval]) -> f64) -> Option<Self> {
        let ((from, until), points) = (headline.span(), &headline.run.timeline.points);
        // A point's edges are a little off the whole second.
        let slack = headline.run.timeline.width / 10.0;
        let points = &points[points.partition_point(|point| point.start < from - slack)..];
        let is_inside = |point: &Interval| point.start + headline.run.timeline.width <= until + slack;
        let points = Some(&points[..points.partition_point(is_inside)]).filter(|it| it.len() >= SLICES)?;
        let edge = |index: usize| index * points.len() / SLICES;
        let figures = (0..SLICES).map(|index| figure(&points[edge(index)..edge(index + 1)]));
        // A slice without an ack means a stall, whose backlog may have spoilt all the others.
        if !figures.clone().all(f64::is_finite) {
            return Some(Self { value, best: 0.0, worst: f64::INFINITY });
        }
        let (best, worst) = figures.fold((value, value), |(best, worst), it| (best.min(it), worst.max(it)));
        Some(Self { value, best, worst })
    }

    fn with_margin(self, share: f64, amount: f64) -> Self {
        Self { worst: self.worst * (1.0 + share) + amount, ..self }
    }
}

fn sum(slice: &[Interval], figure: fn(&Interval) -> f64) -> f64 {
    slice.iter().map(figure).sum()
}

/// The indexes of the smallest group whose members each beat all the others, best first. It is empty if there
/// is no such group.
pub(super) fn leaders(mut scores: Vec<(usize, Score)>) -> Vec<usize> {
    scores.sort_by(|a, b| a.1.value.total_cmp(&b.1.value));
    let is_clear = |count: &usize| {
        let (group, others) = scores.split_at(*count);
        group.iter().all(|(_, ours)| others.iter().all(|(_, theirs)| ours.worst < theirs.best))
    };
    let count = (1..scores.len()).find(is_clear).unwrap_or(0);
    scores[..count].iter().map(|(index, _)| *index).collect()
}
