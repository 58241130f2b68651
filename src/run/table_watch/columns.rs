//! Chooses the columns by which a run's rows are timed, found in the table, and told apart.

use std::collections::HashSet;

use crate::config::Plan;
use crate::schema::otel::Signal;
use crate::schema::{Bounds, Column, DataType, Draw, Format, Schema, TableName, TimeColumn, Width};
use crate::transport::Carries;

/// With this many random bits, the chance of two equal values among a trillion is below one in a million.
const MIN_UNIQUE_BITS: f64 = 100.0;
/// Bounds the cost of counting the different rows of a wide table.
const MAX_KEY_COLUMNS: usize = 32;

/// The table and column to measure latency by, or why there are none.
pub fn latency_column(plan: &Plan, schema: Option<&Schema>) -> Result<(TableName, TimeColumn), String> {
    if plan.load.clock.is_some() {
        return Err("with --clock, rows do not carry the time at which they were sent".into());
    }
    let Some(schema) = schema.filter(|_| plan.transport.carries == Carries::Rows) else {
        // A span's time is that of its trace, which at a low rate began long before the span was sent.
        return Ok((Signal::Metrics.table(&plan.table), Signal::Metrics.schema().time_column(None)?));
    };
    let column = match &plan.data.input {
        Some(input) => {
            let restamped = input.restamped();
            let chosen = restamped.iter().find(|name| Some(*name) == plan.output.time_column.as_ref());
            let usable = restamped.iter().find(|name| schema.time_column(Some(name)).is_ok());
            let name = chosen
                .or(usable)
                .or(restamped.first())
                .ok_or("replayed rows keep their own times; see --restamp")?;
            // Every row gets the exact time, whatever the column's options say.
            let exact = Bounds { min: 0, max: 0 };
            TimeColumn { deviation: exact, has_nulls: false, ..schema.time_column(Some(name))? }
        }
        None => schema.time_column(plan.output.time_column.as_deref())?,
    };
    Ok((plan.table.clone(), column))
}

/// A column in which every row has its time, and which so tells this run's rows from those of earlier runs.
pub fn run_column(plan: &Plan, schema: Option<&Schema>) -> Option<TimeColumn> {
    let measured = latency_column(plan, schema).ok().map(|(_, column)| column);
    let generated = schema.filter(|_| plan.load.clock.is_none() && plan.data.input.is_none());
    let others = generated.into_iter().flat_map(|schema| {
        schema.columns.iter().filter_map(|column| schema.time_column(Some(&column.name)).ok())
    });
    measured.into_iter().chain(others).find(|column| !column.has_nulls)
}

/// What tells a row from the others. A copy has the same key, so there are at least as many rows as keys.
#[derive(Clone)]
pub enum RowKey {
    /// No two rows of a run have the same value.
    Unique(String),
    /// Two rows may be alike in all of these by chance.
    Columns(Vec<String>),
}

impl RowKey {
    pub fn of(plan: &Plan, schema: Option<&Schema>) -> Option<Self> {
        let columns = &schema.filter(|_| plan.transport.carries == Carries::Rows)?.columns;
        if let Some(unique) = columns.iter().find(|column| plan.data.input.is_none() && is_unique(column)) {
            return Some(RowKey::Unique(unique.name.clone()));
        }
        let scalars = columns.iter().filter(|column| column.data_type.is_scalar());
        let names: Vec<_> = scalars.take(MAX_KEY_COLUMNS).map(|column| column.name.clone()).collect();
        (!names.is_empty()).then_some(RowKey::Columns(names))
    }

    pub fn columns(&self) -> &[String] {
        match self {
            RowKey::Unique(name) => std::slice::from_ref(name),
            RowKey::Columns(names) => names,
        }
    }

    pub fn unique_column(&self) -> Option<&String> {
        match self {
            RowKey::Unique(name) => Some(name),
            RowKey::Columns(_) => None,
        }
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
        (Draw::Formatted { format: Format::Uuid, .. }, DataType::String(Width::Unlimited)) => true,
        (Draw::Text { length, alphabet, .. }, _) => {
            let is_even = HashSet::<&char>::from_iter(alphabet).len() == alphabet.len();
            is_even && length.min as f64 * (alphabet.len() as f64).log2() >= MIN_UNIQUE_BITS
        }
        _ => false,
    };
    never_repeats && !column.recipe.per_entity && column.recipe.null_probability == 0.0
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
