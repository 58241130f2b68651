//! Numbers and times as people and spreadsheets write them, spelled again as JSON and ISO 8601 would.

use chrono::{DateTime, Month};

/// What may stand between a number's thousands.
const GROUP_MARKS: [char; 7] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’'];
const TRUE: [&str; 8] = ["true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero"];
const FALSE: [&str; 8] = ["false", "f", "no", "n", "0", "falsch", "faux", "falso"];

/// What a column's other values tell of those that could be read in two ways.
#[derive(Clone, Copy, Default)]
pub struct Spelling {
    pub decimal_mark: Option<char>,
    is_day_first: Option<bool>,
}

impl Spelling {
    pub fn of(cells: &[&str]) -> Spelling {
        let spelling = Spelling {
            decimal_mark: agreed(cells.iter().map(|cell| decimal_mark(cell))),
            is_day_first: agreed(cells.iter().map(|cell| is_day_first(date_parts(cell)?.0))),
        };
        let are_numbers = || cells.iter().all(|cell| spelling.number(cell).is_some());
        Spelling { decimal_mark: spelling.decimal_mark.filter(|_| are_numbers()), ..spelling }
    }

    pub fn shared_by(columns: &[Spelling]) -> Spelling {
        Spelling {
            decimal_mark: agreed(columns.iter().map(|column| column.decimal_mark)),
            is_day_first: agreed(columns.iter().map(|column| column.is_day_first)),
        }
    }

    pub fn or(self, other: Spelling) -> Spelling {
        Spelling {
            decimal_mark: self.decimal_mark.or(other.decimal_mark),
            is_day_first: self.is_day_first.or(other.is_day_first),
        }
    }

    /// Whether a cell stands for NULL, in a column that is not text.
    pub fn is_null(cell: &str) -> bool {
        matches!(cell.trim_ascii(), "" | "NULL" | "null" | "\\N" | "NA" | "N/A" | "n/a" | "#N/A")
    }

    pub fn boolean(text: &str) -> Option<bool> {
        let is_among = |words: [&str; 8]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        if is_among(TRUE) { Some(true) } else { is_among(FALSE).then_some(false) }
    }

    /// `1.234,5` and `1,234.5` as `1234.5`.
    pub fn number(self, text: &str) -> Option<String> {
        if !text.starts_with(|first| matches!(first, '0'..='9' | '-' | '−')) {
            return None;
        }
        let (mantissa, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
        let mark =
            decimal_mark(mantissa).or(self.decimal_mark).or((!mantissa.contains(',')).then_some('.'))?;
        let unsigned = mantissa.strip_prefix(['-', '−']);
        let digits = unsigned.unwrap_or(mantissa);
        let (whole, fraction) = digits.split_once(mark).map_or((digits, None), |(it, rest)| (it, Some(rest)));
        let groups = Vec::from_iter(whole.split(GROUP_MARKS));
        let is_grouped =
            groups.len() == 1 || (groups[0].len() <= 3 && groups[1..].iter().all(|it| it.len() == 3));
        (is_grouped && groups.iter().copied().chain(fraction).all(is_digits)).then(|| {
            let (sign, point) = (unsigned.map_or("", |_| "-"), fraction.map_or("", |_| "."));
            [sign, &groups.concat(), point, fraction.unwrap_or_default(), exponent].concat()
        })
    }

    /// `31.01.2026`, `1/31/2026 1:05 PM` or `Jan 31, 2026` in ISO 8601, though the day may not exist.
    pub fn time(self, text: &str) -> Option<String> {
        let Some((parts @ [a, b, c], rest)) = date_parts(text) else {
            return DateTime::parse_from_rfc2822(text).ok().map(|time| time.to_rfc3339());
        };
        let (year, month, day) = if a.len() == 4 && is_digits(a) {
            (a, b, c)
        } else if !is_digits(a) || !is_digits(b) {
            if is_digits(a) { (c, b, a) } else { (c, a, b) }
        } else {
            let has_dots = text[a.len()..].starts_with('.');
            let is_day_first =
                self.is_day_first.or(is_day_first(parts)).or((has_dots || a == b).then_some(true))?;
            if is_day_first { (c, b, a) } else { (c, a, b) }
        };
        let month = month.parse().ok().or_else(|| Some(month.parse::<Month>().ok()?.number_from_month()))?;
        let date = format!("{year}-{month:02}-{:02}", day.parse::<u8>().ok()?);
        match rest.trim_start_matches([' ', ',', ':', 'T']) {
            _ if !is_year(year) => None,
            "" => Some(date),
            rest => Some(format!("{date}T{}", clock(rest)?)),
        }
    }

    /// Whether `text` is read as a fraction, though its point could stand between thousands.
    pub fn is_point_unsure(self, text: &str) -> bool {
        self.decimal_mark.or(decimal_mark(text)).is_none()
            && text.contains('.')
            && self.number(text).is_some()
    }

    /// Why `text` cannot be read as a number, if the reason is that it could be two.
    pub fn number_ambiguity(self, text: &str) -> Option<&'static str> {
        let is_one = Spelling { decimal_mark: Some(','), ..self }.number(text).is_some();
        (is_one && text.contains(',') && self.number(text).is_none()).then_some(
            "the comma may mark decimals or thousands; write the number without it, or with a point",
        )
    }

