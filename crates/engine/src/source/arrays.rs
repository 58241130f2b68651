//! Builds Arrow arrays of numbers from their values.

use std::sync::Arc;

use arrow_array::types::{Date32Type, Int8Type, Int16Type, Int32Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

/// An array of any type that is held as an integer. A value too large for the type wraps around.
pub fn integers(values: Vec<i64>, data_type: &DataType, nulls: Option<NullBuffer>) -> ArrayRef {
    match data_type {
        DataType::Int8 => converted::<_, Int8Type>(&values, |value| value as i8, nulls),
        DataType::Int16 => converted::<_, Int16Type>(&values, |value| value as i16, nulls),
        DataType::Int32 => converted::<_, Int32Type>(&values, |value| value as i32, nulls),
        DataType::Date32 => converted::<_, Date32Type>(&values, |value| value as i32, nulls),
        DataType::Timestamp(..) => typed::<TimestampMicrosecondType>(values, data_type, nulls),
        _ => typed::<Int64Type>(values, data_type, nulls),
    }
}

/// An array of `values` as they are. `data_type` adds what `T` leaves open: a zone, or a precision and a scale.
pub fn typed<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    data_type: &DataType,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type.clone()))
}

pub fn converted<From: Copy, T: ArrowPrimitiveType>(
    values: &[From],
    convert: impl Fn(From) -> T::Native,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    typed::<T>(values.iter().map(|&value| convert(value)).collect(), &T::DATA_TYPE, nulls)
}
