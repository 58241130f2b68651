//! Counts, rates, sizes and times as people read them.

use std::time::Duration;

/// Stands where nothing was measured, which a zero would hide.
pub const NO_VALUE: &str = "-";

/// An exact count: `1,234,567`.
pub fn count(count: u64) -> String {
    let digits = count.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// A count with its noun: `1 row`, `2,000 rows`.
pub fn counted(amount: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(amount), if amount == 1 { "" } else { "s" })
}

/// Three significant digits, but every digit before the point: `0.5`, `12.3`, `1,235`.
pub fn number(value: f64) -> String {
    if value < 0.0 {
        return format!("-{}", number(-value));
    }
    if value >= 99.95 {
        return count(value.round() as u64);
    }
    let decimals = (2.0 - value.log10().floor()).clamp(1.0, 9.0) as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A number for a narrow place: `950`, `12.3k`, `1.5M`.
pub fn compact(value: f64) -> String {
    scaled(value, &["", "k", "M", "G", "T"])
}

/// `1,000 rows/s`.
pub fn rate(rows_per_second: f64) -> String {
    format!("{} rows/s", number(rows_per_second))
}

/// A volume in the decimal units that Zerobus bills by: `512 B`, `1.08 GB`.
pub fn bytes(bytes: f64) -> String {
    scaled(bytes, &[" B", " kB", " MB", " GB", " TB", " PB"])
}

/// A latency or another short time: `0.42 ms`, `153 ms`, `1.9 s`.
pub fn latency(milliseconds: f64) -> String {
    scaled(milliseconds, &[" ms", " s"])
}

/// A length of time: `250ms`, `9.5s`, `2m 05s`, `3h 20m`.
pub fn duration(duration: Duration) -> String {
    let exact = duration.as_secs_f64();
    match exact.round() as u64 {
        _ if exact > 0.0 && exact < 0.9995 => format!("{}ms", number(exact * 1000.0)),
        0..60 => format!("{}s", number((exact * 10.0).round() / 10.0)),
        seconds @ 60..3600 if seconds.is_multiple_of(60) => format!("{}m", seconds / 60),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// As [`duration`], for a number of seconds.
pub fn seconds(seconds: f64) -> String {
    Duration::try_from_secs_f64(seconds).map_or_else(|_| NO_VALUE.to_owned(), duration)
}

/// A running clock: `0:07`, `12:30`, `1:02:03`.
pub fn clock(seconds: f64) -> String {
    match seconds as u64 {
        seconds @ 0..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
    }
}

/// A share of a whole, where 1 is all: `99.2%`.
pub fn percent(share: f64) -> String {
    format!("{}%", number(share * 100.0))
}

/// How far something has come, rounded down so that `100%` means done.
pub fn share_done(share: f64) -> String {
    format!("{:.0}%", (share * 100.0).floor())
}

/// A measurement, or the sign that there is none.
pub fn optional<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| NO_VALUE.to_owned(), show)
}

/// The round step at which `steps` of them reach `highest`, for the axis of a chart.
pub fn axis_step(highest: f64, steps: u32) -> f64 {
    let least = if highest > 0.0 { highest / f64::from(steps) } else { 1.0 };
    let magnitude = 10f64.powf(least.log10().floor());
    let round = [1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0].map(|factor| factor * magnitude);
    round.into_iter().find(|step| *step >= least).unwrap_or(10.0 * magnitude)
}

fn scaled(value: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if value.abs() >= 999.5 && !larger.is_empty() => scaled(value / 1000.0, larger),
        _ => number(value) + units.first().unwrap_or(&""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_exact_and_grouped() {
        assert_eq!([0, 999, 1000, 1_234_567].map(count), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([1, 2000].map(|rows| counted(rows, "row")), ["1 row", "2,000 rows"]);
    }

    #[test]
    fn numbers_keep_three_digits() {
        assert_eq!(
            [0.0, 0.001_234, 0.5, 10.0, 12.34, 99.96, 1234.5].map(number),
            ["0", "0.00123", "0.5", "10", "12.3", "100", "1,235"]
        );
    }

    #[test]
    fn rounding_up_moves_to_the_next_unit() {
        assert_eq!([999.4, 999.6, 1.08e9].map(bytes), ["999 B", "1 kB", "1.08 GB"]);
        assert_eq!([0.42, 999.6, 1.2e6, -1500.0].map(latency), ["0.42 ms", "1 s", "1,200 s", "-1.5 s"]);
        assert_eq!(
            [0.0, 0.25, 9.54, 59.7, 125.0, 3599.9, 90_000.0].map(seconds),
            ["0s", "250ms", "9.5s", "1m", "2m 05s", "1h 00m", "25h 00m"]
        );
    }

    #[test]
    fn a_clock_grows_an_hour_field() {
        assert_eq!([7.9, 750.0, 3723.0].map(clock), ["0:07", "12:30", "1:02:03"]);
    }
}
