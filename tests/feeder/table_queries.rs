//! Table latency and `--verify`.

use std::time::Duration;

use serde_json::Value;
use zerobus_feeder::emulator::WAREHOUSE_ID;
use zerobus_feeder::schema::Schema;

use crate::support::{Feeder, Folder, Server, each};

pub fn feed(server: &Server, flags: &str) -> Feeder {
    Folder::new().feed(server, flags).flags("--warehouse-id").arg(WAREHOUSE_ID)
}

#[test]
fn latency_covers_the_rows_of_this_run_and_no_others() {
    let server = Server::with_columns("event_time TIMESTAMP");
    for count in [30, 20] {
        let run = feed(&server, &format!("--count {count} --eps 100 --check table.max<1m")).run().exits(0);
        assert_eq!(run.figure("/table_latency_seconds/rows"), f64::from(count));
        let figures =
            ["min", "p50", "p95", "p99", "max"].map(|it| run.figure(&format!("/table_latency_seconds/{it}")));
        assert!(figures.is_sorted() && figures[0] > 0.0 && figures[0] < figures[4], "{figures:?}");
    }
}

#[test]
fn jitter_moves_no_row_from_one_run_into_another() {
    let server = Server::start();
    for _ in 0..2 {
        let run = feed(&server, "--preset sample --count 200 --eps max --check table.max<1m").run().exits(0);
        assert_eq!(run.figure("/table_latency_seconds/rows"), 200.0);
    }
}

#[test]
fn the_warm_up_is_left_out() {
    let server = Server::with_columns("event_time TIMESTAMP");
    let run = feed(&server, "--count 100 --eps 50 --warmup 1s --verify --check table.max<1m").run().exits(0);
    // On a busy machine, a row of the warm-up can be made after its end.
    assert!((50.0..100.0).contains(&run.figure("/table_latency_seconds/rows")));
}

#[test]
fn every_kind_of_time_column_gives_the_delay_of_a_commit() {
    let kinds = [
        r#""type": "timestamp_ntz""#,
        r#""type": "long", "format": "epoch_seconds""#,
        r#""type": "long", "format": "epoch_millis""#,
        r#""type": "long", "format": "epoch_micros""#,
    ];
    each(kinds, |kind| {
        let schema = format!(r#"{{"columns": [{{"name": "at", {kind}}}]}}"#);
        let (folder, server) = (Folder::new(), Server::with_schema(Schema::from_json(&schema).unwrap()));
        let flags = format!(
            "--schema-file s.json --count 9 --eps max --check table.max<1m --warehouse-id {WAREHOUSE_ID}"
        );
        let run =
            folder.write("s.json", schema).feed(&server, &flags).env("TZ", "Asia/Kolkata").run().exits(0);
        assert!(run.figure("/table_latency_seconds/min") > 0.0);
    });
}

#[test]
fn telemetry_is_measured_by_its_data_points() {
    let server = Server::start();
    let run =
        feed(&server, "--transport otlp --count 30 --eps max --verify --check table.max<1m").run().exits(0);
    assert_eq!(run.figure("/table_latency_seconds/rows"), 10.0);
    let statements = server.counters().statements;
    assert!(statements.last().unwrap().contains("_otel_metrics"), "{statements:?}");
}

#[test]
fn a_slow_table_fails_its_check() {
    let server = Server::with(|options| options.commit_delay = Duration::from_secs(2));
    feed(&server, "--count 10 --eps max --check table.p50<1ms").run().exits(3);
}

#[test]
fn the_table_is_queried_while_the_feed_goes_on() {
    let server = Server::start();
    let mut running = feed(&server, "--eps 20").spawn();
    running.wait_until("a query", |_| !server.counters().statements.is_empty());
    let rows = server.counters().rows;
    running.wait_until("more rows", |_| server.counters().rows > rows);
    assert_eq!(server.counters().failed_statements, [""; 0]);
}

#[test]
fn a_failing_query_is_a_note() {
    let run = feed(&Server::with_faults("--fail-queries"), "--count 10 --eps max").run().exits(0);
    assert_eq!(run.says("told to fail queries").report()["table_latency_seconds"], Value::Null);
}

#[test]
fn a_check_whose_query_is_refused_fails_without_asking_again() {
    let server = Server::with_faults("--fail-queries");
    feed(&server, "--count 10 --eps max --check table.p50<1m").run().exits(3).says("told to fail queries");
    assert!(server.counters().statements.len() <= 2);
}

#[test]
fn no_sql_runs_when_latency_is_off_or_cannot_be_measured() {
    let server = Server::start();
    feed(&server, "--count 5 --eps max --no-table-latency").run().exits(0);
    feed(&server, "--count 5 --eps 1000 --clock 2026-01-01T00:00:00Z").run().exits(0).says("--clock");
    feed(&server, "--count 5 --eps max --time-column nothing").run().exits(0).says("no column `nothing`");
    let folder = Folder::new();
    folder
        .write_admin_profile(&server)
        .feed(&server, "--count 5 --eps max --profile admin")
        .run()
        .exits(0)
        .says("--warehouse-id");
    assert!(!server.counters().calls.iter().any(|call| call.contains("/sql/")));
}

#[test]
fn a_check_on_a_table_without_a_time_is_refused_before_any_row() {
    let server = Server::with_columns("id BIGINT");
    feed(&server, "--count 5 --check table.p50<1m").run().exits(2).says("no column holds the row's time");
    assert_eq!(server.counters().rows, 0);
}

#[test]
fn verify_waits_for_the_table_to_grow_by_this_run() {
    let server = Server::start();
    for count in [30, 20] {
        let run = feed(&server, &format!("--count {count} --eps max --verify")).run().exits(0);
        run.says(&format!("grew by exactly the {count} acknowledged rows"));
    }
}

#[test]
fn verify_sends_nothing_when_it_cannot_count() {
    let server = Server::with_faults("--fail-queries");
    feed(&server, "--count 5 --verify").run().exits(1).says("--verify cannot count the table");
    assert_eq!(server.counters().rows, 0);
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_wait_of_verify() {
    let server = Server::with_faults("--lose 3");
    let mut running = feed(&server, "--count 20 --eps max --verify").spawn();
    running.wait_for_stderr("to reach the table");
    running.signal(nix::sys::signal::Signal::SIGINT);
    assert_eq!(running.finish_within(Duration::from_secs(60)).exits(130).rows("acked"), 20);
}
