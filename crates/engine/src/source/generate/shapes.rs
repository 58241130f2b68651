//! Zipf ranks and drifting levels. They use libm, which gives the same bits on every platform.

use std::f64::consts::LOG2_E;

use zerobus_feeder_schema::{Bounds, Shape};

use super::Cell;
use super::choices::Weights;
use super::quantiles::Steps;
use crate::source::random::{Random, Seed};

/// The point `fraction` of the way from one end to the other. Their distance might overflow, so it is not used.
#[inline(always)]
pub fn between(ends: Bounds<f64>, fraction: f64) -> f64 {
    ends.min * (1.0 - fraction) + ends.max * fraction
}

#[inline(always)]
pub fn log_normal(median: f64, sigma: f64, random: &mut Random) -> f64 {
    median * libm::exp2(sigma * random.normal() * LOG2_E)
}

pub type RealFn = Box<dyn Fn(&mut Random) -> f64 + Send + Sync>;

/// Draws from a shape that needs no bounds; `None` for any other.
pub fn real(shape: &Shape) -> Option<RealFn> {
    Some(match *shape {
        Shape::Normal { mean, stddev } => Box::new(move |random| mean + stddev * random.normal()),
        Shape::LogNormal { median, sigma } => Box::new(move |random| log_normal(median, sigma, random)),
        Shape::Exponential { mean } => Box::new(move |random| mean * random.exponential()),
        Shape::Quantiles(ref quantiles) => {
            let steps = Steps::new(quantiles);
            Box::new(move |random| steps.draw(random))
        }
        Shape::Uniform | Shape::Zipf { .. } | Shape::Drift { .. } => return None,
    })
}

/// The Zipf distribution: rank k, from 1, has the weight k^-exponent.
///
/// Each of the first ranks has a step of its own. Further on the weights change slowly, so neighbours share a
/// step, and a few hundred steps cover millions of ranks.
pub struct Zipf {
    /// Where each step starts, counting ranks from 0, and where the last one ends.
    starts: Vec<u64>,
    weights: Weights,
}

impl Zipf {
    /// No step is wider than its first rank divided by this.
    const FINENESS: u64 = 64;

    pub fn new(ranks: u64, exponent: f64) -> Self {
        let next =
            |&start: &u64| (start < ranks).then(|| start + (start / Self::FINENESS).clamp(1, ranks - start));
        let starts: Vec<u64> = std::iter::successors(Some(0), next).collect();
        let weight = |&[start, end]: &[u64; 2]| {
            let width = (end - start) as f64;
            width * libm::pow(start as f64 + (width + 1.0) / 2.0, -exponent)
        };
        Self { weights: Weights::new(&starts.array_windows().map(weight).collect::<Vec<_>>()), starts }
    }

    /// Draws a rank, counted from 0.
    #[inline(always)]
    pub fn rank(&self, random: &mut Random) -> u64 {
        let step = self.weights.index(random);
        self.starts[step] + random.up_to(self.starts[step + 1] - self.starts[step] - 1)
    }
}

/// A curve between 0 and 1 for each entity. It eases from one random level to the next every half period.
pub struct Drift {
    seed: Seed,
    segment_micros: i64,
    entities: u64,
}

impl Drift {
    pub fn new(seed: Seed, period_seconds: f64, entities: u64) -> Self {
        Self { seed, segment_micros: ((period_seconds * 1e6 / 2.0) as i64).max(1), entities }
    }

    #[inline]
    pub fn level(&self, cell: &Cell) -> f64 {
        let entity = cell.of_entity(self.entities);
        // Each entity has a phase of its own, or all would come to rest at the same moments.
        let time = cell.time.wrapping_add(entity.random(self.seed).up_to(self.segment_micros as u64) as i64);
        let (segment, elapsed) =
            (time.div_euclid(self.segment_micros) as u64, time.rem_euclid(self.segment_micros));
        let level_at = |segment: u64| entity.at(self.seed, segment).random(self.seed).fraction();
        let progress = elapsed as f64 / self.segment_micros as f64;
        let ends = Bounds { min: level_at(segment), max: level_at(segment.wrapping_add(1)) };
        between(ends, progress * progress * (3.0 - 2.0 * progress))
    }
}
