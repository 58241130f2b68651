//! Encoded rows, end to end in one buffer.

use std::ops::Range;

use arrow_array::GenericByteArray;
use arrow_array::types::ByteArrayType;
use arrow_buffer::{NullBuffer, OffsetBuffer};

use super::cursor::{Cursor, SLACK};
use super::view::Spans;

/// The most that is set aside on a guess. One long value must not make every row claim that much.
const FIRST_CAPACITY: usize = 2 << 20;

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
        self.spans().range(rows).len()
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[self.spans().range(row..row + 1)]
    }

    /// Rows of JSON as text. One check of their UTF-8 serves them all.
    pub fn texts(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = &str> {
        let mut rest = str::from_utf8(&self.bytes[self.spans().range(rows.clone())]).expect("JSON is text");
        rows.map(move |row| {
            let text;
            (text, rest) = rest.split_at(self.byte_len(row..row + 1));
            text
        })
    }

    /// An empty list, with room for `rows` of up to `widest` bytes.
    pub(super) fn with_room(rows: usize, widest: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity((rows * widest).min(FIRST_CAPACITY)), offsets }
    }

    #[inline]
    pub(super) fn push(&mut self, record: &[u8]) {
        self.bytes.extend_from_slice(record);
        self.offsets.push(self.bytes.len() as i64);
    }

    /// Joins neighbours: a new record starts at each of `starts` but the last.
    pub(super) fn grouped(self, starts: &[i32]) -> Self {
        Self {
            offsets: starts.iter().map(|&start| self.offsets[start as usize]).collect(),
            bytes: self.bytes,
        }
    }

    /// A record of up to `widest` bytes for each item. The null ones stay empty.
    #[inline(always)]
    pub(crate) fn write<T>(
        items: &[T],
        nulls: Option<&NullBuffer>,
        widest: usize,
        write: impl Fn(&T, &mut Cursor),
    ) -> Self {
        let mut bytes = vec![0; (items.len() * widest).min(FIRST_CAPACITY) + SLACK];
        let mut offsets = vec![0; items.len() + 1];
        let mut end = 0;
        for (row, (item, offset)) in items.iter().zip(&mut offsets[1..]).enumerate() {
            if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                if bytes.len() < end + widest + SLACK {
                    bytes = grown(bytes, end + end / 2 + widest + SLACK);
                }
                let mut cursor = Cursor::new(&mut bytes, end);
                write(item, &mut cursor);
                end = cursor.end;
            }
            *offset = end as i64;
        }
        bytes.truncate(end);
        Self { bytes, offsets }
    }

    /// A column of strings or of binary values.
    pub(crate) fn into_array<T>(mut self, nulls: Option<NullBuffer>) -> GenericByteArray<T>
    where
        T: ByteArrayType<Offset = i64>,
    {
        // Arrow Flight decides where to split a batch by its buffers' capacity.
        self.bytes.shrink_to_fit();
        GenericByteArray::new(OffsetBuffer::new(self.offsets.into()), self.bytes.into(), nulls)
    }

    #[inline(always)]
    pub(super) fn spans(&self) -> Spans<'_> {
        Spans { bytes: &self.bytes, offsets: &self.offsets }
    }
}

/// Takes the buffer by value, so that the loop above can keep its address in a register.
#[cold]
fn grown(mut bytes: Vec<u8>, length: usize) -> Vec<u8> {
    bytes.resize(length, 0);
    bytes
}
