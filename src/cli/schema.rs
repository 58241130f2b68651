//! The `schema` command.

use std::io::{self, Write};

use anyhow::{Context, Result};

use super::{Exit, warn};
use crate::config::{Access, Draft, Flags, Key, Preview};
use crate::databricks::Workspace;
use crate::net::Network;
use crate::problems::Problems;
use crate::schema::Schema;
use crate::schema::otel::{self, Signal};
use crate::transport::Carries;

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
    /// The CREATE TABLE for --table-name; with --transport otlp, those of the three tables
    Sql,
}

pub async fn run(args: Args) -> Result<Exit> {
    let draft = Draft::gather(&args.flags);
    draft.warnings.iter().for_each(warn);
    let preview = draft.preview()?;
    let is_otlp = preview.transport.carries == Carries::Telemetry;
    let text = match (args.form, &preview.table) {
        (Form::Json, _) if is_otlp => {
            Err(Problems::one("OTLP's tables are fixed; print them with --as sql"))?
        }
        (Form::Json, _) => chosen_schema(&draft, &preview).await?.to_json(),
        (Form::Sql, None) => Err(Problems::one(format!("--as sql needs {}", Key::TableName)))?,
        (Form::Sql, Some(prefix)) if is_otlp => {
            Signal::ALL.map(|signal| otel::create_table_sql(signal, prefix) + ";\n").join("\n")
        }
        (Form::Sql, Some(table)) => chosen_schema(&draft, &preview).await?.create_table_sql(table) + ";\n",
    };
    io::stdout().write_all(text.as_bytes()).context("could not write to stdout")?;
    Ok(Exit::Success)
}

/// The schema that the settings name, or else the target table's own.
pub(super) async fn chosen_schema(draft: &Draft, preview: &Preview) -> Result<Schema> {
    let schema = named_or_read(draft, preview).await?;
    schema.warnings.iter().for_each(warn);
    Ok(schema)
}

async fn named_or_read(draft: &Draft, preview: &Preview) -> Result<Schema> {
    let table = match (&preview.data.schema, &preview.table) {
        (Some(schema), _) => return Ok(schema.clone()),
        (None, None) => return Ok(Schema::sample()),
        (None, Some(table)) => table,
    };
    let Access { workspace_url, workspace_id, profile, credentials } = draft
        .access()
        .with_context(|| format!("without --schema-file or --preset the schema is read from {table}"))?;
    let network = Network::from_environment();
    let workspace = match (credentials, profile) {
        (Some(credentials), _) => {
            Workspace::as_principal(&network, &workspace_url, workspace_id, &credentials)?
        }
        (None, profile) => {
            Workspace::as_profile(&network, &profile.context("there is no identity to sign in as")?)?
        }
    };
    Ok(workspace.table_schema(table).await?)
}
