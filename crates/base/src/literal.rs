//! Single values written as text, read exactly: for a schema's bounds and choices, and for replayed rows.

use arrow_array::types::Date32Type;
use arrow_cast::parse::{Parser, string_to_datetime};
use chrono::{DateTime, NaiveDate, Utc};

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

/// A number's digits from the first that is not 0.
pub fn significant_digits(number: &str) -> impl Iterator<Item = u8> {
    let mantissa = number.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
    mantissa.filter(u8::is_ascii_digit).skip_while(|digit| *digit == b'0')
}

/// Whether `double`, which was read from `text`, is written with the same digits again.
pub fn is_kept_by_double(text: &str, double: f64) -> bool {
    let digits = |number| String::from_iter(significant_digits(number).map(char::from));
    let mut buffer = zmij::Buffer::new();
    double.is_finite()
        && digits(text).trim_end_matches('0') == digits(buffer.format_finite(double)).trim_end_matches('0')
}

/// What a decimal of this precision holds, in units of its last place.
pub fn decimal_bounds(precision: u8) -> Bounds<i128> {
    let max = 10_i128.pow(precision.into()) - 1;
    Bounds { min: -max, max }
}

/// An ISO 8601 time in microseconds since the epoch. One without an offset is taken as UTC.
pub fn timestamp(text: &str) -> Option<i64> {
    // BigQuery's exports name the zone.
    let text = text.strip_suffix(" UTC").unwrap_or(text);
    // Each reads more forms than the one before it, and is several times slower.
    plain_timestamp(text.as_bytes())
        .or_else(|| Some(DateTime::parse_from_rfc3339(text).ok()?.timestamp_micros()))
        .or_else(|| Some(string_to_datetime(&Utc, text).ok()?.timestamp_micros()))
}

/// The commonest forms: `2026-01-31T12:00:00.5Z` and shorter.
fn plain_timestamp(text: &[u8]) -> Option<i64> {
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0, |number, digit| {
            digit.is_ascii_digit().then(|| number * 10 + u32::from(digit - b'0'))
        })
    };
    let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2, ref rest @ ..] = text else { return None };
    let day = NaiveDate::from_ymd_opt(
        number(&[y1, y2, y3, y4])?.cast_signed(),
        number(&[m1, m2])?,
        number(&[d1, d2])?,
    )?;
    let time = match *rest {
        [] => day.and_hms_opt(0, 0, 0),
        [b'T' | b' ', h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] => {
            let fraction = match rest {
                [fraction @ .., b'Z'] | [fraction @ .., b'+', b'0', b'0'] => fraction,
                _ => rest.strip_suffix(b"+00:00").unwrap_or(rest),
            };
            let micros = match fraction {
                [] => 0,
                [b'.', digits @ ..] if (1..=6).contains(&digits.len()) => {
                    number(digits)? * 10_u32.pow(6 - digits.len() as u32)
                }
                _ => return None,
            };
            day.and_hms_micro_opt(number(&[h1, h2])?, number(&[m1, m2])?, number(&[s1, s2])?, micros)
        }
        _ => None,
    };
    Some(time?.and_utc().timestamp_micros())
}

/// An ISO 8601 date in days since the epoch. Writers that have no dates add a time, which must be midnight.
pub fn date(text: &str) -> Option<i64> {
    if let Some(micros) = plain_timestamp(text.as_bytes()) {
        return (micros % MICROS_PER_DAY == 0).then_some(micros / MICROS_PER_DAY);
    }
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
    fn the_quick_readers_of_times_agree_with_the_full_one() {
        let times =
            ["2024-02-29T23:59:59", "2026-02-29T00:00:00", "1969-12-31 23:59:59", "2016-12-31t23:59:60"];
        let fractions = ["", ".", ".5", ".123456", ".1234567", ".999999999", ".1234567891"];
        let zones =
            ["", "Z", "z", "+00", "+00:00", "-00:00", "+02", "+0530", "-08:00", " +01:00", "+24:00", "+0"];
        for time in times {
            for fraction in fractions {
                for text in zones.map(|zone| format!("{time}{fraction}{zone}")) {
                    let full = string_to_datetime(&Utc, &text).ok().map(|time| time.timestamp_micros());
                    assert_eq!(timestamp(&text), full, "{text}");
                }
            }
        }
        assert_eq!(timestamp("1970-01-01 02:00:00.000001999+02:00"), Some(1));
    }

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
