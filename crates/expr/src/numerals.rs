//! Numbers and booleans to and from text, as Spark spells them.

use std::fmt::{LowerExp, Write};
use std::str::FromStr;

use super::decimal;

/// Drops the spaces and control characters that a cast ignores.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ' || character == '\u{7f}')
}

/// Java's narrower rule, by which Spark reads fractions.
pub fn trim_fraction(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

pub fn parse_boolean(text: &str) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(trim(text)));
    let yes = among(["t", "true", "y", "yes", "1"]);
    (yes || among(["f", "false", "n", "no", "0"])).then_some(yes)
}

pub fn parse_float<F: FromStr>(text: &str) -> Option<F> {
    let text = trim_fraction(text);
    // With a sign, Java knows only the one spelling.
    if text.strip_prefix(['+', '-']).is_some_and(|word| word != "NaN" && word.eq_ignore_ascii_case("nan")) {
        return None;
    }
    let bare = text.strip_suffix(['d', 'D', 'f', 'F']);
    bare.filter(|bare| bare.ends_with(|last: char| last == '.' || last.is_ascii_digit()))
        .unwrap_or(text)
        .parse()
        .ok()
}

/// With zeros in front, up to `width` digits. Several times faster than `write!`.
pub fn write_digits(mut number: u64, width: usize, out: &mut String) {
    let mut digits = [b'0'; 38];
    let mut start = digits.len();
    while number > 0 {
        start -= 1;
        digits[start] += (number % 10) as u8;
        number /= 10;
    }
    for digit in &digits[start.min(digits.len().saturating_sub(width))..] {
        out.push(char::from(digit & 0x7f));
    }
}

pub fn write_integer(number: i64, width: usize, out: &mut String) {
    if number < 0 {
        out.push('-');
    }
    write_digits(number.unsigned_abs(), width, out);
}

pub fn write_decimal(units: i128, scale: i32, out: &mut String) -> Option<()> {
    if units < 0 {
        out.push('-');
    }
    let (whole, fraction) = decimal::div_rem(units.checked_abs()?, decimal::power_of_ten(scale)?)?;
    let digits = |number: i128, width: usize, out: &mut String| match u64::try_from(number) {
        Ok(number) => {
            write_digits(number, width, out);
            Some(())
        }
        Err(_) => write!(out, "{number:0width$}").ok(),
    };
    digits(whole, 1, out)?;
    if scale > 0 {
        out.push('.');
        digits(fraction, scale as usize, out)?;
    }
    Some(())
}

/// As Java does: the fewest digits that read back the same, with an exponent outside 0.001 to 10,000,000.
pub fn write_float<F: Into<f64> + Copy + LowerExp + std::fmt::Debug>(
    number: F,
    out: &mut String,
) -> Option<()> {
    let wide: f64 = number.into();
    if wide.is_infinite() {
        out.write_str(if wide < 0.0 { "-Infinity" } else { "Infinity" }).ok()
    } else if wide.is_nan() || wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        write!(out, "{number:?}").ok()
    } else {
        let shortest = format!("{number:e}");
        let text = if shortest.contains('.') { shortest } else { format!("{number:.1e}") };
        out.write_str(&text.replace('e', "E")).ok()
    }
}
