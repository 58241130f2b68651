//! Single values written as text, read exactly: for a schema's bounds and choices, and for replayed rows.

use arrow_array::types::Date32Type;
use arrow_cast::parse::{Parser, string_to_datetime};
use chrono::Utc;

use super::Bounds;

/// 0001-01-01 to 9999-12-31, the range of a Delta date, in days since the epoch.
pub const DAYS: Bounds<i64> = Bounds { min: -719_162, max: 2_932_896 };
pub const MICROS_PER_DAY: i64 = 86_400_000_000;
/// The same range in microseconds.
pub const MICROS: Bounds<i64> =
    Bounds { min: DAYS.min * MICROS_PER_DAY, max: (DAYS.max + 1) * MICROS_PER_DAY - 1 };

/// A number such as `-12.50` or `1e6`, in units of the `scale`th decimal place. `None` if that takes rounding.
pub fn scaled(text: &str, scale: u8) -> Option<i128> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    // Zeros are held back until a digit follows, so that trailing ones cannot overflow.
    let (mut units, mut zeros) = (0_i128, 0_u32);
    for digit in whole.bytes().chain(fraction.bytes()) {
        match digit {
            b'0' => zeros += u32::from(units != 0),
            b'1'..=b'9' => {
                let shift = 10_i128.checked_pow(std::mem::take(&mut zeros) + 1)?;
                units = units.checked_mul(shift)?.checked_add((digit - b'0').into())?;
            }
            _ => return None,
        }
    }
    if units == 0 {
        return Some(0);
    }
    let shift = i64::from(zeros) + i64::from(exponent) + i64::from(scale) - fraction.len() as i64;
    let units = units.checked_mul(10_i128.checked_pow(shift.try_into().ok()?)?)?;
    Some(if mantissa.starts_with('-') { -units } else { units })
}

/// A whole number, also when it is written `5.0` or `1e6`.
pub fn integer(text: &str) -> Option<i64> {
    text.parse().ok().or_else(|| scaled(text, 0)?.try_into().ok())
}

/// What a decimal of this precision holds, in units of its last place.
pub fn decimal_bounds(precision: u8) -> Bounds<i128> {
    let max = 10_i128.pow(precision.into()) - 1;
    Bounds { min: -max, max }
}

/// An ISO 8601 time in microseconds since the epoch. One without an offset is taken as UTC.
pub fn timestamp(text: &str) -> Option<i64> {
    // BigQuery's exports name the zone.
    string_to_datetime(&Utc, text.strip_suffix(" UTC").unwrap_or(text))
        .ok()
        .map(|time| time.timestamp_micros())
}

/// An ISO 8601 date in days since the epoch. Writers that have no dates add a time, which must be midnight.
pub fn date(text: &str) -> Option<i64> {
    let Some((day, time)) = text.split_once(['T', 't', ' ']) else {
        return Date32Type::parse(text).map(i64::from);
    };
    let mut clock = time.chars().take_while(|letter| !matches!(letter, '+' | '-'));
    let is_midnight = timestamp(text).is_some() && !clock.any(|letter| matches!(letter, '1'..='9'));
    date(day).filter(|_| is_midnight)
}

/// Base64 in either alphabet, with or without padding, as protobuf's JSON mapping takes it.
pub fn bytes(text: &str) -> Option<Vec<u8>> {
    let alphabets = [base64_simd::STANDARD_NO_PAD, base64_simd::URL_SAFE_NO_PAD];
    alphabets.iter().find_map(|alphabet| alphabet.decode_to_vec(text.trim_end_matches('=')).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_exactly_or_not_at_all() {
        assert_eq!(scaled("-12.50", 3), Some(-12_500));
        assert_eq!(scaled("1.5e2", 0), Some(150));
        assert_eq!(scaled("1500E-3", 1), Some(15));
        assert_eq!(scaled(".5", 1), Some(5));
        assert_eq!(scaled("0e-99", 0), Some(0));
        assert_eq!(scaled(&format!("1.{}", "0".repeat(60)), 2), Some(100));
        for inexact in ["1.234", "", "-", ".", "1e", "1e999", "1,5", "--1", "NaN", "1e-3", &"9".repeat(40)] {
            assert_eq!(scaled(inexact, 2), None, "{inexact}");
        }
    }
}
