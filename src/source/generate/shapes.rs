//! Zipf ranks and drifting levels. They use libm, which gives the same bits on every platform.

use super::Cell;
use super::choices::Weights;
use crate::schema::Bounds;
use crate::source::random::{Key, Random};

/// The point `fraction` of the way from one end to the other. Their distance might overflow, so it is not used.
#[inline(always)]
pub fn between(ends: Bounds<f64>, fraction: f64) -> f64 {
    ends.min * (1.0 - fraction) + ends.max * fraction
}

/// Rank k, from 1, has the weight k^-exponent.
///
/// The first ranks come from a table. Beyond them the weights change so slowly that the area under the curve
/// stands in for their sum, to a few parts in a million, and that area has an inverse.
pub struct Zipf {
    /// The first ranks, then all the others as one.
    head: Weights,
    /// The area under the curve grows with x to this power.
    power: f64,
    /// By how much that grows over the tail, as a share of where it starts.
    growth: f64,
}

impl Zipf {
    const HEAD: usize = 128;
    const TAIL_START: f64 = Self::HEAD as f64 + 0.5;

    pub fn new(ranks: f64, exponent: f64) -> Self {
        let ranks = ranks.min(u64::MAX as f64);
        let weight = |rank: usize| libm::pow(rank as f64, -exponent);
        let mut weights: Vec<f64> = (1..=Self::HEAD.min(ranks as usize)).map(weight).collect();
        // At 0 the power becomes a logarithm, which a tiny one follows closely enough.
        let power = if exponent == 1.0 { 1e-12 } else { 1.0 - exponent };
        let growth = libm::expm1(power * libm::log((ranks + 0.5) / Self::TAIL_START));
        if ranks > Self::HEAD as f64 {
            weights.push(libm::pow(Self::TAIL_START, power) * growth / power);
        }
        Self { head: Weights::new(&weights), power, growth }
    }

    /// Counted from 0.
    #[inline]
    pub fn rank(&self, random: &mut Random) -> u64 {
        match self.head.index(random) {
            Self::HEAD => {
                let stretch = libm::exp(libm::log1p(random.fraction() * self.growth) / self.power);
                (Self::TAIL_START * stretch - 0.5) as u64
            }
            rank => rank as u64,
        }
    }
}

/// A curve between 0 and 1 for each entity. It eases from one random level to the next every half period.
pub struct Drift {
    key: Key,
    leg_micros: i64,
    entities: u64,
}

impl Drift {
    pub fn new(key: Key, period_seconds: f64, entities: u64) -> Self {
        Self { key, leg_micros: ((period_seconds * 1e6 / 2.0) as i64).max(1), entities }
    }

    #[inline]
    pub fn level(&self, cell: &Cell) -> f64 {
        let entity = cell.of_entity(self.entities);
        // Each entity has a phase of its own, or all would come to rest at the same moments.
        let time = cell.time.wrapping_add(entity.random(self.key).up_to(self.leg_micros as u64) as i64);
        let (leg, elapsed) = (time.div_euclid(self.leg_micros) as u64, time.rem_euclid(self.leg_micros));
        let level_at = |leg: u64| entity.at(self.key, leg).random(self.key).fraction();
        let progress = elapsed as f64 / self.leg_micros as f64;
        let ends = Bounds { min: level_at(leg), max: level_at(leg.wrapping_add(1)) };
        between(ends, progress * progress * (3.0 - 2.0 * progress))
    }
}
