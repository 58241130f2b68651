//! Arithmetic and functions of dates, timestamps and intervals, in UTC.

use arrow_buffer::i256;
use chrono::Datelike;

use super::calendar::{self, DAY, HOUR};
use super::cast::{cast, implicit, truncate, unify};
use super::decimal::{divide_wide, wide};
use super::node::{Built, Node, Refusal};
use super::patterns::Pattern;
use super::types::{BIGINT, INT, Type, Unit};

const UNITS: &str = "YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND";

pub fn add(time: &Node, amount: &Node) -> Built {
    advance(time, amount, 1)
}

pub fn subtract(left: &Node, right: &Node) -> Built {
    if !right.data_type().is_time() {
        return advance(left, right, -1);
    }
    let (sides, common) = unify(&[left.clone(), right.clone()])?;
    let (unit, length) = if common == Type::Date { (Unit::Day, DAY) } else { (Unit::Second, 1) };
    Ok(sides[0].zip(&sides[1], Type::Interval(unit), move |a: i64, b| a.checked_sub(b)?.checked_mul(length)))
}

/// Moves a time or an interval by `amount`, forwards for a `sign` of 1 and back for -1.
fn advance(time: &Node, amount: &Node, sign: i64) -> Built {
    let from = time.data_type();
    match (from, amount.data_type()) {
        (Type::Date, Type::Integer(..=32)) => Ok(add_steps(time, amount, sign)),
        (Type::Date, Type::Interval(Unit::Day)) => Ok(add_steps(time, &cast(amount, &BIGINT)?, sign)),
        (_, Type::Interval(unit)) if from.is_time() && unit.counts_months() => {
            Ok(add_months(time, amount, sign))
        }
        (_, Type::Interval(_)) if from.is_time() => Ok(add_steps(&timestamp(time)?, amount, sign)),
        (Type::Interval(_), Type::Interval(_)) => {
            let (sides, _) = unify(&[time.clone(), amount.clone()])?;
            Ok(add_steps(&sides[0], &sides[1], sign))
        }
        _ => Err(Refusal::Types),
    }
}

fn add_steps(time: &Node, count: &Node, length: i64) -> Node {
    let fit = time.data_type().range_check();
    time.zip(count, time.data_type().clone(), move |time: i64, count: i64| {
        fit((i128::from(time) + i128::from(count) * i128::from(length)).try_into().ok()?)
    })
}

fn add_months(time: &Node, count: &Node, months: i64) -> Node {
    let to = time.data_type().clone();
    if to == Type::Date {
        return time
            .zip(count, to, move |days, count: i64| calendar::add_months(days, count.checked_mul(months)?));
    }
    time.zip(count, to, move |micros: i64, count: i64| {
        let days = calendar::add_months(micros.div_euclid(DAY), count.checked_mul(months)?)?;
        calendar::join(days, micros.rem_euclid(DAY))
    })
}

pub fn multiply(interval: &Node, factor: &Node) -> Built {
    scale(interval, factor, false)
}

pub fn divide(interval: &Node, divisor: &Node) -> Built {
    scale(interval, divisor, true)
}

/// The result is rounded to a month or a microsecond.
fn scale(interval: &Node, by: &Node, divides: bool) -> Built {
    let Type::Interval(unit) = interval.data_type() else { return Err(Refusal::Types) };
    let to = Type::Interval(if unit.counts_months() { Unit::Month } else { Unit::Second });
    let fit = to.range_check();
    Ok(match by.data_type().as_decimal() {
        _ if !divides && matches!(by.data_type(), Type::Integer(_)) => {
            interval.zip(by, to, move |length: i64, by| fit(length.checked_mul(by)?))
        }
        Some((precision, scale)) => {
            let one = wide(1, scale).ok_or(Refusal::Types)?;
            interval.zip(&cast(by, &Type::Decimal(precision, scale))?, to, move |length: i64, by: i128| {
                let (above, below) =
                    if divides { (one, i256::from_i128(by)) } else { (i256::from_i128(by), one) };
                fit(divide_wide(above.checked_mul(length.into())?, below)?.try_into().ok()?)
            })
        }
        None => interval.zip(&implicit(by, &Type::Double)?, to, move |length: i64, by: f64| {
            fit(truncate(libm::round(if divides { length as f64 / by } else { length as f64 * by }))?)
        }),
    })
}

