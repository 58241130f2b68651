//! `unique`: each row takes the value at its place in a shuffle of all the column's values.

use zerobus_feeder_schema::{Bounds, Draw};

use super::permutation::Permutation;
use super::scalars::{decimal_column, each, float_column, integer_column};
use super::{Context, FillFn, choices, formats, pattern, subject, text, time_text};

pub fn fill(context: Context, draw: &Draw, count: u64) -> FillFn {
    let order = Permutation::new(context.seed, count);
    let from = |min: i64| each(move |cell| min.wrapping_add_unsigned(order.of(cell)));
    match draw {
        Draw::Integer(numbers) => integer_column(context, from(numbers.bounds.min)),
        Draw::Float { numbers, precision } => {
            let min = numbers.bounds.in_units(*precision).expect("the values were counted").min;
            let scale = 10_u64.pow((*precision).into()) as f64;
            float_column(context, each(move |cell| (min + order.of(cell) as i64) as f64 / scale))
        }
        Draw::Decimal(numbers) => {
            let Bounds { min, max } = numbers.bounds;
            // More values than there can be rows are spread over the whole range.
            let stride = (max.abs_diff(min) + 1) / u128::from(count);
            decimal_column(
                context,
                each(move |cell| min.wrapping_add_unsigned(stride * u128::from(order.of(cell)))),
            )
        }
        Draw::TimeTextWithin(steps, form) => time_text::of_steps(from(steps.min), *form),
        Draw::Choices(list) => choices::chosen(context, &list.values, move |cell| order.of(cell) as usize),
        Draw::Pattern(pattern) => pattern::fill(context, pattern, Some(order)),
        Draw::Text { prefix, length, alphabet } => {
            text::any_characters(context, prefix, length, alphabet, Some(order))
        }
        Draw::Formatted { prefix, format, of } if format.describes_subject() => {
            subject::text(context, prefix, *format, of.as_deref(), true)
        }
        Draw::Formatted { prefix, format, .. } => formats::unique(context, prefix, *format, order),
        // A sequence repeats nothing before its end.
        sequence => context.fill(sequence),
    }
}
