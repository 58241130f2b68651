//! Feeding the table that is there: from its own definition, from a preset, or from a schema fitted to it.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::rc::Rc;

use clap::ValueEnum;
use serde_json::json;
use zerobus_feeder::feed::{Control, Feed};
use zerobus_feeder::load::{Load, Rate};
use zerobus_feeder::metrics::RunInfo;
use zerobus_feeder::run::{
    Console, Dataset, FeedPlan, Observer, Output, Plan, SchemaSource, Session, Signals, WorkspacePlan,
    provision,
};
use zerobus_feeder::schema::Preset;
use zerobus_feeder::transport::Transport;

use crate::support::{Folder, ROW_TRANSPORTS, Server, each, transports_for};

/// Feeds one seed over each transport, and gives the rows, which must be the same on all.
fn rows_on(
    transports: impl IntoIterator<Item = &'static str>,
    start: impl Fn() -> Server + Sync,
    flags: &str,
    count: usize,
) -> BTreeSet<String> {
    let stored = std::sync::Mutex::new(Vec::new());
    each(transports, |transport| {
        let server = start();
        let run = format!(
            "--transport {transport} --count {count} --eps 1000 --seed 5 --clock 2026-01-01T00:00:00Z"
        );
        Folder::new().feed(&server, &run).flags(flags).run().exits(0);
        stored.lock().unwrap().push(server.distinct_rows());
    });
    let mut stored = stored.into_inner().unwrap();
    assert!(stored.iter().all(|rows| rows.len() == count && *rows == stored[0]), "{stored:?}");
    stored.remove(0)
}

fn fills_every_column(columns: impl IntoIterator<Item = String>) {
    let columns: Vec<String> = columns.into_iter().collect();
    let listed = columns.join(", ");
    for row in rows_on(transports_for(&listed), || Server::with_columns(&listed), "", 5) {
        let row: serde_json::Map<_, _> = serde_json::from_str(&row).unwrap();
        assert_eq!(row.len(), columns.len());
    }
}

#[test]
fn a_table_of_144_numbers_is_filled() {
    let types = ["DOUBLE", "FLOAT", "INT", "BIGINT", "DECIMAL(38,10)", "TINYINT"];
    fills_every_column((0..144).map(|n| format!("m{n}_pct {}", types[n % types.len()])));
}

#[test]
fn a_table_of_required_camel_case_columns_is_filled() {
    let kinds = [
        "WatchID SMALLINT NOT NULL",
        "RefererURL STRING NOT NULL",
        "ClientIP INT NOT NULL",
        "Age SMALLINT",
        "Flag CHAR(1)",
    ];
    fills_every_column((0..105).map(|n| format!("Hit{n}{}", kinds[n % kinds.len()])));
}

#[test]
fn a_table_of_2000_columns_is_filled() {
    fills_every_column((0..2_000).map(|n| format!("c{n} {}", ["STRING", "INT"][n % 2])));
}

#[test]
fn a_table_of_nested_types_and_awkward_names_is_filled() {
    let columns = [
        "Address STRUCT<geo: STRUCT<seen: TIMESTAMP NOT NULL, local: TIMESTAMP_NTZ, raw: VARIANT> NOT NULL, URL: STRING>",
        "chunks MAP<STRING, STRUCT<blobs: ARRAY<BINARY>, size: SMALLINT NOT NULL>> NOT NULL",
        "dec DECIMAL(5,5)",
        "time DATE",
        "user VARIANT",
        "timestamp ARRAY<STRUCT<flags: MAP<INT, BOOLEAN>>>",
    ];
    fills_every_column(columns.map(String::from));
    fills_every_column(columns.map(|column| column.replace("MAP<INT", "MAP<STRING")));
}

#[test]
fn each_preset_arrives_the_same_on_every_transport() {
    for preset in Preset::value_variants() {
        let flag = format!("--preset {}", preset.to_possible_value().unwrap().get_name());
        rows_on(ROW_TRANSPORTS, || Server::with_schema(preset.schema()), &flag, 20);
    }
}

