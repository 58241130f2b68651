//! How large a row can get, so that one that would exhaust memory is refused beforehand.

use crate::{Column, DataType, Draw, Format, Values};

/// Enough for any number, and for the bookkeeping of any value.
const SMALL_VALUE: usize = 8;

/// An upper bound on the bytes of these columns' values in one row.
pub fn max_row_bytes(columns: &[Column]) -> usize {
    columns.iter().map(max_bytes).fold(0, usize::saturating_add)
}

pub fn max_bytes(column: &Column) -> usize {
    max_drawn_bytes(&column.recipe.draw, parts(&column.data_type))
}

fn parts(data_type: &DataType) -> usize {
    match data_type {
        DataType::Struct(fields) | DataType::Variant(fields) => max_row_bytes(fields),
        DataType::Array(element) => max_bytes(element),
        DataType::Map { key, value } => max_bytes(key).saturating_add(max_bytes(value)),
        _ => 0,
    }
}

fn max_drawn_bytes(draw: &Draw, parts: usize) -> usize {
    let bytes = match draw.plain() {
        Draw::Cases(cases) => {
            let recipes = cases.recipes.iter().chain([&*cases.otherwise]);
            recipes.map(|recipe| max_drawn_bytes(&recipe.draw, parts)).max().unwrap_or(0)
        }
        Draw::Mix { parts: draws, .. } => {
            draws.iter().map(|it| max_drawn_bytes(it, parts)).max().unwrap_or(0)
        }
        Draw::Pool { draw, .. } => max_drawn_bytes(draw, parts),
        Draw::Choices(choices) => match &choices.values {
            Values::Texts(texts) => texts.iter().map(String::len).max().unwrap_or(0),
            Values::Bytes(values) => values.iter().map(Vec::len).max().unwrap_or(0),
            _ => 0,
        },
        Draw::Text { prefix, length, alphabet } => {
            prefix.len() + length.max * alphabet.iter().map(|letter| letter.len_utf8()).max().unwrap_or(1)
        }
        Draw::TextSequence { prefix, digits, .. } => prefix.len() + digits,
        Draw::Formatted { prefix, .. } => prefix.len() + Format::MAX_BYTES,
        Draw::Pattern(pattern) => pattern.first.len(),
        Draw::TimeText(_, form) | Draw::TimeTextWithin(_, form) => form.length(),
        Draw::Binary { length } => length.max,
        Draw::Collection { length } => length.max.saturating_mul(parts),
        _ => parts,
    };
    bytes.max(SMALL_VALUE)
}
