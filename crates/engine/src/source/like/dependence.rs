//! Finds the categories that decide how the columns beside them are spread.

use super::field::{Cell, count_texts};
use super::quantiles;

const BINS: usize = 12;
/// The least share of a column's values that a category must move to other bins, beyond what chance would.
const MIN_EFFECT: f64 = 0.1;
/// How many cells are compared.
const MAX_CELLS: usize = 4_000;

/// A column with a few `choices`.
pub struct Category {
    pub column: usize,
    pub labels: Vec<String>,
    /// For each cell, the position of its label, or the number of labels if it has none.
    pub groups: Vec<usize>,
}

/// For each column, the category that decides it. A column's cells are `None` if none may, and a cell is if it
/// does not count.
pub fn deciders<'c>(
    columns: &[Option<&[Option<Cell>]>],
    categories: &'c [Category],
) -> Vec<Option<&'c Category>> {
    let mut effects = vec![vec![0.0; columns.len()]; categories.len()];
    for (column, cells) in columns.iter().enumerate().filter(|_| !categories.is_empty()) {
        let Some(bins) = cells.map(bins) else { continue };
        for (index, category) in categories.iter().enumerate().filter(|(_, it)| it.column != column) {
            effects[index][column] =
                Some(effect(category, &bins)).filter(|it| *it >= MIN_EFFECT).unwrap_or(0.0);
        }
    }
    // A column that others follow can follow none itself, so the categories that explain most go first.
    let mut order = Vec::from_iter(0..categories.len());
    let merit = |index: usize| effects[index].iter().sum::<f64>();
    order.sort_by(|a, b| merit(*b).total_cmp(&merit(*a)));
    let mut chosen: Vec<Option<usize>> = vec![None; columns.len()];
    for index in order {
        if chosen[categories[index].column].is_some() {
            continue;
        }
        for column in 0..columns.len() {
            let is_better = effects[index][column] > chosen[column].map_or(0.0, |it| effects[it][column]);
            if is_better && !chosen.iter().flatten().any(|it| categories[*it].column == column) {
                chosen[column] = Some(index);
            }
        }
    }
    chosen.into_iter().map(|index| Some(&categories[index?])).collect()
}

/// The position and the bin of some of the cells. Null and the commonest texts have bins of their own, and the
/// rest go by their magnitude.
fn bins(cells: &[Option<Cell>]) -> Vec<(usize, usize)> {
    let some = cells.iter().enumerate().step_by((cells.len() / MAX_CELLS) | 1);
    let (positions, cells): (Vec<usize>, Vec<Cell>) =
        some.filter_map(|(it, cell)| Some((it, (*cell)?))).unzip();
    let mut common =
        Vec::from_iter(count_texts(&cells).into_iter().filter(|it| it.1.cells * 50 >= cells.len()));
    common.sort_by_key(|(_, count)| usize::MAX - count.cells);
    common.truncate(BINS);
    let sorted = quantiles::sorted(cells.iter().filter_map(|it| it.value.magnitude()));
    let bin = |cell: &Cell| match (
        common.iter().position(|it| Some(it.0) == cell.value.text()),
        cell.value.magnitude(),
    ) {
        (Some(position), _) => BINS + position,
        (_, Some(magnitude)) => sorted.partition_point(|it| *it < magnitude) * BINS / sorted.len(),
        _ => 2 * BINS,
    };
    positions.into_iter().zip(cells.iter().map(bin)).collect()
}

/// How far the groups are from being spread alike, as a share of how far they could be.
fn effect(category: &Category, bins: &[(usize, usize)]) -> f64 {
    let mut counts = vec![[0.0; 2 * BINS + 1]; category.labels.len() + 1];
    let (mut in_bins, all) = ([0.0; 2 * BINS + 1], bins.len() as f64);
    for &(position, bin) in bins {
        counts[category.groups[position]][bin] += 1.0;
        in_bins[bin] += 1.0;
    }
    let (mut moved, mut most) = (0.0, 0.0);
    for group in &counts {
        let size: f64 = group.iter().sum();
        for (count, in_bin) in group.iter().zip(in_bins) {
            let expected = size * in_bin / all;
            moved += ((count - expected).abs() - 3.0 * expected.sqrt() - 1.0).max(0.0) / 2.0;
        }
        most += size * (1.0 - size / all);
    }
    if most > 0.0 { moved / most } else { 0.0 }
}
