//! The values of a table's top-level scalar columns, kept up to a limit so that queries can be exact.
//!
//! An integer, date or time is kept as it is. Any other value is kept as a 64-bit fingerprint.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use serde_json::Value;

/// The most values (rows times columns) that a table keeps. Each takes 9 bytes.
pub const MAX_VALUES: usize = 2_000_000;
/// The most values of all tables together, so that memory does not grow with their number.
pub const MAX_TOTAL_VALUES: usize = 4 * MAX_VALUES;
/// The most text that is hashed for a table, which bounds the time spent on large rows.
pub const MAX_TEXT_BYTES: usize = 100_000_000;

/// The most values that each of so many tables keeps.
pub fn max_values(tables: usize) -> usize {
    MAX_VALUES.min(MAX_TOTAL_VALUES / tables.max(1))
}

/// The values in the rows of one request.
pub struct RowValues {
    /// The values of each time column that is read.
    pub times: Vec<Vec<Option<i64>>>,
    /// The values of every column, if they are kept.
    pub columns: Option<Vec<Vec<Option<i64>>>>,
    text_bytes: usize,
}

impl RowValues {
    /// Makes room for so many time columns, and for all `columns` if they are to be kept.
    pub fn new(time_columns: usize, columns: Option<usize>) -> Self {
        let empty = |columns| vec![Vec::new(); columns];
        Self { times: empty(time_columns), columns: columns.map(empty), text_bytes: 0 }
    }

    /// Adds the checked values of a row to its columns, if those are kept.
    pub fn push(&mut self, row: &[Option<Value>]) {
        for (column, value) in self.columns.iter_mut().flatten().zip(row) {
            self.text_bytes += value.as_ref().and_then(Value::as_str).map_or(0, str::len);
            column.push(value.as_ref().map(fingerprint));
        }
    }

    pub fn remove(&mut self, rows: Range<usize>) {
        for column in self.times.iter_mut().chain(self.columns.iter_mut().flatten()) {
            column.drain(rows.clone());
        }
    }
}

fn fingerprint(value: &Value) -> i64 {
    match value {
        Value::Bool(flag) => i64::from(*flag),
        // Adding zero makes -0.0 equal to 0.0, as it is in SQL.
        Value::Number(number) => {
            number.as_i64().unwrap_or_else(|| (number.as_f64().unwrap_or_default() + 0.0).to_bits() as i64)
        }
        Value::String(text) => {
            let mut hasher = DefaultHasher::new();
            text.hash(&mut hasher);
            hasher.finish() as i64
        }
        // NaN and the infinities, which JSON lacks, and nested values, which no query reads.
        _ => -1,
    }
}

pub struct KeptValues {
    columns: Vec<KeptColumn>,
    /// The time of each commit, and the number of the row after its last.
    commits: Vec<(i64, usize)>,
    text_bytes: usize,
}

#[derive(Clone, Default)]
struct KeptColumn {
    values: Vec<i64>,
    is_null: Vec<bool>,
}

impl KeptValues {
    pub fn new(columns: usize) -> Self {
        Self { columns: vec![KeptColumn::default(); columns], commits: Vec::new(), text_bytes: 0 }
    }

    pub fn rows(&self) -> usize {
        self.commits.last().map_or(0, |(_, end)| *end)
    }

    /// Adds a request's rows; `None` if they have no values, or too many.
    pub fn appended(mut self, added: RowValues, commit_time: i64, max_values: usize) -> Option<Self> {
        let columns = added.columns?;
        let rows = self.rows() + columns.first()?.len();
        self.text_bytes += added.text_bytes;
        if rows * columns.len() > max_values || self.text_bytes > MAX_TEXT_BYTES {
            return None;
        }
        for (kept, values) in self.columns.iter_mut().zip(columns) {
            kept.values.extend(values.iter().map(|value| value.unwrap_or_default()));
            kept.is_null.extend(values.iter().map(Option::is_none));
        }
        self.commits.pop_if(|(time, _)| *time == commit_time);
        self.commits.push((commit_time, rows));
        Some(self)
    }

    /// Returns the row number and commit time of each visible row.
    pub fn visible_rows(&self, now: i64) -> impl Iterator<Item = (usize, i64)> {
        let starts = [0].into_iter().chain(self.commits.iter().map(|(_, end)| *end));
        let visible = starts.zip(&self.commits).filter(move |(_, (time, _))| *time <= now);
        visible.flat_map(|(start, &(time, end))| (start..end).map(move |row| (row, time)))
    }

    pub fn get(&self, row: usize, column: usize) -> Option<i64> {
        let column = &self.columns[column];
        (!column.is_null[row]).then(|| column.values[row])
    }
}
