//! How much load one core gives, against an emulator on another that only counts.

use std::fs::{self, File};

use anyhow::Result;
use zerobus_feeder::units::show;

use crate::process::{Bench, Cores, Emulator, Fed};
use crate::{baseline, heading, percent, row, schemas};

pub const SINK: &str = "--discard --ack-delay 0";
/// What may follow `--transport`. All but the last three have streams.
pub const TRANSPORTS: [&str; 11] = [
    "grpc-json",
    "grpc-json --exactly-once",
    "grpc-proto",
    "grpc-proto --exactly-once",
    "grpc-avro",
    "arrow",
    "kafka",
    "mqtt",
    "rest",
    "otlp",
    "otlp-http",
];
/// One transport for each encoding of a table's rows. REST, Kafka and MQTT carry the same JSON.
const ENCODINGS: [&str; 4] = ["grpc-json", "grpc-proto", "grpc-avro", "arrow"];
const SECONDS: f64 = 1.5;
pub const ROUNDS: usize = 3;

/// With no schema among the flags, the feeder reads the emulator's.
pub fn at_max(bench: &Bench, emulator: &Emulator, transport: &str, flags: &str) -> Result<Fed> {
    bench.feed(
        emulator,
        Cores::First,
        &format!("--transport {transport} --eps max --duration {SECONDS} {flags}"),
    )
}

fn sample(bench: &Bench) -> Result<&'static str> {
    bench.write("sample.json", include_str!("../../sample_schema.json"))?;
    Ok("--schema-file sample.json")
}

pub fn against_baseline(bench: &Bench) -> Result<()> {
    if cfg!(debug_assertions) {
        println!("The hand-written client is part of this program, so it needs the optimised build.");
        return Ok(());
    }
    let (sink, sample, printed) = (bench.emulator(SINK)?, sample(bench)?, bench.path("rows.txt"));
    heading(&["Rows per CPU-second", "zerobus-feeder", "Hand-written", "Ratio"]);
    let batched = ["grpc-json", "grpc-proto", "arrow", "rest"].map(|transport| (transport, transport, false));
    let others =
        [("otlp", "grpc-json", false), ("grpc-json", "grpc-json", true), ("grpc-proto", "grpc-proto", true)];
    for (transport, yardstick, single) in batched.into_iter().chain(others) {
        let (batch_size, their_size, label) =
            if single { ("1", 1, ", single records") } else { ("auto", 1000, "") };
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            ours.push(
                at_max(bench, &sink, transport, &format!("{sample} --batch-size {batch_size}"))?
                    .rows_per_cpu_second(),
            );
            let arguments = format!("{} {yardstick} {their_size} {SECONDS} {}", baseline::COMMAND, sink.url);
            let mut command = bench.command(std::env::current_exe()?, Cores::First, &arguments);
            let cost = bench.time(command.stdout(File::create(&printed)?), &[0])?;
            theirs.push(fs::read_to_string(&printed)?.trim().parse::<f64>()? / cost.cpu_seconds);
        }
        let (ours, theirs) = (median(ours), median(theirs));
        row(
            &format!("{transport}{label}"),
            [show::compact(ours), show::compact(theirs), format!("{:.1}x", ours / theirs)],
        );
    }
    Ok(())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn shapes(bench: &Bench) -> Result<()> {
    heading(&[&["MB per CPU-second (share of the sample's)"], &ENCODINGS[..]].concat());
    let mut of_sample = None;
    for (name, flags) in schemas::shapes(bench)? {
        let sink = bench.emulator(&format!("{SINK} {flags}"))?;
        let flags = if flags.is_empty() { sample(bench)? } else { &flags };
        let speed = |transport| match (transport, name.as_str()) {
            // Avro's maps have only string keys.
            ("grpc-avro", "only maps") => Ok(None),
            _ => Ok(Some(at_max(bench, &sink, transport, flags)?.megabytes_per_cpu_second())),
        };
        let speeds = ENCODINGS.into_iter().map(speed).collect::<Result<Vec<_>>>()?;
        let of_sample: &Vec<_> = of_sample.get_or_insert_with(|| speeds.clone());
        let cells = speeds.iter().zip(of_sample).map(|(speed, sample)| match speed.zip(*sample) {
            Some((speed, sample)) => format!("{speed:.0} ({})", percent(speed / sample)),
            None => "-".to_owned(),
        });
        row(&name, cells);
    }
    Ok(())
}

pub fn streams(bench: &Bench) -> Result<()> {
    let (sink, sample) = (bench.emulator(SINK)?, sample(bench)?);
    heading(&["Rows per CPU-second", "1 stream", "8 streams", "256 streams"]);
    for transport in &TRANSPORTS[..TRANSPORTS.len() - 3] {
        let speed = |streams| {
            let fed = at_max(bench, &sink, transport, &format!("{sample} --streams {streams}"))?;
            anyhow::Ok(show::compact(fed.rows_per_cpu_second()))
        };
        row(transport, [speed(1)?, speed(8)?, speed(256)?]);
    }
    Ok(())
}

pub fn emulator(bench: &Bench) -> Result<()> {
    heading(&["The emulator, checking every row", "Rows per CPU-second"]);
    for transport in TRANSPORTS {
        let emulator = bench.emulator("--ack-delay 0")?;
        let rows = at_max(bench, &emulator, transport, sample(bench)?)?.figure("/rows/acked");
        row(transport, [show::compact(rows / emulator.stop()?)]);
    }
    Ok(())
}
