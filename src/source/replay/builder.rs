//! Columns under construction. Unlike Arrow's builders they can take back half a row that proved invalid.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType as Arrow};

use super::scalars::Scalars;
use crate::schema::{Column, DataType, Layout, Schema, TimeUnit};

pub struct ColumnBuilder {
    pub name: String,
    pub required: bool,
    /// Whether `--restamp` sets the column, so that the file's value is ignored.
    pub is_overwritten: bool,
    /// One entry for each value so far: false for a null.
    pub present: Vec<bool>,
    pub contents: Contents,
    batch_type: Arrow,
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
    /// A struct of all columns. Those that are named in `overwritten` ignore the file's values.
    pub fn for_rows(schema: &Schema, time_unit: Option<TimeUnit>, overwritten: &[String]) -> Self {
        let mut columns = StructBuilder::new(&schema.columns, String::new(), time_unit);
        for index in overwritten.iter().filter_map(|name| Column::position(&schema.columns, name)) {
            columns.builders[index].is_overwritten = true;
        }
        Self::with_contents("", true, &DataType::Struct(schema.columns.clone()), Contents::Struct(columns))
    }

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
            DataType::Map { key, value } => collection(Some(Scalars::new(&key.data_type, time_unit)), value),
            scalar => Contents::Scalars(Scalars::new(scalar, time_unit)),
        };
        Self::with_contents(&column.name, column.required, &column.data_type, contents)
    }

    fn with_contents(name: &str, required: bool, data_type: &DataType, contents: Contents) -> Self {
        let (name, batch_type) = (name.to_owned(), Layout::Replayed.data_type(data_type));
        Self { name, required, is_overwritten: false, present: Vec::new(), contents, batch_type }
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
    fn push_placeholder(&mut self) -> usize {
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
    pub unknown_keys: HashSet<String>,
    by_lower_case_name: HashMap<String, usize>,
    /// Which field came after each field last time; the final entry is for the start of an object.
    /// Files keep their keys in one order, so this guess spares nearly every lookup.
    next_fields: Vec<usize>,
    lower_case: String,
}

impl StructBuilder {
    fn new(columns: &[Column], path: String, time_unit: Option<TimeUnit>) -> Self {
        let names = columns.iter().map(|column| column.name.to_ascii_lowercase());
        let builder =
            |column: &Column| ColumnBuilder::new(column, &format!("{path}{}", column.name), time_unit);
        Self {
            builders: columns.iter().map(builder).collect(),
            path,
            unknown_keys: HashSet::new(),
            by_lower_case_name: names.zip(0..).collect(),
            next_fields: vec![0; columns.len() + 1],
            lower_case: String::new(),
        }
    }

    /// The field that `key` names, ignoring case, when it comes after the field `previous`.
    pub fn find(&mut self, key: &str, previous: Option<usize>) -> Option<usize> {
        let next_field = &mut self.next_fields[previous.unwrap_or(self.builders.len())];
        let guess = &self.builders[*next_field].name;
        if guess != key && !guess.eq_ignore_ascii_case(key) {
            key.clone_into(&mut self.lower_case);
            self.lower_case.make_ascii_lowercase();
            *next_field = *self.by_lower_case_name.get(&self.lower_case)?;
        }
        Some(*next_field)
    }
}
