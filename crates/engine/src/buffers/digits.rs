//! Numbers as text, eight digits at a time in one 64-bit word.

use super::writer::ByteWriter;

/// The length of `i64::MIN`.
pub const MAX_INTEGER_BYTES: usize = 20;
/// No finite float is written longer.
pub const MAX_FLOAT_BYTES: usize = 25;

const GROUP: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The four digits of each number below 10,000, the first in the lowest byte.
static FOUR_DIGITS: [u32; 10_000] = {
    let mut table = [0; 10_000];
    let mut number = 1;
    while number < 10_000 {
        table[number] = table[number / 10] >> 8 | (number as u32 % 10) << 24;
        number += 1;
    }
    table
};

/// The texts `0.` to `999.`, which most floats start with, and their lengths.
static SMALL_WHOLES: [([u8; 4], u8); 1_000] = {
    let mut table = [([0; 4], 0); 1_000];
    let mut number = 0;
    while number < 1_000 {
        let skipped = (number < 10) as u8 + (number < 100) as u8;
        let text = FOUR_DIGITS[number] >> 8 | u32::from_le_bytes(*b"000.");
        table[number] = ((text >> (8 * skipped)).to_le_bytes(), 4 - skipped);
        number += 1;
    }
    table
};

/// The eight digits of a number below 10^8, the first in the lowest byte.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let four = |number: u32| u64::from(FOUR_DIGITS[number as usize]);
    four(number as u32 / 10_000) | four(number as u32 % 10_000) << 32
}

pub trait Float: zmij::Float + Copy + PartialEq + Into<f64> {
    fn nearest(value: f64) -> Self;
    /// Two powers of ten whose product is 10^8. The first has as many zeros as the type has exact decimal
    /// places at this magnitude.
    fn scales(self) -> [f64; 2];
}

/// [`Float::scales`] for each value of an `f32`'s exponent bits.
static F32_SCALES: [[f64; 2]; 256] = {
    let mut table = [[1.0, 1e8]; 256];
    let mut exponent = 0;
    // The exponent is stored with 127 added, and from 23 on there is no fraction.
    while exponent < 127 + 23 {
        // 1233 / 4096 is log10(2).
        let places = ((127 + 23 - exponent as u32) * 1233) >> 12;
        let scale = if places < 8 { 10u64.pow(places) } else { GROUP };
        table[exponent] = [scale as f64, (GROUP / scale) as f64];
        exponent += 1;
    }
    table
};

impl Float for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }

    fn scales(self) -> [f64; 2] {
        F32_SCALES[usize::from((self.to_bits() >> 23) as u8)]
    }
}

impl Float for f64 {
    fn nearest(value: f64) -> Self {
        value
    }

    fn scales(self) -> [f64; 2] {
        [1e8, 1.0]
    }
}

