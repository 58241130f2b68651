//! A schema as it was written, before it is resolved. A scenario reads all of its tables before it resolves any.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use zerobus_feeder_base::problems::Problems;

use super::{Schema, Surroundings, json};

#[derive(Clone, Debug)]
pub enum Document {
    /// The content of a schema file.
    Written(Value),
    /// A preset, or a table's definition.
    Resolved(Box<Schema>),
}

impl From<Schema> for Document {
    fn from(schema: Schema) -> Self {
        Self::Resolved(Box::new(schema))
    }
}

impl Document {
    /// The names of the tables that its columns refer to, in lower case.
    pub fn referenced_tables(&self) -> BTreeSet<String> {
        let mut tables = BTreeSet::new();
        self.each_text(&mut |key, text| {
            let table = text.split_once('.').filter(|_| key == "references");
            tables.extend(table.map(|(table, _)| table.trim().to_ascii_lowercase()));
        });
        tables
    }

    /// Adds the words by which its options may name other columns.
    pub fn add_words(&self, words: &mut BTreeSet<String>) {
        self.each_text(&mut |key, text| {
            if matches!(key, "expr" | "references" | "column" | "where") {
                let split = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
                words.extend(split.chain([text]).map(str::to_ascii_lowercase));
            }
        });
    }

    fn each_text(&self, visit: &mut dyn FnMut(&str, &str)) {
        fn walk(key: &str, value: &Value, visit: &mut dyn FnMut(&str, &str)) {
            match value {
                Value::String(text) => visit(key, text),
                Value::Array(items) => items.iter().for_each(|item| walk("", item, visit)),
                Value::Object(entries) => entries.iter().for_each(|(key, value)| walk(key, value, visit)),
                _ => {}
            }
        }
        if let Self::Written(value) = self {
            walk("", value, visit);
        }
    }

    pub fn resolve(self, mut surroundings: Surroundings) -> Result<Schema, Problems> {
        self.add_words(Arc::make_mut(&mut surroundings.words));
        match self {
            Self::Written(value) => json::read(value, surroundings),
            Self::Resolved(schema) if surroundings == schema.surroundings => Ok(*schema),
            Self::Resolved(schema) => {
                let warnings = schema.warnings.clone();
                Ok(Schema { warnings, ..Schema { surroundings, ..*schema }.resolve(Problems::default())? })
            }
        }
    }
}
