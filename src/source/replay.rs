//! Streams the rows of files into batches. Every format reaches the one parser as JSON records.

mod builder;
mod json_reader;
mod parquet_json;
mod parquet_reader;
mod parser;
mod restamp;
mod scalars;
mod well_formed;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use arrow_array::RecordBatch;

use self::json_reader::JsonReader;
use self::parquet_reader::ParquetReader;
use self::parser::RowParser;
pub use self::restamp::Restamp;
use crate::files::STDIO;
use crate::load::Shard;
use crate::schema::{Schema, TimeUnit};
use crate::text::printable;

const BATCH_ROWS: usize = 1_000;
const BATCH_BYTES: usize = 512 << 10;
/// How far into a file to look for a first object, before concluding that it is not JSON at all.
const MAX_PROBED_RECORDS: usize = 100;

#[derive(Clone, Debug)]
pub struct ReplayOptions {
    /// Read one after another, as one input. `-` is stdin.
    pub paths: Vec<PathBuf>,
    pub looped: bool,
    /// What integer timestamps count. Without it they are microseconds, and refused if they look like less.
    pub time_unit: Option<TimeUnit>,
    /// The columns that [`Restamp`] will set. What the file has there, if anything, is passed over.
    pub restamp: Vec<String>,
    pub shard: Shard,
}

pub struct Replayed {
    /// Has no rows if all were invalid.
    pub batch: RecordBatch,
    pub invalid: Vec<InvalidRow>,
    /// The paths of keys that match no column and were first seen in this batch, safe to print.
    pub unknown_keys: Vec<String>,
}

/// A row that was left out. Its text is safe to print.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text}")]
pub struct InvalidRow {
    text: String,
    /// How many valid rows of its batch come before it.
    pub(super) valid_before: usize,
}

/// Where a record starts, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Position {
    Line(u64),
    /// In a JSON array, which may be all on one line.
    Element {
        line: u64,
        number: u64,
    },
    Row(u64),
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

struct JsonRecord<'a> {
    position: Position,
    /// The JSON, or why there is none.
    json: Result<&'a [u8], String>,
}

trait RecordReader: Send {
    fn next_record(&mut self) -> Result<Option<JsonRecord<'_>>>;

    /// Whether the next record may have to wait for whoever writes to a pipe.
    fn may_block(&self) -> bool {
        false
    }
}

/// An iterator over the input's batches. It blocks while it reads, and ends with the input or its first error.
pub struct Replay {
    options: ReplayOptions,
    schema: Schema,
    parser: RowParser,
    /// The index of the path that is being read, or is next.
    file: usize,
    /// `None` between files.
    input: Option<Box<dyn RecordReader>>,
    has_ended: bool,
    /// An error that is returned once the rows before it have been.
    failure: Option<anyhow::Error>,
    records: u64,
    records_before_file: u64,
    passes_without_a_row: u64,
}

impl Replay {
    /// Checks the inputs and prepares to read them. It fails if one is missing, empty or of another format.
    pub fn open(options: ReplayOptions, schema: &Schema) -> Result<Replay> {
        ensure!(!options.paths.is_empty(), "there is no file to replay");
        for path in &options.paths {
            without_panic(|| check(path, options.looped, schema)).with_context(|| cannot_replay(path))?;
        }
        Ok(Replay {
            parser: RowParser::new(schema, options.time_unit, &options.restamp),
            options,
            schema: schema.clone(),
            file: 0,
            input: None,
            has_ended: false,
            failure: None,
            records: 0,
            records_before_file: 0,
            passes_without_a_row: 0,
        })
    }

    pub fn is_looped(&self) -> bool {
        self.options.looped
    }

    fn next_batch(&mut self) -> Result<Option<Replayed>> {
        let mut invalid = Vec::new();
        if let Err(failure) = self.fill_batch(&mut invalid) {
            (self.has_ended, self.failure) = (true, Some(failure));
        }
        if self.parser.is_empty() && invalid.is_empty() {
            return self.failure.take().map_or(Ok(None), Err);
        }
        let (batch, unknown_keys) = self.parser.finish()?;
        Ok(Some(Replayed { batch, invalid, unknown_keys }))
    }