    /// Why `text` cannot be read as a time, if the reason is that it could be two.
    pub fn time_ambiguity(self, text: &str) -> Option<&'static str> {
        let ([a, b, year], rest) = date_parts(text).filter(|_| self.time(text).is_none())?;
        // Base64 and paths have slashes too.
        let is_date = is_digits(a) && (rest.is_empty() || rest.starts_with([' ', ',']));
        if is_date && a.len() <= 2 && b.len() <= 3 && year.len() == 2 && text.contains('/') {
            return Some("a year of two digits is ambiguous; write dates as 2026-01-31");
        }
        let is_one = Spelling { is_day_first: Some(true), ..self }.time(text).is_some();
        is_one.then_some("the day or the month may come first; write dates as 2026-01-31")
    }
}

/// What all say that say anything.
fn agreed<T: PartialEq>(signs: impl Iterator<Item = Option<T>>) -> Option<T> {
    let mut signs = signs.flatten();
    signs.next().filter(|first| signs.all(|sign| sign == *first))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Not any four digits, which may as well be part of a code. The first and the last year stand for "never".
fn is_year(text: &str) -> bool {
    text.len() == 4 && matches!(text.parse(), Ok(1 | 1700..=2300 | 9999))
}

/// The decimal mark that a number shows by itself. `1,234` shows none; nor does `1.234.567`, an address perhaps.
fn decimal_mark(number: &str) -> Option<char> {
    let (whole, fraction) = number.trim_start_matches('-').rsplit_once(['.', ','])?;
    let (mark, other) =
        if number[..number.len() - fraction.len()].ends_with('.') { ('.', ',') } else { (',', '.') };
    if whole.contains(mark) {
        return (mark == ',').then_some('.');
    }
    let may_be_thousands = fraction.len() == 3 && whole.len() <= 3 && !whole.starts_with('0');
    (whole.contains(other) || !may_be_thousands).then_some(mark)
}

/// The three numbers or words with which a date begins, and what follows them.
fn date_parts(text: &str) -> Option<([&str; 3], &str)> {
    let (mut parts, mut rest) = ([""; 3], text);
    for (index, part) in parts.iter_mut().enumerate() {
        if index > 0 {
            rest = rest.strip_prefix(['-', '/', '.', ',', ' '])?.trim_start_matches(' ');
        }
        let is_number = rest.starts_with(|letter: char| letter.is_ascii_digit());
        let belongs = if is_number { u8::is_ascii_digit } else { u8::is_ascii_alphabetic };
        (*part, rest) = rest.split_at(rest.bytes().take_while(belongs).count());
    }
    (!parts.contains(&"") && is_digits(parts[2])).then_some((parts, rest))
}

fn is_day_first([a, b, year]: [&str; 3]) -> Option<bool> {
    match (a.parse::<u8>().ok()?, b.parse::<u8>().ok()?, year.len()) {
        (13..=31, 1..=12, 4) => Some(true),
        (1..=12, 13..=31, 4) => Some(false),
        _ => None,
    }
}

/// `1:05 PM` as `13:05:00`, with its zone if it has one.
fn clock(text: &str) -> Option<String> {
    let (time, rest) = text.split_at(text.bytes().take_while(|it| b"0123456789:.,".contains(it)).count());
    let (hour, minutes) = time.split_once(':')?;
    let (hour, rest) = (hour.parse::<u8>().ok()?, rest.trim_start().to_ascii_uppercase());
    let (hour, zone) = match rest.split_at_checked(2) {
        Some(("AM", zone)) if hour <= 12 => (hour % 12, zone),
        Some(("PM", zone)) if hour <= 12 => (hour % 12 + 12, zone),
        _ => (hour, rest.as_str()),
    };
    let seconds = if minutes.contains(':') { "" } else { ":00" };
    let zone = zone.trim_start().trim_start_matches("UTC").trim_start_matches("GMT");
    Some(format!("{hour:02}:{}{seconds}{zone}", minutes.replace(',', ".")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_date_is_ambiguous_for_its_short_year() {
        let is_ambiguous = |text| Spelling::default().time_ambiguity(text).is_some();
        assert_eq!(["1/2/26", "31/Jan/26 10:00"].map(is_ambiguous), [true; 2]);
        assert_eq!(["a/b/26", "1/x/26Qz0A=="].map(is_ambiguous), [false; 2]);
    }
}
