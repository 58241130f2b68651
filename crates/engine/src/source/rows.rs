//! The rows of a feed: generated on demand, or read ahead from a file.

use std::collections::VecDeque;
use std::fmt;
use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use arrow_array::RecordBatch;
use chrono::Utc;
use tokio::sync::mpsc;
use tokio::task::yield_now;
use tokio::time::timeout;
use zerobus_feeder_base::select::gather_batches;

use super::rewrite::TimedBatch;
use super::{Cursor, Generate, InputTimes, InvalidRow, Made, Replayed, Rewrite, Rows, SharedTime};

const BATCHES_READ_AHEAD: usize = 2;
/// How long the rest of an input is read for, only to count it.
const COUNTING_TIME: Duration = Duration::from_millis(300);
/// The same, to find out which of its rows were due.
const TIMING_TIME: Duration = Duration::from_secs(2);

/// Makes a batch, on any thread.
pub type MakeBatch = Box<dyn FnOnce() -> Result<Made> + Send>;

pub struct Source {
    kind: Kind,
    /// Set where a scenario keeps track of rows that have no time of their own: how many earlier runs have sent.
    sent_before: Option<u64>,
}

impl From<Kind> for Source {
    fn from(kind: Kind) -> Self {
        Self { kind, sent_before: None }
    }
}

/// Something wrong with an input that does not end it.
pub enum InputProblem {
    InvalidRow(InvalidRow),
    /// A generated row that lacks a required value, with the cause.
    Incomplete(Arc<str>),
    /// Something to know of, such as a key that matches no column.
    Note(String),
}

impl fmt::Display for InputProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::InvalidRow(row) => write!(formatter, "invalid row at {row}"),
            Self::Incomplete(cause) => write!(formatter, "invalid row: {cause}"),
            Self::Note(note) => formatter.write_str(note),
        }
    }
}

enum Kind {
    Generated(Arc<dyn Generate>),
    /// The rows of a scenario's table that are dated before this time.
    Dated(Box<Cursor>, i64),
    Replayed(ReadAhead),
}

struct ReadAhead {
    reader: mpsc::Receiver<Result<TimedBatch>>,
    looped: bool,
    ended: bool,
    batches: VecDeque<RecordBatch>,
    /// Counts of valid rows, from the start of the input.
    read: u64,
    taken: u64,
    /// An invalid row is reported once the number of valid rows before it is below this.
    reached: u64,
    /// Each with the number of valid rows before it, so that it counts only if the run gets that far.
    invalid: VecDeque<(u64, InvalidRow)>,
    /// Valid rows that an earlier run has sent.
    to_skip: u64,
    notes: Vec<String>,
    rewrite: Option<Arc<Rewrite>>,
    /// Under `--speed`: when each row that has not been taken is due, and the scheduler's copy of that.
    due: VecDeque<i64>,
    times: InputTimes,
    /// The time of a row that is due at the start, if rows are dated by when they are due.
    clock: Option<i64>,
}

impl Source {
    pub fn generated(generator: impl Generate + 'static) -> Self {
        Self::from(Kind::Generated(Arc::new(generator)))
    }

    /// The cursor's rows before `end`. They keep their own numbers and times, whenever they are taken.
    pub fn dated(mut cursor: Cursor, end: i64) -> Self {
        cursor.catch_up(end);
        Self::from(Kind::Dated(cursor.into(), end))
    }

    pub fn read_from(
        looped: bool,
        input: impl Iterator<Item = Result<impl Into<TimedBatch>>> + Send + 'static,
        rewrite: Option<Rewrite>,
    ) -> Self {
        let (batches, reader) = mpsc::channel(BATCHES_READ_AHEAD);
        // A plain thread, since a read of stdin may never return and must not hold up the exit.
        std::thread::spawn(move || {
            let read = || input.map_while(|batch| batches.blocking_send(batch.map(Into::into)).ok()).count();
            if catch_unwind(AssertUnwindSafe(read)).is_err() {
                batches
                    .blocking_send(Err(anyhow!("reading the input crashed; this is a bug in zerobus-feeder")))
                    .ok();
            }
        });
        Self::from(Kind::Replayed(ReadAhead {
            reader,
            looped,
            ended: false,
            batches: VecDeque::new(),
            read: 0,
            taken: 0,
            reached: 0,
            invalid: VecDeque::new(),
            to_skip: 0,
            notes: Vec::new(),
            rewrite: rewrite.map(Arc::new),
            due: VecDeque::new(),
            times: InputTimes::default(),
            clock: None,
        }))
    }

    /// An input that has been read whole, so that a test on paused time never waits for a thread.
    #[cfg(feature = "simulation")]
    pub fn read_ahead_of(batches: impl Iterator<Item = TimedBatch>) -> Self {
        let mut source = Self::read_from(false, std::iter::empty::<Result<TimedBatch>>(), None);
        let (sender, reader) = mpsc::channel(1000);
        batches.for_each(|batch| _ = sender.try_send(Ok(batch)));
        if let Kind::Replayed(read_ahead) = &mut source.kind {
            read_ahead.reader = reader;
        }
        source
    }

