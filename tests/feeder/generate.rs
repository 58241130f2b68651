//! `generate` prints the rows that a feed would send.

use std::collections::{BTreeSet, HashSet};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Folder, ROW_TRANSPORTS, Server, each};

const REPEATABLE: &str = "--seed 7 --clock 2026-01-01T00:00:00.123456Z";
const CLOCK_MICROS: i64 = 1_767_225_600_123_456;
const NUMBERED: &str =
    r#"{"columns": [{"name": "n", "type": "long", "sequence": {}}, {"name": "at", "type": "timestamp"}]}"#;

fn generate(flags: &str) -> Vec<Value> {
    Folder::new().write("numbered.json", NUMBERED).feeder("generate").flags(flags).run().exits(0).json_lines()
}

#[test]
fn it_prints_ten_fresh_rows_and_leaves_nothing_behind() {
    let folder = Folder::new();
    let [first, second] = [(); 2].map(|()| folder.feeder("generate").run().exits(0));
    assert_eq!((first.json_lines().len(), first.stderr.as_str()), (10, ""));
    assert_ne!(first.json_lines()[0]["event_id"], second.json_lines()[0]["event_id"]);
    assert_eq!(folder.files(), []);
}

#[test]
fn rows_come_in_order_each_with_its_due_time() {
    let rows = generate(&format!("{REPEATABLE} --schema-file numbered.json --eps 1000 --count 20000"));
    let expected: Vec<_> = (0..20_000).map(|n| json!({"n": n, "at": CLOCK_MICROS + n * 1_000})).collect();
    assert!(rows == expected, "{} rows, the last {:?}", rows.len(), rows.last());
}

#[test]
fn it_ends_with_the_stages() {
    let rows =
        generate(&format!("{REPEATABLE} --schema-file numbered.json --stage 1s:2 --stage 1s:4 --count 100"));
    let millis: Vec<_> =
        rows.iter().map(|row| (row["at"].as_i64().unwrap() - CLOCK_MICROS) / 1_000).collect();
    assert_eq!(millis, [0, 500, 1_000, 1_250, 1_500, 1_750]);
}

#[test]
fn shards_together_print_the_rows_or_events_of_the_whole_run() {
    for source in ["--preset orders", "--transport otlp"] {
        let flags = format!("{REPEATABLE} {source} --count 100");
        let shards = [0, 1, 2].map(|index| generate(&format!("{flags} --shard {index}/3")));
        let together: Vec<_> = (0..100).map(|n| shards[n % 3][n / 3].clone()).collect();
        assert_eq!(together, generate(&flags));
    }
}

#[test]
fn a_data_point_has_its_own_time_and_a_root_span_that_of_its_trace() {
    let events = generate(&format!("{REPEATABLE} --transport otlp --eps 10 --count 30"));
    let millis = |event: &Value| (event["time_unix_nano"].as_i64().unwrap() / 1_000 - CLOCK_MICROS) / 1_000;
    let points: Vec<_> = (0..).zip(&events).filter(|(_, event)| event["signal"] == "metrics").collect();
    assert!(points.len() == 10 && points.iter().all(|(number, point)| millis(point) == number * 100));
    let roots = events.iter().filter(|event| event["signal"] == "spans" && event["parent_span_id"].is_null());
    assert_eq!(roots.map(millis).collect::<Vec<_>>(), [0, 1_500]);
}

#[test]
fn a_feed_delivers_what_it_prints_and_the_time_zone_changes_neither() {
    const SCHEMA: &str = r#"{"columns": [
        {"name": "id", "type": "string", "format": "uuid"},
        {"name": "twin", "type": "string", "format": "uuid"},
        {"name": "wide", "type": "long", "min": -9223372036854775808, "max": 9223372036854775807},
        {"name": "at", "type": "timestamp"},
        {"name": "wall", "type": "timestamp_ntz"},
        {"name": "day", "type": "date", "offset_days": -20455}
    ]}"#;
    let flags = format!("{REPEATABLE} --schema-file s.json --eps 20000 --count 400");
    let generated =
        Folder::new().write("s.json", SCHEMA).feeder("generate").flags(&flags).env("TZ", "Asia/Kolkata");
    let printed = generated.run().exits(0).json_lines();
    assert_eq!(
        [&printed[0]["at"], &printed[0]["wall"], &printed[0]["day"]],
        [CLOCK_MICROS, CLOCK_MICROS, -1]
    );
    let ids: HashSet<_> = printed.iter().flat_map(|row| [&row["id"], &row["twin"], &row["wide"]]).collect();
    assert_eq!(ids.len(), 3 * 400);

    let printed: BTreeSet<_> = printed.iter().map(Value::to_string).collect();
    each(ROW_TRANSPORTS, |transport| {
        let server = Server::with_schema(zerobus_feeder::schema::Schema::from_json(SCHEMA).unwrap());
        let feed = Folder::new().write("s.json", SCHEMA).feed(&server, &flags).env("TZ", "Asia/Kolkata");
        feed.flags(&format!("--transport {transport} --streams 4")).run().exits(0);
        assert_eq!(server.distinct_rows(), printed);
    });
}

#[test]
fn it_shows_a_replayed_file_as_it_would_be_sent() {
    let folder = Folder::new();
    folder
        .write("numbered.json", NUMBERED)
        .write("rows.jsonl", "{\"N\": 5}\n{\"n\": \"five\"}\n{\"n\": 6}\n");
    let flags =
        format!("generate {REPEATABLE} --schema-file numbered.json --input-file rows.jsonl --restamp at");
    let run = folder.feeder(&flags).run().exits(1).says("line 2");
    assert_eq!(
        run.json_lines(),
        [json!({"n": 5, "at": CLOCK_MICROS}), json!({"n": 6, "at": CLOCK_MICROS + 100_000})]
    );
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = Folder::new();
    let mut command = folder.feeder("generate --count 1000000000").command;
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first_line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(first_line.starts_with('{'));
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn it_ends_with_the_duration() {
    let rows = generate("--schema-file numbered.json --eps 50 --duration 1m");
    assert_eq!(rows.len(), 3000);
    assert_eq!(rows[2999]["at"].as_i64().unwrap() - rows[0]["at"].as_i64().unwrap(), 59_980_000);
}

#[test]
fn a_row_without_a_required_value_is_left_out_and_fails_the_command() {
    let schema = "[{name: n, type: long, sequence: {}}, {name: share, expr: 6 / (n % 2), required: true}]";
    let run = Folder::new().write("s.yaml", schema).feeder("generate --schema-file s.yaml").run().exits(1);
    assert_eq!(Vec::from_iter(run.json_lines().iter().map(|row| row["n"].clone())), [1, 3, 5, 7, 9]);
    assert_eq!(run.stderr.matches("6 / (n % 2)").count(), 1, "{}", run.stderr);
    run.says("5 rows lacked a required value");
}
