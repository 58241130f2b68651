//! Columns under construction. Unlike Arrow's builders they can take back half a row that proved invalid.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType as Arrow};
use zerobus_feeder_schema::key_names::find_by_key;
use zerobus_feeder_schema::{Column, DataType, Layout, Schema, TimeUnit};

use super::notes::Notes;
use super::scalars::Scalars;

/// How many keys of an object are remembered with their fields, and how long they may be.
const MAX_KNOWN_KEYS: usize = 5_000;
const MAX_KNOWN_KEY: usize = 255;

pub struct ColumnBuilder {
    pub name: String,
    pub required: bool,
    /// Whether `--restamp` sets the column, so that the file's value is ignored.
    pub is_overwritten: bool,
    /// Whether the input has had a key for it.
    pub is_seen: bool,
    /// Its value where a row lacks it, from a `key=value` folder.
    pub constant: Option<String>,
    /// One entry for each value so far: false for a null.
    pub present: Vec<bool>,
    pub contents: Contents,
    pub batch_type: Arrow,
}

pub enum Contents {
    Scalars(Scalars),
    Struct(StructBuilder),
    /// An array, or with `keys` a map.
    Collection {
        /// For each of them, how many items there are up to its end.
        ends: Vec<i32>,
        keys: Option<Scalars>,
        items: Box<ColumnBuilder>,
    },
}

impl ColumnBuilder {
    fn new(column: &Column, path: &str, time_unit: Option<TimeUnit>) -> Self {
        let collection = |keys, item| {
            let items = Box::new(Self::new(item, &format!("{path}[]"), time_unit));
            Contents::Collection { ends: Vec::new(), keys, items }
        };
        let contents = match &column.data_type {
            DataType::Struct(fields) => {
                Contents::Struct(StructBuilder::new(fields, format!("{path}."), time_unit))
            }
            DataType::Array(element) => collection(None, element),
            DataType::Map { key, value } => collection(Some(Scalars::new(key, time_unit)), value),
            _ => Contents::Scalars(Scalars::new(column, time_unit)),
        };
        Self {
            name: column.name.clone(),
            required: column.required,
            is_overwritten: false,
            is_seen: false,
            constant: None,
            present: Vec::new(),
            contents,
            batch_type: Layout::Replayed.data_type(&column.data_type),
        }
    }

    pub fn len(&self) -> usize {
        self.present.len()
    }

    /// Adds a null for a value that is null or absent, and gives how many columns and fields got one.
    /// `None` if a value is needed. As in protobuf, a required array or map is then empty.
    pub fn push_absent(&mut self) -> Option<usize> {
        let is_collection = matches!(self.contents, Contents::Collection { .. });
        (!self.required || is_collection || self.is_overwritten).then(|| self.push_placeholder())
    }

    /// Adds a null; or, to a required column, the empty value, which a null parent hides.
    pub fn push_placeholder(&mut self) -> usize {
        self.present.push(self.required);
        match &mut self.contents {
            Contents::Scalars(scalars) => scalars.push_placeholder(self.required),
            Contents::Struct(fields) => {
                return 1 + fields.builders.iter_mut().map(ColumnBuilder::push_placeholder).sum::<usize>();
            }
            Contents::Collection { ends, .. } => ends.push(last(ends)),
        }
        1
    }

    pub fn truncate(&mut self, length: usize) {
        self.present.truncate(length);
        match &mut self.contents {
            Contents::Scalars(scalars) => scalars.truncate(length),
            Contents::Struct(fields) => fields.builders.iter_mut().for_each(|field| field.truncate(length)),
            Contents::Collection { ends, keys, items } => {
                ends.truncate(length);
                keys.iter_mut().for_each(|keys| keys.truncate(last(ends) as usize));
                items.truncate(last(ends) as usize);
            }
        }
    }

    pub fn finish(&mut self) -> Result<ArrayRef, ArrowError> {
        let nulls = self.present.contains(&false).then(|| NullBuffer::from(self.present.as_slice()));
        self.present.clear();
        let offsets =
            |ends: &mut Vec<i32>| OffsetBuffer::new(std::iter::once(0).chain(ends.drain(..)).collect());
        let mismatch = || ArrowError::SchemaError(format!("`{}` was not built as its type", self.name));
        Ok(match (&mut self.contents, &self.batch_type) {
            (Contents::Scalars(scalars), _) => scalars.finish(nulls)?,
            (Contents::Struct(StructBuilder { builders, .. }), Arrow::Struct(fields)) => {
                let columns = builders.iter_mut().map(Self::finish).collect::<Result<_, _>>()?;
                Arc::new(StructArray::try_new(fields.clone(), columns, nulls)?)
            }
            (Contents::Collection { ends, items, .. }, Arrow::List(item)) => {
                Arc::new(ListArray::try_new(item.clone(), offsets(ends), items.finish()?, nulls)?)
            }
            (Contents::Collection { ends, keys: Some(keys), items }, Arrow::Map(entry, _)) => {
                let Arrow::Struct(fields) = entry.data_type() else { return Err(mismatch()) };
                let entries =
                    StructArray::try_new(fields.clone(), vec![keys.finish(None)?, items.finish()?], None)?;
                Arc::new(MapArray::try_new(entry.clone(), offsets(ends), entries, nulls, false)?)
            }
            _ => return Err(mismatch()),
        })
    }
}

