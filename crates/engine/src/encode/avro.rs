//! Rows as Avro datums: the values in the schema's order, with nothing between them.

mod writer_schema;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::NullBuffer;
use zerobus_feeder_schema::{Column, DataType, Layout, Schema};

use super::assemble::{ColumnWriter, assemble};
use super::json::JsonEncoder;
use super::varint::MAX_VARINT_BYTES;
use super::wire_schema::Unsupported;
use crate::buffers::{ByteWriter, ColumnView, Records, Slices};

/// The branches of the union `["null", T]`, as they are written.
const NULL: u8 = 0;
const NOT_NULL: u8 = 2;

pub struct AvroEncoder {
    schema: String,
    fields: Vec<FieldEncoder>,
}

impl AvroEncoder {
    pub fn new(schema: &Schema) -> Result<Self, Unsupported> {
        Ok(Self { schema: writer_schema::of(schema)?, fields: FieldEncoder::of_record(&schema.columns) })
    }

    /// The writer's schema, as JSON.
    pub fn schema(&self) -> &str {
        &self.schema
    }

    pub fn encode(&self, batch: &RecordBatch) -> Records {
        datums(&self.fields, batch.columns(), batch.num_rows())
    }
}

fn datums(fields: &[FieldEncoder], columns: &[ArrayRef], rows: usize) -> Records {
    let mut writers = Vec::with_capacity(2 * fields.len());
    add_writers(fields, columns, None, &mut writers);
    assemble(rows, &writers)
}

/// A record has no length, so a struct's fields are written straight into the row, unless it is null there.
fn add_writers<'a>(
    fields: &[FieldEncoder],
    columns: &'a [ArrayRef],
    record_nulls: Option<&NullBuffer>,
    writers: &mut Vec<ColumnWriter<'a>>,
) {
    for (field, column) in fields.iter().zip(columns) {
        if let Some(nulls) = column.nulls().filter(|_| field.is_union) {
            let null_rows = NullBuffer::new(!nulls.inner());
            let null_rows = NullBuffer::union(record_nulls, Some(&null_rows));
            writers.push(ColumnWriter::new(null_rows.as_ref(), 1, |_, out| out.put_byte(NULL)));
        }
        let nulls = NullBuffer::union(record_nulls, column.nulls());
        writers.push(field.writer(column.as_ref(), nulls.as_ref()));
        if let Some(parts) = column.as_struct_opt().filter(|_| field.json.is_none()) {
            add_writers(&field.children, parts.columns(), nulls.as_ref(), writers);
        }
    }
}

struct FieldEncoder {
    is_union: bool,
    children: Vec<FieldEncoder>,
    /// The encoder of a VARIANT, which is sent as JSON text.
    json: Option<JsonEncoder>,
}

impl FieldEncoder {
    fn of_record(columns: &[Column]) -> Vec<Self> {
        columns.iter().map(|column| Self::new(column, !column.required)).collect()
    }

    fn new(column: &Column, is_union: bool) -> Self {
        let with = |children, json| Self { is_union, children, json };
        match &column.data_type {
            DataType::Variant(fields) => {
                with(Vec::new(), Some(JsonEncoder::for_variant(&Layout::Generated.fields(fields))))
            }
            DataType::Struct(fields) => with(Self::of_record(fields), None),
            DataType::Array(element) => with(vec![Self::new(element, false)], None),
            DataType::Map { key, value } => with(vec![Self::new(key, false), Self::new(value, false)], None),
            _ => with(Vec::new(), None),
        }
    }

    /// Writes the rows that `nulls` leaves. Of a struct, it writes no more than the branch of its union.
    fn writer<'a>(&self, array: &'a dyn Array, nulls: Option<&NullBuffer>) -> ColumnWriter<'a> {
        match ColumnView::of(array) {
            ColumnView::Booleans(values) => {
                self.present(nulls, 1, |row, out| out.put_byte(values.value(row).into()))
            }
            ColumnView::Integers(values) => self.present(nulls, MAX_VARINT_BYTES, move |row, out| {
                let number = values[row];
                out.put_varint((number << 1 ^ number >> 63) as u64)
            }),
            ColumnView::Floats(values) => {
                self.present(nulls, 4, |row, out| out.put(&values[row].to_le_bytes()))
            }
            ColumnView::Doubles(values) => {
                self.present(nulls, 8, |row, out| out.put(&values[row].to_le_bytes()))
            }
            ColumnView::Decimals { units, .. } => {
                self.present(nulls, 1 + size_of::<i128>(), |row, out| put_decimal(units[row], out))
            }
            ColumnView::Texts(values) | ColumnView::Binaries(values) => {
                let max_len = values.max_len();
                self.present(nulls, MAX_VARINT_BYTES + max_len, move |row, out| {
                    put_bytes(values, row, max_len, out)
                })
            }
            ColumnView::Struct(columns) => {
                let Some(json) = &self.json else { return self.present(nulls, 0, |_, _| {}) };
                let texts = json.encode_columns(columns, array.len());
                let max_len = texts.slices().max_len();
                self.present(nulls, MAX_VARINT_BYTES + max_len, move |row, out| {
                    put_bytes(texts.slices(), row, max_len, out)
                })
            }
            ColumnView::Collection(starts, entries) => {
                let columns = match array.as_map_opt() {
                    Some(_) => entries.as_struct().columns(),
                    None => std::slice::from_ref(&entries),
                };
                let entries = datums(&self.children, columns, entries.len()).grouped(&starts);
                let max_len = entries.slices().max_len();
                self.present(nulls, MAX_VARINT_BYTES + max_len + 1, move |row, out| {
                    // One block of all the entries, and then the empty block that ends every collection.
                    let count = (starts[row + 1] - starts[row]) as usize;
                    put_count(count, out);
                    entries.slices().put(row, max_len, out);
                    out.put_first(&[0], usize::from(count > 0));
                })
            }
        }
    }

    fn present<'a>(
        &self,
        nulls: Option<&NullBuffer>,
        max_len: usize,
        value: impl Fn(usize, &mut ByteWriter) + 'a,
    ) -> ColumnWriter<'a> {
        let is_union = self.is_union;
        ColumnWriter::new(nulls, 1 + max_len, move |row, out| {
            out.put_first(&[NOT_NULL], is_union.into());
            value(row, out);
        })
    }
}

/// Avro's integers keep their sign in the lowest bit.
#[inline(always)]
fn put_count(count: usize, out: &mut ByteWriter) {
    out.put_length(count << 1);
}

#[inline(always)]
fn put_bytes(values: Slices, row: usize, max_len: usize, out: &mut ByteWriter) {
    let range = values.range(row..row + 1);
    put_count(range.len(), out);
    out.put_range(values.bytes, range, max_len);
}

/// The fewest big-endian bytes that hold the number and its sign.
#[inline(always)]
fn put_decimal(units: i128, out: &mut ByteWriter) {
    let spare_bytes = ((units ^ units >> 127).leading_zeros() as usize - 1) / 8;
    let length = size_of::<i128>() - spare_bytes;
    put_count(length, out);
    out.put_first(&(units << (8 * spare_bytes)).to_be_bytes(), length);
}
