//! Rows as JSON objects. Nulls are left out, times are integers, and binary values are base64.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Fields};
use base64_simd::{AsOut, STANDARD as BASE64};

use super::assemble::{Part, assemble};
use super::digits::{Float, MAX_FLOAT_BYTES, MAX_INTEGER_BYTES, short_form};
use super::escapes::{Escapes, MAX_ESCAPE_BYTES, ONCE, TWICE, escaped, needs_escapes};
use super::view::{Spans, View};
use super::{Cursor, Records, Snippet};
use crate::schema::{Layout, Schema};

pub struct JsonEncoder {
    members: Vec<Member>,
}

impl JsonEncoder {
    pub fn new(schema: &Schema) -> Self {
        Self::for_fields(&Layout::Generated.fields(&schema.columns))
    }

    /// For the batches of any source, given their layout.
    pub fn for_fields(fields: &Fields) -> Self {
        Self { members: Member::of_object(fields, Place::Row) }
    }

    /// For the text of a generated VARIANT, within which another one is an object and not a string.
    pub(super) fn for_variant(fields: &Fields) -> Self {
        Self { members: Member::of_object(fields, Place::VariantText) }
    }

    pub fn encode(&self, batch: &RecordBatch) -> Records {
        self.encode_columns(batch.columns(), batch.num_rows())
    }

    pub(super) fn encode_columns(&self, columns: &[ArrayRef], rows: usize) -> Records {
        objects(&self.members, columns, rows)
    }
}

fn objects(members: &[Member], columns: &[ArrayRef], rows: usize) -> Records {
    let mut parts = Vec::with_capacity(members.len() + 2);
    parts.push(Part::new(None, 1, |_, cursor| cursor.put_byte(b'{')));
    parts.extend(parts_of(members, columns));
    parts.push(Part::new(None, 1, |_, cursor| {
        cursor.drop_trailing(b',');
        cursor.put_byte(b'}');
    }));
    assemble(rows, &parts)
}

fn parts_of<'a>(members: &'a [Member], columns: &'a [ArrayRef]) -> impl Iterator<Item = Part<'a>> {
    members.iter().zip(columns).map(|(member, column)| member.part(column.as_ref()))
}

/// Each value of a scalar column as a reader of the JSON would spell it: without quotes or escapes.
pub(super) fn with_bare_texts<T>(array: &dyn Array, read: impl FnOnce(Spans) -> T) -> T {
    match View::of(array) {
        View::Texts(texts) => read(texts),
        _ => read(assemble(array.len(), &[Member::new("", "", Vec::new(), Place::Row).part(array)]).spans()),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Row,
    /// In a VARIANT whose text stands alone.
    VariantText,
    /// In a VARIANT in a row. That is a string which holds JSON, so all that is in it is escaped once more.
    VariantString,
}

/// A value with the punctuation around it. Each ends in a separator, and the last one's is taken back.
struct Member {
    before: Snippet,
    /// A closing quote or bracket, if the value has one, then the separator.
    after: ([u8; 4], u8),
    children: Vec<Member>,
    escapes: &'static Escapes,
}

impl Member {
    fn of_object(fields: &Fields, place: Place) -> Vec<Self> {
        let key = |name: &str| format!("{}:", serde_json::Value::from(name));
        fields.iter().map(|field| Self::of_field(&key(field.name()), field, place)).collect()
    }

    fn of_field(key: &str, field: &Field, place: Place) -> Self {
        let unnamed = |field| Self::of_field("", field, place);
        let (open, after, children) = match field.data_type() {
            DataType::LargeUtf8 | DataType::LargeBinary => ("\"", "\",", Vec::new()),
            DataType::List(element) => ("[", "],", vec![unnamed(element)]),
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
                ("{", "},", vec![Self::new("\"", "\":", Vec::new(), place), unnamed(&pair[1])])
            }
            DataType::Struct(fields) if place == Place::Row && Layout::is_variant(field) => {
                ("\"", "\",", Self::of_object(fields, Place::VariantString))
            }
            DataType::Struct(fields) => ("", ",", Self::of_object(fields, place)),
            _ => ("", ",", Vec::new()),
        };
        Self::new(&format!("{key}{open}"), after, children, place)
    }

    fn new(before: &str, after: &str, children: Vec<Self>, place: Place) -> Self {
        let ([before, after], escapes) = match place {
            Place::Row | Place::VariantText => ([before, after].map(Vec::from), &ONCE),
            Place::VariantString => ([before, after].map(escaped), &TWICE),
        };
        let padded = std::array::from_fn(|index| after.get(index).copied().unwrap_or(0));
        Self { before: Snippet::new(before), after: (padded, after.len() as u8), children, escapes }
    }

    fn part<'a>(&'a self, array: &'a dyn Array) -> Part<'a> {
        match View::of(array) {
            View::Booleans(values) => self.around(array, 5, move |row, cursor| {
                let value = usize::from(values.value(row));
                cursor.put_first(&[*b"false   ", *b"true    "][value], 5 - value);
            }),
            View::Integers(values) => {
                self.around(array, MAX_INTEGER_BYTES, move |row, cursor| cursor.put_integer(values[row]))
            }
            View::Floats(values) => self.floats(array, values),
            View::Doubles(values) => self.floats(array, values),
            View::Texts(texts) if needs_escapes(texts.all()) => {
                self.around(array, texts.widest() * MAX_ESCAPE_BYTES, move |row, cursor| {
                    cursor.put_escaped(texts.get(row), self.escapes);
                })
            }
            View::Texts(texts) => {
                let widest = texts.widest();
                self.around(array, widest, move |row, cursor| texts.put(row, widest, cursor))
            }
            View::Binaries(values) => {
                self.around(array, BASE64.encoded_length(values.widest()), move |row, cursor| {
                    let value = values.get(row);
                    let _ = BASE64.encode(value, cursor.claim(BASE64.encoded_length(value.len())).as_out());
                })
            }
            View::Struct(columns) => {
                let objects = objects(&self.children, columns, array.len());
                let widest = objects.spans().widest();
                self.around(array, widest, move |row, cursor| objects.spans().put(row, widest, cursor))
            }
            View::Collection(starts, entries) => {
                let columns = match array.as_map_opt() {
                    Some(_) => entries.as_struct().columns(),
                    None => std::slice::from_ref(&entries),
                };
                let entries = assemble(entries.len(), &parts_of(&self.children, columns).collect::<Vec<_>>())
                    .grouped(&starts);
                let widest = entries.spans().widest();
                self.around(array, widest, move |row, cursor| {
                    entries.spans().put(row, widest, cursor);
                    cursor.drop_trailing(b',');
                })
            }
        }
    }

    fn floats<'a, F: Float>(&'a self, array: &'a dyn Array, values: &'a [F]) -> Part<'a> {
        let short: Vec<u64> = values.iter().map(|&value| short_form(value)).collect();
        self.around(array, MAX_FLOAT_BYTES, move |row, cursor| cursor.put_float(values[row], short[row]))
    }

    fn around<'a>(
        &'a self,
        array: &'a dyn Array,
        widest: usize,
        value: impl Fn(usize, &mut Cursor) + 'a,
    ) -> Part<'a> {
        let (after, after_length) = self.after;
        Part::new(
            array.nulls(),
            self.before.len() + widest + usize::from(after_length),
            move |row, cursor| {
                cursor.put_snippet(&self.before);
                value(row, cursor);
                cursor.put_first(&after, after_length.into());
            },
        )
    }
}
