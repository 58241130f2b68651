//! The narrowest type that holds some numbers exactly.

use zerobus_feeder_base::literal;
use zerobus_feeder_schema::{Bounds, DataType};

const MAX_DIGITS: u32 = 38;

pub struct Number {
    pub range: Bounds<f64>,
    /// The type that a file declares for all of them.
    declared: Option<DataType>,
    /// The most digits before the point, and after it.
    whole_digits: u32,
    scale: u32,
    fits_long: bool,
    fits_double: bool,
}

impl Number {
    /// `None` for what JSON would not take as a number, such as `01067` or `+49`, which are codes.
    pub fn parse(text: &str) -> Option<Number> {
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?.into()),
            None => (text, 0_i64),
        };
        let unsigned = mantissa.strip_prefix('-').unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(whole) || !is_digits(fraction) || (whole.len() > 1 && whole.starts_with('0')) {
            return None;
        }
        let value = text.parse::<f64>().ok()?;
        let digits = |count: i64| count.clamp(0, u32::MAX.into()) as u32;
        Some(Number {
            range: Bounds { min: value, max: value },
            declared: None,
            whole_digits: digits(whole.trim_start_matches('0').len() as i64 + exponent),
            scale: digits(fraction.trim_end_matches('0').len() as i64 - exponent),
            fits_long: text.parse::<i64>().is_ok(),
            fits_double: literal::is_kept_by_double(text, value),
        })
    }

    pub fn declared(data_type: DataType) -> Number {
        let (whole_digits, scale) = match data_type {
            DataType::Decimal { precision, scale } => ((precision - scale).into(), scale.into()),
            DataType::Float | DataType::Double => (u32::MAX, 0),
            _ => (19, 0),
        };
        Number {
            range: Bounds { min: 0.0, max: 0.0 },
            whole_digits,
            scale,
            fits_long: data_type.integer_bounds().is_some(),
            fits_double: !matches!(data_type, DataType::Decimal { .. }),
            declared: Some(data_type),
        }
    }

    pub fn and(self, other: Number) -> Number {
        Number {
            range: Bounds {
                min: self.range.min.min(other.range.min),
                max: self.range.max.max(other.range.max),
            },
            declared: self.declared.filter(|declared| other.declared.as_ref() == Some(declared)),
            whole_digits: self.whole_digits.max(other.whole_digits),
            scale: self.scale.max(other.scale),
            fits_long: self.fits_long && other.fits_long,
            fits_double: self.fits_double && other.fits_double,
        }
    }

    pub fn data_type(&self) -> Option<DataType> {
        let fits_decimal = self.whole_digits.saturating_add(self.scale) <= MAX_DIGITS;
        match self {
            Number { declared: Some(declared), .. } => Some(declared.clone()),
            Number { fits_long: true, .. } => Some(DataType::Long),
            Number { fits_double: true, .. } => Some(DataType::Double),
            _ => fits_decimal
                .then_some(DataType::Decimal { precision: MAX_DIGITS as u8, scale: self.scale as u8 }),
        }
    }
}
