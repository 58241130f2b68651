//! Seeded shuffles of the row numbers, which need no memory.

use super::Cell;
use crate::source::random::{Random, Seed, multiply};

/// A shuffle of the numbers below a count.
///
/// Each of its steps is one to one on the numbers of as many bits. A result beyond the count is shuffled again,
/// which must lead back below it, on average in fewer than two goes.
#[derive(Clone, Copy)]
pub struct Permutation {
    count: u64,
    mask: u64,
    shift: u32,
    keys: [u64; 4],
}

impl Permutation {
    /// `count` is at least 1.
    pub fn new(seed: Seed, count: u64) -> Self {
        let (seed, unused_bits) = (seed.child("unique"), (count - 1).leading_zeros());
        let (mask, shift) = (u64::MAX.unbounded_shr(unused_bits), (64 - unused_bits).div_ceil(2));
        Self { count, mask, shift, keys: std::array::from_fn(|round| seed.hash(round as u64)) }
    }

    #[inline(always)]
    pub fn of(&self, cell: &Cell) -> u64 {
        self.at(cell.number)
    }

    #[inline]
    fn at(&self, number: u64) -> u64 {
        // A row beyond the count is never sent, but may be shown as a sample.
        let mut value = if number < self.count { number } else { number % self.count };
        loop {
            for key in self.keys {
                value = value.wrapping_add(key >> 7).wrapping_mul(key | 1) & self.mask;
                value ^= value >> self.shift;
            }
            if value < self.count {
                return value;
            }
        }
    }
}

/// A different number for each row that is no longer than it must be: the first 90 rows share those of two digits,
/// the next 900 those of three, and so on.
pub struct Serials(Vec<Permutation>);

impl Serials {
    pub fn new(seed: Seed) -> Self {
        Self((1..19).map(|power| Permutation::new(seed, 9 * 10_u64.pow(power))).collect())
    }

    #[inline]
    pub fn of(&self, cell: &Cell) -> u64 {
        let number = cell.number.saturating_add(10);
        let order = &self.0[(number.ilog10() as usize).min(self.0.len()) - 1];
        let lowest = order.count / 9;
        lowest + order.at(number - lowest)
    }
}

/// The choices that make up one value. The first are the digits of the row's place in a shuffle, and the rest random.
pub struct Digits {
    /// The place, as a fraction of the shuffle's count.
    fraction: u64,
    count: u64,
    /// How many places the choices so far tell apart.
    covered: u64,
    random: Random,
}

impl Digits {
    /// The count of `order` must be the product of the first counts that [`Self::next`] is given.
    #[inline(always)]
    pub fn new(order: Option<&Permutation>, cell: &Cell, random: Random) -> Self {
        let Some(order) = order else { return Self::random(random) };
        let fraction = (u128::from(order.of(cell)) << 64).div_ceil(order.count.into()) as u64;
        Self { fraction, count: order.count, covered: 1, random }
    }

    #[inline(always)]
    pub fn random(random: Random) -> Self {
        Self { fraction: 0, count: 1, covered: 1, random }
    }

    /// A choice among `count`.
    #[inline(always)]
    pub fn next(&mut self, count: u64) -> u64 {
        if self.covered >= self.count {
            return multiply(self.random.word(), count).0;
        }
        let digit;
        (digit, self.fraction) = multiply(self.fraction, count);
        self.covered *= count;
        digit
    }
}
