//! What a replay does to its rows: `--speed`, `--shift-times`, `--restamp` and `--regenerate`.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{Folder, Outcome, Server};

const NOW: i64 = 1_767_225_600_000_000;
const DAY: i64 = 86_400_000_000;

fn generate(columns: &str, input: &[Value], flags: &str) -> Outcome {
    let folder = Folder::new();
    folder.write("t.sql", format!("CREATE TABLE t ({columns})"));
    folder.write("in.jsonl", String::from_iter(input.iter().map(|row| format!("{row}\n"))));
    folder
        .feeder(&format!("generate --schema-file t.sql --input-file in.jsonl --clock 2026-01-01 {flags}"))
        .run()
}

#[test]
fn speed_keeps_the_gaps_of_the_input() {
    // Two bursts of 50 rows, 20 s apart, and a straggler.
    let seconds = (0..100).map(|row| f64::from(row / 50 * 20) + f64::from(row % 50) / 100.0).chain([3.0]);
    let row =
        |(id, at): (usize, f64)| format!("{}\n", json!({"id": id, "at": NOW - DAY + (at * 1e6) as i64}));
    let (server, folder) = (Server::with_columns("id INT, at TIMESTAMP, seen TIMESTAMP"), Folder::new());
    folder.write("in.jsonl", String::from_iter(seconds.enumerate().map(row)));
    let flags = "--input-file in.jsonl --speed 10x --time-column at --restamp seen";
    let run = folder.feed(&server, flags).run().exits(0);
    let (first, planned) = (run.figure("/measured/planned/0"), run.figure("/measured/planned/1"));
    assert_eq!((run.rows("acked"), first, (planned * 100.0).round()), (101, 0.0, 207.0));
    let started = chrono::DateTime::parse_from_rfc3339(run.report()["started_at"].as_str().unwrap()).unwrap();
    let is_early = |row: &Value| row["seen"].as_i64().unwrap() < started.timestamp_micros() + 1_990_000;
    assert!(server.rows().iter().all(|row| row["id"].as_i64().unwrap() < 50 || !is_early(row)));

    folder.feed(&server, "--input-file in.jsonl --speed 1x --eps 5").run().exits(2).says("not both");
    generate("id INT", &[json!({"id": 1})], "--speed 2x").exits(2).says("name it with --time-column");
}

#[test]
fn speed_dates_restamped_rows_by_the_input_and_a_duration_ends_them() {
    let input = [0, 10, 11, 40].map(|second| json!({"at": DAY * 18_000 + second * 1_000_000}));
    let run = generate("at TIMESTAMP", &input, "--speed 10x --restamp at --loop --duration 6.4s").exits(0);
    let millis =
        Vec::from_iter(run.json_lines().iter().map(|row| (row["at"].as_i64().unwrap() - NOW) / 1000));
    assert_eq!(millis, [0, 1000, 1100, 4000, 5333, 6333]);
}

#[test]
fn shift_times_moves_every_time_by_one_amount_and_each_pass_follows_the_last() {
    let columns = "event_time TIMESTAMP, day DATE, ts BIGINT, created_at STRING, n BIGINT, \
                   steps ARRAY<STRUCT<at: TIMESTAMP>>, until TIMESTAMP";
    let row = |hour: i64| {
        let text = format!("2020-03-01T{hour:02}:00:00Z");
        json!({"event_time": text, "day": "2020-03-02", "ts": 1_583_020_800 + hour * 3600, "created_at": text,
               "n": 1_583_020_800, "steps": [{"at": "2020-03-01T09:00:00Z"}], "until": "9999-12-31T23:59:59.999999Z"})
    };
    let rows = generate(columns, &[row(10), row(12)], "--shift-times --loop --count 4").exits(0).json_lines();
    for (row, hour) in rows.iter().zip([0, 2, 4, 6]) {
        let (time, pass) = (NOW + hour * DAY / 24, hour / 4 * 4);
        let expected = json!({"event_time": time, "day": NOW / DAY + 1, "ts": time / 1_000_000,
            "created_at": format!("2026-01-01T{hour:02}:00:00Z"), "n": 1_583_020_800,
            "steps": [{"at": NOW + (pass - 1) * DAY / 24}], "until": 253_402_300_799_999_999_i64});
        assert_eq!(*row, expected);
    }
    assert_eq!(rows.len(), 4);
}

