//! Spark's JSON for types, as in `df.schema.json()` and in Unity Catalog's replies, read and written.

use serde_json::{Value, json};

use super::declared::{Declared, DeclaredType, Table, not_taken};
use super::{Column, DataType, ddl, path_of};

/// Where Spark keeps the declared type of a column that it stores as a plain string.
const DECLARED_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";

pub fn is_schema(document: &Value) -> bool {
    document["type"] == "struct" && document["fields"].is_array()
}

/// Reads a `StructType`.
pub fn table(document: &Value) -> Table {
    let mut columns = fields(document);
    for column in &mut columns {
        if let Err(reason) = &mut column.data_type {
            *reason = format!("column `{}`: {reason}", path_of("", &column.name));
        }
    }
    Table { columns, ..Table::default() }
}

fn fields(owner: &Value) -> Vec<Declared> {
    let declared = |field: &Value| Declared {
        comment: field["metadata"]["comment"].as_str().unwrap_or_default().to_owned(),
        is_computed: is_computed(field),
        ..Declared::new(
            field["name"].as_str().unwrap_or_default(),
            field_type(field),
            field["nullable"] == false,
        )
    };
    owner["fields"].as_array().into_iter().flatten().map(declared).collect()
}

/// Whether a field in Spark's JSON is a generated or identity column.
pub fn is_computed(field: &Value) -> bool {
    let is_mark = |key: &String| key == "delta.generationExpression" || key.starts_with("delta.identity.");
    field["metadata"].as_object().is_some_and(|metadata| metadata.keys().any(is_mark))
}

pub fn field_type(field: &Value) -> DeclaredType {
    let mut data_type = spark_type(&field["type"])?;
    if let Some(declared) = field["metadata"][DECLARED_TYPE].as_str() {
        take_widths(&mut data_type, declared);
    }
    Ok(data_type)
}

pub fn spark_type(spark: &Value) -> DeclaredType {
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
        (_, Some("struct")) => Declared::as_struct(&fields(spark)),
        (_, Some(name)) => named(name),
        (None, None) => Err("its type is missing".to_owned()),
    }
}

/// Takes the lengths of VARCHAR and CHAR from the same type in SQL, since Spark's JSON may leave them out.
pub fn take_widths(data_type: &mut DataType, sql: &str) {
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

pub fn spark_field(column: &Column) -> Value {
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
