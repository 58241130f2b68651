//! The values and types that an expression spells out.

use zerobus_feeder_base::text::excerpt;

use super::cast::cast;
use super::decimal;
use super::node::Node;
use super::types::{BIGINT, INT, MAX_PRECISION, Type, Unit};

/// The digits and the suffix of a number such as `1.5BD`.
pub fn split_number(text: &str) -> Option<(&str, String)> {
    let digits = text.trim_end_matches(|last: char| last.is_ascii_alphabetic());
    let suffix = text[digits.len()..].to_ascii_uppercase();
    (digits.parse::<f64>().is_ok() && ["", "Y", "S", "L", "F", "D", "BD"].contains(&&*suffix))
        .then_some((digits, suffix))
}

pub fn number(text: &str) -> Result<Node, String> {
    let read = || {
        let (digits, suffix) = split_number(text)?;
        let integer = |to: Type| Some(Node::constant(to.clone(), to.range_check()(digits.parse().ok()?)?));
        let float = |to: Type, value: f64| value.is_finite().then(|| Node::constant(to, value));
        match suffix.as_str() {
            "Y" => integer(Type::Integer(8)),
            "S" => integer(Type::Integer(16)),
            "L" => integer(BIGINT),
            "F" => float(Type::Float, digits.parse::<f32>().ok()?.into()),
            "BD" => exact(digits),
            "" if !digits.contains(['e', 'E']) => {
                integer(INT).or_else(|| integer(BIGINT)).or_else(|| exact(digits))
            }
            _ => float(Type::Double, digits.parse().ok()?),
        }
    };
    let mut node = read().ok_or_else(|| {
        format!(
            "the number {} does not fit its type; write it with fewer digits, or as a DOUBLE such as 1e40",
            excerpt(text, 60)
        )
    })?;
    node.is_literal = true;
    Ok(node)
}

fn exact(digits: &str) -> Option<Node> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    let scale = places.checked_sub(exponent.parse().ok()?)?.max(0);
    let units = decimal::parse(digits, scale)?;
    let precision = (units.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 + 1).max(scale);
    (precision <= MAX_PRECISION).then(|| Node::constant(Type::Decimal(precision, scale), units))
}

/// Takes what stands between the quotes. Spark's escapes differ from sqlparser's.
pub fn unescape(mut rest: &str, quote: char) -> String {
    let mut text = String::new();
    while let Some((at, mark)) = rest.match_indices(['\\', quote]).next() {
        text.push_str(&rest[..at]);
        rest = &rest[at + mark.len()..];
        let Some(next) = rest.chars().next() else { break };
        let code = |skip: usize, end: usize, radix: u32| {
            let digits = rest.get(skip..end).filter(|digits| !digits.starts_with('+'))?;
            Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, end))
        };
        let special = match next {
            'u' => code(1, 5, 16).or_else(|| surrogate_pair(rest)),
            'U' => code(1, 9, 16),
            '0' => code(0, 3, 8).or(Some(('\0', 1))),
            '1' => code(0, 3, 8),
            'b' => Some(('\u{8}', 1)),
            'n' => Some(('\n', 1)),
            'r' => Some(('\r', 1)),
            't' => Some(('\t', 1)),
            'Z' => Some(('\u{1a}', 1)),
            // The backslash stays, for LIKE.
            '%' | '_' => Some(('\\', 0)),
            _ => None,
        };
        let (character, length) = special.unwrap_or((next, next.len_utf8()));
        text.push(character);
        rest = &rest[length..];
    }
    text + rest
}

/// Reads `uD83D\uDE00`, and gives its length too.
fn surrogate_pair(text: &str) -> Option<(char, usize)> {
    let (high, low) = text.get(1..11)?.split_once("\\u")?;
    let units = [u16::from_str_radix(high, 16).ok()?, u16::from_str_radix(low, 16).ok()?];
    Some((char::decode_utf16(units).next()?.ok()?, 11))
}

