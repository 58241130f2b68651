//! Makes one column of each key unique, with as many values as its type allows.

use serde_json::json;
use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::excerpt;

use super::partitions::Partitions;
use super::range::{self, Range, Scale};
use crate::constraints::{Constraints, Rule};
use crate::{Column, DataType, Format, Width, quote_identifier};

/// Fewer values than this could end a long run early.
const ENOUGH_VALUES: u64 = 1_000_000_000_000;
const ENOUGH_DIGITS: usize = 12;
const ROW_TIME: &str = "_row_time";
const ROW_NUMBER: &str = "_row_number";

/// Gives the hidden columns that this takes.
pub fn apply(
    columns: &mut [Column],
    constraints: &Constraints,
    partitions: &Partitions,
    entities: u32,
    warnings: &mut Problems,
) -> Vec<Column> {
    let terms = constraints.checks.iter().flat_map(|check| check.terms.iter().flatten());
    let narrowing =
        terms.filter(|term| matches!(term.rule, Rule::OneOf(_) | Rule::Below { .. } | Rule::Before(_)));
    let narrowed = Vec::from_iter(narrowing.filter_map(|term| Column::position(columns, &term.column)));
    let mut has_time_key = false;
    for key in &constraints.keys {
        let members = Vec::from_iter(key.columns.iter().filter_map(|name| Column::position(columns, name)));
        let ranked = members.iter().filter(|position| !partitions.has(**position));
        let ranked = ranked.filter_map(|it| Some((narrowed.contains(it), rank(&columns[*it])?, *it)));
        let Some((.., best)) = ranked.min() else {
            let names = excerpt(&key.columns.join(", "), 200);
            warnings.push_at(
                "",
                format_args!(
                    "generated rows may repeat the key ({names}): none of its columns can be unique"
                ),
            );
            continue;
        };
        if matches!(columns[best].data_type, DataType::Timestamp | DataType::TimestampNtz)
            && !narrowed.contains(&best)
        {
            let has_entity = members
                .iter()
                .any(|it| range::has(&columns[*it], "per_entity") && range::has(&columns[*it], "sequence"));
            number_times(
                &mut columns[best],
                Some(entities).filter(|_| has_entity && constraints.keys.len() == 1),
            );
            has_time_key = true;
            continue;
        }
        if range::has(&columns[best], "per_entity") {
            columns.iter_mut().for_each(|column| _ = column.options.shift_remove("per_entity"));
        }
        make_unique(&mut columns[best]);
    }
    let mut number = Column::unresolved(ROW_NUMBER, DataType::Long, true);
    number.set(json!({"sequence": {"start": 0}}));
    if has_time_key {
        vec![Column::unresolved(ROW_TIME, DataType::Timestamp, true), number]
    } else {
        Vec::new()
    }
}

/// The lower, the less is lost by making it unique. `None` if it cannot be.
fn rank(column: &Column) -> Option<u8> {
    let is_free = range::format(column) == "uuid"
        || (range::has(column, "sequence") && !range::has(column, "per_entity"))
        || column.options.keys().all(|key| key == "comment");
    Some(match column.data_type {
        _ if range::has(column, "unique") || range::has(column, "expr") => 0,
        DataType::Byte | DataType::Short => 6,
        DataType::String(width) if !width.holds(8) => 6,
        DataType::Decimal { precision, scale } if precision - scale < 9 => 6,
        DataType::Long | DataType::String(_) | DataType::Decimal { .. } | DataType::Binary if is_free => 1,
        DataType::Int if is_free => 2,
        DataType::Timestamp | DataType::TimestampNtz => 3,
        DataType::Long
        | DataType::Int
        | DataType::String(_)
        | DataType::Decimal { .. }
        | DataType::Double => {
            if range::has(column, "choices") || range::follows_by_day(column).is_some() {
                5
            } else {
                4
            }
        }
        DataType::Date => 6,
        _ => return None,
    })
}

/// Rows are made in batches that share a time, so the last digits of each come from its number.
fn number_times(column: &mut Column, entities: Option<u32>) {
    let [mut time, number] = [ROW_TIME, ROW_NUMBER].map(quote_identifier);
    // A start stays before its end.
    if let Some(seconds) = column.options.get("offset_seconds") {
        time = format!("timestampadd(SECOND, {seconds}, {time})");
    }
    let (micros, unit) = match entities {
        Some(entities) => (format!("floor({number} / {entities}) % 1000"), "MILLISECOND"),
        None => (format!("{number} % 1000000"), "SECOND"),
    };
    range::replace(
        column,
        json!({"expr": format!("timestampadd(MICROSECOND, {micros}, date_trunc('{unit}', {time}))")}),
    );
}

fn make_unique(column: &mut Column) {
    match (&column.data_type, Scale::of(&column.data_type)) {
        (DataType::String(width), _) => widen_text(column, *width),
        (DataType::Date, Some((scale, limits))) => range::set(column, scale, Range { min: 0, ..limits }),
        (DataType::Timestamp | DataType::TimestampNtz, _) => {
            range::replace(column, json!({"min": "2020-01-01", "max": "2030-01-01"}))
        }
        (DataType::Decimal { .. }, Some((scale, limits))) => {
            range::set(column, scale, Range { min: 0, ..limits })
        }
        (DataType::Double, _) => {
            range::replace(column, json!({"min": 1, "max": ENOUGH_VALUES, "precision": 0}))
        }
        (_, Some(_)) => range::replace(column, json!({"sequence": {"start": 1}})),
        // Sixteen random bytes do not repeat.
        (_, None) => return,
    }
    column.set(json!({"unique": true}));
}

fn widen_text(column: &mut Column, width: Width) {
    let text = |key| column.options.get(key).and_then(|it| it.as_str());
    let format = Format::NAMED.into_iter().find(|(name, _)| *name == range::format(column));
    if let Some((count, needed)) = format.and_then(|(_, format)| format.unique_values())
        && count >= ENOUGH_VALUES
        && width.holds(needed)
    {
        return;
    }
    let length =
        column.options.get("length").and_then(|it| it.as_u64()).map(|it| ENOUGH_DIGITS.max(it as usize));
    match length.filter(|length| width.holds(text("prefix").map_or(0, str::len) + length)) {
        Some(length) => column.set(json!({"length": length})),
        None if width.holds(Format::Uuid.min_width()) => range::replace(column, json!({"format": "uuid"})),
        None => range::replace(column, json!({"length": width.limit().map_or(16, |limit| limit.min(16))})),
    }
}
