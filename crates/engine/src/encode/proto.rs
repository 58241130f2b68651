//! Rows as protobuf messages. Zeros, `false` and empty strings are written out, or they would be read as NULL.

use arrow_array::{Array, ArrayRef, RecordBatch};
use prost::encoding::WireType::{self, LengthDelimited, SixtyFourBit, ThirtyTwoBit, Varint};
use prost::encoding::{encode_key, key_len};
use prost_types::DescriptorProto;
use zerobus_feeder_schema::{Column, DataType, Layout, Schema};

use super::assemble::{ColumnWriter, assemble};
use super::json::JsonEncoder;
use super::varint::MAX_VARINT_BYTES;
use super::wire_schema::{self, Unsupported};
use crate::buffers::{ByteWriter, ColumnView, Records, Slices};

pub struct ProtoEncoder {
    descriptor: DescriptorProto,
    fields: Vec<FieldEncoder>,
}

impl ProtoEncoder {
    pub fn new(schema: &Schema) -> Result<Self, Unsupported> {
        let descriptor = wire_schema::descriptor(schema)?;
        Ok(Self { descriptor, fields: FieldEncoder::of_message(&schema.columns) })
    }

    pub fn descriptor(&self) -> &DescriptorProto {
        &self.descriptor
    }

    pub fn encode(&self, batch: &RecordBatch) -> Records {
        messages(&self.fields, batch.columns(), batch.num_rows())
    }
}

fn messages(fields: &[FieldEncoder], columns: &[ArrayRef], rows: usize) -> Records {
    let writers: Vec<_> =
        fields.iter().zip(columns).map(|(field, column)| field.writer(column.as_ref())).collect();
    assemble(rows, &writers)
}

struct FieldEncoder {
    /// The encoded tag, without its wire type, and its length. A collection writes it before each of its entries.
    tag: ([u8; 8], u8),
    children: Vec<FieldEncoder>,
    /// The encoder of a VARIANT, which is sent as JSON text.
    json: Option<JsonEncoder>,
}

impl FieldEncoder {
    /// The fields of a message, numbered from 1 by position, as in the descriptor.
    fn of_message<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Vec<Self> {
        (1..).zip(columns).map(|(number, column)| Self::new(number, &column.data_type)).collect()
    }

    fn new(number: u32, data_type: &DataType) -> Self {
        let mut bytes = [0; 8];
        encode_key(number, Varint, &mut bytes.as_mut_slice());
        let with = |children, json| Self { tag: (bytes, key_len(number) as u8), children, json };
        match data_type {
            DataType::Variant(fields) => {
                with(Vec::new(), Some(JsonEncoder::for_variant(&Layout::Generated.fields(fields))))
            }
            DataType::Struct(fields) => with(Self::of_message(fields), None),
            DataType::Array(element) => with(vec![Self::new(number, &element.data_type)], None),
            DataType::Map { key, value } => with(vec![with(Self::of_message([&**key, value]), None)], None),
            _ => with(Vec::new(), None),
        }
    }

    fn writer<'a>(&self, array: &'a dyn Array) -> ColumnWriter<'a> {
        match ColumnView::of(array) {
            ColumnView::Booleans(values) => {
                self.tagged(array, Varint, 1, |row, out| out.put_byte(values.value(row).into()))
            }
            ColumnView::Integers(values) => self
                .tagged(array, Varint, MAX_VARINT_BYTES, move |row, out| out.put_varint(values[row] as u64)),
            ColumnView::Floats(values) => {
                self.tagged(array, ThirtyTwoBit, 4, |row, out| out.put(&values[row].to_le_bytes()))
            }
            ColumnView::Doubles(values) => {
                self.tagged(array, SixtyFourBit, 8, |row, out| out.put(&values[row].to_le_bytes()))
            }
            ColumnView::Decimals { units, scale, max_len } => {
                self.tagged(array, LengthDelimited, 1 + max_len, move |row, out| {
                    // The text is short enough for its length to take one byte.
                    let length_at = out.end;
                    out.end += 1;
                    out.put_decimal(units[row], scale);
                    *out.written_at(length_at) = (out.end - length_at - 1) as u8;
                })
            }
            ColumnView::Texts(values) | ColumnView::Binaries(values) => {
                let max_len = values.max_len();
                self.tagged(array, LengthDelimited, MAX_VARINT_BYTES + max_len, move |row, out| {
                    put_delimited(values, row, max_len, out)
                })
            }
            ColumnView::Struct(columns) => {
                let values = match &self.json {
                    Some(json) => json.encode_columns(columns, array.len()),
                    None => messages(&self.children, columns, array.len()),
                };
                let max_len = values.slices().max_len();
                self.tagged(array, LengthDelimited, MAX_VARINT_BYTES + max_len, move |row, out| {
                    put_delimited(values.slices(), row, max_len, out);
                })
            }
            ColumnView::Collection(starts, entries) => {
                let count = entries.len();
                let entries = messages(&self.children, &[entries], count).grouped(&starts);
                let max_len = entries.slices().max_len();
                ColumnWriter::new(array.nulls(), max_len, move |row, out| {
                    entries.slices().put(row, max_len, out)
                })
            }
        }
    }

    fn tagged<'a>(
        &self,
        array: &'a dyn Array,
        wire_type: WireType,
        max_len: usize,
        value: impl Fn(usize, &mut ByteWriter) + 'a,
    ) -> ColumnWriter<'a> {
        let (mut tag, tag_length) = self.tag;
        tag[0] |= wire_type as u8;
        ColumnWriter::new(array.nulls(), usize::from(tag_length) + max_len, move |row, out| {
            out.put_first(&tag, tag_length.into());
            value(row, out);
        })
    }
}

#[inline(always)]
fn put_delimited(values: Slices, row: usize, max_len: usize, out: &mut ByteWriter) {
    let range = values.range(row..row + 1);
    out.put_length(range.len());
    out.put_range(values.bytes, range, max_len);
}
