//! Hands batches to the streams as room allows, and records every row until it is answered.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::Instant;
use zerobus_feeder_base::net::{Failure, FailureKind};

use super::congestion::Departure;
use super::freezes::Freezes;
use super::schedule::DueTimes;
use super::sizing::{Sizing, USUAL_ACK_SECONDS};
use super::uplink::Uplink;
use super::window::{Window, weight};
use crate::load::Position;
use crate::metrics::{Ack, Bottleneck, Recorder, Section};
use crate::source::Rows;
use crate::transport::{
    Connector, EncodedBatch, Event, Events, Rejection, RequestRange, Stream, WorkerHandle,
};

/// With no ack for this long, and for twice the typical time, the network or the service is to blame, not a limit.
const MIN_SILENCE: Duration = Duration::from_millis(500);
/// The typical ack time follows a fall quickly and a rise slowly, so that one stall does not slow the pace.
const ACK_TIME_FALL: f64 = 0.25;
const ACK_TIME_RISE: f64 = 1.02;

/// A batch on its way out.
pub(super) struct Outgoing {
    pub section: Section,
    pub encoded: Arc<EncodedBatch>,
    /// `None` at `max`.
    pub due: Option<DueTimes>,
    /// Only those of a scenario are kept track of.
    pub rows: Option<Rows>,
    /// The requests before this one have left.
    pub next_request: usize,
}

struct Pending {
    section: Section,
    due: Option<DueTimes>,
    first_row: Option<Position>,
    sent_at: Duration,
    departure: Departure,
    was_resent: bool,
    unanswered_requests: usize,
}

pub(super) struct Dispatch {
    pub window: Window,
    pub freezes: Freezes,
    /// Seconds.
    pub typical_ack: f64,
    pub refusal: Option<Failure>,
    pub last_error: Option<Failure>,
    /// The start of the run's clock.
    pub origin: Instant,
    /// Since when rows have been in flight with nothing getting through. Time that this process was frozen is left out.
    stuck_since: Duration,
    last_ack: Duration,
    uplink: Uplink,
    link_checked_at: Duration,
    events: UnboundedReceiver<(usize, Event)>,
    /// Taken from `events`, and not yet recorded.
    received: Option<(usize, Event)>,
    event_sender: UnboundedSender<(usize, Event)>,
    sizing: Sizing,
    /// Makes the connectors of further streams.
    connector: Box<dyn Connector>,
    workers: Vec<WorkerHandle>,
    pending: BTreeMap<u64, Pending>,
    last_id: u64,
    /// In a scenario: just behind the last row that was sent, and the first row that has failed.
    sent_until: Option<Position>,
    first_failed: Option<Position>,
}

impl Dispatch {
    pub fn new(
        connector: Box<dyn Connector>,
        streams: Vec<(Box<dyn Connector>, Box<dyn Stream>)>,
        sizing: Sizing,
    ) -> Self {
        let (event_sender, events) = unbounded_channel();
        let mut dispatch = Self {
            window: Window::new(&sizing),
            freezes: Freezes::default(),
            origin: Instant::now(),
            stuck_since: Duration::ZERO,
            last_ack: Duration::ZERO,
            uplink: Uplink::default(),
            link_checked_at: Duration::ZERO,
            events,
            received: None,
            typical_ack: USUAL_ACK_SECONDS,
            refusal: None,
            last_error: None,
            event_sender,
            sizing,
            connector,
            workers: Vec::new(),
            pending: BTreeMap::new(),
            last_id: 0,
            sent_until: None,
            first_failed: None,
        };
        streams.into_iter().for_each(|(connector, stream)| dispatch.add_worker(connector, Some(stream)));
        dispatch
    }

    /// Opens further streams, until there are enough for this rate over all shards.
    pub fn add_streams_for(&mut self, rate: f64) {
        while self.workers.len() < self.sizing.streams_for(rate) {
            self.add_worker(self.connector.another(), None);
        }
    }

    fn add_worker(&mut self, connector: Box<dyn Connector>, stream: Option<Box<dyn Stream>>) {
        let (index, opening) = (self.workers.len(), stream.is_none());
        if let Some(requests) = stream.as_ref().and_then(|stream| stream.max_requests()) {
            self.window.limit_stream_requests(requests);
        }
        let events = Events(index, self.event_sender.clone());
        self.workers.push(WorkerHandle::spawn(connector, stream, events, self.sizing.drain_timeout));
        self.window.widen(self.workers.len(), self.sizing.stream_window(self.workers.len()));
        self.window.set_blocked(index, opening.then_some(Bottleneck::Reconnects));
    }

    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// Since when rows have been in flight with no ack and no byte leaving; `None` with none in flight.
    pub fn stuck_since(&self) -> Option<Duration> {
        (!self.is_idle()).then_some(self.stuck_since)
    }

