//! Narrows the values of columns until the table's CHECK constraints hold, and warns of those that may not.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::excerpt;

use super::order;
use super::partitions::Partitions;
use super::range::{self, Range, Scale};
use crate::constraints::{Check, Rule};
use crate::{Bounds, Column, DataType, Format, Width};

/// The longest string that a CHECK may ask for.
const MAX_LENGTH: usize = 10_000;

pub fn apply(columns: &mut [Column], checks: &[Check], partitions: &Partitions, warnings: &mut Problems) {
    let mut unmet = BTreeSet::new();
    let (mut by_column, mut pairs) = (BTreeMap::<usize, Vec<(usize, &Rule)>>::new(), Vec::new());
    for (number, check) in checks.iter().enumerate() {
        unmet.extend(check.terms.is_none().then_some(number));
        for term in check.terms.iter().flatten() {
            let position = |name| Column::position(columns, name);
            match (position(&term.column), &term.rule) {
                (Some(own), Rule::NotNull) if !range::has(&columns[own], "nullable") => {}
                (Some(low), Rule::Before(high)) if let Some(high) = position(high) => {
                    pairs.push((number, (low, high)))
                }
                (None, _) | (_, Rule::Before(_) | Rule::Null | Rule::NotNull) => _ = unmet.insert(number),
                (Some(own), rule) => by_column.entry(own).or_default().push((number, rule)),
            }
        }
    }
    for (&position, numbered) in &by_column {
        let (numbers, rules): (Vec<usize>, Vec<&Rule>) = numbered.iter().copied().unzip();
        let most_values = partitions.has(position).then_some(partitions.values);
        if restrict(&mut columns[position], &rules, most_values).is_none() {
            unmet.extend(numbers);
        }
    }
    // A computed time cannot be moved, though another can be put before it.
    let (pairs, fixed): (Vec<_>, Vec<_>) =
        pairs.into_iter().partition(|(_, (low, _))| !range::has(&columns[*low], "expr"));
    let (numbers, pairs): (Vec<usize>, Vec<_>) = pairs.into_iter().unzip();
    let mut holds = order::apply(columns, &pairs);
    order::lay_out(columns, &pairs, &mut holds, |position, column| {
        let rules = Vec::from_iter(by_column.get(&position).into_iter().flatten().map(|(_, rule)| *rule));
        room(column, &rules).filter(|_| !partitions.has(position))
    });
    let outcomes = numbers.into_iter().zip(holds);
    unmet.extend(
        outcomes.filter(|(_, holds)| !holds).map(|(number, _)| number).chain(fixed.iter().map(|it| it.0)),
    );
    for Check { name, sql, .. } in unmet.into_iter().map(|number| &checks[number]) {
        let check = excerpt(format!("{name} CHECK ({sql})").trim_start(), 200);
        let advice = "to keep it, edit the output of `schema` and pass that to --schema-file";
        warnings.push_at("", format_args!("generated rows may break the constraint {check}; {advice}"));
    }
}

/// `None`, with the column as it was, if its values cannot be made to meet all the rules.
fn restrict(column: &mut Column, rules: &[&Rule], most_values: Option<usize>) -> Option<()> {
    let listed =
        rules.iter().find_map(|rule| if let Rule::OneOf(values) = rule { Some(values) } else { None });
    let picked = column.options.get("choices").and_then(Value::as_array);
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let candidates = listed.cloned().or_else(|| picked.map(|choices| choices.iter().map(text).collect()));
    if let Some(candidates) = candidates {
        let mut seen = BTreeSet::new();
        let passing = candidates
            .iter()
            .filter(|it| seen.insert(*it))
            .filter_map(|it| admitted(it, &column.data_type, rules));
        let choices = Vec::from_iter(passing.take(most_values.unwrap_or(100_000)));
        if listed.is_none() && choices.len() == candidates.len() {
            return Some(());
        } else if !choices.is_empty() {
            range::replace(column, json!({"choices": choices}));
            return Some(());
        } else if listed.is_some() || most_values.is_some() {
            return None;
        }
    }
    match column.data_type {
        DataType::String(width) => restrict_text(column, width, rules),
        _ => restrict_range(column, rules),
    }
}

