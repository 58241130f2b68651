//! A stretch of time over which a rate is a straight line. A row is due where the rate's integral reaches it.

/// Times are seconds.
#[derive(Clone, Copy, Debug)]
pub struct Ramp {
    pub start: f64,
    /// May be infinite.
    pub end: f64,
    pub rate: f64,
    pub slope: f64,
    /// The integral at `start`.
    pub rows_before: f64,
}

impl Ramp {
    pub fn rate_at(&self, time: f64) -> f64 {
        (self.rate + self.slope * (time - self.start)).max(0.0)
    }

    /// The integral, with all that came before this ramp.
    pub fn rows_at(&self, time: f64) -> f64 {
        let elapsed = time.clamp(self.start, self.end) - self.start;
        let mean_rate = if self.slope == 0.0 { self.rate } else { self.rate + self.slope * elapsed / 2.0 };
        self.rows_before + if mean_rate > 0.0 { mean_rate * elapsed } else { 0.0 }
    }

    /// When the integral reaches `rows`.
    #[inline]
    pub fn time_of(&self, rows: f64) -> f64 {
        let rows = rows - self.rows_before;
        if rows <= 0.0 {
            return self.start;
        }
        // The root of the quadratic, in the form that stays exact as the slope goes to zero.
        let rate_then = (self.rate * self.rate + 2.0 * self.slope * rows).max(0.0).sqrt();
        self.start + 2.0 * rows / (self.rate + rate_then)
    }

    /// What is left of it from `time` on.
    pub fn from(self, time: f64) -> Self {
        let start = self.start.max(time);
        Self { start, rate: self.rate_at(start), ..self }
    }
}
