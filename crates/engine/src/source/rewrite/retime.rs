//! Follows the input's own times: tells when each row is due under `--speed`, and moves them under `--shift-times`.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use arrow_array::RecordBatch;
use parking_lot::Mutex;
use zerobus_feeder_base::files::STDIO;
use zerobus_feeder_schema::{Schema, TimeText};

use super::ReplayChanges;
use super::time_form::{Shift, TimeForm, located, shift_all};
use crate::load::{Shard, micros};
use crate::source::{Replay, ReplayOptions, Replayed};

/// Between two passes over an input whose rows all have one time, in microseconds.
const PAUSE_WITHOUT_GAPS: i64 = 1_000_000;
/// A row that would have been due this many microseconds before the one that it follows is out of order.
const LATE: f64 = 1e6;

pub struct TimedBatch {
    pub replayed: Replayed,
    /// Under `--speed`: the microseconds from the start of the run to when each row is due. They never fall.
    pub due: Vec<i64>,
}

impl From<Replayed> for TimedBatch {
    fn from(replayed: Replayed) -> Self {
        Self { replayed, due: Vec::new() }
    }
}

/// The due times of the rows that have been read, on their way from the source to the scheduler.
#[derive(Clone, Default)]
pub struct InputTimes(Arc<Mutex<(VecDeque<i64>, bool)>>);

impl InputTimes {
    pub(in crate::source) fn add(&self, due: &[i64]) {
        self.0.lock().0.extend(due);
    }

    pub(in crate::source) fn end(&self) {
        self.0.lock().1 = true;
    }

    /// The times that have come since the last call, and whether those were the last.
    pub fn take(&self) -> (VecDeque<i64>, bool) {
        let mut shared = self.0.lock();
        (std::mem::take(&mut shared.0), shared.1)
    }

    /// Rows a second, going by the times that are waiting.
    pub fn mean_rate(&self) -> Option<f64> {
        let times = &self.0.lock().0;
        let span = times.back()? - times.front()?;
        (span > 0).then(|| (times.len() - 1) as f64 * 1e6 / span as f64)
    }
}

pub struct Retimer {
    schema: Schema,
    changes: ReplayChanges,
    column: (Vec<usize>, TimeForm),
    /// Where the first row's time is moved to.
    origin: i64,
    first_time: Option<i64>,
    /// Of this pass over the input: how far it lies behind the first, its rows, and its latest time after `first_time`.
    pass_start: i64,
    rows: i64,
    latest: i64,
    /// How many rows were out of order. `None` once the user has been told, and after the first pass.
    late_rows: Option<i64>,
}

impl Retimer {
    /// `None` if the changes do not go by the input's times.
    pub fn new(schema: &Schema, changes: &ReplayChanges, origin: i64) -> Result<Option<Self>> {
        if changes.speed.is_none() && !changes.shift_times {
            return Ok(None);
        }
        let (schema, changes, column) = (schema.clone(), changes.clone(), time_column(schema, changes)?);
        Ok(Some(Self {
            schema,
            changes,
            column,
            origin,
            first_time: None,
            pass_start: 0,
            rows: 0,
            latest: 0,
            late_rows: Some(0),
        }))
    }

    pub fn reads(&self, indices: &[usize]) -> bool {
        self.column.0 == indices
    }

    /// It loops by itself, since each pass must come after the one before.
    pub fn open(mut self, options: ReplayOptions) -> Result<impl Iterator<Item = Result<TimedBatch>> + Send> {
        let (looped, once) = (options.looped, ReplayOptions { looped: false, ..options });
        if once.shard.count > 1 && once.paths.iter().all(|path| path != STDIO) {
            // Every shard counts from the first row of all.
            let first =
                Replay::open(ReplayOptions { shard: Shard::default(), ..once.clone() }, &self.schema)?.next();
            self.first_time =
                first.and_then(|first| self.times(&first.ok()?.batch).into_iter().flatten().next());
        }
        let mut pass = Some(Replay::open(once.clone(), &self.schema)?);
        Ok(std::iter::from_fn(move || {
            loop {
                let batch = match pass.as_mut()?.next() {
                    Some(replayed) => replayed.and_then(|replayed| self.retime(replayed)),
                    None if looped && self.rows > 0 => match self.begin_pass(&once) {
                        Ok(next) => {
                            pass = Some(next);
                            continue;
                        }
                        Err(error) => Err(error),
                    },
                    None => return None,
                };
                pass.take_if(|_| batch.is_err() || self.due(self.latest) >= self.until());
                return Some(batch);
            }
        }))
    }