fn last(ends: &[i32]) -> i32 {
    ends.last().copied().unwrap_or(0)
}

/// The columns of a row, or the fields of a struct.
pub struct StructBuilder {
    pub builders: Vec<ColumnBuilder>,
    /// What stands before a key's name in its path, such as `items[].`; empty for the row.
    pub path: String,
    unknown_keys: HashSet<String>,
    by_lower_case_name: HashMap<String, usize>,
    /// The field of each key so far, and for each field its latest key.
    known_keys: HashMap<String, Option<usize>>,
    latest_keys: Vec<Option<String>>,
    /// Which field came after each field last time; the final entry is for the start of an object.
    /// Files keep their keys in one order, so this guess spares nearly every lookup.
    next_fields: Vec<usize>,
}

impl StructBuilder {
    /// All columns. Those that are named in `overwritten` ignore the file's values.
    pub fn for_rows(schema: &Schema, time_unit: Option<TimeUnit>, overwritten: &[String]) -> Self {
        let mut columns = Self::new(&schema.columns, String::new(), time_unit);
        columns.visit(&mut |path, column, _| {
            let path = format!("{path}{}", column.name);
            column.is_overwritten = overwritten.iter().any(|name| name.eq_ignore_ascii_case(&path));
        });
        columns
    }

    fn new(columns: &[Column], path: String, time_unit: Option<TimeUnit>) -> Self {
        let names = columns.iter().map(|column| column.name.to_ascii_lowercase());
        let builder =
            |column: &Column| ColumnBuilder::new(column, &format!("{path}{}", column.name), time_unit);
        Self {
            builders: columns.iter().map(builder).collect(),
            path,
            unknown_keys: HashSet::new(),
            by_lower_case_name: names.zip(0..).collect(),
            known_keys: HashMap::new(),
            latest_keys: vec![None; columns.len()],
            next_fields: vec![0; columns.len() + 1],
        }
    }

    /// The field that `key` names, when it comes after the field `previous`.
    #[inline]
    pub fn find(&mut self, key: &str, previous: Option<usize>) -> Option<usize> {
        let previous = previous.unwrap_or(self.builders.len());
        if self.latest_keys[self.next_fields[previous]].as_deref() != Some(key) {
            self.next_fields[previous] = self.look_up(key)?;
        }
        Some(self.next_fields[previous])
    }

    fn look_up(&mut self, key: &str) -> Option<usize> {
        let field = self.known_keys.get(key).copied().unwrap_or_else(|| {
            let field =
                find_by_key(key, |name| self.by_lower_case_name.get(&name.to_ascii_lowercase()).copied());
            if self.known_keys.len() < MAX_KNOWN_KEYS && key.len() <= MAX_KNOWN_KEY {
                self.known_keys.insert(key.to_owned(), field);
            }
            field
        })?;
        key.clone_into(self.latest_keys[field].get_or_insert_default());
        self.builders[field].is_seen = true;
        Some(field)
    }

    /// Settles that `key` names a field that its object has filled already, as `@time` and `time` may. A key
    /// that had to be renamed gives way from now on, and is returned.
    pub fn drop_rival(&mut self, field: usize, key: &str) -> Option<String> {
        let is_renamed = |key: &str| !self.builders[field].name.eq_ignore_ascii_case(key);
        let mut others = self.known_keys.iter().filter(|(other, it)| **it == Some(field) && *other != key);
        let loser = match is_renamed(key) {
            true => others.next().map(|_| key.to_owned())?,
            false => others.find(|(other, _)| is_renamed(other))?.0.clone(),
        };
        self.known_keys.insert(loser.clone(), None);
        self.latest_keys[field] = None;
        Some(loser)
    }

    /// For each field, the position among `keys` of the one that fills it.
    pub fn sources(&mut self, keys: &[&str], notes: &mut Notes) -> Vec<Option<usize>> {
        let mut sources = vec![None; self.builders.len()];
        for (position, key) in keys.iter().enumerate() {
            let dropped = match self.look_up(key) {
                Some(field) if sources[field].is_none() => sources[field].replace(position),
                Some(field)
                    if self.builders[field].name == *key
                        && sources[field].is_some_and(|it| keys[it] != *key) =>
                {
                    sources[field].replace(position)
                }
                _ => Some(position),
            };
            dropped.into_iter().for_each(|position| self.note_unknown(keys[position], notes));
        }
        sources
    }

    pub fn note_unknown(&mut self, key: &str, notes: &mut Notes) {
        notes.unknown_key(&self.path, key, &mut self.unknown_keys);
    }

    /// Visits each field at any depth, with the path before its name and whether its object has had any key.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&str, &mut ColumnBuilder, bool)) {
        let is_any_seen = self.builders.iter().any(|builder| builder.is_seen);
        for mut builder in &mut self.builders {
            visit(&self.path, builder, is_any_seen);
            loop {
                match &mut builder.contents {
                    Contents::Collection { items, .. } => builder = items,
                    Contents::Struct(fields) => break fields.visit(visit),
                    Contents::Scalars(_) => break,
                }
            }
        }
    }
}
