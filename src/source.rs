//! Rows as Arrow batches: generated or replayed.

mod arrays;
mod generate;
mod random;
mod replay;
mod rows;
mod telemetry;

use arrow_array::RecordBatch;

pub use generate::Generator;
pub use replay::{InvalidRow, Replay, ReplayOptions, Replayed, Restamp};
pub use rows::{InputProblem, MakeBatch, Source};
pub use telemetry::Telemetry;

/// The rows to generate: row i has the number `first + i * step` and the time `times[i]`.
#[derive(Clone, Debug)]
pub struct Rows {
    pub first: u64,
    pub step: u64,
    /// Microseconds since the epoch.
    pub times: Vec<i64>,
}

impl Rows {
    /// Each row's number and time.
    fn iter(&self) -> impl Iterator<Item = (u64, i64)> {
        let number = |index: usize| self.first.wrapping_add(self.step.wrapping_mul(index as u64));
        self.times.iter().enumerate().map(move |(index, &time)| (number(index), time))
    }
}

/// A row depends on the seed, its number and its time, and on nothing else. So any thread or machine can make
/// any of the rows, in batches of any size.
pub trait Generate: Send + Sync {
    fn generate(&self, rows: &Rows) -> RecordBatch;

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
