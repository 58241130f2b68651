//! Making rows without a network: the spread over cores, each output format, and replay.

use std::fs;
use std::io::Read;

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzEncoder;
use zerobus_feeder::units::show;

use crate::process::{Bench, Cores, Cost};
use crate::throughput::{ROUNDS, SINK, median};
use crate::{heading, row};

const REPLAYED_ROWS: [u64; 2] = [10_000, 500_000];
const INPUTS: [&str; 6] =
    ["rows.jsonl", "rows.jsonl.gz", "rows.jsonl.zst", "rows.json", "rows.csv", "rows.parquet"];

pub fn cores(bench: &Bench) -> Result<()> {
    heading(&["`generate`, rows a second", "One core", "Two cores", "Ratio"]);
    for (name, flags, rows) in
        [("sample", "", 8e6), ("orders", "--preset orders", 2e6), ("otlp", "--transport otlp", 2e6)]
    {
        let speed = |cores| {
            anyhow::Ok(rows / bench.generate(cores, &format!("{flags} --count {rows}"), None)?.seconds)
        };
        let rounds = (0..ROUNDS).map(|_| Ok((speed(Cores::First)?, speed(Cores::Both)?)));
        let (one, two) = rounds.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let (one, two) = (median(one), median(two));
        row(name, [show::compact(one), show::compact(two), format!("{:.2}x", two / one)]);
    }
    Ok(())
}

pub fn formats(bench: &Bench) -> Result<()> {
    const ROWS: f64 = 500e3;
    heading(&["`generate`, rows per CPU-second", "JSON Lines", "CSV", "Parquet"]);
    for preset in ["sample", "iot", "orders"] {
        let speed = |format| {
            let flags = format!("--preset {preset} --count {ROWS} --format {format}");
            anyhow::Ok(show::compact(ROWS / bench.generate(Cores::First, &flags, None)?.cpu_seconds))
        };
        row(preset, [speed("jsonl")?, speed("csv")?, speed("parquet")?]);
    }
    Ok(())
}

pub fn replay(bench: &Bench) -> Result<()> {
    let sink = bench.emulator(SINK)?;
    heading(&[
        "Replay over gRPC JSON",
        "Rows per CPU-second",
        "MB of JSON per CPU-second",
        "`--like`, CPU-seconds",
    ]);
    for rows in REPLAYED_ROWS {
        write_inputs(bench, rows)?;
        let changed = [
            "--speed 1000000x --streams 1 --shift-times",
            "--eps max --restamp event_time --regenerate event_id",
        ];
        let plain = INPUTS.map(|file| (file, "--eps max"));
        for (file, flags) in plain.into_iter().chain(changed.map(|flags| ("rows.parquet", flags))) {
            let fed = bench.feed(&sink, Cores::First, &format!("--input-file {file} {flags}"))?;
            let changes = flags.trim_start_matches("--eps max");
            let like = match changes {
                "" => format!("{:.2}", bench.run(&format!("generate --like {file}"))?.cpu_seconds),
                _ => String::new(),
            };
            let cells = [
                show::compact(fed.rows_per_cpu_second()),
                format!("{:.0}", fed.megabytes_per_cpu_second()),
                like,
            ];
            row(format!("{file}, {} {}", show::counted(rows, "row"), changes.trim()).trim_end(), cells);
        }
    }
    Ok(())
}

/// The sample's rows in each format.
fn write_inputs(bench: &Bench, rows: u64) -> Result<()> {
    for file in ["rows.jsonl", "rows.csv", "rows.parquet"] {
        bench.generate(Cores::Both, &format!("--count {rows} --output {file}"), None)?;
    }
    let lines = fs::read_to_string(bench.path("rows.jsonl"))?;
    bench.write("rows.json", format!("[{}]", Vec::from_iter(lines.lines()).join(",")))?;
    // Copies of one compressed piece are a valid file too, and are much quicker to make.
    let piece = String::from_iter(lines.split_inclusive('\n').take(REPLAYED_ROWS[0] as usize));
    let (mut gzip, copies) = (Vec::new(), (rows / REPLAYED_ROWS[0]) as usize);
    GzEncoder::new(piece.as_bytes(), Compression::default()).read_to_end(&mut gzip)?;
    bench.write("rows.jsonl.gz", gzip.repeat(copies))?;
    bench.write("rows.jsonl.zst", zstd::encode_all(piece.as_bytes(), 0)?.repeat(copies))
}

pub fn large_inputs(bench: &Bench) -> Result<()> {
    let sink = bench.emulator(SINK)?;
    heading(&["Large inputs", "Seconds", "Peak MiB"]);
    let show = |name: &str, cost: Cost| {
        row(name, [format!("{:.1}", cost.seconds), format!("{:.0}", cost.peak_mebibytes)])
    };
    bench.generate(Cores::Both, "--count 3.6M --output large.jsonl", None)?;
    fs::create_dir(bench.path("folder"))?;
    for part in 1..=2 {
        fs::hard_link(bench.path("large.jsonl"), bench.path(&format!("folder/{part}.jsonl")))?;
    }
    let size = bench.megabytes("large.jsonl")? / 1e3;
    for (input, name, size) in [("large.jsonl", "file", size), ("folder", "folder", 2.0 * size)] {
        let fed =
            bench.feed(&sink, Cores::First, &format!("--input-file {input} --transport arrow --eps max"))?;
        show(&format!("Replay of a {size:.1} GB {name}"), fed.cost);
    }
    show(
        &format!("`--like` on a {size:.1} GB file"),
        bench.generate(Cores::First, "--like large.jsonl", None)?,
    );
    fs::remove_dir_all(bench.path("folder"))?;
    Ok(fs::remove_file(bench.path("large.jsonl"))?)
}
