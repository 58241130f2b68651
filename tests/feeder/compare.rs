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
    let run = run.says("200 rows, about").says("once for each transport").says("CPU/1M rows");
    assert_eq!(of_each_run(&run.report(), "/transport"), json!(ROW_TRANSPORTS));
    assert_eq!(of_each_run(&run.report(), "/rows/acked"), json!([200, 200, 200, 200]));
    assert_eq!((server.rows().len(), server.distinct_rows().len()), (800, 200));
}

#[test]
fn a_transport_that_cannot_carry_the_rows_does_not_stop_the_others() {
    let server = Server::with_columns("grid ARRAY<ARRAY<INT>>");
    let flags = "compare --transports grpc-proto,rest,otlp --eps 1000 --count 30 --report report.json";
    let run = Folder::new().feeder(flags).to(&server).run().exits(1).says("grid");
    assert_eq!(of_each_run(&run.report(), "/outcome"), json!(["failed", "completed", "completed"]));
    assert_eq!(server.counters().rows, 60);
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
