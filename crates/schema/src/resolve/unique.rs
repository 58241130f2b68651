//! `unique`: counts a column's values, and refuses it where they could repeat.

use std::collections::HashSet;
use std::hash::Hash;
use std::iter::repeat_n;

use zerobus_feeder_base::problems::Problems;

use super::options::Options;
use crate::pattern::combinations;
use crate::placed::Placed;
use crate::{Bounds, Choices, DataType, Draw, Format, Numbers, Sequence, Shape, Values};

/// Up to so many units of its last decimal place, a FLOAT tells each from the next.
const MAX_FLOAT_UNITS: i64 = 1 << 23;

/// Makes `draw` unique if the options ask for that.
pub fn read(options: &mut Options, draw: Draw, data_type: &DataType) -> Draw {
    if !options.flag("unique") {
        return draw;
    }
    match count(&draw, data_type) {
        Ok(count) => Draw::Unique { draw: draw.into(), count },
        Err(reason) => {
            options.report("unique", format_args!("cannot hold {reason}"));
            draw
        }
    }
}

/// Checks what depends on where a unique column stands.
pub fn check(columns: &[Placed], entities: u64, problems: &mut Problems) {
    for placed @ Placed { column, path, collection, .. } in columns {
        let unique = column.recipes().find_map(|recipe| match recipe.draw {
            Draw::Unique { count, .. } => Some(count),
            _ => None,
        });
        let Some(count) = unique else { continue };
        if collection.is_some() {
            problems.push_at(path, "`unique` cannot hold inside an array or a map; remove it");
        } else if column.recipes().count() > 1 {
            problems.push_at(
                path,
                "`unique` cannot hold where `cases` or an incident set the column; remove one",
            );
        } else if placed.is_per_entity(&column.recipe) && count < entities {
            let problem =
                format!("`unique` has {count} values, too few for {entities} entities; give it more");
            problems.push_at(path, problem);
        }
    }
}

/// How many different values it can give, as far as 64 bits count; or why it cannot keep them apart.
fn count(draw: &Draw, data_type: &DataType) -> Result<u64, String> {
    let width = if let DataType::String(width) = data_type { width.limit() } else { None };
    let room = |prefix: &str| width.map_or(usize::MAX, |width| width.saturating_sub(prefix.chars().count()));
    Ok(match draw {
        Draw::Integer(numbers) => span(even(numbers)?),
        Draw::Decimal(numbers) => span(even(numbers)?),
        Draw::Float { numbers, precision } => {
            let is_told_apart = |units: &Bounds<i64>| {
                *data_type == DataType::Double || units.min.abs().max(units.max.abs()) <= MAX_FLOAT_UNITS
            };
            span(even(numbers)?.in_units(*precision).filter(is_told_apart).ok_or_else(|| {
                format!(
                    "in a {} with this range and {precision} places; change `precision`",
                    data_type.name()
                )
            })?)
        }
        Draw::TimeTextWithin(bounds, _) => span(*bounds),
        Draw::Choices(choices) => distinct_choices(choices, data_type)?,
        Draw::Pattern(pattern) => pattern.count(),
        Draw::Text { alphabet, .. } if !are_distinct(alphabet) => {
            return Err("while `alphabet` has a character twice; remove one".into());
        }
        Draw::Text { length, alphabet, .. } => combinations(repeat_n(alphabet.len() as u64, length.min)),
        Draw::Sequence(sequence) if let Some(limits) = data_type.integer_bounds() => terms(*sequence, limits),
        Draw::TextSequence { prefix, sequence, digits } => {
            let max = |digits: usize| 10_i64.checked_pow(digits.min(19) as u32).map_or(i64::MAX, |it| it - 1);
            let room = room(prefix);
            let min = if *digits < room { -max(room - 1) } else { 0 };
            terms(*sequence, Bounds { min, max: max(room) })
        }
        Draw::Formatted { prefix, format, .. } => formatted(*format, room(prefix))?,
        Draw::Time(_) | Draw::TimeText(..) | Draw::Date { .. } => {
            return Err("for the row's own time; give `min` and `max`".into());
        }
        Draw::Formula(_) => return Err("beside `expr` or `references`; remove it".into()),
        _ => return Err("for this kind of value; remove it".into()),
    })
}

fn even<T: Copy>(numbers: &Numbers<T>) -> Result<Bounds<T>, &'static str> {
    let is_even = numbers.shape == Shape::Uniform && numbers.anomaly.is_none();
    is_even.then_some(numbers.bounds).ok_or("beside `distribution`, `drift` or `anomaly`; remove one")
}

fn span<T: Into<i128>>(bounds: Bounds<T>) -> u64 {
    u64::try_from(bounds.max.into().abs_diff(bounds.min.into())).unwrap_or(u64::MAX).saturating_add(1)
}

/// How many terms come before the first that lies outside `limits`.
fn terms(Sequence { start, step }: Sequence, limits: Bounds<i64>) -> u64 {
    let end = if step < 0 { limits.min } else { limits.max };
    let further = end.abs_diff(start).checked_div(step.unsigned_abs()).filter(|_| limits.contains(&start));
    further.unwrap_or(0).saturating_add(1)
}

fn distinct_choices(choices: &Choices, data_type: &DataType) -> Result<u64, &'static str> {
    let stored = |value: f64| if *data_type == DataType::Float { f64::from(value as f32) } else { value };
    let is_distinct = match &choices.values {
        Values::Booleans(values) => are_distinct(values),
        Values::Integers(values) => are_distinct(values),
        // Adding zero makes the two zeros one.
        Values::Floats(values) => are_distinct(values.iter().map(|value| (stored(*value) + 0.0).to_bits())),
        Values::Decimals(values) => are_distinct(values),
        Values::Texts(values) => are_distinct(values),
        Values::Bytes(values) => are_distinct(values),
    };
    match (&choices.weights, is_distinct) {
        (Some(_), _) => Err("beside `weights` or a `distribution`; remove one"),
        (None, false) => Err("while `choices` has a value twice; remove one"),
        (None, true) => Ok(choices.count() as u64),
    }
}

fn formatted(format: Format, room: usize) -> Result<u64, String> {
    let Some((count, width)) = format.within(room).unique_values() else {
        let able = Format::NAMED.iter().filter(|(_, format)| format.unique_values().is_some());
        return Err(format!("for this format, only for {}", Vec::from_iter(able.map(|it| it.0)).join(", ")));
    };
    if room < width {
        return Err(format!(
            "if values are cut; the format needs {width} characters, and there is room for {room}"
        ));
    }
    Ok(count)
}

fn are_distinct<T: Eq + Hash>(values: impl IntoIterator<Item = T>) -> bool {
    let mut seen = HashSet::new();
    values.into_iter().all(|value| seen.insert(value))
}
