//! The time of each row of a table that has a rate: where the integral of that rate reaches the row's number.

use super::arrivals::poisson_place;
use super::history::{History, Span};
use super::traffic::{self, STEP_MICROS};
use crate::load::{Arrivals, Ramp, RatePlan, TablePlan};
use crate::source::random::Seed;

/// A `count` that would take longer than this, 20 years, is not looked for.
const MAX_COUNT_MICROS: i64 = 20 * 365 * 86_400_000_000;
/// Leaves room for the numbers of the rows that follow these.
const MAX_ROWS: f64 = (1_u64 << 53) as f64;

pub struct Curve {
    /// The ramps count seconds from this time.
    origin: i64,
    ramps: Vec<Ramp>,
    /// The `rows_before` of each ramp, close together for searching.
    firsts: Vec<f64>,
    /// Shortens the search: how many of `firsts` lie before each of some even steps, and how many steps a row is.
    guide: (Vec<u32>, f64),
    /// Set for Poisson arrivals.
    gaps: Option<Seed>,
    /// The rows that have a time.
    rows: u64,
    /// When its count, its duration or its stages end.
    pub end: Option<i64>,
}

impl Curve {
    /// Holds for rows up to `horizon`, and for all of a count.
    pub fn new(
        (table, plan): (&TablePlan, &RatePlan),
        history: &History,
        traffic_seed: Seed,
        live_start: i64,
        horizon: i64,
    ) -> Self {
        let spans = history.tables.get(&table.name).map_or(&[][..], |table| &table.spans);
        let mut curve = Self {
            origin: history.origin,
            ramps: Vec::new(),
            firsts: Vec::new(),
            guide: Default::default(),
            gaps: (plan.arrivals == Arrivals::Poisson).then(|| Seed::new(table.seed).child("arrivals")),
            rows: u64::MAX,
            end: Some(spans.last().map_or(live_start, |span| span.end.max(live_start)))
                .filter(|it| *it < i64::MAX),
        };
        let factors = factors(history, &table.name);
        let mut ramps = spans.iter().flat_map(|span| ramps(span, &factors, traffic_seed, history.origin));
        curve.extend(&mut ramps, horizon, 0.0);
        if let Some(count) = plan.count {
            let last = curve.count_rows(live_start - 1).saturating_add(count);
            curve.extend(&mut ramps, live_start + MAX_COUNT_MICROS, curve.place(last));
            // Rows can share a microsecond.
            let end = curve.time_of(last).max(curve.time_of(last - 1).saturating_add(1));
            curve.end = curve.end.into_iter().chain(Some(end).filter(|end| *end < i64::MAX)).min();
            curve.rows = last;
        }
        curve.rows = curve.end.map_or(curve.rows, |end| curve.count_rows(end - 1));
        curve
    }

    /// Adds ramps up to `time`; or, for a `place` above zero, until one reaches that.
    fn extend(&mut self, ramps: &mut impl Iterator<Item = Ramp>, time: i64, place: f64) {
        let is_enough = |curve: &Self| {
            let is_there = place > 0.0 && curve.integral() > place;
            is_there || curve.ramps.last().is_some_and(|last| last.end >= curve.seconds(time))
        };
        while !is_enough(self)
            && let Some(ramp) = ramps.next()
        {
            let rows_before = self.integral();
            self.ramps.push(Ramp { rows_before, ..ramp });
            self.firsts.push(rows_before);
        }
        let steps = 2 * self.firsts.len();
        let steps_per_row = steps as f64 / self.firsts.last().map_or(1.0, |last| last + 1.0);
        let before = |step| self.firsts.partition_point(|first| ((first * steps_per_row) as usize) < step);
        self.guide = ((0..steps + 2).map(|step| before(step) as u32).collect(), steps_per_row);
    }

    fn integral(&self) -> f64 {
        self.ramps.last().map_or(0.0, |last| last.rows_at(last.end)).min(MAX_ROWS)
    }

    fn seconds(&self, time: i64) -> f64 {
        seconds_between(self.origin, time)
    }

    #[inline(always)]
    fn place(&self, number: u64) -> f64 {
        match self.gaps {
            Some(seed) => poisson_place(seed, number),
            None => number as i64 as f64,
        }
    }

    /// The ramp in which the integral reaches the place of a row, if that row comes. It is often that of `hint`.
    #[inline(always)]
    fn ramp_of(&self, number: u64, place: f64, hint: &mut usize) -> Option<&Ramp> {
        let first = |ramp| self.firsts.get(ramp).copied().unwrap_or(f64::INFINITY);
        if !(first(*hint)..first(*hint + 1)).contains(&place) {
            let (guide, steps_per_row) = &self.guide;
            let step = ((place * steps_per_row) as u32 as usize).min(guide.len() - 2);
            let (low, high) = (guide[step] as usize, guide[step + 1] as usize);
            // Of several ramps that start at one place, all but the last are empty.
            *hint = (low + self.firsts[low..high].partition_point(|first| *first <= place)).saturating_sub(1);
        }
        let comes = number < self.rows && (*hint + 1 < self.ramps.len() || place < self.integral());
        comes.then(|| &self.ramps[*hint])
    }

    #[inline(always)]
    fn time_in(&self, ramp: Option<&Ramp>, place: f64) -> i64 {
        let Some(ramp) = ramp else { return i64::MAX };
        self.origin.saturating_add((ramp.time_of(place).min(ramp.end) * 1e6 + 0.5) as i64)
    }

