//! The rows of a feed: generated on demand, or read ahead from a file.

use std::collections::VecDeque;
use std::fmt;
use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use chrono::Utc;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::{Generate, InvalidRow, Replay, Replayed, Restamp, Rows, SharedTime};

const BATCHES_READ_AHEAD: usize = 2;
/// How long the rest of an input is read for, only to count it.
const COUNTING_TIME: Duration = Duration::from_millis(300);

/// Makes a batch, on any thread.
pub type MakeBatch = Box<dyn FnOnce() -> Result<RecordBatch> + Send>;

pub struct Source(Kind);

/// Something wrong with an input that does not end it.
pub enum InputProblem {
    InvalidRow(InvalidRow),
    UnknownKey(String),
}

impl fmt::Display for InputProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::InvalidRow(row) => write!(formatter, "invalid row at {row}"),
            Self::UnknownKey(key) => {
                write!(formatter, "the input's key {key} matches no column, and is dropped")
            }
        }
    }
}

enum Kind {
    Generated(Arc<dyn Generate>),
    Replayed(ReadAhead),
}

struct ReadAhead {
    reader: mpsc::Receiver<Result<Replayed>>,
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
    unknown_keys: Vec<String>,
    restamp: Option<Arc<Restamp>>,
}

impl Source {
    pub fn generated(generator: impl Generate + 'static) -> Self {
        Self(Kind::Generated(Arc::new(generator)))
    }

    pub fn replayed(replay: Replay, restamp: Option<Restamp>) -> Self {
        Self::read_from(replay.is_looped(), replay, restamp)
    }

    pub fn read_from(
        looped: bool,
        input: impl Iterator<Item = Result<Replayed>> + Send + 'static,
        restamp: Option<Restamp>,
    ) -> Self {
        let (batches, reader) = mpsc::channel(BATCHES_READ_AHEAD);
        // A plain thread, since a read of stdin may never return and must not hold up the exit.
        std::thread::spawn(move || {
            let read = || input.map_while(|batch| batches.blocking_send(batch).ok()).count();
            if catch_unwind(AssertUnwindSafe(read)).is_err() {
                batches
                    .blocking_send(Err(anyhow!("reading the input crashed; this is a bug in zerobus-feeder")))
                    .ok();
            }
        });
        Self(Kind::Replayed(ReadAhead {
            reader,
            looped,
            ended: false,
            batches: VecDeque::new(),
            read: 0,
            taken: 0,
            reached: 0,
            invalid: VecDeque::new(),
            unknown_keys: Vec::new(),
            restamp: restamp.map(Arc::new),
        }))
    }

    /// How many rows can be had without waiting.
    pub fn available(&self) -> u64 {
        match &self.0 {
            Kind::Generated(_) => u64::MAX,
            Kind::Replayed(read_ahead) => read_ahead.read - read_ahead.taken,
        }
    }

    pub fn is_finite(&self) -> bool {
        matches!(&self.0, Kind::Replayed(read_ahead) if !read_ahead.looped)
    }

    /// Whether `available` is all there will be.
    pub fn has_ended(&self) -> bool {
        matches!(&self.0, Kind::Replayed(read_ahead) if read_ahead.ended)
    }

    pub fn is_exhausted(&self) -> bool {
        self.has_ended() && self.available() == 0
    }

    /// Returns once more input has come, or its end; never if `wanted` rows are there. It may be cancelled.
    pub async fn refill(&mut self, wanted: u64) -> Result<()> {
        let enough = self.available() >= wanted || self.has_ended();
        let Kind::Replayed(read_ahead) = &mut self.0 else { return pending().await };
        if enough {
            return pending().await;
        }
        match read_ahead.reader.recv().await.transpose()? {
            Some(replayed) => read_ahead.add(replayed),
            None => read_ahead.ended = true,
        }
        // With no valid row left to take, the run has reached every invalid one so far.
        if read_ahead.read == read_ahead.taken {
            read_ahead.reached = read_ahead.taken + 1;
        }
        Ok(())
    }

    /// The next problem that has not been reported. An invalid row counts once the rows before it are taken.
    pub fn take_problem(&mut self) -> Option<InputProblem> {
        let Kind::Replayed(input) = &mut self.0 else { return None };
        if !input.unknown_keys.is_empty() {
            return Some(InputProblem::UnknownKey(input.unknown_keys.remove(0)));
        }
        let (_, row) = input.invalid.pop_front_if(|(valid_before, _)| *valid_before < input.reached)?;
        Some(InputProblem::InvalidRow(row))
    }

    /// How many rows are left, up to `max`. An input that does not end in time is taken to have that many.
    /// It uses the input up.
    pub async fn count_up_to(&mut self, max: u64) -> u64 {
        let mut left = self.available();
        let Kind::Replayed(ReadAhead { reader, looped: false, .. }) = &mut self.0 else { return max };
        let count = async {
            while left < max
                && let Some(Ok(replayed)) = reader.recv().await
            {
                left += replayed.batch.num_rows() as u64;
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
        match &self.0 {
            Kind::Generated(generator) => {
                let generator = generator.clone();
                Box::new(move |first, rows| {
                    Some(generator.generate(&Rows {
                        first,
                        step: 1,
                        times: vec![Utc::now().timestamp_micros(); rows],
                    }))
                })
            }
            Kind::Replayed(read_ahead) => {
                let (batch, restamp) = (read_ahead.batches.front().cloned(), read_ahead.restamp.clone());
                Box::new(move |_, rows| {
                    let batch = batch.as_ref().map(|batch| batch.slice(0, rows.min(batch.num_rows())))?;
                    let times = vec![Utc::now().timestamp_micros(); batch.num_rows()];
                    restamp.as_ref().map_or(Some(batch.clone()), |restamp| restamp.apply(&batch, &times).ok())
                })
            }
        }
    }

    pub fn shared_time(&self) -> Option<SharedTime> {
        match &self.0 {
            Kind::Generated(generator) => generator.shared_time(),
            Kind::Replayed(_) => None,
        }
    }

    /// Takes these rows, to be made later. There must be as many `available`.
    pub fn take(&mut self, rows: Rows) -> MakeBatch {
        match &mut self.0 {
            Kind::Generated(generator) => {
                let generator = generator.clone();
                Box::new(move || Ok(generator.generate(&rows)))
            }
            Kind::Replayed(read_ahead) => {
                let (parts, restamp) = (read_ahead.take(rows.times.len()), read_ahead.restamp.clone());
                Box::new(move || {
                    let batch = match parts.as_slice() {
                        [only] => only.clone(),
                        parts => concat_batches(&parts[0].schema(), parts)?,
                    };
                    restamp.map_or(Ok(batch.clone()), |restamp| restamp.apply(&batch, &rows.times))
                })
            }
        }
    }
}

impl ReadAhead {
    fn add(&mut self, Replayed { batch, invalid, unknown_keys }: Replayed) {
        self.unknown_keys.extend(unknown_keys);
        self.invalid.extend(invalid.into_iter().map(|row| (self.read + row.valid_before as u64, row)));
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
