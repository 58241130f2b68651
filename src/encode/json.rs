//! Rows as JSON objects. Nulls are left out, times are integers, and binary values are base64.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Fields};
use base64_simd::{AsOut, STANDARD as BASE64};

use super::assemble::{Part, assemble};
use super::digits::{Float, WIDEST_FLOAT, WIDEST_INTEGER, short_form};
use super::view::View;
use super::{Cursor, Records, Snippet};
use crate::schema::Schema;

pub struct JsonEncoder {
    members: Vec<Member>,
}

impl JsonEncoder {
    pub fn new(schema: &Schema) -> Self {
        Self::for_fields(schema.batch_schema().fields())
    }

    /// For the batches of any source, given their layout.
    pub fn for_fields(fields: &Fields) -> Self {
        Self { members: Member::of_object(fields) }
    }

    pub fn encode(&self, batch: &RecordBatch) -> Records {
        self.encode_columns(batch.columns(), batch.num_rows())
    }

    pub(crate) fn encode_columns(&self, columns: &[ArrayRef], rows: usize) -> Records {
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

/// A value with the punctuation around it. Each ends in a separator, and the last one's is taken back.
struct Member {
    before: Snippet,
    /// A closing quote or bracket, if the value has one, then the separator.
    after: ([u8; 2], u8),
    children: Vec<Member>,
}

impl Member {
    fn of_object(fields: &Fields) -> Vec<Self> {
        let key = |name: &str| format!("{}:", serde_json::Value::from(name));
        fields.iter().map(|field| Self::new(&key(field.name()), field.data_type())).collect()
    }

    fn new(key: &str, data_type: &DataType) -> Self {
        match data_type {
            DataType::LargeUtf8 | DataType::LargeBinary => Self::enclosed(key, *b"\"\",", Vec::new()),
            DataType::List(element) => Self::enclosed(key, *b"[],", vec![Self::new("", element.data_type())]),
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
                let map_key = Self::enclosed("", *b"\"\":", Vec::new());
                Self::enclosed(key, *b"{},", vec![map_key, Self::new("", pair[1].data_type())])
            }
            DataType::Struct(fields) => Self::bare(key, Self::of_object(fields)),
            _ => Self::bare(key, Vec::new()),
        }
    }

    fn bare(key: &str, children: Vec<Self>) -> Self {
        Self { before: Snippet::new(key), after: ([b','; 2], 1), children }
    }

    fn enclosed(key: &str, [open, close, separator]: [u8; 3], children: Vec<Self>) -> Self {
        let before = Snippet::new([key.as_bytes(), &[open]].concat());
        Self { before, after: ([close, separator], 2), children }
    }

    fn part<'a>(&'a self, array: &'a dyn Array) -> Part<'a> {
        match View::of(array) {
            View::Booleans(values) => self.around(array, 5, move |row, cursor| {
                let value = usize::from(values.value(row));
                cursor.put_first(&[*b"false   ", *b"true    "][value], 5 - value);
            }),
            View::Integers(values) => {
                self.around(array, WIDEST_INTEGER, move |row, cursor| cursor.put_integer(values[row]))
            }
            View::Floats(values) => self.floats(array, values),
            View::Doubles(values) => self.floats(array, values),
            View::Texts(texts) if needs_escapes(texts.all()) => {
                self.around(array, texts.widest() * WIDEST_ESCAPE, move |row, cursor| {
                    put_escaped(texts.get(row), cursor);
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
        self.around(array, WIDEST_FLOAT, move |row, cursor| cursor.put_float(values[row], short[row]))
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

/// As in `\u001b`.
const WIDEST_ESCAPE: usize = 6;

/// What each byte becomes inside a string, with its length in the last place.
const ESCAPES: [[u8; 8]; 256] = {
    let hex = b"0123456789abcdef";
    let mut table = [[0; 8]; 256];
    let mut index = 0;
    while index < 256 {
        table[index] = match index as u8 {
            b'"' => *b"\\\"     \x02",
            b'\\' => *b"\\\\     \x02",
            b'\n' => *b"\\n     \x02",
            b'\r' => *b"\\r     \x02",
            b'\t' => *b"\\t     \x02",
            ..b' ' => [b'\\', b'u', b'0', b'0', hex[index / 16], hex[index % 16], 0, 6],
            byte => [byte, 0, 0, 0, 0, 0, 0, 1],
        };
        index += 1;
    }
    table
};

/// It has no early exit, so that it vectorises.
fn needs_escapes(text: &[u8]) -> bool {
    text.iter().fold(0, |found, &byte| found | u8::from((byte < b' ') | (byte == b'"') | (byte == b'\\')))
        != 0
}

#[inline(always)]
fn put_escaped(text: &[u8], cursor: &mut Cursor) {
    for &byte in text {
        let escape = &ESCAPES[usize::from(byte)];
        cursor.put_first(escape, usize::from(escape[7]));
    }
}
