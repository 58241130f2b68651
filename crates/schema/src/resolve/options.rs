//! Hands out the options of one JSON object as typed values, and notes what is wrong or left over.

use std::fmt::Display;

use serde_json::Value;
use zerobus_feeder_base::literal;
use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::{closest, excerpt};

use crate::json_schema::COMMENTS;
use crate::{Bounds, RawOptions};

/// The options that bound or shape a value, which `choices` overrides.
pub const IGNORED_WITH_CHOICES: [&str; 9] = [
    "min",
    "max",
    "precision",
    "length",
    "min_length",
    "max_length",
    "prefix",
    "alphabet",
    "true_probability",
];
/// With those above, the Python tool's options. It ignores them where they have no effect, and so do we.
const OTHER_PYTHON_OPTIONS: [&str; 6] =
    ["choices", "offset_seconds", "jitter_seconds", "offset_days", "range_days", "null_probability"];

/// The problems and warnings that reading a schema has found.
pub struct Diagnostics {
    pub problems: Problems,
    pub warnings: Problems,
}

/// Reads options. A getter gives `None` for one that is absent, null or wrong, so that its default applies.
pub struct Options<'a> {
    written: &'a RawOptions,
    path: &'a str,
    /// Where in the column this object is, such as `drift.`.
    place: String,
    asked: Vec<&'static str>,
    /// Options that another one switches off, each with the reason.
    unused: Vec<(&'static str, &'static str)>,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Options<'a> {
    pub fn new(written: &'a RawOptions, path: &'a str, diagnostics: &'a mut Diagnostics) -> Self {
        Options { written, path, place: String::new(), asked: Vec::new(), unused: Vec::new(), diagnostics }
    }

    /// The options of an object that lies at `place` within this one.
    pub fn within<'b>(&'b mut self, place: &str, written: &'b RawOptions) -> Options<'b> {
        let place = format!("{}{place}.", self.place);
        Options { place, ..Options::new(written, self.path, self.diagnostics) }
    }

    pub fn written(&self) -> &'a RawOptions {
        self.written
    }

    pub fn has(&self, key: &str) -> bool {
        self.written.get(key).is_some_and(|value| !value.is_null())
    }

    pub fn was_asked(&self, key: &str) -> bool {
        self.asked.contains(&key)
    }

    /// Records a problem, whose text follows the option's name.
    pub fn report(&mut self, key: &str, problem: impl Display) {
        let key = excerpt(key, 60);
        self.diagnostics.problems.push_at(self.path, format_args!("`{}{key}` {problem}", self.place));
    }

    pub fn refuse(&mut self, key: &str, expected: &str, value: &Value) {
        self.report(key, format_args!("must be {expected}, not {}", excerpt(&value.to_string(), 60)));
    }

    /// Reports each of `keys` that is absent.
    pub fn need(&mut self, keys: &[&str]) {
        for key in keys {
            if !self.has(key) {
                self.report(key, "is missing");
            }
        }
    }

    /// Accepts these options although they have no effect.
    pub fn allow(&mut self, keys: impl IntoIterator<Item = &'static str>) {
        self.asked.extend(keys);
    }

    /// Notes why `key` is not read, for [`Self::finish`] to say after "has no effect".
    pub fn skip(&mut self, key: &'static str, reason: &'static str) {
        self.unused.push((key, reason));
    }

    pub fn get<T>(
        &mut self,
        key: &'static str,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Option<T> {
        self.asked.push(key);
        let value = self.written.get(key).filter(|value| !value.is_null())?;
        let read = read(value);
        if read.is_none() {
            self.refuse(key, expected, value);
        }
        read
    }

    pub fn flag(&mut self, key: &'static str) -> bool {
        self.get(key, "true or false", Value::as_bool).unwrap_or(false)
    }

    pub fn text(&mut self, key: &'static str) -> Option<&'a str> {
        self.get(key, "a string", Value::as_str)
    }

    pub fn number(&mut self, key: &'static str, expected: &str, fits: impl Fn(f64) -> bool) -> Option<f64> {
        self.get(key, expected, |value| float(value).filter(|number| fits(*number)))
    }

    pub fn positive(&mut self, key: &'static str) -> Option<f64> {
        self.number(key, "a number above 0", |number| number > 0.0)
    }

    pub fn not_negative(&mut self, key: &'static str) -> Option<f64> {
        self.number(key, "a number of 0 or more", |number| number >= 0.0)
    }

    pub fn probability(&mut self, key: &'static str) -> Option<f64> {
        self.number(key, "a number from 0 to 1", |number| (0.0..=1.0).contains(&number))
    }

    pub fn whole(&mut self, key: &'static str, min: i64, max: i64) -> Option<i64> {
        self.get(key, &format!("a whole number from {min} to {max}"), |value| {
            literal::integer(&digits(value)?).filter(|number| Bounds { min, max }.contains(number))
        })
    }

    /// The `count` weights, one for `each` of something.
    pub fn weights(&mut self, count: usize, each: &str) -> Option<Vec<f64>> {
        self.get(
            "weights",
            &format!("a list of {count} numbers of 0 or more, one for each {each}"),
            |value| {
                let list = value.as_array().filter(|list| list.len() == count)?;
                list.iter().map(|weight| float(weight).filter(|weight| *weight >= 0.0)).collect()
            },
        )
    }

    /// `A..B`, or one value for both. `each` says what `read` takes.
    pub fn range<T: PartialOrd>(
        &mut self,
        key: &'static str,
        each: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Option<Bounds<T>> {
        self.get(key, &format!("{each}, or a rising range of two, such as 1..5"), |value| {
            let text = digits(value)?;
            let (min, max) = text.split_once("..").unwrap_or((&text, &text));
            Some(Bounds { min: read(&min.into())?, max: read(&max.into())? }).filter(|it| it.min <= it.max)
        })
    }

    /// One of the `named` values, in any letter case.
    pub fn keyword<T: Copy>(&mut self, key: &'static str, named: &[(&str, T)]) -> Option<T> {
        let names: Vec<&str> = named.iter().map(|(name, _)| *name).collect();
        self.get(key, &format!("one of {}", names.join(", ")), |value| {
            let word = value.as_str()?.trim();
            named.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, value)| *value)
        })
    }

    /// Reads an option that is an object of further options.
    pub fn object<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Options) -> Option<T>,
    ) -> Option<T> {
        let written = self.get(key, "an object", Value::as_object)?;
        let mut inner = self.within(key, written);
        let value = read(&mut inner);
        inner.finish(&[], "");
        value
    }

    /// Reports each key that was not read. Those `known` are spelt right, but of no use `here`.
    pub fn finish(mut self, known: &[&'static str], here: &str) {
        let asked = std::mem::take(&mut self.asked);
        for (key, value) in self.written {
            let key = key.as_str();
            if asked.contains(&key) || COMMENTS.contains(&key) {
                continue;
            }
            if known.contains(&key) {
                if !value.is_null() {
                    self.note_no_effect(key, here);
                }
            } else if let Some(meant) = closest(key, asked.iter().chain(known).chain(&COMMENTS).copied()) {
                self.report(key, format_args!("is not an option; did you mean `{meant}`?"));
            } else {
                let options = Vec::from_iter(std::collections::BTreeSet::from_iter(asked.iter().copied()));
                self.report(key, format_args!("is not an option; here there are {}", options.join(", ")));
            }
        }
    }

    fn note_no_effect(&mut self, key: &str, here: &str) {
        let reason = self.unused.iter().find(|(unused, _)| *unused == key).map_or(here, |(_, reason)| reason);
        if IGNORED_WITH_CHOICES.contains(&key) || OTHER_PYTHON_OPTIONS.contains(&key) {
            let warning = format!("`{}{key}` has no effect {reason}, and is ignored", self.place);
            self.diagnostics.warnings.push_at(self.path, warning);
        } else {
            self.report(key, format_args!("has no effect {reason}; remove it"));
        }
    }
}

/// The text of a number. In quotes it keeps all its digits, whatever wrote the file.
pub fn digits(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        Value::String(text) => Some(text.trim().to_owned()),
        _ => None,
    }
}

pub fn float(value: &Value) -> Option<f64> {
    digits(value)?.parse().ok().filter(|number: &f64| number.is_finite())
}
