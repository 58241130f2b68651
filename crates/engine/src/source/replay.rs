//! Streams the rows of files into batches.

mod builder;
mod csv_dialect;
mod csv_reader;
mod csv_splitter;
mod infer;
mod input;
mod json_reader;
mod notes;
mod observed;
mod parquet_direct;
mod parquet_json;
mod parquet_reader;
mod parser;
mod record;
mod rows_builder;
mod scalars;
mod spelling;
mod times;
mod well_formed;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, StructArray};
use zerobus_feeder_base::files::pipe::is_pipe;
use zerobus_feeder_base::files::{STDIO, listing};
use zerobus_feeder_base::select::{gather, slices_where};
use zerobus_feeder_base::text::printable;
use zerobus_feeder_base::units::show;
use zerobus_feeder_schema::{Schema, TimeUnit};

pub use self::infer::infer;
use self::input::Input;
use self::record::{Content, Position, Record};
use self::rows_builder::RowsBuilder;
use crate::load::Shard;

const BATCH_ROWS: usize = 1_000;
const BATCH_BYTES: usize = 512 << 10;
/// How far into a file to look for a first object, before concluding that it is not JSON at all.
const MAX_PROBED_RECORDS: usize = 100;
/// How many files are checked before the first row is sent.
const MAX_PROBED_FILES: usize = 100;
const NO_OBJECTS: &str =
    "it holds no JSON objects; it must be JSON Lines, a JSON array of objects, CSV or Parquet";

#[derive(Clone, Debug, Default)]
pub struct ReplayOptions {
    /// Files, folders and globs, read one after another as one input. `-` is stdin.
    pub paths: Vec<PathBuf>,
    /// The column that takes each record whole.
    pub raw_column: Option<String>,
    pub looped: bool,
    /// What integer timestamps count. Without it they are microseconds, and refused if they look like less.
    pub time_unit: Option<TimeUnit>,
    /// The columns that are set afterwards. What the file has there, if anything, is passed over.
    pub restamp: Vec<String>,
    pub shard: Shard,
}

pub struct Replayed {
    /// Has no rows if all were invalid.
    pub batch: RecordBatch,
    pub invalid: Vec<InvalidRow>,
    /// What the user should know of the input, and has not been told with an earlier batch. Safe to print.
    pub notes: Vec<String>,
}

/// A row that was left out. Its text is safe to print.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text}")]
pub struct InvalidRow {
    text: String,
    /// How many valid rows of its batch come before it.
    pub(super) valid_before: usize,
}

impl InvalidRow {
    fn new(file: Option<&Path>, position: Position, reason: &str, valid_before: usize) -> Self {
        let file = file.map(|file| name(file) + ", ").unwrap_or_default();
        let text = match position {
            Position::Line(line) => format!("{file}line {line}: {reason}"),
            Position::Element { line, number } => format!("{file}line {line} (row {number}): {reason}"),
            Position::Row(row) => format!("{file}row {row}: {reason}"),
        };
        Self { text, valid_before }
    }
}

/// An iterator over the input's batches. It blocks while it reads, and ends with the input or its first error.
pub struct Replay {
    options: ReplayOptions,
    files: Vec<PathBuf>,
    builder: RowsBuilder,
    /// The index of the file that is being read, or is next.
    file: usize,
    /// `None` between files.
    input: Option<Input>,
    is_pipe: bool,
    has_ended: bool,
    /// An error that is returned once the rows before it have been.
    failure: Option<anyhow::Error>,
    records: u64,
    records_before_file: u64,
    passes_without_a_row: u64,
    has_noted_unseen: bool,
}

impl Replay {
    /// Checks the inputs and prepares to read them. It fails if one is missing, empty or of another format.
    pub fn open(options: ReplayOptions, schema: &Schema) -> Result<Replay> {
        let (files, mut probe) = (list_files(&options.paths)?, RowsBuilder::new(schema, &options)?);
        for path in files.iter().take(MAX_PROBED_FILES) {
            without_panic(|| check(path, &options, &mut probe)).with_context(|| cannot_replay(path))?;
        }
        Ok(Replay {
            builder: RowsBuilder::new(schema, &options)?,
            options,
            files,
            file: 0,
            input: None,
            is_pipe: false,
            has_ended: false,
            failure: None,
            records: 0,
            records_before_file: 0,
            passes_without_a_row: 0,
            has_noted_unseen: false,
        })
    }

