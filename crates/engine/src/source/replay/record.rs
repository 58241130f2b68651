//! A record of a text format, as its reader cuts it out.

use std::io::{self, Read};
use std::ops::Range;

use anyhow::Result;

use super::spelling::Spelling;

/// Three times the service's limit for a row, since text can be that much longer than what is sent.
pub const MAX_RECORD: usize = 32 << 20;
/// How far the end of a record is searched for. A small compressed file can hold a line of any length.
const MAX_SKIPPED: usize = 2 * MAX_RECORD;
pub const BUFFER_BYTES: usize = 64 << 10;

pub type Bytes = Box<dyn Read + Send>;

pub fn too_long() -> String {
    format!("a row is longer than the limit of {} MiB", MAX_RECORD >> 20)
}

/// Gives the input up once so many bytes from the start of `line` have not ended a record.
pub fn check_length(bytes: usize, line: u64) -> io::Result<()> {
    match bytes {
        0..=MAX_SKIPPED => Ok(()),
        _ => Err(io::Error::other(format!("line {line}: {}, and has no end in sight", too_long()))),
    }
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

pub struct Record<'a> {
    pub position: Position,
    /// What it holds, or why it cannot be read.
    pub content: Result<Content<'a>, String>,
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Json(&'a str),
    /// A line of a log, which only `--raw-column` takes.
    Line(&'a str),
    Cells(Cells<'a>),
}

/// A row of CSV, with a cell for each key of its header.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub header: &'a Header,
    pub text: &'a str,
    /// Where each cell lies in `text`; `None` for NULL.
    pub places: &'a [Option<Range<usize>>],
}

pub struct Header {
    pub keys: Vec<String>,
    pub spellings: Vec<Spelling>,
    /// What the user should know of how the file is read.
    pub notes: Vec<String>,
}

impl Content<'_> {
    pub fn len(&self) -> usize {
        let (Self::Json(text) | Self::Line(text) | Self::Cells(Cells { text, .. })) = self;
        text.len()
    }
}

impl<'a> Cells<'a> {
    pub fn get(&self, index: usize) -> Option<&'a str> {
        self.text.get(self.places[index].clone()?)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Option<&'a str>, Spelling)> {
        self.header.spellings.iter().enumerate().map(|(index, spelling)| (self.get(index), *spelling))
    }
}

pub trait RecordReader: Send {
    fn next_record(&mut self) -> Result<Option<Record<'_>>>;

    fn header(&self) -> Option<&Header> {
        None
    }

    /// Whether the next record can be had without reading, which on a pipe may mean waiting.
    fn has_buffered_record(&self) -> bool {
        false
    }
}

pub fn utf8(bytes: &[u8]) -> Result<&str, String> {
    match bytes.len() {
        0..=MAX_RECORD => {
            simdutf8::basic::from_utf8(bytes).map_err(|_| "is not UTF-8 text; save the file as UTF-8".into())
        }
        _ => Err(too_long()),
    }
}
