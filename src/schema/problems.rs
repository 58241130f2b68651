//! Everything that is wrong with a schema, gathered so that it can be mended in one go.

use std::fmt::Display;

const MOST_LISTED: usize = 100;

/// One line for each problem, safe to print.
#[derive(Clone, Debug, Default, PartialEq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Problems(pub Vec<String>);

impl Problems {
    pub(super) fn one(problem: impl Display) -> Problems {
        Problems(vec![crate::text::printable(&problem.to_string())])
    }

    /// Notes a problem of the column at `path`, or of the whole schema if that is empty.
    pub(super) fn add(&mut self, path: &str, problem: impl Display) {
        let line = match self.0.len() {
            MOST_LISTED => "there are more problems than these".to_owned(),
            listed if listed > MOST_LISTED => return,
            _ if path.is_empty() => problem.to_string(),
            _ => format!("column `{path}`: {problem}"),
        };
        self.0.push(crate::text::printable(&line));
    }

    pub(super) fn or<T>(self, value: T) -> Result<T, Problems> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}
