//! Writes short pieces into a buffer that has room to spare.
//!
//! A copy of a fixed size is one or two instructions, and a copy of a variable size is a call. So a short
//! piece is written with whatever follows it, and the writer then moves past the wanted part only.

use std::ops::Range;

/// How many spare bytes a buffer needs, since a write may reach beyond the bytes that it keeps.
pub const PADDING: usize = 128;
/// The size of a short fixed copy. Most keys and many values fit in it.
pub const SHORT_BYTES: usize = 32;

/// Writes into a slice from `end` on. The slice must hold all that is written plus [`PADDING`], or it panics.
pub struct ByteWriter<'a> {
    bytes: &'a mut [u8],
    pub end: usize,
}

impl<'a> ByteWriter<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a mut [u8], end: usize) -> Self {
        Self { bytes, end }
    }

    /// Collects what `write` writes, which is at most `max_len` bytes.
    pub fn written(max_len: usize, write: impl FnOnce(&mut ByteWriter)) -> Vec<u8> {
        let mut bytes = Vec::new();
        let end = ByteWriter::append(&mut bytes, 0, max_len, write);
        bytes.truncate(end);
        bytes
    }

    /// Makes room for `max_len` bytes from `end` on, lets `write` use it, and gives the new end.
    #[inline(always)]
    pub fn append(
        bytes: &mut Vec<u8>,
        end: usize,
        max_len: usize,
        write: impl FnOnce(&mut ByteWriter),
    ) -> usize {
        if bytes.len() < end + max_len + PADDING {
            *bytes = grown(std::mem::take(bytes), end + end / 2 + max_len + PADDING);
        }
        let mut out = ByteWriter::new(bytes, end);
        write(&mut out);
        out.end
    }

    /// Moves past the next `length` bytes, and returns them for the caller to fill.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) -> &mut [u8] {
        let start = self.end;
        self.end += length;
        &mut self.bytes[start..self.end]
    }

    #[inline(always)]
    pub fn put(&mut self, piece: &[u8]) {
        self.advance(piece.len()).copy_from_slice(piece);
    }

    #[inline(always)]
    pub fn put_byte(&mut self, byte: u8) {
        self.bytes[self.end] = byte;
        self.end += 1;
    }

    /// Writes the first `length` bytes of `chunk`, with one copy of a fixed size.
    #[inline(always)]
    pub fn put_first<const N: usize>(&mut self, chunk: &[u8; N], length: usize) {
        self.bytes[self.end..self.end + N].copy_from_slice(chunk);
        self.end += length;
    }

    /// Writes a part of `source`. `max_len` is the same for a whole column, so the branch on it is predicted.
    #[inline(always)]
    pub fn put_range(&mut self, source: &[u8], range: Range<usize>, max_len: usize) {
        let (rest, length) = (&source[range.start..], range.end - range.start);
        match (rest.first_chunk::<SHORT_BYTES>(), rest.first_chunk::<PADDING>()) {
            (Some(chunk), _) if max_len <= SHORT_BYTES => self.put_first(chunk, length),
            (_, Some(chunk)) if length <= PADDING => self.put_first(chunk, length),
            _ => self.put(&rest[..length]),
        }
    }

    #[inline(always)]
    pub fn put_snippet(&mut self, snippet: &Snippet) {
        if snippet.len() <= SHORT_BYTES {
            self.put_first(&snippet.head, snippet.len());
        } else {
            self.put(&snippet.whole);
        }
    }

    #[inline(always)]
    pub fn written_at(&mut self, position: usize) -> &mut u8 {
        &mut self.bytes[position]
    }

    /// Keeps only the last `length` bytes of what was written since `start`.
    #[inline(always)]
    pub fn keep_last(&mut self, start: usize, length: usize) {
        self.bytes.copy_within(self.end - length..self.end, start);
        self.end = start + length;
    }

    /// Inserts `byte` before the last `length` bytes, which are at most `N`.
    #[inline(always)]
    pub fn insert<const N: usize>(&mut self, byte: u8, length: usize) {
        let position = self.end - length;
        self.bytes.copy_within(position..position + N, position + 1);
        self.bytes[position] = byte;
        self.end += 1;
    }

    /// Takes back the last byte if it is `separator`. Something must have been written.
    #[inline(always)]
    pub fn drop_trailing(&mut self, separator: u8) {
        self.end -= usize::from(self.bytes[self.end - 1] == separator);
    }
}

/// Grows a buffer. It takes it by value, so that a loop which appends can keep its address in a register.
#[cold]
fn grown(mut bytes: Vec<u8>, length: usize) -> Vec<u8> {
    bytes.resize(length, 0);
    bytes
}

/// A constant piece of text, with a padded copy of its start so that a short one is written in one fixed copy.
pub struct Snippet {
    head: [u8; SHORT_BYTES],
    whole: Box<[u8]>,
}

impl Snippet {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let whole = bytes.as_ref();
        Self {
            head: std::array::from_fn(|index| whole.get(index).copied().unwrap_or(0)),
            whole: whole.into(),
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.whole.len()
    }
}