/// A timestamp of either kind as it is, and anything else as one with a zone.
fn timestamp(node: &Node) -> Built {
    if *node.data_type() == Type::TimestampNtz { Ok(node.clone()) } else { implicit(node, &Type::Timestamp) }
}

/// Takes a unit, a count and a time.
pub fn timestamp_add(arguments: &[Node]) -> Built {
    let name = arguments[0].as_text().unwrap_or_default().to_ascii_lowercase();
    let unit = Unit::named(if name == "dayofyear" { "day" } else { &name });
    let (unit, length) = unit.ok_or_else(|| format!("the unit to add must be {UNITS}"))?;
    let (count, time) = (implicit(&arguments[1], &BIGINT)?, timestamp(&arguments[2])?);
    Ok(if unit.counts_months() {
        add_months(&time, &count, length)
    } else {
        add_steps(&time, &count, length)
    })
}

/// With two arguments it adds days to a date.
pub fn date_add(arguments: &[Node]) -> Built {
    match arguments {
        [date, days] => match days.data_type() {
            Type::Integer(..=32) | Type::String | Type::Null => {
                add(&implicit(date, &Type::Date)?, &cast(days, &INT)?)
            }
            _ => Err(Refusal::Types),
        },
        _ => timestamp_add(arguments),
    }
}

pub fn date_trunc(unit: &Node, time: &Node) -> Built {
    let name = unit.as_text().unwrap_or_default().to_ascii_lowercase();
    let unit = Unit::named(match name.as_str() {
        "yyyy" | "yy" => "year",
        "mon" | "mm" => "month",
        "dd" => "day",
        other => other,
    });
    let (unit, length) = unit.ok_or_else(|| format!("the unit of date_trunc must be {UNITS}, in quotes"))?;
    let time = implicit(time, &Type::Timestamp)?;
    if unit.counts_months() {
        return Ok(time.map(Type::Timestamp, move |micros: i64| {
            let (year, date) = calendar::date(micros.div_euclid(DAY))?;
            calendar::days(year, i64::from(date.month0()) / length * length + 1, 1)?.checked_mul(DAY)
        }));
    }
    // Weeks begin on Monday, three days before 1970 did.
    let lead = 3 * DAY % length;
    Ok(time.map(Type::Timestamp, move |micros: i64| {
        micros.checked_sub((micros.rem_euclid(length) + lead) % length)
    }))
}

fn pattern(node: &Node) -> Result<Pattern, String> {
    Pattern::new(node.as_text().ok_or("the pattern must be a constant string, such as 'yyyy-MM-dd'")?)
}

pub fn to_date(arguments: &[Node]) -> Built {
    match arguments {
        [text, format] if !text.data_type().is_time() => {
            let pattern = pattern(format)?.for_reading()?;
            Ok(implicit(text, &Type::String)?.read(Type::Date, move |text| pattern.read_date(text)))
        }
        _ => implicit(&arguments[0], &Type::Date)
            .or_else(|_| implicit(&implicit(&arguments[0], &Type::String)?, &Type::Date)),
    }
}

pub fn date_format(time: &Node, format: &Node) -> Built {
    let pattern = pattern(format)?;
    Ok(timestamp(time)?.write(move |micros, out| pattern.write(micros, out)))
}

pub fn hour(time: &Node) -> Built {
    Ok(timestamp(time)?.map(INT, |micros: i64| Some(micros.rem_euclid(DAY) / HOUR)))
}

/// Counts from 1 on Sunday.
pub fn day_of_week(date: &Node) -> Built {
    Ok(implicit(date, &Type::Date)?.map(INT, |days| Some((calendar::weekday(days) + 1) % 7 + 1)))
}

/// Counts units of `length` microseconds since 1970.
pub fn since_epoch(time: &Node, length: i64) -> Built {
    Ok(timestamp(time)?.map(BIGINT, move |micros: i64| Some(micros.div_euclid(length))))
}