    /// The cause to name for rows that are held back. While no ack comes, a default limit is not to blame.
    pub fn blame(&self, cause: Bottleneck, now: Duration) -> Bottleneck {
        let is_limit =
            matches!(cause, Bottleneck::InFlightLimit | Bottleneck::StreamWindow | Bottleneck::Concurrency);
        if is_limit && self.is_silent(now) && !self.window.has_given_limits() {
            Bottleneck::SlowAcks
        } else {
            cause
        }
    }

    /// Whether the link is what holds rows back. That time is recorded here, since it goes on in the drain.
    pub fn is_link_full(&self) -> bool {
        self.uplink.is_full
    }

    fn is_silent(&self, now: Duration) -> bool {
        now.saturating_sub(self.last_ack) > MIN_SILENCE.max(Duration::from_secs_f64(2.0 * self.typical_ack))
    }

    /// Returns when a stream has something to report. It may be cancelled.
    pub async fn next_event(&mut self) {
        if self.received.is_none() {
            self.received = self.events.recv().await;
        }
    }

    /// Records what has happened since the last call, and returns how much of that time this process was frozen.
    pub fn catch_up(&mut self, recorder: &mut Recorder) -> Duration {
        let (now, frozen) = (recorder.now(), self.freezes.check(recorder));
        self.stuck_since += frozen;
        if self.uplink.is_full {
            recorder.delayed(
                Bottleneck::Network,
                self.link_checked_at,
                now.saturating_sub(frozen).max(self.link_checked_at),
            );
        }
        self.link_checked_at = now;
        while let Some(event) = self.received.take().or_else(|| self.events.try_recv().ok()) {
            self.handle_event(event, recorder);
        }
        // The bytes a second that get through, if acks are queued or have stopped.
        let backlog_rate = self.window.congestion.queue_rate().or(self.is_silent(now).then_some(0.0));
        if self.uplink.watch(&*self.connector, backlog_rate.filter(|_| !self.is_idle()), now) {
            self.stuck_since = now;
        }
        recorder.set_streams(self.workers.len(), self.window.bytes_in_flight());
        if self.sent_until.is_some() {
            let oldest = self.pending.values().next().and_then(|pending| pending.first_row);
            recorder
                .set_acked_until([oldest, self.first_failed, self.sent_until].into_iter().flatten().min());
        }
        frozen
    }

    /// Sends what there is room for, and returns whether that was all of it.
    pub fn send(&mut self, outgoing: &mut Outgoing, recorder: &mut Recorder) -> bool {
        while outgoing.next_request < outgoing.encoded.requests() {
            let Some((worker, requests)) = self.window.admit(&outgoing.encoded, outgoing.next_request) else {
                return false;
            };
            outgoing.next_request = requests.end;
            self.last_id += 1;
            let (section, due, sent_at) = (outgoing.section, outgoing.due.clone(), recorder.now());
            if self.is_idle() {
                (self.stuck_since, self.last_ack) = (sent_at, sent_at);
            }
            let (departure, unanswered_requests) =
                (self.window.congestion.departure(sent_at, self.window.bytes_in_flight()), requests.len());
            let range = RequestRange::new(self.last_id, outgoing.encoded.clone(), requests);
            let position = |row: Option<usize>| Some(outgoing.rows.as_ref()?.position(row?));
            let first_row = position(range.rows().next());
            if first_row.is_some() {
                self.sent_until = position(range.rows().next_back()).map(Position::next);
            }
            self.pending.insert(
                self.last_id,
                Pending {
                    section,
                    due,
                    first_row,
                    sent_at,
                    departure,
                    was_resent: false,
                    unanswered_requests,
                },
            );
            recorder.sent(section, range.row_count());
            self.workers[worker].send(range);
        }
        for row in &outgoing.encoded.oversized {
            recorder.sent(outgoing.section, 1);
            recorder.failed(outgoing.section, 1);
            count_error(&row.failure(), 1, recorder);
        }
        true
    }