    pub fn is_looped(&self) -> bool {
        self.options.looped
    }

    fn next_batch(&mut self) -> Result<Option<Replayed>> {
        let mut invalid = Vec::new();
        let converted = self.fill_batch(&mut invalid).unwrap_or_else(|failure| {
            (self.has_ended, self.failure) = (true, Some(failure));
            None
        });
        let batch = converted.map_or_else(|| self.builder.finish(), Ok)?;
        // A run may end long before its input does, so this cannot wait for the end.
        if self.records >= BATCH_ROWS as u64 {
            self.note_unseen(&format!("the input's first {}", show::counted(self.records, "row")));
        }
        let notes = self.builder.take_notes();
        if self.has_ended && batch.num_rows() == 0 && invalid.is_empty() && notes.is_empty() {
            return self.failure.take().map_or(Ok(None), Err);
        }
        Ok(Some(Replayed { batch, invalid, notes }))
    }

    /// Pushes records into the builder, or else returns a batch of a Parquet file.
    fn fill_batch(&mut self, invalid: &mut Vec<InvalidRow>) -> Result<Option<RecordBatch>> {
        let (mut rows, mut bytes) = (0, 0);
        while !self.has_ended && rows < BATCH_ROWS && bytes < BATCH_BYTES {
            let path = &self.files[self.file];
            let reader = match &mut self.input {
                Some(Input::Records(reader)) if rows > 0 && self.is_pipe && !reader.has_buffered_record() => {
                    break;
                }
                Some(Input::Records(reader)) => reader,
                Some(Input::Parquet(_)) if rows > 0 => break,
                Some(Input::Parquet(reader)) => {
                    match reader.next_batch()? {
                        Some(rows) => return self.convert(rows, invalid).map(Some),
                        None => self.end_file()?,
                    }
                    continue;
                }
                // Opening a pipe waits for its writer.
                None if rows > 0 && is_pipe(path) => break,
                None => {
                    (self.input, self.is_pipe) = (Some(self.builder.open(path)?), is_pipe(path));
                    continue;
                }
            };
            let Some(Record { position, content }) = reader.next_record()? else {
                self.end_file()?;
                continue;
            };
            self.records += 1;
            if !is_in(self.options.shard, self.records - 1) {
                continue;
            }
            rows += 1;
            match content.and_then(|content| self.builder.push(content)) {
                Ok(size) => (bytes, self.passes_without_a_row) = (bytes + size, 0),
                Err(why) => {
                    invalid.push(InvalidRow::new(self.named_file(), position, &why, rows - 1 - invalid.len()))
                }
            }
        }
        Ok(None)
    }

    fn convert(&mut self, mut rows: StructArray, invalid: &mut Vec<InvalidRow>) -> Result<RecordBatch> {
        let (shard, numbers) = (self.options.shard, self.records..self.records + rows.len() as u64);
        self.records = numbers.end;
        if shard.count > 1 {
            let is_own = numbers.clone().map(|number| is_in(shard, number)).collect();
            rows = gather(&[&rows], &slices_where(&is_own))?.as_struct().clone();
        }
        let (batch, faults) = self.builder.convert(&rows)?;
        let first = numbers.into_iter().find(|number| is_in(shard, *number)).unwrap_or_default();
        for (row, why) in faults {
            let position =
                Position::Row(first + row as u64 * shard.count.max(1) - self.records_before_file + 1);
            invalid.push(InvalidRow::new(self.named_file(), position, &why, row - invalid.len()));
        }
        if batch.num_rows() > 0 {
            self.passes_without_a_row = 0;
        }
        Ok(batch)
    }

    /// The current file, unless it is the one that the user named.
    fn named_file(&self) -> Option<&Path> {
        (self.files.len() > 1 || self.files != self.options.paths).then(|| self.files[self.file].as_path())
    }

    fn note_unseen(&mut self, rows: &str) {
        if !std::mem::replace(&mut self.has_noted_unseen, true) {
            self.builder.note_unseen(rows);
        }
    }

