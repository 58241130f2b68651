//! Parses JSON and cells straight into the columns of a batch, and says where they do not fit.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use zerobus_feeder_base::text::excerpt;

use super::builder::{ColumnBuilder, Contents, StructBuilder};
use super::notes::Notes;
use super::scalars::Pushed;
use super::spelling::Spelling;
use crate::encode::JsonKey;

/// Limits memory: `[{},{},...]` is short, but each of its structs takes a null for every field.
const MAX_NULLS_PER_ROW: usize = 4_000_000;
const BYTES_PER_NULL: usize = 8;

/// After an error, the columns may hold a part of the row, which the caller must take back.
#[derive(Default)]
pub struct Parser {
    /// The path to an error, innermost first. They are gathered as the error unwinds, so a good row pays nothing.
    error_path: Vec<String>,
    nulls: usize,
    pub notes: Notes,
}

impl Parser {
    pub fn start_row(&mut self) {
        self.nulls = 0;
    }

    /// About the memory that the row's nulls take.
    pub fn null_bytes(&self) -> usize {
        self.nulls * BYTES_PER_NULL
    }

    /// Adds a JSON object as the row at `index`.
    pub fn row(&mut self, json: &str, columns: &mut StructBuilder, index: usize) -> Result<(), String> {
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let read = deserializer.deserialize_map(RowVisitor { columns, index, state: self });
        read.and_then(|()| deserializer.end()).map_err(|error| self.explain("", &error))
    }

    /// Adds a JSON value to one column.
    pub fn value(&mut self, json: &str, builder: &mut ColumnBuilder) -> Result<(), String> {
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let read = ValueVisitor { builder, state: self, in_collection: false }.deserialize(&mut deserializer);
        read.and_then(|()| deserializer.end()).map_err(|error| self.explain(&builder.name, &error))
    }

    /// Adds a cell, which for a column with parts holds JSON.
    #[inline]
    pub fn cell(
        &mut self,
        cell: Option<&str>,
        spelling: Spelling,
        builder: &mut ColumnBuilder,
    ) -> Result<(), String> {
        let pushed = match (cell.filter(|_| !builder.is_overwritten), &mut builder.contents) {
            (Some(cell), Contents::Scalars(scalars)) => scalars.push_cell(cell, spelling),
            (Some(json), _) if !Spelling::is_null(json) => return self.value(json, builder),
            _ => Ok(Pushed::Nothing),
        };
        match pushed {
            Ok(Pushed::Value) => {
                builder.present.push(true);
                Ok(())
            }
            Ok(Pushed::Nothing) => {
                self.absent(builder, "empty").map_err(|error| self.explain(&builder.name, &error))
            }
            Err(fault) => Err(format!("{}: {fault}", builder.name)),
        }
    }

    /// Adds a whole record to the column of `--raw-column`.
    pub fn whole(&mut self, text: &str, is_json: bool, builder: &mut ColumnBuilder) -> Result<(), String> {
        if let Contents::Scalars(scalars) = &mut builder.contents {
            scalars.push_whole(text, is_json).map_err(|fault| format!("{}: {fault}", builder.name))?;
        }
        builder.is_seen = true;
        builder.present.push(true);
        Ok(())
    }

    /// Fills a column that the row lacks.
    pub fn missing(&mut self, builder: &mut ColumnBuilder) -> Result<(), String> {
        self.fill(builder).map_err(|error| self.explain(&builder.name, &error))
    }

    #[cold]
    fn explain(&mut self, column: &str, error: &serde_json::Error) -> String {
        let path = String::from_iter([column.to_owned()].into_iter().chain(self.error_path.drain(..).rev()));
        let separator = if path.is_empty() { "" } else { ": " };
        format!("{}{separator}{}", path.trim_start_matches('.'), reason(error))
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

impl Parser {
    /// Adds `step` to the path of an error, and passes the error on.
    fn at<E>(&mut self, step: fmt::Arguments, error: E) -> E {
        self.error_path.push(excerpt(&step.to_string(), 80));
        error
    }

    fn fill<E: de::Error>(&mut self, builder: &mut ColumnBuilder) -> Result<(), E> {
        let (Some(constant), Contents::Scalars(scalars)) = (&builder.constant, &mut builder.contents) else {
            return self.absent(builder, "missing");
        };
        let pushed = scalars.push_cell(constant, Spelling::default());
        match pushed.map_err(|fault| E::custom(format_args!("{fault} in a folder's name")))? {
            Pushed::Value => builder.present.push(true),
            Pushed::Nothing => self.absent(builder, "missing")?,
        }
        Ok(())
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
    state: &mut Parser,
) -> Result<(), A::Error> {
    let (mut previous, mut found) = (None, 0);
    while let Some(JsonKey(key)) = object.next_key()? {
        let mut field = fields.find(&key, previous);
        if let Some(filled) = field.filter(|field| fields.builders[*field].len() > index)
            && let Some(loser) = fields.drop_rival(filled, &key)
        {
            fields.note_unknown(&loser, &mut state.notes);
            field = field.filter(|_| loser != key);
            if field.is_some() {
                fields.builders[filled].truncate(index);
                found -= 1;
            }
        }
        let Some(field) = field else {
            fields.note_unknown(&key, &mut state.notes);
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
            state.fill(builder).map_err(|error| state.at(format_args!(".{}", builder.name), error))?;
        }
    }
    Ok(())
}

struct RowVisitor<'a> {
    columns: &'a mut StructBuilder,
    index: usize,
    state: &'a mut Parser,
}

impl<'de> Visitor<'de> for RowVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<(), A::Error> {
        read_fields(object, self.columns, self.index, self.state)
    }
}

/// Reads the next value of one column.
struct ValueVisitor<'a> {
    builder: &'a mut ColumnBuilder,
    state: &'a mut Parser,
    in_collection: bool,
}

impl<'de> DeserializeSeed<'de> for ValueVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        let Contents::Scalars(scalars) = &mut self.builder.contents else {
            return deserializer.deserialize_any(self);
        };
        let json = <&RawValue>::deserialize(deserializer)?.get();
        if json == "null" || scalars.push_json(json).map_err(de::Error::custom)? == Pushed::Nothing {
            return self.visit_unit();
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
