//! Writes a schema as Databricks SQL, with every name quoted.

use super::{Column, DataType, Schema, TableName, quote_identifier};

/// Where a type's SQL says `NOT NULL` of a struct's field.
#[derive(Clone, Copy, PartialEq)]
enum NotNull {
    Everywhere,
    /// Delta refuses the constraint inside an array or a map.
    OutsideCollections,
    Nowhere,
}

impl Schema {
    pub fn create_table_sql(&self, table: &TableName) -> String {
        let columns: Vec<String> =
            self.columns.iter().map(|column| column.sql(" ", NotNull::OutsideCollections)).collect();
        format!("CREATE TABLE IF NOT EXISTS {} (\n  {}\n) USING DELTA", table.quoted(), columns.join(",\n  "))
    }
}

impl Column {
    fn sql(&self, separator: &str, not_null: NotNull) -> String {
        let constraint = if self.required && not_null != NotNull::Nowhere { " NOT NULL" } else { "" };
        format!(
            "{}{separator}{}{constraint}",
            quote_identifier(&self.name),
            self.data_type.sql_with(not_null)
        )
    }
}

impl DataType {
    pub fn sql(&self) -> String {
        self.sql_with(NotNull::Everywhere)
    }

    fn sql_with(&self, not_null: NotNull) -> String {
        let in_collection = if not_null == NotNull::Everywhere { not_null } else { NotNull::Nowhere };
        let part = |part: &Column| part.data_type.sql_with(in_collection);
        match self {
            DataType::Byte => "TINYINT".to_owned(),
            DataType::Short => "SMALLINT".to_owned(),
            DataType::Long => "BIGINT".to_owned(),
            DataType::Struct(fields) => {
                let fields: Vec<String> = fields.iter().map(|field| field.sql(": ", not_null)).collect();
                format!("STRUCT<{}>", fields.join(", "))
            }
            DataType::Array(element) => format!("ARRAY<{}>", part(element)),
            DataType::Map { key, value } => format!("MAP<{}, {}>", part(key), part(value)),
            other => other.name().to_uppercase(),
        }
    }
}
