//! Cuts JSON Lines, a JSON array, or a run of pretty-printed objects into records, without parsing them.

use std::io::{self, BufRead, BufReader};

use anyhow::Result;

use super::record::{
    BUFFER_BYTES, Bytes, Content, MAX_RECORD, Position, Record, RecordReader, check_length, utf8,
};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, PartialEq)]
enum Framing {
    Unknown,
    Lines,
    /// Records are delimited by their brackets. `in_array` is true between `[` and `]`.
    Bracketed {
        in_array: bool,
    },
}

pub struct JsonReader {
    reader: BufReader<Bytes>,
    /// The lines are a log's, and need not be JSON.
    is_plain: bool,
    framing: Framing,
    record: Vec<u8>,
    /// The line that the reader stands in.
    line: u64,
    elements: u64,
}

impl JsonReader {
    pub fn new(source: Bytes) -> JsonReader {
        let reader = BufReader::with_capacity(BUFFER_BYTES, source);
        JsonReader {
            reader,
            is_plain: false,
            framing: Framing::Unknown,
            record: Vec::new(),
            line: 1,
            elements: 0,
        }
    }

    pub fn of_plain_lines(source: Bytes) -> JsonReader {
        JsonReader { is_plain: true, framing: Framing::Lines, ..JsonReader::new(source) }
    }

    /// Moves to the start of the next record, if there is one.
    fn seek_record(&mut self) -> io::Result<bool> {
        let (line, mut skipped) = (self.line, 0);
        loop {
            let Some(&byte) = self.reader.fill_buf()?.first() else { return Ok(false) };
            match (byte, self.framing) {
                (b'\n', _) => self.line += 1,
                _ if self.is_plain && byte != b'\r' => return Ok(true),
                (b'[', Framing::Unknown | Framing::Bracketed { in_array: false }) => {
                    self.framing = Framing::Bracketed { in_array: true };
                }
                (b']', Framing::Bracketed { in_array: true }) => {
                    self.framing = Framing::Bracketed { in_array: false }
                }
                (b',', Framing::Bracketed { .. }) => {}
                _ if byte.is_ascii_whitespace() || BYTE_ORDER_MARK.contains(&byte) => {}
                _ => return Ok(true),
            }
            self.reader.consume(1);
            skipped += 1;
            check_length(skipped, line)?;
        }
    }

    fn read_line(&mut self) -> io::Result<()> {
        self.read_until(|chunk| memchr::memchr(b'\n', chunk).map(|end| end + 1))?;
        self.line += 1;
        Ok(())
    }

    /// Reads to the end of a value, of which `depth` brackets are open already.
    fn read_bracketed(&mut self, depth: usize) -> io::Result<()> {
        let (mut scanner, mut lines) = (Scanner { depth, ..Scanner::default() }, 0);
        self.read_until(|chunk| {
            let end = scanner.find_end(chunk);
            lines += memchr::memchr_iter(b'\n', &chunk[..end.unwrap_or(chunk.len())]).count() as u64;
            end
        })?;
        self.line += lines;
        Ok(())
    }

    /// Adds to the record, of which no more is kept than shows that it is too long.
    fn read_until(&mut self, mut find_end: impl FnMut(&[u8]) -> Option<usize>) -> io::Result<()> {
        let mut read = 0;
        loop {
            let chunk = self.reader.fill_buf()?;
            let end = find_end(chunk);
            let length = end.unwrap_or(chunk.len());
            if self.record.len() <= MAX_RECORD {
                self.record.extend_from_slice(&chunk[..length]);
            }
            self.reader.consume(length);
            if end.is_some() || length == 0 {
                return Ok(());
            }
            read += length;
            check_length(read, self.line)?;
        }
    }
}

impl RecordReader for JsonReader {
    fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        self.record.clear();
        if !self.seek_record()? {
            let cut_off =
                std::mem::replace(&mut self.framing, Framing::Lines) == Framing::Bracketed { in_array: true };
            let content = Err("the file ends before the array does; it may be cut off".to_owned());
            return Ok(cut_off.then_some(Record { position: Position::Line(self.line), content }));
        }
        let line = self.line;
        match self.framing {
            Framing::Lines => self.read_line()?,
            Framing::Bracketed { .. } => self.read_bracketed(0)?,
            Framing::Unknown => {
                self.read_line()?;
                self.framing = Framing::Lines;
                if self.record.trim_ascii_end() == b"{" {
                    self.framing = Framing::Bracketed { in_array: false };
                    self.read_bracketed(1)?;
                }
            }
        }
        self.elements += 1;
        let position = match self.framing {
            Framing::Bracketed { in_array: true } => Position::Element { line, number: self.elements },
            _ => Position::Line(line),
        };
        let kind = if self.is_plain { Content::Line } else { Content::Json };
        let content = utf8(&self.record).map(|text| kind(text.trim_ascii_end()));
        Ok(Some(Record { position, content }))
    }

    fn has_buffered_record(&self) -> bool {
        let waiting = self.reader.buffer().trim_ascii_start();
        match self.framing {
            Framing::Bracketed { .. } => memchr::memchr(b'{', waiting)
                .is_some_and(|start| Scanner::default().find_end(&waiting[start..]).is_some()),
            _ => waiting.contains(&b'\n'),
        }
    }
}

/// Finds where a value ends, across as many chunks as it spans.
#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
    started: bool,
}

impl Scanner {
    fn find_end(&mut self, chunk: &[u8]) -> Option<usize> {
        for (index, byte) in chunk.iter().enumerate() {
            let started = std::mem::replace(&mut self.started, true);
            if self.in_string {
                self.in_string = self.escaped || *byte != b'"';
                self.escaped = !self.escaped && *byte == b'\\';
                continue;
            }
            match byte {
                b'"' => self.in_string = true,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth == 1 => return Some(index + 1),
                b'}' | b']' if self.depth > 1 => self.depth -= 1,
                b',' | b']' | b'\n' if self.depth == 0 && started => return Some(index),
                _ => {}
            }
        }
        None
    }
}
