//! Keeps partition columns to few values: the service limits the partitions of a commit.

use serde_json::{Value, json};

use super::name::NameWords;
use super::range;
use super::rules::RANGES;
use crate::{Column, DataType};

/// The values of one partition column, and of all together.
const MAX_VALUES: usize = 10;
const MAX_PARTITIONS: usize = 100;

pub struct Partitions {
    positions: Vec<usize>,
    /// How many values each may have.
    pub values: usize,
}

impl Partitions {
    pub fn has(&self, position: usize) -> bool {
        self.positions.binary_search(&position).is_ok()
    }
}

/// Limits the columns at these positions, which rise.
pub fn limit(columns: &mut [Column], positions: &[usize]) -> Partitions {
    let fits = |values: &usize| values.saturating_pow(positions.len() as u32) <= MAX_PARTITIONS;
    let values = (1..=MAX_VALUES).rfind(fits).unwrap_or(1);
    for position in positions {
        let column = &mut columns[*position];
        keep_to_few_values(column, &NameWords::new(&column.name), values);
    }
    Partitions { positions: positions.to_vec(), values }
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
            if column.options.get("format").is_some_and(|it| it == "country_code") && width.holds(2) =>
        {
            json!({"choices": (["US", "DE", "IN", "JP", "BR", "GB", "FR", "AU", "CA", "MX"][..limit])})
        }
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
    range::replace(column, options);
}
