//! The timetable of a replay under `--speed`, which keeps the gaps between the input's own times.

use std::collections::VecDeque;
use std::time::Duration;

use chrono::Utc;

use super::by_time::Timetable;
use crate::load::{Load, Position, Shard, micros, scaled_factor};
use crate::source::{InputTimes, Rows};

/// The rate that is shown is that of so many microseconds ahead.
const RATE_WINDOW: i64 = 1_000_000;

/// Not `i64::MAX`, which would say that the rows have ended.
const FAR_FUTURE: i64 = i64::MAX / 2;

pub struct ReplayTimes {
    input: InputTimes,
    /// Each row's `number` is when it would be due if no key had changed the pace.
    found: VecDeque<Position>,
    /// How many rows have been read, and when the last of them would be due.
    read: u64,
    last: i64,
    has_ended: bool,
    taken: u64,
    /// This shard's share of `--count`.
    max_rows: u64,
    shard: Shard,
    time_limit: Option<Duration>,
    /// The time of the latest change of pace, and what that time was without any.
    changed_at: (i64, i64),
    factor: f64,
    is_paused: bool,
}

impl ReplayTimes {
    pub fn new(input: InputTimes, load: &Load) -> Self {
        let shard = load.shard;
        Self {
            input,
            found: VecDeque::new(),
            read: 0,
            last: 0,
            has_ended: false,
            taken: 0,
            max_rows: load
                .count
                .map_or(u64::MAX, |count| count.saturating_sub(shard.index).div_ceil(shard.count)),
            shard,
            time_limit: load.duration,
            changed_at: (0, 0),
            factor: 1.0,
            is_paused: false,
        }
    }

    /// When a row is due, given when it would be without any change of pace.
    fn due(&self, planned: i64) -> i64 {
        let (time, planned_then) = self.changed_at;
        match planned.saturating_sub(planned_then) {
            ..=0 => time,
            _ if self.is_paused => FAR_FUTURE,
            ahead => time.saturating_add((ahead as f64 / self.factor) as i64),
        }
    }

    fn mean_rate(&self) -> f64 {
        if self.last > 0 { (self.read - 1) as f64 * 1e6 / self.last as f64 * self.factor } else { 0.0 }
    }
}

impl Timetable for ReplayTimes {
    fn start(&self) -> i64 {
        0
    }

    fn end(&self) -> i64 {
        // The last row has a gap too, so that ten rows at 10 a second take a second.
        let gap = (self.last / (self.read as i64 - 1).max(1)).max(1);
        let by_rows = if self.has_ended { self.due(self.last.saturating_add(gap)) } else { i64::MAX };
        by_rows.min(self.time_limit.map_or(i64::MAX, micros))
    }

    fn time_limit(&self) -> Option<Duration> {
        self.time_limit
    }

    fn ends_by_rows(&self) -> bool {
        self.time_limit.is_none_or(|limit| self.end() < micros(limit))
    }

    fn search(&mut self, _: Duration) {
        let (times, has_ended) = self.input.take();
        for planned in times.into_iter().take((self.max_rows - self.read).try_into().unwrap_or(usize::MAX)) {
            (self.read, self.last) = (self.read + 1, planned);
            self.found.push_back(Position { time: self.due(planned), number: planned as u64 });
        }
        self.has_ended = has_ended || self.read == self.max_rows;
    }

    fn found(&self) -> &VecDeque<Position> {
        &self.found
    }

    fn searched_until(&self) -> i64 {
        if self.has_ended { i64::MAX } else { self.due(self.last) }
    }

    fn take(&mut self, rows: usize) -> Rows {
        let first = self.shard.index + self.taken * self.shard.count;
        self.found.drain(..rows);
        self.taken += rows as u64;
        Rows::stepped(first, self.shard.count, vec![Utc::now().timestamp_micros(); rows])
    }

    /// The part of the input that there was no time to read is taken to go on at its mean rate.
    fn skip_uncountable(&mut self, time: i64) -> Option<u64> {
        let unread = Some(time.saturating_sub(self.searched_until())).filter(|unread| *unread > 0)?;
        let rows =
            std::mem::take(&mut self.found).len() as u64 + (self.mean_rate() * unread as f64 / 1e6) as u64;
        (self.last, self.max_rows, self.has_ended) = (self.last + unread, self.read, true);
        Some(rows)
    }

    fn rows_left(&self) -> Option<u64> {
        None
    }

    fn rate_at(&self, time: i64) -> f64 {
        let ahead = |time| self.found.partition_point(|row| row.time < time);
        let window = self.searched_until().saturating_sub(time).min(RATE_WINDOW);
        if window > 0 {
            (ahead(time + window) - ahead(time)) as f64 * 1e6 / window as f64
        } else {
            self.mean_rate()
        }
    }

    fn peak_rate(&self) -> f64 {
        self.mean_rate() * self.shard.count as f64
    }

    fn is_paused(&self) -> bool {
        self.is_paused
    }

    fn change_pace(&mut self, time: i64, factor: Option<f64>) {
        let (changed, planned) = self.changed_at;
        let passed = if self.is_paused { 0.0 } else { (time - changed) as f64 * self.factor };
        self.changed_at = (time, planned + passed as i64);
        self.factor = scaled_factor(self.factor, factor.unwrap_or(1.0));
        self.is_paused ^= factor.is_none();
        for index in self.found.partition_point(|row| row.time <= time)..self.found.len() {
            self.found[index].time = self.due(self.found[index].number as i64);
        }
    }
}
