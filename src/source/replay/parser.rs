//! Parses a JSON record straight into the columns of a batch, and says where it does not fit.

use std::fmt;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::builder::{ColumnBuilder, Contents, StructBuilder};
use crate::encode::JsonKey;
use crate::schema::{Schema, TimeUnit};
use crate::text::excerpt;

/// How many unknown keys are remembered. A file whose keys are data has no end of them.
const MAX_UNKNOWN_KEYS: usize = 100;
const MAX_UNKNOWN_KEY: usize = 255;
/// Limits memory: `[{},{},...]` is short, but each of its structs takes a null for every field.
const MAX_NULLS_PER_ROW: usize = 4_000_000;
const BYTES_PER_NULL: usize = 8;

pub struct RowParser {
    rows: ColumnBuilder,
    state: ParseState,
}

/// What the visitors collect while they parse a record.
#[derive(Default)]
struct ParseState {
    /// The path to an error, innermost first. They are gathered as the error unwinds, so a good row pays nothing.
    error_path: Vec<String>,
    nulls: usize,
    unknown_keys: usize,
    /// The paths of the unknown keys that have not been handed out yet.
    new_keys: Vec<String>,
}

impl RowParser {
    pub fn new(schema: &Schema, time_unit: Option<TimeUnit>, overwritten: &[String]) -> RowParser {
        RowParser {
            rows: ColumnBuilder::for_rows(schema, time_unit, overwritten),
            state: ParseState::default(),
        }
    }

    /// Adds a row and gives about the bytes that it takes; or else what is wrong with it, and where.
    pub fn push(&mut self, json: &[u8]) -> Result<usize, String> {
        let text = str::from_utf8(json).map_err(|_| "is not UTF-8 text")?;
        self.state.nulls = 0;
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let rows_before = self.rows.len();
        let row = ValueVisitor { builder: &mut self.rows, state: &mut self.state, in_collection: false };
        if let Err(error) = deserializer.deserialize_map(row).and_then(|()| deserializer.end()) {
            self.rows.truncate(rows_before);
            let path: String = self.state.error_path.drain(..).rev().collect();
            let separator = if path.is_empty() { "" } else { ": " };
            return Err(format!("{}{separator}{}", path.trim_start_matches('.'), reason(&error)));
        }
        Ok(json.len() + self.state.nulls * BYTES_PER_NULL)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.present.is_empty()
    }

    /// The rows so far, and the unknown keys that they brought.
    pub fn finish(&mut self) -> Result<(RecordBatch, Vec<String>)> {
        let batch = RecordBatch::from(self.rows.finish()?.as_struct());
        Ok((batch, std::mem::take(&mut self.state.new_keys)))
    }
}

/// serde's message without its position, which counts from the start of the record and not of the file.
fn reason(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let message = excerpt(message.rsplit_once(" at line ").map_or(&message, |(message, _)| message), 240);
    match (error.is_data(), error.line()) {
        (true, _) => message,
        (false, 1) => format!("not valid JSON: {message} at byte {} of the row", error.column()),
        (false, line) => format!("not valid JSON: {message} in line {line} of the row"),
    }
}

impl ParseState {
    /// Adds `step` to the path of an error, and passes the error on.
    fn at<E>(&mut self, step: fmt::Arguments, error: E) -> E {
        self.error_path.push(excerpt(&step.to_string(), 80));
        error
    }

    fn unknown(&mut self, fields: &mut StructBuilder, key: &str) {
        let remembered = &key[..key.floor_char_boundary(MAX_UNKNOWN_KEY)];
        if self.unknown_keys < MAX_UNKNOWN_KEYS && !fields.unknown_keys.contains(remembered) {
            self.unknown_keys += 1;
            fields.unknown_keys.insert(remembered.to_owned());
            self.new_keys.push(excerpt(&format!("{}{key}", fields.path), MAX_UNKNOWN_KEY));
        }
    }

