//! The rows that an export leaves out: it tells of the first few, and counts all.

use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use crate::metrics::MAX_INVALID_LISTED;
use crate::source::InputProblem;
use crate::units::show;

pub struct InvalidRows {
    warn: fn(String),
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    replayed: u64,
    generated: u64,
    /// One expression may spoil any number of rows, so each cause is told once.
    causes: Vec<Arc<str>>,
}

impl InvalidRows {
    pub fn new(warn: fn(String)) -> Self {
        Self { warn, tally: Mutex::default() }
    }

    pub(super) fn note(&self, problem: InputProblem) {
        let mut tally = self.tally.lock();
        let is_told = match &problem {
            InputProblem::Note(_) => true,
            InputProblem::InvalidRow(_) => {
                tally.replayed += 1;
                tally.replayed <= MAX_INVALID_LISTED as u64
            }
            InputProblem::Incomplete(cause) => {
                tally.generated += 1;
                let is_new = tally.causes.len() < MAX_INVALID_LISTED && !tally.causes.contains(cause);
                tally.causes.extend(is_new.then(|| cause.clone()));
                is_new
            }
        };
        if is_told {
            (self.warn)(problem.to_string());
        }
    }

    /// Fails if there were any.
    pub fn check(&self) -> Result<()> {
        let Tally { replayed, generated, .. } = *self.tally.lock();
        let found =
            [(replayed, "of the input did not fit the table"), (generated, "lacked a required value")];
        let found = found.iter().filter(|(rows, _)| *rows > 0);
        let found =
            Vec::from_iter(found.map(|(rows, what)| format!("{} {what}", show::counted(*rows, "row"))));
        ensure!(found.is_empty(), "{}", found.join(", and "));
        Ok(())
    }
}
