//! Gathers a batch from the records of any format, or from the arrays of a Parquet file.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::SchemaRef;
use serde_json::{Map, Value};
use zerobus_feeder_base::files::listing;
use zerobus_feeder_base::select::{gather_batches, slices_where};
use zerobus_feeder_base::text::{excerpt, listed};
use zerobus_feeder_schema::key_names::find_by_key;
use zerobus_feeder_schema::{Column, DataType, Layout, Schema};

use super::ReplayOptions;
use super::builder::{ColumnBuilder, Contents, StructBuilder};
use super::input::{Input, strays};
use super::parser::Parser;
use super::record::{Cells, Content, utf8};
use super::{parquet_direct, parquet_json};

pub struct RowsBuilder {
    columns: StructBuilder,
    /// The same columns as the schema has them, and as a batch does.
    declared: Vec<Column>,
    layout: SchemaRef,
    raw_column: Option<usize>,
    /// For each column, where the current file has it, if its format has the same keys in every row.
    sources: Vec<Option<usize>>,
    strays: HashSet<PathBuf>,
    parser: Parser,
    rows: usize,
}

impl RowsBuilder {
    pub fn new(schema: &Schema, options: &ReplayOptions) -> Result<RowsBuilder> {
        Ok(RowsBuilder {
            columns: StructBuilder::for_rows(schema, options.time_unit, &options.restamp),
            declared: schema.columns.clone(),
            layout: Layout::Replayed.schema(schema),
            raw_column: options.raw_column.as_deref().map(|name| raw_column(schema, name)).transpose()?,
            sources: Vec::new(),
            strays: strays(options),
            parser: Parser::default(),
            rows: 0,
        })
    }

    /// Opens the file that the next rows come from. It fails if that names its columns, and none is the table's.
    pub fn open(&mut self, path: &Path) -> Result<Input> {
        if self.strays.contains(path) {
            let note = "is skipped, since it is not named like the data beside it; to send it, give it to --input-file";
            self.parser.notes.add(&format!("{} {note}", path.display()));
            return Ok(Input::empty());
        }
        let (input, notes) = (Input::open(path, self.raw_column.is_some())?, &mut self.parser.notes);
        let (keys, values): (Vec<_>, Vec<_>) = listing::partitions(path).into_iter().rev().unzip();
        let sources = self.columns.sources(&Vec::from_iter(keys.iter().map(String::as_str)), notes);
        for (column, source) in self.columns.builders.iter_mut().zip(sources) {
            column.constant = source.and_then(|source| values[source].clone());
        }
        let keys: Vec<&str> = match &input {
            Input::Parquet(reader) => reader.fields.iter().map(|field| field.name().as_str()).collect(),
            Input::Records(reader) => {
                let Some(header) = reader.header() else { return Ok(input) };
                header.notes.iter().for_each(|note| notes.add(note));
                header.keys.iter().map(String::as_str).collect()
            }
        };
        if self.raw_column.is_none() {
            self.sources = self.columns.sources(&keys, notes);
            let what = if matches!(input, Input::Parquet(_)) {
                "its columns"
            } else {
                "the names in its CSV header"
            };
            let keys = listed(&Vec::from_iter(keys.iter().map(|key| format!("`{}`", excerpt(key, 40)))));
            ensure!(
                self.sources.iter().any(Option::is_some),
                "none of {what} ({keys}) is a column of the table"
            );
        }
        Ok(input)
    }

    /// Adds a row and gives about the bytes that it takes; or else what is wrong with it, and where.
    pub fn push(&mut self, content: Content) -> Result<usize, String> {
        self.parser.start_row();
        let pushed = match (content, self.raw_column) {
            (Content::Json(json), None) => self.parser.row(json, &mut self.columns, self.rows),
            (Content::Cells(cells), None) => self.push_cells(cells),
            (Content::Json(text) | Content::Line(text), raw) => {
                self.push_whole(text, matches!(content, Content::Json(_)), raw.unwrap_or_default())
            }
            (Content::Cells(cells), Some(raw)) => {
                let values = cells.iter().map(|(cell, _)| Value::from(cell));
                let object = Map::from_iter(cells.header.keys.iter().cloned().zip(values));
                self.push_whole(&Value::from(object).to_string(), true, raw)
            }
        };
        match pushed {
            Ok(()) => self.rows += 1,
            Err(_) => self.columns.builders.iter_mut().for_each(|column| column.truncate(self.rows)),
        }
        pushed.map(|()| content.len() + self.parser.null_bytes())
    }

