//! Stores a table's rows in bounded memory: their count, values up to a limit, and sketches of their times.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use chrono::Utc;

use super::sketches::{Ranges, Reservoir, ValueRange};
use super::values::{KeptValues, RowValues};

/// The commits kept. At the default 5 s, they cover the 15 minutes that table latency looks back.
const MAX_COMMITS: usize = 200;

#[derive(Default)]
pub struct RowStore {
    period_micros: i64,
    /// Rows that were acknowledged, lost ones included.
    received: u64,
    rows: u64,
    commits: VecDeque<Commit>,
    /// For each time column, the values in the commits that are no longer kept.
    older_ranges: Vec<Ranges>,
    /// How many of the table's time columns, from the first, have been read in every row.
    pub known_time_columns: usize,
    /// The rows' values; `None` once they exceed their limit, or rows have come without them.
    pub values: Option<KeptValues>,
}

pub struct Commit {
    /// When its rows become visible, in microseconds since the epoch.
    pub time: i64,
    pub rows: u64,
    /// A sample and the value ranges of each of the table's time columns.
    pub sketches: Vec<(Reservoir, Ranges)>,
}

impl RowStore {
    pub fn new(commit_delay: Duration, columns: usize, time_columns: usize) -> Self {
        Self {
            period_micros: i64::try_from(commit_delay.as_micros()).unwrap_or(i64::MAX).max(1),
            older_ranges: vec![Ranges::default(); time_columns],
            known_time_columns: time_columns,
            values: Some(KeptValues::new(columns)),
            ..Self::default()
        }
    }

    /// Adds a request's rows, except those whose row number in the table is in `lost`.
    pub fn add(&mut self, count: u64, mut values: RowValues, lost: Range<u64>, max_values: usize) {
        let index = |row: u64| row.saturating_sub(self.received).min(count) as usize;
        let lost = index(lost.start)..index(lost.end);
        self.received += count;
        let rows = count - lost.len() as u64;
        if rows == 0 {
            return;
        }
        values.remove(lost);

        let (now, time_columns) = (Utc::now().timestamp_micros(), self.older_ranges.len());
        let mut commit = self.commits.pop_back_if(|commit| commit.time > now).unwrap_or_else(|| Commit {
            time: now.saturating_add(self.period_micros),
            rows: 0,
            sketches: vec![Default::default(); time_columns],
        });
        commit.rows += rows;
        self.rows += rows;
        self.known_time_columns = self.known_time_columns.min(values.times.len());
        for ((sample, ranges), times) in commit.sketches.iter_mut().zip(&values.times) {
            times.iter().flatten().for_each(|time| sample.add(*time));
            ranges.add(times.iter().flatten().copied());
        }
        self.values = self.values.take().and_then(|kept| kept.appended(values, commit.time, max_values));

        if self.commits.len() == MAX_COMMITS
            && let Some(oldest) = self.commits.pop_front()
        {
            self.older_ranges.iter_mut().zip(oldest.sketches).for_each(|(older, (_, new))| older.merge(new));
        }
        self.commits.push_back(commit);
    }

    pub fn visible_rows(&self, now: i64) -> u64 {
        let uncommitted = self.commits.iter().filter(|commit| commit.time > now);
        self.rows - uncommitted.map(|commit| commit.rows).sum::<u64>()
    }

    pub fn visible_commits(&self, now: i64) -> impl Iterator<Item = &Commit> {
        self.commits.iter().filter(move |commit| commit.time <= now)
    }

    /// The ranges that cover all visible values of a time column.
    pub fn visible_ranges(&self, time_column: usize, now: i64) -> impl Iterator<Item = &ValueRange> {
        let recent = self.visible_commits(now).map(move |commit| &commit.sketches[time_column].1);
        recent.chain([&self.older_ranges[time_column]]).flat_map(|ranges| &ranges.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ranges_of_old_commits_still_tell_one_run_from_the_next() {
        let mut store = RowStore::new(Duration::ZERO, 1, 1);
        for time in (0..1000).chain(1010..3000) {
            let mut values = RowValues::new(1, None);
            values.times[0].push(Some(time));
            store.add(1, values, 0..0, 0);
            std::thread::sleep(Duration::from_micros(2));
        }
        assert_eq!(store.commits.len(), MAX_COMMITS);
        let ranges = store.visible_ranges(0, i64::MAX);
        assert_eq!(ranges.filter(|range| range.min >= 1005).map(|range| range.rows).sum::<u64>(), 1990);
    }
}
