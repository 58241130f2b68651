//! Random gaps between rows, such that the place of any row can be had without those before it.
//!
//! Rows come in blocks, and those in larger blocks. The parts of a block share its time in proportion to
//! random lengths, which are a stretch of a list that is drawn once. The list holds running sums, so a part's share
//! takes no adding up.

use std::sync::LazyLock;

use crate::source::random::{Seed, mix};

/// A block has two to this many parts.
const PART_BITS: u32 = 10;
const PARTS: usize = 1 << PART_BITS;
/// A block of the highest level takes exactly its mean time.
const LEVELS: u32 = 2;
/// How many stretches a block can choose from.
const STRETCHES: usize = 1 << 15;

/// For each level, the running sums of the lengths of its parts.
static SUMS: LazyLock<[Vec<f64>; LEVELS as usize]> = LazyLock::new(|| {
    std::array::from_fn(|level| {
        let (mut random, gaps) = (Seed::new(0).random(mix(level as u64)), PARTS.pow(level as u32) as f64);
        // The sum of many gaps is close to normal.
        let mut length =
            || if level == 0 { random.exponential() } else { gaps + gaps.sqrt() * random.normal() };
        std::iter::successors(Some(0.0), |sum| Some(sum + length())).take(STRETCHES + PARTS).collect()
    })
});

/// Where row `number` lies, in mean gaps from the first. It never falls as the number rises.
#[inline(always)]
pub fn poisson_place(seed: Seed, number: u64) -> f64 {
    let mut share = 0.0;
    for (level, sums) in (0..LEVELS).zip(&*SUMS) {
        let part = number >> (level * PART_BITS);
        let stretch =
            seed.hash((part >> PART_BITS) * u64::from(LEVELS) + u64::from(level)) as usize % STRETCHES;
        let (sums, index) = (&sums[stretch..=stretch + PARTS], part as usize % PARTS);
        let within = sums[index] - sums[0] + share * (sums[index + 1] - sums[index]);
        share = within * (sums[PARTS] - sums[0]).recip();
    }
    let rows = 1_i64 << (LEVELS * PART_BITS);
    ((number as i64 / rows) as f64 + share) * rows as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_exponential_and_counts_vary_as_much_as_their_mean() {
        let places = Vec::from_iter((1_000_000..1_100_000).map(|row| poisson_place(Seed::new(7), row)));
        let gaps = Vec::from_iter(places.array_windows().map(|[earlier, later]| later - earlier));
        assert!(gaps.iter().all(|gap| *gap >= 0.0));
        for length in [0.1_f64, 1.0, 3.0] {
            let longer = gaps.iter().filter(|gap| **gap > length).count() as f64 / gaps.len() as f64;
            assert!((longer - (-length).exp()).abs() < 0.01, "{longer} of the gaps are over {length}");
        }
        let before =
            |window: u32| places.partition_point(|at| *at < places[0] + f64::from(window * 100)) as f64;
        let variance = (0..900).map(|it| (before(it + 1) - before(it) - 100.0).powi(2)).sum::<f64>() / 900.0;
        assert!((85.0..115.0).contains(&variance), "{variance}");
    }
}
