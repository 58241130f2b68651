//! A table as the Unity Catalog API describes it, read and written.

use serde::Deserialize;
use serde_json::{Value, json};

use super::declared::{Declared, DeclaredType, not_taken};
use super::{Column, DataType, Schema, TableName, ddl, path_of};
use crate::problems::Problems;

/// Where Spark keeps the declared type of a column that it stores as a plain string.
const DECLARED_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";

#[derive(Deserialize)]
struct TableReply {
    #[serde(default)]
    columns: Vec<TableColumn>,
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
            column.declared().map_err(|problem| problems.add(&path_of("", &column.name), problem)).ok()
        });
        Schema::from_declared(&columns.collect::<Vec<_>>(), Vec::new(), problems)
    }

    /// The `columns` of [`Schema::to_unity_catalog`].
    pub(crate) fn unity_catalog_columns(&self) -> Value {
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

/// Whether a field in Spark's JSON is a generated or identity column.
pub(super) fn is_computed(field: &Value) -> bool {
    let is_mark = |key: &String| key == "delta.generationExpression" || key.starts_with("delta.identity.");
    field["metadata"].as_object().is_some_and(|metadata| metadata.keys().any(is_mark))
}

fn field_type(field: &Value) -> DeclaredType {
    let mut data_type = spark_type(&field["type"])?;
    if let Some(declared) = field["metadata"][DECLARED_TYPE].as_str() {
        take_widths(&mut data_type, declared);
    }
    Ok(data_type)
}

fn spark_type(spark: &Value) -> DeclaredType {
    let required = |key| spark[key] == false;
    let named = |name| DataType::parse(name).map_err(|_| not_taken(name));
    match (spark.as_str(), spark["type"].as_str()) {
        (Some(collated), _) if collated.starts_with("string ") => DataType::parse("string"),
        (Some(name), _) => named(name),
        (_, Some("array")) => {
            Ok(DataType::array(spark_type(&spark["elementType"])?, required("containsNull")))
        }
        (_, Some("map")) => {
            let (key, value) = (spark_type(&spark["keyType"])?, spark_type(&spark["valueType"])?);
            Ok(DataType::map(key, value, required("valueContainsNull")))
        }
        (_, Some("struct")) => {
            let fields = spark["fields"].as_array().into_iter().flatten().map(|field| {
                let name = field["name"].as_str().unwrap_or_default();
                Ok(Column::unresolved(name, field_type(field)?, field["nullable"] == false))
            });
            fields.collect::<Result<_, _>>().map(DataType::Struct)
        }
        (_, Some(name)) => named(name),
        (None, None) => Err("its type is missing".to_owned()),
    }
}

/// Takes the lengths of VARCHAR and CHAR from the same type in SQL, since Spark's JSON may leave them out.
fn take_widths(data_type: &mut DataType, sql: &str) {
    fn copy(to: &mut DataType, from: &DataType) {
        match (to, from) {
            (DataType::String(to), DataType::String(from)) if from.limit().is_some() => *to = *from,
            (DataType::Array(to), DataType::Array(from)) => copy(&mut to.data_type, &from.data_type),
            (DataType::Map { key, value }, DataType::Map { key: from_key, value: from_value }) => {
                copy(&mut key.data_type, &from_key.data_type);
                copy(&mut value.data_type, &from_value.data_type);
            }
            (DataType::Struct(to), DataType::Struct(from)) => {
                to.iter_mut().zip(from).for_each(|(to, from)| copy(&mut to.data_type, &from.data_type));
            }
            _ => {}
        }
    }
    if let Ok(Ok(declared)) = ddl::data_type(sql) {
        copy(data_type, &declared);
    }
}

fn spark_field(column: &Column) -> Value {
    json!({"name": column.name, "type": to_spark(&column.data_type), "nullable": !column.required, "metadata": {}})
}

/// A type in Spark's JSON. The lengths of strings are left to `type_text`: the SDK reads no `varchar(n)` here.
fn to_spark(data_type: &DataType) -> Value {
    match data_type {
        DataType::Int => "integer".into(),
        DataType::String(_) => "string".into(),
        DataType::Struct(fields) => {
            json!({"type": "struct", "fields": fields.iter().map(spark_field).collect::<Value>()})
        }
        DataType::Array(element) => {
            json!({"type": "array", "elementType": to_spark(&element.data_type), "containsNull": !element.required})
        }
        DataType::Map { key, value } => json!({
            "type": "map",
            "keyType": to_spark(&key.data_type),
            "valueType": to_spark(&value.data_type),
            "valueContainsNull": !value.required,
        }),
        other => other.name().into(),
    }
}
