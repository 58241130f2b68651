//! Exact numbers as counts of their smallest unit. Rounding is half away from zero.

use arrow_buffer::i256;

const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

pub fn power_of_ten(exponent: i32) -> Option<i128> {
    POWERS_OF_TEN.get(exponent as usize).copied()
}

/// The units, if they have at most `precision` digits.
pub fn fit(units: i128, precision: i32) -> Option<i128> {
    (units.unsigned_abs() < power_of_ten(precision)?.unsigned_abs()).then_some(units)
}

/// The quotient and the remainder. Most values fit 64 bits, which divide several times faster.
pub fn div_rem(dividend: i128, divisor: i128) -> Option<(i128, i128)> {
    let quotient = match (i64::try_from(dividend), i64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor @ 1..)) => (dividend / divisor).into(),
        _ => dividend.checked_div(divisor)?,
    };
    Some((quotient, dividend - quotient * divisor))
}

pub fn divide(dividend: i128, divisor: i128) -> Option<i128> {
    let (quotient, rest) = div_rem(dividend, divisor)?;
    let away = rest.unsigned_abs() * 2 >= divisor.unsigned_abs();
    Some(quotient + i128::from(away) * if (dividend < 0) == (divisor < 0) { 1 } else { -1 })
}

/// Multiplies by ten to the power of `digits`, which may be negative.
pub fn shift(units: i128, digits: i32) -> Option<i128> {
    match power_of_ten(digits.saturating_abs()) {
        _ if digits == 0 => Some(units),
        Some(power) if digits > 0 => units.checked_mul(power),
        Some(power) => divide(units, power),
        None => (digits < 0 || units == 0).then_some(0),
    }
}

/// As [`shift`] to the left, for results between steps that outgrow 128 bits.
pub fn wide(units: i128, digits: i32) -> Option<i256> {
    i256::from_i128(units).checked_mul(i256::from_i128(10).checked_pow(digits.try_into().ok()?)?)
}

pub fn divide_wide(dividend: i256, divisor: i256) -> Option<i128> {
    let (quotient, rest) = dividend.checked_div_rem(divisor)?;
    let away = rest.wrapping_abs() >= divisor.wrapping_abs().wrapping_sub(rest.wrapping_abs());
    let sign = if dividend.is_negative() == divisor.is_negative() { 1 } else { -1 };
    quotient.to_i128()?.checked_add(i128::from(away) * sign)
}

/// Reads text such as `-1.5e3` as units of `scale`.
pub fn parse(text: &str, scale: i32) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let (digits, count) = (|| whole.bytes().chain(fraction.bytes()), (whole.len() + fraction.len()) as i64);
    if count == 0 || !digits().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(exponent.parse::<i32>().ok()?) + i64::from(scale);
    let Ok(taken) = usize::try_from(kept) else { return Some(0) };
    let units = digits()
        .take(taken)
        .try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    let units = units.checked_add(digits().nth(taken).is_some_and(|digit| digit >= b'5').into())?;
    let units = shift(units, (kept - count).clamp(0, 99) as i32)?;
    Some(if mantissa.starts_with('-') { -units } else { units })
}

/// Rounds the digits that a double is printed with, as Spark does: 1.005 is 1.01, though its bits are a little less.
pub fn from_double(value: f64, scale: i32) -> Option<i128> {
    if let Some(power) = exact_power(scale)
        && value.abs() * power < 1e14
    {
        // A midpoint of up to 15 digits is the printed form of the double nearest to it.
        let below = (value.abs() * power) as i64;
        let units = below + i64::from(value.abs() >= (below as f64 + 0.5) / power);
        return Some(if value < 0.0 { -units } else { units }.into());
    }
    parse(&format!("{value:e}"), scale)
}

/// The nearest double.
pub fn to_double(units: i128, scale: i32) -> Option<f64> {
    match exact_power(scale) {
        Some(power) if units.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => Some(units as i64 as f64 / power),
        _ => format!("{units}e{}", -scale).parse().ok(),
    }
}

/// The nearest float, which rounding by way of a double can miss.
pub fn to_float(units: i128, scale: i32) -> Option<f32> {
    match exact_power(scale) {
        Some(power) if scale <= 10 && units.unsigned_abs() < 1 << f32::MANTISSA_DIGITS => {
            Some(units as i32 as f32 / power as f32)
        }
        _ => format!("{units}e{}", -scale).parse().ok(),
    }
}

fn exact_power(exponent: i32) -> Option<f64> {
    Some(i64::try_from(power_of_ten(exponent)?).ok()? as f64)
}
