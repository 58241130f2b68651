//! The rows that are reserved and have not left: those being made, and the batch that waits for room.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::dispatch::{Dispatch, Outgoing};
use super::jobs::JobQueue;
use super::schedule::DueTimes;
use super::scheduler::{Reservation, Scheduler};
use crate::metrics::{Recorder, Section};
use crate::source::{InputProblem, Made, Source};
use crate::transport::Protocol;

pub(super) struct Unsent {
    protocol: Arc<dyn Protocol>,
    request_rows: usize,
    pub jobs: JobQueue<Result<Finished>>,
    /// The section, the row count and the scheduler's advance of each job in the job queue.
    reservations: VecDeque<(Section, u64, u64)>,
    outgoing: Option<Outgoing>,
    /// How many requests the latest batch came to.
    pub requests_per_batch: usize,
    /// How long the latest batch took to make.
    pub making_time: Duration,
}

/// What a job gives back.
pub(super) struct Finished {
    outgoing: Outgoing,
    invalid: Vec<(usize, Arc<str>)>,
    making_time: Duration,
}

impl Unsent {
    pub fn new(protocol: Arc<dyn Protocol>, request_rows: usize) -> Self {
        Self {
            protocol,
            request_rows,
            jobs: JobQueue::new(),
            reservations: VecDeque::new(),
            outgoing: None,
            requests_per_batch: 0,
            making_time: Duration::ZERO,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.reservations.is_empty() && self.outgoing.is_none()
    }

    pub fn is_waiting_for_room(&self) -> bool {
        self.outgoing.is_some()
    }

    pub fn make(
        &mut self,
        Reservation { section, rows, due, advance }: Reservation,
        heavy: bool,
        source: &mut Source,
    ) {
        self.reservations.push_back((section, rows.times.len() as u64, advance));
        let (make, protocol, request_rows) = (source.take(rows), self.protocol.clone(), self.request_rows);
        self.jobs.submit(heavy, self.making_time, move || {
            let started = Instant::now();
            let Made { batch, invalid, rows } = make()?;
            let encoded = Arc::new(protocol.pack(&batch, request_rows)?);
            let due = due.map(|due| of_valid_rows(due, batch.num_rows(), &invalid));
            let outgoing = Outgoing { section, encoded, due, rows, next_request: 0 };
            Ok(Finished { outgoing, invalid, making_time: started.elapsed() })
        });
    }

    /// Sends, in order, all that is made and that there is room for.
    pub fn send_ready(
        &mut self,
        scheduler: &mut dyn Scheduler,
        dispatch: &mut Dispatch,
        recorder: &mut Recorder,
    ) -> Result<()> {
        loop {
            self.outgoing.take_if(|outgoing| dispatch.send(outgoing, recorder));
            if self.outgoing.is_some() {
                return Ok(());
            }
            let Some(Finished { outgoing: made, invalid, making_time }) = self.jobs.take().transpose()?
            else {
                return Ok(());
            };
            for (_, cause) in invalid {
                record_problem(&InputProblem::Incomplete(cause), made.section, recorder);
            }
            if let Some((_, rows, advance)) = self.reservations.pop_front() {
                scheduler.correct_for_size(advance, rows, made.encoded.bytes() as u64);
            }
            (self.requests_per_batch, self.making_time) = (made.encoded.requests(), making_time);
            self.outgoing = Some(made);
        }
    }

    /// Drops them all, and tells how many rows of which section that was.
    pub fn discard(&mut self) -> impl Iterator<Item = (Section, u64)> {
        self.jobs.clear();
        let waiting = self.outgoing.take().map(|Outgoing { section, encoded, next_request, .. }| {
            let rows = (next_request..encoded.requests()).map(|request| encoded.size_of(request).0);
            (section, (rows.sum::<usize>() + encoded.oversized.len()) as u64)
        });
        self.reservations.drain(..).map(|(section, rows, _)| (section, rows)).chain(waiting)
    }
}

fn of_valid_rows(due: DueTimes, valid: usize, invalid: &[(usize, Arc<str>)]) -> DueTimes {
    if invalid.is_empty() {
        return due;
    }
    let kept = (0..valid + invalid.len()).filter(|row| invalid.binary_search_by_key(row, |it| it.0).is_err());
    DueTimes::Listed(kept.map(|row| due.of(row as u64)).collect())
}

pub(super) fn record_problem(problem: &InputProblem, section: Section, recorder: &mut Recorder) {
    let text = problem.to_string();
    match problem {
        InputProblem::Note(_) => recorder.note(text),
        _ if recorder.invalid(section, &text) => tracing::warn!("{text}"),
        _ => {}
    }
}
