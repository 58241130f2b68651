//! Describes sorted numbers by a few quantiles, and rounds those so that none gives a row's value away.

use serde_json::{Value, json};

const MAX_STEPS: usize = 60;
/// How many times worse than other distributions that of a pool may fit, for the sake of a short schema.
const POOL_MISFIT: f64 = 5.0;
/// A number that this many rows share singles out none of them.
const SHARED: usize = 4;
/// A whole number with more digits may be a phone's or an account's.
const MAX_EXACT: f64 = 1e8;
/// Lower ids merely count things, and tell of nobody.
pub const MAX_SMALL_ID: f64 = 1e5;

/// The `quantiles` distribution of numbers that are multiples of `unit`. `value_at` gives the one at a rank.
pub fn distribution(sorted: &[f64], unit: f64, value_at: &dyn Fn(usize) -> f64) -> Value {
    steps(&ranks(sorted, unit, 1.0), value_at)
}

fn steps(ranks: &[usize], value_at: &dyn Fn(usize) -> f64) -> Value {
    let mut highest = f64::MIN;
    let values = Vec::from_iter(ranks.iter().map(|&rank| {
        highest = highest.max(value_at(rank));
        number(highest)
    }));
    match Vec::from_iter(ranks.windows(2).map(|step| step[1] - step[0])) {
        weights if weights.len() > 1 => json!({"kind": "quantiles", "values": values, "weights": weights}),
        _ => json!({"kind": "quantiles", "values": values}),
    }
}

/// The ranks between which the numbers are spread about evenly. The step that fits worst is split, again and again.
fn ranks(sorted: &[f64], unit: f64, max_misfit: f64) -> Vec<usize> {
    let count = sorted.len() as f64;
    let max_ranks_off = (0.4 * count.sqrt()).clamp(0.003 * count, 0.008 * count).max(2.0);
    // A long tail has few ranks, but much of the sum.
    let max_sum_off = 0.002 * sorted.iter().map(|it| it.abs()).sum::<f64>();
    let misfit = |from: usize, to: usize| {
        let (low, high, ranks) = (sorted[from], sorted[to], (to - from) as f64);
        if low == high || to - from < 2 {
            return (0.0, from);
        }
        let rank_of = |value: f64| from as f64 + ranks * ((value - low) / (high - low)).clamp(0.0, 1.0);
        let off = |rank: usize| {
            let (first, last) = (rank_of(sorted[rank] - unit / 2.0), rank_of(sorted[rank] + unit / 2.0));
            ((first - rank as f64).max(rank as f64 - last), rank)
        };
        let (ranks_off, rank) =
            (from + 1..to).map(off).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, from));
        let sum_off: f64 = sorted[from + 1..to].iter().map(|it| it - low.midpoint(high)).sum();
        ((ranks_off / max_ranks_off).max(sum_off.abs() / max_sum_off), rank)
    };
    let mut ranks = vec![0, sorted.len() - 1];
    let mut misfits = vec![misfit(0, sorted.len() - 1)];
    while misfits.len() < MAX_STEPS
        && let Some((step, &(worst, rank))) =
            misfits.iter().enumerate().max_by(|a, b| a.1.0.total_cmp(&b.1.0))
        && worst > max_misfit
    {
        misfits.splice(step..=step, [misfit(ranks[step], rank), misfit(rank, ranks[step + 1])]);
        ranks.insert(step + 1, rank);
    }
    ranks
}

/// Without the most extreme numbers, unless there are only a few.
pub fn trimmed(sorted: &[f64]) -> &[f64] {
    let dropped = (sorted.len() / 100).min(2).max(usize::from(sorted.len() >= 10));
    &sorted[dropped..sorted.len() - dropped]
}

/// Whether a number that many rows share may be written as it is.
pub fn may_be_exact(value: f64) -> bool {
    // Amounts, sizes and durations are round, and ids are not.
    let is_round = [1000.0, 1024.0, 3600.0].iter().any(|it| value % it == 0.0);
    value.abs() < MAX_SMALL_ID || (value.abs() < MAX_EXACT && (is_round || value.fract() != 0.0))
}

