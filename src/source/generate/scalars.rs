//! Booleans, sequences, times and dates, and the Arrow arrays that hold numbers.

use std::sync::Arc;

use arrow_array::types::{
    Date32Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType as Arrow;

use super::{Cell, Context, FillFn, flags};
use crate::schema::literal::MICROS_PER_DAY;
use crate::schema::{DataType, Layout, Sequence, Time, TimeUnit};

pub fn booleans(context: Context, true_probability: f64) -> FillFn {
    let seed = context.seed;
    boolean_column(move |cell| cell.random(seed).chance(true_probability))
}

pub fn sequence(context: Context, sequence: Sequence) -> FillFn {
    integer_column(context, each(move |cell| term(sequence, cell)))
}

#[inline(always)]
pub fn term(sequence: Sequence, cell: &Cell) -> i64 {
    sequence.start.wrapping_add(sequence.step.wrapping_mul(cell.number as i64))
}

pub fn times(context: Context, time: Time) -> FillFn {
    let (seed, late_seed) = (context.seed, context.seed.child("late"));
    let on_time = each(move |cell| {
        cell.time.saturating_add(time.offset_micros + cell.random(seed).within(time.jitter_micros as u64))
    });
    integer_column(context, move |cells| {
        let mut values = on_time(cells);
        if let Some(late) = time.late {
            for (value, cell) in values.iter_mut().zip(cells) {
                let mut random = cell.random(late_seed);
                if random.chance(late.probability) {
                    *value = value.saturating_sub(1 + random.up_to(late.micros as u64 - 1) as i64);
                }
            }
        }
        if time.unit != TimeUnit::Micros {
            values.iter_mut().for_each(|value| *value = time.unit.count(*value));
        }
        values
    })
}

pub fn dates(context: Context, offset_days: i32, range_days: u32) -> FillFn {
    let seed = context.seed;
    let day = move |cell: &Cell| {
        cell.time.div_euclid(MICROS_PER_DAY)
            + i64::from(offset_days)
            + cell.random(seed).within(range_days.into())
    };
    integer_column(context, each(day))
}

/// Turns what draws one value into what draws a column of them.
pub fn each<T: Copy + Default>(value: impl Fn(&Cell) -> T) -> impl Fn(&[Cell]) -> Vec<T> {
    // Unlike `map` and `collect`, this loop has `value` inlined however large that is.
    move |cells| {
        let mut values = vec![T::default(); cells.len()];
        for (place, cell) in values.iter_mut().zip(cells) {
            *place = value(cell);
        }
        values
    }
}

pub fn boolean_column(value: impl Fn(&Cell) -> bool + Send + Sync + 'static) -> FillFn {
    Box::new(move |cells, nulls| Arc::new(BooleanArray::new(flags(cells, &value), nulls)))
}

/// For every type that is held as an integer. A value too large for the type wraps around.
pub fn integer_column(
    context: Context,
    values: impl Fn(&[Cell]) -> Vec<i64> + Send + Sync + 'static,
) -> FillFn {
    let layout = Layout::Generated.data_type(context.data_type);
    Box::new(move |cells, nulls| integer_array(values(cells), &layout, nulls))
}

fn integer_array(values: Vec<i64>, layout: &Arrow, nulls: Option<NullBuffer>) -> ArrayRef {
    match layout {
        Arrow::Int8 => narrowed::<_, Int8Type>(&values, |value| value as i8, nulls),
        Arrow::Int16 => narrowed::<_, Int16Type>(&values, |value| value as i16, nulls),
        Arrow::Int32 => narrowed::<_, Int32Type>(&values, |value| value as i32, nulls),
        Arrow::Date32 => narrowed::<_, Date32Type>(&values, |value| value as i32, nulls),
        Arrow::Timestamp(_, zone) => Arc::new(
            PrimitiveArray::<TimestampMicrosecondType>::new(values.into(), nulls)
                .with_timezone_opt(zone.clone()),
        ),
        _ => Arc::new(PrimitiveArray::<Int64Type>::new(values.into(), nulls)),
    }
}

pub fn float_column(
    context: Context,
    values: impl Fn(&[Cell]) -> Vec<f64> + Send + Sync + 'static,
) -> FillFn {
    match context.data_type {
        DataType::Float => Box::new(move |cells, nulls| {
            narrowed::<_, Float32Type>(&values(cells), |value| value as f32, nulls)
        }),
        _ => Box::new(move |cells, nulls| {
            Arc::new(PrimitiveArray::<Float64Type>::new(values(cells).into(), nulls))
        }),
    }
}

fn narrowed<Wide: Copy, T: ArrowPrimitiveType>(
    values: &[Wide],
    narrow: impl Fn(Wide) -> T::Native,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let values: Vec<_> = values.iter().map(|&value| narrow(value)).collect();
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls))
}
