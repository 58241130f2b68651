//! Rows as JSON objects. Nulls are left out, times are integers, decimals are strings, and binary is base64.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::LargeUtf8Type;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Fields};
use base64_simd::{AsOut, STANDARD as BASE64};
use zerobus_feeder_schema::{Layout, Schema};

use super::assemble::{ColumnWriter, assemble};
use super::escapes::{ESCAPE_ONCE, ESCAPE_TWICE, Escapes, MAX_ESCAPE_BYTES, escaped, needs_escapes};
use crate::buffers::{
    ByteWriter, ColumnView, Float, MAX_FLOAT_BYTES, MAX_INTEGER_BYTES, Records, Slices, Snippet, short_form,
};

pub struct JsonEncoder {
    members: Vec<Member>,
}

impl JsonEncoder {
    pub fn new(schema: &Schema) -> Self {
        Self::for_fields(&Layout::Generated.fields(&schema.columns))
    }

    /// An encoder for the batches of any source, given their fields.
    pub fn for_fields(fields: &Fields) -> Self {
        Self { members: Member::of_object(fields, JsonContext::Row) }
    }

    /// An encoder for the text of a generated VARIANT, within which another one is an object and not a string.
    pub(super) fn for_variant(fields: &Fields) -> Self {
        Self { members: Member::of_object(fields, JsonContext::VariantText) }
    }

    pub fn encode(&self, batch: &RecordBatch) -> Records {
        self.encode_columns(batch.columns(), batch.num_rows())
    }

    /// Each row after a comma, as the elements of an array.
    pub fn encode_elements(&self, batch: &RecordBatch) -> Records {
        objects(b",{", b"}", &self.members, batch.columns(), batch.num_rows())
    }

    pub(super) fn encode_lines(&self, batch: &RecordBatch) -> Vec<u8> {
        objects(b"{", b"}\n", &self.members, batch.columns(), batch.num_rows()).into_bytes()
    }

    pub(super) fn encode_columns(&self, columns: &[ArrayRef], rows: usize) -> Records {
        objects(b"{", b"}", &self.members, columns, rows)
    }
}

fn objects<const N: usize, const M: usize>(
    start: &'static [u8; N],
    end: &'static [u8; M],
    members: &[Member],
    columns: &[ArrayRef],
    rows: usize,
) -> Records {
    let mut writers = Vec::with_capacity(members.len() + 2);
    writers.push(ColumnWriter::new(None, N, move |_, out| out.put(start)));
    writers.extend(writers_of(members, columns));
    writers.push(ColumnWriter::new(None, M, move |_, out| {
        out.drop_trailing(b',');
        out.put(end);
    }));
    assemble(rows, &writers)
}

fn writers_of<'a>(members: &'a [Member], columns: &'a [ArrayRef]) -> impl Iterator<Item = ColumnWriter<'a>> {
    members.iter().zip(columns).map(|(member, column)| member.writer(column.as_ref()))
}

/// Calls `read` with the JSON text of each value of a scalar column, without quotes or escapes.
pub(super) fn with_bare_texts<T>(array: &dyn Array, read: impl FnOnce(Slices) -> T) -> T {
    if let Some(texts) = array.as_string_opt() {
        return read(Slices::of(texts));
    }
    read(assemble(array.len(), &[Member::bare().writer(array)]).slices())
}

/// The JSON text of each value of a nested column, or of a generated VARIANT.
pub(super) fn json_texts(field: &Field, array: &dyn Array) -> ArrayRef {
    let context = if Layout::is_variant(field) { JsonContext::VariantText } else { JsonContext::Row };
    let member = Member::of_field("", field, context);
    let end = ColumnWriter::new(array.nulls(), 0, |_, out| out.drop_trailing(b','));
    let texts = assemble(array.len(), &[member.writer(array), end]);
    Arc::new(texts.into_array::<LargeUtf8Type>(array.nulls().cloned()))
}

#[derive(Clone, Copy, PartialEq)]
enum JsonContext {
    Row,
    /// In a VARIANT whose text stands alone.
    VariantText,
    /// In a VARIANT in a row. That is a string which holds JSON, so all that is in it is escaped once more.
    VariantString,
}

/// Writes a value with its key and punctuation. Each ends in a separator, which is removed after the last.
pub(super) struct Member {
    before: Snippet,
    /// A closing quote or bracket, if the value has one, then the separator.
    after: ([u8; 4], u8),
    children: Vec<Member>,
    escapes: &'static Escapes,
}

impl Member {
    /// For a scalar alone, without quotes.
    pub fn bare() -> Self {
        Self::new("", "", Vec::new(), JsonContext::Row)
    }