/// The value as one of `choices`, if the type holds it and the rules allow it.
fn admitted(text: &str, data_type: &DataType, rules: &[&Rule]) -> Option<Value> {
    if let Some((scale, limits)) = Scale::of(data_type) {
        let (units, allowed) = (scale.parse(text)?, Allowed::of(rules, scale, limits)?);
        let is_listed = |rule: &&Rule| !matches!(rule, Rule::OneOf(all) if all.iter().all(|it| scale.parse(it) != Some(units)));
        let passes =
            allowed.range.contains(&units) && !allowed.holes.contains(&units) && rules.iter().all(is_listed);
        return passes.then(|| scale.write(units));
    }
    let length = text.chars().count();
    let passes = |rule: &&Rule| match rule {
        Rule::OneOf(values) => values.iter().any(|value| value == text),
        Rule::NoneOf(values) => values.iter().all(|value| value != text),
        Rule::Length(bounds) => bounds.contains(&length),
        _ => false,
    };
    match data_type {
        _ if !rules.iter().all(passes) => None,
        DataType::String(width) if width.holds(length) => Some(text.into()),
        DataType::Boolean => text.parse::<bool>().ok().map(Value::from),
        _ => None,
    }
}

/// What the rules leave of a type's numbers or times.
struct Allowed {
    range: Range,
    holes: Vec<i128>,
}

impl Allowed {
    fn of(rules: &[&Rule], scale: Scale, mut range: Range) -> Option<Allowed> {
        let mut holes = Vec::new();
        for rule in rules {
            match rule {
                Rule::Above { value, is_strict } => {
                    range.min = range.min.max(scale.parse(value)?.saturating_add((*is_strict).into()))
                }
                Rule::Below { value, is_strict } => {
                    range.max = range.max.min(scale.parse(value)?.saturating_sub((*is_strict).into()))
                }
                Rule::NoneOf(values) => {
                    holes.extend(values.iter().map(|it| scale.parse(it)).collect::<Option<Vec<_>>>()?)
                }
                Rule::OneOf(_) => {}
                _ => return None,
            }
        }
        (range.min <= range.max).then_some(Allowed { range, holes })
    }

    fn covers(&self, values: Range) -> bool {
        range::overlap(self.range, values) == Some(values) && !self.holes.iter().any(|it| values.contains(it))
    }
}

/// The range in which a column's values may be put anywhere. `None` if they cannot be moved.
fn room(column: &Column, rules: &[&Rule]) -> Option<Range> {
    let (scale, limits) = Scale::of(&column.data_type)?;
    let allowed = Allowed::of(rules, scale, limits)?;
    if ["unique", "format", "sequence", "choices", "expr"].iter().any(|option| range::has(column, option)) {
        None
    } else if allowed.holes.is_empty() && column.data_type != DataType::Float {
        Some(allowed.range)
    } else {
        // Its present range keeps clear of the values that are ruled out, and of a FLOAT's rounding.
        range::even(column)
    }
}

