//! Chooses the columns by which a run's rows are timed, found in the table, and told apart.

use std::collections::HashSet;

use crate::run::{Dataset, FeedPlan};
use crate::schema::{Column, DataType, Draw, Format, Schema, TableName, TimeColumn, Width};

/// With this many random bits, the chance of two equal values among a trillion is below one in a million.
const MIN_UNIQUE_BITS: f64 = 100.0;
/// Bounds the cost of counting the different rows of a wide table.
const MAX_KEY_COLUMNS: usize = 32;

/// The table and column to measure latency by, or why there are none.
pub fn latency_column(feed: &FeedPlan, dataset: &Dataset<Schema>) -> Result<(TableName, TimeColumn), String> {
    if feed.load.clock.is_some() {
        return Err("with --clock, rows do not carry the time at which they were sent".into());
    }
    dataset.time_column(feed.time_column.as_deref())
}

/// A column in which every row has its time, and which so tells this run's rows from those of earlier runs.
pub fn run_column(feed: &FeedPlan, dataset: &Dataset<Schema>) -> Option<TimeColumn> {
    let mut columns = Vec::from_iter(latency_column(feed, dataset).map(|(_, column)| column));
    if let (Dataset::Table { schema, input: None, .. }, None) = (dataset, feed.load.clock) {
        columns.extend(schema.columns.iter().filter_map(|it| schema.time_column(Some(&it.name)).ok()));
    }
    columns.into_iter().find(|column| !column.has_nulls && !feed.has_history)
}

/// What tells a row from the others. A copy has the same key, so there are at least as many rows as keys.
pub struct RowKey {
    pub columns: Vec<String>,
    /// It is one column, in which no two rows of a run are equal. Otherwise two may be alike by chance.
    pub is_unique: bool,
}

impl RowKey {
    pub fn of(dataset: &Dataset<Schema>) -> Option<Self> {
        let Dataset::Table { schema: Schema { columns, .. }, input, .. } = dataset else { return None };
        if let Some(unique) = columns.iter().find(|column| input.is_none() && is_unique(column)) {
            return Some(Self { columns: vec![unique.name.clone()], is_unique: true });
        }
        let scalars = columns.iter().filter(|column| column.data_type.is_scalar());
        let columns: Vec<_> = scalars.take(MAX_KEY_COLUMNS).map(|column| column.name.clone()).collect();
        (!columns.is_empty()).then_some(Self { columns, is_unique: false })
    }
}

fn is_unique(column: &Column) -> bool {
    // A sequence wraps around, after 2^64 rows divided by the powers of two in its step.
    let never_wraps = |step: i64| step.trailing_zeros() < 20;
    let never_repeats = match (&column.recipe.draw, &column.data_type) {
        (Draw::Sequence(sequence), DataType::Long)
        | (Draw::TextSequence { sequence, .. }, DataType::String(Width::Unlimited)) => {
            never_wraps(sequence.step)
        }
        (Draw::Unique { .. }, _)
        | (Draw::Formatted { format: Format::Uuid, .. }, DataType::String(Width::Unlimited)) => true,
        (Draw::Text { length, alphabet, .. }, _) => {
            let is_even = HashSet::<&char>::from_iter(alphabet).len() == alphabet.len();
            is_even && length.min as f64 * (alphabet.len() as f64).log2() >= MIN_UNIQUE_BITS
        }
        _ => false,
    };
    let is_always_so = column.incident_recipes.is_empty() && column.recipe.null_probability == 0.0;
    never_repeats && is_always_so && !column.recipe.per_entity
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_unique_only_if_its_values_cannot_repeat() {
        for (options, expected) in [
            (r#""type": "long", "sequence": {"start": 1}"#, true),
            (r#""type": "string", "sequence": {"start": 1}"#, true),
            (r#""type": "string", "format": "uuid""#, true),
            (r#""type": "string", "length": 24"#, true),
            (r#""type": "int", "unique": true"#, true),
            (r#""type": "int", "unique": true, "per_entity": true"#, false),
            (r#""type": "short", "sequence": {"start": 1}"#, false),
            (r#""type": "long", "sequence": {"start": 1, "step": 0}"#, false),
            (r#""type": "long", "sequence": {"start": 1}, "per_entity": true"#, false),
            (r#""type": "string", "format": "uuid", "nullable": true, "null_probability": 0.1"#, false),
            (r#""type": "string", "length": 24, "alphabet": "01""#, false),
            (r#""type": "long""#, false),
        ] {
            let schema =
                Schema::from_json(&format!(r#"{{"entities": 9, "columns": [{{"name": "id", {options}}}]}}"#));
            assert_eq!(is_unique(&schema.unwrap().columns[0]), expected, "{options}");
        }
    }
}