    /// Under `--speed`, dates each row by when it is due after `clock`.
    pub fn on_clock(mut self, clock: Option<i64>) -> Self {
        if let Kind::Replayed(read_ahead) = &mut self.kind {
            read_ahead.clock = clock;
        }
        self
    }

    /// When its rows are due, if the input's own times decide that. Ask once it has a row.
    pub fn input_times(&self) -> Option<InputTimes> {
        let Kind::Replayed(read_ahead) = &self.kind else { return None };
        (!read_ahead.due.is_empty()).then(|| read_ahead.times.clone())
    }

    /// Reads on for a moment, only to tell the due times of the rows up to `limit`. It uses the input up.
    pub async fn read_times_until(&mut self, limit: i64) {
        let Kind::Replayed(ReadAhead { reader, times, due, .. }) = &mut self.kind else { return };
        let mut last = due.back().copied().unwrap_or(0);
        let read = async {
            while last < limit {
                let Some(Ok(batch)) = reader.recv().await else { return times.end() };
                times.add(&batch.due);
                last = batch.due.last().copied().unwrap_or(last);
            }
        };
        timeout(TIMING_TIME, read).await.ok();
    }

    /// Goes on after the rows that earlier runs have sent, and tells how far it has come. A loop starts over.
    pub fn resumed(mut self, sent_before: u64) -> Self {
        match &mut self.kind {
            Kind::Replayed(ReadAhead { looped: true, .. }) => return self,
            Kind::Replayed(read_ahead) => read_ahead.to_skip = sent_before,
            _ => {}
        }
        Self { sent_before: Some(sent_before), ..self }
    }

    /// How many rows can be had without waiting.
    pub fn available(&self) -> u64 {
        match &self.kind {
            Kind::Generated(_) => u64::MAX,
            Kind::Dated(cursor, _) => cursor.found().len() as u64,
            Kind::Replayed(read_ahead) => read_ahead.read - read_ahead.taken,
        }
    }

    pub fn is_finite(&self) -> bool {
        matches!(&self.kind, Kind::Dated(..) | Kind::Replayed(ReadAhead { looped: false, .. }))
    }

