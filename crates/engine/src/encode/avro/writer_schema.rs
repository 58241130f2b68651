//! The Avro schema that a stream announces. Avro has the same rule for names as a column, so those need no check.

use serde_json::{Value, json};
use zerobus_feeder_schema::{Column, DataType, Schema};

use crate::encode::wire_schema::Unsupported;

pub fn of(schema: &Schema) -> Result<String, Unsupported> {
    Ok(record(&schema.columns, "Row")?.to_string())
}

/// Each record needs a name of its own, and its path is one, such as `Row.address.geo`.
fn record(columns: &[Column], name: &str) -> Result<Value, Unsupported> {
    let field = |column: &Column| {
        let avro = avro_type(column, name)?;
        Ok(json!({"name": column.name, "type": if column.required { avro } else { json!(["null", avro]) }}))
    };
    let fields = columns.iter().map(field).collect::<Result<Value, _>>()?;
    // The last part of a full name must not be that of a type, as a column's may be.
    Ok(json!({"type": "record", "name": format!("{name}.Fields"), "fields": fields}))
}

/// An array or a map never holds a null, so its members are not unions.
fn avro_type(column: &Column, parent: &str) -> Result<Value, Unsupported> {
    let path = format!("{parent}.{}", column.name);
    let logical = |base: &str, name: &str| json!({"type": base, "logicalType": name});
    Ok(match &column.data_type {
        DataType::Boolean => "boolean".into(),
        DataType::Byte | DataType::Short | DataType::Int => "int".into(),
        DataType::Long => "long".into(),
        DataType::Float => "float".into(),
        DataType::Double => "double".into(),
        DataType::Decimal { precision, scale } => {
            json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
        }
        DataType::String(_) | DataType::Variant(_) => "string".into(),
        DataType::Binary => "bytes".into(),
        DataType::Date => logical("int", "date"),
        DataType::Timestamp => logical("long", "timestamp-micros"),
        DataType::TimestampNtz => logical("long", "local-timestamp-micros"),
        DataType::Struct(fields) => record(fields, &path)?,
        DataType::Array(element) => json!({"type": "array", "items": avro_type(element, &path)?}),
        DataType::Map { key, value } if matches!(key.data_type, DataType::String(_)) => {
            json!({"type": "map", "values": avro_type(value, &path)?})
        }
        DataType::Map { key, .. } => {
            let path = path["Row.".len()..].to_owned();
            return Err(Unsupported::AvroKeys { path, keys: key.data_type.name() });
        }
    })
}