    fn absent<E: de::Error>(&mut self, builder: &mut ColumnBuilder, how: &str) -> Result<(), E> {
        let nulls = builder.push_absent();
        self.nulls += nulls.ok_or_else(|| E::custom(format_args!("is required, but {how}")))?;
        match self.nulls {
            0..=MAX_NULLS_PER_ROW => Ok(()),
            _ => Err(E::custom(format_args!("the row has over {MAX_NULLS_PER_ROW} nulls, the limit"))),
        }
    }
}

/// Reads an object into `fields`, as the value at `index` of each.
fn read_fields<'de, A: MapAccess<'de>>(
    mut object: A,
    fields: &mut StructBuilder,
    index: usize,
    state: &mut ParseState,
) -> Result<(), A::Error> {
    let (mut previous, mut found) = (None, 0);
    while let Some(JsonKey(key)) = object.next_key()? {
        let Some(field) = fields.find(&key, previous) else {
            state.unknown(fields, &key);
            object.next_value::<IgnoredAny>()?;
            continue;
        };
        (previous, found) = (Some(field), found + 1);
        let builder = &mut fields.builders[field];
        let read = if builder.len() > index {
            Err(de::Error::custom("is given twice"))
        } else if builder.is_overwritten {
            object.next_value::<IgnoredAny>().and_then(|_| state.absent(builder, "null"))
        } else {
            object.next_value_seed(ValueVisitor { builder, state, in_collection: false })
        };
        read.map_err(|error| state.at(format_args!(".{}", builder.name), error))?;
    }
    if found == 0 && fields.path.is_empty() {
        return Err(de::Error::custom("no key matches a column"));
    }
    if found < fields.builders.len() {
        for builder in fields.builders.iter_mut().filter(|builder| builder.len() == index) {
            state
                .absent(builder, "missing")
                .map_err(|error| state.at(format_args!(".{}", builder.name), error))?;
        }
    }
    Ok(())
}

/// Reads the next value of one column, or the next row.
struct ValueVisitor<'a> {
    builder: &'a mut ColumnBuilder,
    state: &'a mut ParseState,
    in_collection: bool,
}

impl<'de> DeserializeSeed<'de> for ValueVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let Contents::Scalars(scalars) = &mut self.builder.contents else {
            return deserializer.deserialize_any(self);
        };
        match <&RawValue>::deserialize(deserializer)?.get() {
            "null" => return self.visit_unit(),
            json => scalars.push_json(json).map_err(de::Error::custom)?,
        }
        self.builder.present.push(true);
        Ok(())
    }
}

impl<'de> Visitor<'de> for ValueVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let is_array = matches!(self.builder.contents, Contents::Collection { keys: None, .. });
        formatter.write_str(if is_array { "an array" } else { "an object" })
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        if self.in_collection {
            return Err(E::custom("is null, which Zerobus does not take in an array or a map"));
        }
        self.state.absent(self.builder, "null")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Contents::Collection { ends, keys: None, items: element } = &mut self.builder.contents else {
            return Err(de::Error::custom("expected an object, found an array"));
        };
        for index in 0_usize.. {
            let visitor = ValueVisitor { builder: element, state: self.state, in_collection: true };
            let item = items.next_element_seed(visitor);
            if item.map_err(|error| self.state.at(format_args!("[{index}]"), error))?.is_none() {
                break;
            }
        }
        ends.push(element.len() as i32);
        self.builder.present.push(true);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let ColumnBuilder { contents, present, .. } = self.builder;
        match contents {
            Contents::Struct(fields) => read_fields(object, fields, present.len(), self.state)?,
            Contents::Collection { ends, keys: Some(keys), items: values } => {
                let first = values.len();
                while let Some(JsonKey(key)) = object.next_key()? {
                    let visitor = ValueVisitor { builder: values, state: self.state, in_collection: true };
                    let entry = keys
                        .push_key(&key)
                        .map_err(de::Error::custom)
                        .and_then(|()| object.next_value_seed(visitor));
                    entry.map_err(|error| self.state.at(format_args!("[{key}]"), error))?;
                }
                if values.len() > first + 1 && keys.repeats_from(first) {
                    return Err(de::Error::custom("has the same key twice"));
                }
                ends.push(values.len() as i32);
            }
            _ => return Err(de::Error::custom("expected an array, found an object")),
        }
        present.push(true);
        Ok(())
    }
}
