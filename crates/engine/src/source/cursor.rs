//! Goes through the rows of a scenario's table in the order of their times, without making them.

mod merge;

use std::collections::VecDeque;
use std::sync::Arc;

use merge::Merge;

use super::scenario::{Scenario, Timing};
use super::{Generator, Rows};
use crate::load::{Cadence, Position, Shard};

/// How many numbers are tried at a time, for `where` to be worked out on them together.
const CHUNK: usize = 2048;
/// How many numbers are tried to estimate the share of them that are rows.
const SAMPLE: u64 = 8192;

pub struct Cursor {
    pub(super) generator: Generator,
    scenario: Scenario,
    table: usize,
    shard: Shard,
    /// The first row that has not been taken is here, or later.
    position: Position,
    /// The rows from `position` on that have been found.
    found: VecDeque<Position>,
    /// Every row before this time has been found.
    searched_until: i64,
    timing: Arc<Timing>,
    merge: Merge,
    numbers_per_root_row: u64,
    rows_per_root_row: f64,
}

impl Cursor {
    /// This shard's rows from `position` on; `None` for a table whose rows have no time of their own.
    pub fn new(generator: &Generator, shard: Shard, position: Position) -> Option<Self> {
        let (scenario, table) = generator.place()?;
        if matches!(scenario.plan().tables[table].cadence, Cadence::Untimed) {
            return None;
        }
        let timing = scenario.timing(position.time);
        let mut cursor = Self {
            generator: generator.clone(),
            scenario: scenario.clone(),
            table,
            shard,
            position,
            found: VecDeque::new(),
            searched_until: i64::MIN,
            merge: Merge::new(&timing, table, shard),
            numbers_per_root_row: timing.numbers_per_root_row(table),
            rows_per_root_row: 1.0,
            timing,
        };
        cursor.rows_per_root_row = cursor.sample_rows_per_root_row();
        cursor.seek();
        Some(cursor)
    }

    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub fn table(&self) -> usize {
        self.table
    }

    /// The timing that the rows were found by.
    pub fn timing(&self) -> &Timing {
        &self.timing
    }

    /// The rows that have been found and not taken, in order.
    pub fn found(&self) -> &VecDeque<Position> {
        &self.found
    }

    /// Whether every row before `time` has been found.
    pub fn has_searched(&self, time: i64) -> bool {
        self.searched_until >= time
    }

    pub fn searched_until(&self) -> i64 {
        self.searched_until
    }

    /// Takes up to so many of the rows that have been found.
    pub fn take(&mut self, rows: usize) -> Rows {
        let rows = Rows::from_iter(self.found.drain(..rows.min(self.found.len())));
        if let Some(last) = rows.times.len().checked_sub(1) {
            self.position = rows.position(last).next();
        }
        rows
    }

    /// Passes over all rows before `time`.
    pub fn skip_to(&mut self, time: i64) {
        (self.position, self.timing) = (self.position.max(Position::at(time)), self.scenario.timing(time));
        self.seek();
    }

    /// Takes in what has happened in the scenario, which may change the rows ahead.
    pub fn catch_up(&mut self, time: i64) {
        let timing = self.scenario.timing(time);
        if !Arc::ptr_eq(&timing, &self.timing) {
            self.timing = timing;
            self.seek();
        }
    }

    /// Finds some more of the rows before `time`, which `catch_up` must have been told. It may find none.
    pub fn search(&mut self, time: i64) {
        let mut candidates = self.merge.take(&self.timing, CHUNK, time);
        self.searched_until = self.searched_until.max(self.merge.next_time().min(time));
        self.generator.retain_existing(&mut candidates, &self.timing);
        self.found.extend(candidates);
    }

    fn seek(&mut self) {
        self.found.clear();
        self.searched_until = self.position.time;
        self.merge.seek(&self.timing, self.position);
    }

    fn sample_rows_per_root_row(&self) -> f64 {
        let (timing, root) = (&self.timing, self.timing.root(self.table));
        let root_rows = timing.numbers_by(root, timing.horizon());
        let sampled = root_rows.min(SAMPLE.div_ceil(self.numbers_per_root_row));
        if root == self.table || sampled == 0 {
            return 1.0;
        }
        let firsts = (0..sampled).map(|index| index * (root_rows / sampled) * self.numbers_per_root_row);
        let numbers = firsts.flat_map(|first| first..first + self.numbers_per_root_row);
        let numbers = Vec::from_iter(numbers.filter(|number| timing.is_within_repeat(self.table, *number)));
        let times = timing.times_of(self.table, &numbers);
        let mut rows =
            Vec::from_iter(numbers.into_iter().zip(times).map(|(number, time)| Position { time, number }));
        // An incident may change which rows meet a `where`.
        let (all, lag, incidents) = (rows.len(), timing.lag(self.table).1, &timing.history().incidents);
        let is_usual =
            |row: &Position| incidents.iter().all(|it| !(it.start..it.end + lag).contains(&row.time));
        if rows.iter().filter(|row| is_usual(row)).count() > all / 10 {
            rows.retain(is_usual);
        }
        let tried = rows.len();
        self.generator.retain_existing(&mut rows, timing);
        rows.len() as f64 / tried.max(1) as f64 * all as f64 / sampled as f64
    }

    /// The highest planned rate over all shards, without incidents. For a table that follows another it is an estimate.
    pub fn peak_rate(&self) -> f64 {
        match &self.scenario.plan().tables[self.timing.root(self.table)].cadence {
            Cadence::Rate(rate) => rate.peak_rate() * self.rows_per_root_row,
            _ => 0.0,
        }
    }

    /// The mean of what `of_root` gives for the times of the root rows whose followers come at `time`.
    fn over_lags(&self, time: i64, of_root: impl Fn(i64) -> f64) -> f64 {
        const POINTS: i64 = 16;
        let (min, max) = self.timing.lag(self.table);
        let lags = (0..if min == max { 1 } else { POINTS })
            .map(|it| min + (max - min) / POINTS * it + (max - min) / POINTS / 2);
        let values = Vec::from_iter(lags.map(|lag| of_root(time.saturating_sub(lag))));
        values.iter().sum::<f64>() / values.len() as f64 * self.rows_per_root_row / self.shard.count as f64
    }

    /// This shard's rows a second at `time`. For a table that follows another it is an estimate.
    pub fn rate_at(&self, time: i64) -> f64 {
        self.over_lags(time, |time| self.timing.rate_at(self.timing.root(self.table), time))
    }

    /// About how many rows are left before `time`.
    pub fn estimate_rows(&self, time: i64) -> u64 {
        let (timing, root) = (self.scenario.timing(time), self.timing.root(self.table));
        let before =
            |time: i64| self.over_lags(time, |time| timing.numbers_by(root, time.saturating_sub(1)) as f64);
        // The rows of a table that is filled once all have the same time.
        let taken = match self.position.time == timing.history().origin {
            true => self.over_lags(0, |_| self.position.number.div_ceil(self.numbers_per_root_row) as f64),
            false => before(self.position.time),
        };
        (before(time) - taken).round().max(0.0) as u64
    }
}

#[cfg(any(test, feature = "simulation"))]
pub mod samples;
#[cfg(test)]
mod tests;
