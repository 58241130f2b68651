//! The protobuf descriptor and the Arrow schema that the service expects, from the SDK's own mapping.

use std::collections::{HashMap, HashSet};

use databricks_zerobus_ingest_sdk::schema::{
    SchemaError, UcColumn, arrow_schema_from_uc_columns, descriptor_from_uc_columns,
};
use prost_types::DescriptorProto;
use zerobus_feeder_schema::{Column, DataType, Schema};

/// A schema that protobuf, Arrow or Avro cannot carry. JSON carries any.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    #[error(
        "column {path} is {shape}, which Zerobus does not take as protobuf or Arrow; \
         use --transport grpc-json or --transport rest"
    )]
    Shape { path: String, shape: &'static str },
    #[error(
        "column {path} is a map with {keys} keys, and Avro has only string keys; \
         make them strings, or use --transport grpc-json or --transport rest"
    )]
    AvroKeys { path: String, keys: String },
    #[error("the Zerobus SDK refuses this schema ({0}); use --transport grpc-json or --transport rest")]
    Refused(SchemaError),
}

pub fn descriptor(schema: &Schema) -> Result<DescriptorProto, Unsupported> {
    let mut message =
        descriptor_from_uc_columns(&sdk_columns(schema)?, "Row").map_err(Unsupported::Refused)?;
    rename_clashing_types(&mut message);
    Ok(message)
}

pub fn arrow(schema: &Schema) -> Result<arrow_schema::Schema, Unsupported> {
    arrow_schema_from_uc_columns(&sdk_columns(schema)?).map_err(Unsupported::Refused)
}

fn sdk_columns(schema: &Schema) -> Result<Vec<UcColumn>, Unsupported> {
    schema.columns.iter().try_for_each(|column| check_shape(&column.data_type, &column.name))?;
    Ok(serde_json::from_value(schema.unity_catalog_columns()).expect("the SDK reads Unity Catalog's columns"))
}

/// Refuses the nestings that the SDK refuses, and unlike the SDK says where they are.
fn check_shape(data_type: &DataType, path: &str) -> Result<(), Unsupported> {
    let refuse = |shape| Err(Unsupported::Shape { path: path.to_owned(), shape });
    let check = |column: &Column| check_shape(&column.data_type, &format!("{path}.{}", column.name));
    let is_collection =
        |column: &Column| matches!(column.data_type, DataType::Array(_) | DataType::Map { .. });
    match data_type {
        DataType::Struct(fields) => fields.iter().try_for_each(check),
        DataType::Array(element) if is_collection(element) => refuse("an array of arrays or maps"),
        DataType::Array(element) => check(element),
        DataType::Map { value, .. } if is_collection(value) => refuse("a map of arrays or maps"),
        DataType::Map { key, value } => match key.data_type {
            DataType::Float | DataType::Double | DataType::Binary => {
                refuse("a map with FLOAT, DOUBLE or BINARY keys")
            }
            _ => check(value),
        },
        _ => Ok(()),
    }
}

/// Renames each nested type that has a field's name. The SDK names a struct's message after its column, and
/// fields and nested types share a namespace, so a column such as `Address` would clash with its own type.
fn rename_clashing_types(message: &mut DescriptorProto) {
    let fields: HashSet<String> = message.field.iter().map(|field| field.name().to_owned()).collect();
    let mut renamed = HashMap::new();
    for nested in &mut message.nested_type {
        rename_clashing_types(nested);
        let mut name = nested.name().to_owned();
        // The SDK's type names hold no underscore, so the new name cannot be another type's.
        while fields.contains(&name) {
            name.push('_');
        }
        renamed.insert(nested.name.replace(name.clone()), name);
    }
    // A map's entry refers to the type of its value, which is declared beside it.
    let entries = message.nested_type.iter_mut().filter(|nested| nested.options.is_some());
    for field in message.field.iter_mut().chain(entries.flat_map(|entry| &mut entry.field)) {
        if let Some(name) = renamed.get(&field.type_name) {
            field.type_name = Some(name.clone());
        }
    }
}
