//! Days and microseconds since 1970 in UTC, and the text that a cast reads and writes for them.

use chrono::{Datelike, NaiveDate};

use super::numerals::{trim, write_digits, write_integer};
use super::types::{Type, Unit};

pub const DAY: i64 = Unit::Day.length();
pub const HOUR: i64 = Unit::Hour.length();
pub const MINUTE: i64 = Unit::Minute.length();
pub const SECOND: i64 = Unit::Second.length();

/// The calendar repeats after 400 years, which lets chrono serve for Spark's wider range of dates.
const CYCLE_DAYS: i64 = 146_097;

/// The year, and a date of some year that is right in all else.
pub fn date(days: i64) -> Option<(i64, NaiveDate)> {
    let date = NaiveDate::from_epoch_days((days % CYCLE_DAYS) as i32)?;
    Some((i64::from(date.year()) + days / CYCLE_DAYS * 400, date))
}

pub fn days(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = NaiveDate::from_ymd_opt((year % 400) as i32, month.try_into().ok()?, day.try_into().ok()?)?;
    Type::Date.range_check()((year / 400).checked_mul(CYCLE_DAYS)?.checked_add(date.to_epoch_days().into())?)
}

/// The timestamp of a time on a day, whose midnight may be out of range.
pub fn join(days: i64, time: i64) -> Option<i64> {
    (i128::from(days) * i128::from(DAY) + i128::from(time)).try_into().ok()
}

/// Counts from 0 on Monday.
pub fn weekday(days: i64) -> i64 {
    (days.rem_euclid(7) + 3) % 7
}

/// A day that the new month lacks becomes its last.
pub fn add_months(start: i64, months: i64) -> Option<i64> {
    let (year, date) = date(start)?;
    let month = months.checked_add(date.month0().into())?;
    let on = |day: u32| days(year + month.div_euclid(12), month.rem_euclid(12) + 1, day.into());
    (date.day().min(28)..=date.day()).rev().find_map(on)
}

pub fn write_year(year: i64, width: usize, out: &mut String) {
    if width >= 4 && year >= 10_i64.pow(width as u32) {
        out.push('+');
    }
    write_integer(year, width, out);
}

pub fn write_date(days: i64, out: &mut String) -> Option<()> {
    let (year, date) = date(days)?;
    write_year(year, 4, out);
    for part in [date.month(), date.day()] {
        out.push('-');
        write_digits(part.into(), 2, out);
    }
    Some(())
}

pub fn write_timestamp(micros: i64, out: &mut String) -> Option<()> {
    write_date(micros.div_euclid(DAY), out)?;
    let time = micros.rem_euclid(DAY);
    for (before, part) in [(' ', time / HOUR), (':', time / MINUTE % 60), (':', time / SECOND % 60)] {
        out.push(before);
        write_integer(part, 2, out);
    }
    if time % SECOND != 0 {
        out.push('.');
        write_integer(time % SECOND, 6, out);
        out.truncate(out.trim_end_matches('0').len());
    }
    Some(())
}

/// Text that is read from the front.
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    fn skip(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    pub fn skip_any_case(&mut self, prefix: &str) -> bool {
        let found = self.0.get(..prefix.len()).filter(|found| found.eq_ignore_ascii_case(prefix));
        found.is_some_and(|found| self.skip(found))
    }

    fn digits(&mut self, most: usize) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count());
        digits
    }

    pub fn number(&mut self, fewest: usize, most: usize) -> Option<i64> {
        Some(self.digits(most)).filter(|digits| digits.len() >= fewest)?.parse().ok()
    }

    pub fn sign(&mut self) -> Option<i64> {
        if self.skip("-") { Some(-1) } else { self.skip("+").then_some(1) }
    }

    /// `yyyy[-m[-d]]`. Only a whole date may have more after it.
    fn date(&mut self, year_digits: usize) -> Option<i64> {
        let year = self.sign().unwrap_or(1) * self.number(4, year_digits)?;
        let mut part =
            || if self.0.is_empty() { Some(1) } else { self.skip("-").then(|| self.number(1, 2))? };
        days(year, part()?, part()?)
    }

    /// `h[:m[:s[.fraction]]]`. Only a whole time may have more after it.
    fn time(&mut self) -> Option<i64> {
        let hour = self.number(1, 2).filter(|hour| *hour < 24)?;
        let mut part =
            || if self.0.is_empty() { Some(0) } else { self.skip(":").then(|| self.number(1, 2))? };
        let (minute, second) = (part().filter(|part| *part < 60)?, part().filter(|part| *part < 60)?);
        let fraction = if self.skip(".") { self.digits(usize::MAX) } else { "" };
        let micros = fraction
            .bytes()
            .chain([b'0'; 6])
            .take(6)
            .fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        Some(hour * HOUR + minute * MINUTE + second * SECOND + micros)
    }

    /// An offset from UTC. The names of places would take a database of time zones.
    fn zone(&mut self) -> Option<i64> {
        self.0 = self.0.trim_start();
        if self.0 == "Z" {
            return Some(0);
        }
        ["UTC", "GMT", "UT"].iter().any(|name| self.skip(name));
        if self.0.is_empty() {
            return Some(0);
        }
        let (sign, colons) = (self.sign()?, self.0.contains(':'));
        let mut offset = self.number(if colons || self.0.len() == 1 { 1 } else { 2 }, 2)? * HOUR;
        for unit in [MINUTE, SECOND] {
            if !self.0.is_empty() && colons == self.skip(":") {
                offset += unit
                    * self
                        .number(if colons && unit == MINUTE { 1 } else { 2 }, 2)
                        .filter(|part| *part < 60)?;
            }
        }
        (self.0.is_empty() && offset <= 18 * HOUR).then_some(sign * offset)
    }
}

pub fn parse_date(text: &str) -> Option<i64> {
    let mut text = Cursor(trim(text));
    text.date(7).filter(|_| text.0.is_empty() || text.0.starts_with([' ', 'T']))
}

/// A time without a zone ignores an offset in the text.
pub fn parse_timestamp(text: &str, zoned: bool) -> Option<i64> {
    let mut text = Cursor(trim(text));
    let days = text.date(6)?;
    if text.0.is_empty() {
        return join(days, 0);
    }
    let time = (text.skip(" ") || text.skip("T")).then(|| text.time())??;
    join(days, time - text.zone()? * i64::from(zoned))
}
