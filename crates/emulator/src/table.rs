//! A table of the emulated workspace.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;
use zerobus_feeder_schema::{Column, DataType, Schema, TableName};

use super::store::RowStore;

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
        // Timestamps come first, then the BIGINTs that are known to hold times, then the other BIGINTs.
        let rank = |column: &Column| match column.data_type {
            DataType::Timestamp | DataType::TimestampNtz => Some(0),
            DataType::Long => Some(if schema.time_column(Some(&column.name)).is_ok() { 1 } else { 2 }),
            _ => None,
        };
        let ranked: BTreeSet<_> = schema.columns.iter().map(rank).zip(0..).collect();
        let positions = ranked.into_iter().filter_map(|(rank, position)| rank.and(Some(position)));
        let time_columns: Vec<_> = positions.take(MAX_TIME_COLUMNS).collect();
        let store = Mutex::new(RowStore::new(commit_delay, schema.columns.len(), time_columns.len()));
        Self { key: name.to_string().to_lowercase(), name, schema, time_columns, store }
    }
}
