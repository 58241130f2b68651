//! Keeps one column below another: a time by moving it into the past, and numbers by parting their ranges.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::name::NameWords;
use super::range::{self, Range, Scale};
use super::rules::PAIRS;
use crate::{Column, DataType};

/// How far each time of a chain can lie before the next.
const STEP_SECONDS: i64 = 3_600;
const STEP_DAYS: i64 = 14;
const MAX_CHAIN: i64 = 20;

/// The positions of a column and of one that must hold more.
pub type Pair = (usize, usize);

/// Orders the columns whose names differ only as `start_time` and `end_time` do.
pub fn by_name(columns: &mut [Column]) {
    let names = Vec::from_iter(columns.iter().map(|column| NameWords::new(&column.name).0 + "_"));
    let positions: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
    let mut pairs = Vec::new();
    for (position, name) in names.iter().enumerate() {
        let is_time = range::follows_by_day(&columns[position]).is_some();
        for (low, highs) in PAIRS.into_iter().filter(|(low, _)| is_time || *low == "min") {
            let partner = |high| positions.get(&*name.replacen(&format!("_{low}_"), &format!("_{high}_"), 1));
            let partners = highs.split(' ').filter_map(partner).filter(|other| **other != position);
            pairs.extend(partners.map(|other| (position, *other)));
        }
    }
    apply(columns, &pairs);
}

/// Says of each pair whether it now holds.
pub fn apply(columns: &mut [Column], pairs: &[Pair]) -> Vec<bool> {
    let is_birth =
        |column: &Column| column.options.get("offset_days").is_some_and(|it| it.as_i64() < Some(-365));
    let is_timed = |columns: &[Column], &(low, high): &Pair| {
        let kinds = [low, high].map(|position| range::follows_by_day(&columns[position]));
        kinds[0].is_some() && kinds[0] == kinds[1] && !is_birth(&columns[high])
    };
    let times = Vec::from_iter(pairs.iter().copied().filter(|pair| is_timed(columns, pair)));
    let steps = steps_back(&times);
    for (position, steps) in steps.iter().flatten() {
        if !is_birth(&columns[*position]) {
            move_back(&mut columns[*position], *steps);
        }
    }
    let holds =
        |pair: &Pair| if is_timed(columns, pair) { steps.is_some() } else { part(columns, *pair).is_some() };
    pairs.iter().map(holds).collect()
}

/// Mends the pairs that do not hold, by giving new ranges to all the columns that are linked with them.
/// `room` tells where the values of the column at a position may lie.
pub fn lay_out(
    columns: &mut [Column],
    pairs: &[Pair],
    holds: &mut [bool],
    room: impl Fn(usize, &Column) -> Option<Range>,
) {
    let mut tried = HashSet::new();
    for (index, (first, _)) in pairs.iter().enumerate() {
        if holds[index] || tried.contains(first) {
            continue;
        }
        let (mut linked, mut next) = (HashSet::from([*first]), vec![*first]);
        while let Some(position) = next.pop() {
            let touching = pairs.iter().filter(|(low, high)| *low == position || *high == position);
            next.extend(touching.flat_map(|(low, high)| [*low, *high]).filter(|it| linked.insert(*it)));
        }
        let group = Vec::from_iter(pairs.iter().copied().filter(|(low, _)| linked.contains(low)));
        if let Some((scale, ranges)) = ascending(columns, &group, &room) {
            ranges
                .into_iter()
                .for_each(|(position, values)| range::set(&mut columns[position], scale, values));
            holds.iter_mut().zip(pairs).for_each(|(holds, (low, _))| *holds |= linked.contains(low));
        }
        tried.extend(linked);
    }
}

/// A range for each column of the pairs, above those of the columns that must hold less.
fn ascending(
    columns: &[Column],
    pairs: &[Pair],
    room: impl Fn(usize, &Column) -> Option<Range>,
) -> Option<(Scale, HashMap<usize, Range>)> {
    let (scale, _) = Scale::of(&columns[pairs.first()?.0].data_type)?;
    let mut order = Vec::from_iter(steps_back(pairs)?);
    order.sort_unstable_by_key(|(position, steps)| (Reverse(*steps), *position));
    let mut ranges = HashMap::<usize, Range>::new();
    // From the top down, each column leaves room for those above it.
    for &(position, _) in order.iter().rev() {
        Scale::of(&columns[position].data_type).filter(|(own, _)| *own == scale)?;
        let own = room(position, &columns[position])?;
        let above = pairs.iter().filter(|(low, _)| *low == position).map(|(_, high)| ranges[high].max - 1);
        ranges.insert(position, Range { max: above.fold(own.max, i128::min), ..own });
    }
    // From the bottom up, each takes its share of what is left, near its usual values if it can.
    for (position, steps) in order {
        let (column, Range { min, max }) = (&columns[position], ranges[&position]);
        let below = pairs.iter().filter(|(_, high)| *high == position).map(|(low, _)| ranges[low].max + 1);
        let floor = Some(below.fold(min, i128::max)).filter(|floor| *floor <= max)?;
        let usual = range::even(column).or_else(|| range::natural(column, scale))?;
        let span = scale.span(usual);
        let min = floor.max(if usual.min <= max { usual.min } else { max.saturating_sub(span) });
        let share = max.saturating_sub(min) / i128::from(steps + 1);
        ranges.insert(position, Range { min, max: min + share.min(span) });
    }
    Some((scale, ranges))
}

/// For each column, how long the longest chain of later ones is. `None` if they go round in a circle.
fn steps_back(pairs: &[Pair]) -> Option<HashMap<usize, i64>> {
    let mut steps = HashMap::from_iter(pairs.iter().flat_map(|(low, high)| [(*low, 0), (*high, 0)]));
    for _ in 0..=MAX_CHAIN {
        let before = steps.clone();
        for (low, high) in pairs {
            steps.insert(*low, steps[low].max(before[high] + 1));
        }
        if steps == before {
            return Some(steps);
        }
    }
    None
}

fn move_back(column: &mut Column, steps: i64) {
    let (offset, spread, step, unit) = match (&column.data_type, range::follows_by_day(column)) {
        (DataType::Date, _) => ("offset_days", "range_days", STEP_DAYS, 1),
        (_, Some(true)) => ("offset_seconds", "jitter_seconds", STEP_DAYS, 86_400),
        _ => ("offset_seconds", "jitter_seconds", STEP_SECONDS, 1),
    };
    column.options.retain(|key, _| key != offset && key != spread);
    if steps > 0 {
        column.set(json!({offset: (step / 2 - steps * step) * unit, spread: (step / 2 - 1) * unit}));
    }
}

/// Ranges only shrink, so the pairs that were parted before still hold.
fn part(columns: &mut [Column], (low, high): Pair) -> Option<()> {
    let (scale, _) = Scale::of(&columns[low].data_type)?;
    let (lower, upper) = (range::even(&columns[low])?, range::even(&columns[high])?);
    let is_key = [low, high].iter().any(|position| range::has(&columns[*position], "unique"));
    if low == high || is_key || Scale::of(&columns[high].data_type)?.0 != scale || lower.min >= upper.max {
        return None;
    }
    if let Some(shared) = range::overlap(lower, upper) {
        let middle = shared.min.midpoint(shared.max).min(upper.max - 1);
        range::set(&mut columns[low], scale, Range { max: middle, ..lower });
        range::set(&mut columns[high], scale, Range { min: middle + 1, ..upper });
    }
    Some(())
}
