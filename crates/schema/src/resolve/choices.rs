//! `choices`, with their `weights`, for every scalar type.

use serde_json::Value;
use zerobus_feeder_base::literal;

use super::numbers::{Domain, distribution};
use super::options::Options;
use crate::{Bounds, Choices, DataType, Shape, Values};

const MAX_CHOICES: usize = 100_000;

/// The choices that are not null, and the share of draws that falls on the null ones.
pub fn read(options: &mut Options, data_type: &DataType) -> Option<(Choices, f64)> {
    let list = options.get("choices", &format!("a list of 1 to {MAX_CHOICES} values"), |value| {
        value
            .as_array()
            .filter(|list| list.len() <= MAX_CHOICES && list.iter().any(|choice| !choice.is_null()))
    });
    let Some(list) = list else {
        if options.has("choices") {
            options.allow(["weights"]);
        }
        return None;
    };
    let weights = weights(options, list.len());
    let weight = |index: usize| weights.as_ref().map_or(1.0, |weights| weights[index]);
    let (nulls, present): (Vec<usize>, Vec<usize>) =
        (0..list.len()).partition(|index| list[*index].is_null());
    let [null_weight, present_weight] =
        [&nulls, &present].map(|indices| indices.iter().fold(0.0, |sum, index| sum + weight(*index)));
    if present_weight == 0.0 || !(null_weight + present_weight).is_finite() {
        options.report("weights", "must add up to a finite number above 0, not counting a null choice");
        return None;
    }
    let values = values(options, data_type, present.iter().map(|index| &list[*index]))?;
    let weights = weights.is_some().then(|| present.iter().map(|index| weight(*index)).collect());
    Some((Choices { values, weights }, null_weight / (null_weight + present_weight)))
}

fn weights(options: &mut Options, count: usize) -> Option<Vec<f64>> {
    if options.has("distribution") && !options.has("weights") {
        return match options.object("distribution", |options| distribution(options, 1.0))? {
            Shape::Zipf { exponent } => {
                Some((1..=count).map(|rank| libm::pow(rank as f64, -exponent)).collect())
            }
            Shape::Uniform => None,
            _ => {
                options.report("distribution", "can only be zipf beside `choices`; use `weights`");
                None
            }
        };
    }
    options.weights(count, "choice")
}

/// Reads the values of a scalar type, and reports the first that does not fit.
fn values<'a>(
    options: &mut Options,
    data_type: &DataType,
    list: impl Iterator<Item = &'a Value>,
) -> Option<Values> {
    Some(match data_type {
        DataType::Boolean => Values::Booleans(each(options, list, "true or false", Value::as_bool)?),
        DataType::Float | DataType::Double => {
            let domain = Domain::float(data_type);
            Values::Floats(each(options, list, &domain.expected(), |value| domain.read(value))?)
        }
        DataType::Decimal { precision, scale } => {
            let domain = Domain::decimal(*precision, *scale);
            Values::Decimals(each(options, list, &domain.expected(), |value| domain.read(value))?)
        }
        DataType::String(width) => {
            let limit = width.limit().unwrap_or(usize::MAX);
            let expected = format!("a string that fits {}", data_type.name());
            let expected = if width.limit().is_some() { &expected } else { "a string" };
            Values::Texts(each(options, list, expected, |value| {
                value.as_str().filter(|text| text.chars().count() <= limit).map(str::to_owned)
            })?)
        }
        DataType::Binary => {
            Values::Bytes(each(options, list, "a base64 string", |value| literal::bytes(value.as_str()?))?)
        }
        DataType::Date => {
            let expected = r#"a date such as "2026-01-31", or days since 1970"#;
            Values::Integers(each(options, list, expected, |value| {
                instant(value, literal::date, literal::DAYS)
            })?)
        }
        DataType::Timestamp | DataType::TimestampNtz => {
            let expected = r#"a time such as "2026-01-31T12:00:00Z", or microseconds since 1970"#;
            Values::Integers(each(options, list, expected, |value| {
                instant(value, literal::timestamp, literal::MICROS)
            })?)
        }
        _ => {
            let domain = Domain::integer(data_type.integer_bounds()?);
            Values::Integers(each(options, list, &domain.expected(), |value| domain.read(value))?)
        }
    })
}

fn each<'a, T>(
    options: &mut Options,
    list: impl Iterator<Item = &'a Value>,
    expected: &str,
    read: impl Fn(&Value) -> Option<T>,
) -> Option<Vec<T>> {
    let read: Result<_, &Value> = list.map(|value| read(value).ok_or(value)).collect();
    read.map_err(|value| options.refuse("choices", &format!("each {expected}"), value)).ok()
}

fn instant(value: &Value, parse: fn(&str) -> Option<i64>, range: Bounds<i64>) -> Option<i64> {
    value.as_i64().or_else(|| parse(value.as_str()?.trim())).filter(|instant| range.contains(instant))
}
