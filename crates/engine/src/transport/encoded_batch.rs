//! Rows that were encoded together and cut into requests, and the ranges of those requests that streams send.

use std::any::Any;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use tokio::time::Instant;
use zerobus_feeder_base::net::Failure;

pub struct EncodedBatch {
    /// The encoded rows, in the form that the transport which packed them sends.
    payload: Box<dyn Any + Send + Sync>,
    pub(super) requests: Vec<Request>,
    /// The row of the batch at each position, where requests do not take rows in their order.
    pub(super) order: Option<Vec<u32>>,
    /// Rows that are in no request.
    pub oversized: Vec<Oversized>,
}

pub(super) struct Request {
    pub rows: Range<usize>,
    /// With its framing, and before compression.
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Oversized {
    pub bytes: usize,
    pub(super) limit: usize,
}

impl Oversized {
    pub fn failure(self) -> Failure {
        let cause = format!("a row of {} bytes is too large: the limit is {} bytes", self.bytes, self.limit);
        Failure::refused(cause).with_fix("Shorten its strings, binary values or arrays.")
    }
}

impl EncodedBatch {
    pub(super) fn new(
        payload: impl Any + Send + Sync,
        requests: Vec<Request>,
        oversized: Vec<Oversized>,
    ) -> Self {
        Self { payload: Box::new(payload), requests, order: None, oversized }
    }

    pub(super) fn payload<T: Any>(&self) -> &T {
        self.payload.downcast_ref().expect("a protocol's connectors get only the batches that it packed")
    }

    pub fn requests(&self) -> usize {
        self.requests.len()
    }

    /// The rows and the bytes of one request.
    #[inline]
    pub fn size_of(&self, request: usize) -> (usize, usize) {
        let request = &self.requests[request];
        (request.rows.len(), request.bytes)
    }

    /// The bytes of all requests.
    pub fn bytes(&self) -> usize {
        self.requests.iter().map(|request| request.bytes).sum()
    }
}

/// Consecutive requests of one batch, which a stream is given together.
#[derive(Clone)]
pub struct RequestRange {
    /// The number that dispatch gave it. The parts that it is split into keep it.
    pub id: u64,
    pub encoded: Arc<EncodedBatch>,
    pub requests: Range<usize>,
    /// How often a connection has closed under it.
    pub(super) resets: u8,
    /// Its latest try, if that may have reached the server.
    pub(super) attempt: Option<Attempt>,
}

#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pub sent_at: Instant,
    /// The worker's epoch then. A failure from an earlier epoch belongs to an outage that is counted already.
    pub epoch: u64,
}

impl RequestRange {
    pub fn new(id: u64, encoded: Arc<EncodedBatch>, requests: Range<usize>) -> Self {
        Self { id, encoded, requests, resets: 0, attempt: None }
    }

    /// The rows and the bytes of each request.
    pub fn sizes(&self) -> impl Iterator<Item = (usize, usize)> {
        self.requests.clone().map(|request| self.encoded.size_of(request))
    }

    pub fn row_count(&self) -> u64 {
        self.sizes().map(|(rows, _)| rows as u64).sum()
    }

    /// Where its rows stood in the batch that was packed, as runs of neighbours.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = Range<usize>> {
        let order = self.encoded.order.as_deref();
        self.encoded.requests[self.requests.clone()].iter().flat_map(move |Request { rows, .. }| {
            let scattered = order.map_or(&[][..], |order| &order[rows.clone()]).iter();
            scattered.map(|&row| row as usize..row as usize + 1).chain(order.is_none().then(|| rows.clone()))
        })
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.runs().flatten()
    }

    /// The id and the index of its first request, which no other unanswered range has.
    pub(super) fn first_request(&self) -> (u64, usize) {
        (self.id, self.requests.start)
    }

    pub(super) fn sent_at(&self) -> Option<Instant> {
        self.attempt.map(|attempt| attempt.sent_at)
    }

    /// Splits off up to `count` requests from the front.
    pub(super) fn take_front(&mut self, count: usize) -> Self {
        let front = self.requests.start..self.requests.end.min(self.requests.start + count);
        self.requests.start = front.end;
        Self { requests: front, ..self.clone() }
    }
}

/// Takes the oldest range off a queue, or as much of it as `max_requests` allows.
pub(super) fn take_oldest(queue: &mut VecDeque<RequestRange>, max_requests: usize) -> Option<RequestRange> {
    let oldest = queue.front_mut().filter(|_| max_requests > 0)?;
    if max_requests < oldest.requests.len() {
        Some(oldest.take_front(max_requests))
    } else {
        queue.pop_front()
    }
}
