//! Making rows without a network: each generator option, the spread over cores, and replay.

use std::fs;

use anyhow::Result;
use zerobus_feeder::units::show;

use crate::process::{Bench, Cores, Cost};
use crate::throughput::{ROUNDS, SINK, median};
use crate::{heading, row, schemas};

const REPLAYED_ROWS: [u64; 2] = [10_000, 1_000_000];

fn megabytes(bench: &Bench, name: &str) -> Result<f64> {
    Ok(fs::metadata(bench.path(name))?.len() as f64 / 1e6)
}

/// The megabytes of JSON in a million rows.
fn size_of_million(bench: &Bench, flags: &str) -> Result<f64> {
    bench.generate(Cores::First, &format!("{flags} --count 1k"), Some(&bench.path("sized.jsonl")))?;
    Ok(1000.0 * megabytes(bench, "sized.jsonl")?)
}

pub fn options(bench: &Bench) -> Result<()> {
    heading(&["`generate`, ten columns of", "ns a value", "MB per CPU-second"]);
    for (name, options) in schemas::options() {
        fs::write(bench.path("option.json"), schemas::with_option(&options))?;
        let seconds = bench.generate(Cores::First, "--schema-file option.json --count 1M", None)?.cpu_seconds;
        let speed = size_of_million(bench, "--schema-file option.json")? / seconds;
        row(&name, [format!("{:.0}", seconds * 100.0), format!("{speed:.0}")]);
    }
    Ok(())
}

pub fn cores(bench: &Bench) -> Result<()> {
    heading(&["`generate`, rows a second", "One core", "Two cores", "Ratio"]);
    for (name, flags, rows) in
        [("sample", "", 20e6), ("orders", "--preset orders", 4e6), ("otlp", "--transport otlp", 4e6)]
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

pub fn replay(bench: &Bench) -> Result<()> {
    let sink = bench.emulator(SINK)?;
    heading(&["Replay over gRPC JSON", "Rows per CPU-second", "MB of JSON per CPU-second"]);
    for rows in REPLAYED_ROWS {
        write_inputs(bench, rows)?;
        for file in ["rows.jsonl", "rows.json", "rows.csv", "rows.parquet"] {
            let fed = bench.feed(&sink, Cores::First, &format!("--input-file {file} --eps max"))?;
            let cells =
                [show::compact(fed.rows_per_cpu_second()), format!("{:.0}", fed.megabytes_per_cpu_second())];
            row(&format!("{file}, {}", show::counted(rows, "row")), cells);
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
    Ok(fs::write(bench.path("rows.json"), format!("[{}]", lines.trim_end().replace('\n', ",")))?)
}

pub fn large_inputs(bench: &Bench) -> Result<()> {
    let sink = bench.emulator(SINK)?;
    heading(&["Large inputs", "Seconds", "Peak MiB"]);
    let show = |name: &str, cost: Cost| {
        row(name, [format!("{:.1}", cost.seconds), format!("{:.0}", cost.peak_mebibytes)])
    };
    bench.generate(Cores::Both, "--count 3.6M --output large.jsonl", None)?;
    fs::create_dir(bench.path("folder"))?;
    for part in 1..=5 {
        fs::hard_link(bench.path("large.jsonl"), bench.path(&format!("folder/{part}.jsonl")))?;
    }
    let size = megabytes(bench, "large.jsonl")? / 1e3;
    for (input, name, size) in [("large.jsonl", "file", size), ("folder", "folder", 5.0 * size)] {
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
