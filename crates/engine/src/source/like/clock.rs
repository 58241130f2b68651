//! Times of day in text, and patterns that give only valid ones.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// Leaves room for a column's other values in a `mix`.
const MAX_PATTERNS: usize = 150;

/// A time of day at the start of a text, as in `8:30`, `08:30:15.250Z` or `08:30 PM`.
pub struct Clock<'a> {
    hour: &'a str,
    /// With their colon, or empty.
    seconds: &'a str,
    /// The text after it.
    rest: &'a str,
}

impl<'a> Clock<'a> {
    pub fn at_start(text: &'a str) -> Option<Self> {
        let sixtieths = |text: &'a str| {
            let (digits, rest) = split_digits(text.strip_prefix(':')?);
            (digits.len() == 2 && digits < "60").then_some(rest)
        };
        let (hour, rest) = split_digits(text);
        let after_minutes = sixtieths(rest)?;
        let rest = sixtieths(after_minutes).unwrap_or(after_minutes);
        let seconds = &after_minutes[..after_minutes.len() - rest.len()];
        (hour.len() == 1 || (hour.len() == 2 && hour < "24")).then_some(Self { hour, seconds, rest })
    }

    /// If the text is a time of day and nothing else.
    pub fn whole(text: &'a str) -> Option<Self> {
        Self::at_start(text).filter(|clock| {
            let suffix = clock.fraction_and_suffix().1;
            let offset = suffix.strip_prefix(['+', '-']).and_then(Clock::at_start);
            matches!(suffix, "" | "Z" | " UTC")
                || is_am_or_pm(suffix)
                || offset.is_some_and(|it| it.seconds.is_empty() && it.rest.is_empty())
        })
    }

    /// A pattern of the same length for a time within other text, whose `?` is taken by letters.
    /// `None` if a word goes on after it.
    pub fn narrow_pattern(&self) -> Option<String> {
        let attached = self.rest.split(|it: char| !it.is_alphanumeric()).next()?;
        let hour = match self.hour.len() {
            1 => "9",
            _ if is_am_or_pm(self.fraction_and_suffix().1.get(..3).unwrap_or_default()) => "10",
            _ => "1#",
        };
        let seconds = if self.seconds.is_empty() { "" } else { ":3#" };
        (matches!(attached, "" | "Z") || is_am_or_pm(attached)).then(|| format!("{hour}:3#{seconds}"))
    }

    fn fraction_and_suffix(&self) -> (&'a str, &'a str) {
        self.rest.strip_prefix('.').map_or(("", self.rest), split_digits)
    }
}

/// The options for each hour of these times, and how often it occurs.
pub fn by_hour(times: &[(&str, usize)]) -> Vec<(Value, usize)> {
    let clocks = Vec::from_iter(times.iter().filter_map(|(text, count)| Some((Clock::whole(text)?, count))));
    let has_seconds = clocks.iter().any(|(it, _)| !matches!(it.seconds, "" | ":00"));
    let has_fractions = clocks.iter().any(|(it, _)| it.fraction_and_suffix().0.contains(|it| it != '0'));
    let mut weights = BTreeMap::<String, usize>::new();
    for (clock, count) in clocks {
        let (fraction, suffix) = clock.fraction_and_suffix();
        let seconds = if has_seconds && !clock.seconds.is_empty() { ":?#" } else { clock.seconds };
        let point = if fraction.is_empty() { "" } else { "." };
        let fraction = if has_fractions { "#" } else { "0" }.repeat(fraction.len().min(9));
        *weights.entry(format!("{}:?#{seconds}{point}{fraction}{suffix}", clock.hour)).or_default() += count;
    }
    let mut weights = Vec::from_iter(weights);
    weights.sort_by_key(|(_, weight)| usize::MAX - weight);
    let options = |(pattern, weight)| (json!({"pattern": pattern, "alphabet": "012345"}), weight);
    weights.into_iter().take(MAX_PATTERNS).map(options).collect()
}

fn is_am_or_pm(suffix: &str) -> bool {
    matches!(suffix.trim(), "AM" | "PM" | "am" | "pm")
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}
