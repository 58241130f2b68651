//! Rows as protobuf messages. Zeros, `false` and empty strings are written out, or they would be read as NULL.

use arrow_array::{Array, ArrayRef, RecordBatch};
use prost::encoding::{WireType, encode_varint};
use prost_types::DescriptorProto;

use super::assemble::{Part, assemble};
use super::varint::{MAX_VARINT_BYTES, tag};
use super::view::{Spans, View};
use super::{Cursor, JsonEncoder, Records, Unsupported, wire_schema};
use crate::schema::{Column, DataType, Layout, Schema};

pub struct ProtoEncoder {
    descriptor: DescriptorProto,
    fields: Vec<Field>,
}

impl ProtoEncoder {
    pub fn new(schema: &Schema) -> Result<Self, Unsupported> {
        Ok(Self { descriptor: wire_schema::descriptor(schema)?, fields: Field::of_message(&schema.columns) })
    }

    pub fn descriptor(&self) -> &DescriptorProto {
        &self.descriptor
    }

    pub fn encode(&self, batch: &RecordBatch) -> Records {
        messages(&self.fields, batch.columns(), batch.num_rows())
    }
}

fn messages(fields: &[Field], columns: &[ArrayRef], rows: usize) -> Records {
    let parts: Vec<_> =
        fields.iter().zip(columns).map(|(field, column)| field.part(column.as_ref())).collect();
    assemble(rows, &parts)
}

struct Field {
    /// Encoded, with its length. A collection has none: each of its entries repeats the field's tag.
    tag: ([u8; 8], u8),
    children: Vec<Field>,
    /// For a VARIANT, which is sent as JSON text.
    json: Option<JsonEncoder>,
}

impl Field {
    /// Numbered from 1 by position, as in the descriptor.
    fn of_message<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Vec<Self> {
        (1..).zip(columns).map(|(number, column)| Self::new(number, &column.data_type)).collect()
    }

    fn new(number: u32, data_type: &DataType) -> Self {
        let tagged = |wire_type, children| {
            let mut bytes = [0; 8];
            encode_varint(tag(number, wire_type), &mut bytes.as_mut_slice());
            Self { tag: (bytes, prost::encoding::key_len(number) as u8), children, json: None }
        };
        let repeated = |entry| Self { tag: Default::default(), children: vec![entry], json: None };
        match data_type {
            DataType::Boolean
            | DataType::Byte
            | DataType::Short
            | DataType::Int
            | DataType::Long
            | DataType::Date
            | DataType::Timestamp
            | DataType::TimestampNtz => tagged(WireType::Varint, Vec::new()),
            DataType::Float => tagged(WireType::ThirtyTwoBit, Vec::new()),
            DataType::Double => tagged(WireType::SixtyFourBit, Vec::new()),
            DataType::Decimal { .. } | DataType::String(_) | DataType::Binary => {
                tagged(WireType::LengthDelimited, Vec::new())
            }
            DataType::Variant(fields) => {
                let json = Some(JsonEncoder::for_variant(&Layout::Generated.fields(fields)));
                Self { json, ..tagged(WireType::LengthDelimited, Vec::new()) }
            }
            DataType::Struct(fields) => tagged(WireType::LengthDelimited, Self::of_message(fields)),
            DataType::Array(element) => repeated(Self::new(number, &element.data_type)),
            DataType::Map { key, value } => {
                repeated(tagged(WireType::LengthDelimited, Self::of_message([&**key, value])))
            }
        }
    }

    fn part<'a>(&self, array: &'a dyn Array) -> Part<'a> {
        match View::of(array) {
            View::Booleans(values) => {
                self.tagged(array, 1, |row, cursor| cursor.put_byte(values.value(row).into()))
            }
            View::Integers(values) => {
                self.tagged(array, MAX_VARINT_BYTES, move |row, cursor| cursor.put_varint(values[row] as u64))
            }
            View::Floats(values) => {
                self.tagged(array, 4, |row, cursor| cursor.put(&values[row].to_le_bytes()))
            }
            View::Doubles(values) => {
                self.tagged(array, 8, |row, cursor| cursor.put(&values[row].to_le_bytes()))
            }
            View::Texts(values) | View::Binaries(values) => {
                let widest = values.widest();
                self.tagged(array, MAX_VARINT_BYTES + widest, move |row, cursor| {
                    put_delimited(values, row, widest, cursor)
                })
            }
            View::Struct(columns) => {
                let values = match &self.json {
                    Some(json) => json.encode_columns(columns, array.len()),
                    None => messages(&self.children, columns, array.len()),
                };
                let widest = values.spans().widest();
                self.tagged(array, MAX_VARINT_BYTES + widest, move |row, cursor| {
                    put_delimited(values.spans(), row, widest, cursor);
                })
            }
            View::Collection(starts, entries) => {
                let count = entries.len();
                let entries = messages(&self.children, &[entries], count).grouped(&starts);
                let widest = entries.spans().widest();
                Part::new(array.nulls(), widest, move |row, cursor| entries.spans().put(row, widest, cursor))
            }
        }
    }

    fn tagged<'a>(
        &self,
        array: &'a dyn Array,
        widest: usize,
        value: impl Fn(usize, &mut Cursor) + 'a,
    ) -> Part<'a> {
        let (tag, tag_length) = self.tag;
        Part::new(array.nulls(), usize::from(tag_length) + widest, move |row, cursor| {
            cursor.put_first(&tag, tag_length.into());
            value(row, cursor);
        })
    }
}

#[inline(always)]
fn put_delimited(values: Spans, row: usize, widest: usize, cursor: &mut Cursor) {
    let range = values.range(row..row + 1);
    cursor.put_length(range.len());
    cursor.put_range(values.bytes, range, widest);
}
