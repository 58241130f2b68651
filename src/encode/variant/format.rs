//! The pieces of the encoding: scalars, and what opens an object, an array or a dictionary.

use crate::encode::Cursor;

/// A decimal: its type, its scale and 16 bytes. A string takes no more, besides its text.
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

/// For an object, an array or a dictionary of so many members: all but their values or names.
pub const fn widest_header(members: usize) -> usize {
    9 + 8 * members
}

#[inline(always)]
pub fn null(cursor: &mut Cursor) {
    cursor.put_byte(NULL << 2);
}

#[inline(always)]
pub fn boolean(cursor: &mut Cursor, value: bool) {
    cursor.put_byte(if value { TRUE } else { FALSE } << 2);
}

/// In the narrowest type that holds it.
#[inline(always)]
pub fn integer(cursor: &mut Cursor, value: i64) {
    let magnitude = value ^ value >> 63;
    let doublings =
        u8::from(magnitude > 0x7f) + u8::from(magnitude > 0x7fff) + u8::from(magnitude > 0x7fff_ffff);
    cursor.put_byte((INT8 + doublings) << 2);
    cursor.put_first(&value.to_le_bytes(), 1 << doublings);
}

#[inline(always)]
pub fn double(cursor: &mut Cursor, value: f64) {
    cursor.put_byte(DOUBLE << 2);
    cursor.put(&value.to_le_bytes());
}

pub fn decimal(cursor: &mut Cursor, unscaled: i128, scale: u8) {
    cursor.put(&[DECIMAL16 << 2, scale]);
    cursor.put(&unscaled.to_le_bytes());
}

/// The text is to follow.
#[inline(always)]
pub fn open_string(cursor: &mut Cursor, length: usize) {
    if length < 64 {
        cursor.put_byte((length as u8) << 2 | SHORT_STRING);
    } else {
        cursor.put_byte(STRING << 2);
        Width(4).put(cursor, length);
    }
}

/// For members whose values take `length` bytes and whose ids are no wider than `id`. To follow are the
/// ids in the order of the names, each value's offset in the same order, `length`, and the values in any
/// order. Gives the widths of an id and of an offset.
#[inline(always)]
pub fn open_object(cursor: &mut Cursor, members: usize, length: usize, id: usize) -> (Width, Width) {
    let (id, offset, is_large) = (Width::of(id), Width::of(length), members > 0xff);
    cursor.put_byte((u8::from(is_large) << 4 | id.code() << 2 | offset.code()) << 2 | OBJECT);
    Width(if is_large { 4 } else { 1 }).put(cursor, members);
    (id, offset)
}

/// As [`open_object`], without ids.
#[inline(always)]
pub fn open_array(cursor: &mut Cursor, elements: usize, length: usize) -> Width {
    let (offset, is_large) = (Width::of(length), elements > 0xff);
    cursor.put_byte((u8::from(is_large) << 2 | offset.code()) << 2 | ARRAY);
    Width(if is_large { 4 } else { 1 }).put(cursor, elements);
    offset
}

/// For names that take `length` bytes. To follow are the end of each, then the names. They are not said to
/// be sorted, so they may stand in any order and even repeat.
#[inline(always)]
pub fn open_dictionary(cursor: &mut Cursor, names: usize, length: usize) -> Width {
    let width = Width::of(names.max(length));
    cursor.put_byte(width.code() << 6 | METADATA_VERSION);
    width.put(cursor, names);
    width.put(cursor, 0);
    width
}

/// How many bytes each id or offset of a list takes.
#[derive(Clone, Copy)]
pub struct Width(u8);

impl Width {
    #[inline(always)]
    fn of(largest: usize) -> Self {
        Self((largest | 1).ilog2() as u8 / 8 + 1)
    }

    #[inline(always)]
    fn code(self) -> u8 {
        self.0 - 1
    }

    #[inline(always)]
    pub fn put(self, cursor: &mut Cursor, number: usize) {
        cursor.put_first(&(number as u32).to_le_bytes(), self.0.into());
    }
}
