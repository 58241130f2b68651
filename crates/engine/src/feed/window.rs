//! Back-pressure: what each stream has in flight, and which one takes the next requests.

use std::ops::Range;
use std::time::Duration;

use super::congestion::Congestion;
use super::pipeline::{MAX_DEPTH, Pipeline};
use super::sizing::Sizing;
use crate::metrics::Bottleneck;
use crate::transport::{EncodedBatch, RequestRange};

/// A row in flight takes about this much memory besides its bytes, so a tiny one counts as this large.
const MIN_ROW_WEIGHT: usize = 48;
/// A pipeline of this depth or less is full for want of larger requests, not of more.
const SHALLOW: usize = 4;
/// A stall makes the path look very narrow, and must not cut batches down to single rows.
const MIN_BATCH_ROWS: u64 = 100;

#[derive(Clone, Default)]
struct StreamState {
    bytes: u64,
    requests: usize,
    /// What keeps it from sending just now.
    blocked_by: Option<Bottleneck>,
    pipeline: Option<Pipeline>,
}

#[derive(Default)]
pub(super) struct Window {
    pub congestion: Congestion,
    /// The user's limit on bytes is kept whatever the acks say, and neither of the user's limits is ever exceeded.
    is_byte_limit_given: bool,
    is_concurrency_given: bool,
    /// Silent streams, which may each have one request beyond the limits, to try a new connection with.
    hedging: Vec<usize>,
    streams: Vec<StreamState>,
    stream_bytes: u64,
    stream_requests: usize,
    is_limited_by_server: bool,
    pipelines: bool,
    concurrency: usize,
    bytes: u64,
    requests: usize,
    turn: usize,
}

pub(super) fn weight((rows, bytes): (usize, usize)) -> u64 {
    bytes.max(rows * MIN_ROW_WEIGHT) as u64
}

impl Window {
    pub fn new(sizing: &Sizing) -> Self {
        Self {
            congestion: Congestion::new(sizing.peak_rate.is_some()),
            is_byte_limit_given: sizing.given_window.is_some(),
            is_concurrency_given: sizing.is_concurrency_given,
            stream_requests: sizing.in_flight.max,
            pipelines: sizing.pipelines,
            concurrency: sizing.concurrency.unwrap_or(usize::MAX),
            ..Self::default()
        }
    }

    pub fn widen(&mut self, streams: usize, stream_bytes: u64) {
        let stream = StreamState { pipeline: self.pipelines.then(Pipeline::new), ..StreamState::default() };
        self.streams.resize(streams, stream);
        self.stream_bytes = stream_bytes;
    }

    /// Keeps to the server's own limit. Requests beyond it would wait unsent, and that would count as their ack time.
    pub fn limit_stream_requests(&mut self, requests: usize) {
        self.is_limited_by_server |= requests < self.stream_requests;
        self.stream_requests = self.stream_requests.min(requests);
    }

    /// The limit on requests over all streams, if it is so low that they should be spread over an ack's time.
    pub fn max_requests(&self) -> Option<usize> {
        let depths = self.streams.iter().map(|stream| Some(stream.pipeline.as_ref()?.depth));
        Some(self.concurrency).filter(|limit| *limit < usize::MAX).or_else(|| depths.sum())
    }

    /// The rows of a whole batch, as suits what the acks have shown of the path.
    pub fn batch_rows(&self, sizing: &Sizing) -> u64 {
        if sizing.fixed_batch_rows.is_some() {
            return sizing.batch_rows;
        }
        let usual = if self.congestion.is_wide() { sizing.large_batch_rows } else { sizing.batch_rows };
        let wanted = usual.max(sizing.rows_in_batch_of(self.bytes_to_fill_pipeline()));
        let allowed = self.congestion.max_request_weight() / sizing.row_bytes.max(MIN_ROW_WEIGHT as f64);
        wanted.min((allowed as u64).max(MIN_BATCH_ROWS))
    }

    /// The bytes that a batch should have to keep a shallow pipeline busy; 0 if it is deep, or there is none.
    fn bytes_to_fill_pipeline(&self) -> u64 {
        let Some(requests) = self.max_requests().filter(|_| self.pipelines) else { return 0 };
        let limit = self.measured_limit().min(self.stream_bytes * self.streams.len() as u64);
        if requests <= SHALLOW * self.streams.len() { limit / requests as u64 } else { 0 }
    }

    pub fn acked(&mut self, stream: usize, at: Duration, latency: Duration) {
        self.streams[stream].pipeline.iter_mut().for_each(|pipeline| pipeline.acked(at, latency));
    }

