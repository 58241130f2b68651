//! How values are held between operations, and the loops over them.
//!
//! Integers, times and intervals are all `i64`, and floats `f64`, so that each operation is compiled once. A constant is
//! an array of one row. Null rows hold any value, so an operation must be safe for any.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    TimestampMicrosecondType,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, LargeBinaryArray, LargeStringArray, PrimitiveArray,
    new_null_array,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use zerobus_feeder_base::select;

/// A computed string that would be longer is NULL.
pub const MAX_STRING_BYTES: usize = 65_536;

pub fn widen(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Int8 => Arc::new(convert::<Int8Type, Int64Type>(array, i64::from)),
        DataType::Int16 => Arc::new(convert::<Int16Type, Int64Type>(array, i64::from)),
        DataType::Int32 => Arc::new(convert::<Int32Type, Int64Type>(array, i64::from)),
        DataType::Date32 => Arc::new(convert::<Date32Type, Int64Type>(array, i64::from)),
        DataType::Float32 => Arc::new(convert::<Float32Type, Float64Type>(array, f64::from)),
        DataType::Timestamp(..) => match array.as_primitive_opt::<TimestampMicrosecondType>() {
            Some(times) => Arc::new(times.reinterpret_cast::<Int64Type>()),
            None => array.clone(),
        },
        _ => array.clone(),
    }
}

/// Undoes [`widen`]. Each operation has already checked that its values fit.
pub fn narrow(array: ArrayRef, to: &DataType) -> ArrayRef {
    match to {
        _ if array.data_type() == to => array,
        DataType::Int8 => Arc::new(convert::<Int64Type, Int8Type>(&array, |value| value as i8)),
        DataType::Int16 => Arc::new(convert::<Int64Type, Int16Type>(&array, |value| value as i16)),
        DataType::Int32 => Arc::new(convert::<Int64Type, Int32Type>(&array, |value| value as i32)),
        DataType::Date32 => Arc::new(convert::<Int64Type, Date32Type>(&array, |value| value as i32)),
        DataType::Float32 => Arc::new(convert::<Float64Type, Float32Type>(&array, |value| value as f32)),
        DataType::Timestamp(_, zone) => {
            let times = array.as_primitive::<Int64Type>().reinterpret_cast::<TimestampMicrosecondType>();
            Arc::new(times.with_timezone_opt(zone.clone()))
        }
        DataType::Decimal128(..) => {
            Arc::new(array.as_primitive::<Decimal128Type>().clone().with_data_type(to.clone()))
        }
        _ => array,
    }
}

fn convert<A: ArrowPrimitiveType, B: ArrowPrimitiveType>(
    array: &ArrayRef,
    each: impl Fn(A::Native) -> B::Native,
) -> PrimitiveArray<B> {
    array.as_primitive::<A>().unary(each)
}

/// The mask that turns a row's number into its place in an array: always the first, for a constant.
fn row_mask(array: &ArrayRef) -> usize {
    if array.len() == 1 { 0 } else { usize::MAX }
}

/// A value of fixed size.
pub trait Value: Copy + Default + 'static {
    fn reader(array: &ArrayRef) -> impl Fn(usize) -> Self;
    fn array(
        rows: usize,
        value: impl FnMut(usize) -> Self,
        nulls: impl FnOnce() -> Option<NullBuffer>,
    ) -> ArrayRef;
}

pub trait Number: ArrowNativeType {
    type Arrow: ArrowPrimitiveType<Native = Self>;
}

impl Number for i64 {
    type Arrow = Int64Type;
}

impl Number for f64 {
    type Arrow = Float64Type;
}

impl Number for i128 {
    type Arrow = Decimal128Type;
}

impl<T: Number> Value for T {
    fn reader(array: &ArrayRef) -> impl Fn(usize) -> T {
        let (values, mask): (&[T], _) = (array.as_primitive::<T::Arrow>().values(), row_mask(array));
        move |row| values[row & mask]
    }

    fn array(
        rows: usize,
        value: impl FnMut(usize) -> T,
        nulls: impl FnOnce() -> Option<NullBuffer>,
    ) -> ArrayRef {
        let values: Vec<T> = (0..rows).map(value).collect();
        Arc::new(PrimitiveArray::<T::Arrow>::new(values.into(), nulls()))
    }
}

impl Value for bool {
    fn reader(array: &ArrayRef) -> impl Fn(usize) -> bool {
        let (values, mask) = (array.as_boolean().values(), row_mask(array));
        move |row| values.value(row & mask)
    }

    fn array(
        rows: usize,
        value: impl FnMut(usize) -> bool,
        nulls: impl FnOnce() -> Option<NullBuffer>,
    ) -> ArrayRef {
        Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(rows, value), nulls()))
    }
}

/// The arguments of one operation. Each has `rows` rows, or is a constant.
pub struct Columns<'a> {
    pub arrays: &'a [ArrayRef],
    pub rows: usize,
}

impl<'a> Columns<'a> {
    pub fn values<T: Value>(&self, index: usize) -> impl Fn(usize) -> T {
        T::reader(&self.arrays[index])
    }

    pub fn texts(&self, index: usize) -> impl Fn(usize) -> &'a str + use<'a> {
        let (texts, mask) = (self.arrays[index].as_string::<i64>(), row_mask(&self.arrays[index]));
        move |row| texts.value(row & mask)
    }

    /// Of a string or a binary.
    pub fn bytes(&self, index: usize) -> impl Fn(usize) -> &'a [u8] + use<'a> {
        let array = &self.arrays[index];
        let (offsets, bytes) = match array.as_string_opt::<i64>() {
            Some(texts) => (texts.value_offsets(), texts.value_data()),
            None => (array.as_binary::<i64>().value_offsets(), array.as_binary::<i64>().value_data()),
        };
        let mask = row_mask(array);
        move |row| &bytes[offsets[row & mask] as usize..offsets[(row & mask) + 1] as usize]
    }

