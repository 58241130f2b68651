//! What is sent: the transport, the table, its rows and their rate.

use anyhow::Result;
use clap::ValueEnum;

use super::Wizard;
use crate::config::Key;
use crate::config::plan::LOCAL_TABLE;
use crate::databricks::FailureKind;
use crate::problems::Problems;
use crate::prompt;
use crate::schema::{self, Preset, Schema, TableName, otel::Signal};
use crate::transport::TransportKind;
use crate::units::{parse, show};

pub(super) enum Table {
    Found(Schema),
    Missing,
    /// The workspace would not say. The feed will find out.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    OwnColumns,
    Preset(Preset),
    File,
}

impl Wizard<'_> {
    pub(super) async fn choose_transport(&mut self) -> Result<()> {
        if !self.asks_all
            && (self.draft.settings.has(Key::Transport) || self.draft.settings.has(Key::GrpcFormat))
        {
            return Ok(());
        }
        let menu = TransportKind::ALL.map(|kind| {
            let explanation = match kind {
                TransportKind::GrpcJson => "JSON rows on a gRPC stream",
                TransportKind::GrpcProto => "protobuf rows on a gRPC stream; smaller",
                TransportKind::Arrow => "Arrow Flight batches; the fastest",
                TransportKind::Rest => "JSON rows in HTTPS requests",
                TransportKind::Otlp => "OpenTelemetry spans, logs and metrics, in three tables",
            };
            (kind.name(), explanation)
        });
        let settings = &mut self.draft.settings;
        let default = TransportKind::ALL.iter().position(|kind| *kind == settings.transport_kind());
        let chosen = prompt::choose("Transport", menu, default.unwrap_or_default()).await?;
        settings.grpc_format = None;
        settings.set(Key::Transport, menu[chosen].0)
    }

    pub(super) async fn choose_table_and_data(&mut self) -> Result<()> {
        let mut asks_name = self.wants(Key::TableName);
        let table = loop {
            if asks_name {
                let question = if self.is_otlp() { "Prefix of the tables" } else { "Table" };
                self.ask(Key::TableName, question, Some(LOCAL_TABLE)).await?;
            }
            let Some(name) = self.draft.settings.table_name.clone() else { return Ok(()) };
            let name = if self.is_otlp() { Signal::Spans.table(&name) } else { name };
            let table = self.look_up(&name).await?;
            if !matches!(table, Table::Missing) || self.agree_to_create().await? {
                break table;
            }
            asks_name = true;
        };
        self.choose_data(&table).await
    }

    async fn look_up(&self, name: &TableName) -> Result<Table> {
        let workspace = self.workspace()?;
        super::sign_in(&workspace).await?;
        Ok(match workspace.table_schema(name).await {
            Ok(schema) => Table::Found(schema),
            Err(failure) if failure.kind == FailureKind::NotFound => Table::Missing,
            Err(failure) => {
                prompt::remark(format_args!("Its columns cannot be read: {}", failure.cause));
                Table::Unknown
            }
        })
    }

    async fn agree_to_create(&mut self) -> Result<bool> {
        if !self.has_profile() {
            prompt::refuse("This service principal sees no such table, and creating one takes a profile.");
            return prompt::confirm("Go on, and get the SQL that creates it?", false).await;
        }
        let question = if self.is_otlp() {
            "Those tables do not exist. Create them?"
        } else {
            "It does not exist. Create it?"
        };
        let settings = &mut self.draft.settings;
        settings.create_table = settings.create_table || prompt::confirm(question, true).await?;
        Ok(settings.create_table)
    }

    pub(super) async fn choose_data(&mut self, table: &Table) -> Result<()> {
        if self.is_otlp() || !self.wants(Key::SchemaFile) {
            return Ok(());
        }
        let has_columns = !matches!(table, Table::Missing) && !self.draft.settings.create_table;
        let fitting = Preset::value_variants().iter().filter(|preset| table.takes(&preset.schema()).is_ok());
        let sources: Vec<Source> = (has_columns.then_some(Source::OwnColumns).into_iter())
            .chain(fitting.map(|preset| Source::Preset(*preset)))
            .chain([Source::File])
            .collect();

        let settings = &mut self.draft.settings;
        let last =
            settings.preset.map(Source::Preset).or(settings.schema_file.as_ref().map(|_| Source::File));
        let default = sources.iter().position(|source| Some(*source) == last).unwrap_or_default();
        let menu = sources.iter().map(|source| source.describe(table));
        let source = sources[prompt::choose("Rows", menu, default).await?];
        let last_file = settings.texts(Key::SchemaFile).pop();
        settings.clear(&[Key::SchemaFile, Key::Preset]);
        match source {
            Source::OwnColumns => self.draft.memory.confirmed_table = settings.table_name.clone(),
            Source::Preset(preset) => settings.preset = Some(preset),
            Source::File => {
                let usable = |text: &str| {
                    let path = parse::path(text)?;
                    table.takes(&schema::load(&path, settings.table_name.as_ref())?)?;
                    anyhow::Ok(path)
                };
                settings.schema_file = Some(prompt::text("Schema file", last_file, usable).await?);
            }
        }
        Ok(())
    }

    pub(super) async fn ask_rate(&mut self) -> Result<()> {
        if self.wants(Key::Eps) && !self.draft.settings.has(Key::Stages) {
            self.ask(Key::Eps, "Rows a second", Some("10")).await?;
        }
        Ok(())
    }

    fn is_otlp(&self) -> bool {
        self.draft.settings.transport_kind() == TransportKind::Otlp
    }
}

impl Table {
    fn takes(&self, schema: &Schema) -> Result<(), Problems> {
        let Self::Found(columns) = self else { return Ok(()) };
        schema.fit_to(columns).map(drop)
    }
}

impl Source {
    fn describe(self, table: &Table) -> (String, String) {
        match (self, table) {
            (Self::OwnColumns, Table::Found(schema)) => {
                let columns = show::counted(schema.columns.len() as u64, "column");
                ("The table's own".into(), format!("Made-up values for its {columns}"))
            }
            (Self::OwnColumns, _) => ("The table's own".into(), "Made-up values for its columns".into()),
            (Self::Preset(preset), _) => {
                let value = preset.to_possible_value().unwrap_or_default();
                (value.get_name().into(), value.get_help().map(ToString::to_string).unwrap_or_default())
            }
            (Self::File, _) => ("A file".into(), "Columns as JSON, or a CREATE TABLE".into()),
        }
    }
}