    /// `i64::MAX` for a row that never comes, or lies beyond the horizon.
    fn time_of(&self, number: u64) -> i64 {
        let place = self.place(number);
        self.time_in(self.ramp_of(number, place, &mut 0), place)
    }

    /// As [`Curve::time_of`]. Each step waits for the last, so short loops let the processor work on many rows at once.
    pub fn times_of(&self, numbers: &[u64]) -> Vec<i64> {
        let places = Vec::from_iter(numbers.iter().map(|number| self.place(*number)));
        // The rows of a batch often all lie in one ramp.
        let (last, mut hint) = (numbers.iter().copied().max().unwrap_or(0), 0);
        if let Some(ramp) = self.ramp_of(last, self.place(last), &mut hint)
            && places.iter().all(|place| *place >= ramp.rows_before)
        {
            return places.iter().map(|place| self.time_in(Some(ramp), *place)).collect();
        }
        let ramps =
            numbers.iter().zip(&places).map(|(number, place)| self.ramp_of(*number, *place, &mut hint));
        let ramps = Vec::from_iter(ramps);
        ramps.iter().zip(&places).map(|(ramp, place)| self.time_in(*ramp, *place)).collect()
    }

    fn ramp_at(&self, time: i64) -> Option<&Ramp> {
        let seconds = self.seconds(time);
        self.ramps[..self.ramps.partition_point(|ramp| ramp.start <= seconds)].last()
    }

    /// Rows a second.
    pub fn rate_at(&self, time: i64) -> f64 {
        let seconds = self.seconds(time);
        let ramp =
            self.ramp_at(time).filter(|ramp| seconds < ramp.end && self.end.is_none_or(|end| time < end));
        ramp.map_or(0.0, |ramp| ramp.rate_at(seconds))
    }

    /// How many rows have this time or an earlier one.
    pub fn count_rows(&self, time: i64) -> u64 {
        let has_come = |number| self.time_of(number) <= time.min(i64::MAX - 1);
        let guess =
            self.ramp_at(time).map_or(0.0, |ramp| ramp.rows_at(self.seconds(time)).min(MAX_ROWS)) as u64;
        // Rounding and random gaps put the answer near the guess, so the search widens from there.
        let (mut low, mut high, mut step) = (guess.min(self.rows), guess.min(self.rows), 1);
        while has_come(high) {
            (low, high, step) = (high + 1, high + step, 2 * step);
        }
        while low > 0 && !has_come(low - 1) {
            (low, high, step) = (low.saturating_sub(step), low - 1, 2 * step);
        }
        first_where(low, high, |number| !has_come(number))
    }
}

fn seconds_between(origin: i64, time: i64) -> f64 {
    if time == i64::MAX { f64::INFINITY } else { time.saturating_sub(origin) as f64 / 1e6 }
}

/// Each time at which keys and incidents change what a table's rate is multiplied by, with the new factor.
fn factors(history: &History, table: &str) -> Vec<(i64, f64)> {
    let incidents = Vec::from_iter(history.incidents.iter().filter(|it| it.table == table && it.rate != 1.0));
    let changes = history.rate_changes.iter().map(|(time, _)| *time);
    let mut times = Vec::from_iter(changes.chain(incidents.iter().flat_map(|it| [it.start, it.end])));
    times.sort_unstable();
    let with_factor = |time| {
        let lasting = incidents.iter().filter(|incident| incident.lasts_at(time));
        (time, factor_at(&history.rate_changes, time).0 * lasting.map(|it| it.rate).product::<f64>())
    };
    times.into_iter().map(with_factor).collect()
}

/// The factor in force, and when the next one comes.
fn factor_at(factors: &[(i64, f64)], time: i64) -> (f64, i64) {
    let (past, future) = factors.split_at(factors.partition_point(|(from, _)| *from <= time));
    (past.last().map_or(1.0, |(_, factor)| *factor), future.first().map_or(i64::MAX, |(from, _)| *from))
}

/// Cuts a span into straight pieces. None depends on where it ends, so a later change leaves earlier rows alone.
fn ramps<'a>(
    span: &'a Span,
    factors: &'a [(i64, f64)],
    seed: Seed,
    origin: i64,
) -> impl Iterator<Item = Ramp> + 'a {
    let mut time = span.start;
    std::iter::from_fn(move || {
        let start = Some(time).filter(|time| *time < span.end)?;
        let (factor, next_change) = factor_at(factors, start);
        let (mut level, mut level_slope) = (1.0, 0.0);
        time = span.end.min(next_change);
        if let Some(shape) = &span.traffic {
            let step = start.div_euclid(STEP_MICROS);
            let [first, last] = [step, step + 1].map(|step| traffic::level(shape, seed, step));
            level_slope = (last - first) / seconds_between(0, STEP_MICROS);
            level = first + level_slope * seconds_between(step * STEP_MICROS, start);
            time = time.min((step + 1) * STEP_MICROS);
        }
        let rate = (span.rate + span.slope * seconds_between(span.start, start)).max(0.0);
        Some(Ramp {
            start: seconds_between(origin, start),
            end: seconds_between(origin, time),
            rate: factor * rate * level,
            slope: factor * (span.slope * level + rate * level_slope),
            rows_before: 0.0,
        })
    })
}

/// The first number from `low` up to `high` of which `holds` is true, as it then is of all later ones; else `high`.
pub fn first_where(mut low: u64, mut high: u64, holds: impl Fn(u64) -> bool) -> u64 {
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if holds(middle) { (low, middle) } else { (middle + 1, high) };
    }
    low
}