#[test]
fn each_preset_has_an_example_that_loads() {
    for preset in Preset::value_variants().iter().filter(|preset| **preset != Preset::Sample) {
        let name = preset.to_possible_value().unwrap().get_name().to_owned();
        let example = format!("{}/examples/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
        let schema = Folder::new().feeder("schema --config").arg(example).run().exits(0).stdout;
        assert_eq!(schema, preset.schema().to_json());
    }
}

#[test]
fn the_table_decides_order_spelling_nullability_and_widths() {
    let schema = json!([
        {"name": "geo", "type": "struct", "fields": [{"name": "lat", "type": "double", "choices": [1.5]}]},
        {"name": "kind", "type": "string", "choices": ["a"]},
        {"name": "size", "type": "long", "cases": {"column": "kind", "when": {"a": {"min": 7, "max": 7}}}},
    ]);
    each(ROW_TRANSPORTS, |transport| {
        let server = Server::with_columns(
            "Size SMALLINT NOT NULL, unfilled INT, KIND STRING, geo STRUCT<lon: FLOAT, lat: FLOAT>",
        );
        let flags = format!("--schema-file s.json --transport {transport} --count 1");
        Folder::new().write("s.json", schema.to_string()).feed(&server, &flags).run().exits(0);
        assert_eq!(server.rows(), [json!({"Size": 7, "KIND": "a", "geo": {"lat": 1.5}})]);
    });
}

#[test]
fn a_schema_that_cannot_fit_names_each_column_and_sends_nothing() {
    let schema = json!([
        {"name": "nmae", "type": "string"},
        {"name": "size", "type": "long", "max": 40000},
        {"name": "geo", "type": "struct", "fields": [{"name": "lat", "type": "string"}]},
        {"name": "note", "type": "string", "nullable": true, "null_probability": 0.1},
    ]);
    let server = Server::with_columns(
        "id INT NOT NULL, name STRING, size SMALLINT, geo STRUCT<lat: DOUBLE>, note STRING NOT NULL",
    );
    (Folder::new().write("s.json", schema.to_string()).feed(&server, "--schema-file s.json --count 1").run())
        .exits(2)
        .says("`id`: is NOT NULL in the table")
        .says("`nmae`: the table has no such column to write to; did you mean `name`?")
        .says("`size`: `max` must be a whole number from -32768 to 32767")
        .says("`geo.lat`: is string in the schema, but double in the table")
        .says("`note`: `null_probability` gives nulls");
    assert_eq!(server.counters().requests, 0);
}

/// A console with nobody at it.
struct Silent;

#[async_trait::async_trait(?Send)]
impl Console for Silent {
    fn say(&self, _: &dyn Display) {}
    fn warn(&self, _: &dyn Display) {}
    fn observers(&self, _: &[(&Feed, &RunInfo)], _: &Control) -> Vec<Box<dyn Observer>> {
        Vec::new()
    }
    fn may_ask(&self) -> bool {
        false
    }
    fn remark(&self, _: &str) {}
    fn refuse(&self, _: &str) {}
    async fn confirm(&self, question: &str, _: bool) -> anyhow::Result<bool> {
        panic!("{question}")
    }
    async fn choose(&self, question: &str, _: Vec<(String, String)>, _: usize) -> anyhow::Result<usize> {
        panic!("{question}")
    }
    async fn ask_principal_name(&self) -> anyhow::Result<String> {
        panic!("asked for a name")
    }
}

#[tokio::test]
async fn a_plan_of_two_feeds_fills_verifies_and_reports_each_table() {
    let feed = |table: &str, preset: Preset, transport, count| FeedPlan {
        dataset: Dataset::Table {
            name: table.parse().unwrap(),
            schema: SchemaSource::Given(preset.schema()),
            input: None,
        },
        seed: 1,
        time_column: None,
        transport: Transport::named(transport).unwrap(),
        compression: Default::default(),
        exactly_once: false,
        load: Load { rate: Rate::Max, count: Some(count), ..Load::default() },
        changes: Default::default(),
        checks: Vec::new(),
        has_table_check: false,
        has_history: false,
    };
    let plan = Plan {
        workspace: WorkspacePlan::Local,
        output: Output { verify: true, table_latency: false, has_table_check: false },
        scenario: None,
        scenario_file: None,
        feeds: vec![
            feed("a.b.devices", Preset::Iot, "arrow", 300),
            feed("a.b.orders", Preset::Orders, "rest", 70),
        ],
    };
    let target = provision(&plan, &Default::default(), &(Rc::new(Silent) as _), false).await.unwrap();
    let session = Session::prepare(&plan, &target, &RunInfo::default()).await.unwrap();
    let mut signals = Signals::new(Box::pin(futures::stream::pending()));
    let reports = session.connect().await.unwrap().run(&mut signals).await.result;

    let found = reports.iter().map(|report| {
        let json = serde_json::to_value(report).unwrap();
        json!([json["table"], json["transport"], report.rows.acked, report.verify.as_ref().unwrap().found])
    });
    assert_eq!(
        found.collect::<Vec<_>>(),
        [json!(["a.b.devices", "arrow", 300, 300]), json!(["a.b.orders", "rest", 70, 70])]
    );
}
