//! What a table remembers of its rows: their number, and a sample of their times for each recent commit.

use std::collections::VecDeque;
use std::time::Duration;

use chrono::Utc;

/// At the usual 5 s, a little more than the 15 minutes that table latency looks back.
const KEPT_COMMITS: usize = 200;
const SAMPLE_SIZE: usize = 128;

pub struct Arrivals {
    period_micros: i64,
    rows: u64,
    commits: VecDeque<Commit>,
}

pub struct Commit {
    /// When its rows become visible, in microseconds since the epoch.
    pub time: i64,
    pub rows: u64,
    /// One for each of the table's time columns.
    pub samples: Vec<Sample>,
}

/// A uniform sample of a column's values.
#[derive(Default)]
pub struct Sample {
    pub seen: u64,
    pub values: Vec<i64>,
}

impl Arrivals {
    pub fn new(commit_delay: Duration) -> Self {
        let period_micros = i64::try_from(commit_delay.as_micros()).unwrap_or(i64::MAX).max(1);
        Self { period_micros, rows: 0, commits: VecDeque::new() }
    }

    /// `times` holds the values of each time column.
    pub fn add(&mut self, rows: u64, times: &[Vec<i64>]) {
        let now = Utc::now().timestamp_micros();
        let mut commit = self.commits.pop_back_if(|commit| commit.time > now).unwrap_or_else(|| Commit {
            time: now.saturating_add(self.period_micros),
            rows: 0,
            samples: times.iter().map(|_| Sample::default()).collect(),
        });
        commit.rows += rows;
        for (sample, values) in commit.samples.iter_mut().zip(times) {
            values.iter().for_each(|value| sample.add(*value));
        }
        if self.commits.len() == KEPT_COMMITS {
            self.commits.pop_front();
        }
        self.commits.push_back(commit);
        self.rows += rows;
    }

    pub fn visible_rows(&self, now: i64) -> u64 {
        self.rows
            - self.commits.iter().filter(|commit| commit.time > now).map(|commit| commit.rows).sum::<u64>()
    }

    pub fn visible_commits(&self, now: i64) -> impl Iterator<Item = &Commit> {
        self.commits.iter().filter(move |commit| commit.time <= now)
    }
}

impl Sample {
    fn add(&mut self, value: i64) {
        self.seen += 1;
        if self.values.len() < SAMPLE_SIZE {
            self.values.push(value);
        } else if let Some(slot) = self.values.get_mut(rand::random_range(0..self.seen) as usize) {
            *slot = value;
        }
    }
}
