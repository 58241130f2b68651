//! The rows of a table that follows another: how many each parent has, and how long after it they come.
//!
//! Row `i` of parent `p` has the number `p * max_repeat + i`, so a number tells its parent, and that parent's, up
//! to a row of the root: the table at the head of the chain.
//!
//! Random delays would put rows out of order, and sorting them would take memory. So the root's rows are dealt to
//! a few lanes, each of which has its own delay. Within a lane rows keep their order, and the lanes are merged.

use crate::load::Follows;
use crate::source::random::{Seed, mix};

pub const LANES: u64 = 64;
/// A lane's delay drifts to and fro over the gap to the next lane's, this many times slower than time passes.
const DRIFT_SLOWNESS: i64 = 8;

pub struct Follower {
    pub plan: Follows,
    seed: Seed,
    /// The least delay for each lane and row index; empty if there is only one delay.
    delays: Vec<i64>,
    gap: i64,
}

/// Rows that come in the order of their root rows.
pub struct Lane {
    /// Which of the root's rows it gets, or `None` for all.
    pub index: Option<u64>,
    /// What its numbers add to the first number of their root row, in order. These rows have the same time.
    pub offsets: Vec<u64>,
}

impl Lane {
    /// Its root row of this position. Each block of rows is dealt starting from a random lane.
    #[inline]
    pub fn root_row(&self, position: u64) -> u64 {
        self.index.map_or(position, |index| position * LANES + index.wrapping_sub(mix(position)) % LANES)
    }
}

#[inline]
fn lane_of(root_row: u64) -> u64 {
    root_row.wrapping_add(mix(root_row / LANES)) % LANES
}

impl Follower {
    pub fn new(plan: &Follows, table_seed: u64) -> Self {
        let (seed, repeats) = (Seed::new(table_seed).child("follower"), *plan.repeat.end() as usize);
        let count = LANES as usize * repeats;
        let gap = (plan.after.end() - plan.after.start()) / count as i64;
        let mut steps = Vec::from_iter(if gap > 0 { 0..count as i64 } else { 0..0 });
        steps.sort_by_key(|step| seed.hash(*step as u64));
        // The rows of one parent come in the order of their index.
        steps.chunks_mut(repeats).for_each(<[i64]>::sort_unstable);
        let delays = steps.into_iter().map(|step| plan.after.start() + step * gap).collect();
        Self { plan: plan.clone(), seed, delays, gap }
    }

    #[inline]
    pub fn max_repeat(&self) -> u64 {
        *self.plan.repeat.end()
    }

    pub fn has_random_delay(&self) -> bool {
        self.gap > 0
    }

    #[inline]
    pub fn parent_and_index(&self, number: u64) -> (u64, u64) {
        match self.max_repeat() {
            1 => (number, 0),
            repeat => (number / repeat, number % repeat),
        }
    }

    /// Whether the parent has a row of this index.
    #[inline]
    pub fn is_within_repeat(&self, parent: u64, index: u64) -> bool {
        let min = *self.plan.repeat.start();
        min == self.max_repeat() || index < min + self.seed.random(mix(parent)).up_to(self.max_repeat() - min)
    }

    /// Adds to the time of each row's parent how much later that row comes.
    pub fn delay(&self, times: &mut [i64], numbers: &[u64], parents_per_root_row: u64) {
        if !self.has_random_delay() {
            return times.iter_mut().for_each(|time| *time = time.saturating_add(*self.plan.after.start()));
        }
        for (time, number) in times.iter_mut().zip(numbers) {
            let (parent, index) = self.parent_and_index(*number);
            let root_row = if parents_per_root_row > 1 { parent / parents_per_root_row } else { parent };
            *time = time.saturating_add(self.random_delay(*time, root_row, index));
        }
    }

    #[inline]
    fn random_delay(&self, parent_time: i64, root_row: u64, index: u64) -> i64 {
        let (lane, half_period) = (lane_of(root_row), self.gap * DRIFT_SLOWNESS);
        let phase = parent_time.wrapping_add((self.seed.hash(!lane) >> 8) as i64).rem_euclid(2 * half_period);
        let drift = (phase - half_period).abs() / DRIFT_SLOWNESS;
        self.delays[(lane * self.max_repeat() + index) as usize] + drift
    }
}
