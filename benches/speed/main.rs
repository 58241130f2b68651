//! Times the feeder through its command line. `cargo bench -- NAME...` runs only the groups with those names.

#[path = "../../tests/feeder/support/authority.rs"]
mod authority;
mod baseline;
mod paced;
mod process;
mod scenarios;
mod schemas;
mod sources;
mod throughput;

use anyhow::{Result, ensure};

use process::Bench;

type Group = fn(&Bench) -> Result<()>;

/// Memory comes first: a child's peak starts from that of this process, which later groups raise.
const GROUPS: [(&str, Group); 12] = [
    ("memory", paced::memory),
    ("history", scenarios::history),
    ("large", sources::large_inputs),
    ("paced", paced::cost),
    ("baseline", throughput::against_baseline),
    ("shapes", throughput::shapes),
    ("streams", throughput::streams),
    ("emulator", throughput::emulator),
    ("options", sources::options),
    ("scenarios", scenarios::speed),
    ("cores", sources::cores),
    ("replay", sources::replay),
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
        group(&bench)?;
    }
    Ok(())
}

/// Starts a Markdown table.
fn heading(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn row(name: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {name} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}
