//! What a table says about the rows that were sent: how many arrived, and how late.

use std::str::FromStr;

use chrono::{DateTime, Utc};

use super::sql::Row;
use super::{Failure, FailureKind, Sql};
use crate::schema::{DataType, TableName, TimeColumn, TimeUnit, quote_identifier};

/// Seconds from a row's own time to the time of the file that holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lateness {
    pub rows: u64,
    pub avg: f64,
    pub min: f64,
    pub max: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
}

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

const FIGURES: [&str; 7] = ["rows", "avg", "min", "max", "p50", "p95", "p99"];

impl Sql {
    pub async fn count_rows(&self, table: &TableName) -> Result<u64, Failure> {
        let rows = self.run(&format!("SELECT count(*) AS total_rows FROM {}", table.quoted())).await?;
        rows.first().and_then(|row| cell(row, 0)).ok_or_else(unreadable)
    }

    /// The figures over all the rows, and over the recent ones. Either is `None` when there are no such rows.
    pub async fn table_latency(&self, query: &LatencyQuery<'_>) -> Result<[Option<Lateness>; 2], Failure> {
        let rows = self.run_briefly(&query.statement()).await?;
        let row = rows.first().filter(|row| row.len() == 2 * FIGURES.len()).ok_or_else(unreadable)?;
        Ok([0, FIGURES.len()].map(|start| {
            let seconds = |index: usize| cell::<f64>(row, start + index).filter(|value| value.is_finite());
            Some(Lateness {
                rows: cell(row, start)?,
                avg: seconds(1)?,
                min: seconds(2)?,
                max: seconds(3)?,
                p50: seconds(4)?,
                p95: seconds(5)?,
                p99: seconds(6)?,
            })
        }))
    }
}

impl LatencyQuery<'_> {
    /// Both windows come from one scan, so that only one query is ever running.
    fn statement(&self) -> String {
        let column = quote_identifier(&self.time_column.name);
        let (made, since) = self.time_in_micros_and_lower_bound(&column);
        let landed = "unix_micros(_metadata.file_modification_time)";
        let latency = format!("({landed} - {made}) / 1e6");
        format!(
            "SELECT {}, {} FROM (SELECT {latency} AS latency, CASE WHEN {landed} >= {} THEN {latency} END AS recent \
             FROM {} WHERE {column} >= {since}) AS latencies",
            aggregates("latency"),
            aggregates("recent"),
            self.landed_since.timestamp_micros(),
            self.table.quoted(),
        )
    }

    /// The bound is of the column's own type, which lets the warehouse skip older files unread.
    fn time_in_micros_and_lower_bound(&self, column: &str) -> (String, String) {
        let since = self.made_since.timestamp_micros();
        match (&self.time_column.data_type, self.time_column.unit) {
            (DataType::Timestamp, _) => {
                (format!("unix_micros({column})"), format!("timestamp_micros({since})"))
            }
            // A cast would read the column in the warehouse's time zone, but it holds UTC.
            (DataType::TimestampNtz, _) => (
                format!("timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', {column})"),
                format!("TIMESTAMP_NTZ '{}'", self.made_since.format("%F %T%.6f")),
            ),
            (_, unit) => {
                let scale = match unit {
                    TimeUnit::Seconds => " * 1000000",
                    TimeUnit::Millis => " * 1000",
                    TimeUnit::Micros => "",
                    TimeUnit::Nanos => " / 1000",
                };
                (format!("{column}{scale}"), unit.count(since).to_string())
            }
        }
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
