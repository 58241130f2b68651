//! Streams the rows of a file into batches. Every format reaches the one parser as JSON records.

mod builder;
mod json_input;
mod parquet_input;
mod parquet_json;
mod parser;
mod restamp;
mod scalars;
mod well_formed;

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use arrow_array::RecordBatch;

use self::json_input::JsonInput;
use self::parquet_input::ParquetInput;
use self::parser::RowParser;
pub use self::restamp::Restamp;
use crate::schema::{Schema, TimeUnit};
use crate::text::printable;

const BATCH_ROWS: usize = 1_000;
const BATCH_BYTES: usize = 512 << 10;
/// How far into a file to look for a first object, before concluding that it is not JSON at all.
const OPENING_RECORDS: usize = 100;

#[derive(Clone, Debug)]
pub struct ReplayOptions {
    /// `-` is stdin.
    pub path: PathBuf,
    pub looped: bool,
    /// What integer timestamps count. Without it they are microseconds, and refused if they look like less.
    pub time_unit: Option<TimeUnit>,
    /// The column that [`Restamp`] will set. What the file has there, if anything, is passed over.
    pub restamp: Option<String>,
    /// Of every `shard_count` records, the one at `shard_index` is read.
    pub shard_index: u64,
    pub shard_count: u64,
}

pub struct Replayed {
    /// Has no rows if all were invalid.
    pub batch: RecordBatch,
    pub invalid: Vec<InvalidRow>,
    /// The paths of keys that match no column and were first seen in this batch, safe to print.
    pub unknown_keys: Vec<String>,
}

/// A row that was left out. Its text is safe to print.
#[derive(Clone, Debug, PartialEq)]
pub struct InvalidRow {
    pub position: Position,
    /// How many valid rows of its batch come before it.
    pub valid_before: usize,
    /// Such as `items[2].id`; empty if the fault is the whole row's.
    pub path: String,
    pub reason: String,
}

/// Where a record starts, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Position {
    Line(u64),
    /// In a JSON array, which may be all on one line.
    Element {
        line: u64,
        number: u64,
    },
    Row(u64),
}

impl fmt::Display for InvalidRow {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.position {
            Position::Line(line) => write!(formatter, "line {line}: ")?,
            Position::Element { line, number } => write!(formatter, "line {line} (row {number}): ")?,
            Position::Row(row) => write!(formatter, "row {row}: ")?,
        }
        if !self.path.is_empty() {
            write!(formatter, "{}: ", self.path)?;
        }
        formatter.write_str(&self.reason)
    }
}

struct Record<'a> {
    position: Position,
    /// The JSON, or why there is none.
    json: Result<&'a [u8], String>,
}

trait Input: Send {
    fn next_record(&mut self) -> Result<Option<Record<'_>>>;

    /// Whether the next record may have to wait for whoever writes to a pipe.
    fn may_block(&self) -> bool {
        false
    }
}

/// Blocks while it reads. It ends with the input, or after its first error.
pub struct Replay {
    options: ReplayOptions,
    schema: Schema,
    parser: RowParser,
    input: Option<Box<dyn Input>>,
    /// Held back until the rows that were read before it have been handed out.
    failure: Option<anyhow::Error>,
    records: u64,
    passes_without_a_row: u64,
}

impl Replay {
    /// An error means that the input is missing, empty or of another format.
    pub fn open(options: ReplayOptions, schema: &Schema) -> Result<Replay> {
        let input = first_pass(&options, schema).with_context(|| cannot_replay(&options.path))?;
        let parser = RowParser::new(schema, options.time_unit, options.restamp.as_deref());
        let (schema, input) = (schema.clone(), Some(input));
        Ok(Replay { options, schema, parser, input, failure: None, records: 0, passes_without_a_row: 0 })
    }

    pub fn is_looped(&self) -> bool {
        self.options.looped
    }

    fn fill_batch(&mut self, invalid: &mut Vec<InvalidRow>) -> Result<()> {
        let (mut rows, mut bytes) = (0, 0);
        while let Some(input) = &mut self.input {
            if rows == BATCH_ROWS || bytes >= BATCH_BYTES || (rows > 0 && input.may_block()) {
                break;
            }
            let Some(Record { position, json }) = input.next_record()? else {
                self.end_pass()?;
                continue;
            };
            let shard = self.records % self.options.shard_count.max(1);
            self.records += 1;
            if shard != self.options.shard_index {
                continue;
            }
            rows += 1;
            match json.map_err(|reason| (String::new(), reason)).and_then(|json| self.parser.push(json)) {
                Ok(size) => (bytes, self.passes_without_a_row) = (bytes + size, 0),
                Err((path, reason)) => invalid.push(InvalidRow {
                    position,
                    valid_before: rows - 1 - invalid.len(),
                    path,
                    reason,
                }),
            }
        }
        Ok(())
    }

    fn end_pass(&mut self) -> Result<()> {
        self.input = None;
        ensure!(self.records > 0, "it holds no rows");
        if self.options.looped {
            // A shard's share of a short file moves from pass to pass, so it takes several to be sure.
            ensure!(
                self.passes_without_a_row <= self.options.shard_count,
                "it holds no valid row to loop over"
            );
            self.passes_without_a_row += 1;
            self.input = Some(open_file(&self.options.path, &self.schema)?);
        }
        Ok(())
    }
}

impl Iterator for Replay {
    type Item = Result<Replayed>;

    fn next(&mut self) -> Option<Result<Replayed>> {
        let mut invalid = Vec::new();
        if let Err(failure) = self.fill_batch(&mut invalid) {
            (self.input, self.failure) = (None, Some(failure.context(cannot_replay(&self.options.path))));
        }
        if self.parser.is_empty() && invalid.is_empty() {
            return self.failure.take().map(Err);
        }
        Some(self.parser.finish().map(|(batch, unknown_keys)| Replayed { batch, invalid, unknown_keys }))
    }
}

fn cannot_replay(path: &Path) -> String {
    let name = if path == "-" { "stdin".to_owned() } else { printable(&path.display().to_string()) };
    format!("cannot replay {name}")
}

fn first_pass(options: &ReplayOptions, schema: &Schema) -> Result<Box<dyn Input>> {
    let path = &options.path;
    if path != "-" {
        let metadata = path.metadata()?;
        ensure!(!metadata.is_dir(), "it is a folder; name one file in it");
        if metadata.is_file() {
            check_opening(open_file(path, schema)?.as_mut())?;
            return open_file(path, schema);
        }
    }
    ensure!(!options.looped, "a pipe can be read only once; save it to a file to use --loop");
    let pipe: Box<dyn Read + Send> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    Ok(Box::new(JsonInput::new(pipe, true)))
}

fn open_file(path: &Path, schema: &Schema) -> Result<Box<dyn Input>> {
    let mut file = File::open(path)?;
    let mut magic = [0; 4];
    if file.read_exact(&mut magic).is_ok() && &magic == b"PAR1" {
        return Ok(Box::new(ParquetInput::open(file, schema)?));
    }
    file.rewind()?;
    Ok(Box::new(JsonInput::new(Box::new(file), false)))
}

/// Refuses a file of another format at once, rather than row by row after connecting.
fn check_opening(input: &mut dyn Input) -> Result<()> {
    let mut reason = "it holds no rows".to_owned();
    for _ in 0..OPENING_RECORDS {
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
