//! How the problems of a schema are noted: by column, and only so many.

use std::fmt::Display;

use crate::problems::Problems;

const MAX_LISTED: usize = 100;

impl Problems {
    /// Notes a problem of the column at `path`, or of the whole schema if that is empty.
    pub(super) fn add(&mut self, path: &str, problem: impl Display) {
        match self.0.len() {
            MAX_LISTED => self.push("there are more problems than these"),
            listed if listed > MAX_LISTED => {}
            _ if path.is_empty() => self.push(problem),
            _ => self.push(format_args!("column `{path}`: {problem}")),
        }
    }
}
