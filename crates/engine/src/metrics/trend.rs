//! Whether latency rises over a section, which shows that a queue is growing.

/// There are at most this many points, and at least half as many once the first width is outgrown.
const MAX_POINTS: usize = 18;
/// Narrow enough that even a burst has three thirds. It doubles to 10 ms and beyond.
const FIRST_WIDTH_SECONDS: f64 = 0.01 / (1 << 20) as f64;

/// The lowest latency of each stretch of a section. A pause raises the highest, and only a queue the lowest.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Trend {
    /// The seconds that a point covers.
    width: f64,
    /// Seconds of latency. A stretch with no row is infinite.
    lowest: Vec<f32>,
}

impl Default for Trend {
    fn default() -> Self {
        Self { width: FIRST_WIDTH_SECONDS, lowest: Vec::new() }
    }
}

impl Trend {
    /// Records the latency of a row that was due so many seconds into the section.
    pub fn record(&mut self, offset: f64, latency: f64) {
        while offset >= self.width * MAX_POINTS as f64 {
            self.lowest = self.lowest.chunks(2).map(lowest_of).collect();
            self.width *= 2.0;
        }
        let index = (offset / self.width) as usize;
        if self.lowest.len() <= index {
            self.lowest.resize(index + 1, f32::INFINITY);
        }
        self.lowest[index] = self.lowest[index].min(latency as f32);
    }

    pub fn lowest(&self) -> f64 {
        lowest_of(&self.lowest).into()
    }

    /// The lowest latency of the first third and of the last, if it rose by over `noise` from each third to the next.
    pub fn rise(&self, noise: f64) -> Option<(f64, f64)> {
        let third =
            |index: usize| &self.lowest[self.lowest.len() * index / 3..self.lowest.len() * (index + 1) / 3];
        let [first, middle, last] = [0, 1, 2].map(|index| f64::from(lowest_of(third(index))));
        (last.is_finite() && middle - first > noise && last - middle > noise).then_some((first, last))
    }
}

fn lowest_of(latencies: &[f32]) -> f32 {
    latencies.iter().copied().fold(f32::INFINITY, f32::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rises(latency_at: impl Fn(f64) -> f64) -> bool {
        let mut trend = Trend::default();
        (0..1000)
            .map(|row| f64::from(row) / 100.0)
            .for_each(|offset| trend.record(offset, latency_at(offset)));
        trend.rise(0.025).is_some()
    }

    #[test]
    fn only_a_lasting_climb_is_a_rise() {
        assert!(rises(|offset| 0.15 + offset * 0.02));
        assert!(!rises(|_| 3.0));
        assert!(!rises(|offset| if offset < 2.0 { 0.15 } else { 0.6 }));
        assert!(!rises(|offset| if offset < 9.0 { 0.15 } else { 10.15 - offset }));
    }
}
