//! When each row of each table happens, as things stand. Tables are given by their position in the plan.

use std::collections::BTreeMap;

use super::curve::Curve;
use super::follower::{Follower, LANES, Lane};
use super::history::{History, Occurrence};
use crate::load::{Cadence, ScenarioPlan, micros};
use crate::source::random::Seed;

/// A run that is killed may have sent rows up to this many microseconds after it last saved its history.
pub const UNSAVED_MICROS: i64 = 5_000_000;

pub struct Timing {
    tables: Vec<(String, TableTiming)>,
    history: History,
    live_start: i64,
    horizon: i64,
}

enum TableTiming {
    Once(u64),
    Rate(Curve),
    Follows(Follower),
    Untimed,
}

impl Timing {
    pub(super) fn new(plan: &ScenarioPlan, history: History, live_start: i64, horizon: i64) -> Self {
        // All tables share the noise, so that they are busy together.
        let traffic_seed = Seed::new(plan.seed).child("traffic");
        let tables = plan.tables.iter().map(|table| {
            let timing = match &table.cadence {
                Cadence::Once(count) => TableTiming::Once(*count),
                Cadence::Rate(rate) => {
                    TableTiming::Rate(Curve::new((table, rate), &history, traffic_seed, live_start, horizon))
                }
                Cadence::Follows(follows) => TableTiming::Follows(Follower::new(follows, table.seed)),
                Cadence::Untimed => TableTiming::Untimed,
            };
            (table.name.clone(), timing)
        });
        Self { tables: tables.collect(), history, live_start, horizon }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn live_start(&self) -> i64 {
        self.live_start
    }

    /// Later rows may have no time yet.
    pub fn horizon(&self) -> i64 {
        self.horizon
    }

    /// The history from which another run goes on, if this one gets no further than `now`.
    pub fn history_until(&self, now: i64) -> History {
        let end = self.end_of_rates().unwrap_or(i64::MAX).min(now + UNSAVED_MICROS).max(self.live_start);
        let mut history = History { end, ..self.history.clone() };
        for (name, table) in &mut history.tables {
            let own_end = self.tables.iter().position(|(known, _)| known == name).and_then(|it| self.end(it));
            table.cut_at(own_end.map_or(end, |own_end| own_end.min(end)));
        }
        history
    }

    pub fn incidents_of(&self, table: usize) -> impl Iterator<Item = &Occurrence> {
        self.history.incidents.iter().filter(move |incident| incident.table == self.tables[table].0)
    }

    #[inline]
    fn follower(&self, table: usize) -> Option<&Follower> {
        if let TableTiming::Follows(follower) = &self.tables[table].1 { Some(follower) } else { None }
    }

    /// The table itself if it follows another, then its parent if that does, and so on.
    fn chain(&self, table: usize) -> impl Iterator<Item = &Follower> {
        std::iter::successors(self.follower(table), |follower| self.follower(follower.plan.parent))
    }

    /// The table at the head of its chain, which may be the table itself.
    pub fn root(&self, table: usize) -> usize {
        self.chain(table).last().map_or(table, |first| first.plan.parent)
    }

    /// How many numbers belong to each row of the root.
    pub fn numbers_per_root_row(&self, table: usize) -> u64 {
        self.chain(table).map(Follower::max_repeat).product()
    }

    /// The most rows that one parent can have.
    pub fn max_repeat(&self, table: usize) -> u64 {
        self.follower(table).map_or(1, Follower::max_repeat)
    }

    /// The least and the most time from a row of the root to those of this table.
    pub fn lag(&self, table: usize) -> (i64, i64) {
        self.chain(table)
            .fold((0, 0), |(min, max), it| (min + it.plan.after.start(), max + it.plan.after.end()))
    }

    /// Whether `repeat` leaves room for this number, all along the chain.
    #[inline(always)]
    pub fn is_within_repeat(&self, table: usize, mut number: u64) -> bool {
        self.chain(table).fold(true, |is_within, follower| {
            let (parent, index) = follower.parent_and_index(number);
            number = parent;
            is_within & follower.is_within_repeat(parent, index)
        })
    }

    /// `i64::MAX` for a row that never comes, or lies beyond the horizon.
    pub fn times_of(&self, table: usize, numbers: &[u64]) -> Vec<i64> {
        match &self.tables[table].1 {
            TableTiming::Once(count) => numbers
                .iter()
                .map(|number| if number < count { self.history.origin } else { i64::MAX })
                .collect(),
            TableTiming::Rate(curve) => once_for_each_run(numbers, |numbers| curve.times_of(numbers)),
            TableTiming::Follows(follower) => self.times_after(
                table,
                numbers,
                self.times_of(follower.plan.parent, &self.parents(table, numbers)),
            ),
            TableTiming::Untimed => vec![i64::MAX; numbers.len()],
        }
    }

    pub fn parents(&self, table: usize, numbers: &[u64]) -> Vec<u64> {
        let Some(follower) = self.follower(table) else { return Vec::new() };
        numbers.iter().map(|number| follower.parent_and_index(*number).0).collect()
    }

    /// Turns the times of these rows' parents into their own.
    pub fn times_after(&self, table: usize, numbers: &[u64], mut times: Vec<i64>) -> Vec<i64> {
        if let Some(follower) = self.follower(table) {
            follower.delay(&mut times, numbers, self.numbers_per_root_row(follower.plan.parent));
        }
        times
    }

    pub fn time_of(&self, table: usize, number: u64) -> i64 {
        self.times_of(table, &[number])[0]
    }

    /// The count of a table that is filled once.
    pub fn fixed_count(&self, table: usize) -> Option<u64> {
        if let TableTiming::Once(count) = self.tables[table].1 { Some(count) } else { None }
    }

    /// Every row that has come by `time` has a lower number. Unless the table follows another, all of those have come.
    #[inline]
    pub fn numbers_by(&self, table: usize, time: i64) -> u64 {
        match &self.tables[table].1 {
            TableTiming::Once(count) if time >= self.history.origin => *count,
            TableTiming::Rate(curve) => curve.count_rows(time),
            TableTiming::Follows(follower) => {
                let parents =
                    self.numbers_by(follower.plan.parent, time.saturating_sub(*follower.plan.after.start()));
                parents * follower.max_repeat()
            }
            _ => 0,
        }
    }

    /// The rows a second of a table that has a rate.
    pub fn rate_at(&self, table: usize, time: i64) -> f64 {
        if let TableTiming::Rate(curve) = &self.tables[table].1 { curve.rate_at(time) } else { 0.0 }
    }

    /// The table sends the rows before this time; `None` if it goes on for ever.
    pub fn end(&self, table: usize) -> Option<i64> {
        match &self.tables[table].1 {
            TableTiming::Rate(curve) => curve.end,
            TableTiming::Follows(follower) => {
                // A row that would come days after the others is not waited for.
                let own_end = follower.plan.duration.map(|duration| self.live_start + micros(duration));
                let last_row = self.end(self.root(table)).map(|end| end + self.lag(table).1);
                [own_end, self.end_of_rates(), last_row].into_iter().flatten().min()
            }
            _ => Some(self.history.origin + 1),
        }
    }

    /// When the last of the tables that have a rate ends; `None` if one never does, or there is none.
    fn end_of_rates(&self) -> Option<i64> {
        let ends = self.tables.iter().filter_map(|(_, table)| match table {
            TableTiming::Rate(curve) => Some(curve.end),
            _ => None,
        });
        ends.collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// Lanes that together hold each of the table's numbers once.
    pub(in crate::source) fn lanes(&self, table: usize) -> Vec<Lane> {
        let mut by_delay = BTreeMap::<_, Vec<u64>>::new();
        for offset in 0..self.numbers_per_root_row(table) {
            let mut rest = offset;
            let indices = self.chain(table).filter_map(|follower| {
                let index = rest % follower.max_repeat();
                rest /= follower.max_repeat();
                follower.has_random_delay().then_some(index)
            });
            by_delay.entry(Vec::from_iter(indices)).or_default().push(offset);
        }
        let is_dealt = self.chain(table).any(Follower::has_random_delay);
        let indices = if is_dealt { (0..LANES).map(Some).collect() } else { vec![None] };
        let lanes =
            |offsets: Vec<u64>| indices.iter().map(move |&index| Lane { index, offsets: offsets.clone() });
        by_delay.into_values().flat_map(lanes).collect()
    }
}

/// Asks only once for a number that comes several times running, as the parent of several rows does.
fn once_for_each_run(numbers: &[u64], times_of: impl Fn(&[u64]) -> Vec<i64>) -> Vec<i64> {
    if numbers.array_windows().take(64).all(|[one, next]| one != next) {
        return times_of(numbers);
    }
    let (mut distinct, mut last) = (vec![numbers[0]; numbers.len()], 0);
    let indices = Vec::from_iter(numbers.iter().map(|&number| {
        last += usize::from(distinct[last] != number);
        distinct[last] = number;
        last
    }));
    let times = times_of(&distinct[..=last]);
    indices.into_iter().map(|index| times[index]).collect()
}
