//! Twenty minutes of recurring faults on every transport and on a scenario, all at once. Memory is read from Linux's
//! `/proc`.
//!
//! `cargo test --release --test feeder soak -- --ignored --nocapture`; `SOAK_MINUTES` changes the length.
#![cfg(target_os = "linux")]

use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, thread};

use crate::support::{Folder, Running, TRANSPORTS, assert_record_holds, each};

const ROWS_PER_SECOND: u64 = 500;
/// Every minute is alike, so that the first can be compared with the last.
const FAULTS: &str = "--rotate-every 25s --cut-every 20k --throttle 10s..15s --away 35s..40s --repeat-every 60s \
    --token-lifetime 60s";
const EXACTLY_ONCE: [&str; 2] = ["grpc-json --exactly-once", "grpc-proto --exactly-once"];
const CLOCK: &str = "--clock 2026-01-01T00:00:00Z";
const SCENARIO: &str = "
namespace: main.default
seed: 1
arrivals: poisson
backfill: 1m
tables:
  customers:
    count: 1000
    columns:
      - {name: id, type: long, sequence: {start: 1}}
      - {name: city, type: string, format: city}
  orders:
    eps: 150
    transport: grpc-proto
    columns:
      - {name: order_id, type: long, sequence: {start: 1}}
      - {name: customer_id, references: customers.id}
  parcels:
    for_each: orders
    repeat: 1..3
    after: 1s..1m
    columns:
      - {name: label, expr: \"concat(orders.order_id, '/', row_index, ' to ', customers.city)\"}
";

/// The most that the process holds in memory during the next minute, in MiB.
fn peak_memory_of_a_minute(running: &Running) -> f64 {
    let resident = || {
        let status = fs::read_to_string(format!("/proc/{}/status", running.child.id())).ok()?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
        kibibytes.trim_end_matches("kB").trim().parse::<f64>().ok()
    };
    let samples = (0..60).filter_map(|_| {
        thread::sleep(Duration::from_secs(1));
        resident()
    });
    samples.fold(0.0, f64::max) / 1024.0
}

/// How many rows the scenario has in that time, by `generate`.
fn rows_of_scenario(folder: &Folder, flags: &str) -> u64 {
    folder.feeder(&format!("generate {flags} --output tables")).run().exits(0);
    let lines = |table| folder.read(&format!("tables/{table}.jsonl")).lines().count() as u64;
    ["customers", "orders", "parcels"].map(lines).iter().sum()
}

#[test]
#[ignore = "takes 20 minutes"]
fn a_long_run_with_faults_loses_no_row_and_its_memory_levels_off() {
    let minutes: u64 = env::var("SOAK_MINUTES").map_or(20, |minutes| minutes.parse().unwrap());
    // A record is hundreds of megabytes.
    let one_at_a_time = Mutex::new(());
    println!("\n| Feed | Acked | Stored twice | Reconnects | First minute | After a third | Last minute |");
    each(TRANSPORTS.into_iter().chain(EXACTLY_ONCE).chain(["scenario"]), |case| {
        let folder = Folder::new();
        let (tables, flags, rows) = if case == "scenario" {
            let tables = "--config scenario.yaml";
            let flags = format!("{tables} --duration {minutes}m {CLOCK}");
            let rows = rows_of_scenario(folder.write("scenario.yaml", SCENARIO), &flags);
            (tables, flags, rows)
        } else {
            let rows = minutes * 60 * ROWS_PER_SECOND;
            ("", format!("--transport {case} --eps {ROWS_PER_SECOND} --count {rows} {CLOCK}"), rows)
        };
        let mut emulator = folder.feeder(&format!("emulator {tables} --record rows.jsonl {FAULTS}")).spawn();
        emulator.wait_until("it listens", |emulator| emulator.stdout().contains('\n'));
        let feeder = folder.feeder(&flags).flags("--non-interactive --report report.json");
        let running = feeder.at(emulator.stdout().lines().next().unwrap()).spawn();
        let memory: Vec<f64> = (0..minutes).map(|_| peak_memory_of_a_minute(&running)).collect();
        let run = running.finish().exits(0);

        let acked = run.rows("acked") + run.report()["backfill"]["rows"]["acked"].as_u64().unwrap_or(0);
        let turn = one_at_a_time.lock();
        let copies = assert_record_holds(&folder.path("rows.jsonl"), rows) - rows;
        drop(turn);
        // Buffers and the timeline fill during the first minutes.
        let [first, settled, last] = [0, memory.len() / 3, memory.len() - 1].map(|minute| memory[minute]);
        let reconnects = run.figure("/reconnects");
        println!(
            "| {case} | {acked} | {copies} | {reconnects} | {first:.1} MiB | {settled:.1} MiB | {last:.1} MiB |"
        );
        assert_eq!(acked, rows);
        assert!(copies == 0 || !EXACTLY_ONCE.contains(&case), "{copies} rows were stored twice");
        assert!(last < settled * 1.1 + 4.0, "memory grew from {settled:.1} to {last:.1} MiB");
    });
}
