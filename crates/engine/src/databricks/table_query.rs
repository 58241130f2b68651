//! What a table says about the rows that were sent: how many arrived, and how late.

use std::str::FromStr;

use chrono::{DateTime, TimeDelta, Utc};
use zerobus_feeder_base::net::Failure;
use zerobus_feeder_schema::{DataType, TableName, TimeColumn, TimeUnit, quote_identifier};

use super::Sql;
use super::sql::Row;
use crate::metrics::TableLatency;

/// The rows whose value in a time column is `instant` or later.
pub struct Since {
    pub column: TimeColumn,
    pub instant: DateTime<Utc>,
}

impl Since {
    /// The rows that are made from `start` on, allowing for how far the column may date them back.
    pub fn run_start(column: TimeColumn, start: DateTime<Utc>) -> Self {
        Self { instant: start + TimeDelta::microseconds(column.deviation.min), column }
    }
}

const FIGURES: [&str; 7] = ["rows", "avg", "min", "max", "p50", "p95", "p99"];

impl Sql {
    /// Counts the rows; without `since`, all of them.
    pub async fn count_rows_since(&self, table: &TableName, since: Option<&Since>) -> Result<u64, Failure> {
        let row = self.run(&format!("SELECT count(*) AS total_rows {}", rows_of(table, since))).await?;
        cell(&row, 0).ok_or_else(unreadable)
    }

    /// Counts those rows, and in the same query how many of them differ in `columns`.
    pub async fn count_distinct_since(
        &self,
        table: &TableName,
        since: Option<&Since>,
        columns: &[String],
    ) -> Result<(u64, u64), Failure> {
        let list = columns.iter().map(|column| quote_identifier(column)).collect::<Vec<_>>().join(", ");
        // Without the struct, a row with a null in any of the columns would be left out.
        let key = if columns.len() == 1 { list } else { format!("struct({list})") };
        let source = rows_of(table, since);
        let query = format!("SELECT count(*) AS total_rows, count(DISTINCT {key}) AS distinct_rows {source}");
        let row = self.run(&query).await?;
        cell(&row, 0).zip(cell(&row, 1)).ok_or_else(unreadable)
    }

    /// The figures over those rows, and over the ones in files from `landed` on; `None` where there are no rows.
    /// The recent ones go by the file's time, since the row's own would hide the slowest, which have yet to arrive.
    pub async fn table_latency(
        &self,
        table: &TableName,
        made: &Since,
        landed: DateTime<Utc>,
    ) -> Result<[Option<TableLatency>; 2], Failure> {
        let row = self.run_briefly(&latency_query(table, made, landed)).await?;
        let row = Some(&row).filter(|row| row.len() == 2 * FIGURES.len()).ok_or_else(unreadable)?;
        Ok([0, FIGURES.len()].map(|start| {
            let seconds = |index: usize| cell::<f64>(row, start + index).filter(|value| value.is_finite());
            let delay = |index| seconds(index).map(|seconds| made.column.true_delay(seconds));
            let (min, max) = (delay(2)?, delay(3)?);
            Some(TableLatency {
                rows: cell(row, start)?,
                avg: (seconds(1)? + made.column.mean_lead_seconds()).max(min).min(max),
                min,
                max,
                p50: delay(4)?,
                p95: delay(5)?,
                p99: delay(6)?,
            })
        }))
    }
}

/// Both windows come from one scan, so that only one query is ever running.
fn latency_query(table: &TableName, made: &Since, landed_since: DateTime<Utc>) -> String {
    let (landed, recent) = ("unix_micros(_metadata.file_modification_time)", landed_since.timestamp_micros());
    let latency = format!("({landed} - {}) / 1e6", in_micros(&made.column));
    format!(
        "SELECT {}, {} FROM (SELECT {latency} AS latency, CASE WHEN {landed} >= {recent} THEN {latency} END AS recent \
         {}) AS latencies",
        aggregates("latency"),
        aggregates("recent"),
        rows_of(table, Some(made)),
    )
}

/// The FROM and WHERE clauses. The bound has the column's own type, so that older files are skipped unread.
fn rows_of(table: &TableName, since: Option<&Since>) -> String {
    let Some(Since { column, instant: since }) = since else { return format!("FROM {}", table.quoted()) };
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
    Failure::refused("the warehouse's answer does not have the columns that were asked for")
}
