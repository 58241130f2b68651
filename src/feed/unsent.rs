//! The rows that are claimed and have not left: those being made, and the parcel that waits for room.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use super::cursor::Claim;
use super::dispatch::{Dispatch, Outgoing};
use super::supply::Supply;
use super::workshop::Workshop;
use crate::metrics::{Metrics, Recorder, Section};
use crate::transport::Packer;

pub(super) struct Unsent {
    packer: Arc<Packer>,
    request_rows: usize,
    workshop: Workshop<Result<Outgoing>>,
    /// The section and the row count of each job in the workshop.
    claims: VecDeque<(Section, u64)>,
    outgoing: Option<Outgoing>,
    /// How many requests the latest parcel came to.
    pub requests_a_parcel: usize,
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
        Claim { section, rows, due }: Claim,
        heavy: bool,
        supply: &mut Supply,
        metrics: &Metrics,
    ) {
        self.claims.push_back((section, rows.times.len() as u64));
        let (order, packer, request_rows) =
            (supply.order(rows, section, metrics), self.packer.clone(), self.request_rows);
        self.workshop.submit(heavy, move || {
            let parcel = Arc::new(packer.pack(&order()?, request_rows)?);
            Ok(Outgoing { section, parcel, due: due.into(), next_request: 0 })
        });
    }

    /// Returns when another thread has finished the oldest parcel.
    pub async fn progress(&mut self) {
        self.workshop.progress().await;
    }

    /// Sends, in order, all that is made and that there is room for.
    pub fn hand_over(&mut self, dispatch: &mut Dispatch, recorder: &mut Recorder) -> Result<()> {
        loop {
            self.outgoing.take_if(|outgoing| dispatch.send(outgoing, recorder));
            if self.outgoing.is_some() {
                return Ok(());
            }
            let Some(made) = self.workshop.take().transpose()? else { return Ok(()) };
            self.claims.pop_front();
            self.requests_a_parcel = made.parcel.requests();
            self.outgoing = Some(made);
        }
    }

    /// Drops them all, and tells how many rows of which section that was.
    pub fn discard(&mut self) -> impl Iterator<Item = (Section, u64)> {
        self.workshop.clear();
        let waiting = self.outgoing.take().map(|Outgoing { section, parcel, next_request, .. }| {
            (section, (next_request..parcel.requests()).map(|request| parcel.size_of(request).0 as u64).sum())
        });
        self.claims.drain(..).chain(waiting)
    }
}
