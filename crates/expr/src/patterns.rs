//! Spark's patterns for times, such as `yyyy-MM-dd HH:mm`, in English and UTC.

use chrono::{Datelike, Month};
use zerobus_feeder_base::text::excerpt;

use super::calendar::{self, Cursor, DAY, HOUR, MINUTE, SECOND};
use super::numerals::write_integer;

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub struct Pattern(Vec<Part>);

enum Part {
    Text(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Pattern, String> {
        let (mut characters, mut parts) = (pattern.chars().peekable(), Vec::new());
        while let Some(character) = characters.next() {
            match character {
                '\'' => {
                    let start = parts.len();
                    loop {
                        match characters.next().ok_or("the pattern has a quote that is not closed")? {
                            '\'' if characters.next_if_eq(&'\'').is_none() => break,
                            quoted => parts.push(Part::Text(quoted)),
                        }
                    }
                    // Two quotes with nothing between them stand for one.
                    parts.extend((parts.len() == start).then_some(Part::Text('\'')));
                }
                'a'..='z' | 'A'..='Z' | '[' | ']' | '{' | '}' | '#' => {
                    let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&character)).count();
                    parts.extend(field(character, count).ok_or_else(|| {
                        format!(
                            "the pattern's `{}` is not supported; use y, M, d, D, Q, E, H, h, K, k, m, s, S, a, X, x \
                             and Z as Databricks does, and put other letters in single quotes",
                            excerpt(&character.to_string().repeat(count), 20)
                        )
                    })?);
                }
                _ => parts.push(Part::Text(character)),
            }
        }
        Ok(Pattern(parts))
    }

    pub fn write(&self, micros: i64, out: &mut String) -> Option<()> {
        let (days, time) = (micros.div_euclid(DAY), micros.rem_euclid(DAY));
        let ((year, date), hour) = (calendar::date(days)?, time / HOUR);
        for part in &self.0 {
            match *part {
                Part::Text(character) => out.push(character),
                Part::Field('y', 2) => write_integer(year.abs() % 100, 2, out),
                Part::Field('y', width) => calendar::write_year(year, width, out),
                Part::Field('M', width @ 3..) => out.push_str(month_name(date.month().into(), width)?),
                Part::Field('E', width) => {
                    out.push_str(shorten(WEEKDAYS[calendar::weekday(days) as usize], width))
                }
                Part::Field('a', _) => out.push_str(if hour < 12 { "AM" } else { "PM" }),
                Part::Field(letter, width) => {
                    let number = match letter {
                        'M' => date.month().into(),
                        'd' => date.day().into(),
                        'D' => date.ordinal().into(),
                        'Q' => date.quarter().into(),
                        'H' => hour,
                        'h' => (hour + 11) % 12 + 1,
                        'K' => hour % 12,
                        'k' => (hour + 23) % 24 + 1,
                        'm' => time / MINUTE % 60,
                        's' => time / SECOND % 60,
                        _ => time % SECOND * 1000 / 10_i64.pow(9 - width as u32),
                    };
                    write_integer(number, width, out);
                }
            }
        }
        Some(())
    }

    pub fn for_reading(self) -> Result<Pattern, String> {
        let mut seen = String::new();
        for part in &self.0 {
            match part {
                Part::Field(letter @ ('y' | 'M' | 'd' | 'H' | 'm' | 's' | 'S'), _)
                    if !seen.contains(*letter) =>
                {
                    seen.push(*letter);
                }
                Part::Field(..) => {
                    return Err("to_date reads only y, M, d, H, m, s and S, once each".to_owned());
                }
                Part::Text(_) => {}
            }
        }
        let run_together =
            |pair: &[Part]| matches!(pair, [Part::Field(_, 1) | Part::Field('y', 3), Part::Field(..)]);
        if self.0.windows(2).any(run_together) {
            return Err("fields with nothing between them need fixed widths, as in 'yyyyMMdd'".to_owned());
        }
        Ok(self)
    }

    pub fn read_date(&self, text: &str) -> Option<i64> {
        let (mut text, mut year, mut month, mut day) = (Cursor(text), 1970, 1, 1);
        for part in &self.0 {
            match *part {
                Part::Text(character) => {
                    text.skip_any_case(character.encode_utf8(&mut [0; 4])).then_some(())?
                }
                Part::Field('y', 2) => year = 2000 + text.number(2, 2)?,
                Part::Field('y', width) => {
                    year = match text.sign() {
                        Some(-1) => -text.number(width, 7)?,
                        Some(_) if width >= 4 => text.number(width + 1, 7)?,
                        Some(_) => return None,
                        None => text.number(width, if width < 4 { 7 } else { width })?,
                    }
                }
                Part::Field('M', width @ 3..) => {
                    month = (1..=12).find(|month| {
                        month_name(*month, width).is_some_and(|name| text.skip_any_case(name))
                    })?;
                }
                Part::Field('M', width) => month = number(&mut text, width)?,
                Part::Field('d', width) => day = number(&mut text, width)?,
                Part::Field('S', width) => text.number(1, width).map(drop)?,
                Part::Field(letter, width) => {
                    (number(&mut text, width)? < if letter == 'H' { 24 } else { 60 }).then_some(())?
                }
            }
        }
        calendar::days(year, month, day).filter(|_| text.0.is_empty())
    }
}

fn field(letter: char, count: usize) -> Option<Vec<Part>> {
    let zone = match (letter, count) {
        ('X', ..=5) => "Z",
        ('x', 1) => "+00",
        ('x', 2 | 4) | ('Z', ..=3) => "+0000",
        ('x', 3 | 5) => "+00:00",
        ('y', ..=6)
        | ('M' | 'E', ..=4)
        | ('D', ..=3)
        | ('S', ..=9)
        | ('a', 1)
        | ('d' | 'Q' | 'H' | 'h' | 'K' | 'k' | 'm' | 's', ..=2) => {
            return Some(vec![Part::Field(letter, count)]);
        }
        _ => return None,
    };
    Some(zone.chars().map(Part::Text).collect())
}

/// One letter stands for any number of digits, and two for exactly two.
fn number(text: &mut Cursor, width: usize) -> Option<i64> {
    text.number(width, if width == 1 { 19 } else { width })
}

fn shorten(name: &str, width: usize) -> &str {
    if width < 4 { &name[..3] } else { name }
}

fn month_name(month: i64, width: usize) -> Option<&'static str> {
    Some(shorten(Month::try_from(month as u8).ok()?.name(), width))
}
