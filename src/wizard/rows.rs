//! What is sent: the transport and the rows.

use anyhow::Result;
use clap::ValueEnum;

use super::table::TableLookup;
use super::{Question, Wizard};
use crate::config::{Key, PresetName};
use crate::prompt;
use crate::run::Dataset;
use crate::schema::{self, Preset};
use crate::transport::TRANSPORTS;
use crate::units::{parse, show};

#[derive(Clone, Copy, PartialEq)]
enum RowsChoice {
    OwnColumns,
    Preset(Preset),
    File,
}

impl Wizard<'_> {
    pub async fn choose_transport(&mut self) -> Result<Question> {
        let settings = &self.draft.settings;
        let next = match (self.draft.has_tables(), settings.local) {
            (true, _) => Question::Namespace,
            (false, true) => Question::Rows,
            (false, false) => Question::Catalog,
        };
        if !self.asks_all && (settings.has(Key::Transport) || settings.has(Key::GrpcFormat)) {
            return Ok(next);
        }
        let menu: Vec<_> = TRANSPORTS.iter().map(|transport| (transport.name, transport.about)).collect();
        let default = TRANSPORTS.iter().position(|it| *it == settings.chosen_transport());
        let chosen = self.choose("Transport", &menu, default.unwrap_or_default()).await?;
        self.draft.settings.use_transport(TRANSPORTS[chosen]);
        Ok(next)
    }

    pub async fn choose_rows(&mut self) -> Result<Question> {
        let (settings, table) = (&self.draft.settings, &self.facts.table);
        if self.draft.gives_columns() && !settings.has(Key::SchemaFile) && !settings.has(Key::Preset) {
            return Ok(Question::Rate);
        }
        let is_new = matches!(table, TableLookup::Missing) || settings.create_table || settings.local;
        if is_new && settings.has(Key::InputFile) && !self.draft.gives_columns() {
            return Ok(Question::Rate);
        }
        let mismatch = match self.preview().and_then(|feed| feed.dataset.if_known()) {
            Some(Dataset::Table { schema, .. }) if !self.wants(Key::SchemaFile) => table.takes(&schema).err(),
            _ => None,
        };
        match mismatch {
            Some(problems) => {
                prompt::refuse(format_args!("The given schema does not fit the table: {problems}"))
            }
            None if self.draft.settings.sends_telemetry() || !self.wants(Key::SchemaFile) => {
                return Ok(Question::Rate);
            }
            None => {}
        }
        let has_columns = !matches!(table, TableLookup::Missing) && !settings.create_table;
        let fitting = Preset::value_variants().iter().filter(|preset| table.takes(&preset.schema()).is_ok());
        let sources: Vec<RowsChoice> = (has_columns.then_some(RowsChoice::OwnColumns).into_iter())
            .chain(fitting.map(|preset| RowsChoice::Preset(*preset)))
            .chain([RowsChoice::File])
            .collect();

        let last = settings
            .preset
            .and_then(PresetName::table)
            .map(RowsChoice::Preset)
            .or(settings.schema_file.as_ref().map(|_| RowsChoice::File));
        let default = sources.iter().position(|source| Some(*source) == last).unwrap_or_default();
        let menu: Vec<_> = sources.iter().map(|source| source.menu_entry(table)).collect();
        let source = sources[self.choose("Rows", &menu, default).await?];
        let settings = &mut self.draft.settings;
        settings.preset = None;
        match source {
            RowsChoice::File => return Ok(Question::SchemaFile),
            RowsChoice::OwnColumns => self.draft.last_run.confirmed_table = settings.table_name.clone(),
            RowsChoice::Preset(preset) => settings.preset = Some(PresetName::Table(preset)),
        }
        settings.schema_file = None;
        Ok(Question::Rate)
    }

    pub async fn ask_schema_file(&mut self) -> Result<Question> {
        let (name, table) = (self.draft.settings.table_name.clone(), self.facts.table.clone());
        let message = self.draft.settings.message.clone();
        let usable = async |text: &str| {
            let path = parse::path(text)?;
            table.takes(&schema::load(&path, name.as_ref(), message.as_deref())?)?;
            Ok(path)
        };
        let last = self.draft.settings.texts(Key::SchemaFile).pop();
        self.draft.settings.schema_file = Some(self.text("Schema file", last, usable).await?);
        Ok(Question::Rate)
    }
}

impl RowsChoice {
    fn menu_entry(self, table: &TableLookup) -> (String, String) {
        let own = |columns: &str| ("The table's own".into(), format!("Made-up values for its {columns}"));
        match (self, table) {
            (Self::OwnColumns, TableLookup::Found(it)) => {
                own(&show::counted(it.columns.len() as u64, "column"))
            }
            (Self::OwnColumns, _) => own("columns"),
            (Self::Preset(preset), _) => {
                let value = preset.to_possible_value().unwrap_or_default();
                (value.get_name().into(), value.get_help().map(ToString::to_string).unwrap_or_default())
            }
            (Self::File, _) => ("A file".into(), "Columns as JSON, or a CREATE TABLE".into()),
        }
    }
}
