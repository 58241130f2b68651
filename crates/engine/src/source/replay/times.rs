//! Reads dates and times, and refuses the counts that would land in 1970 by mistake.

use chrono::NaiveDate;
use zerobus_feeder_base::literal;
use zerobus_feeder_schema::TimeUnit;

use super::spelling::Spelling;

/// The end of April 1970. A large count that ends before it is of a coarser unit than it was taken for.
const EARLY_MICROS: u64 = 10_000_000_000_000;

pub fn days(text: &str, unit: Option<TimeUnit>, spelling: Spelling) -> Option<i64> {
    let Some(count) = count(text) else {
        return literal::date(text).or_else(|| literal::date(&spelling.time(text)?));
    };
    Some(count).filter(|days| literal::DAYS.contains(days)).or_else(|| {
        // pandas writes a date as it does a timestamp.
        let micros = compact(text, unit).or_else(|| unit?.micros(count))?;
        (micros % literal::MICROS_PER_DAY == 0).then_some(micros / literal::MICROS_PER_DAY)
    })
}

pub fn micros(text: &str, unit: Option<TimeUnit>, spelling: Spelling) -> Option<i64> {
    let (count, micros) = match count(text) {
        Some(_) if let Some(micros) = compact(text, unit) => return Some(micros),
        Some(count) => (count, unit.unwrap_or(TimeUnit::Micros).micros(count)?),
        None if let Some(micros) = written(text, spelling) => return Some(micros),
        None => {
            let count = spelling.number(text)?.parse::<f64>().ok().filter(|count| count.is_finite())?;
            (count as i64, (count * (unit?.micros(1_000)? as f64 / 1e3)).round() as i64)
        }
    };
    // Without a unit, days since 1970 or since 1900, as spreadsheets count them, are caught too.
    let large = if unit.is_some() { 100_000_000 } else { 10_000 };
    (count.unsigned_abs() < large || micros.unsigned_abs() > EARLY_MICROS).then_some(micros)
}

/// A time that is not a count.
pub fn written(text: &str, spelling: Spelling) -> Option<i64> {
    literal::timestamp(text).or_else(|| literal::timestamp(&spelling.time(text)?))
}

/// Why a number was refused as a time, if the reason is its unit.
pub fn wrong_unit(text: &str, unit: Option<TimeUnit>) -> Option<&'static str> {
    let count = text.parse::<f64>().ok()?;
    match unit {
        None => Some("does not look like microseconds; say what it counts with --time-unit s|ms|us|ns"),
        Some(unit) => unit.micros(count as i64).filter(|micros| micros.unsigned_abs() <= EARLY_MICROS).map(|_| {
            "would land in 1970, so it does not count in the unit of --time-unit; write such a time in ISO 8601"
        }),
    }
}

fn count(text: &str) -> Option<i64> {
    if text.as_bytes().get(4) == Some(&b'-') { None } else { literal::integer(text) }
}

/// `20260131` or `20260131120000`, also with milliseconds. Without seconds it could be a count of a given unit.
fn compact(digits: &str, unit: Option<TimeUnit>) -> Option<i64> {
    if !(matches!(digits.len(), 8 | 14 | 17) || (digits.len() == 12 && unit.is_none())) {
        return None;
    }
    let part = |from, to| digits.get(from..to).map_or(Some(0), |part: &str| part.parse::<u32>().ok());
    let year = part(0, 4).filter(|year| (1900..2200).contains(year))?;
    let day = NaiveDate::from_ymd_opt(year.cast_signed(), part(4, 6)?, part(6, 8)?)?;
    let time = day.and_hms_milli_opt(part(8, 10)?, part(10, 12)?, part(12, 14)?, part(14, 17)?)?;
    Some(time.and_utc().timestamp_micros())
}
