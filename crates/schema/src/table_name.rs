//! A table's three-part name, and the quoting that keeps names from being read as SQL.

use std::fmt;
use std::str::FromStr;

use zerobus_feeder_base::text::excerpt;

const MAX_PART: usize = 255;

/// `catalog.schema.table`. Each part is ASCII letters, digits, `_` and `-`, so it is safe in a URL or a header.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableName {
    catalog: String,
    schema: String,
    table: String,
}

impl TableName {
    pub fn catalog(&self) -> &str {
        &self.catalog
    }

    pub fn schema(&self) -> &str {
        &self.schema
    }

    pub fn table(&self) -> &str {
        &self.table
    }

    /// The name as SQL needs it.
    pub fn quoted(&self) -> String {
        [&self.catalog, &self.schema, &self.table].map(|part| quote_identifier(part)).join(".")
    }

    pub(super) fn with_suffix(&self, suffix: &str) -> TableName {
        TableName { table: format!("{}{suffix}", self.table), ..self.clone() }
    }
}

/// `catalog.schema`, in which a scenario's tables lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Namespace(TableName);

impl Namespace {
    /// `name` must be fit to be a part of a table's name.
    pub fn table(&self, name: &str) -> TableName {
        TableName { table: name.to_owned(), ..self.0.clone() }
    }
}

impl FromStr for Namespace {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let expected =
            |_| format!("expected catalog.schema, such as main.demo, not \"{}\"", excerpt(text, 80));
        format!("{text}.table").parse().map(Self).map_err(expected)
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.0.catalog, self.0.schema)
    }
}

pub fn quote_identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

impl FromStr for TableName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shown = excerpt(text, 80);
        let parts: Vec<&str> = text.split('.').map(|part| unquoted(part.trim())).collect();
        let [catalog, schema, table] = parts[..] else {
            return Err(format!(
                "\"{shown}\" is not a table name of three parts: write catalog.schema.table"
            ));
        };
        for part in parts {
            if part.is_empty() || part.len() > MAX_PART {
                return Err(format!(
                    "each part of the table name \"{shown}\" must have 1 to {MAX_PART} characters"
                ));
            }
            if let Some(odd) = part.chars().find(|c| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-')) {
                return Err(format!(
                    "the table name \"{shown}\" holds {odd:?}: use only ASCII letters, digits, _ and -"
                ));
            }
        }
        Ok(TableName { catalog: catalog.into(), schema: schema.into(), table: table.into() })
    }
}

fn unquoted(part: &str) -> &str {
    part.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')).unwrap_or(part)
}

impl fmt::Display for TableName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.catalog, self.schema, self.table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn back_quotes_and_spaces_around_parts_are_dropped() {
        let name: TableName = " `my-cat`.default.`Events` ".parse().unwrap();
        assert_eq!(name.to_string(), "my-cat.default.Events");
        assert_eq!(name.quoted(), "`my-cat`.`default`.`Events`");
    }

    #[test]
    fn a_name_that_could_change_a_statement_or_a_url_is_refused() {
        for name in ["a.b", "a.b.c.d", "a..c", "a.b.c`; DROP", "a.b.c/d", "a.b.c\r\nd", "a.b.größe", "a.b.`"]
        {
            assert!(name.parse::<TableName>().is_err(), "{name}");
        }
    }
}
