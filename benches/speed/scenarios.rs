//! The scenario presets: what their rows cost to make, and the memory that a long history needs.

use std::fs;

use anyhow::Result;
use zerobus_feeder::units::show;

use crate::process::{Bench, Cores};
use crate::throughput::{ROUNDS, median};
use crate::{heading, row};

pub fn speed(bench: &Bench) -> Result<()> {
    heading(&["`generate` to JSON Lines files", "MB", "MB per CPU-second", "Share of the sample's"]);
    let (folder, mut of_sample) = (bench.path("tables"), None);
    for (preset, flags) in [
        ("sample", "--count 2M --output tables/sample.jsonl"),
        ("retail", "--backfill 14d --duration 1s --output tables"),
        ("fleet", "--duration 1s --output tables"),
        ("saas", "--duration 1s --output tables"),
    ] {
        let (mut bytes, mut seconds) = (0, Vec::new());
        for _ in 0..ROUNDS {
            fs::create_dir(&folder)?;
            seconds
                .push(bench.generate(Cores::First, &format!("--preset {preset} {flags}"), None)?.cpu_seconds);
            bytes = fs::read_dir(&folder)?.map(|file| Ok(file?.metadata()?.len())).sum::<Result<u64>>()?;
            fs::remove_dir_all(&folder)?;
        }
        let megabytes = bytes as f64 / 1e6;
        let speed = megabytes / median(seconds);
        let share = 100.0 * speed / *of_sample.get_or_insert(speed);
        row(preset, [format!("{megabytes:.0}"), format!("{speed:.0}"), format!("{share:.0}%")]);
    }
    Ok(())
}

pub fn history(bench: &Bench) -> Result<()> {
    heading(&["`generate` of `retail` at 5 orders a second", "CPU-seconds", "Peak MiB"]);
    fs::create_dir(bench.path("dropped"))?;
    // Thirty days are over 3 GB.
    #[cfg(unix)]
    for table in ["orders", "order_lines", "shipments", "deliveries"] {
        std::os::unix::fs::symlink("/dev/null", bench.path(&format!("dropped/{table}.jsonl")))?;
    }
    for days in [1, 30].into_iter().filter(|days| cfg!(unix) || *days == 1) {
        let flags = format!("--preset retail --eps 5 --backfill {days}d --output dropped");
        let cost = bench.generate(Cores::Both, &flags, None)?;
        row(
            &show::counted(days, "day"),
            [format!("{:.1}", cost.cpu_seconds), format!("{:.0}", cost.peak_mebibytes)],
        );
    }
    Ok(())
}
