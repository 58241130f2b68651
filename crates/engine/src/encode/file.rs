//! Rows as the bytes of a file. Its parts are encoded on any thread, and then appended in order.

use std::path::Path;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::Fields;
use clap::ValueEnum;

use super::csv;
use super::json::JsonEncoder;
use super::parquet::{ParquetEncoder, RowGroup};

/// Large enough to compress and scan well, and small enough for each core to hold one.
const ROW_GROUP_BYTES: f64 = 32e6;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum FileFormat {
    /// JSON Lines, exactly as a feed sends its rows
    Jsonl,
    /// CSV with a header; times are ISO 8601, and nested values are JSON
    Csv,
    /// Parquet with the columns' own types
    Parquet,
}

impl FileFormat {
    pub fn of(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Jsonl => "jsonl",
            Self::Csv => "csv",
            Self::Parquet => "parquet",
        }
    }

    /// About how many bytes of rows a part should have at least.
    pub fn part_bytes(self) -> f64 {
        if self == Self::Parquet { ROW_GROUP_BYTES } else { 0.0 }
    }
}

pub enum FileEncoder {
    Jsonl(JsonEncoder),
    Csv(Fields),
    Parquet(Box<ParquetEncoder>),
}

#[derive(Default)]
pub struct FilePart {
    lines: Vec<u8>,
    row_group: Option<RowGroup>,
}

impl FileEncoder {
    pub fn new(format: FileFormat, fields: &Fields) -> Result<Self> {
        Ok(match format {
            FileFormat::Jsonl => Self::Jsonl(JsonEncoder::for_fields(fields)),
            FileFormat::Csv => Self::Csv(fields.clone()),
            FileFormat::Parquet => Self::Parquet(ParquetEncoder::new(fields)?.into()),
        })
    }

    pub fn header(&self) -> Vec<u8> {
        if let Self::Csv(fields) = self { csv::header(fields) } else { Vec::new() }
    }

    pub fn encode(&self, batches: &mut dyn Iterator<Item = Result<RecordBatch>>) -> Result<FilePart> {
        let mut part = FilePart::default();
        if let Self::Parquet(encoder) = self {
            part.row_group = Some(encoder.row_group(batches)?);
        }
        for batch in batches {
            let lines = match self {
                Self::Jsonl(encoder) => encoder.encode_lines(&batch?),
                _ => csv::lines(&batch?)?,
            };
            // A part of lines is usually one batch, which this does not copy.
            part.lines = if part.lines.is_empty() { lines } else { [part.lines, lines].concat() };
        }
        Ok(part)
    }

    /// The bytes of the part that comes next in the file.
    pub fn append(&self, part: FilePart) -> Result<Vec<u8>> {
        match (self, part.row_group) {
            (Self::Parquet(encoder), Some(row_group)) => encoder.append(row_group),
            _ => Ok(part.lines),
        }
    }

    pub fn footer(&self) -> Result<Vec<u8>> {
        if let Self::Parquet(encoder) = self { encoder.finish() } else { Ok(Vec::new()) }
    }
}
