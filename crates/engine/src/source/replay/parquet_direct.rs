//! Takes Parquet's arrays as they are, or converts them whole, where every value is sure to fit.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType, UInt8Type, UInt16Type,
    UInt32Type,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, LargeBinaryArray, ListArray, MapArray, StructArray, new_null_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType as Arrow, TimeUnit};
use zerobus_feeder_base::literal;
use zerobus_feeder_schema::{Bounds, DataType};

use super::builder::{ColumnBuilder, Contents};
use super::notes::Notes;
use super::record::MAX_RECORD;
use super::well_formed;
use crate::source::arrays;

/// The array as a batch holds that column. `None` if its values must be looked at one by one.
pub fn convert(array: &ArrayRef, column: &mut ColumnBuilder, notes: &mut Notes) -> Option<ArrayRef> {
    if column.is_overwritten || (column.required && array.logical_null_count() > 0) {
        return None;
    }
    let nulls = array.nulls().cloned();
    Some(match (&mut column.contents, &column.batch_type) {
        (Contents::Scalars(scalars), layout) => convert_scalars(array, &scalars.data_type, layout)?,
        (Contents::Struct(fields), Arrow::Struct(layout)) => {
            let array = array.as_struct_opt()?;
            let sources = fields.sources(&array.column_names(), notes);
            let field = |(field, source): (&mut ColumnBuilder, Option<usize>)| match source {
                Some(source) => convert(array.column(source), field, notes),
                None => absent(field, array.len()),
            };
            let columns = fields.builders.iter_mut().zip(sources).map(field).collect::<Option<_>>()?;
            Arc::new(StructArray::try_new(layout.clone(), columns, nulls).ok()?)
        }
        (Contents::Collection { items, .. }, Arrow::List(item)) => {
            let list = array.as_list_opt::<i32>().filter(|list| list.values().logical_null_count() == 0)?;
            let values = convert(list.values(), items, notes)?;
            Arc::new(ListArray::try_new(item.clone(), list.offsets().clone(), values, nulls).ok()?)
        }
        (Contents::Collection { keys: Some(keys), items, .. }, Arrow::Map(entry, _)) => {
            let Arrow::Struct(layout) = entry.data_type() else { return None };
            let map = array
                .as_map_opt()
                .filter(|it| it.values().logical_null_count() == 0 && has_distinct_keys(it))?;
            let keys = convert_scalars(map.keys(), &keys.data_type, layout[0].data_type())?;
            let parts = vec![keys, convert(map.values(), items, notes)?];
            let entries = StructArray::try_new(layout.clone(), parts, None).ok()?;
            Arc::new(MapArray::try_new(entry.clone(), map.offsets().clone(), entries, nulls, false).ok()?)
        }
        _ => return None,
    })
}

/// A column that the file lacks, if that makes it NULL.
pub fn absent(column: &ColumnBuilder, rows: usize) -> Option<ArrayRef> {
    let is_null =
        !column.required && column.constant.is_none() && matches!(column.contents, Contents::Scalars(_));
    is_null.then(|| new_null_array(&column.batch_type, rows))
}

