//! The course of a run, in a bounded number of points however long it lasts.

use serde::{Deserialize, Serialize};

use super::PackedLatency;

/// Keeps a report under 5 MB even when the latencies of every point span six powers of ten.
const MAX_POINTS: usize = 240;

/// What happened in one stretch of a run. Rows count where they were sent, acked or lost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// Seconds on the run's clock.
    pub start: f64,
    pub seconds: f64,
    /// The rows that came due; `None` at `max` and in the drain.
    pub offered: Option<f64>,
    pub sent: u64,
    pub acked: u64,
    pub lost: u64,
    pub bytes: u64,
    pub ack: PackedLatency,
    pub scheduled: PackedLatency,
}

impl Interval {
    pub fn target_rate(&self) -> Option<f64> {
        self.offered.map(|rows| rows / self.seconds)
    }

    pub fn acked_rate(&self) -> f64 {
        self.acked as f64 / self.seconds
    }

    fn add(&mut self, other: &Self) {
        self.seconds = self.seconds.max(other.start + other.seconds - self.start);
        self.offered = [self.offered, other.offered].into_iter().flatten().reduce(|a, b| a + b);
        self.sent = self.sent.saturating_add(other.sent);
        self.acked = self.acked.saturating_add(other.acked);
        self.lost = self.lost.saturating_add(other.lost);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.ack.add(&other.ack);
        self.scheduled.add(&other.scheduled);
    }
}

/// Points start a second wide, and neighbours are joined whenever there would be too many.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// The seconds that a full point covers.
    pub width: f64,
    pub points: Vec<Interval>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { width: 1.0, points: Vec::new() }
    }
}

impl Timeline {
    /// Appends what follows the last point, or overlaps it.
    pub(super) fn push(&mut self, interval: Interval) {
        let slot = |point: &Interval| (point.start / self.width).floor();
        match self.points.last_mut() {
            Some(last) if slot(last) == slot(&interval) => last.add(&interval),
            _ => self.points.push(interval),
        }
        if self.points.len() > MAX_POINTS {
            self.width *= 2.0;
            std::mem::take(&mut self.points).into_iter().for_each(|point| self.push(point));
        }
    }

    /// Takes in the timeline of another shard, whose clock started so many whole seconds later.
    pub fn add(&mut self, other: &Self, later_by: f64) {
        let mut points = std::mem::take(&mut self.points);
        points.extend(
            other.points.iter().map(|point| Interval { start: point.start + later_by, ..point.clone() }),
        );
        points.sort_by(|a, b| a.start.total_cmp(&b.start));
        self.width = self.width.max(other.width);
        points.into_iter().for_each(|point| self.push(point));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_seconds(seconds: u32) -> Timeline {
        let mut timeline = Timeline::default();
        for second in 0..seconds {
            timeline.push(Interval { start: second.into(), seconds: 1.0, acked: 10, ..Interval::default() });
        }
        timeline
    }

    #[test]
    fn a_long_run_keeps_its_rate_in_few_points() {
        let timeline = of_seconds(5001);
        assert!(timeline.points.len() <= MAX_POINTS);
        assert!(timeline.points.iter().all(|point| point.acked_rate() == 10.0));
        assert_eq!(timeline.points.iter().map(|point| point.acked).sum::<u64>(), 50_010);
    }

    #[test]
    fn shards_of_different_widths_add_up() {
        let mut timeline = of_seconds(200);
        timeline.add(&of_seconds(400), 0.0);
        assert_eq!(timeline.points[0].acked_rate(), 20.0);
        assert_eq!(timeline.points.last().unwrap().acked_rate(), 10.0);
    }
}