    pub fn bytes_in_flight(&self) -> u64 {
        self.bytes
    }

    fn measured_limit(&self) -> u64 {
        if self.is_byte_limit_given { u64::MAX } else { self.congestion.limit() }
    }

    pub fn set_blocked(&mut self, stream: usize, blocked_by: Option<Bottleneck>) {
        self.streams[stream].blocked_by = blocked_by;
        self.hedging.retain(|hedging| *hedging != stream);
    }

    pub fn set_silent(&mut self, stream: usize) {
        self.set_blocked(stream, Some(Bottleneck::SlowAcks));
        self.hedging.push(stream);
    }

    fn hedging_stream(&self, weight: u64) -> Option<usize> {
        let stream = *self.hedging.last()?;
        let has_bytes = !self.is_byte_limit_given || self.streams[stream].bytes + weight <= self.stream_bytes;
        (has_bytes && (!self.is_concurrency_given || self.requests < self.concurrency)).then_some(stream)
    }

    /// Whether the stream has room. An empty one takes a request of any size, or a large row could never leave.
    fn fits(&self, stream: &StreamState, weight: u64) -> bool {
        let has_bytes = stream.requests == 0 || stream.bytes + weight <= self.stream_bytes;
        let gets_through = self.requests == 0 || self.bytes + weight <= self.measured_limit();
        has_bytes
            && gets_through
            && stream.requests < stream.pipeline.as_ref().map_or(self.stream_requests, |it| it.depth)
            && self.requests < self.concurrency
    }

    /// The next in turn that has room, preferring those that are not blocked.
    fn choose(&self, weight: u64) -> Option<usize> {
        let in_turn = (self.turn..self.streams.len()).chain(0..self.turn);
        let mut with_room = in_turn.filter(|&stream| self.fits(&self.streams[stream], weight));
        with_room
            .clone()
            .find(|&stream| self.streams[stream].blocked_by.is_none())
            .or_else(|| with_room.next())
    }

    pub fn has_room(&self) -> bool {
        self.hedging_stream(1).is_some() || self.requests < self.concurrency && self.choose(1).is_some()
    }

    /// Admits as many of the batch's requests from `first` on as one stream has room for.
    pub fn admit(&mut self, encoded: &EncodedBatch, first: usize) -> Option<(usize, Range<usize>)> {
        let first_weight = weight(encoded.size_of(first));
        let hedging = self.hedging_stream(first_weight).and_then(|_| self.hedging.pop());
        let stream = hedging.or_else(|| self.choose(first_weight))?;
        let mut end = first;
        for weight in (first..encoded.requests()).map(|request| weight(encoded.size_of(request))) {
            if end > first && !self.fits(&self.streams[stream], weight) {
                break;
            }
            self.streams[stream].bytes += weight;
            self.streams[stream].requests += 1;
            (self.bytes, self.requests, end) = (self.bytes + weight, self.requests + 1, end + 1);
        }
        self.turn = (stream + 1) % self.streams.len();
        Some((stream, first..end))
    }

    pub fn release(&mut self, stream: usize, range: &RequestRange) {
        let (bytes, requests) = (range.sizes().map(weight).sum::<u64>(), range.requests.len());
        self.streams[stream].bytes -= bytes;
        self.streams[stream].requests -= requests;
        self.bytes -= bytes;
        self.requests -= requests;
    }

    /// Why there is no room.
    pub fn blocker(&self) -> Bottleneck {
        // Behind a queue, a higher limit would only lengthen the wait.
        let is_queued =
            |stream: &StreamState| stream.pipeline.as_ref().is_some_and(|it| it.depth < MAX_DEPTH);
        let limit = if self.congestion.queue_rate().is_some() || self.streams.iter().any(is_queued) {
            Bottleneck::SlowAcks
        } else if self.requests >= self.concurrency {
            Bottleneck::Concurrency
        } else if self.is_limited_by_server
            && self.streams.iter().all(|it| it.requests >= self.stream_requests)
        {
            Bottleneck::StreamWindow
        } else if self.measured_limit() < self.stream_bytes * self.streams.len() as u64 {
            Bottleneck::SlowAcks
        } else {
            Bottleneck::InFlightLimit
        };
        self.streams.iter().find_map(|stream| stream.blocked_by).unwrap_or(limit)
    }

    pub fn has_given_limits(&self) -> bool {
        self.is_byte_limit_given || self.is_concurrency_given
    }

    /// What is wrong, if no stream can send.
    pub fn all_blocked_by(&self) -> Option<Bottleneck> {
        self.streams.iter().try_fold(None, |_, stream| stream.blocked_by.map(Some))?
    }
}
