//! Reads durations, counts, sizes, instants and paths as people type them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};

use crate::text::excerpt;

/// Far beyond any run, and far below what would overflow a clock.
const MAX_DURATION: Duration = Duration::from_secs(3650 * 86_400);

const COUNT_UNITS: &[(&str, u64)] = &[("", 1), ("k", 1_000), ("m", 1_000_000), ("g", 1_000_000_000)];
const SIZE_UNITS: &[(&str, u64)] = &[
    ("", 1),
    ("b", 1),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
];

/// The error for `text` that is not `what` was expected.
pub fn expected(what: &str, text: &str) -> anyhow::Error {
    anyhow!("expected {what}, not '{}'", excerpt(text.trim(), 60))
}

/// `500ms`, `30s`, `1.5m`, `1h 30m`; a bare number is seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let text = text.trim();
    let seconds = scaled(text, &[("", 1)]).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    // Lower case also keeps `5M` from meaning five months.
    match seconds.or_else(|| humantime::parse_duration(&text.to_lowercase()).ok()) {
        Some(duration) if duration <= MAX_DURATION => Ok(duration),
        Some(_) => Err(expected("a duration of at most 3650 days", text)),
        None => Err(expected("a duration such as 500ms, 30s or 5m", text)),
    }
}

pub fn positive_duration(text: &str) -> Result<Duration> {
    let duration = duration(text)?;
    ensure!(duration >= Duration::from_millis(1), expected("a duration of at least 1ms", text));
    Ok(duration)
}

/// A finite number that is not negative: `0.5`, `1_000`, `50k`, `2M`.
pub fn number(text: &str) -> Result<f64> {
    scaled(text, COUNT_UNITS).ok_or_else(|| expected("a number such as 0.5, 1000, 50k or 2M", text))
}

/// A whole number, exact up to 2^64 - 1: `1000`, `1_000`, `1.5k`, `2M`.
pub fn count(text: &str) -> Result<u64> {
    let exact = text.trim().replace('_', "").parse().ok();
    let is_whole = |value: &f64| (value - value.round()).abs() < 1e-6 && *value < 2f64.powi(53);
    exact
        .or_else(|| scaled(text, COUNT_UNITS).filter(is_whole).map(|value| value.round() as u64))
        .ok_or_else(|| expected("a whole number such as 1000, 50k or 2M", text))
}

/// Bytes: `4096`, `400MB` (powers of 1000), `64MiB` (powers of 1024).
pub fn size(text: &str) -> Result<u64> {
    scaled(text, SIZE_UNITS)
        .filter(|bytes| *bytes < 2f64.powi(53))
        .map(|bytes| bytes.round() as u64)
        .ok_or_else(|| expected("a size such as 500KB or 64MiB", text))
}

/// An ISO 8601 time. Without an offset it is UTC, and a date alone is its midnight.
pub fn instant(text: &str) -> Result<DateTime<Utc>> {
    let text = text.trim();
    let midnight = |date: NaiveDate| date.and_time(NaiveTime::MIN).and_utc();
    text.parse()
        .or_else(|_| format!("{text}Z").parse())
        .or_else(|_| text.parse().map(midnight))
        .map_err(|_| expected("a time such as 2026-01-31T12:00:00Z", text))
}

/// A path in which a leading `~` is the home folder, as in a shell.
pub fn path(text: &str) -> Result<PathBuf> {
    let path = PathBuf::from(text.trim());
    if path.as_os_str().is_empty() {
        bail!("expected a path, not an empty value");
    }
    Ok(match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    })
}

/// A number followed by one of `units`, in any letter case.
fn scaled(text: &str, units: &[(&str, u64)]) -> Option<f64> {
    let text = text.trim();
    let digits = text.trim_end_matches(|character: char| character.is_ascii_alphabetic());
    let (_, factor) = units.iter().find(|(unit, _)| unit.eq_ignore_ascii_case(&text[digits.len()..]))?;
    let value = digits.trim_end().replace('_', "").parse::<f64>().ok()? * *factor as f64;
    (value.is_finite() && value.is_sign_positive()).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_units_and_default_to_seconds() {
        let cases = [("500ms", 500), (" 30 S ", 30_000), ("1.5m", 90_000), ("5M", 300_000), ("0.25", 250)];
        for (text, milliseconds) in cases {
            assert_eq!(duration(text).unwrap(), Duration::from_millis(milliseconds), "{text}");
        }
        for text in ["", "-1", "NaN", "inf", "soon", "1e400", "11years", "5k"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn counts_are_whole_and_exact() {
        let cases = [("1_000", 1000), ("1.1k", 1100), ("2M", 2_000_000), ("1e6", 1_000_000), ("10.0", 10)];
        for (text, value) in cases {
            assert_eq!(count(text).unwrap(), value, "{text}");
        }
        assert_eq!(count("18446744073709551615").unwrap(), u64::MAX);
        for text in ["1.5", "-1", "18446744073709551616", "1,000", "k", "5MB"] {
            assert!(count(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_tell_decimal_from_binary_units() {
        assert_eq!(size("400MB").unwrap(), 400_000_000);
        assert_eq!(size("64 mib").unwrap(), 64 << 20);
        assert_eq!(
            size("64 parsecs").unwrap_err().to_string(),
            "expected a size such as 500KB or 64MiB, not '64 parsecs'"
        );
    }

    #[test]
    fn an_instant_without_an_offset_is_utc() {
        let same = ["2026-01-01T00:00:00Z", "2026-01-01T05:30:00+05:30", "2026-01-01 00:00:00", "2026-01-01"];
        for text in same {
            assert_eq!(instant(text).unwrap().timestamp(), 1_767_225_600, "{text}");
        }
        assert_eq!(instant("2026-01-01T00:00:00.123456Z").unwrap().timestamp_micros(), 1_767_225_600_123_456);
        assert!(instant("01/02/2026").is_err());
    }

    #[test]
    fn only_a_leading_tilde_is_the_home_folder() {
        assert_eq!(path("~/a.json").unwrap(), std::env::home_dir().unwrap().join("a.json"));
        assert_eq!(path("~a/b~").unwrap(), PathBuf::from("~a/b~"));
    }
}
