//! Everything that is wrong with the settings or the input, gathered to be shown at once.

use std::fmt::{self, Display};

use crate::text::printable;

const MAX_LISTED: usize = 100;

/// One line for each problem, safe to print. As an error, this ends the program with status 2.
#[derive(Clone, Debug, Default, PartialEq, thiserror::Error)]
pub struct Problems(pub Vec<String>);

impl Problems {
    /// A single problem, for `map_err`.
    pub fn one(problem: impl Display) -> Self {
        Self::from_iter([problem])
    }

    pub fn push(&mut self, problem: impl Display) {
        self.0.push(printable(&format!("{problem:#}")));
    }

    /// Notes a problem of the column at `path`, or of the whole schema if that is empty. Only so many are listed.
    pub fn push_at(&mut self, path: &str, problem: impl Display) {
        match self.0.len() {
            MAX_LISTED => self.push("there are more problems than these"),
            listed if listed > MAX_LISTED => {}
            _ if path.is_empty() => self.push(problem),
            _ => self.push(format_args!("column `{path}`: {problem}")),
        }
    }

    /// The value, or `None` with its error noted.
    pub fn note<T>(&mut self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|problem| self.push(problem)).ok()
    }

    /// As [`Self::note`], for an error that is a list of problems.
    pub fn note_all<T>(&mut self, result: Result<T, Self>) -> Option<T> {
        result.map_err(|found| self.0.extend(found.0)).ok()
    }

    /// The same problems, each after the name of its place.
    pub fn within(self, place: impl Display) -> Self {
        self.0.into_iter().map(|problem| format!("{place}: {problem}")).collect()
    }

    /// `value`, unless there is any problem.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        self.or_some(Some(value))
    }

    /// As [`Self::or`], for a value that is `None` only when a problem has been noted.
    pub fn or_some<T>(self, value: Option<T>) -> Result<T, Self> {
        value.filter(|_| self.0.is_empty()).ok_or(self)
    }
}

impl<T: Display> FromIterator<T> for Problems {
    fn from_iter<I: IntoIterator<Item = T>>(problems: I) -> Self {
        let mut all = Self::default();
        problems.into_iter().for_each(|problem| all.push(problem));
        all
    }
}

impl Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let [only] = self.0.as_slice() {
            return formatter.write_str(only);
        }
        write!(formatter, "{} problems:", self.0.len())?;
        self.0.iter().try_for_each(|problem| write!(formatter, "\n  - {problem}"))
    }
}
