//! Checks decoded rows against their table. It shares no code with the encoders, so it can catch their mistakes.
//!
//! Each wire format has a module that passes its values to the checks here. With `keep`, a check returns the
//! value in the form that `--record` writes; without, it may return a placeholder that needs no allocation.

pub mod arrow;
pub mod avro;
pub mod json;
pub mod proto;
mod scalar;

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use tokio::time::Instant;
use zerobus_feeder_schema::{Column, DataType};

use super::EmulatorOptions;
use super::table::StoredTable;
use super::values::RowValues;

/// A checked value, `None` for NULL; or what is wrong with it.
type Checked = Result<Option<Value>, String>;

/// The rows of one request.
pub struct DecodedRows<'a> {
    pub table: &'a StoredTable,
    pub arrived_at: Instant,
    pub count: u64,
    pub values: RowValues,
    /// The rows as JSON Lines, if they are to be recorded.
    pub lines: Option<String>,
    discard: bool,
}

impl<'a> DecodedRows<'a> {
    pub fn new(table: &'a StoredTable, options: &EmulatorOptions) -> Self {
        let time_columns = if options.discard { 0 } else { table.time_columns.len() };
        let keeps_values = !options.discard && table.store.lock().values.is_some();
        let values = RowValues::new(time_columns, keeps_values.then_some(table.schema.columns.len()));
        let lines = options.record.is_some().then(String::new);
        Self { table, arrived_at: Instant::now(), count: 0, values, lines, discard: options.discard }
    }

    /// Starts the rows of an OTLP export, of which only the time is kept. See [`Self::add_event`].
    pub fn of_events(table: &'a StoredTable, options: &EmulatorOptions) -> Self {
        Self { values: RowValues::new(1, None), ..Self::new(table, options) }
    }

    /// With `--discard`, counts rows without checking them and returns true.
    pub fn skip(&mut self, count: usize) -> bool {
        if self.discard {
            self.count += count as u64;
        }
        self.discard
    }

    /// Adds a row of an OTLP table, whose first time column is `time`.
    pub fn add_event(&mut self, time_nanos: u64, row: &dyn Fn() -> Value) {
        let time = (time_nanos / 1000) as i64;
        self.values.times[0].push(Some(time));
        self.count_and_record(|| {
            let mut row = row();
            row["time"] = time.into();
            row
        });
    }

    fn start_row(&self) -> FieldValues<'a> {
        let fields = FieldValues::new(&self.table.schema.columns, self.lines.is_some());
        FieldValues { keep_scalars: self.values.columns.is_some(), ..fields }
    }

    fn add(&mut self, row: FieldValues) -> Result<(), String> {
        for (times, position) in self.values.times.iter_mut().zip(&self.table.time_columns) {
            times.push(row.values[*position].as_ref().and_then(Value::as_i64));
        }
        self.values.push(&row.values);
        let row = row.finish()?;
        self.count_and_record(|| row);
        Ok(())
    }

    fn count_and_record(&mut self, row: impl FnOnce() -> Value) {
        self.count += 1;
        if let Some(lines) = &mut self.lines {
            lines.push_str(&row().to_string());
            lines.push('\n');
        }
    }
}

/// The values of a row or a struct, as they are found.
struct FieldValues<'a> {
    columns: &'a [Column],
    values: Vec<Option<Value>>,
    /// Where the next name is most likely to be.
    next: usize,
    keep: bool,
    /// Whether scalar values are needed even if the rest is not.
    keep_scalars: bool,
}

impl<'a> FieldValues<'a> {
    fn new(columns: &'a [Column], keep: bool) -> Self {
        Self { columns, values: columns.iter().map(|_| None).collect(), next: 0, keep, keep_scalars: false }
    }

    fn keeps(&self, position: usize) -> bool {
        self.keep || self.keep_scalars && self.columns[position].data_type.is_scalar()
    }

    fn position(&mut self, name: &str) -> Result<usize, String> {
        let mut positions = (self.next..self.columns.len()).chain(0..self.next);
        let position = positions.find(|position| self.columns[*position].name == name);
        let position = position.ok_or_else(|| format!("unrecognized field name '{name}'"))?;
        if self.values[position].is_some() {
            return Err(format!("duplicate field '{name}'"));
        }
        self.next = position + 1;
        Ok(position)
    }

    fn set(&mut self, name: &str, check: impl FnOnce(&'a Column, bool) -> Checked) -> Result<(), String> {
        let position = self.position(name)?;
        self.values[position] = check(&self.columns[position], self.keeps(position))?;
        Ok(())
    }

    /// Checks for required fields, and builds the object. An empty array or map is neither required nor
    /// recorded, because protobuf cannot tell it from a missing one.
    fn finish(self) -> Result<Value, String> {
        let mut object = self.keep.then(Map::new);
        for (column, value) in self.columns.iter().zip(self.values) {
            let collection = matches!(column.data_type, DataType::Array(_) | DataType::Map { .. });
            match (value, &mut object) {
                (None, _) if column.required && !collection => {
                    return Err(format!("missing required field '{}'", column.name));
                }
                (Some(value), Some(object)) if !(collection && is_empty(&value)) => {
                    object.insert(column.name.clone(), value);
                }
                _ => {}
            }
        }
        Ok(object.map_or(Value::Null, Value::Object))
    }
}

fn is_empty(collection: &Value) -> bool {
    collection.as_array().is_some_and(Vec::is_empty) || collection.as_object().is_some_and(Map::is_empty)
}

/// Rejects a NULL as an array's element or a map's key or value, where the service cannot hold one.
fn member(checked: Checked) -> Result<Value, String> {
    checked?.ok_or_else(|| "an array or map holds a null".to_owned())
}

fn array(elements: impl Iterator<Item = Checked>) -> Checked {
    elements.map(member).collect::<Result<Value, String>>().map(Some)
}

/// Builds a map, and rejects a repeated key. Callers must therefore always keep the keys.
fn map(entries: impl Iterator<Item = (Checked, Checked)>) -> Checked {
    let mut sorted = BTreeMap::new();
    for (key, value) in entries {
        let key = match member(key)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        if sorted.contains_key(&key) {
            return Err(format!("duplicate map key '{key}'"));
        }
        sorted.insert(key, member(value)?);
    }
    Ok(Some(sorted.into_iter().collect()))
}