    fn push_cells(&mut self, cells: Cells) -> Result<(), String> {
        for (column, source) in self.columns.builders.iter_mut().zip(&self.sources) {
            match *source {
                Some(source) => {
                    self.parser.cell(cells.get(source), cells.header.spellings[source], column)?
                }
                None => self.parser.missing(column)?,
            }
        }
        Ok(())
    }

    fn push_whole(&mut self, text: &str, is_json: bool, raw: usize) -> Result<(), String> {
        self.columns.builders.iter_mut().enumerate().try_for_each(|(index, column)| match index == raw {
            true => self.parser.whole(text, is_json, column),
            false => self.parser.missing(column),
        })
    }

    /// The rows that were pushed.
    pub fn finish(&mut self) -> Result<RecordBatch> {
        self.rows = 0;
        let columns =
            self.columns.builders.iter_mut().map(ColumnBuilder::finish).collect::<Result<_, _>>()?;
        Ok(RecordBatch::try_new(self.layout.clone(), columns)?)
    }

    /// The valid rows among those of a Parquet file, and what is wrong with the others. No row may be waiting
    /// for [`Self::finish`].
    pub fn convert(&mut self, rows: &StructArray) -> Result<(RecordBatch, BTreeMap<usize, String>)> {
        let (mut columns, mut faults, parser) = (Vec::new(), BTreeMap::new(), &mut self.parser);
        for (index, column) in self.columns.builders.iter_mut().enumerate() {
            let is_raw = self.raw_column == Some(index);
            let source = self.sources.get(index).copied().flatten().filter(|_| !column.is_overwritten);
            let source = source.map(|source| rows.column(source));
            let direct = match source {
                Some(source) => parquet_direct::convert(source, column, &mut parser.notes),
                None => parquet_direct::absent(column, rows.len()).filter(|_| !is_raw),
            };
            if let Some(array) = direct {
                columns.push(array);
                continue;
            }
            // As JSON, its values meet the same conversions and checks as those of any other format.
            let write = match source {
                _ if is_raw => Some(parquet_json::writer(rows, None)?),
                source => source
                    .map(|it| parquet_json::writer(it, Some(&self.declared[index].data_type)))
                    .transpose()?,
            };
            let mut json = Vec::new();
            for row in 0..rows.len() {
                parser.start_row();
                json.clear();
                write.iter().try_for_each(|write| write(row, &mut json))?;
                let pushed = match utf8(&json) {
                    _ if write.is_none() => parser.missing(column),
                    Ok(json) if is_raw => parser.whole(json, true, column),
                    Ok(json) => parser.value(json, column),
                    Err(fault) => Err(format!("{}: {fault}", column.name)),
                };
                if let Err(fault) = pushed {
                    column.truncate(row);
                    column.push_placeholder();
                    faults.entry(row).or_insert(fault);
                }
            }
            columns.push(column.finish()?);
        }
        let batch = RecordBatch::try_new(self.layout.clone(), columns)?;
        if faults.is_empty() {
            return Ok((batch, faults));
        }
        let valid = (0..rows.len()).map(|row| !faults.contains_key(&row)).collect();
        Ok((gather_batches(&[batch], &slices_where(&valid))?, faults))
    }

    /// Notes the columns that no row has had so far. `rows` says which rows those were.
    pub fn note_unseen(&mut self, rows: &str) {
        let mut unseen = Vec::new();
        self.columns.visit(&mut |path, column, are_siblings_seen| {
            if !column.is_seen && !column.is_overwritten && !column.required && are_siblings_seen {
                unseen.push(format!("`{path}{}`", column.name));
            }
        });
        if !unseen.is_empty() {
            self.parser.notes.add(&format!("not in {rows}, and so left NULL: {}", listed(&unseen)));
        }
    }

    /// The notes that are new.
    pub fn take_notes(&mut self) -> Vec<String> {
        let notes = &mut self.parser.notes;
        self.columns.visit(&mut |path, column, _| {
            if let Contents::Scalars(scalars) = &mut column.contents
                && let Some(note) = scalars.take_note()
            {
                notes.add(&format!("`{path}{}`: {note}", column.name));
            }
        });
        std::mem::take(&mut notes.new)
    }
}

fn raw_column(schema: &Schema, name: &str) -> Result<usize> {
    let shown = excerpt(name, 80);
    let index = find_by_key(name, |name| Column::position(&schema.columns, name))
        .with_context(|| format!("--raw-column: the schema has no column `{shown}`"))?;
    match &schema.columns[index].data_type {
        DataType::Variant(_) | DataType::String(_) => Ok(index),
        other => {
            bail!("--raw-column: the column `{shown}` is {}; it must be a variant or a string", other.name())
        }
    }
}
