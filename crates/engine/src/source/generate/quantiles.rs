//! The `quantiles` distribution: a step by its weight, and then any point of that step.

use std::sync::Arc;

use zerobus_feeder_schema::{Bounds, Quantiles};

use super::choices::Weights;
use super::shapes::between;
use crate::source::random::Random;

pub struct Steps {
    values: Arc<[f64]>,
    weights: Weights,
}

impl Steps {
    pub fn new(quantiles: &Quantiles) -> Self {
        Self { values: quantiles.values.clone(), weights: Weights::new(&quantiles.weights) }
    }

    #[inline(always)]
    pub fn draw(&self, random: &mut Random) -> f64 {
        let step = self.weights.index(random);
        let (min, max) = (self.values[step], self.values[step + 1]);
        between(Bounds { min, max }, random.fraction()).clamp(min, max)
    }
}
