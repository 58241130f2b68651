//! Times the feeder through its command line. `cargo bench -- NAME...` runs only the groups with those names.
//! `FEEDER_BINARY` names another binary to measure.

#[path = "../../tests/feeder/support/authority.rs"]
mod authority;
mod baseline;
#[path = "../../tests/feeder/support/binary.rs"]
mod binary;
mod growth;
mod paced;
mod process;
mod scenarios;
mod schemas;
mod sources;
mod throughput;
mod values;

use std::time::Instant;

use anyhow::{Result, ensure};

use process::Bench;

type Group = fn(&Bench) -> Result<()>;

/// Memory comes first: a child's peak starts from that of this process, which later groups raise.
const GROUPS: [(&str, Group); 16] = [
    ("memory", paced::memory),
    ("history", scenarios::history),
    ("growth", growth::of_inputs),
    ("large", sources::large_inputs),
    ("paced", paced::cost),
    ("baseline", throughput::against_baseline),
    ("shapes", throughput::shapes),
    ("streams", throughput::streams),
    ("emulator", throughput::emulator),
    ("options", values::options),
    ("expressions", values::expressions),
    ("scenarios", scenarios::speed),
    ("cores", sources::cores),
    ("formats", sources::formats),
    ("replay", sources::replay),
    ("start", growth::start),
];

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [command, arguments @ ..] = arguments.as_slice()
        && command == baseline::COMMAND
    {
        return baseline::run(arguments);
    }
    let chosen: Vec<&str> =
        arguments.iter().map(String::as_str).filter(|name| !name.starts_with('-')).collect();
    let names = GROUPS.map(|(name, _)| name);
    ensure!(chosen.iter().all(|name| names.contains(name)), "the groups are {}", names.join(", "));

    let bench = Bench::new()?;
    for (name, group) in GROUPS.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.contains(name)) {
        println!("\n## {name}\n");
        let start = Instant::now();
        group(&bench)?;
        eprintln!("({name} took {:.0?})", start.elapsed());
    }
    Ok(())
}

/// Starts a Markdown table.
fn heading(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn row(name: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {name} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}