#[test]
fn shards_shift_by_the_same_amount() {
    let input = [0, 1, 2, 3].map(|day| json!({"at": DAY * (18_000 + day)}));
    let rows = generate("at TIMESTAMP", &input, "--shift-times --shard 1/2 --seed 1").exits(0).json_lines();
    assert_eq!(rows, [json!({"at": NOW + DAY}), json!({"at": NOW + 3 * DAY})]);
}

#[test]
fn restamp_sets_text_a_field_and_a_count_in_the_unit_of_the_input() {
    let columns = "code STRING, event_time STRING, meta STRUCT<sent: TIMESTAMP NOT NULL, by: STRING>, ts BIGINT, v BIGINT";
    let input = [json!({"code": "a", "ts": NOW - 5}), json!({"code": "b", "meta": {"by": "me"}})];
    let run = generate(
        columns,
        &input,
        "--eps 1 --restamp event_time --restamp meta.sent --restamp ts --restamp v",
    );
    let rows =
        run.exits(0).says("nothing tells what `v` counts, so it is taken as epoch_millis").json_lines();
    let first = json!({"code": "a", "event_time": "2026-01-01T00:00:00.000Z", "meta": {"sent": NOW}, "ts": NOW, "v": NOW / 1000});
    assert_eq!([&rows[0], &rows[1]["meta"]], [&first, &json!({"sent": NOW + 1_000_000, "by": "me"})]);
}

#[test]
fn regenerate_repeats_no_id_in_a_loop_and_leaves_the_rest_alone() {
    let columns =
        "order_id BIGINT NOT NULL, device_id STRING, token STRING, email STRING, note STRING, extra VARIANT";
    let input =
        [json!({"order_id": 7, "token": "t", "email": "a@b.c", "note": "kept"}), json!({"note": "kept"})];
    let flags = "--loop --count 5000 --regenerate order_id --regenerate device_id --regenerate token --regenerate email";
    let rows = generate(columns, &input, flags).exits(0).json_lines();
    let distinct = |column| HashSet::<&Value>::from_iter(rows.iter().map(|row| &row[column])).len();
    assert_eq!(["order_id", "device_id", "token", "note"].map(distinct), [5000, 5000, 5000, 1]);
    assert!(rows.iter().all(|row| row["email"].as_str().unwrap().contains("@example.")));
    generate(columns, &input, "--regenerate tokn").exits(2).says("did you mean `token`?");
    generate(columns, &input, "--regenerate extra").exits(2).says("holds a VARIANT");
}

#[test]
fn speed_tells_of_an_input_that_runs_backwards() {
    let input =
        |seconds: &[i64]| Vec::from_iter(seconds.iter().map(|at| json!({"at": NOW + at * 1_000_000})));
    let warnings = |seconds, flags| generate("at TIMESTAMP", &input(seconds), flags).exits(0).stderr;
    for seconds in [&[10, 1, 0][..], &[0, 60, 1, 2, 3]] {
        let told = warnings(seconds, "--speed 1x --loop --count 20");
        assert_eq!(told.matches("runs backwards or out of order in `at`").count(), 1, "{told}");
    }
    assert_eq!(warnings(&[0, 5, 3, 8, 9], "--speed 1x") + &warnings(&[10, 1, 0], "--shift-times"), "");

    let folder = Folder::new();
    folder.write("in.csv", "at\n2026-01-01T00:00:09Z\n2026-01-01T00:00:00Z\n");
    folder.feeder("--local --input-file in.csv --speed 1x").run().exits(0).says("runs backwards");
}
