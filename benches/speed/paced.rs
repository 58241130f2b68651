//! What a paced run costs and how punctual it is, and the memory that runs take.

use anyhow::Result;
use zerobus_feeder::units::show;

use crate::process::{Bench, Cores};
use crate::throughput::{SINK, TRANSPORTS, at_max};
use crate::{heading, percent, row};

const RATES: [f64; 3] = [1e3, 100e3, 1e6];
const SECONDS: f64 = 5.0;
/// A rate above this share of a transport's full speed would measure the machine.
const MAX_SHARE: f64 = 0.6;

/// The runs are short, so the cost of a run of one row is taken off each.
pub fn cost(bench: &Bench) -> Result<()> {
    let (sink, emulator) = (bench.emulator(SINK)?, bench.emulator("--discard --ack-delay 150ms")?);
    heading(&[
        "With 150 ms acks",
        "Of a core",
        "Rows per CPU-second",
        "Share of full speed",
        "Scheduled p99 less ack p99",
    ]);
    for transport in TRANSPORTS {
        let feed = |server, flags: &str| {
            bench.feed(server, Cores::Both, &format!("--transport {transport} {flags}"))
        };
        let (start, full) =
            (feed(&sink, "--count 1")?.cost.cpu_seconds, at_max(bench, &sink, transport, "")?);
        let full_speed = full.figure("/rows/acked") / (full.cost.cpu_seconds - start);
        let name = format!("{transport} at full speed, with acks at once");
        row(&name, ["", &show::compact(full_speed), "", ""].map(String::from));
        for rate in RATES.into_iter().filter(|rate| *rate < MAX_SHARE * full_speed) {
            let fed = feed(&emulator, &format!("--eps {rate} --duration {SECONDS}"))?;
            let seconds = fed.cost.cpu_seconds - start;
            let speed = fed.figure("/rows/acked") / seconds;
            let cells = [
                format!("{:.1}%", 100.0 * seconds / fed.figure("/seconds/send")),
                show::compact(speed),
                percent(speed / full_speed),
                format!(
                    "{:.1} ms",
                    fed.figure("/latency_ms/scheduled/p99") - fed.figure("/latency_ms/ack/p99")
                ),
            ];
            let remark = if fed.figure("/eps/actual") < 0.98 * rate { ", which it missed" } else { "" };
            row(&format!("{transport} at {}{remark}", show::compact(rate)), cells);
        }
    }
    Ok(())
}

pub fn memory(bench: &Bench) -> Result<()> {
    let answering = bench.emulator("--discard --ack-delay 20ms")?;
    let silent = bench.emulator("--discard --silence-after 0")?;
    heading(&[
        "Peak MiB (rows in flight)",
        "1,000 rows/s",
        "max, acks withheld",
        "The same with --batch-size 1",
    ]);
    for transport in TRANSPORTS {
        let peak = |emulator, flags: &str| {
            let flags = format!("--transport {transport} --duration 400ms {flags}");
            let fed = bench.feed(emulator, Cores::Both, &flags)?;
            let rows = Some(fed.figure("/rows/unconfirmed")).filter(|rows| *rows > 0.0);
            let rows = rows.map(|rows| format!(" ({})", show::compact(rows))).unwrap_or_default();
            anyhow::Ok(format!("{:.0}{rows}", fed.cost.peak_mebibytes))
        };
        // Only acks would open the default window to its limit.
        let withheld = "--eps max --max-in-flight 32MiB --drain-timeout 1ms";
        let single = format!("{withheld} --batch-size 1");
        row(transport, [peak(&answering, "--eps 1k")?, peak(&silent, withheld)?, peak(&silent, &single)?]);
    }
    Ok(())
}
