//! An emulator inside the test process, quick to ack and commit, that records its rows.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use serde_json::Value;
use tempfile::NamedTempFile;
use zerobus_feeder::emulator::{Counters, Emulator, EmulatorOptions, Faults};
use zerobus_feeder::schema::Schema;

/// The server's table, and the prefix of its three OTLP tables.
pub const TABLE: &str = "main.default.events";

pub struct Server {
    emulator: Emulator,
    record: NamedTempFile,
}

/// Faults as the `emulator` command takes them, such as `--stall 1s..3s --cut-every 500`.
pub fn faults(flags: &str) -> Faults {
    let command = Faults::augment_args(Command::new("faults").no_binary_name(true));
    Faults::from_arg_matches(&command.try_get_matches_from(flags.split_whitespace()).unwrap()).unwrap()
}

/// A table of these columns, such as `id BIGINT NOT NULL, name STRING`.
pub fn columns(sql: &str) -> Schema {
    Schema::from_ddl(&format!("CREATE TABLE {TABLE} ({sql})"), None).unwrap()
}

impl Server {
    /// With a table of the sample schema.
    pub fn start() -> Self {
        Self::with(|_| {})
    }

    pub fn with_faults(flags: &str) -> Self {
        Self::with(|options| options.faults = faults(flags))
    }

    pub fn with_schema(schema: Schema) -> Self {
        Self::with(|options| options.tables[0].1 = schema)
    }

    pub fn with_columns(sql: &str) -> Self {
        Self::with_schema(columns(sql))
    }

    /// With these tables, each given by its name in `main.default` and its [`columns`].
    pub fn with_tables(tables: &[(&str, &str)]) -> Self {
        let table =
            |(name, sql): &(&str, &str)| (format!("main.default.{name}").parse().unwrap(), columns(sql));
        Self::with(|options| options.tables = tables.iter().map(table).collect())
    }

    /// With nothing but `main.default`.
    pub fn without_tables() -> Self {
        Self::with(|options| options.tables.clear())
    }

    pub fn with(adjust: impl FnOnce(&mut EmulatorOptions)) -> Self {
        let record = NamedTempFile::new().unwrap();
        let mut options = EmulatorOptions {
            tables: vec![(TABLE.parse().unwrap(), Schema::sample())],
            ack_delay: Duration::from_millis(20),
            commit_delay: Duration::from_millis(300),
            record: Some(record.path().into()),
            ..EmulatorOptions::default()
        };
        adjust(&mut options);
        Self { emulator: Emulator::start(options).unwrap(), record }
    }

    pub fn url(&self) -> &str {
        self.emulator.url()
    }

    pub fn counters(&self) -> Counters {
        self.emulator.counters()
    }

    /// The stored rows in order of arrival, in the same form whatever transport carried them.
    pub fn rows(&self) -> Vec<Value> {
        recorded(self.record.path()).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// As [`Self::rows`], for one table of a server that has several.
    pub fn rows_of(&self, table: &str) -> Vec<Value> {
        let record = fs::read_to_string(&self.record).unwrap();
        let rows = record.lines().map(|line| table_and_row(line).expect("the record names each row's table"));
        rows.filter(|(name, _)| *name == table).map(|(_, row)| serde_json::from_str(row).unwrap()).collect()
    }

    /// The stored rows as JSON text, without the repeats that resending causes.
    pub fn distinct_rows(&self) -> BTreeSet<String> {
        recorded(self.record.path()).lines().map(String::from).collect()
    }

    #[track_caller]
    pub fn assert_holds(&self, count: u64) {
        assert_record_holds(self.record.path(), count);
    }
}

/// Asserts that an emulator has recorded `count` different rows, each at least once. Returns how many it has in all.
#[track_caller]
pub fn assert_record_holds(record: &Path, count: u64) -> u64 {
    // Two OTLP data points can be alike without either being resent, so those are only counted.
    let (recorded, is_point) = (recorded(record), |row: &&str| row.contains("\"metric_type\""));
    let points = recorded.lines().filter(is_point).count() as u64;
    let others = BTreeSet::from_iter(recorded.lines().filter(|row| !is_point(row))).len() as u64;
    let points_due = if points == 0 { 0..=0 } else { count / 3..=count.div_ceil(3).min(points) };
    assert!(
        points_due.map(|due| due + others).any(|held| held == count),
        "{others} rows and {points} points"
    );
    recorded.lines().count() as u64
}

/// A line for each row, without its table's name.
fn recorded(record: &Path) -> String {
    let record = fs::read_to_string(record).unwrap();
    record.lines().flat_map(|line| [table_and_row(line).map_or(line, |(_, row)| row), "\n"]).collect()
}

fn table_and_row(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix(r#"{"table":""#)?.strip_suffix('}')?.split_once(r#"","row":"#)
}
