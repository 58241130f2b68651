//! The time that each row carries: the moment when it is made or, with `--clock`, a time that follows from its number.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::source::{Rows, SharedTime};

pub(super) struct RowTimes {
    /// Microseconds since the epoch.
    clock: Option<i64>,
    shared: Option<SharedTime>,
    /// The first row of the latest group that shares a time, and that time.
    group: Option<(u64, i64)>,
}

impl RowTimes {
    pub fn new(clock: Option<DateTime<Utc>>, shared: Option<SharedTime>) -> Self {
        Self { clock: clock.map(|clock| clock.timestamp_micros()), shared, group: None }
    }

    /// Gives times to `count` rows. `due` tells when the row of any number is due, if it has a due time.
    pub fn stamp(
        &mut self,
        first: u64,
        step: u64,
        count: u64,
        due: impl Fn(u64) -> Option<Duration>,
    ) -> Rows {
        let (clock, now) = (self.clock, Utc::now().timestamp_micros());
        let time_of = |row| {
            clock.and_then(|clock| Some(clock.saturating_add(due(row)?.as_micros() as i64))).unwrap_or(now)
        };
        let numbers = (0..count).map(|index| first.saturating_add(index.saturating_mul(step)));
        let mut times =
            if clock.is_some() { numbers.clone().map(time_of).collect() } else { vec![now; count as usize] };
        if let Some(shared) = self.shared {
            for (row, time) in numbers.zip(&mut times) {
                // The group's first row may be another shard's.
                let leader = row - row % shared.rows;
                self.group.take_if(|(first, _)| *first != leader);
                let (_, group_time) = self.group.get_or_insert_with(|| (leader, time_of(leader)));
                *time = if (shared.applies_to)(row) { *group_time } else { *time };
            }
        }
        Rows::stepped(first, step, times)
    }
}
