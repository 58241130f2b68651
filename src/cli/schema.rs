//! The `schema` command.

use std::io::{self, Write};

use anyhow::{Context, Result};

use super::{Exit, warn};
use crate::config::{Draft, Flags, Key, expand_help};
use crate::net::Network;
use crate::problems::Problems;
use crate::run::Dataset;
use crate::schema::Schema;

const SQL_HELP: &str =
    "The CREATE TABLE for --table-name; with --transport {telemetry transports}, those of the three tables";

#[derive(clap::Args)]
pub struct Args {
    /// What to print
    #[arg(long = "as", value_name = "FORM", default_value = "json", ignore_case = true)]
    form: Form,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// A schema file to edit and pass to --schema-file
    Json,
    #[value(help = expand_help(SQL_HELP))]
    Sql,
}

pub async fn run(args: Args) -> Result<Exit> {
    let draft = Draft::gather(&args.flags);
    draft.warnings.iter().for_each(warn);
    let dataset = draft.preview()?.dataset;
    if matches!(args.form, Form::Sql) && draft.settings.table_name.is_none() && !draft.settings.local {
        return Err(Problems::one(format!("--as sql needs {}", Key::TableName)).into());
    }
    let text = match (args.form, with_columns(&draft, &dataset).await?) {
        (Form::Sql, dataset) => dataset.create_statements().join(";\n\n") + ";\n",
        (Form::Json, Dataset::Table { schema, .. }) => schema.to_json(),
        (Form::Json, _) => Err(Problems::one("OTLP's tables are fixed; print them with --as sql"))?,
    };
    io::stdout().write_all(text.as_bytes()).context("could not write to stdout")?;
    Ok(Exit::Success)
}

/// The dataset with the columns that the settings name, or else the target table's own.
pub(super) async fn with_columns(draft: &Draft, dataset: &Dataset) -> Result<Dataset<Schema>> {
    let dataset = match dataset.if_known() {
        Some(known) => known,
        None => {
            let table = dataset.name();
            let context = || format!("without --schema-file or --preset the schema is read from {table}");
            let mut access = draft.access().with_context(context)?;
            // A feed would read it as the feeding identity.
            access.profile.take_if(|_| access.credentials.is_some());
            let workspace = access.workspace(&Network::from_environment())?;
            dataset.fitted_to(Ok(workspace.table_definition(table).await?.schema?))?
        }
    };
    dataset.warnings().iter().for_each(warn);
    Ok(dataset)
}
