//! The `json-schema` command.

use super::Exit;
use crate::config::settings_json_schema;
use crate::files::stdio;
use crate::schema::columns_json_schema;

#[derive(clap::Args)]
pub struct Args {
    /// The kind of file to describe
    #[arg(ignore_case = true)]
    kind: Kind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// A file for --config, which may be a scenario
    Settings,
    /// A JSON or YAML file for --schema-file
    Columns,
}

pub fn run(args: Args) -> Exit {
    let schema = match args.kind {
        Kind::Settings => settings_json_schema(),
        Kind::Columns => columns_json_schema(),
    };
    stdio::print(format!("{schema:#}\n"));
    Exit::Success
}
