//! Chooses the columns by which a run's rows are timed, found in the table, and told apart.

use crate::run::{Dataset, FeedPlan};
use crate::schema::{Schema, TableName, TimeColumn};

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
    columns.into_iter().find(|column| !column.has_nulls)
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
        if let Some(unique) = columns.iter().find(|column| input.is_none() && column.is_unique()) {
            return Some(Self { columns: vec![unique.name.clone()], is_unique: true });
        }
        let scalars = columns.iter().filter(|column| column.data_type.is_scalar());
        let columns: Vec<_> = scalars.take(MAX_KEY_COLUMNS).map(|column| column.name.clone()).collect();
        (!columns.is_empty()).then_some(Self { columns, is_unique: false })
    }
}