/// The number at a rank if rows share it and it is not `private`, and otherwise a round one near it.
pub fn blurred(sorted: &[f64], rank: usize, unit: f64, private: bool) -> f64 {
    let (value, first, last) = (sorted[rank], sorted[0], sorted[sorted.len() - 1]);
    let sharing = sorted.partition_point(|it| *it <= value) - sorted.partition_point(|it| *it < value);
    if sharing >= SHARED && !private && may_be_exact(value) {
        return value;
    }
    // The nearer side counts, so that the edge of a hump does not slide into the gap beside it.
    let neighbours = [rank.saturating_sub(SHARED - 1), (rank + SHARED - 1).min(sorted.len() - 1)];
    let distances = neighbours.into_iter().filter(|it| *it != rank).map(|it| (sorted[it] - value).abs());
    match distances.min_by(f64::total_cmp) {
        Some(reach) if reach > 0.0 => {
            roundest(value, (value - reach).max(first), (value + reach).min(last), unit)
        }
        _ => {
            let reach = if first < last {
                (value.abs() / 10.0).min((last - first) / 100.0)
            } else {
                value.abs() / 10.0
            };
            let toward_zero = value - reach.copysign(value);
            roundest(value, value.min(toward_zero), value.max(toward_zero), unit)
        }
    }
}

/// The multiple of `unit` from `low` to `high` that has the fewest digits; `value` if there is none.
pub fn roundest(value: f64, low: f64, high: f64, unit: f64) -> f64 {
    let exponent = |number: f64| libm::log10(number).round().clamp(-300.0, 300.0) as i32;
    let multiples = (exponent(unit)..=exponent(low.abs().max(high.abs())) + 1).rev().flat_map(|exponent| {
        let steps = value / libm::pow(10.0, exponent.into());
        // Multiplying would give numbers such as 0.30000000000000004.
        [steps.round(), steps.floor(), steps.ceil()].map(|steps| format!("{steps}e{exponent}").parse::<f64>())
    });
    multiples.flatten().find(|it| (low..=high).contains(it)).unwrap_or(value) + 0.0
}

/// A number as JSON, without a fraction if it has none.
pub fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 9e18 { json!(value as i64) } else { json!(value) }
}

pub fn sorted(numbers: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut numbers = Vec::from_iter(numbers);
    numbers.sort_unstable_by(f64::total_cmp);
    numbers
}

/// The options that give strings or collections these lengths.
pub fn lengths(lengths: impl Iterator<Item = f64>, max: usize) -> Value {
    let sorted = sorted(lengths.map(|it| it.min(max as f64)));
    match sorted[..] {
        [] => json!({"length": 0}),
        [first, .., last] if first < last => {
            json!({"length_distribution": distribution(&sorted, 1.0, &|rank| sorted[rank])})
        }
        [only, ..] => json!({"length": number(only)}),
    }
}

/// The `pool` whose values repeat as often as those with these counts do; `None` if they hardly repeat.
pub fn pool(mut counts: Vec<usize>) -> Option<Value> {
    if counts.len() * 20 > counts.iter().sum::<usize>() * 19 {
        return None;
    }
    counts.sort_unstable_by(|a, b| b.cmp(a));
    let [once, twice] = [1, 2].map(|times| counts.iter().filter(|it| **it == times).count() as f64);
    // The values that were seen once also stand for those that were not seen, whose number Chao's estimate gives.
    let (repeated, stretch) =
        (counts.len() as f64 - once, 1.0 + (once - 1.0).max(0.0) / (2.0 * (twice + 1.0)));
    let rank = |index: f64| {
        if index < repeated { index + 1.0 } else { repeated + (index + 1.0 - repeated) * stretch }
    };
    let each = counts
        .iter()
        .enumerate()
        .flat_map(|(index, count)| std::iter::repeat_n(rank(index as f64).round(), *count));
    let picks = Vec::from_iter(each);
    let distribution = steps(&ranks(&picks, 1.0, POOL_MISFIT), &|rank| picks[rank]);
    let mut pool = json!({"size": number(*picks.last()?)});
    if distribution.get("weights").is_some() {
        pool["distribution"] = distribution;
    }
    Some(pool)
}
