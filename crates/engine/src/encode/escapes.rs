//! Text inside a JSON string.

use crate::buffers::ByteWriter;

/// The longest escape, as in `\\u001b`.
pub const MAX_ESCAPE_BYTES: usize = 7;

/// What each byte becomes, with its length in the last place.
pub type Escapes = [[u8; 8]; 256];

pub static ESCAPE_ONCE: Escapes = {
    let hex = b"0123456789abcdef";
    let mut table = [[0; 8]; 256];
    let mut index = 0;
    while index < 256 {
        table[index] = match index as u8 {
            b'"' => *b"\\\"     \x02",
            b'\\' => *b"\\\\     \x02",
            b'\n' => *b"\\n     \x02",
            b'\r' => *b"\\r     \x02",
            b'\t' => *b"\\t     \x02",
            ..b' ' => [b'\\', b'u', b'0', b'0', hex[index / 16], hex[index % 16], 0, 6],
            byte => [byte, 0, 0, 0, 0, 0, 0, 1],
        };
        index += 1;
    }
    table
};

/// The escapes for a string within JSON that is itself in a string.
pub static ESCAPE_TWICE: Escapes = {
    let mut table = ESCAPE_ONCE;
    let mut index = 0;
    while index < 256 {
        table[index] = match ESCAPE_ONCE[index] {
            [b'\\', quoted @ (b'"' | b'\\'), ..] => [b'\\', b'\\', b'\\', quoted, 0, 0, 0, 4],
            [b'\\', a, b, c, d, e, _, length] => [b'\\', b'\\', a, b, c, d, e, length + 1],
            plain => plain,
        };
        index += 1;
    }
    table
};

/// Whether any byte must be escaped. It has no early exit, so that it vectorises.
pub fn needs_escapes(text: &[u8]) -> bool {
    text.iter().fold(0, |found, &byte| found | u8::from((byte < b' ') | (byte == b'"') | (byte == b'\\')))
        != 0
}

pub fn escaped(text: &str) -> Vec<u8> {
    ByteWriter::written(text.len() * MAX_ESCAPE_BYTES, |out| out.put_escaped(text.as_bytes(), &ESCAPE_ONCE))
}

impl ByteWriter<'_> {
    #[inline(always)]
    pub fn put_escaped(&mut self, text: &[u8], escapes: &Escapes) {
        for &byte in text {
            let escape = &escapes[usize::from(byte)];
            self.put_first(escape, usize::from(escape[7]));
        }
    }
}
