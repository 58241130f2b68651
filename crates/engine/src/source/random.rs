//! Random numbers for any row and column, without drawing those before them.
//!
//! Each value has a generator of its own, whose state starts as the sum of two hashes: a [`Seed`] for what is
//! drawn, and an id for the row. Starting one is an addition, and each word from it one multiplication.

use rand::{Rng, RngCore};
use rand_distr::{Exp1, StandardNormal};

/// The finaliser of SplitMix64: one to one, and each bit of the input reaches each bit of the output.
#[inline(always)]
pub fn mix(number: u64) -> u64 {
    let state = number.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}

/// The seed of one column or option: a hash of the run's seed and of a path.
#[derive(Clone, Copy)]
pub struct Seed(u64);

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self(mix(seed))
    }

    pub fn child(self, name: &str) -> Self {
        name.bytes().fold(Self(self.hash(name.len() as u64)), |seed, byte| Self(seed.hash(byte.into())))
    }

    #[inline(always)]
    pub fn hash(self, number: u64) -> u64 {
        mix(self.0 ^ number)
    }

    /// The generator for one value. `id` must be a hash already.
    #[inline(always)]
    pub fn random(self, id: u64) -> Random {
        Random(self.0.wrapping_add(id))
    }
}

/// The wyrand generator.
pub struct Random(u64);

impl Random {
    #[inline(always)]
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x2d35_8dcc_aa6c_78a5);
        let (high, low) = multiply(self.0, self.0 ^ 0x8bb8_4b93_962e_acc9);
        high ^ low
    }

    /// From 0 to `max`, both included.
    #[inline(always)]
    pub fn up_to(&mut self, max: u64) -> u64 {
        let word = self.word();
        max.checked_add(1).map_or(word, |count| multiply(word, count).0)
    }

    /// An index into `count` items.
    #[inline(always)]
    pub fn index(&mut self, count: usize) -> usize {
        multiply(self.word(), count as u64).0 as usize
    }

    #[inline(always)]
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.index(items.len())]
    }

    /// From `-reach` to `reach`, both included.
    #[inline(always)]
    pub fn within(&mut self, reach: u64) -> i64 {
        self.up_to(2 * reach) as i64 - reach as i64
    }

    /// From 0 up to, but not including, 1.
    #[inline(always)]
    pub fn fraction(&mut self) -> f64 {
        (self.word() >> 11) as f64 / (1u64 << 53) as f64
    }

    #[inline(always)]
    pub fn chance(&mut self, probability: f64) -> bool {
        self.word() >> 1 < threshold(probability)
    }

    /// An exponentially distributed number with a mean of 1.
    ///
    /// `rand_distr` takes a far tail from the platform's logarithm, whose last bit varies. So here and in
    /// [`Random::normal`] a value from there is drawn again with libm's.
    #[inline(always)]
    pub fn exponential(&mut self) -> f64 {
        const TAIL: f64 = 7.5;
        let value = self.sample(Exp1);
        if value < TAIL { value } else { TAIL + self.portable_exponential() }
    }

    /// A normally distributed number with a mean of 0 and a standard deviation of 1.
    #[inline(always)]
    pub fn normal(&mut self) -> f64 {
        const TAIL: f64 = 3.5;
        let value: f64 = self.sample(StandardNormal);
        if value.abs() < TAIL {
            return value;
        }
        // Marsaglia's method.
        loop {
            let excess = self.portable_exponential() / TAIL;
            if excess * excess < 2.0 * self.portable_exponential() {
                return (TAIL + excess).copysign(value);
            }
        }
    }

    fn portable_exponential(&mut self) -> f64 {
        -libm::log(1.0 - self.fraction())
    }
}

/// The number that 63 random bits are below with the given probability.
#[inline(always)]
pub fn threshold(probability: f64) -> u64 {
    (probability * (1u64 << 63) as f64) as u64
}

/// The high and the low word of the product. Reading `word` as a fraction, those are the whole part of
/// `factor` times it, and a fresh fraction.
#[inline(always)]
pub fn multiply(word: u64, factor: u64) -> (u64, u64) {
    let product = u128::from(word) * u128::from(factor);
    ((product >> 64) as u64, product as u64)
}

impl RngCore for Random {
    fn next_u32(&mut self) -> u32 {
        self.word() as u32
    }

    #[inline(always)]
    fn next_u64(&mut self) -> u64 {
        self.word()
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        rand::rand_core::impls::fill_bytes_via_next(self, bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_far_tails_have_their_share() {
        let count = |is_far: fn(&mut Random) -> bool| {
            (0..1_000_000).filter(|&row| is_far(&mut Seed::new(7).random(mix(row)))).count()
        };
        // 72 and 203 are expected.
        assert!((40..105).contains(&count(|random| random.normal() < -3.8)));
        assert!((150..260).contains(&count(|random| random.exponential() > 8.5)));
    }
}