/// A string after a type's name, such as `DATE '2024-02-29'`.
pub fn typed(name: &str, text: &str) -> Result<Node, String> {
    if name.eq_ignore_ascii_case("interval") {
        return interval(&text.to_ascii_lowercase()).ok_or_else(|| {
            format!(
                "`{}` is not an interval; write whole numbers and units, such as INTERVAL 1 DAY 2 HOURS, and keep \
                 years and months apart from shorter units",
                excerpt(text, 60)
            )
        });
    }
    let to = data_type(name)?;
    Some(cast(&Node::text(text), &to)?).filter(|node| node.as_value::<i64>().is_some()).ok_or_else(|| {
        format!(
            "'{}' is not a {to}; write it like '2024-02-29' or '2024-02-29 13:45:00+01:00'",
            excerpt(text, 60)
        )
    })
}

/// Reads `1 day 2 hours`, or `1 02:03 day to minute`.
fn interval(text: &str) -> Option<Node> {
    const UNITS: [&str; 6] = ["year", "month", "day", "hour", "minute", "second"];
    let words: Vec<_> = text.split_whitespace().collect();
    let (sign, pairs): (i128, Vec<_>) = match words[..] {
        [ref values @ .., first, "to", last] => {
            let place = |name| UNITS.iter().position(|unit| *unit == name);
            let units = UNITS.get(place(first)?..=place(last)?)?;
            let sign = if values.first()?.starts_with('-') { -1 } else { 1 };
            let values: Vec<_> =
                values.iter().flat_map(|value| value.trim_start_matches('-').split(['-', ':'])).collect();
            (values.len() == units.len())
                .then(|| (sign, values.into_iter().zip(units.iter().copied()).collect()))?
        }
        _ => (1, words.chunks(2).map(|pair| Some((pair[0], *pair.get(1)?))).collect::<Option<_>>()?),
    };
    let (mut total, mut to) = (0_i128, Type::Null);
    for (count, name) in pairs {
        let name = name.strip_suffix('s').unwrap_or(name);
        let (unit, length) = Unit::named(name)?;
        let amount = if name == "second" {
            decimal::parse(count, 6)?
        } else {
            i128::from(count.parse::<i64>().ok()?) * i128::from(length)
        };
        total = total.checked_add(sign * amount)?;
        to = to.common(&Type::Interval(unit))?;
    }
    let total = to.range_check()(total.try_into().ok()?)?;
    (to != Type::Null).then(|| Node::constant(to, total))
}

pub fn data_type(text: &str) -> Result<Type, String> {
    let lower = text.to_ascii_lowercase();
    let words: Vec<_> = lower.split(['(', ',', ')', ' ']).filter(|word| !word.is_empty()).collect();
    Ok(match words[..] {
        ["boolean"] => Type::Boolean,
        ["tinyint" | "byte"] => Type::Integer(8),
        ["smallint" | "short"] => Type::Integer(16),
        ["int" | "integer"] => INT,
        ["bigint" | "long"] => BIGINT,
        ["float" | "real"] => Type::Float,
        ["double"] => Type::Double,
        ["string"] | ["varchar" | "char", _] => Type::String,
        ["binary"] => Type::Binary,
        ["date"] => Type::Date,
        ["timestamp" | "timestamp_ltz"] => Type::Timestamp,
        ["timestamp_ntz"] => Type::TimestampNtz,
        ["decimal" | "dec" | "numeric", ref sizes @ ..] if sizes.len() <= 2 => {
            let size = |at: usize, default| sizes.get(at).map_or(Ok(default), |size| size.parse());
            match (size(0, 10), size(1, 0)) {
                (Ok(precision @ 1..=MAX_PRECISION), Ok(scale @ 0..)) if scale <= precision => {
                    Type::Decimal(precision, scale)
                }
                _ => {
                    return Err(
                        "a DECIMAL has 1 to 38 digits, and no more places than digits, as in DECIMAL(10,2)"
                            .to_owned(),
                    );
                }
            }
        }
        _ => {
            return Err(format!(
                "cannot CAST to `{}`; use BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DECIMAL(p,s), STRING, \
                 BINARY, DATE, TIMESTAMP or TIMESTAMP_NTZ",
                excerpt(text, 60)
            ));
        }
    })
}
