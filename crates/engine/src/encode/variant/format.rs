//! The pieces of the encoding: scalars, and what opens an object, an array or a dictionary.

use crate::buffers::ByteWriter;

/// The longest scalar, not counting a string's text. It is a decimal: its type, its scale and 16 bytes.
pub const MAX_SCALAR_BYTES: usize = 18;

/// The two low bits of a value's first byte.
const SHORT_STRING: u8 = 1;
const OBJECT: u8 = 2;
const ARRAY: u8 = 3;

/// The six high bits, when the low ones are zero.
const NULL: u8 = 0;
const TRUE: u8 = 1;
const FALSE: u8 = 2;
/// Integers of 16, 32 and 64 bits follow.
const INT8: u8 = 3;
const DOUBLE: u8 = 7;
const DECIMAL16: u8 = 10;
const STRING: u8 = 16;

const METADATA_VERSION: u8 = 1;

/// The most that an object, an array or a dictionary takes besides its members' values or names.
pub const fn max_header_len(members: usize) -> usize {
    9 + 8 * members
}

#[inline(always)]
pub fn null(out: &mut ByteWriter) {
    out.put_byte(NULL << 2);
}

#[inline(always)]
pub fn boolean(out: &mut ByteWriter, value: bool) {
    out.put_byte(if value { TRUE } else { FALSE } << 2);
}

/// Writes an integer in the narrowest type that holds it.
#[inline(always)]
pub fn integer(out: &mut ByteWriter, value: i64) {
    let magnitude = value ^ value >> 63;
    let doublings =
        u8::from(magnitude > 0x7f) + u8::from(magnitude > 0x7fff) + u8::from(magnitude > 0x7fff_ffff);
    out.put_byte((INT8 + doublings) << 2);
    out.put_first(&value.to_le_bytes(), 1 << doublings);
}

#[inline(always)]
pub fn double(out: &mut ByteWriter, value: f64) {
    out.put_byte(DOUBLE << 2);
    out.put(&value.to_le_bytes());
}

pub fn decimal(out: &mut ByteWriter, unscaled: i128, scale: u8) {
    out.put(&[DECIMAL16 << 2, scale]);
    out.put(&unscaled.to_le_bytes());
}

/// Writes the header of a string, whose text must follow.
#[inline(always)]
pub fn open_string(out: &mut ByteWriter, length: usize) {
    if length < 64 {
        out.put_byte((length as u8) << 2 | SHORT_STRING);
    } else {
        out.put_byte(STRING << 2);
        ByteWidth(4).put(out, length);
    }
}

/// Starts an object whose values take `length` bytes and whose ids are no wider than `id`. To follow are the
/// ids in the order of the names, each value's offset in the same order, `length`, and the values in any
/// order. Gives the widths of an id and of an offset.
#[inline(always)]
pub fn open_object(out: &mut ByteWriter, members: usize, length: usize, id: usize) -> (ByteWidth, ByteWidth) {
    let (id, offset, is_large) = (ByteWidth::of(id), ByteWidth::of(length), members > 0xff);
    out.put_byte((u8::from(is_large) << 4 | id.code() << 2 | offset.code()) << 2 | OBJECT);
    ByteWidth(if is_large { 4 } else { 1 }).put(out, members);
    (id, offset)
}

/// Starts an array, which is laid out as an object without ids.
#[inline(always)]
pub fn open_array(out: &mut ByteWriter, elements: usize, length: usize) -> ByteWidth {
    let (offset, is_large) = (ByteWidth::of(length), elements > 0xff);
    out.put_byte((u8::from(is_large) << 2 | offset.code()) << 2 | ARRAY);
    ByteWidth(if is_large { 4 } else { 1 }).put(out, elements);
    offset
}

/// Starts a dictionary of names that take `length` bytes. To follow are the end of each, then the names. It
/// is not marked as sorted, so they may stand in any order and even repeat.
#[inline(always)]
pub fn open_dictionary(out: &mut ByteWriter, names: usize, length: usize) -> ByteWidth {
    let width = ByteWidth::of(names.max(length));
    out.put_byte(width.code() << 6 | METADATA_VERSION);
    width.put(out, names);
    width.put(out, 0);
    width
}

/// How many bytes each id or offset of a list takes.
#[derive(Clone, Copy)]
pub struct ByteWidth(u8);

impl ByteWidth {
    #[inline(always)]
    fn of(max: usize) -> Self {
        Self((max | 1).ilog2() as u8 / 8 + 1)
    }

    #[inline(always)]
    fn code(self) -> u8 {
        self.0 - 1
    }

    #[inline(always)]
    pub fn put(self, out: &mut ByteWriter, number: usize) {
        out.put_first(&(number as u32).to_le_bytes(), self.0.into());
    }
}