impl ByteWriter<'_> {
    #[inline(always)]
    pub fn put_sign(&mut self, negative: bool) {
        self.put_first(b"-", usize::from(negative));
    }

    #[inline(always)]
    pub fn put_integer(&mut self, number: i64) {
        self.put_sign(number < 0);
        self.put_digits(number.unsigned_abs(), 1);
    }

    /// Writes a number, padded with zeros to `width` digits.
    #[inline(always)]
    pub fn put_digits(&mut self, number: u64, width: usize) {
        if number < GROUP && width <= 8 {
            return self.put_group(number, width);
        }
        if number < GROUP * GROUP && width <= 16 {
            self.put_group(number / GROUP, width.saturating_sub(8));
        } else {
            if width > 24 {
                self.advance(width - 24).fill(b'0');
            }
            self.put_group(number / (GROUP * GROUP), width.saturating_sub(16));
            self.put_group(number / GROUP % GROUP, 8);
        }
        self.put_group(number % GROUP, 8);
    }

    /// Writes a decimal, given in units of its last place, with all the places of its scale.
    #[inline(always)]
    pub fn put_decimal(&mut self, units: i128, scale: usize) {
        self.put_sign(units < 0);
        match u64::try_from(units.unsigned_abs()) {
            Ok(magnitude) if scale <= 8 => {
                self.put_digits(magnitude, scale + 1);
                if scale > 0 {
                    // Writing the last digits again, after the point, spares a division by a variable.
                    let fraction = (eight_digits(magnitude % GROUP) | ZEROS) >> (64 - 8 * scale);
                    self.end -= scale;
                    self.put_byte(b'.');
                    self.put_first(&fraction.to_le_bytes(), scale);
                }
            }
            _ => self.put_long_decimal(units.unsigned_abs(), scale),
        }
    }

    #[inline(always)]
    fn put_long_decimal(&mut self, magnitude: u128, scale: usize) {
        const SPLIT: u128 = 10u128.pow(19);
        if let Ok(magnitude) = u64::try_from(magnitude) {
            self.put_digits(magnitude, scale + 1);
        } else {
            self.put_digits((magnitude / SPLIT) as u64, scale.saturating_sub(18));
            self.put_digits((magnitude % SPLIT) as u64, 19);
        }
        if scale > 0 {
            self.insert::<38>(b'.', scale);
        }
    }

    #[inline(always)]
    fn put_group(&mut self, number: u64, width: usize) {
        let digits = eight_digits(number);
        let skipped = (digits | 1 << (64 - 8 * width.clamp(1, 8))).trailing_zeros() as usize / 8;
        self.put_first(&((digits | ZEROS) >> (8 * skipped)).to_le_bytes(), 8 - skipped);
    }

    /// Writes the first `length` of a number's eight lower-case hexadecimal digits.
    #[inline(always)]
    pub fn put_hex(&mut self, number: u32, length: usize) {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        let halves = (u64::from(number) | u64::from(number) << 16) & 0x0000_ffff_0000_ffff;
        let bytes = (halves | halves << 8) & 0x00ff_00ff_00ff_00ff;
        let nibbles = (bytes | bytes << 4) & (0x0f * ONES);
        let letters = ((nibbles + 6 * ONES) >> 4) & ONES;
        self.put_first(&(nibbles + ZEROS + letters * u64::from(b'a' - b'0' - 10)).to_be_bytes(), length);
    }

    /// Writes the shortest text that reads back as `number`, given its [`short_form`]. JSON has no NaN or
    /// infinities, so they become the strings of protobuf's JSON mapping.
    #[inline(always)]
    pub fn put_float<F: Float>(&mut self, number: F, units: u64) {
        let wide: f64 = number.into();
        if units != NOT_SHORT {
            let digits = eight_digits(units % GROUP);
            self.put_sign(wide.is_sign_negative());
            match SMALL_WHOLES.get((units / GROUP) as usize) {
                Some((text, length)) => self.put_first(text, usize::from(*length)),
                None => {
                    self.put_group(units / GROUP, 1);
                    self.put_byte(b'.');
                }
            }
            self.put_first(&(digits | ZEROS).to_le_bytes(), 8 - (digits | 1).leading_zeros() as usize / 8);
        } else if wide.is_finite() {
            self.put(zmij::Buffer::new().format_finite(number).as_bytes());
        } else if wide.is_nan() {
            self.put(br#""NaN""#);
        } else {
            self.put(if wide < 0.0 { br#""-Infinity""# } else { br#""Infinity""# });
        }
    }
}

/// The double that the text of `number` reads as: 0.1, and not 0.10000000149011612.
#[inline(always)]
pub fn as_written(number: f32) -> f64 {
    match short_form(number) {
        NOT_SHORT => zmij::Buffer::new().format(number).parse().unwrap_or(number.into()),
        units => (units as f64 / 1e8).copysign(number.into()),
    }
}

const NOT_SHORT: u64 = u64::MAX;

/// A float's magnitude times 10^8 if that is a whole number, or else `NOT_SHORT`. It is for most measurements
/// and prices, and an integer is written much faster than a float. This has no branch, so it is quickest for
/// a whole column at once.
#[inline(always)]
pub fn short_form<F: Float>(number: F) -> u64 {
    // Adding this rounds off a float's fraction, and leaves the whole number in its low bits.
    const WHOLE: f64 = (1u64 << 52) as f64;
    let magnitude = number.into().abs();
    let [precision, rest] = number.scales();
    let units = (magnitude * precision + WHOLE - WHOLE) * rest;
    let is_exact = (magnitude < f64::from(1 << 23)) & (F::nearest(units / 1e8) == F::nearest(magnitude));
    if is_exact { (units + WHOLE).to_bits().wrapping_sub(WHOLE.to_bits()) } else { NOT_SHORT }
}

#[cfg(test)]
mod tests {
    use arrow_array::types::{Decimal128Type, DecimalType};
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn text(write: impl Fn(&mut ByteWriter)) -> String {
        String::from_utf8(ByteWriter::written(64, write)).unwrap()
    }

    #[test]
    fn integers_and_decimals_of_every_length_are_written_as_libraries_do() {
        let mut random = StdRng::seed_from_u64(1);
        let edges = (0..38).flat_map(|power| [10u128.pow(power) - 1, 10u128.pow(power)]);
        for number in edges.chain((0..20_000).map(|_| random.random::<u128>() >> random.random_range(2..128)))
        {
            let width = (number % 41) as usize;
            assert_eq!(
                text(|out| out.put_digits(number as u64, width)),
                format!("{:0width$}", number as u64)
            );
            for (units, scale) in [(number as i128, width.min(38)), (-(number as i128), width % 10)] {
                let expected = Decimal128Type::format_decimal(units, 38, scale as i8);
                assert_eq!(text(|out| out.put_decimal(units, scale)), expected);
            }
            assert_eq!(text(|out| out.put_integer(number as i64)), (number as i64).to_string());
            assert_eq!(text(|out| out.put_hex(number as u32, 8)), format!("{:08x}", number as u32));
        }
        assert_eq!(text(|out| out.put_integer(i64::MIN)).len(), MAX_INTEGER_BYTES);
    }

    #[test]
    fn floats_read_back_exactly_and_have_no_digit_to_spare() {
        fn check<F: Float + std::str::FromStr<Err: std::fmt::Debug> + std::fmt::Debug>(number: F) {
            let digits =
                |text: &str| text.split('e').next().unwrap().replace(['-', '.'], "").trim_matches('0').len();
            let text = text(|out| out.put_float(number, short_form(number)));
            assert_eq!(text.parse::<F>().unwrap().into().to_bits(), number.into().to_bits(), "{text}");
            assert!(
                digits(&text) <= digits(&format!("{number:?}")) && text.len() <= MAX_FLOAT_BYTES,
                "{text}"
            );
        }
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..30_000 {
            let units = random.random::<i64>() >> random.random_range(0..64);
            let short = units as f64 / 10f64.powi(random.random_range(0..12));
            for number in [short, -short, short.next_up(), f64::from_bits(random.random())] {
                number.is_finite().then(|| check(number));
                let narrow = number as f32;
                if narrow.is_finite() {
                    check(narrow);
                    let read: f64 = text(|out| out.put_float(narrow, short_form(narrow))).parse().unwrap();
                    assert_eq!(as_written(narrow).to_bits(), read.to_bits());
                }
            }
        }
    }
}
