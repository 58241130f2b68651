//! `+`, `-`, `*`, `/` and `%` on numbers. Times and intervals are passed on to [`time`].

use arrow_buffer::i256;

use super::cast::{cast, implicit, operands};
use super::decimal::{self, divide_wide, fit, shift, wide};
use super::node::{Built, Node, Refusal};
use super::time;
use super::types::{MAX_PRECISION, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

pub fn binary(operator: Operator, left: &Node, right: &Node) -> Built {
    if [left, right]
        .iter()
        .any(|node| node.data_type().is_time() || matches!(node.data_type(), Type::Interval(_)))
    {
        return match operator {
            Operator::Add => time::add(left, right).or_else(|_| time::add(right, left)),
            Operator::Subtract => time::subtract(left, right),
            Operator::Multiply => time::multiply(left, right).or_else(|_| time::multiply(right, left)),
            Operator::Divide => time::divide(left, right),
            Operator::Remainder => Err(Refusal::Types),
        };
    }
    let [left, right] = operands(left, right);
    let common = match left.data_type().common(right.data_type()).ok_or(Refusal::Types)? {
        Type::Decimal(..) if operator == Operator::Divide && *left.data_type() == Type::Null => Type::Double,
        Type::Decimal(precision, scale) => {
            let [left, right] = [left, right].map(|node| {
                let (precision, scale) = node.data_type().as_decimal().unwrap_or((precision, scale));
                cast(&node, &Type::Decimal(precision, scale))
            });
            return decimals(operator, &left?, &right?).ok_or(Refusal::Types);
        }
        Type::Null => Type::Double,
        common if !common.is_number() => return Err(Refusal::Types),
        common => common,
    };
    let (left, right) = (cast(&left, &common)?, cast(&right, &common)?);
    Ok(match common {
        Type::Integer(_) if operator != Operator::Divide => integers(operator, &left, &right, common),
        // A double has so many more bits that rounding twice gives the float that rounding once would.
        Type::Float if operator != Operator::Divide => cast(&doubles(operator, &left, &right), &common)?,
        _ => doubles(operator, &cast(&left, &Type::Double)?, &cast(&right, &Type::Double)?),
    })
}

fn integers(operator: Operator, left: &Node, right: &Node, to: Type) -> Node {
    let fit = to.range_check();
    match operator {
        Operator::Add => left.zip(right, to, move |a: i64, b| fit(a.checked_add(b)?)),
        Operator::Subtract => left.zip(right, to, move |a: i64, b| fit(a.checked_sub(b)?)),
        Operator::Multiply => left.zip(right, to, move |a: i64, b| fit(a.checked_mul(b)?)),
        _ => left.zip(right, to, |a: i64, b: i64| (b != 0).then(|| a.wrapping_rem(b))),
    }
}

fn doubles(operator: Operator, left: &Node, right: &Node) -> Node {
    left.zip(right, Type::Double, move |a: f64, b: f64| match operator {
        Operator::Add => Some(a + b),
        Operator::Subtract => Some(a - b),
        Operator::Multiply => Some(a * b),
        Operator::Divide => (b != 0.0).then(|| a / b),
        Operator::Remainder => (b != 0.0).then(|| libm::fmod(a, b)),
    })
}

fn decimals(operator: Operator, left: &Node, right: &Node) -> Option<Node> {
    let ((p1, s1), (p2, s2)) = (left.data_type().as_decimal()?, right.data_type().as_decimal()?);
    let (whole, exact) = match operator {
        Operator::Add | Operator::Subtract => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Operator::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Operator::Divide => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        Operator::Remainder => ((p1 - s1).min(p2 - s2), s1.max(s2)),
    };
    // Past 38 digits the fraction gives way, down to six places.
    let scale = exact.min((MAX_PRECISION - whole).max(6));
    let precision = (whole + scale).min(MAX_PRECISION);
    let (to, cannot_overflow) = (Type::Decimal(precision, scale), whole + exact <= MAX_PRECISION);
    let dropped = wide(1, exact - scale);
    // Rounds an exact result, which is worked out in 256 bits only if 128 do not hold it.
    let finish = move |narrow: Option<i128>, wide: &dyn Fn() -> Option<i256>| match narrow {
        Some(units) => fit(shift(units, scale - exact)?, precision),
        None => fit(divide_wide(wide()?, dropped?)?, precision),
    };
    Some(match operator {
        Operator::Multiply if cannot_overflow => left.zip(right, to, |a: i128, b| Some(a.wrapping_mul(b))),
        Operator::Multiply => left.zip(right, to, move |a: i128, b| {
            finish(a.checked_mul(b), &|| i256::from_i128(a).checked_mul(i256::from_i128(b)))
        }),
        Operator::Add | Operator::Subtract => {
            let sign = if operator == Operator::Add { 1 } else { -1 };
            let (up1, up2) = (decimal::power_of_ten(exact - s1)?, sign * decimal::power_of_ten(exact - s2)?);
            left.zip(right, to, move |a: i128, b: i128| {
                if cannot_overflow {
                    return Some(a.wrapping_mul(up1).wrapping_add(b.wrapping_mul(up2)));
                }
                let narrow = a.checked_mul(up1).zip(b.checked_mul(up2)).and_then(|(a, b)| a.checked_add(b));
                finish(narrow, &|| wide(a, exact - s1)?.checked_add(wide(b.checked_mul(sign)?, exact - s2)?))
            })
        }
        Operator::Divide => left.zip(right, to, move |a, b| {
            let quotient = match shift(a, scale - s1 + s2) {
                Some(a) => decimal::divide(a, b),
                None => divide_wide(wide(a, scale - s1 + s2)?, i256::from_i128(b)),
            };
            fit(quotient?, precision)
        }),
        Operator::Remainder => left.zip(right, to, move |a, b| {
            let narrow =
                shift(a, exact - s1).zip(shift(b, exact - s2)).and_then(|(a, b)| decimal::div_rem(a, b));
            finish(narrow.map(|(_, rest)| rest), &|| wide(a, exact - s1)?.checked_rem(wide(b, exact - s2)?))
        }),
    })
}

/// A number or an interval as it is, and a string or NULL as a double.
pub fn signed(node: &Node) -> Built {
    match node.data_type() {
        kept if kept.is_number() || matches!(kept, Type::Interval(_)) => Ok(node.retyped(kept.clone())),
        _ => implicit(node, &Type::Double),
    }
}

/// Unary minus, or `abs` if only negative values change.
pub fn negate(node: &Node, only_negative: bool) -> Built {
    let node = signed(node)?;
    let (to, fit) = (node.data_type().clone(), node.data_type().range_check());
    Ok(match to {
        Type::Float | Type::Double => {
            node.map(to, move |a: f64| Some(if only_negative { a.abs() } else { -a }))
        }
        Type::Decimal(..) => {
            node.map(to, move |a: i128| if only_negative { a.checked_abs() } else { a.checked_neg() })
        }
        _ => node.map(to, move |a: i64| fit(if only_negative { a.checked_abs() } else { a.checked_neg() }?)),
    })
}
