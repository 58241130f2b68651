//! Which table the rows go to, and whether to create it.

use anyhow::Result;

use super::{Answer, Question, Wizard};
use crate::config::Key;
use crate::net::FailureKind;
use crate::problems::Problems;
use crate::prompt;
use crate::run::Dataset;
use crate::schema::{Schema, TableName, table_name_warning};

const SUGGESTED_TABLE: &str = "zerobus_feeder_events";

/// What the workspace says about the table.
#[derive(Clone, Default)]
#[expect(clippy::large_enum_variant, reason = "there is only one")]
pub enum TableLookup {
    Found(Schema),
    #[default]
    Missing,
    /// The workspace would not say. The feed will find out.
    Unknown,
}

impl TableLookup {
    /// Checks that the schema fits the table, if its columns are known.
    pub fn takes(&self, schema: &Schema) -> Result<(), Problems> {
        let Self::Found(columns) = self else { return Ok(()) };
        schema.fit_to(columns).map(drop)
    }
}

impl Wizard<'_> {
    /// Offers the workspace's catalogs. With only one there is nothing to choose.
    pub async fn choose_catalog(&mut self) -> Result<Question> {
        let known = self.draft.settings.table_name.as_ref().map(|table| table.catalog().to_owned());
        if known.is_some() {
            self.facts.catalog = known;
            return Ok(Question::Table);
        }
        let catalogs = self.workspace()?.catalogs().await.unwrap_or_default();
        let mut chosen = 0;
        if catalogs.len() > 1 {
            let named = catalogs.iter().map(|name| (name.as_str(), ""));
            let menu: Vec<_> = named.chain([("Another", "type the table's full name")]).collect();
            chosen = self.choose("Catalog", &menu, 0).await?;
        }
        self.facts.catalog = catalogs.into_iter().nth(chosen);
        Ok(Question::Table)
    }

    pub async fn ask_namespace(&mut self) -> Result<Question> {
        if self.draft.settings.local {
            return Ok(Question::Done);
        }
        if self.draft.needs_namespace() && self.wants(Key::Namespace) {
            self.ask(Key::Namespace, "Catalog and schema of the tables, such as main.demo").await?;
        }
        if self.has_profile() && !self.draft.settings.create_table {
            self.draft.settings.create_table =
                self.confirm("Create the tables that do not exist?", true).await?;
        }
        Ok(Question::Done)
    }

    pub async fn ask_table(&mut self) -> Result<Question> {
        if self.wants(Key::TableName) {
            let question =
                if self.draft.settings.sends_telemetry() { "Prefix of the tables" } else { "Table" };
            let catalog = self.facts.catalog.clone();
            let complete = |name: &str| full_name(name, catalog.as_deref());
            let suggestion = catalog.as_ref().map(|_| complete(SUGGESTED_TABLE));
            self.ask_rewritten(Key::TableName, question, suggestion, complete).await?;
            if let Some(Answer::Text(typed)) = &self.answer
                && complete(typed) != *typed
            {
                prompt::remark(format_args!("That is {}.", complete(typed)));
            }
        }
        let Some(name) = self.draft.settings.table_name.clone() else { return Ok(Question::Rows) };
        table_name_warning(&name).into_iter().for_each(remark_on_table);
        let first_table = match self.draft.settings.sends_telemetry() {
            true => Dataset::<()>::Telemetry { prefix: name }.tables().remove(0),
            false => name,
        };
        self.facts.table = self.look_up(&first_table).await?;
        Ok(if matches!(self.facts.table, TableLookup::Missing) { Question::Creation } else { Question::Rows })
    }

    async fn look_up(&self, name: &TableName) -> Result<TableLookup> {
        let definition = self.workspace()?.table_definition(name).await;
        definition.iter().flat_map(|definition| &definition.warnings).for_each(remark_on_table);
        Ok(match definition.and_then(|definition| definition.schema) {
            Ok(schema) => TableLookup::Found(schema),
            Err(failure) if failure.kind == FailureKind::NotFound => TableLookup::Missing,
            Err(failure) => {
                prompt::remark(format_args!("Its columns cannot be read: {}", failure.cause));
                TableLookup::Unknown
            }
        })
    }

    pub async fn agree_to_create(&mut self) -> Result<Question> {
        let (workspace, Some(table)) = (self.workspace()?, self.draft.settings.table_name.clone()) else {
            return Ok(Question::Table);
        };
        let lacks_catalog = workspace.has_catalog_of(&table).await == Ok(false);
        if lacks_catalog {
            prompt::remark(workspace.explain_missing_catalog(&table).await);
        }
        let agreed = if !self.has_profile() && !self.draft.settings.create_table {
            prompt::refuse("This service principal sees no such table, and creating one takes a profile.");
            self.confirm("Go on, and get the SQL that creates it?", false).await?
        } else if lacks_catalog {
            self.confirm(&format!("Create the catalog {}, and the table in it?", table.catalog()), false)
                .await?
        } else {
            let question = match self.draft.settings.sends_telemetry() {
                true => "Those tables do not exist. Create them?",
                false => "It does not exist. Create it?",
            };
            self.draft.settings.create_table || self.confirm(question, true).await?
        };
        if !agreed {
            return Ok(self.refuse_table());
        }
        self.draft.settings.create_table |= self.has_profile();
        self.facts.is_catalog_agreed = lacks_catalog;
        Ok(Question::Rows)
    }

    /// Drops the table's name and the agreement to create it, and returns the question that asks again.
    pub fn refuse_table(&mut self) -> Question {
        let before = self.history.iter().find(|answered| answered.question == Question::Table);
        if let Some(before) = before.map(|answered| &answered.draft.settings) {
            self.draft.settings.create_table = before.create_table;
        }
        self.draft.settings.table_name = None;
        self.facts.is_catalog_agreed = false;
        self.again(Question::Table);
        self.again(Question::Catalog)
    }
}

/// Completes `table` or `schema.table` with the chosen catalog.
fn full_name(typed: &str, catalog: Option<&str>) -> String {
    match (catalog, typed.matches('.').count()) {
        (Some(catalog), 0) => format!("{catalog}.default.{typed}"),
        (Some(catalog), 1) => format!("{catalog}.{typed}"),
        _ => typed.to_owned(),
    }
}

fn remark_on_table(warning: impl AsRef<str>) {
    prompt::remark(format_args!("Note that {}.", warning.as_ref()));
}
