//! What is in the rows and how they are encoded, tested through the library.

mod decode;
mod encodings;
mod random_schemas;
mod statistics;
mod telemetry;
mod values;

use arrow_array::RecordBatch;
use serde_json::{Value, json};
use zerobus_feeder::schema::Schema;
use zerobus_feeder::source::{Generate, Generator, Rows};

/// 2026-01-01T00:00:00.123456Z
const NOW: i64 = 1_767_225_600_123_456;

#[track_caller]
fn schema(columns: Value) -> Schema {
    Schema::from_json(&json!({"entities": 7, "columns": columns}).to_string()).unwrap()
}

/// `count` rows from `first` on, a second apart.
fn rows(first: u64, step: u64, count: usize) -> Rows {
    let time = |index: u64| NOW + ((first + index * step) * 1_000_000) as i64;
    Rows::stepped(first, step, (0..count as u64).map(time).collect())
}

fn batch(schema: &Schema, seed: u64, count: usize) -> RecordBatch {
    Generator::new(schema, seed).generate(&rows(0, 1, count))
}

/// The values that one column's options give.
#[track_caller]
fn drawn(mut options: Value, count: usize) -> Vec<Value> {
    options["name"] = "a".into();
    column(&batch(&schema(json!([options])), 7, count), "a")
}

fn column(batch: &RecordBatch, name: &str) -> Vec<Value> {
    (0..batch.num_rows()).map(|row| decode::arrow_value(&batch[name], row)).collect()
}

/// A decimal is decoded as text, to keep its digits.
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}