    fn of_object(fields: &Fields, context: JsonContext) -> Vec<Self> {
        let key = |name: &str| format!("{}:", serde_json::Value::from(name));
        fields.iter().map(|field| Self::of_field(&key(field.name()), field, context)).collect()
    }

    fn of_field(key: &str, field: &Field, context: JsonContext) -> Self {
        let unnamed = |field| Self::of_field("", field, context);
        let (open, after, children) = match field.data_type() {
            DataType::LargeUtf8 | DataType::LargeBinary | DataType::Decimal128(..) => {
                ("\"", "\",", Vec::new())
            }
            DataType::List(element) => ("[", "],", vec![unnamed(element)]),
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
                ("{", "},", vec![Self::new("\"", "\":", Vec::new(), context), unnamed(&pair[1])])
            }
            DataType::Struct(fields) if context == JsonContext::Row && Layout::is_variant(field) => {
                ("\"", "\",", Self::of_object(fields, JsonContext::VariantString))
            }
            DataType::Struct(fields) => ("", ",", Self::of_object(fields, context)),
            _ => ("", ",", Vec::new()),
        };
        Self::new(&format!("{key}{open}"), after, children, context)
    }

    fn new(before: &str, after: &str, children: Vec<Self>, context: JsonContext) -> Self {
        let ([before, after], escapes) = match context {
            JsonContext::Row | JsonContext::VariantText => ([before, after].map(Vec::from), &ESCAPE_ONCE),
            JsonContext::VariantString => ([before, after].map(escaped), &ESCAPE_TWICE),
        };
        let padded = std::array::from_fn(|index| after.get(index).copied().unwrap_or(0));
        Self { before: Snippet::new(before), after: (padded, after.len() as u8), children, escapes }
    }

    pub fn writer<'a>(&'a self, array: &'a dyn Array) -> ColumnWriter<'a> {
        match ColumnView::of(array) {
            ColumnView::Booleans(values) => self.around(array, 5, move |row, out| {
                let value = usize::from(values.value(row));
                out.put_first(&[*b"false   ", *b"true    "][value], 5 - value);
            }),
            ColumnView::Integers(values) => {
                self.around(array, MAX_INTEGER_BYTES, move |row, out| out.put_integer(values[row]))
            }
            ColumnView::Floats(values) => self.floats(array, values),
            ColumnView::Doubles(values) => self.floats(array, values),
            ColumnView::Decimals { units, scale, max_len } => {
                self.around(array, max_len, move |row, out| out.put_decimal(units[row], scale))
            }
            ColumnView::Texts(texts) if needs_escapes(texts.all()) => {
                self.around(array, texts.max_len() * MAX_ESCAPE_BYTES, move |row, out| {
                    out.put_escaped(texts.get(row), self.escapes);
                })
            }
            ColumnView::Texts(texts) => {
                let max_len = texts.max_len();
                self.around(array, max_len, move |row, out| texts.put(row, max_len, out))
            }
            ColumnView::Binaries(values) => {
                self.around(array, BASE64.encoded_length(values.max_len()), move |row, out| {
                    let value = values.get(row);
                    let _ = BASE64.encode(value, out.advance(BASE64.encoded_length(value.len())).as_out());
                })
            }
            ColumnView::Struct(columns) => {
                let objects = objects(b"{", b"}", &self.children, columns, array.len());
                let max_len = objects.slices().max_len();
                self.around(array, max_len, move |row, out| objects.slices().put(row, max_len, out))
            }
            ColumnView::Collection(starts, entries) => {
                let columns = match array.as_map_opt() {
                    Some(_) => entries.as_struct().columns(),
                    None => std::slice::from_ref(&entries),
                };
                let entries =
                    assemble(entries.len(), &writers_of(&self.children, columns).collect::<Vec<_>>())
                        .grouped(&starts);
                let max_len = entries.slices().max_len();
                self.around(array, max_len, move |row, out| {
                    entries.slices().put(row, max_len, out);
                    out.drop_trailing(b',');
                })
            }
        }
    }

    fn floats<'a, F: Float>(&'a self, array: &'a dyn Array, values: &'a [F]) -> ColumnWriter<'a> {
        let short: Vec<u64> = values.iter().map(|&value| short_form(value)).collect();
        self.around(array, MAX_FLOAT_BYTES, move |row, out| out.put_float(values[row], short[row]))
    }

    fn around<'a>(
        &'a self,
        array: &'a dyn Array,
        max_len: usize,
        value: impl Fn(usize, &mut ByteWriter) + 'a,
    ) -> ColumnWriter<'a> {
        let (after, after_length) = self.after;
        let max_len = self.before.len() + max_len + usize::from(after_length);
        ColumnWriter::new(array.nulls(), max_len, move |row, out| {
            out.put_snippet(&self.before);
            value(row, out);
            out.put_first(&after, after_length.into());
        })
    }
}
