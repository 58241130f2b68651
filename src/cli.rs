//! The command line: flags, and a file per command that wires the rest together.

mod completions;
mod emulator;
pub mod exit;

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use clap::{Parser, Subcommand};

use exit::Exit;

#[derive(Parser)]
#[command(version, about, args_conflicts_with_subcommands = true, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a local Zerobus and workspace, with faults on demand
    Emulator(Box<emulator::Args>),
    /// Print shell completions
    Completions(completions::Args),
}

/// Runs the command that the process was started with.
pub fn run() -> Exit {
    let cli = Cli::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli));
        // A name lookup or a read of stdin may still be blocking, and must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| Exit::after(&error))
}

async fn dispatch(cli: Cli) -> Result<Exit> {
    let Some(command) = cli.command else {
        anyhow::bail!("name a command; see --help");
    };
    match command {
        Command::Emulator(args) => emulator::run(*args).await,
        Command::Completions(args) => completions::run(args),
    }
}

/// Writes a line for the user to stderr. Unlike `eprintln!`, it survives a closed or full stderr.
fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
