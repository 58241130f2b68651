//! Cuts CSV into rows of cells, whatever they mean.

use std::io::{self, BufRead};
use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::record::{MAX_RECORD, check_length, too_long};

/// A line of nothing but separators would otherwise take many times its length in memory.
const MAX_CELLS: usize = 100_000;

pub struct Splitter<R> {
    pub source: R,
    separator: u8,
    /// For the rows that have quotes. Others are cut much faster without it.
    parser: Reader,
    /// The line that the source stands in.
    line: u64,
    is_after_return: bool,
    pub row: Row,
}

#[derive(Clone, Default)]
pub struct Row {
    pub line: u64,
    pub text: Vec<u8>,
    /// Where each cell lies in `text`; `None` for one that is empty and has no quotes.
    pub places: Vec<Option<Range<usize>>>,
    pub quoted_cells: usize,
    pub fault: Option<String>,
}

impl Row {
    pub fn cell(&self, index: usize) -> &[u8] {
        self.places.get(index).cloned().flatten().map_or(&[], |place| &self.text[place])
    }

    /// The number of cells up to the last that holds something.
    pub fn extent(&self) -> usize {
        (0..self.places.len())
            .rposition(|index| !self.cell(index).trim_ascii().is_empty())
            .map_or(0, |at| at + 1)
    }
}

impl<R: BufRead> Splitter<R> {
    pub fn new(source: R, separator: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).build();
        Self { source, separator, parser, line: 1, is_after_return: false, row: Row::default() }
    }

    /// Reads the next row that is not an empty line, and returns whether there is one.
    pub fn advance(&mut self) -> io::Result<bool> {
        if !self.skip_line_ends()? {
            return Ok(false);
        }
        let row = &mut self.row;
        row.text.clear();
        row.places.clear();
        (row.line, row.quoted_cells, row.fault) = (self.line, 0, None);
        let buffer = self.source.fill_buf()?;
        let Some(end) = memchr::memchr3(b'\n', b'\r', b'"', buffer).filter(|end| buffer[*end] != b'"') else {
            return self.parse_row().map(|()| true);
        };
        row.text.extend_from_slice(&buffer[..end]);
        let mut start = 0;
        for stop in memchr::memchr_iter(self.separator, &row.text).chain([end]) {
            row.places.push((start < stop).then_some(start..stop));
            start = stop + 1;
        }
        self.source.consume(end);
        Ok(true)
    }

    fn skip_line_ends(&mut self) -> io::Result<bool> {
        let (line, mut skipped) = (self.line, 0);
        loop {
            let Some(&byte) = self.source.fill_buf()?.first() else { return Ok(false) };
            match (byte, std::mem::replace(&mut self.is_after_return, byte == b'\r')) {
                (b'\n', true) => {}
                (b'\n' | b'\r', _) => self.line += 1,
                _ => return Ok(true),
            }
            self.source.consume(1);
            skipped += 1;
            check_length(skipped, line)?;
        }
    }

    fn parse_row(&mut self) -> io::Result<()> {
        let (row, mut output) = (&mut self.row, [0; 1024]);
        let (mut length, mut start, mut is_quoted, mut quotes) = (0, 0, None, 0);
        loop {
            let input = self.source.fill_buf()?;
            let has_quotes = *is_quoted.get_or_insert(input.first() == Some(&b'"'));
            let (result, read, written) = self.parser.read_field(input, &mut output);
            if has_quotes {
                quotes += memchr::memchr_iter(b'"', &input[..read]).count();
                self.line += memchr::memchr_iter(b'\n', &output[..written]).count() as u64;
            }
            let (last, has_ended) = (input[..read].last().copied(), input.is_empty());
            self.source.consume(read);
            length += read;
            check_length(length, row.line)?;
            if length <= MAX_RECORD && row.places.len() < MAX_CELLS {
                row.text.extend_from_slice(&output[..written]);
            } else if row.fault.is_none() {
                row.fault = Some(if length > MAX_RECORD { too_long() } else { "has too many cells".into() });
            }
            let is_last = match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => continue,
                ReadFieldResult::Field { record_end } => record_end,
                ReadFieldResult::End => true,
            };
            if row.fault.is_none() {
                row.places.push((has_quotes || start < row.text.len()).then_some(start..row.text.len()));
                row.quoted_cells += usize::from(has_quotes);
            }
            if has_ended && quotes % 2 == 1 {
                row.fault = Some("a quote opens and never closes; the file may be cut off".into());
            }
            if is_last {
                (self.line, self.is_after_return) = (self.line + 1, last == Some(b'\r'));
                return Ok(());
            }
            (start, is_quoted, quotes) = (row.text.len(), None, 0);
        }
    }
}
