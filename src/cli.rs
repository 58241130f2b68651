//! The command line: flags, and a file per command that wires the rest together.

mod compare;
mod completions;
mod doctor;
mod emulator;
pub mod exit;
mod feed;
mod find_max;
mod forget;
mod generate;
mod json_schema;
mod report;
mod schema;
mod send;
mod usage;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use exit::Exit;

use crate::config::{Draft, Flags, Purpose, Topic};
use crate::files;
use crate::files::stdio::{self, say};
use crate::log::{self, warn};
use crate::report::ReportPaths;
use crate::run::Signals;

const EXAMPLES: &str = "\
Examples:
  zerobus-feeder --local                        Try it on the built-in emulator
  zerobus-feeder                                Guided setup, or the last run's target again
  zerobus-feeder --config feeder.yaml           Settings from a file
  zerobus-feeder --profile dev --create-sp --create-table --preset iot --table-name a.b.c
  zerobus-feeder --eps 50k --duration 5m --check 'p99<500ms' --report run.html

Exit status:
  0         Done, and every row sent was acknowledged
  1         Could not run, or rows failed or stayed unconfirmed
  2         Bad or missing settings or input; nothing was sent
  3         A check failed, or a bounded run missed over 1% of its rows
  130, 143  A signal cut a bounded run short";

#[derive(Parser)]
#[command(version, about, args_conflicts_with_subcommands = true, max_term_width = 110, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Print the rows that a feed would send (--count, default 10), or write them to files; send nothing
    #[command(mut_args = Flags::showing(&[Topic::Data, Topic::Replay, Topic::Load]))]
    Generate(generate::Args),
    /// Print a schema from any source as a JSON or YAML file, or as CREATE TABLE
    #[command(mut_args = Flags::showing(&[Topic::Target, Topic::Data]))]
    Schema(schema::Args),
    /// Check settings, DNS, TLS, token, grants, tables and streams; write no row
    #[command(mut_args = Flags::showing(&[Topic::Target, Topic::Data, Topic::Transport]))]
    Doctor(doctor::Args),
    /// Send the same rows over each transport in turn, and show the results side by side
    #[command(mut_args = Flags::hiding(compare::IGNORED))]
    Compare(compare::Args),
    /// Search for the highest rate that the target sustains
    #[command(mut_args = Flags::hiding(Purpose::REFUSED_BY_FIND_MAX))]
    FindMax(find_max::Args),
    /// Make one page of saved JSON reports, merge those of shards, or check a saved run
    Report(report::Args),
    /// Serve a local Zerobus and workspace, with faults on demand
    Emulator(Box<emulator::Args>),
    /// Delete the remembered settings and the log of this folder
    Forget(forget::Args),
    /// Print the JSON Schema by which an editor completes and checks a settings or schema file
    JsonSchema(json_schema::Args),
    /// Print shell completions
    Completions(completions::Args),
}

/// Runs the command that the process was started with.
pub fn run() -> Exit {
    crate::net::prefer_fast_tls();
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        let arguments: Vec<String> = std::env::args_os().map(|text| text.to_string_lossy().into()).collect();
        usage::explain(error, Cli::command(), &arguments[1..]).exit()
    });
    files::raise_open_file_limit();
    let exit = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            let exit = runtime.block_on(complete(cli));
            // A name lookup or a read of stdin may still be blocking, and must not hold up the exit.
            runtime.shutdown_background();
            exit
        }
        Err(error) => Exit::after(&error.into()),
    };
    log::finish();
    stdio::finish_stderr();
    exit
}

/// Runs the command, and waits until stdout has taken its results.
async fn complete(cli: Cli) -> Exit {
    let exit = dispatch(cli).await.unwrap_or_else(|error| Exit::after(&error));
    match stdio::finish_stdout(Signals::any_received()).await {
        Ok(()) => exit,
        Err(error) => exit.max(Exit::after(&error)),
    }
}

async fn dispatch(cli: Cli) -> Result<Exit> {
    let Some(command) = cli.command else { return feed::run(cli.flags).await };
    match command {
        Command::Generate(args) => generate::run(args).await,
        Command::Schema(args) => schema::run(args).await,
        Command::Doctor(args) => doctor::run(args).await,
        Command::Emulator(args) => emulator::run(*args).await,
        Command::Compare(args) => compare::run(args).await,
        Command::FindMax(args) => find_max::run(args).await,
        Command::Report(args) => report::run(args),
        Command::Forget(args) => forget::run(args),
        Command::JsonSchema(args) => Ok(json_schema::run(args)),
        Command::Completions(args) => completions::run(args),
    }
}

/// The merged settings for a command that talks to a target, with its log started.
fn gather_logged(flags: &Flags) -> Draft {
    let mut draft = Draft::gather(flags);
    let reports = ReportPaths::named(&draft.settings.reports, draft.settings.save_baseline.as_deref());
    let log_file = draft.settings.log_file.as_deref();
    let outputs: Vec<_> = reports.into_iter().chain(log::files(log_file)).collect();
    match files::check_outputs(&outputs, &draft.input_files) {
        Ok(()) => log::start(log_file),
        Err(problems) => draft.refuse_outputs(problems),
    }
    draft.warnings.iter().for_each(warn);
    draft
}
