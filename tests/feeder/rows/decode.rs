//! Reads each encoding back with a library, into one form that can be compared.

use std::collections::HashSet;

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value as Avro;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, DecimalType, Float64Type, Int64Type};
use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::DataType as Layout;
use parquet_variant::{Variant, VariantMetadata};
use parquet_variant_json::VariantToJson;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, Value as Proto};
use prost_types::{FileDescriptorProto, FileDescriptorSet};
use serde_json::{Map, Value};
use zerobus_feeder::encode::{AvroEncoder, JsonEncoder, ProtoEncoder};
use zerobus_feeder::schema::{Column, DataType, Schema};

pub fn json(schema: &Schema, batch: &RecordBatch) -> Vec<Value> {
    let records = JsonEncoder::new(schema).encode(batch);
    let row = |text| comparable_object(&serde_json::from_str(text).expect(text), &schema.columns);
    records.texts(0..records.len()).map(row).collect()
}

pub fn proto(schema: &Schema, batch: &RecordBatch) -> Vec<Value> {
    let encoder = ProtoEncoder::new(schema).unwrap();
    let (descriptor, records) = (descriptor(&encoder), encoder.encode(batch));
    let row = |row| {
        let message = DynamicMessage::decode(descriptor.clone(), records.get(row)).unwrap();
        comparable_object(&proto_value(&Proto::Message(message)), &schema.columns)
    };
    (0..records.len()).map(row).collect()
}

/// `None` if Avro cannot carry the schema.
pub fn avro(schema: &Schema, batch: &RecordBatch) -> Option<Vec<Value>> {
    let encoder = AvroEncoder::new(schema).ok()?;
    let (writer, records) =
        (apache_avro::Schema::parse_str(encoder.schema()).unwrap(), encoder.encode(batch));
    let reader = GenericDatumReader::builder(&writer).build().unwrap();
    let record = DataType::Struct(schema.columns.clone());
    let row = |row| {
        // The library reads the end of its input as nulls, so only a byte too many shows a short datum.
        let padded = [records.get(row), &[0]].concat();
        let mut rest = padded.as_slice();
        let value = reader.read_value(&mut rest).unwrap();
        assert_eq!(rest.len(), 1);
        comparable(&avro_value(&value, &record), &record)
    };
    Some((0..records.len()).map(row).collect())
}

/// A batch in either layout: as it is generated, or as it is sent.
pub fn arrow(schema: &Schema, batch: &RecordBatch) -> Vec<Value> {
    let rows = StructArray::from(batch.clone());
    rows.to_data().validate_full().unwrap();
    (0..rows.len()).map(|row| comparable_object(&arrow_value(&rows, row), &schema.columns)).collect()
}

fn descriptor(encoder: &ProtoEncoder) -> MessageDescriptor {
    let message_type = vec![encoder.descriptor().clone()];
    let file =
        vec![FileDescriptorProto { name: Some("row.proto".into()), message_type, ..Default::default() }];
    let pool = DescriptorPool::from_file_descriptor_set(FileDescriptorSet { file }).unwrap();
    pool.get_message_by_name(encoder.descriptor().name()).unwrap()
}

fn base64(bytes: &[u8]) -> Value {
    base64_simd::STANDARD.encode_to_string(bytes).into()
}

fn object(entries: impl Iterator<Item = (Value, Value)>) -> Value {
    let mut object = Map::new();
    for (key, value) in entries {
        let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
        assert!(object.insert(key, value).is_none(), "a key is repeated");
    }
    object.retain(|_, value| !value.is_null());
    object.into()
}

fn proto_value(value: &Proto) -> Value {
    match value {
        Proto::Bool(value) => (*value).into(),
        Proto::I32(value) => (*value).into(),
        Proto::I64(value) => (*value).into(),
        Proto::F32(value) => f64::from(*value).into(),
        Proto::F64(value) => (*value).into(),
        Proto::String(value) => value.as_str().into(),
        Proto::Bytes(value) => base64(value),
        Proto::List(values) => values.iter().map(proto_value).collect(),
        Proto::Map(map) => {
            object(map.iter().map(|(key, value)| (proto_value(&key.clone().into()), proto_value(value))))
        }
        Proto::Message(message) => {
            assert_eq!(message.unknown_fields().count(), 0);
            object(message.fields().map(|(field, value)| (field.name().into(), proto_value(value))))
        }
        other => panic!("no column is sent as {other:?}"),
    }
}

fn avro_value(value: &Avro, data_type: &DataType) -> Value {
    match (value, data_type) {
        (Avro::Union(_, value), _) => avro_value(value, data_type),
        (Avro::Bytes(value), _) => base64(value),
        (Avro::Decimal(value), &DataType::Decimal { precision, scale }) => {
            let bytes = Vec::try_from(value).unwrap();
            let units =
                bytes.iter().fold(-i128::from(bytes[0] >> 7), |units, &byte| units << 8 | i128::from(byte));
            Decimal128Type::format_decimal(units, precision, scale as i8).into()
        }
        (Avro::Array(values), DataType::Array(element)) => {
            values.iter().map(|value| avro_value(value, &element.data_type)).collect()
        }
        (Avro::Map(map), DataType::Map { value: column, .. }) => {
            object(map.iter().map(|(key, value)| (key.as_str().into(), avro_value(value, &column.data_type))))
        }
        (Avro::Record(fields), DataType::Struct(columns)) => object(
            (fields.iter().zip(columns))
                .map(|((name, value), column)| (name.as_str().into(), avro_value(value, &column.data_type))),
        ),
        _ => value.clone().try_into().unwrap(),
    }
}