fn restrict_range(column: &mut Column, rules: &[&Rule]) -> Option<()> {
    let (scale, limits) = Scale::of(&column.data_type)?;
    let (against_now, rules): (Vec<&Rule>, Vec<_>) =
        rules.iter().partition(|it| matches!(it, Rule::NotInFuture));
    let (mut allowed, natural) = (Allowed::of(&rules, scale, limits)?, range::natural(column, scale));
    if natural.is_some_and(|values| allowed.covers(values)) {
        return Some(());
    } else if !against_now.is_empty() || range::has(column, "expr") {
        return None;
    }
    let first =
        allowed.holes.iter().map(|hole| hole.saturating_add(1)).fold(allowed.range.min.max(1), i128::max);
    if range::has(column, "sequence") && allowed.range.max == limits.max && first <= limits.max / 2 {
        column.set(json!({"sequence": {"start": scale.write(first)}}));
        return Some(());
    }
    let is_bounded = allowed.range.min > limits.min && allowed.range.max < limits.max;
    let usual = range::even(column).or(natural).unwrap_or(Range { min: 1, max: limits.max });
    let span = scale.span(usual);
    if column.data_type == DataType::Float {
        // Rounding to 24 bits must not carry a value past its bound.
        let Range { min, max } = allowed.range;
        let inside = Range { min: min + (min.abs() >> 22), max: max - (max.abs() >> 22) };
        allowed.range = range::overlap(inside, allowed.range)?;
    }
    let Range { min, max } = allowed.range;
    let mut values = match range::overlap(usual, allowed.range).filter(|it| it.min < it.max) {
        _ if is_bounded && (range::has(column, "unique") || !range::has(column, "min")) => allowed.range,
        Some(shared) => shared,
        None if min >= usual.max => Range { min, max: max.min(min.saturating_add(span)) },
        None => Range { min: min.max(max.saturating_sub(span)), max },
    };
    // Of the two sides of a value that is ruled out, the larger is kept.
    allowed.holes.sort_unstable();
    for hole in allowed.holes {
        if values.contains(&hole) && hole.abs_diff(values.min) < hole.abs_diff(values.max) {
            values.min = hole + 1;
        } else if values.contains(&hole) {
            values.max = hole - 1;
        }
    }
    (values.min <= values.max).then(|| range::set(column, scale, values))
}

fn restrict_text(column: &mut Column, width: Width, rules: &[&Rule]) -> Option<()> {
    let most = width.limit().unwrap_or(usize::MAX);
    let (mut length, mut like) = (Bounds { min: 1, max: most }, None);
    for rule in rules {
        match rule {
            Rule::Length(bounds) => {
                length = Bounds { min: length.min.max(bounds.min), max: length.max.min(bounds.max) }
            }
            Rule::Like(pattern) if like.is_none() => like = Some(pattern.as_str()),
            // Only the names of people and places are few enough to hit one value.
            Rule::NoneOf(values)
                if values.iter().all(String::is_empty) || range::format(column).is_empty() => {}
            _ => return None,
        }
    }
    if length.min > length.max.min(MAX_LENGTH) {
        return None;
    }
    let prefix = column.options.get("prefix").and_then(Value::as_str).unwrap_or_default();
    let own = match (range::format(column), column.options.get("length").and_then(Value::as_u64)) {
        ("uuid", _) => Bounds { min: 36, max: 36 },
        ("country_code", _) => Bounds { min: 2, max: 2 },
        (_, Some(digits)) => {
            Bounds { min: prefix.len() + digits as usize, max: prefix.len() + digits as usize }
        }
        _ => Bounds { min: 1, max: most.min(Format::MAX_BYTES) },
    };
    let is_address = |like: &str| {
        range::format(column) == "email" && ["%@%", "%@%.%", "%_@_%._%", "%_@__%.__%"].contains(&like)
    };
    if !range::has(column, "choices")
        && length.contains(&own.min)
        && length.contains(&own.max)
        && like.is_none_or(is_address)
    {
        return Some(());
    }
    let Some(like) = like else {
        range::replace(column, json!({"length": 16.clamp(length.min, length.max)}));
        return Some(());
    };
    // Digits fill the wildcards, as many as a key needs and the length allows.
    let fixed = like.chars().filter(|letter| *letter != '%').count();
    let wanted = if range::has(column, "unique") { 12 } else { 6 };
    let filling = if like.contains('%') {
        (fixed + wanted).clamp(length.min, length.max).checked_sub(fixed)?
    } else {
        0
    };
    let escaped = like.replace('#', r"\#").replace('?', r"\?").replace('_', "#");
    let pattern = escaped.replacen('%', &"#".repeat(filling), 1).replace('%', "");
    (length.contains(&(fixed + filling)) && !like.contains('\\'))
        .then(|| range::replace(column, json!({"pattern": pattern})))
}
