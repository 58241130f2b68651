//! Values from a list, evenly or by weight.

use arrow_array::types::{ByteArrayType, LargeBinaryType, LargeUtf8Type};
use zerobus_feeder_schema::{Choices, Values};

use super::scalars::{boolean_column, decimal_column, each, float_column, integer_column};
use super::text::byte_column;
use super::{Cell, Context, FillFn};
use crate::buffers::Snippet;
use crate::source::random::{Random, Seed, multiply, threshold};

pub fn fill(context: Context, choices: &Choices) -> FillFn {
    let chooser = Chooser::new(context, choices);
    chosen(
        context,
        &choices.values,
        #[inline(always)]
        move |cell| chooser.choose(cell),
    )
}

/// A column of the values at the positions that `choose` gives.
pub fn chosen(
    context: Context,
    values: &Values,
    choose: impl Fn(&Cell) -> usize + Send + Sync + 'static,
) -> FillFn {
    match values.clone() {
        Values::Booleans(values) => boolean_column(move |cell| values[choose(cell)]),
        Values::Integers(values) => integer_column(context, each(move |cell| values[choose(cell)])),
        Values::Floats(values) => float_column(context, each(move |cell| values[choose(cell)])),
        Values::Decimals(values) => decimal_column(context, each(move |cell| values[choose(cell)])),
        Values::Texts(values) => snippets::<LargeUtf8Type>(choose, &values),
        Values::Bytes(values) => snippets::<LargeBinaryType>(choose, &values),
    }
}

fn snippets<T: ByteArrayType<Offset = i64>>(
    choose: impl Fn(&Cell) -> usize + Send + Sync + 'static,
    values: &[impl AsRef<[u8]>],
) -> FillFn {
    let values: Vec<_> = values.iter().map(Snippet::new).collect();
    let max_len = values.iter().map(Snippet::len).max().unwrap_or(0);
    byte_column::<T>(max_len, move |cell, out| out.put_snippet(&values[choose(cell)]))
}

/// Which of a column's choices a cell gets.
pub struct Chooser {
    seed: Seed,
    pub count: usize,
    weights: Option<Weights>,
}

impl Chooser {
    pub fn new(context: Context, choices: &Choices) -> Self {
        let weights = choices.weights.as_deref().map(Weights::new);
        Self { seed: context.seed, count: choices.count(), weights }
    }

    #[inline(always)]
    pub fn choose(&self, cell: &Cell) -> usize {
        let mut random = cell.random(self.seed);
        match &self.weights {
            None => random.index(self.count),
            Some(weights) => weights.index(&mut random),
        }
    }
}

/// Vose's alias method: an even choice of a bucket, which one comparison splits between two outcomes.
pub struct Weights {
    /// Below its threshold a bucket stands for its own index, and otherwise for its alias.
    buckets: Vec<(u64, usize)>,
}

impl Weights {
    pub fn new(weights: &[f64]) -> Self {
        let (count, total) = (weights.len(), weights.iter().sum::<f64>());
        let mut shares: Vec<f64> = weights.iter().map(|weight| weight / total * count as f64).collect();
        let mut aliases: Vec<usize> = (0..count).collect();
        let (mut light, mut heavy): (Vec<_>, Vec<_>) = (0..count).partition(|&index| shares[index] < 1.0);
        while let (Some(small), Some(&large)) = (light.pop(), heavy.last()) {
            aliases[small] = large;
            shares[large] -= 1.0 - shares[small];
            if shares[large] < 1.0 {
                light.extend(heavy.pop());
            }
        }
        Self { buckets: shares.into_iter().map(threshold).zip(aliases).collect() }
    }

    #[inline(always)]
    pub fn index(&self, random: &mut Random) -> usize {
        let (index, fraction) = multiply(random.word(), self.buckets.len() as u64);
        let (threshold, alias) = self.buckets[index as usize];
        std::hint::select_unpredictable(fraction >> 1 < threshold, index as usize, alias)
    }
}
