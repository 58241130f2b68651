//! The timetable of a scenario's table.

use std::collections::VecDeque;
use std::time::Duration;

use super::by_time::Timetable;
use crate::load::{Position, micros};
use crate::source::{Cursor, Rows};

/// Rows are found this many microseconds ahead, which is longer than the pacer ever sleeps.
const LOOKAHEAD: i64 = 150_000;
/// Bounds the memory of a backlog. Rows beyond it are found, and counted as due, when there is room.
const MAX_FOUND: usize = 1 << 20;
/// Going through more missed rows than this would hold up the end of the run, so their number is worked out.
const MAX_COUNTED: u64 = 5_000_000;

pub struct ScenarioTimes {
    cursor: Cursor,
    time_limit: Option<Duration>,
}

impl ScenarioTimes {
    pub fn new(cursor: Cursor) -> Self {
        Self { time_limit: cursor.scenario().plan().time_limit(cursor.table()), cursor }
    }
}

impl Timetable for ScenarioTimes {
    fn start(&self) -> i64 {
        self.cursor.timing().live_start()
    }

    fn end(&self) -> i64 {
        self.cursor.timing().end(self.cursor.table()).unwrap_or(i64::MAX)
    }

    fn time_limit(&self) -> Option<Duration> {
        self.time_limit
    }

    fn ends_by_rows(&self) -> bool {
        self.end() < self.time_limit.map_or(i64::MAX, |limit| self.start() + micros(limit))
    }

    fn search(&mut self, elapsed: Duration) {
        // The live start may move with it, but by far less than a timing reaches ahead.
        self.cursor.catch_up(self.start() + micros(elapsed) + 2 * LOOKAHEAD);
        let (time, end) = (self.start() + micros(elapsed), self.end());
        while self.cursor.found().len() < MAX_FOUND && !self.cursor.has_searched(end.min(time + LOOKAHEAD)) {
            self.cursor.search(end.min(time + 2 * LOOKAHEAD));
        }
    }

    fn found(&self) -> &VecDeque<Position> {
        self.cursor.found()
    }

    fn searched_until(&self) -> i64 {
        self.cursor.searched_until()
    }

    fn take(&mut self, rows: usize) -> Rows {
        self.cursor.take(rows)
    }

    fn skip_uncountable(&mut self, time: i64) -> Option<u64> {
        Some(self.cursor.estimate_rows(time))
            .filter(|rows| *rows > MAX_COUNTED)
            .inspect(|_| self.cursor.skip_to(time))
    }

    fn rows_left(&self) -> Option<u64> {
        let is_root = self.cursor.timing().root(self.cursor.table()) == self.cursor.table();
        (is_root && self.end() < i64::MAX).then(|| self.cursor.estimate_rows(self.end()))
    }

    fn rate_at(&self, time: i64) -> f64 {
        self.cursor.rate_at(time)
    }

    fn peak_rate(&self) -> f64 {
        self.cursor.peak_rate() * self.cursor.scenario().max_factor()
    }

    fn is_paused(&self) -> bool {
        self.cursor.scenario().is_paused()
    }
}
