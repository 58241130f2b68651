//! Writes a schema as Databricks SQL, with every name quoted.

use super::{Column, DataType, Schema, TableName, quote_identifier};

impl Schema {
    pub fn create_table_sql(&self, table: &TableName) -> String {
        let columns: Vec<String> = self.columns.iter().map(|column| column.sql(" ")).collect();
        format!("CREATE TABLE IF NOT EXISTS {} (\n  {}\n) USING DELTA", table.quoted(), columns.join(",\n  "))
    }
}

impl Column {
    fn sql(&self, separator: &str) -> String {
        let constraint = if self.required { " NOT NULL" } else { "" };
        format!("{}{separator}{}{constraint}", quote_identifier(&self.name), self.data_type.sql())
    }
}

impl DataType {
    pub fn sql(&self) -> String {
        match self {
            DataType::Byte => "TINYINT".to_owned(),
            DataType::Short => "SMALLINT".to_owned(),
            DataType::Long => "BIGINT".to_owned(),
            DataType::Struct(fields) => {
                format!(
                    "STRUCT<{}>",
                    fields.iter().map(|field| field.sql(": ")).collect::<Vec<_>>().join(", ")
                )
            }
            DataType::Array(element) => format!("ARRAY<{}>", element.data_type.sql()),
            DataType::Map { key, value } => {
                format!("MAP<{}, {}>", key.data_type.sql(), value.data_type.sql())
            }
            other => other.name().to_uppercase(),
        }
    }
}
