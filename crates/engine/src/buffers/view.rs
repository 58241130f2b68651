//! A column as plain slices, in the few shapes that the encoders tell apart.

use std::borrow::Cow;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ByteArrayType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, GenericByteArray};
use arrow_buffer::{BooleanBuffer, OffsetBuffer};
use arrow_schema::DataType;

use super::writer::ByteWriter;

pub enum ColumnView<'a> {
    Booleans(&'a BooleanBuffer),
    /// Dates and timestamps too.
    Integers(Cow<'a, [i64]>),
    Floats(&'a [f32]),
    Doubles(&'a [f64]),
    /// `units` count the last place, and no value's text is longer than `max_len`.
    Decimals {
        units: &'a [i128],
        scale: usize,
        max_len: usize,
    },
    Texts(Slices<'a>),
    Binaries(Slices<'a>),
    Struct(&'a [ArrayRef]),
    /// An array or a map: where each row's entries start, and the entries. A map's are structs of two fields.
    Collection(OffsetBuffer<i32>, ArrayRef),
}

impl<'a> ColumnView<'a> {
    /// Views an array, which must be of a type that a batch's `Layout` uses.
    pub fn of(array: &'a dyn Array) -> Self {
        match array.data_type() {
            DataType::Boolean => Self::Booleans(array.as_boolean().values()),
            DataType::Int8 => widened::<Int8Type>(array),
            DataType::Int16 => widened::<Int16Type>(array),
            DataType::Int32 => widened::<Int32Type>(array),
            DataType::Date32 => widened::<Date32Type>(array),
            DataType::Int64 => Self::Integers(values::<Int64Type>(array).into()),
            DataType::Timestamp(..) => Self::Integers(values::<TimestampMicrosecondType>(array).into()),
            DataType::Float32 => Self::Floats(values::<Float32Type>(array)),
            DataType::Float64 => Self::Doubles(values::<Float64Type>(array)),
            &DataType::Decimal128(precision, scale) => Self::Decimals {
                units: values::<Decimal128Type>(array),
                scale: scale as usize,
                max_len: usize::from(precision) + "-0.".len(),
            },
            DataType::LargeUtf8 => Self::Texts(Slices::of(array.as_string())),
            DataType::LargeBinary => Self::Binaries(Slices::of(array.as_binary())),
            DataType::Struct(_) => Self::Struct(array.as_struct().columns()),
            DataType::List(_) => collection(array.as_list().offsets(), array.as_list::<i32>().values()),
            DataType::Map(..) => collection(array.as_map().offsets(), array.as_map().entries()),
            other => unreachable!("no column is laid out as {other}"),
        }
    }
}

fn values<T: ArrowPrimitiveType>(array: &dyn Array) -> &[T::Native] {
    array.as_primitive::<T>().values()
}

fn widened<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> ColumnView<'_> {
    ColumnView::Integers(values::<T>(array).iter().map(|&value| value.into()).collect())
}

/// Views an array or a map. A slice of one still holds the entries of the rows around it, which are dropped.
fn collection<'a>(offsets: &OffsetBuffer<i32>, entries: &dyn Array) -> ColumnView<'a> {
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    let entries = entries.slice(first as usize, (last - first) as usize);
    ColumnView::Collection(offsets.clone().subtract(first), entries)
}

/// Values of varying length, end to end.
#[derive(Clone, Copy)]
pub struct Slices<'a> {
    pub bytes: &'a [u8],
    pub offsets: &'a [i64],
}

impl<'a> Slices<'a> {
    pub fn of<T: ByteArrayType<Offset = i64>>(array: &'a GenericByteArray<T>) -> Self {
        Self { bytes: array.value_data(), offsets: array.value_offsets() }
    }

    /// Where these rows lie in `bytes`.
    #[inline(always)]
    pub fn range(self, rows: Range<usize>) -> Range<usize> {
        self.offsets[rows.start] as usize..self.offsets[rows.end] as usize
    }

    /// The bytes that these rows take.
    #[inline(always)]
    pub fn length(self, rows: Range<usize>) -> usize {
        (self.offsets[rows.end] - self.offsets[rows.start]) as usize
    }

    #[inline(always)]
    pub fn get(self, row: usize) -> &'a [u8] {
        &self.bytes[self.range(row..row + 1)]
    }

    #[inline(always)]
    pub fn put(self, row: usize, max_len: usize, out: &mut ByteWriter) {
        out.put_range(self.bytes, self.range(row..row + 1), max_len);
    }

    #[inline(always)]
    pub fn put_all(self, rows: Range<usize>, out: &mut ByteWriter) {
        out.put_range(self.bytes, self.range(rows), usize::MAX);
    }

    pub fn all(self) -> &'a [u8] {
        &self.bytes[self.range(0..self.offsets.len() - 1)]
    }

    /// An upper bound on a value's length, less than twice the true maximum. Unlike that, it vectorises.
    pub fn max_len(self) -> usize {
        self.offsets.iter().zip(&self.offsets[1..]).fold(0, |bits, (start, end)| bits | (end - start))
            as usize
    }
}
