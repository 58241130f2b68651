//! Encoded rows, end to end in one buffer.

use std::ops::Range;

use arrow_array::GenericByteArray;
use arrow_array::types::ByteArrayType;
use arrow_buffer::{NullBuffer, OffsetBuffer};

use super::non_null::{BLOCK_ROWS, non_null_rows};
use super::view::Slices;
use super::writer::{ByteWriter, PADDING};

/// The limit of a buffer's first allocation, so that one long value does not reserve its length for every row.
const MAX_INITIAL_BYTES: usize = 2 << 20;
/// A record up to this length is written with one fixed copy, as a [`ByteWriter`] would.
const SHORT_RECORD: usize = 64;

pub struct Records {
    bytes: Vec<u8>,
    /// Row i lies between offsets i and i + 1. They are signed, as Arrow's are.
    offsets: Vec<i64>,
}

impl Records {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn byte_len(&self, rows: Range<usize>) -> usize {
        self.slices().length(rows)
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[self.slices().range(row..row + 1)]
    }

    /// Rows of JSON as text. One check of their UTF-8 serves them all.
    pub fn texts(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = &str> {
        let mut rest = simdutf8::basic::from_utf8(self.joined(rows.clone())).expect("JSON is text");
        rows.map(move |row| {
            let text;
            (text, rest) = rest.split_at(self.byte_len(row..row + 1));
            text
        })
    }

    /// The bytes of these rows, end to end.
    pub fn joined(&self, rows: Range<usize>) -> &[u8] {
        &self.bytes[self.slices().range(rows)]
    }

    /// The bytes of all rows, end to end.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Rows of JSON as JSON Lines.
    pub fn lines(&self) -> Vec<u8> {
        let mut lines = Vec::with_capacity(self.bytes.len() + self.len());
        for row in 0..self.len() {
            lines.extend_from_slice(self.get(row));
            lines.push(b'\n');
        }
        lines
    }

    /// An empty list, with room for `rows` of up to `max_len` bytes.
    pub(crate) fn with_capacity(rows: usize, max_len: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity((rows * max_len).min(MAX_INITIAL_BYTES) + SHORT_RECORD), offsets }
    }

    /// Adds the first `length` bytes of `slot`.
    #[inline(always)]
    pub(crate) fn push(&mut self, slot: &[u8], length: usize) {
        let end = self.bytes.len() + length;
        match slot.first_chunk::<SHORT_RECORD>() {
            Some(chunk) if length <= chunk.len() => self.bytes.extend_from_slice(chunk),
            _ => self.bytes.extend_from_slice(&slot[..length]),
        }
        self.bytes.truncate(end);
        self.offsets.push(end as i64);
    }

    /// Adds records that lie end to end from the start of `bytes`.
    pub(crate) fn extend(&mut self, bytes: &[u8], ends: &[u32]) {
        let start = self.bytes.len() as i64;
        self.bytes.extend_from_slice(&bytes[..ends.last().map_or(0, |&end| end as usize)]);
        self.offsets.extend(ends.iter().map(|&end| start + i64::from(end)));
    }

    /// Joins the records into groups. `starts` holds each group's first record, and then where the last ends.
    pub(crate) fn grouped(self, starts: &[i32]) -> Self {
        Self {
            offsets: starts.iter().map(|&start| self.offsets[start as usize]).collect(),
            bytes: self.bytes,
        }
    }

    /// Inserts an empty record for each null.
    pub(crate) fn spread(self, nulls: Option<&NullBuffer>) -> Self {
        let Some(nulls) = nulls else { return self };
        let ends = nulls.iter().scan(0, |count, is_present| {
            *count += i32::from(is_present);
            Some(*count)
        });
        self.grouped(&Vec::from_iter([0].into_iter().chain(ends)))
    }

    /// Calls `write` to make a record of up to `max_len` bytes for each row. The null ones stay empty.
    #[inline(always)]
    pub(crate) fn write(
        rows: usize,
        nulls: Option<&NullBuffer>,
        max_len: usize,
        write: impl Fn(usize, &mut ByteWriter),
    ) -> Self {
        let mut bytes = vec![0; (rows * max_len).min(MAX_INITIAL_BYTES) + PADDING];
        let mut offsets = vec![0; rows + 1];
        let mut end = 0;
        for first in (0..rows).step_by(BLOCK_ROWS) {
            for index in non_null_rows(nulls, first, BLOCK_ROWS.min(rows - first)) {
                end = ByteWriter::append(&mut bytes, end, max_len, |out| write(first + index, out));
                offsets[first + index + 1] = end as i64;
            }
        }
        if nulls.is_some() {
            let mut latest = 0;
            for offset in &mut offsets {
                latest = latest.max(*offset);
                *offset = latest;
            }
        }
        bytes.truncate(end);
        Self { bytes, offsets }
    }

    /// Turns the records into a column of strings or of binary values.
    pub(crate) fn into_array<T>(mut self, nulls: Option<NullBuffer>) -> GenericByteArray<T>
    where
        T: ByteArrayType<Offset = i64>,
    {
        // Arrow Flight decides where to split a batch by its buffers' capacity.
        self.bytes.shrink_to_fit();
        GenericByteArray::new(OffsetBuffer::new(self.offsets.into()), self.bytes.into(), nulls)
    }

    #[inline(always)]
    pub(crate) fn slices(&self) -> Slices<'_> {
        Slices { bytes: &self.bytes, offsets: &self.offsets }
    }
}