    fn spread(&self, bits: &BooleanBuffer) -> BooleanBuffer {
        match bits.len() == self.rows {
            true => bits.clone(),
            false if bits.value(0) => BooleanBuffer::new_set(self.rows),
            false => BooleanBuffer::new_unset(self.rows),
        }
    }

    /// The rows in which an argument is not null.
    pub fn valid(&self, index: usize) -> BooleanBuffer {
        let nulls = self.arrays[index].logical_nulls();
        nulls.map_or_else(|| BooleanBuffer::new_set(self.rows), |nulls| self.spread(nulls.inner()))
    }

    /// The rows in which a boolean argument is `wanted`, and so not null.
    pub fn rows_with(&self, index: usize, wanted: bool) -> BooleanBuffer {
        let values = self.spread(self.arrays[index].as_boolean().values());
        &self.valid(index) & &if wanted { values } else { !&values }
    }

    /// Null where any argument is.
    fn nulls(&self) -> Option<NullBuffer> {
        let nullable = (0..self.arrays.len()).filter(|index| self.arrays[*index].null_count() > 0);
        nullable.map(|index| self.valid(index)).reduce(|a, b| &a & &b).map(NullBuffer::new)
    }

    fn nulls_and(&self, failed: &[usize]) -> Option<NullBuffer> {
        if failed.is_empty() {
            return self.nulls();
        }
        let mut valid = BooleanBufferBuilder::new(self.rows);
        valid.append_n(self.rows, true);
        failed.iter().for_each(|row| valid.set_bit(*row, false));
        NullBuffer::union(self.nulls().as_ref(), Some(&valid.finish().into()))
    }

    /// A value for each row, which is null if any argument is, or if there is none.
    pub fn collect<T: Value>(&self, mut value: impl FnMut(usize) -> Option<T>) -> ArrayRef {
        let failed = std::cell::RefCell::new(Vec::new());
        let or_fail = |row| {
            value(row).unwrap_or_else(|| {
                failed.borrow_mut().push(row);
                T::default()
            })
        };
        T::array(self.rows, or_fail, || self.nulls_and(&failed.borrow()))
    }

    /// As [`Self::collect`], for a string that `append` adds to the text so far.
    pub fn write(&self, append: &mut dyn FnMut(usize, &mut String) -> Option<()>) -> ArrayRef {
        let nulls = self.nulls();
        let (mut text, mut failed) = (String::with_capacity(self.rows * 16), Vec::new());
        let mut offsets = Vec::with_capacity(self.rows + 1);
        offsets.push(0);
        for row in 0..self.rows {
            let start = text.len();
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
                && (append(row, &mut text).is_none() || text.len() - start > MAX_STRING_BYTES)
            {
                text.truncate(start);
                failed.push(row);
            }
            offsets.push(text.len() as i64);
        }
        let offsets = OffsetBuffer::new(offsets.into());
        Arc::new(LargeStringArray::new(offsets, text.into_bytes().into(), self.nulls_and(&failed)))
    }

    /// For each row, the value of the argument that `choices` names. All are of one type.
    pub fn pick(&self, choices: &[u16]) -> ArrayRef {
        let (all, data_type) = (0..self.arrays.len(), self.arrays[0].data_type());
        let nulls = self.arrays.iter().any(|array| array.null_count() > 0).then(|| {
            let valid: Vec<_> = all.clone().map(|index| self.valid(index)).collect();
            BooleanBuffer::collect_bool(self.rows, |row| valid[usize::from(choices[row])].value(row)).into()
        });
        match data_type {
            DataType::Boolean => self.pick_values::<bool>(choices, nulls),
            DataType::Int64 => self.pick_values::<i64>(choices, nulls),
            DataType::Float64 => self.pick_values::<f64>(choices, nulls),
            DataType::Decimal128(..) => self.pick_values::<i128>(choices, nulls),
            DataType::LargeUtf8 | DataType::LargeBinary => {
                let readers: Vec<_> = all.map(|index| self.bytes(index)).collect();
                let chosen =
                    || choices.iter().enumerate().map(|(row, choice)| readers[usize::from(*choice)](row));
                let offsets = OffsetBuffer::<i64>::from_lengths(chosen().map(<[u8]>::len));
                let mut bytes = Vec::with_capacity(offsets[self.rows] as usize);
                chosen().for_each(|value| bytes.extend_from_slice(value));
                match data_type {
                    DataType::LargeUtf8 => Arc::new(LargeStringArray::new(offsets, bytes.into(), nulls)),
                    _ => Arc::new(LargeBinaryArray::new(offsets, bytes.into(), nulls)),
                }
            }
            _ => {
                let arrays: Vec<&dyn Array> = self.arrays.iter().map(AsRef::as_ref).collect();
                let place = |(row, choice): (usize, usize)| (choice, row & row_mask(&self.arrays[choice]));
                let slices =
                    select::slices_of(choices.iter().copied().map(usize::from).enumerate().map(place));
                select::gather(&arrays, &slices).unwrap_or_else(|_| new_null_array(data_type, self.rows))
            }
        }
    }

    fn pick_values<T: Value>(&self, choices: &[u16], nulls: Option<NullBuffer>) -> ArrayRef {
        let readers: Vec<_> = self.arrays.iter().map(T::reader).collect();
        T::array(self.rows, |row| readers[usize::from(choices[row])](row), || nulls)
    }
}
