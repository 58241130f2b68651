//! The `completions` command.

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::{Cli, Exit};
use crate::config::Flags;

#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<Exit> {
    let command = Cli::command().mut_args(Flags::with_choices);
    let mut command = command.mut_subcommands(|command| command.mut_args(Flags::with_choices));
    // Buffered, because the generator panics when a write fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    io::stdout().write_all(&script).context("could not write to stdout")?;
    Ok(Exit::Success)
}
