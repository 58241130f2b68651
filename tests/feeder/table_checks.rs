//! `table.` checks and `--verify` wait for the truth.

use std::time::Duration;

use clap::ValueEnum;
use serde_json::{Value, json};
use zerobus_feeder::emulator::WAREHOUSE_ID;
use zerobus_feeder::schema::{Preset, Schema};

use crate::emulator::Caller;
use crate::support::{Feeder, Folder, ROW_TRANSPORTS, Running, Server, TRANSPORTS, each, faults};
use crate::table_queries::feed;

const NULLABLE_TIME: &str =
    r#"{"columns": [{"name": "at", "type": "timestamp", "nullable": true, "null_probability": 0.5}]}"#;
const MAX_RUN: Duration = Duration::from_secs(400);

fn server(schema: Schema, commit_seconds: f64, flags: &str) -> Server {
    Server::with(|options| {
        options.tables[0].1 = schema;
        options.commit_delay = Duration::from_secs_f64(commit_seconds);
        options.faults = faults(flags);
    })
}

fn preset(name: &str) -> Schema {
    Preset::from_str(name, false).unwrap().schema()
}

fn feed_nullable_time(server: &Server, flags: &str) -> Feeder {
    let flags = format!("--schema-file s.json --warehouse-id {WAREHOUSE_ID} {flags}");
    Folder::new().write("s.json", NULLABLE_TIME).feed(server, &flags)
}

/// Asserts that the run goes on counting, long after the server's commit of its rows.
fn assert_keeps_waiting(mut running: Running, server: &Server, commit_seconds: usize) {
    running.wait_for_stderr("to reach the table");
    // Each round of counting is at most three statements, and a second long.
    let statements = server.counters().statements.len() + 3 * (commit_seconds + 2);
    running.wait_until("more counts", |_| server.counters().statements.len() >= statements);
}

#[test]
fn a_check_waits_for_rows_that_come_long_after_the_first() {
    // The rows of the last 2 s miss the first commit, and come 14 s after it.
    each(["--warmup 1s", "--transport otlp"], |flags| {
        let server = server(Schema::sample(), 14.0, "");
        let run = feed(&server, &format!("--eps 30 --count 480 --check table.max<1s {flags}")).run().exits(3);
        let rows = run.figure("/table_latency_seconds/rows");
        assert!(if flags.contains("otlp") { rows == 160.0 } else { rows >= 450.0 }, "{rows}");
        assert!(run.figure("/table_latency_seconds/max") > 13.0);
    });
}

#[test]
fn an_earlier_runs_rows_do_not_stand_in_for_this_ones() {
    let server = server(Schema::sample(), 6.0, "");
    feed(&server, "--preset sample --seed 1 --count 500 --eps max").run().exits(0);
    let run =
        feed(&server, "--preset sample --seed 1 --count 300 --eps max --verify --check table.max<1m").run();
    let run = run.exits(0).says("grew by exactly the 300");
    assert_eq!(run.figure("/table_latency_seconds/rows"), 300.0);
}

#[test]
fn a_check_waits_for_rows_without_a_time_too() {
    let server = server(Schema::from_json(NULLABLE_TIME).unwrap(), 2.0, "");
    let run = feed_nullable_time(&server, "--count 90 --eps 30 --check table.max<1m").run().exits(0);
    let timed = server.rows().iter().filter(|row| row.get("at").is_some()).count();
    assert_eq!(run.figure("/table_latency_seconds/rows"), timed as f64);
}

#[test]
fn a_shard_does_not_take_the_rows_of_another_for_its_own() {
    let server = server(preset("iot"), 4.0, "");
    let shard =
        |index, flags| feed(&server, &format!("--seed 1 --shard {index}/2 --count 200 --eps 40 {flags}"));
    let mut checked = shard(0, "--check table.max<1m").spawn();
    checked.wait_until("its first row", |_| server.counters().rows > 0);
    shard(1, "").run().exits(0);
    let run = checked.finish().exits(0).says("no count could show that those were all");
    assert!(run.figure("/table_latency_seconds/rows") >= 200.0);
}

