//! Booleans, sequences, times and dates, and the columns that hold numbers.

use std::sync::Arc;

use arrow_array::BooleanArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type};
use zerobus_feeder_base::literal::MICROS_PER_DAY;
use zerobus_feeder_schema::{DataType, Layout, Sequence, Time, TimeUnit};

use super::{Cell, Context, DrawFn, FillFn, flags};
use crate::source::arrays;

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

/// Draws times since the epoch, in the unit of `time`.
pub fn times(context: Context, time: Time) -> DrawFn<Vec<i64>> {
    let (seed, late_seed) = (context.seed, context.seed.child("late"));
    let on_time = each(move |cell| {
        cell.time.saturating_add(time.offset_micros + cell.random(seed).within(time.jitter_micros as u64))
    });
    Box::new(move |cells| {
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
    let day = |cell: &Cell| cell.time.div_euclid(MICROS_PER_DAY);
    let offset = move |cell: &Cell| i64::from(offset_days) + cell.random(seed).within(range_days.into());
    integer_column(context, each(move |cell| day(cell) + offset(cell)))
}

/// Turns a function that draws one value into one that draws a column of them.
pub fn each<T: Copy + Default>(value: impl Fn(&Cell) -> T + Send + Sync + 'static) -> DrawFn<Vec<T>> {
    // Unlike `map` and `collect`, this loop has `value` inlined however large that is.
    Box::new(move |cells| {
        let mut values = vec![T::default(); cells.len()];
        for (place, cell) in values.iter_mut().zip(cells) {
            *place = value(cell);
        }
        values
    })
}

pub fn boolean_column(value: impl Fn(&Cell) -> bool + Send + Sync + 'static) -> FillFn {
    Box::new(move |cells, nulls| Arc::new(BooleanArray::new(flags(cells, &value), nulls)))
}

pub fn integer_column(context: Context, values: DrawFn<Vec<i64>>) -> FillFn {
    let layout = Layout::Generated.data_type(context.data_type);
    Box::new(move |cells, nulls| arrays::integers(values(cells), &layout, nulls))
}

pub fn float_column(context: Context, values: DrawFn<Vec<f64>>) -> FillFn {
    let layout = Layout::Generated.data_type(context.data_type);
    let is_narrow = *context.data_type == DataType::Float;
    Box::new(move |cells, nulls| match is_narrow {
        true => arrays::converted::<_, Float32Type>(&values(cells), |value| value as f32, nulls),
        false => arrays::typed::<Float64Type>(values(cells), &layout, nulls),
    })
}

/// A column of any type of number, from values in units of the last of `places` decimal places.
pub fn number_column(context: Context, places: u8, units: DrawFn<Vec<i128>>) -> FillFn {
    let scale = 10_i128.pow(places.into()) as f64;
    match context.data_type {
        DataType::Decimal { .. } => decimal_column(context, units),
        DataType::Float | DataType::Double => float_column(
            context,
            Box::new(move |cells| units(cells).iter().map(|it| to_float(*it) / scale).collect()),
        ),
        _ => {
            integer_column(context, Box::new(move |cells| units(cells).iter().map(|it| *it as i64).collect()))
        }
    }
}

/// As `units as f64`, which is a slow call. The compiler would make that call for every value if it were inlined.
#[inline(always)]
fn to_float(units: i128) -> f64 {
    #[inline(never)]
    fn wide(units: i128) -> f64 {
        units as f64
    }
    i64::try_from(units).map_or_else(|_| wide(units), |units| units as f64)
}

pub fn decimal_column(context: Context, units: DrawFn<Vec<i128>>) -> FillFn {
    let layout = Layout::Generated.data_type(context.data_type);
    Box::new(move |cells, nulls| arrays::typed::<Decimal128Type>(units(cells), &layout, nulls))
}