pub fn arrow_value(array: &dyn Array, row: usize) -> Value {
    let all = |array: &dyn Array| (0..array.len()).map(|row| arrow_value(array, row)).collect::<Vec<_>>();
    let cast = |layout| arrow_cast::cast(&array.slice(row, 1), &layout).unwrap();
    match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        Layout::Boolean => array.as_boolean().value(row).into(),
        Layout::LargeUtf8 => array.as_string::<i64>().value(row).into(),
        Layout::Decimal128(..) => cast(Layout::LargeUtf8).as_string::<i64>().value(0).into(),
        Layout::LargeBinary => base64(array.as_binary::<i64>().value(row)),
        Layout::Float32 | Layout::Float64 => {
            cast(Layout::Float64).as_primitive::<Float64Type>().value(0).into()
        }
        Layout::List(_) => all(&array.as_list::<i32>().value(row)).into(),
        Layout::Map(..) => {
            let entries = array.as_map().value(row);
            object(all(entries.column(0)).into_iter().zip(all(entries.column(1))))
        }
        Layout::Struct(fields) if fields[0].name() == "metadata" => {
            let [metadata, value] =
                [0, 1].map(|part| array.as_struct().column(part).as_binary::<i64>().value(row));
            let json = Variant::try_new(metadata, value).unwrap().to_json_value().unwrap();
            // A name that the value does not use would be billed all the same.
            let listed = VariantMetadata::new(metadata).iter().collect::<HashSet<_>>();
            assert_eq!(listed, names_in(&json).into_iter().collect());
            json.to_string().into()
        }
        Layout::Struct(fields) => {
            let values = array.as_struct().columns().iter().map(|column| arrow_value(column, row));
            object(fields.iter().map(|field| field.name().as_str().into()).zip(values))
        }
        _ => cast(Layout::Int64).as_primitive::<Int64Type>().value(0).into(),
    }
}

fn names_in(json: &Value) -> Vec<&str> {
    match json {
        Value::Array(elements) => elements.iter().flat_map(names_in).collect(),
        Value::Object(members) => {
            members.keys().map(String::as_str).chain(members.values().flat_map(names_in)).collect()
        }
        _ => Vec::new(),
    }
}

/// Protobuf cannot tell an empty collection from a null one, so both are left out.
fn comparable_object(value: &Value, columns: &[Column]) -> Value {
    let field = |(name, value): (&String, &Value)| {
        let data_type = &columns.iter().find(|column| column.name == *name).expect(name).data_type;
        let is_empty = match data_type {
            DataType::Array(_) => value.as_array().unwrap().is_empty(),
            DataType::Map { .. } => value.as_object().unwrap().is_empty(),
            _ => false,
        };
        (!is_empty).then(|| (name.clone(), comparable(value, data_type)))
    };
    value.as_object().unwrap().iter().filter_map(field).collect()
}

fn comparable(value: &Value, data_type: &DataType) -> Value {
    match data_type {
        DataType::Float => f64::from(value.as_f64().unwrap() as f32).into(),
        DataType::Variant(_) if let Some(text) = value.as_str() => serde_json::from_str(text).expect(text),
        DataType::Variant(_) => within_variant(value, data_type),
        DataType::Struct(fields) => comparable_object(value, fields),
        DataType::Array(element) => {
            value.as_array().unwrap().iter().map(|value| comparable(value, &element.data_type)).collect()
        }
        DataType::Map { value: column, .. } => {
            let entries = value.as_object().unwrap().iter();
            entries.map(|(key, value)| (key.clone(), comparable(value, &column.data_type))).collect()
        }
        _ => value.clone(),
    }
}

/// What a generated variant's fields must read back as. It keeps empty collections, and has no 32-bit floats.
fn within_variant(value: &Value, data_type: &DataType) -> Value {
    let members = || value.as_object().unwrap().iter();
    match data_type {
        // Not through `Display`, which rounds a tie such as 377.578125 up, where JSON libraries round it to even.
        DataType::Float => {
            serde_json::from_str(&serde_json::to_string(&(value.as_f64().unwrap() as f32)).unwrap()).unwrap()
        }
        DataType::Struct(fields) | DataType::Variant(fields) => {
            let data_type = |name| &fields[Column::position(fields, name).unwrap()].data_type;
            members().map(|(name, value)| (name.clone(), within_variant(value, data_type(name)))).collect()
        }
        DataType::Array(element) => {
            value.as_array().unwrap().iter().map(|value| within_variant(value, &element.data_type)).collect()
        }
        DataType::Map { value: column, .. } => {
            members().map(|(key, value)| (key.clone(), within_variant(value, &column.data_type))).collect()
        }
        _ => value.clone(),
    }
}
