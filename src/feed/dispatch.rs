//! Hands parcels to the streams as room allows, and books every row until it is answered.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::sizing::{Sizing, USUAL_ACK_SECONDS};
use super::window::Window;
use crate::databricks::{Failure, FailureKind};
use crate::metrics::{Bottleneck, Recorder, Section};
use crate::transport::{Event, Lane, Parcel, Rejection, Shipment, Stream, Transport};

/// The typical ack time follows a fall quickly and a rise slowly, so that one stall does not slow the pace.
const ACK_TIME_FALL: f64 = 0.25;
const ACK_TIME_RISE: f64 = 1.02;

/// A parcel on its way out.
pub(super) struct Outgoing {
    pub section: Section,
    pub parcel: Arc<Parcel>,
    /// The due time of each row; empty at `max`.
    pub due: Arc<[Duration]>,
    /// The requests before this one have left.
    pub next_request: usize,
}

struct Booking {
    section: Section,
    due: Arc<[Duration]>,
    sent_at: Duration,
    unanswered_requests: usize,
}

pub(super) struct Dispatch {
    pub window: Window,
    pub events: UnboundedReceiver<(usize, Event)>,
    /// Seconds.
    pub typical_ack: f64,
    pub refusal: Option<Failure>,
    pub last_setback: Option<Failure>,
    event_sender: UnboundedSender<(usize, Event)>,
    transport: Arc<dyn Transport>,
    lanes: Vec<Lane>,
    bookings: BTreeMap<u64, Booking>,
    tickets: u64,
}

impl Dispatch {
    pub fn new(transport: Arc<dyn Transport>, streams: Vec<Box<dyn Stream>>, sizing: &Sizing) -> Self {
        let (event_sender, events) = unbounded_channel();
        let mut dispatch = Self {
            window: Window::new(sizing.in_flight.most, sizing.concurrency),
            events,
            typical_ack: USUAL_ACK_SECONDS,
            refusal: None,
            last_setback: None,
            event_sender,
            transport,
            lanes: Vec::new(),
            bookings: BTreeMap::new(),
            tickets: 0,
        };
        streams.into_iter().for_each(|stream| dispatch.add_lane(Some(stream), sizing));
        dispatch
    }

    pub fn add_lane(&mut self, stream: Option<Box<dyn Stream>>, sizing: &Sizing) {
        let (index, opening) = (self.lanes.len(), stream.is_none());
        self.lanes.push(Lane::spawn(index, self.transport.clone(), stream, self.event_sender.clone()));
        self.window.widen(self.lanes.len(), sizing.stream_window(self.lanes.len()));
        self.window.set_trouble(index, opening.then_some(Bottleneck::Reconnects));
    }

    pub fn streams(&self) -> usize {
        self.lanes.len()
    }

    /// When the oldest row that is still unanswered was sent.
    pub fn oldest(&self) -> Option<Duration> {
        self.bookings.values().next().map(|booking| booking.sent_at)
    }

    /// Sends what there is room for, and returns whether that was all of it.
    pub fn send(&mut self, outgoing: &mut Outgoing, recorder: &mut Recorder) -> bool {
        while outgoing.next_request < outgoing.parcel.requests() {
            let Some((lane, requests)) = self.window.admit(&outgoing.parcel, outgoing.next_request) else {
                return false;
            };
            outgoing.next_request = requests.end;
            self.tickets += 1;
            let (section, due, sent_at) = (outgoing.section, outgoing.due.clone(), recorder.now());
            self.bookings
                .insert(self.tickets, Booking { section, due, sent_at, unanswered_requests: requests.len() });
            let shipment = Shipment::new(self.tickets, outgoing.parcel.clone(), requests);
            recorder.sent(section, shipment.row_count());
            self.lanes[lane].send(shipment);
        }
        for row in &outgoing.parcel.oversized {
            recorder.sent(outgoing.section, 1);
            recorder.failed(outgoing.section, 1);
            count_error(&row.failure(), 1, recorder);
        }
        true
    }

    pub fn take(&mut self, (lane, event): (usize, Event), recorder: &mut Recorder) {
        match event {
            Event::Acked(shipment, rejection) => self.settle(lane, &shipment, Ok(rejection), recorder),
            Event::Failed(shipment) => self.settle(lane, &shipment, Err(()), recorder),
            Event::Setback(failure) => {
                let throttled = failure.kind == FailureKind::Throttled;
                let trouble = if throttled { Bottleneck::Throttling } else { Bottleneck::Reconnects };
                self.window.set_trouble(lane, Some(trouble));
                if failure.kind != FailureKind::Rotated {
                    count_error(&failure, 1, recorder);
                    self.last_setback = Some(failure);
                }
            }
            Event::Flowing => self.window.set_trouble(lane, None),
            Event::Reconnected => recorder.live.reconnects += 1,
            Event::Refused(failure) => {
                count_error(&failure, 1, recorder);
                self.refusal.get_or_insert(failure);
            }
        }
    }

    fn settle(
        &mut self,
        lane: usize,
        shipment: &Shipment,
        outcome: Result<Option<Rejection>, ()>,
        recorder: &mut Recorder,
    ) {
        self.window.release(lane, shipment);
        let Some(booking) = self.bookings.get_mut(&shipment.ticket) else { return };
        let (rows, bytes) =
            shipment.sizes().fold((0, 0), |sum, size| (sum.0 + size.0 as u64, sum.1 + size.1 as u64));
        let failed = match outcome {
            Ok(None) => 0,
            Ok(Some(rejection)) => {
                count_error(&rejection.failure, rejection.rows.min(rows), recorder);
                rejection.rows.min(rows)
            }
            Err(()) => rows,
        };
        recorder.failed(booking.section, failed);
        if failed < rows {
            // A partial success does not say which rows it left out.
            let timed = if booking.due.is_empty() { 0 } else { (rows - failed) as usize };
            let due: Vec<_> = shipment.rows().take(timed).map(|row| booking.due[row]).collect();
            recorder.acked(
                booking.section,
                rows - failed,
                bytes * (rows - failed) / rows,
                booking.sent_at,
                &due,
            );
            let (ack, typical) =
                (recorder.now().saturating_sub(booking.sent_at).as_secs_f64(), self.typical_ack);
            self.typical_ack = (typical + (ack - typical) * ACK_TIME_FALL).min(typical * ACK_TIME_RISE);
        }
        booking.unanswered_requests -= shipment.requests.len();
        if booking.unanswered_requests == 0 {
            self.bookings.remove(&shipment.ticket);
        }
    }

    pub async fn close(self) {
        join_all(self.lanes.into_iter().map(Lane::close)).await;
    }
}

pub(super) fn count_error(failure: &Failure, count: u64, recorder: &mut Recorder) {
    if recorder.error(&failure.cause, failure.fix.as_deref(), count) {
        tracing::warn!("{}", failure.cause);
    }
}