    fn handle_event(&mut self, (worker, event): (usize, Event), recorder: &mut Recorder) {
        match event {
            Event::Acked(range, rejection, at) => {
                let at = at.saturating_duration_since(self.origin);
                self.record_ack(worker, &range, rejection, at, recorder);
                self.release(worker, &range);
            }
            Event::Failed(range) => {
                if let Some(pending) = self.pending.get(&range.id) {
                    recorder.failed(pending.section, range.row_count());
                    self.first_failed = self.first_failed.into_iter().chain(pending.first_row).min();
                }
                self.release(worker, &range);
            }
            Event::Resent(range) => {
                if let Some(pending) = self.pending.get_mut(&range.id) {
                    pending.was_resent = true;
                    recorder.resent(pending.section, range.row_count());
                }
            }
            Event::Silent => self.window.set_silent(worker),
            Event::Retrying(failure) => {
                let throttled = failure.kind == FailureKind::Throttled;
                let blocked_by = if throttled { Bottleneck::Throttling } else { Bottleneck::Reconnects };
                self.window.set_blocked(worker, Some(blocked_by));
                if failure.kind != FailureKind::Rotated {
                    count_error(&failure, 1, recorder);
                    self.last_error = Some(failure);
                }
            }
            Event::Flowing => self.window.set_blocked(worker, None),
            Event::Reconnected => recorder.reconnected(),
            Event::Refused(failure) => {
                count_error(&failure, 1, recorder);
                self.refusal.get_or_insert(failure);
            }
        }
    }

    fn record_ack(
        &mut self,
        worker: usize,
        range: &RequestRange,
        rejection: Option<Rejection>,
        at: Duration,
        recorder: &mut Recorder,
    ) {
        let Some(pending) = self.pending.get(&range.id) else { return };
        (self.stuck_since, self.last_ack) = (self.stuck_since.max(at), self.last_ack.max(at));
        let sent_at = Some(pending.sent_at).filter(|sent_at| !self.freezes.has_delayed(*sent_at, at));
        // A request that was rejected whole may never have left.
        let is_taken = rejection.as_ref().is_none_or(|rejection| rejection.rows < range.row_count());
        let latency = sent_at.filter(|_| is_taken).map(|sent_at| at.saturating_sub(sent_at));
        let weight = range.sizes().map(weight).sum();
        self.window.congestion.acked(weight, pending.departure, latency.filter(|_| !pending.was_resent));
        if let Some(latency) = latency {
            self.window.acked(worker, at, latency);
            let (typical, ack) = (self.typical_ack, latency.as_secs_f64());
            self.typical_ack = (typical + (ack - typical) * ACK_TIME_FALL).min(typical * ACK_TIME_RISE);
        }

        let (sent, bytes) =
            range.sizes().fold((0, 0), |sum, size| (sum.0 + size.0 as u64, sum.1 + size.1 as u64));
        let mut rows = sent;
        if let Some(rejection) = rejection {
            rows -= rejection.rows.min(sent);
            count_error(&rejection.failure, sent - rows, recorder);
            recorder.failed(pending.section, sent - rows);
        }
        if rows > 0 {
            // A partial success does not say which rows it left out.
            let acked = range.runs().scan(rows as usize, |left, run| {
                let count = run.len().min(*left);
                *left -= count;
                Some(run.start..run.start + count)
            });
            let due = pending.due.as_ref().map(|due| due.grouped(acked, at)).unwrap_or_default();
            let ready_at = pending.due.as_ref().and_then(|due| {
                let last_of_first_request =
                    range.rows().nth(rows.min(self.sizing.min_batch_rows()) as usize - 1)?;
                Some(due.of(last_of_first_request as u64))
            });
            let (section, bytes) = (pending.section, bytes * rows / sent);
            recorder.acked(Ack { section, rows, bytes, sent_at, arrived_at: at, ready_at, due: &due });
        }
    }

    fn release(&mut self, worker: usize, range: &RequestRange) {
        self.window.release(worker, range);
        if let Some(pending) = self.pending.get_mut(&range.id) {
            pending.unanswered_requests -= range.requests.len();
            if pending.unanswered_requests == 0 {
                self.pending.remove(&range.id);
            }
        }
    }

    pub async fn close(self) {
        join_all(self.workers.into_iter().map(WorkerHandle::close)).await;
    }
}

pub(super) fn count_error(failure: &Failure, count: u64, recorder: &mut Recorder) {
    recorder.count_kind(failure.kind.into(), count);
    if recorder.error(&failure.cause, failure.fix.as_deref(), count) {
        tracing::warn!("{}", failure.cause);
    }
}
