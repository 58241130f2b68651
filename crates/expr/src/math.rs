//! Rounding, and functions of doubles. They come from `libm`, so that every platform makes the same rows.

use super::arithmetic::signed;
use super::cast::{cast, implicit};
use super::decimal::{self, fit, shift};
use super::node::{Built, Node, Refusal};
use super::types::{BIGINT, INT, MAX_PRECISION, Type};

pub fn of_double(node: &Node, function: fn(f64) -> f64) -> Built {
    Ok(implicit(node, &Type::Double)?.map(Type::Double, move |value| Some(function(value))))
}

pub fn ln(node: &Node) -> Built {
    let logarithm = |value: f64| if value <= 0.0 { None } else { Some(libm::log(value)) };
    Ok(implicit(node, &Type::Double)?.map(Type::Double, logarithm))
}

pub fn pow(base: &Node, exponent: &Node) -> Built {
    let (base, exponent) = (implicit(base, &Type::Double)?, implicit(exponent, &Type::Double)?);
    Ok(base.zip(&exponent, Type::Double, |base: f64, exponent: f64| {
        // Here Java departs from C, which gives 1.
        Some(if base.abs() == 1.0 && !exponent.is_finite() { f64::NAN } else { libm::pow(base, exponent) })
    }))
}

fn places(arguments: &[Node]) -> Result<i32, Refusal> {
    let Some(node) = arguments.get(1) else { return Ok(0) };
    let places = implicit(node, &INT)?.as_value::<i64>();
    let places =
        places.ok_or_else(|| "the number of places to round to must be a constant, such as 2".to_owned())?;
    // No double has a digit further out.
    Ok(places.clamp(-400, 400) as i32)
}

pub fn round(arguments: &[Node]) -> Built {
    let (node, places) = (signed(&arguments[0])?, places(arguments)?);
    let to = node.data_type().clone();
    Ok(match to {
        Type::Integer(_) if places >= 0 => node,
        Type::Integer(_) => {
            let fit = to.range_check();
            node.map(to, move |value: i64| {
                fit(shift(shift(value.into(), places)?, -places)?.try_into().ok()?)
            })
        }
        Type::Decimal(precision, scale) => {
            round_decimal(&node, precision, scale, places, |units, digits| shift(units, -digits))
        }
        Type::Float | Type::Double => {
            let rounded =
                node.map(Type::Double, move |value: f64| match decimal::from_double(value, places) {
                    Some(units) => decimal::to_double(units, places),
                    // It has no digit at that place, or is not finite.
                    None => Some(value),
                });
            cast(&rounded, &to)?
        }
        _ => return Err(Refusal::Types),
    })
}

/// `ceil` for a `direction` of 1, and `floor` for -1.
pub fn round_towards(arguments: &[Node], direction: i128) -> Built {
    let (node, places) = (signed(&arguments[0])?, places(arguments)?);
    let (precision, scale) = match (node.data_type(), arguments.len()) {
        (Type::Integer(_), 1) => return Ok(node.retyped(BIGINT)),
        (Type::Decimal(_, 0), 1) => return Ok(node),
        (Type::Float | Type::Double, 1) => {
            let whole = if direction > 0 { libm::ceil } else { libm::floor };
            // NaN gives 0, as in Spark.
            let overflows = |value: f64| value >= i64::MAX as f64 || value < i64::MIN as f64;
            return Ok(node.map(BIGINT, move |value| (!overflows(value)).then(|| whole(value) as i64)));
        }
        (Type::Float, _) => (14, 7),
        (Type::Double, _) if *arguments[0].data_type() == Type::Double => (30, 15),
        (Type::Double, _) => (38, 18),
        (other, _) => other.as_decimal().ok_or(Refusal::Types)?,
    };
    let node = cast(&arguments[0], &Type::Decimal(precision, scale))?;
    Ok(round_decimal(&node, precision, scale, places, move |units, digits| {
        let (kept, rest) =
            decimal::power_of_ten(digits).map_or(Some((0, units)), |power| decimal::div_rem(units, power))?;
        Some(if rest.signum() == direction { kept + direction } else { kept })
    }))
}

/// `drop_digits` removes so many digits from the end of a number, in its own way of rounding.
fn round_decimal(
    node: &Node,
    precision: i32,
    scale: i32,
    places: i32,
    drop_digits: impl Fn(i128, i32) -> Option<i128> + Send + Sync + 'static,
) -> Node {
    let (places, new_scale) = (places.min(scale), places.clamp(0, scale));
    let precision = ((precision - scale).max(-places) + 1 + new_scale).min(MAX_PRECISION);
    node.map(Type::Decimal(precision, new_scale), move |units| {
        fit(shift(drop_digits(units, scale - places)?, new_scale - places)?, precision)
    })
}
