//! Opens a file with the reader for its format, which its content tells.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use flate2::read::MultiGzDecoder;
use zerobus_feeder_base::files::{listing, pipe};
use zerobus_feeder_schema::signatures::Kind;

use super::ReplayOptions;
use super::csv_reader::CsvReader;
use super::json_reader::JsonReader;
use super::parquet_reader::ParquetReader;
use super::record::{BUFFER_BYTES, Bytes, RecordReader};

/// How much of a CSV file shows how it is written.
const HEAD_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const DATA_ENDINGS: [&str; 6] = ["csv", "tsv", "json", "jsonl", "ndjson", "parquet"];
/// The endings of what people keep beside their data.
const STRAY_ENDINGS: [&str; 19] = [
    "txt", "log", "rst", "html", "pdf", "docx", "png", "jpg", "sql", "py", "ipynb", "sh", "yaml", "yml",
    "toml", "ini", "avsc", "proto", "sha256",
];

pub enum Input {
    Records(Box<dyn RecordReader>),
    Parquet(ParquetReader),
}

impl Input {
    /// With `takes_lines`, a log is read line by line.
    pub fn open(path: &Path, takes_lines: bool) -> Result<Input> {
        if pipe::is_pipe(path) {
            return Self::of_stream(pipe::open(path)?, path, takes_lines);
        }
        let (mut file, mut magic) = (File::open(path)?, [0; 4]);
        if file.read_exact(&mut magic).is_ok() && &magic == b"PAR1" {
            return Ok(Input::Parquet(ParquetReader::open(file)?));
        }
        file.rewind()?;
        Self::of_stream(Box::new(file), path, takes_lines)
    }

    pub fn empty() -> Input {
        Input::Records(Box::new(JsonReader::of_plain_lines(Box::new(io::empty()))))
    }

    /// As [`Self::open`], without using a pipe's bytes up.
    pub fn preview(path: &Path, takes_lines: bool) -> Result<Input> {
        match pipe::is_pipe(path) {
            true => Self::of_stream(pipe::preview(path), path, takes_lines),
            false => Self::open(path, takes_lines),
        }
    }

    fn of_stream(bytes: Bytes, path: &Path, takes_lines: bool) -> Result<Input> {
        let is_pipe = pipe::is_pipe(path);
        // A pipe's writer may be slow, so no more than a header and a row is waited for.
        let (head, bytes) = peek(decoded(bytes)?, |head| {
            head.len() >= HEAD_BYTES || starts_as_json(head) || (is_pipe && lines(head).count() > 2)
        })?;
        if let Some(kind) = Kind::of(&head) {
            bail!("it is {}; {}", kind.name, kind.advice_for_rows);
        }
        let is_named = |endings: &[&str]| has_ending(path, endings);
        let is_object = |line: &[u8]| line.starts_with(b"{\"") && !line.starts_with(b"{\"\"");
        Ok(Input::Records(
            if takes_lines && is_named(&["log", "txt"]) && !head.trim_ascii_start().starts_with(b"{") {
                Box::new(JsonReader::of_plain_lines(bytes))
            } else if starts_as_json(&head)
                || is_named(&["json", "jsonl", "ndjson"])
                || lines(&head).any(is_object)
            {
                Box::new(JsonReader::new(bytes))
            } else if lines(&head).take(1).any(|line| line.contains(&0)) {
                bail!("it is not JSON, CSV or Parquet; text must be saved as UTF-8");
            } else {
                Box::new(CsvReader::new(bytes, &head, head.len() < HEAD_BYTES && !is_pipe)?)
            },
        ))
    }
}

/// The notes, scripts and such that a folder or a glob has among files that are named as data.
pub fn strays(options: &ReplayOptions) -> HashSet<PathBuf> {
    let is_data = |file: &PathBuf| has_ending(file, &DATA_ENDINGS);
    let is_wanted = |file: &PathBuf| {
        options.paths.contains(file) || (options.raw_column.is_some() && has_ending(file, &["log"]))
    };
    let lists = options.paths.iter().filter_map(|path| listing::list(path).ok());
    let files = lists.filter(|files| files.iter().any(is_data)).flatten();
    files.filter(|file| has_ending(file, &STRAY_ENDINGS) && !is_data(file) && !is_wanted(file)).collect()
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    name.split('.').skip(1).any(|ending| endings.contains(&ending))
}

/// The bytes decompressed, and without a byte-order mark.
fn decoded(bytes: Bytes) -> io::Result<Bytes> {
    let has_mark = |head: &[u8]| head.len() >= 4 || head.starts_with(b"{");
    let (head, bytes) = peek(bytes, has_mark)?;
    let bytes: Bytes = match head[..] {
        [0x1f, 0x8b, ..] => Box::new(Unpacked(Box::new(MultiGzDecoder::new(bytes)))),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(Unpacked(Box::new(zstd::Decoder::new(bytes)?)))
        }
        _ => bytes,
    };
    let (head, mut bytes) = peek(bytes, has_mark)?;
    if head.starts_with(BYTE_ORDER_MARK) {
        bytes.read_exact(&mut [0; BYTE_ORDER_MARK.len()])?;
    }
    Ok(bytes)
}

/// The first bytes, read until they are enough or end, and a reader that starts with them again.
fn peek(mut bytes: Bytes, is_enough: impl Fn(&[u8]) -> bool) -> io::Result<(Vec<u8>, Bytes)> {
    let (mut head, mut chunk) = (Vec::new(), vec![0; BUFFER_BYTES]);
    while !is_enough(&head) {
        match bytes.read(&mut chunk)? {
            0 => break,
            length => head.extend_from_slice(&chunk[..length]),
        }
    }
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

fn starts_as_json(head: &[u8]) -> bool {
    match head.trim_ascii_start() {
        // A header may have names such as `[id]`.
        [b'[', next, ..] => !next.is_ascii_alphabetic(),
        [b'{', ..] => true,
        _ => false,
    }
}

fn lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    head.split(|byte| *byte == b'\n').take(100)
}

/// A decompressor, whose own errors do not say what is wrong with the file.
struct Unpacked(Bytes);

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain = |error: io::Error| {
            io::Error::new(error.kind(), format!("its compressed data is damaged or cut off ({error})"))
        };
        self.0.read(buffer).map_err(explain)
    }
}
