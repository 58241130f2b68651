//! The `schema` command.

use std::io::{self, Write};

use anyhow::{Context, Result};

use super::{Exit, warn};
use crate::config::{Draft, Flags, Key, PresetName, Purpose, expand_help};
use crate::net::Network;
use crate::problems::Problems;
use crate::run::{Dataset, FeedPlan};
use crate::schema::Schema;

const SQL_HELP: &str = "The CREATE TABLE for --table-name, or for each table of a scenario; with --transport {telemetry transports}, those of the three tables";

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
    /// The same as YAML; for a scenario's --preset, a file to edit and pass to --config
    Yaml,
    #[value(help = expand_help(SQL_HELP))]
    Sql,
}

pub async fn run(args: Args) -> Result<Exit> {
    let draft = Draft::gather(&args.flags);
    draft.warnings.iter().for_each(warn);
    let feeds = draft.preview(Purpose::Generate)?.feeds;
    let text = match (args.form, draft.settings.preset.and_then(PresetName::scenario), &feeds[..]) {
        (Form::Sql, ..) => create_statements(&draft, &feeds).await?,
        (Form::Yaml, Some(preset), _) => preset.yaml.to_owned(),
        (form, _, [feed]) => match (form, with_columns(&draft, &feed.dataset).await?) {
            (Form::Yaml, Dataset::Table { schema, .. }) => schema.to_yaml()?,
            (_, Dataset::Table { schema, .. }) => schema.to_json(),
            _ => Err(Problems::one("OTLP's tables are fixed; print them with --as sql"))?,
        },
        (_, preset, _) => {
            let to_edit = match preset {
                Some(_) => "--as yaml for a file to edit and pass to --config",
                None => "edit the --config file itself",
            };
            let problem = format!("a schema file holds one table, and there are {}", feeds.len());
            Err(Problems::one(format!("{problem}; use --as sql for their CREATE TABLEs, or {to_edit}")))?
        }
    };
    io::stdout().write_all(text.as_bytes()).context("could not write to stdout")?;
    Ok(Exit::Success)
}

async fn create_statements(draft: &Draft, feeds: &[FeedPlan]) -> Result<String> {
    let name = if draft.has_tables() { Key::Namespace } else { Key::TableName };
    let is_named = draft.settings.has(name) || (draft.has_tables() && !draft.needs_namespace());
    if !is_named && !draft.settings.local {
        return Err(Problems::one(format!("--as sql needs {name}")).into());
    }
    let mut statements = Vec::new();
    for feed in feeds {
        statements.extend(with_columns(draft, &feed.dataset).await?.create_statements());
    }
    Ok(statements.join(";\n\n") + ";\n")
}

/// The dataset with the columns that the settings name, or else the target table's own, or else its input's.
pub(super) async fn with_columns(draft: &Draft, dataset: &Dataset) -> Result<Dataset<Schema>> {
    let dataset = match dataset.if_known() {
        Some(known) => known,
        None => match table_columns(draft, dataset).await? {
            Some(columns) => dataset.fitted_to(Ok(columns))?,
            None => dataset.for_new_table().await?.context("nothing gives the columns")?,
        },
    };
    dataset.warnings().iter().for_each(warn);
    Ok(dataset)
}

/// The target table's columns; `None` if there is no such table, and an input can give them instead.
async fn table_columns(draft: &Draft, dataset: &Dataset) -> Result<Option<Schema>> {
    let (settings, table, has_input) = (&draft.settings, dataset.name(), dataset.input().is_some());
    let is_named = draft.has_tables() || settings.has(Key::TableName);
    let has_workspace = !draft.has_default_profile()
        && [Key::WorkspaceUrl, Key::Profile, Key::Endpoint].into_iter().any(|key| settings.has(key));
    if has_input && (settings.local || !is_named || !has_workspace) {
        return Ok(None);
    }
    let context = || format!("without --schema-file or --preset the schema is read from {table}");
    let mut access = draft.access().with_context(context)?;
    // A feed would read it as the feeding identity.
    access.profile.take_if(|_| access.credentials.is_some());
    let workspace = access.workspace(&Network::from_environment())?;
    if has_input && !workspace.has_table(table).await? {
        return Ok(None);
    }
    Ok(Some(workspace.table_definition(table).await?.schema?))
}