    /// Whether `available` is all there will be.
    pub fn has_ended(&self) -> bool {
        match &self.kind {
            Kind::Generated(_) => false,
            Kind::Dated(cursor, end) => cursor.has_searched(*end),
            Kind::Replayed(read_ahead) => read_ahead.ended,
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.has_ended() && self.available() == 0
    }

    /// Returns once more input has come, or its end; never if `wanted` rows are there. It may be cancelled.
    pub async fn refill(&mut self, wanted: u64) -> Result<()> {
        if self.available() >= wanted || self.has_ended() {
            return pending().await;
        }
        if let Kind::Dated(cursor, end) = &mut self.kind {
            cursor.search(*end);
            yield_now().await;
        }
        let Kind::Replayed(read_ahead) = &mut self.kind else { return Ok(()) };
        match read_ahead.reader.recv().await.transpose()? {
            Some(replayed) => read_ahead.add(replayed),
            None => {
                read_ahead.ended = true;
                read_ahead.times.end();
            }
        }
        // With no valid row left to take, the run has reached every invalid one so far.
        if read_ahead.read == read_ahead.taken {
            read_ahead.reached = read_ahead.taken + 1;
        }
        Ok(())
    }

    /// The next problem that has not been reported. An invalid row counts once the rows before it are taken.
    pub fn take_problem(&mut self) -> Option<InputProblem> {
        let Kind::Replayed(input) = &mut self.kind else { return None };
        if !input.notes.is_empty() {
            return Some(InputProblem::Note(input.notes.remove(0)));
        }
        let (_, row) = input.invalid.pop_front_if(|(valid_before, _)| *valid_before < input.reached)?;
        Some(InputProblem::InvalidRow(row))
    }

    /// How many rows are left, up to `max`. An input that does not end in time is taken to have that many.
    /// It uses the input up.
    pub async fn count_up_to(&mut self, max: u64) -> u64 {
        let mut left = self.available();
        let Kind::Replayed(ReadAhead { reader, looped: false, .. }) = &mut self.kind else { return max };
        let count = async {
            while left < max
                && let Some(Ok(replayed)) = reader.recv().await
            {
                left += replayed.replayed.batch.num_rows() as u64;
            }
            left.min(max)
        };
        timeout(COUNTING_TIME, count).await.unwrap_or(max)
    }

    /// Returns once there is a row, or none will come. Problems go to `report` meanwhile.
    pub async fn wait_for_rows(&mut self, mut report: impl FnMut(InputProblem)) -> Result<()> {
        while self.available() == 0 && !self.has_ended() {
            self.refill(1).await?;
            std::iter::from_fn(|| self.take_problem()).for_each(&mut report);
        }
        Ok(())
    }

    /// Makes up to so many rows from a number on, without using any up. Of a file it gives the first.
    pub fn sampler(&self) -> Box<dyn Fn(u64, usize) -> Option<RecordBatch> + Send> {
        match &self.kind {
            Kind::Generated(generator) => {
                let generator = generator.clone();
                Box::new(move |first, rows| Some(generator.sample(first, rows)))
            }
            Kind::Dated(cursor, _) => Self::generated(cursor.generator.clone()).sampler(),
            Kind::Replayed(read_ahead) => {
                let (batch, rewrite) = (read_ahead.batches.front().cloned(), read_ahead.rewrite.clone());
                Box::new(move |_, rows| {
                    let batch = batch.as_ref().map(|batch| batch.slice(0, rows.min(batch.num_rows())))?;
                    let rows = Rows::stepped(0, 1, vec![Utc::now().timestamp_micros(); batch.num_rows()]);
                    rewrite.as_ref().map_or(Some(batch.clone()), |rewrite| rewrite.apply(&batch, &rows).ok())
                })
            }
        }
    }

    pub fn shared_time(&self) -> Option<SharedTime> {
        match &self.kind {
            Kind::Generated(generator) => generator.shared_time(),
            _ => None,
        }
    }

    /// Takes these rows, to be made later. There must be as many `available`.
    pub fn take(&mut self, mut rows: Rows) -> MakeBatch {
        let Some(sent_before) = self.sent_before else { return self.take_numbered(rows) };
        rows.numbers.iter_mut().for_each(|number| *number += sent_before);
        let (numbers, make) = (rows.numbers.clone(), self.take_numbered(rows));
        Box::new(move || {
            let made = make()?;
            // Only their numbers tell where these rows stand.
            let numbers = made.rows.map_or(numbers, |valid| valid.numbers);
            Ok(Made { rows: Some(Rows { times: vec![0; numbers.len()], numbers }), ..made })
        })
    }

    fn take_numbered(&mut self, mut rows: Rows) -> MakeBatch {
        match &mut self.kind {
            Kind::Generated(generator) => {
                let generator = generator.clone();
                Box::new(move || generator.make(rows))
            }
            Kind::Dated(cursor, end) => {
                let (generator, rows) = (cursor.generator.clone(), cursor.take(rows.times.len()));
                // So that the next batch is a full one too.
                if cursor.found().len() < rows.times.len() {
                    cursor.search(*end);
                }
                Box::new(move || generator.make(rows))
            }
            Kind::Replayed(read_ahead) => {
                let due = read_ahead.due.drain(..rows.times.len().min(read_ahead.due.len()));
                for (time, due) in rows.times.iter_mut().zip(due) {
                    *time = read_ahead.clock.map_or(*time, |clock| clock.saturating_add(due));
                }
                let (parts, rewrite) = (read_ahead.take(rows.times.len()), read_ahead.rewrite.clone());
                Box::new(move || {
                    let batch = match parts.as_slice() {
                        [only] => only.clone(),
                        parts => {
                            let whole = parts.iter().map(|part| 0..part.num_rows()).enumerate();
                            gather_batches(parts, &Vec::from_iter(whole))?
                        }
                    };
                    rewrite.map_or(Ok(batch.clone()), |rewrite| rewrite.apply(&batch, &rows)).map(Made::from)
                })
            }
        }
    }
}

impl ReadAhead {
    fn add(&mut self, TimedBatch { replayed: Replayed { batch, invalid, notes }, due }: TimedBatch) {
        self.notes.extend(notes);
        let skipped = self.to_skip.min(batch.num_rows() as u64);
        self.to_skip -= skipped;
        let batch = batch.slice(skipped as usize, batch.num_rows() - skipped as usize);
        let due = due.get(skipped as usize..).unwrap_or_default();
        self.due.extend(due);
        self.times.add(due);
        let placed =
            |row: InvalidRow| Some((self.read + (row.valid_before as u64).checked_sub(skipped)?, row));
        self.invalid.extend(Vec::from_iter(invalid.into_iter().filter_map(placed)));
        self.read += batch.num_rows() as u64;
        self.batches.extend(Some(batch).filter(|batch| batch.num_rows() > 0));
    }

    fn take(&mut self, mut rows: usize) -> Vec<RecordBatch> {
        self.taken += rows as u64;
        self.reached = self.taken + u64::from(self.ended && self.taken == self.read);
        let mut parts = Vec::new();
        while rows > 0
            && let Some(mut batch) = self.batches.pop_front()
        {
            if batch.num_rows() > rows {
                self.batches.push_front(batch.slice(rows, batch.num_rows() - rows));
                batch = batch.slice(0, rows);
            }
            rows -= batch.num_rows();
            parts.push(batch);
        }
        parts
    }
}
