//! What a table says about the rows that were sent: how many arrived, and how late.

use std::str::FromStr;

use chrono::{DateTime, Utc};

use super::Sql;
use super::sql::Row;
use crate::metrics::TableLatency;
use crate::net::{Failure, FailureKind};
use crate::schema::{DataType, TableName, TimeColumn, TimeUnit, quote_identifier};

/// Which rows to measure.
pub struct LatencyQuery<'a> {
    pub table: &'a TableName,
    pub time_column: &'a TimeColumn,
    /// Only rows whose own time is this or later count.
    pub made_since: DateTime<Utc>,
    /// Of those, the recent ones are in files of this time or later. Going by a row's own time would hide
    /// the slowest rows, which have not arrived by the end of a short window.
    pub landed_since: DateTime<Utc>,
}

type Since<'a> = Option<(&'a TimeColumn, DateTime<Utc>)>;

const FIGURES: [&str; 7] = ["rows", "avg", "min", "max", "p50", "p95", "p99"];

impl Sql {
    /// Counts the rows whose value in a time column is an instant or later; without one, all rows.
    pub async fn count_rows_since(&self, table: &TableName, since: Since<'_>) -> Result<u64, Failure> {
        let rows = self.run(&format!("SELECT count(*) AS total_rows {}", rows_of(table, since))).await?;
        rows.first().and_then(|row| cell(row, 0)).ok_or_else(unreadable)
    }

    /// Counts those rows, and in the same query how many of them differ in `columns`.
    pub async fn count_distinct_since(
        &self,
        table: &TableName,
        since: Since<'_>,
        columns: &[String],
    ) -> Result<(u64, u64), Failure> {
        let list = columns.iter().map(|column| quote_identifier(column)).collect::<Vec<_>>().join(", ");
        // Without the struct, a row with a null in any of the columns would be left out.
        let key = if columns.len() == 1 { list } else { format!("struct({list})") };
        let source = rows_of(table, since);
        let query = format!("SELECT count(*) AS total_rows, count(DISTINCT {key}) AS distinct_rows {source}");
        let rows = self.run(&query).await?;
        rows.first().and_then(|row| cell(row, 0).zip(cell(row, 1))).ok_or_else(unreadable)
    }

    /// The figures over all the rows, and over the recent ones. Either is `None` when there are no such rows.
    pub async fn table_latency(
        &self,
        query: &LatencyQuery<'_>,
    ) -> Result<[Option<TableLatency>; 2], Failure> {
        let rows = self.run_briefly(&query.statement()).await?;
        let row = rows.first().filter(|row| row.len() == 2 * FIGURES.len()).ok_or_else(unreadable)?;
        Ok([0, FIGURES.len()].map(|start| {
            let seconds = |index: usize| cell::<f64>(row, start + index).filter(|value| value.is_finite());
            let delay = |index| seconds(index).map(|seconds| query.time_column.true_delay(seconds));
            let (min, max) = (delay(2)?, delay(3)?);
            Some(TableLatency {
                rows: cell(row, start)?,
                avg: (seconds(1)? + query.time_column.mean_lead_seconds()).max(min).min(max),
                min,
                max,
                p50: delay(4)?,
                p95: delay(5)?,
                p99: delay(6)?,
            })
        }))
    }
}

impl LatencyQuery<'_> {
    /// Both windows come from one scan, so that only one query is ever running.
    fn statement(&self) -> String {
        let made = in_micros(self.time_column);
        let landed = "unix_micros(_metadata.file_modification_time)";
        let latency = format!("({landed} - {made}) / 1e6");
        format!(
            "SELECT {}, {} FROM (SELECT {latency} AS latency, CASE WHEN {landed} >= {} THEN {latency} END AS recent \
             {}) AS latencies",
            aggregates("latency"),
            aggregates("recent"),
            self.landed_since.timestamp_micros(),
            rows_of(self.table, Some((self.time_column, self.made_since))),
        )
    }
}

/// The FROM and WHERE clauses. The bound has the column's own type, so that older files are skipped unread.
fn rows_of(table: &TableName, since: Since) -> String {
    let Some((column, since)) = since else { return format!("FROM {}", table.quoted()) };
    let bound = match column.data_type {
        DataType::Timestamp => format!("timestamp_micros({})", since.timestamp_micros()),
        DataType::TimestampNtz => format!("TIMESTAMP_NTZ '{}'", since.format("%F %T%.6f")),
        _ => column.unit.count(since.timestamp_micros()).to_string(),
    };
    format!("FROM {} WHERE {} >= {bound}", table.quoted(), quote_identifier(&column.name))
}

/// The column's value in microseconds since the epoch.
fn in_micros(column: &TimeColumn) -> String {
    let name = quote_identifier(&column.name);
    match (&column.data_type, column.unit) {
        (DataType::Timestamp, _) => format!("unix_micros({name})"),
        // A cast would read the column in the warehouse's time zone, but it holds UTC.
        (DataType::TimestampNtz, _) => {
            format!("timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', {name})")
        }
        (_, TimeUnit::Seconds) => format!("{name} * 1000000"),
        (_, TimeUnit::Millis) => format!("{name} * 1000"),
        (_, TimeUnit::Micros) => name,
        (_, TimeUnit::Nanos) => format!("{name} / 1000"),
    }
}

fn aggregates(of: &str) -> String {
    let percentile = |share| format!("percentile_approx({of}, {share})");
    let plain = ["count", "avg", "min", "max"].map(|function| format!("{function}({of})"));
    let figures = plain.into_iter().chain(["0.5", "0.95", "0.99"].map(percentile)).zip(FIGURES);
    figures.map(|(figure, name)| format!("{figure} AS {of}_{name}")).collect::<Vec<_>>().join(", ")
}

fn cell<T: FromStr>(row: &Row, index: usize) -> Option<T> {
    row.get(index)?.as_deref()?.parse().ok()
}

fn unreadable() -> Failure {
    Failure::new(FailureKind::Refused, "the warehouse's answer does not have the columns that were asked for")
}
