//! A table of the emulated workspace.

use std::time::Duration;

use parking_lot::Mutex;

use super::store::RowStore;
use crate::schema::{DataType, Schema, TableName};

/// The most time columns that are sampled, which bounds the cost of a row with many BIGINT columns.
const MAX_TIME_COLUMNS: usize = 8;

pub struct StoredTable {
    pub name: TableName,
    /// The name in lower case, by which the table is looked up.
    pub key: String,
    pub schema: Schema,
    /// The positions of the columns that are sampled, so that a query can measure latency against them.
    pub time_columns: Vec<usize>,
    pub store: Mutex<RowStore>,
}

impl StoredTable {
    pub fn new(name: TableName, schema: Schema, commit_delay: Duration) -> Self {
        let mut ranked: Vec<(u8, usize)> = Vec::new();
        for (position, column) in schema.columns.iter().enumerate() {
            match column.data_type {
                DataType::Timestamp | DataType::TimestampNtz => ranked.push((0, position)),
                DataType::Long if schema.time_column(Some(&column.name)).is_ok() => {
                    ranked.push((1, position))
                }
                DataType::Long => ranked.push((2, position)),
                _ => {}
            }
        }
        ranked.sort_unstable();
        let time_columns: Vec<_> =
            ranked.into_iter().take(MAX_TIME_COLUMNS).map(|(_, position)| position).collect();
        let store = Mutex::new(RowStore::new(commit_delay, schema.columns.len(), time_columns.len()));
        Self { key: name.to_string().to_lowercase(), name, schema, time_columns, store }
    }
}