    fn begin_pass(&mut self, options: &ReplayOptions) -> Result<Replay> {
        let mean_gap =
            self.latest.checked_div(self.rows * options.shard.count as i64 - 1).filter(|_| self.latest > 0);
        self.pass_start =
            self.pass_start.saturating_add(self.latest + mean_gap.map_or(PAUSE_WITHOUT_GAPS, |it| it.max(1)));
        (self.rows, self.latest, self.late_rows) = (0, 0, None);
        Replay::open(options.clone(), &self.schema)
    }

    fn times(&self, batch: &RecordBatch) -> Vec<Option<i64>> {
        self.column.1.read(located(batch.columns(), &self.column.0))
    }

    fn due(&self, after_first: i64) -> i64 {
        (self.pass_start.saturating_add(after_first) as f64 / self.changes.speed.unwrap_or(1.0)).round()
            as i64
    }

    fn until(&self) -> i64 {
        self.changes.until.map_or(i64::MAX, micros)
    }

    /// While time has not moved forward at all, the smallest step back counts.
    fn count_if_late(&mut self, behind: i64) {
        if let (Some(late_rows), Some(speed)) = (&mut self.late_rows, self.changes.speed) {
            *late_rows += i64::from(behind > 0 && (self.latest == 0 || behind as f64 / speed >= LATE));
        }
    }

    fn retime(&mut self, mut replayed: Replayed) -> Result<TimedBatch> {
        let times = self.times(&replayed.batch);
        if times.is_empty() {
            return Ok(replayed.into());
        }
        self.first_time = self.first_time.or(times.iter().flatten().next().copied());
        let first_time = self.first_time.with_context(|| {
            let name = &self.schema.columns[self.column.0[0]].name;
            format!(
                "the first rows have no time in `{name}`; name the column that has one with --time-column"
            )
        })?;
        // A row without a time, or with an earlier one than the row before, is due with that row.
        let mut due = Vec::from_iter(times.iter().map(|time| {
            self.latest = self.latest.max(time.map_or(0, |time| time - first_time));
            self.count_if_late(time.map_or(0, |time| self.latest.saturating_sub(time - first_time)));
            self.due(self.latest)
        }));
        self.rows += due.len() as i64;
        if self.late_rows.take_if(|late| *late * 2 >= self.rows).is_some() {
            let name = &self.schema.columns[self.column.0[0]].name;
            replayed.notes.push(format!(
                "the input runs backwards or out of order in `{name}`, so --speed cannot keep its gaps, and sends \
                 most rows at once; sort it with the oldest row first, or use --eps"
            ));
        }
        due.truncate(due.partition_point(|due| *due < self.until()));
        replayed.batch = replayed.batch.slice(0, due.len());
        if self.changes.shift_times {
            let shift = Shift::between(first_time, self.origin.saturating_add(self.pass_start));
            let columns = replayed.batch.columns().iter().zip(&self.schema.columns).enumerate();
            let shifted = columns.map(|(index, (array, column))| match self.reads(&[index]) {
                true => self.column.1.shift(array, shift),
                false => shift_all(array, column, shift),
            });
            replayed.batch = RecordBatch::try_new(replayed.batch.schema(), shifted.collect())?;
        }
        Ok(TimedBatch { replayed, due: if self.changes.speed.is_some() { due } else { Vec::new() } })
    }
}

/// The column that is named; else `event_time`, else the first that holds a time, and a date only as a last resort.
fn time_column(schema: &Schema, changes: &ReplayChanges) -> Result<(Vec<usize>, TimeForm)> {
    if let Some(name) = &changes.time_column {
        let (indices, column) = schema.locate(name).map_err(|problem| anyhow!("--time-column: {problem}"))?;
        return Ok((indices, TimeForm::named("--time-column", column)?));
    }
    let timed = schema.columns.iter().enumerate().filter_map(|(index, column)| {
        let form = TimeForm::of(column)?;
        let is_date = [TimeForm::Date, TimeForm::Text(TimeText::Date)].contains(&form);
        Some(((is_date, !column.name.eq_ignore_ascii_case("event_time"), index), form))
    });
    let ((.., index), form) = timed.min_by_key(|(rank, _)| *rank).context(
        "--speed and --shift-times go by a column that holds each row's time; name it with --time-column",
    )?;
    Ok((vec![index], form))
}
