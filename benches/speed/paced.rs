//! What a paced run costs and how punctual it is, and the memory that runs take.

use anyhow::Result;

use crate::process::{Bench, Cores};
use crate::throughput::ROW_TRANSPORTS;
use crate::{heading, row};

const RATES: [(&str, &str); 10] = [
    ("grpc-json", "1k"),
    ("grpc-json", "100k"),
    ("grpc-json", "500k"),
    ("grpc-proto", "1k"),
    ("grpc-proto", "100k"),
    ("arrow", "1k"),
    ("arrow", "100k"),
    ("rest", "1k"),
    ("rest", "20k"),
    ("otlp", "20k"),
];

pub fn cost(bench: &Bench) -> Result<()> {
    let emulator = bench.emulator("--discard --ack-delay 150ms")?;
    heading(&[
        "10 s with 150 ms acks",
        "Rows",
        "Of a core",
        "Ack p50",
        "Scheduled p99 less ack p99",
        "Setup",
    ]);
    for (transport, rate) in RATES {
        let fed = bench.feed(
            &emulator,
            Cores::Both,
            &format!("--transport {transport} --eps {rate} --duration 10s"),
        )?;
        let cells = [
            fed.figure("/rows/acked").to_string(),
            format!("{:.1}%", 100.0 * fed.cost.cpu_seconds / fed.figure("/seconds/send")),
            format!("{:.1} ms", fed.figure("/latency_ms/ack/p50")),
            format!("{:.1} ms", fed.figure("/latency_ms/scheduled/p99") - fed.figure("/latency_ms/ack/p99")),
            format!("{:.0} ms", 1000.0 * fed.figure("/seconds/setup")),
        ];
        row(&format!("{transport} at {rate}"), cells);
    }
    Ok(())
}

pub fn memory(bench: &Bench) -> Result<()> {
    let (answering, silent) = (bench.emulator("--discard")?, bench.emulator("--discard --silence-after 0")?);
    heading(&["Peak MiB", "1,000 rows/s", "max, acks withheld", "The same with --batch-size 1"]);
    for transport in ROW_TRANSPORTS.into_iter().chain(["otlp"]) {
        let peak = |emulator, flags: &str| {
            let fed = bench.feed(
                emulator,
                Cores::Both,
                &format!("--transport {transport} --duration 3s {flags}"),
            )?;
            anyhow::Ok(format!("{:.0}", fed.cost.peak_mebibytes))
        };
        let withheld = "--eps max --drain-timeout 1ms";
        row(
            transport,
            [
                peak(&answering, "--eps 1k")?,
                peak(&silent, withheld)?,
                peak(&silent, &format!("{withheld} --batch-size 1"))?,
            ],
        );
    }
    Ok(())
}
