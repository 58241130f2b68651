//! Rows as Arrow batches: generated or replayed.

mod arrays;
mod cursor;
mod generate;
mod like;
mod random;
mod replay;
mod rewrite;
mod rows;
mod scenario;
mod telemetry;

use std::sync::Arc;

use arrow_array::RecordBatch;
pub use cursor::Cursor;
#[cfg(any(test, feature = "simulation"))]
pub use cursor::samples as scenarios;
pub use generate::{Generator, InScenario};
pub use like::learn;
pub use replay::{InvalidRow, Replay, ReplayOptions, Replayed, infer};
pub use rewrite::{InputTimes, ReplayChanges, Rewrite, TimedBatch, replay, settle_time_units};
pub use rows::{InputProblem, MakeBatch, Source};
pub use scenario::{History, Occurrence, Scenario, Timing, table_seed};
pub use telemetry::Telemetry;

use crate::load::Position;

/// The rows to generate: the number and the time of each.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub numbers: Vec<u64>,
    /// Microseconds since the epoch.
    pub times: Vec<i64>,
}

impl Rows {
    /// Row i has the number `first + i * step`.
    pub fn stepped(first: u64, step: u64, times: Vec<i64>) -> Self {
        let numbers = (0..times.len() as u64).map(|index| first.wrapping_add(step.wrapping_mul(index)));
        Self { numbers: numbers.collect(), times }
    }

    pub fn position(&self, row: usize) -> Position {
        Position { time: self.times[row], number: self.numbers[row] }
    }

    fn iter(&self) -> impl Iterator<Item = (u64, i64)> {
        self.numbers.iter().copied().zip(self.times.iter().copied())
    }
}

impl FromIterator<Position> for Rows {
    fn from_iter<I: IntoIterator<Item = Position>>(positions: I) -> Self {
        let (numbers, times) = positions.into_iter().map(|it| (it.number, it.time)).unzip();
        Self { numbers, times }
    }
}

/// The rows that were asked for, without the invalid ones.
pub struct Made {
    pub batch: RecordBatch,
    /// The index that each invalid row would have had, in order, and its cause.
    pub invalid: Vec<(usize, Arc<str>)>,
    /// The rows of `batch`, if they are a scenario's, which keeps track of how far it has come.
    pub rows: Option<Rows>,
}

impl From<RecordBatch> for Made {
    fn from(batch: RecordBatch) -> Self {
        Self { batch, invalid: Vec::new(), rows: None }
    }
}

/// A row depends on the seed, its number and its time, and on nothing else. So any thread or machine can make
/// any of the rows, in batches of any size.
pub trait Generate: Send + Sync {
    fn generate(&self, rows: &Rows) -> RecordBatch;

    /// As [`Self::generate`], for rows that are to be sent or written. An error ends the run.
    fn make(&self, rows: Rows) -> anyhow::Result<Made> {
        Ok(self.generate(&rows).into())
    }

    /// Rows like those that are sent once `sent` have been, for sizing and for show.
    fn sample(&self, sent: u64, rows: usize) -> RecordBatch {
        self.generate(&Rows::stepped(sent, 1, vec![chrono::Utc::now().timestamp_micros(); rows]))
    }

    fn shared_time(&self) -> Option<SharedTime> {
        None
    }
}

/// Rows that must count from one instant: row n is to get the time of row `n - n % rows`.
#[derive(Clone, Copy)]
pub struct SharedTime {
    pub rows: u64,
    /// The other rows keep their own time.
    pub applies_to: fn(u64) -> bool,
}
