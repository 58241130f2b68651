//! Stages, warm-up, start times and rows that could not leave in time.

use chrono::{TimeDelta, Utc};
use serde_json::json;

use crate::support::{Folder, Server, each};

const CLOCK: &str = "--seed 1 --clock 1970-01-01T00:00:00Z";

#[test]
fn a_ramp_to_zero_has_half_the_rows_of_its_peak_and_no_burst() {
    let folder = Folder::new();
    folder.write("time.json", r#"{"columns": [{"name": "at", "type": "timestamp"}]}"#);
    let flags = format!("generate --schema-file time.json --stage 10s:1000..0 --count 1M {CLOCK}");
    let rows = folder.feeder(&flags).run().exits(0).json_lines();
    let micros: Vec<i64> = rows.iter().map(|row| row["at"].as_i64().unwrap()).collect();
    assert_eq!(micros.len(), 5000);
    assert!(micros.windows(2).all(|pair| pair[1] - pair[0] >= 1000));
    assert_eq!(micros.partition_point(|at| *at < 5_000_000), 3750);
}

#[test]
fn stages_share_their_streams_and_have_results_of_their_own() {
    let server = Server::start();
    let flags =
        "--stage 1s:0..200 --stage 1s:200 --stage 1s:200..0 --stage 1s:0 --streams 2 --report report.json";
    let report = Folder::new().feeder(flags).to(&server).run().exits(0).report();
    let stages = report["stages"].as_array().unwrap().iter();
    let results: Vec<_> =
        stages.map(|stage| json!([stage["measured"]["rows"]["acked"], stage["eps"]["target"]])).collect();
    assert_eq!(results, [json!([100, 100.0]), json!([200, 200.0]), json!([100, 100.0]), json!([0, 0.0])]);
    assert_eq!((server.counters().rows, server.counters().streams), (400, 2));
}

#[test]
fn the_warm_up_is_counted_in_rows_and_left_out_of_latency() {
    let server = Server::start();
    let run = Folder::new()
        .feeder("--eps 100 --count 150 --warmup 1s --report report.json")
        .to(&server)
        .run()
        .exits(0);
    assert_eq!(run.rows("acked"), 150);
    assert_eq!(
        [run.figure("/latency_ms/ack/count"), run.figure("/latency_ms/scheduled/count")],
        [50.0, 50.0]
    );
    assert_eq!(run.figure("/eps/target"), 100.0);
}

#[test]
fn no_row_is_made_before_the_start_time() {
    // A start-up that outlasts the wait proves nothing, so the wait grows until it does not.
    let has_waited = |seconds| {
        let (server, start) =
            (Server::with_columns("at TIMESTAMP"), Utc::now() + TimeDelta::seconds(seconds));
        let run =
            Folder::new().feeder("--count 1 --start-at").arg(start.to_rfc3339()).to(&server).run().exits(0);
        assert!(server.rows()[0]["at"].as_i64().unwrap() >= start.timestamp_micros());
        !run.output().contains("started late")
    };
    assert!([2, 8, 30].into_iter().any(has_waited));
}

#[test]
fn rows_that_cannot_leave_within_the_duration_are_missed_and_the_cause_is_named() {
    each(
        [("--concurrency 1", "concurrency"), ("--max-in-flight 1KiB", "in_flight_limit")],
        |(limit, cause)| {
            let server = Server::start();
            let flags = format!("--eps 1000 --duration 1s --batch-size 1 {limit} --report report.json");
            let run = Folder::new().feeder(&flags).to(&server).run().exits(3);
            assert_eq!(run.rows("acked") + run.rows("missed"), 1000);
            assert_eq!(run.rows("acked"), server.counters().rows);
            assert_eq!(run.report()["bottleneck"], cause);
        },
    );
}

#[test]
fn a_volume_is_turned_into_rows_by_their_size() {
    let server = Server::start();
    let run =
        Folder::new().feeder("--eps 100kB/s --count 300 --report report.json").to(&server).run().exits(0);
    let volume = run.figure("/eps/target") * run.figure("/bytes") / 300.0;
    assert!((98e3..102e3).contains(&volume), "{volume}");
}

#[test]
fn an_invalid_row_counts_only_if_the_run_gets_that_far() {
    let (server, folder) = (Server::with_columns("id INT"), Folder::new());
    folder.write("rows.jsonl", "{\"id\": 1}\n{\"id\": 2}\n{\"id\": \"three\"}\n{\"id\": 4}\n");
    let replay = |count: u64| {
        folder
            .feeder(&format!("--input-file rows.jsonl --count {count} --report report.json"))
            .to(&server)
            .run()
    };
    assert_eq!(replay(2).exits(0).rows("invalid"), 0);
    assert_eq!(replay(3).exits(1).rows("invalid"), 1);
}

#[cfg(unix)]
#[test]
fn an_endless_run_waits_for_a_slow_batch_and_sends_the_unfilled_one_when_stopped() {
    let server = Server::start();
    let mut running = Folder::new().feed(&server, "--eps 100 --batch-size 1100").spawn();
    running.wait_until("the first batch arrives", |_| server.counters().rows > 0);
    let lines = running.stderr().lines().count();
    running
        .wait_until("two more progress lines come", |running| running.stderr().lines().count() > lines + 1);
    running.signal(nix::sys::signal::Signal::SIGINT);
    let run = running.finish().exits(0);
    assert!(run.rows("acked") > 1100, "{}", run.output());
    assert_eq!((run.rows("missed"), run.rows("acked")), (0, server.counters().rows));
}
