//! A column's name as words, whatever its style.

use super::rules::{EVENTS, INSTANTS, PHRASES, QUALIFIERS, Rules, TIME_UNITS};

/// A name as lower-case words, each after an underscore: `ClientIP` is `_client_ip`.
#[derive(Clone, PartialEq)]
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

    /// The words that say what a column holds: `md5_of_body` is an `md5`, and `price_usd` a `price`.
    pub fn head(self) -> NameWords {
        if self.ends_with(PHRASES) {
            return self;
        }
        let end = ["_of_", "_per_"].iter().filter_map(|link| self.0.find(link)).filter(|at| *at > 0).min();
        let head = NameWords(self.0[..end.unwrap_or(self.0.len())].to_owned());
        head.without(QUALIFIERS).filter(|rest| !rest.0.is_empty()).unwrap_or(head)
    }

    /// What one of the things in an array or a table of this name would be called.
    pub fn singular(&self) -> NameWords {
        let is_long = self.0.ends_with("sses") || self.0.ends_with("uses");
        match self.0.strip_suffix("ies").filter(|stem| stem.ends_with(['t', 'r', 'n', 'c'])) {
            Some(stem) => NameWords(format!("{stem}y")),
            None => {
                NameWords(self.0.strip_suffix(if is_long { "es" } else { "s" }).unwrap_or(&self.0).to_owned())
            }
        }
    }

    /// The name without the first of these endings that it has. One that starts with `^` must be all of it.
    pub fn without(&self, endings: &str) -> Option<NameWords> {
        let stem = |ending: &str| match ending.strip_prefix('^') {
            Some(whole) => (self.0.strip_prefix('_')? == whole).then_some(""),
            None => self.0.strip_suffix(ending)?.strip_suffix('_'),
        };
        endings.split_whitespace().find_map(stem).map(|stem| NameWords(stem.to_owned()))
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

    /// `ts_ms` and `start_ms` are; `response_time_ms` is not.
    pub fn is_instant_with_unit(&self) -> bool {
        let rest = TIME_UNITS.iter().find_map(|(units, _)| self.without(units));
        rest.is_some_and(|rest| rest.is_instant() || rest.ends_with(EVENTS))
    }

    pub fn is_instant(&self) -> bool {
        self.ends_with(INSTANTS) || self.without("time").is_some_and(|event| event.ends_with(EVENTS))
    }
}
