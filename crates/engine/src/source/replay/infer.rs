//! Finds an input's columns from a sample of its rows.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail};
use arrow_array::Array;
use zerobus_feeder_base::files::{listing, pipe};
use zerobus_feeder_base::literal;
use zerobus_feeder_schema::{DataType, Schema, Width};

use super::input::{Input, strays};
use super::observed::{Fields, Observed};
use super::record::Content;
use super::spelling::Spelling;
use super::{NO_OBJECTS, ReplayOptions, cannot_replay, list_files, name, without_panic};

/// The sample, which up to so many files share, spread evenly over the input.
const SAMPLE_ROWS: usize = 50_000;
const SAMPLE_BYTES: usize = 32 << 20;
const SAMPLE_FILES: usize = 50;

/// The columns of the input, with notes on them in `warnings`. It blocks until a pipe has given a row, and
/// leaves that pipe's rows for [`super::Replay`] to read.
pub fn infer(options: &ReplayOptions) -> Result<Schema> {
    let (mut files, mut columns, strays) = (list_files(&options.paths)?, Fields::default(), strays(options));
    files.retain(|file| !strays.contains(file));
    if let Some(name) = &options.raw_column {
        columns.field(name, |_| false).scalar(DataType::Variant(Vec::new()));
    } else {
        let sampled = Vec::from_iter(files.iter().step_by(files.len().div_ceil(SAMPLE_FILES)));
        let mut sample = Sample { columns: &mut columns, shares: sampled.len(), rows: 0, fault: None };
        for path in sampled {
            without_panic(|| sample.add(path)).with_context(|| cannot_replay(path))?;
        }
        if sample.rows == 0 {
            let reason = sample.fault.unwrap_or_else(|| "it holds no rows".into());
            bail!("{}: {reason}", cannot_replay(&options.paths[0]));
        }
    }
    for (key, value) in files.iter().flat_map(|file| listing::partitions(file)) {
        observe_cell(columns.field(&key, |_| false), value.as_deref(), Spelling::default());
    }
    options.restamp.iter().for_each(|path| columns.require_time(path));
    let schema = columns.into_schema(options.time_unit);
    Ok(schema.map_err(|problems| problems.within(format!("the columns of {}", name(&options.paths[0]))))?)
}

struct Sample<'a> {
    columns: &'a mut Fields,
    /// How many files share it.
    shares: usize,
    rows: usize,
    /// What was wrong with the first record that is no row.
    fault: Option<String>,
}

impl Sample<'_> {
    fn add(&mut self, path: &Path) -> Result<()> {
        let is_slow = |error: &anyhow::Error| {
            pipe::is_pipe(path)
                && error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::TimedOut)
        };
        loop {
            match self.read(path) {
                Err(error) if is_slow(&error) && self.rows == 0 => {}
                Err(error) if is_slow(&error) => return Ok(()),
                outcome => return outcome,
            }
        }
    }

    fn read(&mut self, path: &Path) -> Result<()> {
        let (mut input, mut rows, mut bytes) = (Input::preview(path, false)?, 0, 0);
        while rows < SAMPLE_ROWS / self.shares
            && bytes < SAMPLE_BYTES / self.shares
            && !self.columns.is_too_wide()
        {
            match &mut input {
                Input::Parquet(reader) => {
                    let Some(batch) = reader.next_batch()? else { break };
                    let length = batch.len();
                    self.columns.arrays(&batch);
                    self.rows += length;
                    (rows, bytes) = (rows + length, bytes + length * reader.row_bytes);
                }
                Input::Records(reader) => {
                    let Some(record) = reader.next_record()? else { break };
                    (rows, bytes) = (rows + 1, bytes + record.content.as_ref().map_or(0, Content::len));
                    match record.content.and_then(|content| self.observe(content)) {
                        Ok(()) => self.rows += 1,
                        Err(fault) => drop(self.fault.get_or_insert(fault)),
                    }
                }
            }
        }
        Ok(())
    }

    fn observe(&mut self, content: Content) -> Result<(), String> {
        match content {
            Content::Json(json) if self.columns.json(json) => {}
            Content::Json(_) | Content::Line(_) => return Err(NO_OBJECTS.into()),
            Content::Cells(cells) => {
                let keys = &cells.header.keys;
                for (key, (cell, spelling)) in keys.iter().zip(cells.iter()) {
                    observe_cell(
                        self.columns.field(key, |other| keys.iter().any(|it| it == other)),
                        cell,
                        spelling,
                    );
                }
            }
        }
        Ok(())
    }
}

/// A cell has no type of its own, so it is taken for whatever it spells.
fn observe_cell(column: &mut Observed, cell: Option<&str>, spelling: Spelling) {
    let Some(cell) = cell.filter(|cell| !Spelling::is_null(cell)).map(str::trim_ascii) else { return };
    let is_iso = matches!(cell.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _] | [.., b'Z']);
    if is_iso && literal::timestamp(cell).is_some() {
        return column.text(cell);
    }
    // Digits in groups with neither mark are a telephone number as often as not, and `12e345` is a code.
    let is_plain = cell.bytes().all(|byte| byte.is_ascii_digit()) || cell.contains(['-', '+']);
    let is_grouped = spelling.decimal_mark.is_some() && !cell.contains(['e', 'E']);
    let number = spelling.number(cell).filter(|_| is_plain || cell.contains(['.', ',']) || is_grouped);
    if cell.len() > 3 && Spelling::boolean(cell).is_some() {
        column.scalar(DataType::Boolean);
    } else if number.is_some_and(|number| column.spelled_number(&number)) {
        if spelling.decimal_mark == Some(',') && cell.contains([',', '.']) {
            column.note("its numbers are read with a decimal comma");
        }
    } else if let Some(ambiguity) = spelling.number_ambiguity(cell).or(spelling.time_ambiguity(cell)) {
        column.scalar(DataType::String(Width::Unlimited));
        column.note(ambiguity);
    } else {
        column.text(spelling.time(cell).as_deref().unwrap_or(cell));
    }
}
