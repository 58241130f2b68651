//! The rows that are claimed and have not left: those being made, and the parcel that waits for room.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::cursor::{Claim, Cursor};
use super::dispatch::{Dispatch, Outgoing};
use super::supply::Supply;
use super::workshop::Workshop;
use crate::metrics::{Metrics, Recorder, Section};
use crate::transport::Packer;

pub(super) struct Unsent {
    packer: Arc<Packer>,
    request_rows: usize,
    /// Each job also tells how long it took.
    workshop: Workshop<Result<(Outgoing, Duration)>>,
    /// The section, the row count and the cursor's advance of each job in the workshop.
    claims: VecDeque<(Section, u64, u64)>,
    outgoing: Option<Outgoing>,
    /// How many requests the latest parcel came to.
    pub requests_a_parcel: usize,
    /// How long the latest parcel took to make.
    pub making_time: Duration,
}

impl Unsent {
    pub fn new(packer: Arc<Packer>, request_rows: usize) -> Self {
        Self {
            packer,
            request_rows,
            workshop: Workshop::new(),
            claims: VecDeque::new(),
            outgoing: None,
            requests_a_parcel: 0,
            making_time: Duration::ZERO,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.outgoing.is_none()
    }

    pub fn is_waiting_for_room(&self) -> bool {
        self.outgoing.is_some()
    }

    pub fn can_make_more(&self) -> bool {
        self.workshop.has_room()
    }

    pub fn make(
        &mut self,
        Claim { section, rows, due, advance }: Claim,
        heavy: bool,
        supply: &mut Supply,
        metrics: &Metrics,
    ) {
        self.claims.push_back((section, rows.times.len() as u64, advance));
        let (order, packer, request_rows) =
            (supply.order(rows, section, metrics), self.packer.clone(), self.request_rows);
        self.workshop.submit(heavy, self.making_time, move || {
            let started = Instant::now();
            let parcel = Arc::new(packer.pack(&order()?, request_rows)?);
            Ok((Outgoing { section, parcel, due: due.into(), next_request: 0 }, started.elapsed()))
        });
    }

    /// Returns when another thread has finished the oldest parcel.
    pub async fn progress(&mut self) {
        self.workshop.progress().await;
    }

    /// Sends, in order, all that is made and that there is room for.
    pub fn hand_over(
        &mut self,
        cursor: &mut Cursor,
        dispatch: &mut Dispatch,
        recorder: &mut Recorder,
    ) -> Result<()> {
        loop {
            self.outgoing.take_if(|outgoing| dispatch.send(outgoing, recorder));
            if self.outgoing.is_some() {
                return Ok(());
            }
            let Some((made, making_time)) = self.workshop.take().transpose()? else { return Ok(()) };
            if let Some((_, rows, advance)) = self.claims.pop_front() {
                cursor.correct(advance, rows, made.parcel.bytes() as u64);
            }
            (self.requests_a_parcel, self.making_time) = (made.parcel.requests(), making_time);
            self.outgoing = Some(made);
        }
    }

    /// Drops them all, and tells how many rows of which section that was.
    pub fn discard(&mut self) -> impl Iterator<Item = (Section, u64)> {
        self.workshop.clear();
        let waiting = self.outgoing.take().map(|Outgoing { section, parcel, next_request, .. }| {
            (section, (next_request..parcel.requests()).map(|request| parcel.size_of(request).0 as u64).sum())
        });
        self.claims.drain(..).map(|(section, rows, _)| (section, rows)).chain(waiting)
    }
}
