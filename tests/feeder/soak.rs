//! Twenty minutes of recurring faults on all five transports at once. Memory is read from Linux's `/proc`.
//!
//! `cargo test --release --test feeder soak -- --ignored --nocapture`; `SOAK_MINUTES` changes the length.
#![cfg(target_os = "linux")]

use std::time::Duration;
use std::{env, fs, thread};

use crate::support::{Folder, Running, Server, TRANSPORTS, each, faults};

const ROWS_PER_SECOND: u64 = 500;
/// Every minute is alike, so that the first can be compared with the last.
const FAULTS: &str = "--rotate-every 25s --cut-every 20k --throttle 10s..15s --away 35s..40s --repeat-every 60s \
    --token-lifetime 60s";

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

#[test]
#[ignore = "takes 20 minutes"]
fn a_long_run_with_faults_loses_no_row() {
    let minutes: u64 = env::var("SOAK_MINUTES").map_or(20, |minutes| minutes.parse().unwrap());
    let rows = minutes * 60 * ROWS_PER_SECOND;
    println!("\n| Transport | Acked | Stored twice | Reconnects | First minute | Last minute |");
    each(TRANSPORTS, |transport| {
        let server = Server::with(|options| {
            options.faults = faults(FAULTS);
            options.ack_delay = Duration::from_millis(150);
        });
        let flags = format!(
            "--transport {transport} --eps {ROWS_PER_SECOND} --count {rows} --clock 2026-01-01T00:00:00Z"
        );
        let running = Folder::new().feed(&server, &flags).spawn();
        let memory: Vec<f64> = (0..minutes).map(|_| peak_memory_of_a_minute(&running)).collect();
        let run = running.finish().exits(0);

        println!(
            "| {transport} | {} | {} | {} | {:.1} MiB | {:.1} MiB |",
            run.rows("acked"),
            server.counters().rows.saturating_sub(rows),
            run.figure("/reconnects"),
            memory[0],
            memory[memory.len() - 1],
        );
        assert_eq!(run.rows("acked"), rows);
        server.assert_holds(rows);
        // Buffers and the timeline fill during the first minutes.
        let (settled, last) = (memory[memory.len() / 3], memory[memory.len() - 1]);
        assert!(last < settled * 1.1 + 4.0, "memory grew from {settled:.1} to {last:.1} MiB");
    });
}
