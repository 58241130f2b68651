//! A range of values.

/// Both ends are included, and `min <= max`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds<T> {
    pub min: T,
    pub max: T,
}

impl<T: PartialOrd> Bounds<T> {
    pub fn contains(&self, value: &T) -> bool {
        self.min <= *value && *value <= self.max
    }
}

impl Bounds<f64> {
    /// The ends, moved inwards to `precision` decimal places, in units of the last place. `None` unless there are
    /// such floats and all count them exactly.
    pub fn in_units(self, precision: u8) -> Option<Bounds<i64>> {
        let (scale, exact) = (10u64.pow(precision.into()) as f64, (1u64 << 52) as f64);
        let inward = |end: f64, step: f64| match (end * scale).round_ties_even() {
            units if (units / scale - end) * step < 0.0 => units + step,
            units => units,
        };
        let (min, max) = (inward(self.min, 1.0), inward(self.max, -1.0));
        (-exact < min && min <= max && max < exact).then_some(Bounds { min: min as i64, max: max as i64 })
    }
}