#[test]
fn a_run_without_a_check_has_no_figure_for_a_part_of_its_rows() {
    // The query after 10 s gives a figure, which the end of the run has to withdraw.
    let server = Server::with(|options| options.faults = faults("--lose 5 --lose-after 100"));
    let run =
        feed(&server, "--eps 20 --count 240").run().exits(0).says("5 short of the 240 acknowledged rows");
    assert_eq!(run.report()["table_latency_seconds"], Value::Null);
}

#[test]
fn a_history_does_not_stand_in_for_live_rows() {
    each([("", true), ("--lose 100 --lose-after 1300", false)], |(fault, is_whole)| {
        let server = Server::with(|options| options.faults = faults(fault));
        let run = feed(&server, "--preset sample --backfill 1m --eps 20 --duration 12s").run().exits(0);
        assert_eq!(run.report()["table_latency_seconds"].is_object(), is_whole, "{}", run.output());
        assert_eq!(run.output().contains("no figure, because the table is"), !is_whole);
    });
}

#[test]
fn a_default_run_has_a_figure_for_all_its_rows_and_none_is_negative() {
    each(["--local", "--local --preset clickstream", "--local --transport otlp"], |flags| {
        let run =
            Folder::new().feeder(flags).flags("--eps 300 --count 3300 --report report.json").run().exits(0);
        assert!(run.figure("/table_latency_seconds/min") >= 0.0, "{}", run.output());
        assert_eq!(
            run.figure("/table_latency_seconds/rows"),
            if flags.contains("otlp") { 1100.0 } else { 3300.0 }
        );
    });
}

