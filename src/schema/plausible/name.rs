//! A column's name as words, whatever its style.

use super::rules::{INSTANTS, Rules, TIME_UNITS};

/// A name as lower-case words, each after an underscore: `ClientIP` is `_client_ip`.
pub struct NameWords(pub String);

impl NameWords {
    pub fn new(name: &str) -> NameWords {
        let letters: Vec<char> = name.chars().collect();
        let mut words = "_".to_owned();
        for (index, letter) in letters.iter().enumerate() {
            let before = index.checked_sub(1).map(|before| letters[before]);
            // The capitals of `IPv6` and `URLs` do not start a word.
            let ends_acronym = !matches!(letters[index + 1..], ['v', ..] | ['s'])
                && letters.get(index + 1).is_some_and(|after| after.is_lowercase());
            if letter.is_uppercase()
                && before.is_some_and(|before| before.is_lowercase() || (before != '_' && ends_acronym))
            {
                words.push('_');
            }
            words.extend(letter.to_lowercase());
        }
        NameWords(words)
    }

    /// What one element of an array of this name would be called.
    pub fn singular(&self) -> NameWords {
        let ending = if self.0.ends_with("sses") || self.0.ends_with("uses") { "es" } else { "s" };
        NameWords(self.0.strip_suffix(ending).unwrap_or(&self.0).to_owned())
    }

    /// The name without the first of these endings that it has.
    fn without(&self, endings: &str) -> Option<NameWords> {
        let stem = |ending| self.0.strip_suffix(ending)?.strip_suffix('_');
        endings.split(' ').find_map(stem).map(|stem| NameWords(stem.to_owned()))
    }

    pub fn ends_with(&self, endings: &str) -> bool {
        self.without(endings).is_some()
    }

    pub fn find<T: Copy>(&self, rules: Rules<T>) -> Option<T> {
        rules.iter().find(|(endings, _)| self.ends_with(endings)).map(|(_, found)| *found)
    }

    pub fn is_flag(&self) -> bool {
        self.0.starts_with("_is_") || self.0.starts_with("_has_")
    }

    pub fn is_instant(&self) -> bool {
        self.ends_with(INSTANTS) || self.0 == "_time"
    }

    /// The `format` of a BIGINT whose name says that it holds a time: `ts_ms` does, `response_time_ms` does not.
    pub fn epoch_format(&self) -> Option<&'static str> {
        let with_unit =
            |(units, format): &(&str, &'static str)| self.without(units)?.is_instant().then_some(*format);
        let usual = if self.ends_with("epoch unix") { "epoch_seconds" } else { "epoch_millis" };
        TIME_UNITS.iter().find_map(with_unit).or(self.is_instant().then_some(usual))
    }
}
