//! Cuts JSON Lines, a JSON array, or a run of pretty-printed objects into records, without parsing them.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::Result;

use super::{JsonRecord, Position, RecordReader};

/// Three times the service's limit for a row, since JSON can be that much longer than what is sent.
const MAX_RECORD_MIB: usize = 32;
const MAX_RECORD: usize = MAX_RECORD_MIB << 20;
const BUFFER_BYTES: usize = 64 << 10;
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
    reader: BufReader<Box<dyn Read + Send>>,
    is_pipe: bool,
    framing: Framing,
    record: Vec<u8>,
    /// The line that the reader stands in.
    line: u64,
    elements: u64,
}

impl JsonReader {
    pub fn new(source: Box<dyn Read + Send>, is_pipe: bool) -> JsonReader {
        let reader = BufReader::with_capacity(BUFFER_BYTES, source);
        JsonReader { reader, is_pipe, framing: Framing::Unknown, record: Vec::new(), line: 1, elements: 0 }
    }

    /// Moves to the start of the next record, if there is one.
    fn seek_record(&mut self) -> io::Result<bool> {
        loop {
            let Some(&byte) = self.reader.fill_buf()?.first() else { return Ok(false) };
            match (byte, self.framing) {
                (b'\n', _) => self.line += 1,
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
        }
    }

    fn read_line(&mut self) -> io::Result<()> {
        self.reader.by_ref().take(MAX_RECORD as u64 + 1).read_until(b'\n', &mut self.record)?;
        if !self.record.ends_with(b"\n") && self.record.len() > MAX_RECORD {
            self.reader.skip_until(b'\n')?;
        }
        self.line += 1;
        Ok(())
    }

    /// Reads to the end of a value, of which `depth` brackets are open already.
    fn read_bracketed(&mut self, depth: usize) -> io::Result<()> {
        let mut scanner = Scanner { depth, ..Scanner::default() };
        loop {
            let chunk = self.reader.fill_buf()?;
            let end = scanner.find_end(chunk);
            let taken = &chunk[..end.unwrap_or(chunk.len())];
            self.line += memchr::memchr_iter(b'\n', taken).count() as u64;
            if self.record.len() <= MAX_RECORD {
                self.record.extend_from_slice(taken);
            }
            let (length, exhausted) = (taken.len(), chunk.is_empty());
            self.reader.consume(length);
            if end.is_some() || exhausted {
                return Ok(());
            }
        }
    }
}

impl RecordReader for JsonReader {
    fn next_record(&mut self) -> Result<Option<JsonRecord<'_>>> {
        self.record.clear();
        if !self.seek_record()? {
            let cut_off =
                std::mem::replace(&mut self.framing, Framing::Lines) == Framing::Bracketed { in_array: true };
            let json = Err("the file ends before the array does; it may be cut off".to_owned());
            return Ok(cut_off.then_some(JsonRecord { position: Position::Line(self.line), json }));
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
        let json = match self.record.len() {
            0..=MAX_RECORD => Ok(self.record.trim_ascii_end()),
            _ => Err(format!("a row is longer than the limit of {MAX_RECORD_MIB} MiB")),
        };
        Ok(Some(JsonRecord { position, json }))
    }

    fn may_block(&self) -> bool {
        let waiting = self.reader.buffer().trim_ascii_start();
        self.is_pipe
            && match self.framing {
                Framing::Bracketed { .. } => memchr::memchr(b'{', waiting)
                    .and_then(|start| Scanner::default().find_end(&waiting[start..])),
                _ => memchr::memchr(b'\n', waiting),
            }
            .is_none()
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
