//! Making rows without a network: each generator option, the spread over cores, and replay.

use std::fs::{self, File};

use anyhow::Result;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use zerobus_feeder::schema::Schema;
use zerobus_feeder::source::{Generate, Generator, Rows};
use zerobus_feeder::units::show;

use crate::process::{Bench, Cores};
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
        for file in ["rows.jsonl", "rows.json", "rows.parquet"] {
            let fed = bench.feed(&sink, Cores::First, &format!("--input-file {file} --eps max"))?;
            let cells =
                [show::compact(fed.rows_per_cpu_second()), format!("{:.0}", fed.megabytes_per_cpu_second())];
            row(&format!("{file}, {}", show::counted(rows, "row")), cells);
        }
    }
    Ok(())
}

/// The sample's rows as JSON Lines, as a JSON array and as Parquet.
fn write_inputs(bench: &Bench, rows: u64) -> Result<()> {
    bench.generate(Cores::Both, &format!("--count {rows}"), Some(&bench.path("rows.jsonl")))?;
    let lines = fs::read_to_string(bench.path("rows.jsonl"))?;
    fs::write(bench.path("rows.json"), format!("[{}]", lines.trim_end().replace('\n', ",")))?;

    let times = vec![chrono::Utc::now().timestamp_micros(); rows as usize];
    let batch = Generator::new(&Schema::sample(), 1).generate(&Rows::stepped(0, 1, times));
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer =
        ArrowWriter::try_new(File::create(bench.path("rows.parquet"))?, batch.schema(), Some(properties))?;
    writer.write(&batch)?;
    writer.close()?;
    Ok(())
}
