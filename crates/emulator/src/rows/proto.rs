//! Checks a stream's protobuf descriptor against the table, and walks the rows that it describes.

use bytes::Bytes;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};
use prost_types::{DescriptorProto, FileDescriptorProto};
use zerobus_feeder_schema::{Column, DataType};

use super::scalar::{self, Scalar};
use super::{Checked, DecodedRows, FieldValues};
use crate::table::StoredTable;

pub fn descriptor(encoded: Bytes, table: &StoredTable) -> Result<MessageDescriptor, String> {
    let invalid = |error: &dyn std::error::Error| format!("invalid descriptor: {error}");
    let message = DescriptorProto::decode(encoded).map_err(|error| invalid(&error))?;
    let name = message.name().to_owned();
    let file = FileDescriptorProto {
        name: Some("row.proto".into()),
        message_type: vec![message],
        ..Default::default()
    };
    let mut pool = DescriptorPool::new();
    pool.add_file_descriptor_proto(file).map_err(|error| invalid(&error))?;
    let descriptor = pool.get_message_by_name(&name).ok_or("invalid descriptor: its message has no name")?;
    check_message(&descriptor, &table.schema.columns).map(|()| descriptor)
}

fn check_message(message: &MessageDescriptor, columns: &[Column]) -> Result<(), String> {
    let mut fields = FieldValues::new(columns, false);
    for field in message.fields() {
        fields.set(field.name(), |column, _| check_field(&field, column).map(|()| Some(true.into())))?;
    }
    fields.finish().map(drop)
}

fn check_field(field: &FieldDescriptor, column: &Column) -> Result<(), String> {
    match (&column.data_type, field.kind()) {
        (DataType::Map { key, value }, Kind::Message(entry)) if field.is_map() => {
            check_field(&entry.map_entry_key_field(), key)?;
            check_field(&entry.map_entry_value_field(), value)
        }
        (DataType::Array(element), kind) if field.is_list() => check_kind(field, kind, element),
        (_, kind) if !field.is_list() && !field.is_map() => check_kind(field, kind, column),
        _ => Err(format!(
            "field '{}' is repeated, but its column is not an array or map to match",
            field.name()
        )),
    }
}

fn check_kind(field: &FieldDescriptor, kind: Kind, column: &Column) -> Result<(), String> {
    match (&column.data_type, kind) {
        (DataType::Struct(columns), Kind::Message(message)) => check_message(&message, columns),
        (DataType::Boolean, Kind::Bool)
        | (DataType::Byte | DataType::Short | DataType::Int | DataType::Date, Kind::Int32)
        | (DataType::Long | DataType::Timestamp | DataType::TimestampNtz, Kind::Int64)
        | (DataType::Float, Kind::Float)
        | (DataType::Double, Kind::Double)
        | (DataType::String(_) | DataType::Decimal { .. } | DataType::Variant(_), Kind::String)
        | (DataType::Binary, Kind::Bytes) => Ok(()),
        (_, kind) => Err(format!("field '{}' is {kind:?}, which its column does not take", field.name())),
    }
}

pub fn check_record(
    descriptor: &MessageDescriptor,
    record: Bytes,
    rows: &mut DecodedRows,
) -> Result<(), String> {
    let message = DynamicMessage::decode(descriptor.clone(), record).map_err(|error| error.to_string())?;
    rows.add(fill(rows.start_row(), &message)?)
}

fn fill<'a>(mut fields: FieldValues<'a>, message: &DynamicMessage) -> Result<FieldValues<'a>, String> {
    if let Some(unknown) = message.unknown_fields().next() {
        return Err(format!("unrecognized field number {}", unknown.number()));
    }
    for (field, value) in message.fields() {
        fields.set(field.name(), |column, keep| cell(value, column, keep))?;
    }
    Ok(fields)
}

fn cell(found: &Value, column: &Column, keep: bool) -> Checked {
    let scalar = match (found, &column.data_type) {
        (Value::Bool(flag), _) => Scalar::Boolean(*flag),
        (Value::I32(number), _) => Scalar::Integer((*number).into()),
        (Value::I64(number), _) => Scalar::Integer(*number),
        (Value::F32(number), _) => Scalar::Float((*number).into()),
        (Value::F64(number), _) => Scalar::Float(*number),
        (Value::String(text), _) => Scalar::Text(text),
        (Value::Bytes(bytes), _) => Scalar::Bytes(bytes),
        (Value::Message(message), DataType::Struct(columns)) => {
            return fill(FieldValues::new(columns, keep), message)?.finish().map(Some);
        }
        (Value::List(list), DataType::Array(element)) => {
            return super::array(list.iter().map(|found| cell(found, element, keep)));
        }
        (Value::Map(entries), DataType::Map { key, value }) => {
            let check = |(name, found): (&prost_reflect::MapKey, _)| {
                (cell(&name.clone().into(), key, true), cell(found, value, keep))
            };
            return super::map(entries.iter().map(check));
        }
        _ => return Err(format!("field '{}' is not of its column's type", column.name)),
    };
    scalar::check(scalar, column, keep)
}
