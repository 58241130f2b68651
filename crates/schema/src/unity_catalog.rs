//! A table as the Unity Catalog API describes it, read and written.

use serde::Deserialize;
use serde_json::{Value, json};
use zerobus_feeder_base::problems::Problems;

use super::constraints::{Constraints, Key, check_in_property};
use super::declared::{Declared, Table, not_taken};
use super::spark::{field_type, is_computed, spark_field, spark_type, take_widths};
use super::{DataType, Schema, TableName, ddl, path_of};

#[derive(Default, Deserialize)]
#[serde(default)]
struct TableReply {
    name: Option<String>,
    columns: Vec<TableColumn>,
    table_constraints: Value,
    properties: Value,
}

#[derive(Deserialize)]
struct TableColumn {
    name: String,
    position: Option<i64>,
    nullable: Option<bool>,
    type_json: Option<String>,
    type_text: Option<String>,
    type_name: Option<String>,
    partition_index: Option<i64>,
    comment: Option<String>,
}

pub(super) fn is_table(document: &Value) -> bool {
    ["type_json", "type_text", "type_name"].iter().any(|key| document["columns"][0].get(key).is_some())
}

impl Schema {
    /// Reads the reply to `GET /api/2.1/unity-catalog/tables/NAME`, and picks plausible values for it.
    pub fn from_unity_catalog(reply: &str) -> Result<Schema, Problems> {
        let mut table: TableReply = serde_json::from_str(reply)
            .map_err(|error| Problems::one(format_args!("not a Unity Catalog table: {error}")))?;
        table.columns.sort_by_key(|column| column.position);
        let mut problems = Problems::default();
        let columns = table.columns.iter().filter_map(|column| {
            column.declared().map_err(|problem| problems.push_at(&path_of("", &column.name), problem)).ok()
        });
        let (columns, constraints) = (columns.collect(), table.constraints());
        let name = table.name.unwrap_or_default();
        Table { name, columns, constraints, problems, ..Table::default() }.into_schema()
    }

    /// The `columns` of [`Schema::to_unity_catalog`].
    pub fn unity_catalog_columns(&self) -> Value {
        let columns = self.columns.iter().enumerate().map(|(position, column)| {
            let type_name = match &column.data_type {
                DataType::Decimal { .. } => "DECIMAL".to_owned(),
                DataType::String(_) => "STRING".to_owned(),
                other => other.name().to_uppercase(),
            };
            json!({
                "name": column.name,
                "position": position,
                "nullable": !column.required,
                "type_name": type_name,
                "type_text": column.data_type.sql().to_lowercase(),
                "type_json": spark_field(column).to_string(),
            })
        });
        columns.collect()
    }

    /// The reply that Unity Catalog would give for a table of these columns.
    pub fn to_unity_catalog(&self, table: &TableName) -> Value {
        json!({
            "name": table.table(),
            "catalog_name": table.catalog(),
            "schema_name": table.schema(),
            "full_name": table.to_string(),
            "table_type": "MANAGED",
            "data_source_format": "DELTA",
            "columns": self.unity_catalog_columns(),
        })
    }
}

impl TableReply {
    fn constraints(&self) -> Constraints {
        let keys = self.table_constraints.as_array().into_iter().flatten().filter_map(|constraint| {
            let columns = Vec::deserialize(&constraint["primary_key_constraint"]["child_columns"]).ok()?;
            Some(Key { name: String::new(), columns, is_primary: true })
        });
        let properties = self.properties.as_object().into_iter().flatten();
        let checks =
            properties.filter_map(|(key, sql)| Some(ddl::check(check_in_property(key)?, sql.as_str()?)));
        Constraints { keys: keys.collect(), checks: checks.collect() }
    }
}

impl TableColumn {
    fn declared(&self) -> Result<Declared, String> {
        let spark = match self.type_json.as_deref().map(str::trim) {
            None | Some("" | "{}") => Value::Null,
            Some(text) => {
                serde_json::from_str(text).map_err(|error| format!("`type_json` is not valid: {error}"))?
            }
        };
        let text = [&self.type_text, &self.type_name].into_iter().flatten().find(|text| !text.is_empty());
        let path = path_of("", &self.name);
        let in_column = |reason| format!("column `{path}`: {reason}");
        let mut data_type = match (&spark, text) {
            (Value::Null, Some(text)) => ddl::data_type(text)?.map_err(|_| not_taken(text)),
            (field, _) if field.get("name").is_some() => field_type(field),
            (bare, _) => spark_type(bare),
        };
        if let (Ok(data_type), Some(text)) = (&mut data_type, text) {
            take_widths(data_type, text);
        }
        Ok(Declared {
            comment: self.comment.clone().unwrap_or_default(),
            is_computed: is_computed(&spark),
            is_partition: self.partition_index.is_some_and(|index| index >= 0),
            ..Declared::new(&self.name, data_type.map_err(in_column), self.nullable == Some(false))
        })
    }
}