/// What lies behind a NULL is checked too, which is faster than passing over it.
fn convert_scalars(array: &ArrayRef, target: &DataType, layout: &Arrow) -> Option<ArrayRef> {
    let (nulls, unchanged) = (array.nulls().cloned(), |fits: bool| fits.then(|| array.clone()));
    let integers = |values: Vec<i64>, Bounds { min, max }| {
        all(&values, |value| min <= value && value <= max)
            .then(|| arrays::integers(values, layout, nulls.clone()))
    };
    match (array.data_type(), target) {
        (Arrow::Boolean, DataType::Boolean)
        | (Arrow::Int32, DataType::Int)
        | (Arrow::Int64, DataType::Long) => unchanged(true),
        (Arrow::Float32, DataType::Float) => unchanged(all(values::<Float32Type>(array), f32::is_finite)),
        (Arrow::Float64, DataType::Double) => unchanged(all(values::<Float64Type>(array), f64::is_finite)),
        (Arrow::Float32, DataType::Double) => {
            let floats = values::<Float32Type>(array);
            all(floats, f32::is_finite).then(|| arrays::converted::<_, Float64Type>(floats, f64::from, nulls))
        }
        (Arrow::Float64, DataType::Float) => {
            let floats = Vec::from_iter(values::<Float64Type>(array).iter().map(|double| *double as f32));
            all(&floats, f32::is_finite).then(|| arrays::typed::<Float32Type>(floats, layout, nulls))
        }
        (Arrow::Decimal128(_, from), DataType::Decimal { precision, scale }) => {
            let factor = 10_i128.checked_pow(scale.checked_sub((*from).try_into().ok()?)?.into())?;
            let (units, max) =
                (values::<Decimal128Type>(array), literal::decimal_bounds(*precision).max / factor);
            all(units, |units| -max <= units && units <= max).then(|| {
                arrays::typed::<Decimal128Type>(
                    units.iter().map(|units| units * factor).collect(),
                    layout,
                    nulls,
                )
            })
        }
        (Arrow::Date32, DataType::Date) => integers(widened::<Date32Type>(array), literal::DAYS),
        (Arrow::Timestamp(unit, _), DataType::Timestamp | DataType::TimestampNtz) => {
            integers(micros(array, *unit)?, literal::MICROS)
        }
        (Arrow::LargeUtf8, DataType::String(width)) => {
            let limit = width.limit().unwrap_or(MAX_RECORD).min(MAX_RECORD);
            let texts = array.as_string::<i64>();
            let fits = |text: &str| {
                text.len() <= limit || (text.len() <= MAX_RECORD && text.chars().count() <= limit)
            };
            unchanged(texts.values().len() <= limit || texts.iter().flatten().all(fits))
        }
        (Arrow::LargeUtf8, DataType::Variant(_)) => {
            let is_json = |text: &str| text.len() <= MAX_RECORD && well_formed::check(text).is_ok();
            unchanged(array.as_string::<i64>().iter().flatten().all(is_json))
        }
        (Arrow::Binary, DataType::Binary) => {
            let bytes = Some(array.as_binary::<i32>()).filter(|bytes| bytes.values().len() <= MAX_RECORD)?;
            let offsets = OffsetBuffer::new(bytes.value_offsets().iter().copied().map(i64::from).collect());
            Some(Arc::new(LargeBinaryArray::try_new(offsets, bytes.values().clone(), nulls).ok()?))
        }
        (_, target) => target.integer_bounds().and_then(|bounds| integers(whole_numbers(array)?, bounds)),
    }
}

fn whole_numbers(array: &ArrayRef) -> Option<Vec<i64>> {
    Some(match array.data_type() {
        Arrow::Int8 => widened::<Int8Type>(array),
        Arrow::Int16 => widened::<Int16Type>(array),
        Arrow::Int32 => widened::<Int32Type>(array),
        Arrow::Int64 => widened::<Int64Type>(array),
        Arrow::UInt8 => widened::<UInt8Type>(array),
        Arrow::UInt16 => widened::<UInt16Type>(array),
        Arrow::UInt32 => widened::<UInt32Type>(array),
        _ => return None,
    })
}

fn micros(array: &ArrayRef, unit: TimeUnit) -> Option<Vec<i64>> {
    Some(match unit {
        TimeUnit::Second => return None,
        TimeUnit::Millisecond => {
            values::<TimestampMillisecondType>(array).iter().map(|it| it.saturating_mul(1_000)).collect()
        }
        TimeUnit::Microsecond => widened::<TimestampMicrosecondType>(array),
        TimeUnit::Nanosecond => {
            values::<TimestampNanosecondType>(array).iter().map(|it| it.div_euclid(1_000)).collect()
        }
    })
}

fn has_distinct_keys(map: &MapArray) -> bool {
    fn are_distinct<K: Ord>(map: &MapArray, key: impl Fn(usize) -> K) -> bool {
        let mut keys = Vec::new();
        map.value_offsets().array_windows().all(|&[start, end]| {
            keys.clear();
            keys.extend((start as usize..end as usize).map(&key));
            keys.sort_unstable();
            keys.array_windows().all(|[a, b]| a != b)
        })
    }
    match map.keys().as_string_opt::<i64>() {
        Some(texts) => are_distinct(map, |index| texts.value(index)),
        None => whole_numbers(map.keys()).is_some_and(|numbers| are_distinct(map, |index| numbers[index])),
    }
}

fn values<T: ArrowPrimitiveType>(array: &ArrayRef) -> &[T::Native] {
    array.as_primitive::<T>().values()
}

fn widened<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef) -> Vec<i64> {
    values::<T>(array).iter().map(|&value| value.into()).collect()
}

/// It has no early exit, so that it vectorises.
fn all<T: Copy>(values: &[T], fits: impl Fn(T) -> bool) -> bool {
    values.iter().fold(true, |all, &value| all & fits(value))
}