#[test]
fn no_kind_of_time_column_gives_a_negative_latency() {
    let kinds = [
        r#""type": "timestamp", "jitter_seconds": 1"#,
        r#""type": "timestamp", "offset_seconds": 1"#,
        r#""type": "long", "format": "epoch_seconds", "offset_seconds": 0.5, "jitter_seconds": 0.5"#,
    ];
    each(kinds, |kind| {
        let schema = format!(r#"{{"columns": [{{"name": "at", {kind}}}]}}"#);
        let server = server(Schema::from_json(&schema).unwrap(), 0.01, "");
        let flags = format!(
            "--schema-file s.json --count 200 --eps 200 --check table.max<1m --warehouse-id {WAREHOUSE_ID}"
        );
        let run = Folder::new().write("s.json", schema).feed(&server, &flags).run().exits(0);
        assert!(
            run.figure("/table_latency_seconds/min") >= 0.0
                && run.figure("/table_latency_seconds/avg") >= 0.0
        );
        assert_eq!(run.figure("/table_latency_seconds/rows"), 200.0);
    });
}

#[test]
fn verify_passes_resent_rows_on_every_transport() {
    each(ROW_TRANSPORTS, |transport| {
        let server = Server::with_faults("--lose-ack-every 100");
        let flags =
            format!("--preset sample --transport {transport} --count 400 --eps 200 --batch-size 10 --verify");
        let verify = &feed(&server, &flags).run().exits(0).report()["verify"];
        assert_eq!((&verify["distinct"], &verify["unique_column"]), (&json!(400), &json!("event_id")));
        assert!(verify["found"].as_u64() > Some(400), "{verify}");
    });
}

#[test]
fn verify_passes_resent_rows_of_the_presets_again_and_again() {
    each(["iot", "clickstream", "orders", "netflow"], |name| {
        let server = server(preset(name), 0.3, "--lose-ack-every 100");
        for _ in 0..2 {
            let flags = format!("--preset {name} --seed 1 --count 300 --eps 300 --batch-size 10 --verify");
            feed(&server, &flags).run().exits(0).says("which are resent");
        }
    });
}

#[test]
fn verify_fails_a_surplus_that_the_run_cannot_have_sent() {
    let server = server(crate::support::columns("event_time TIMESTAMP"), 0.3, "--lose 2");
    let mut running = feed(&server, "--count 20 --eps max --verify").spawn();
    running.wait_for_stderr("to reach the table");
    let row = json!({"event_time": chrono::Utc::now().timestamp_micros()});
    assert_eq!(Caller::new(server.url()).insert(json!([row, row, row])).0, 200);
    running.finish().exits(3).says("1 cannot be from this run and may hide a loss");
}

#[test]
fn verify_without_a_time_column_first_waits_for_an_earlier_runs_rows() {
    let server = server(preset("air-quality"), 6.0, "");
    feed(&server, "--count 7 --eps max").run().exits(0);
    feed(&server, "--count 20 --eps max --verify").run().exits(0).says("grew by exactly the 20");
}

#[test]
fn a_report_of_the_first_release_keeps_its_verdict() {
    let mut report: Value = serde_json::from_str(include_str!("fixtures/report-format-1.json")).unwrap();
    for (found, passed, status, words) in [(303, true, 0, "and 3 more"), (297, false, 3, "3 short")] {
        report["verify"] = json!({"expected": 300, "found": found, "passed": passed, "error": null});
        Folder::new()
            .write("old.json", report.to_string())
            .feeder("report old.json")
            .run()
            .exits(status)
            .says(words);
    }
}

/// A run that loses 3 acknowledged rows in a way that a plain count misses, and what it says in the end.
fn hidden_loss(case: &str) -> (Server, Running, &'static str) {
    let resending = "--count 300 --eps 300 --batch-size 10";
    let (server, flags, words) = match case {
        "resends" => {
            (Server::with_faults("--lose 3 --lose-ack-every 100"), format!("{resending} --verify"), "3 short")
        }
        "resends in a check" => (
            Server::with_faults("--lose 3 --lose-ack-every 100"),
            format!("{resending} --check table.max<1m"),
            "3 short",
        ),
        "resends without a unique column" => (
            server(preset("iot"), 0.3, "--lose 3 --lose-ack-every 100"),
            format!("{resending} --verify"),
            "may hide a loss",
        ),
        "an earlier run" => {
            let (server, flags) =
                (server(preset("orders"), 4.0, "--lose 3 --lose-after 25"), "--preset orders --seed 1");
            feed(&server, &format!("{flags} --count 20 --eps max")).run().exits(0);
            (server, format!("{flags} --count 20 --eps max --verify"), "3 short of the 20")
        }
        transport => (
            Server::with_faults("--lose 3"),
            format!("--transport {transport} --count 30 --eps max --check table.max<1m"),
            "short of the 30",
        ),
    };
    let running = feed(&server, &flags).spawn();
    (server, running, words)
}

const HIDDEN_LOSSES: [&str; 4] =
    ["resends", "resends in a check", "resends without a unique column", "an earlier run"];

#[test]
fn a_hidden_loss_does_not_end_the_wait() {
    each(HIDDEN_LOSSES.into_iter().chain(["otlp"]), |case| {
        let (server, running, _) = hidden_loss(case);
        assert_keeps_waiting(running, &server, if case == "an earlier run" { 4 } else { 1 });
    });
}

#[test]
#[ignore = "waits the full two minutes"]
fn a_hidden_loss_fails_the_run() {
    each(HIDDEN_LOSSES.into_iter().chain(TRANSPORTS), |case| {
        let (_server, running, words) = hidden_loss(case);
        running.finish_within(MAX_RUN).exits(3).says(words);
    });
}

#[test]
fn verify_counts_the_whole_table_of_an_emulator_that_discards_its_rows() {
    let server = Server::with(|options| (options.record, options.discard) = (None, true));
    feed(&server, "--count 20 --eps max --verify").run().exits(0).says("grew by exactly the 20");
}