    fn fill_batch(&mut self, invalid: &mut Vec<InvalidRow>) -> Result<()> {
        let (mut rows, mut bytes) = (0, 0);
        while !self.has_ended && rows < BATCH_ROWS && bytes < BATCH_BYTES {
            let path = &self.options.paths[self.file];
            let input = match &mut self.input {
                Some(input) if rows > 0 && input.may_block() => break,
                Some(input) => input,
                // Opening a named pipe waits for its writer.
                None if rows > 0 && is_pipe(path) => break,
                None => self.input.insert(open(path, &self.schema)?),
            };
            let Some(JsonRecord { position, json }) = input.next_record()? else {
                self.end_file()?;
                continue;
            };
            let shard = self.records % self.options.shard.count.max(1);
            self.records += 1;
            if shard != self.options.shard.index {
                continue;
            }
            rows += 1;
            let file = (self.options.paths.len() > 1).then_some(path.as_path());
            match json.and_then(|json| self.parser.push(json)) {
                Ok(size) => (bytes, self.passes_without_a_row) = (bytes + size, 0),
                Err(why) => invalid.push(InvalidRow::new(file, position, &why, rows - 1 - invalid.len())),
            }
        }
        Ok(())
    }

    fn end_file(&mut self) -> Result<()> {
        ensure!(self.records > self.records_before_file, "it holds no rows");
        (self.input, self.records_before_file) = (None, self.records);
        if self.file + 1 < self.options.paths.len() {
            self.file += 1;
        } else if self.options.looped {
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
        batch.with_context(|| cannot_replay(&self.options.paths[self.file])).transpose()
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

fn is_pipe(path: &Path) -> bool {
    path == STDIO || !path.is_file()
}

/// Finds what is wrong with an input before any row is sent, as far as that takes no waiting.
fn check(path: &Path, looped: bool, schema: &Schema) -> Result<()> {
    ensure!(path == STDIO || !path.metadata()?.is_dir(), "it is a folder; name the files in it");
    if !is_pipe(path) {
        return check_format(open(path, schema)?.as_mut());
    }
    ensure!(!looped, "a pipe can be read only once; save it to a file to use --loop");
    Ok(())
}

fn open(path: &Path, schema: &Schema) -> Result<Box<dyn RecordReader>> {
    if path == STDIO {
        return Ok(Box::new(JsonReader::new(Box::new(io::stdin()), true)));
    }
    let mut file = File::open(path)?;
    let is_pipe = is_pipe(path);
    if !is_pipe {
        let mut magic = [0; 4];
        if file.read_exact(&mut magic).is_ok() && &magic == b"PAR1" {
            return Ok(Box::new(ParquetReader::open(file, schema)?));
        }
        file.rewind()?;
    }
    Ok(Box::new(JsonReader::new(Box::new(file), is_pipe)))
}

/// Refuses a file of another format at once, rather than row by row after connecting.
fn check_format(input: &mut dyn RecordReader) -> Result<()> {
    let mut reason = "it holds no rows".to_owned();
    for _ in 0..MAX_PROBED_RECORDS {
        reason = match input.next_record()?.map(|record| record.json) {
            None => break,
            Some(Ok(json)) if json.starts_with(b"{") => return Ok(()),
            Some(Ok(_)) => {
                "it holds no JSON objects; it must be JSON Lines or a JSON array, saved as UTF-8 and not \
                            compressed, or Parquet"
                    .to_owned()
            }
            Some(Err(reason)) => reason,
        };
    }
    bail!(reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Crashing;

    impl RecordReader for Crashing {
        fn next_record(&mut self) -> Result<Option<JsonRecord<'_>>> {
            panic!("on purpose")
        }
    }

    #[test]
    fn a_panic_while_reading_is_an_error_and_not_the_end_of_the_input() {
        let options = ReplayOptions {
            paths: vec![STDIO.into()],
            looped: false,
            time_unit: None,
            restamp: Vec::new(),
            shard: Default::default(),
        };
        let mut replay = Replay::open(options, &Schema::sample()).unwrap();
        replay.input = Some(Box::new(Crashing));
        let outcomes: Vec<_> = replay.map(|batch| batch.err().map(|error| format!("{error:#}"))).collect();
        assert_eq!(outcomes, [Some("cannot replay stdin: its reader crashed; it may be damaged".into())]);
    }
}
