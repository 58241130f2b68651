//! The `compare` command.

use serde_json::{Value, json};

use crate::support::{Folder, ROW_TRANSPORTS, Server};

fn of_each_run(report: &Value, pointer: &str) -> Value {
    report["runs"].as_array().unwrap().iter().map(|run| run.pointer(pointer).cloned().unwrap()).collect()
}

#[test]
fn the_same_rows_land_once_for_each_transport() {
    let server = Server::start();
    let flags = "compare --eps 1000 --count 200 --clock 2026-01-01 --compression zstd --report report.json";
    let run = Folder::new().feeder(flags).to(&server).run().exits(0);
    let run = run.says("200 rows, about").says("once for each transport").says(" CPU ");
    let table =
        run.stdout.lines().skip_while(|line| !line.contains("Bytes/row")).take(1 + ROW_TRANSPORTS.len());
    assert!(table.map(str::len).max().is_some_and(|width| width <= 80), "{}", run.stdout);
    assert_eq!(of_each_run(&run.report(), "/transport"), json!(ROW_TRANSPORTS));
    assert_eq!(of_each_run(&run.report(), "/rows/acked"), json!(ROW_TRANSPORTS.map(|_| 200)));
    assert_eq!((server.rows().len(), server.distinct_rows().len()), (200 * ROW_TRANSPORTS.len(), 200));
}

#[test]
fn a_short_input_is_measured_and_a_run_that_is_all_warm_up_does_not_pass() {
    let (server, folder) = (Server::with_columns("id INT"), Folder::new());
    folder.write("rows.jsonl", "{\"id\": 1}\n".repeat(20));
    let compare = |flags| {
        let common = "compare --transports rest,arrow --input-file rows.jsonl --eps 200 --report report.json";
        folder.feeder(common).flags(flags).to(&server).run()
    };
    assert_eq!(
        of_each_run(&compare("--check lost=0").exits(0).report(), "/latency_ms/ack/count"),
        json!([20, 20])
    );
    compare("--warmup 5s").exits(3).says("all 20 rows fell in the warm-up");
}

#[test]
fn a_backlog_is_not_charged_to_the_next_transport() {
    // Each run queues four seconds of rows. Behind the first one's backlog, no ack would come within a second.
    let server = Server::with_faults("--capacity 50");
    let flags =
        "compare --transports grpc-json,grpc-proto --eps max --batch-size 1 --count 200 --drain-timeout 1s";
    let run = Folder::new().feeder(flags).flags("--report report.json").to(&server).run().exits(1);
    assert!(
        run.figure("/runs/1/rows/acked") > 0.0 && run.figure("/runs/0/rows/unconfirmed") > 0.0,
        "{}",
        run.output()
    );
}

#[test]
fn a_volume_is_the_same_rows_a_second_on_each_transport() {
    let flags = "compare --transports rest,grpc-proto --eps 50kB/s --duration 1s --report report.json";
    let run = Folder::new().feeder(flags).to(&Server::start()).run().exits(0);
    assert!((run.figure("/runs/0/eps/target") - run.figure("/runs/1/eps/target")).abs() < 0.01);
}

#[test]
fn a_transport_that_cannot_carry_the_rows_does_not_stop_the_others() {
    let server = Server::with_columns("grid ARRAY<ARRAY<INT>>");
    let flags = "compare --transports grpc-proto,rest,otlp --eps 1000 --count 30 --report report.json";
    let run = Folder::new().feeder(flags).to(&server).run().exits(1).says("grid");
    assert_eq!(of_each_run(&run.report(), "/outcome"), json!(["failed", "completed", "completed"]));
    assert_eq!(server.counters().rows, 60);
}

#[test]
fn the_two_transports_of_telemetry_can_be_compared_without_a_table_of_rows() {
    let server = Server::start();
    let flags =
        "compare --transports otlp-http,otlp --eps 1000 --count 30 --compression gzip --report report.json";
    let run = Folder::new().feeder(flags).to(&server).run().exits(0);
    assert_eq!(of_each_run(&run.report(), "/transport"), json!(["otlp-http", "otlp"]));
    assert_eq!(Vec::from_iter(server.counters().rows_by_table.into_values()), [20, 20, 20]);
}

#[test]
fn input_that_suits_no_transport_is_refused_once() {
    let (server, folder) = (Server::with_columns("id INT"), Folder::new());
    folder.write("other.sql", "CREATE TABLE t (surplus INT)");
    let run = folder.feeder("compare --count 5 --schema-file other.sql").to(&server).run().exits(2);
    assert_eq!(run.output().matches("`surplus`").count(), 1, "{}", run.output());
}

#[test]
fn a_workspace_that_does_not_answer_is_waited_for_once() {
    let server = Server::with_faults("--token-delay 10m");
    let run = Folder::new().feeder("compare --count 5 --report report.json").to(&server).run().exits(1);
    assert_eq!(of_each_run(&run.report(), "/outcome"), json!(ROW_TRANSPORTS.map(|_| "failed")));
    assert!(server.counters().token_calls < 4, "{:?}", server.counters());
}

#[cfg(unix)]
#[test]
fn a_signal_after_the_last_ack_of_one_transport_keeps_the_next_from_starting() {
    // The last table query has to wait for its token, which holds the first run open.
    let server = Server::with_faults("--token-delay 3s");
    let flags =
        "compare --transports rest,arrow --count 1 --warehouse-id emulated-warehouse --report report.json";
    let mut running = Folder::new().feeder(flags).to(&server).spawn();
    // Each transport has had a token for its table and one for the table's definition.
    running.wait_until("the query asks for its token", |_| server.counters().token_calls > 4);
    running.signal(nix::sys::signal::Signal::SIGINT);
    running.finish().exits(130);
    assert_eq!(server.counters().rows, 1);
}

#[cfg(unix)]
#[test]
fn by_default_each_transport_gets_35_seconds_and_a_signal_ends_them_all() {
    let server = Server::start();
    let mut running = Folder::new().feeder("compare --report report.json").to(&server).spawn();
    running.wait_until("the first row", |_| server.counters().rows > 0);
    running.signal(nix::sys::signal::Signal::SIGTERM);
    let run = running.finish().exits(143).says("350 rows");
    assert_eq!(of_each_run(&run.report(), "/outcome"), json!(["interrupted"]));
    assert_eq!(of_each_run(&run.report(), "/plan/warmup_seconds"), json!([5.0]));
}
