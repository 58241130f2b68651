//! Picks options for columns that come from a table or its DDL: by name, where the type agrees.

mod name;
mod rules;

use serde_json::{Value, json};

use self::name::NameWords;
use self::rules::{CHOICES, CODES, FORMATS, RANGES};
use super::{Bounds, Column, DataType, Format, TimeText, Width, literal};

/// The values of one partition column, and of all together: the service limits the partitions of a commit.
const MAX_PARTITION_VALUES: usize = 10;
const MAX_PARTITIONS: usize = 100;
/// Collections nested deeper than this get one entry each, or rows would grow exponentially.
const FULL_COLLECTION_LEVELS: usize = 4;

/// How many values each of a table's partition columns may have.
pub fn partition_values(partition_columns: usize) -> usize {
    let fits = |values: &usize| values.saturating_pow(partition_columns as u32) <= MAX_PARTITIONS;
    (1..=MAX_PARTITION_VALUES).rfind(fits).unwrap_or(1)
}

/// Gives options to a column that has a type and none. A partition column has a `limit` of values.
pub fn with_values(mut column: Column, limit: Option<usize>) -> Column {
    let name = NameWords::new(&column.name);
    // The service refuses a row that sets its rescue column, whose tag a definition does not show.
    if matches!(column.data_type, DataType::Variant(_)) && !column.required && name.0.contains("_rescue") {
        column.set(json!({"nullable": true, "null_probability": 1}));
    }
    suggest(&mut column, &name, 0);
    if let Some(limit) = limit {
        keep_to_few_values(&mut column, &name, limit);
    }
    column
}

fn suggest(column: &mut Column, name: &NameWords, collections: usize) {
    let short = (collections >= FULL_COLLECTION_LEVELS).then(|| json!({"max_length": 1}));
    let options = match &mut column.data_type {
        DataType::Struct(fields) => {
            fields.iter_mut().for_each(|field| suggest(field, &NameWords::new(&field.name), collections));
            None
        }
        DataType::Array(element) => {
            suggest(element, &name.singular(), collections + 1);
            short
        }
        DataType::Map { key, value } => {
            if let DataType::String(width) = key.data_type {
                key.set(choices("source channel owner tier zone group origin stage", width).into());
            }
            suggest(value, &NameWords::new(""), collections + 1);
            short
        }
        DataType::String(width) => string(name, *width),
        DataType::Date if name.ends_with("birth_date date_of_birth birthdate birthday dob") => {
            Some(json!({"offset_days": -45 * 365, "range_days": 27 * 365}))
        }
        // A sequence counts rows, so it would give all the elements of one row the same id.
        DataType::Int | DataType::Long if name.0 == "_id" && collections == 0 => {
            Some(json!({"sequence": {"start": 1}}))
        }
        data_type => number(name, data_type),
    };
    column.set(options.into());
}

fn string(name: &NameWords, width: Width) -> Option<Value> {
    if name.is_flag() {
        return choices("true false", width);
    }
    if let Some(words) = name.find(CHOICES) {
        return choices(words, width);
    }
    if let Some((prefix, alphabet, length)) = name.find(CODES) {
        let mut options = json!({"alphabet": alphabet, "length": length});
        if !prefix.is_empty() {
            options["prefix"] = prefix.into();
        }
        return width.holds(prefix.len() + length).then_some(options);
    }
    let (format, needed) = if name.is_instant() {
        ("iso_timestamp", TimeText::Timestamp.length())
    } else if name.ends_with("date dt") {
        ("iso_date", TimeText::Date.length())
    } else {
        let format = if name.0 == "_name" { "name" } else { name.find(FORMATS)? };
        let (_, found) = Format::NAMED.into_iter().find(|(named, _)| *named == format)?;
        // An address that was cut to fit would not be plausible.
        (format, if matches!(found, Format::Email | Format::Url) { 64 } else { found.min_width() })
    };
    width.holds(needed).then(|| json!({"format": format}))
}

fn choices(words: &str, width: Width) -> Option<Value> {
    let words: Vec<&str> = words.split(' ').collect();
    words.iter().all(|word| width.holds(word.len())).then(|| json!({"choices": words}))
}

fn number(name: &NameWords, data_type: &DataType) -> Option<Value> {
    if *data_type == DataType::Long
        && let Some(format) = name.epoch_format()
    {
        return Some(json!({"format": format}));
    }
    let (min, max) = match data_type.integer_bounds() {
        Some(limits) if name.ends_with("status_code http_status") && limits.max > 500 => {
            return Some(json!({"choices": [200, 201, 304, 404, 500], "weights": [85, 4, 5, 5, 1]}));
        }
        Some(_) if name.is_flag() => (0, 1),
        _ => name.find(RANGES)?,
    };
    let limits = match data_type {
        DataType::Float | DataType::Double => {
            let precision = if min <= -90 { 5 } else { 2 };
            return Some(json!({"min": min, "max": max, "precision": precision}));
        }
        DataType::Decimal { precision, scale } => {
            let max = literal::decimal_bounds(precision - scale).max.try_into().unwrap_or(i64::MAX);
            Bounds { min: -max, max }
        }
        _ => data_type.integer_bounds()?,
    };
    let (min, max) = (min.max(limits.min), max.min(limits.max));
    (min < max).then(|| json!({"min": min, "max": max}))
}

fn keep_to_few_values(column: &mut Column, name: &NameWords, limit: usize) {
    if let Some(Value::Array(choices)) = column.options.get_mut("choices") {
        choices.truncate(limit);
        column.options.shift_remove("weights");
        return;
    }
    let numbered =
        |label: &dyn Fn(i64) -> String| json!({"choices": (0..limit as i64).map(label).collect::<Value>()});
    let last = limit as i64 - 1;
    let options = match column.data_type {
        _ if column.options.get("format").is_some_and(|format| format == "iso_date") => return,
        DataType::String(width)
            if let Some((min, _)) = name.find(RANGES)
                && width.holds(4) =>
        {
            numbered(&|index| format!("{:02}", min + index))
        }
        DataType::String(width) if !width.holds("part-0".len()) => numbered(&|index| index.to_string()),
        DataType::String(_) => numbered(&|index| format!("part-{index}")),
        DataType::Binary => numbered(&|index| format!("AAA{index}")),
        DataType::Timestamp | DataType::TimestampNtz => {
            numbered(&|index| format!("2026-01-01T{index:02}:00:00"))
        }
        DataType::Float | DataType::Double => json!({"min": 0, "max": last, "precision": 0}),
        DataType::Decimal { scale, .. } => json!({"min": 0, "max": format!("{last}e-{scale}")}),
        DataType::Byte | DataType::Short | DataType::Int | DataType::Long => {
            let bound = |key| column.options.get(key).and_then(Value::as_i64);
            let min = bound("min").unwrap_or(0);
            json!({"min": min, "max": bound("max").unwrap_or(i64::MAX).min(min + last)})
        }
        _ => return,
    };
    column.options.retain(|key, _| key == "comment");
    column.set(options);
}
