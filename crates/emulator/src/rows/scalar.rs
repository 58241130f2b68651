//! The check of one value against its column's type.

use base64_simd::STANDARD as BASE64;
use serde::de::IgnoredAny;
use serde_json::Value;
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_schema::{Column, DataType};

use super::Checked;

#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

pub fn check(scalar: Scalar, column: &Column, keep: bool) -> Checked {
    fit(scalar, &column.data_type, keep)
        .map(Some)
        .map_err(|reason| format!("field '{}': {reason}", column.name))
}

fn fit(scalar: Scalar, data_type: &DataType, keep: bool) -> Result<Value, String> {
    let kept = |value: &dyn Fn() -> Value| Ok(if keep { value() } else { Value::Null });
    match (data_type, scalar) {
        (DataType::Boolean, Scalar::Boolean(flag)) => Ok(flag.into()),
        (DataType::Byte, _) => integer::<i8>(scalar),
        (DataType::Short, _) => integer::<i16>(scalar),
        (DataType::Int | DataType::Date, _) => integer::<i32>(scalar),
        (DataType::Long | DataType::Timestamp | DataType::TimestampNtz, _) => integer::<i64>(scalar),
        (DataType::Float | DataType::Double, Scalar::Integer(number)) => {
            fit(Scalar::Float(number as f64), data_type, keep)
        }
        (DataType::Double, Scalar::Float(number)) => Ok(number.into()),
        (DataType::Float, Scalar::Float(number)) => {
            if number.is_finite() && !(number as f32).is_finite() {
                return Err(format!("{number:e} is out of range"));
            }
            // Through text, so that 0.1 is not recorded as 0.10000000149011612.
            kept(&|| (number as f32).to_string().parse::<f64>().ok().into())
        }
        (DataType::String(width), Scalar::Text(text)) => match width.limit() {
            Some(limit) if text.chars().count() > limit => Err(format!("longer than {limit} characters")),
            _ => kept(&|| text.into()),
        },
        (DataType::Binary, Scalar::Bytes(bytes)) => kept(&|| BASE64.encode_to_string(bytes).into()),
        (DataType::Binary, Scalar::Text(text)) => {
            BASE64.check(text.as_bytes()).map_err(|_| "invalid base64")?;
            kept(&|| text.into())
        }
        (&DataType::Decimal { precision, scale }, Scalar::Text(text)) => {
            let (sign, whole, fraction) = decimal(text, precision.into(), scale.into())
                .ok_or_else(|| format!("'{}' is not a DECIMAL({precision},{scale})", excerpt(text, 50)))?;
            let (point, scale) = (if scale == 0 { "" } else { "." }, usize::from(scale));
            kept(&|| format!("{sign}{whole:0>1}{point}{fraction:0<scale$}").into())
        }
        (DataType::Variant(_), Scalar::Text(text)) => {
            let parsed = match keep {
                true => serde_json::from_str(text).map(variant),
                false => serde_json::from_str(text).map(|IgnoredAny| Value::Null),
            };
            parsed.map_err(|error| format!("invalid JSON in a VARIANT ({error})"))
        }
        _ => Err(format!("invalid type: {}, expected {}", scalar.kind(), expected(data_type))),
    }
}

/// A VARIANT as JSON text, with its keys in the order that the binary encoding gives them.
pub fn variant(mut value: Value) -> Value {
    value.sort_all_objects();
    value.to_string().into()
}

pub fn expected(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Boolean => "a boolean",
        DataType::String(_) | DataType::Binary | DataType::Decimal { .. } | DataType::Variant(_) => {
            "a string"
        }
        DataType::Array(_) => "a sequence",
        DataType::Struct(_) | DataType::Map { .. } => "a map",
        _ => "a number",
    }
}

fn integer<Width: TryFrom<i64>>(scalar: Scalar) -> Result<Value, String> {
    let number = match scalar {
        Scalar::Integer(number) => number,
        Scalar::Text(digits) => digits.parse::<i64>().map_err(|error| error.to_string())?,
        _ => return Err(format!("invalid type: {}, expected an integer", scalar.kind())),
    };
    Width::try_from(number).map(|_| number.into()).map_err(|_| format!("{number} is out of range"))
}

/// Splits a decimal into its sign, whole digits and fraction digits; `None` if it does not fit the type.
fn decimal(text: &str, precision: usize, scale: usize) -> Option<(&str, &str, &str)> {
    let (sign, digits) = text.split_at(usize::from(text.starts_with('-')));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
    let numeric = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let well_formed = numeric(whole) && numeric(fraction);
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    (well_formed && whole.len() + scale <= precision && fraction.len() <= scale)
        .then_some((sign, whole, fraction))
}

impl Scalar<'_> {
    fn kind(self) -> &'static str {
        match self {
            Scalar::Boolean(_) => "boolean",
            Scalar::Integer(_) => "integer",
            Scalar::Float(_) => "floating point",
            Scalar::Text(_) => "string",
            Scalar::Bytes(_) => "bytes",
        }
    }
}
