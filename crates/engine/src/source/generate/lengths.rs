//! The lengths of strings, binary values, arrays and maps.

use zerobus_feeder_schema::Length;

use super::shapes::{RealFn, real};
use crate::source::random::Random;

pub struct Lengths {
    min: usize,
    pub max: usize,
    /// `None` if all are equally likely.
    shaped: Option<RealFn>,
}

impl Lengths {
    pub fn new(length: &Length) -> Self {
        Self { min: length.min, max: length.max, shaped: real(&length.shape) }
    }

    pub fn at_most(self, max: usize) -> Self {
        Self { min: self.min.min(max), max: self.max.min(max), ..self }
    }

    #[inline(always)]
    pub fn draw(&self, random: &mut Random) -> usize {
        match &self.shaped {
            _ if self.min == self.max => self.min,
            None => self.min + random.index(self.max - self.min + 1),
            Some(shaped) => ((shaped(random) + 0.5) as usize).clamp(self.min, self.max),
        }
    }
}