    fn end_file(&mut self) -> Result<()> {
        // Among the files of a folder, some may well be empty.
        let has_rows = self.records > self.records_before_file;
        ensure!(has_rows || !self.options.paths.contains(&self.files[self.file]), "it holds no rows");
        (self.input, self.records_before_file) = (None, self.records);
        if self.file + 1 < self.files.len() {
            self.file += 1;
            return Ok(());
        }
        ensure!(self.records > 0, "it holds no rows");
        self.note_unseen("the input");
        if self.options.looped {
            // A shard's share of a short file moves from pass to pass, so one empty pass proves nothing.
            ensure!(
                self.passes_without_a_row <= self.options.shard.count,
                "it holds no valid row to loop over"
            );
            self.passes_without_a_row += 1;
            self.file = 0;
        } else {
            self.has_ended = true;
        }
        Ok(())
    }
}

impl Iterator for Replay {
    type Item = Result<Replayed>;

    fn next(&mut self) -> Option<Result<Replayed>> {
        if self.has_ended && self.failure.is_none() {
            return None;
        }
        let batch = without_panic(|| self.next_batch());
        if batch.is_err() {
            (self.has_ended, self.failure) = (true, None);
        }
        batch.with_context(|| cannot_replay(&self.files[self.file])).transpose()
    }
}

/// Turns a panic into an error. A decoder may panic on a damaged file, which must not pass for its end.
fn without_panic<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(anyhow!("its reader crashed; it may be damaged")))
}

fn name(path: &Path) -> String {
    if path == STDIO { "stdin".to_owned() } else { printable(&path.display().to_string()) }
}

fn cannot_replay(path: &Path) -> String {
    format!("cannot replay {}", name(path))
}

fn is_in(shard: Shard, record: u64) -> bool {
    shard.count <= 1 || record % shard.count == shard.index
}

fn list_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    ensure!(!paths.is_empty(), "there is no file to replay");
    let lists = paths.iter().map(|path| listing::list(path).with_context(|| cannot_replay(path)));
    Ok(lists.collect::<Result<Vec<_>>>()?.concat())
}

/// Refuses a file of another format before any row is sent, as far as that takes no waiting.
fn check(path: &Path, options: &ReplayOptions, builder: &mut RowsBuilder) -> Result<()> {
    if is_pipe(path) {
        ensure!(!options.looped, "a pipe can be read only once; save it to a file to use --loop");
        return Ok(());
    }
    let mut fault = options.paths.iter().any(|named| named == path).then(|| "it holds no rows".to_owned());
    match builder.open(path)? {
        Input::Parquet(mut reader) => drop(reader.next_batch()?.and_then(|_| fault.take())),
        Input::Records(mut reader) => {
            let has_header = reader.header().is_some();
            for _ in 0..MAX_PROBED_RECORDS {
                fault = Some(match reader.next_record()?.map(|record| record.content) {
                    None => break,
                    Some(Ok(Content::Json(json)))
                        if !json.starts_with('{') && options.raw_column.is_none() =>
                    {
                        NO_OBJECTS.to_owned()
                    }
                    Some(Err(fault)) if !has_header => fault,
                    Some(_) => return Ok(()),
                });
            }
        }
    }
    match fault {
        Some(fault) => bail!(fault),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::record::RecordReader;
    use super::*;

    struct Crashing;

    impl RecordReader for Crashing {
        fn next_record(&mut self) -> Result<Option<Record<'_>>> {
            panic!("on purpose")
        }
    }

    #[test]
    fn a_panic_while_reading_is_an_error_and_not_the_end_of_the_input() {
        let options = ReplayOptions { paths: vec![STDIO.into()], ..ReplayOptions::default() };
        let mut replay = Replay::open(options, &Schema::sample()).unwrap();
        replay.input = Some(Input::Records(Box::new(Crashing)));
        let outcomes: Vec<_> = replay.map(|batch| batch.err().map(|error| format!("{error:#}"))).collect();
        assert_eq!(outcomes, [Some("cannot replay stdin: its reader crashed; it may be damaged".into())]);
    }
}
