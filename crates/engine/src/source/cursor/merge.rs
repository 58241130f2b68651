//! Merges a table's lanes, each of which is in the order of time. It gives the numbers that `repeat` leaves room for.
//!
//! Each lane looks a few rows ahead. Up to the earliest of the places that they have reached no row is missing, so
//! those rows are sorted together.

use std::collections::VecDeque;

use crate::load::{Position, Shard};
use crate::source::scenario::{Lane, Timing, first_where};

/// How many rows all lanes together look ahead, and the least for one of them.
const ROWS_AHEAD: usize = 8192;
const MIN_ROWS_AHEAD: usize = 8;

pub struct Merge {
    table: usize,
    /// A shard has the rows that follow its rows of the root.
    shard: Shard,
    queues: Vec<Queue>,
    /// In order. It is empty only if no row comes.
    merged: VecDeque<Position>,
}

struct Queue {
    lane: Lane,
    /// The position in the lane of the first root row that it has not looked at.
    place: u64,
    ahead: VecDeque<Key>,
}

/// A row's time above its number: one wide integer is compared without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key(i128);

impl Key {
    /// The last that a row which comes can have.
    const LAST: Self = Self::new(i64::MAX - 1, u64::MAX);

    const fn new(time: i64, number: u64) -> Self {
        Self((time as i128) << 64 | number as i128)
    }

    fn position(self) -> Position {
        Position { time: (self.0 >> 64) as i64, number: self.0 as u64 }
    }
}

impl Merge {
    pub fn new(timing: &Timing, table: usize, shard: Shard) -> Self {
        let queue = |lane| Queue { lane, place: 0, ahead: VecDeque::new() };
        Self {
            table,
            shard,
            queues: timing.lanes(table).into_iter().map(queue).collect(),
            merged: VecDeque::new(),
        }
    }

    /// Goes to the first row that is at `position` or later.
    pub fn seek(&mut self, timing: &Timing, position: Position) {
        let (table, per_root_row) = (self.table, timing.numbers_per_root_row(self.table));
        let root_rows = timing.numbers_by(timing.root(table), position.time);
        for Queue { lane, place, ahead } in &mut self.queues {
            let is_ahead = |root_row| {
                let number = root_row * per_root_row + lane.offsets[lane.offsets.len() - 1];
                root_row >= root_rows || Position { time: timing.time_of(table, number), number } >= position
            };
            *place = first_where(0, root_rows, |place| is_ahead(lane.root_row(place)));
            ahead.clear();
        }
        self.merge_more(timing);
        // The position may lie among the rows of one root row.
        while self.merged.front().is_some_and(|row| *row < position) {
            self.take(timing, 1, i64::MAX);
        }
    }

    /// `i64::MAX` if no row comes.
    pub fn next_time(&self) -> i64 {
        self.merged.front().map_or(i64::MAX, |row| row.time)
    }

    /// Some of the next rows before `time`, up to `count`. The timing must be that of the last [`Merge::seek`].
    pub fn take(&mut self, timing: &Timing, count: usize, time: i64) -> Vec<Position> {
        let count = count.min(self.merged.partition_point(|row| row.time < time));
        let taken = self.merged.drain(..count).collect();
        if count > 0 && self.merged.is_empty() {
            self.merge_more(timing);
        }
        taken
    }

    fn merge_more(&mut self, timing: &Timing) {
        self.look_ahead(timing);
        let reached = self.queues.iter().filter_map(|queue| queue.ahead.back());
        let (bound, mut keys) = (reached.fold(Key::LAST, |bound, key| bound.min(*key)), Vec::new());
        for Queue { ahead, .. } in &mut self.queues {
            keys.extend(ahead.drain(..ahead.partition_point(|key| *key <= bound)));
        }
        keys.sort_unstable();
        self.merged = keys.into_iter().map(Key::position).collect();
    }

    fn look_ahead(&mut self, timing: &Timing) {
        let (Shard { index: shard, count: shards }, table) = (self.shard, self.table);
        let (wanted, per_root_row) =
            ((ROWS_AHEAD / self.queues.len()).max(MIN_ROWS_AHEAD), timing.numbers_per_root_row(table));
        let (mut numbers, mut ends) = (Vec::with_capacity(ROWS_AHEAD), Vec::new());
        for Queue { lane, place, ahead } in &mut self.queues {
            let end = numbers.len() + wanted.saturating_sub(ahead.len());
            while numbers.len() < end {
                let root_row = lane.root_row(*place);
                if shards > 1 && root_row % shards != shard {
                    *place +=
                        if lane.index.is_none() { (shard + shards - *place % shards) % shards } else { 1 };
                    continue;
                }
                for number in lane.offsets.iter().map(|offset| root_row * per_root_row + offset) {
                    // Whether it stays is hard to predict, so there is no branch on that.
                    let length = numbers.len() + usize::from(timing.is_within_repeat(table, number));
                    numbers.push(number);
                    numbers.truncate(length);
                }
                *place += 1;
            }
            ends.push(numbers.len());
        }
        let (times, mut start) = (timing.times_of(table, &numbers), 0);
        for (queue, end) in self.queues.iter_mut().zip(ends) {
            let rows = times[start..end].iter().zip(&numbers[start..end]);
            queue.ahead.extend(rows.map(|(time, number)| Key::new(*time, *number)));
            start = end;
        }
    }
}
