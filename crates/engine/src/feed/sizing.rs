//! The streams, limits and batch sizes that suit a load, where the user has not chosen them.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::pipeline::MAX_DEPTH;
use crate::load::{BatchSize, Load, MAX_STREAMS};
use crate::transport::{InFlight, Protocol, Transport};

/// A stream is given at most this share of what the service allows on one.
const QUOTA_SHARE: f64 = 0.7;
/// More would seldom make a backfill quicker: this machine is the limit by then.
const MAX_BACKFILL_STREAMS: f64 = 16.0;
const STREAM_WINDOW: u64 = 32 << 20;
/// The bytes in flight of a whole run.
const MEMORY_BUDGET: u64 = 512 << 20;
/// Without `--drain-timeout`, the drain ends when nothing has got through for this long.
pub(super) const DEFAULT_DRAIN_TIMEOUT: Duration = Duration::from_secs(30);
/// A little over the service's usual time to acknowledge, for use before any has been measured.
pub(super) const USUAL_ACK_SECONDS: f64 = 0.2;

/// The default number of calls is spread over at least this many seconds, so that their size can be foretold.
const MIN_CALL_CYCLE: f64 = 0.15;

/// The timer's resolution.
pub(super) const TICK: Duration = Duration::from_millis(1);
/// How long a row may wait for others and for its batch to be made. Waking up for a batch costs as much as 500 rows.
const MAX_WAIT: Duration = Duration::from_micros(2900);
/// A request waits until its rows are this many times its overhead, for at most these seconds.
const ROWS_PER_OVERHEAD: f64 = 4.0;
const MAX_LINGER: f64 = 0.1;

/// The SDK's queues grow to the number of requests that a stream may hold, so that number is bounded too.
const STREAM_REQUESTS: (usize, usize) = (8_192, 65_536);

/// Rows that are made together: enough to spread the cost of a batch, few enough to stay in the CPU's cache.
const BATCH_ROWS: f64 = 1000.0;
const BATCH_BYTES: (f64, f64) = (128e3, 1e6);
/// One thread hands out all batches, so the highest rates need fewer of them.
const MAX_PACED_BATCH_BYTES: f64 = 2e6;

/// About what sending takes of a fast core, and how many times that is allowed for, since cores and rows vary.
const SECONDS_PER_ROW: f64 = 100e-9;
const SECONDS_PER_BYTE: f64 = 0.7e-9;
const SECONDS_PER_REQUEST: f64 = 1.5e-6;
const THREAD_HEADROOM: f64 = 4.0;

#[derive(Clone, Debug)]
pub(super) struct Sizing {
    /// In rows a second over all shards; `None` at `max`.
    pub peak_rate: Option<f64>,
    pub row_bytes: f64,
    pub streams: usize,
    pub concurrency: Option<usize>,
    /// Whether the number of a stream's requests follows how many the server works on together.
    pub pipelines: bool,
    pub in_flight: InFlight,
    pub request_rows: usize,
    /// With a fixed batch size, rows are reserved in multiples of this.
    pub fixed_batch_rows: Option<u64>,
    pub batch_rows: u64,
    /// For a path that is wide. On a narrow one, so large a request would make the figures coarse.
    pub large_batch_rows: u64,
    pub drain_timeout: Duration,
    pub is_concurrency_given: bool,
    pub given_window: Option<u64>,
    given_streams: Option<usize>,
    requests_per_batch: usize,
    /// The rows that make a request's overhead small beside them.
    linger_rows: f64,
    shards: f64,
    memory_budget: u64,
    transport: Transport,
}

impl Sizing {
    pub fn new(load: &Load, protocol: &dyn Protocol, row_bytes: f64) -> Self {
        let (transport, row_bytes) = (protocol.transport(), row_bytes.max(1.0));
        let rate = load.rate.in_rows(row_bytes);
        let mut sizing = Self {
            peak_rate: load.stages.iter().map(|stage| stage.from.max(stage.to)).reduce(f64::max).or(rate),
            row_bytes,
            streams: 1,
            concurrency: load.concurrency.map(NonZeroUsize::get).or(transport.limits.concurrency),
            pipelines: transport.limits.pipelines
                && load.concurrency.is_none()
                && load.batch_size == BatchSize::Auto,
            in_flight: InFlight::ONE,
            request_rows: usize::MAX,
            fixed_batch_rows: None,
            batch_rows: 1,
            large_batch_rows: 1,
            drain_timeout: load.drain_timeout.unwrap_or(DEFAULT_DRAIN_TIMEOUT),
            is_concurrency_given: load.concurrency.is_some(),
            requests_per_batch: protocol.requests_per_batch(),
            linger_rows: ROWS_PER_OVERHEAD * protocol.request_overhead() as f64 / row_bytes,
            given_streams: load.streams.map(NonZeroUsize::get),
            given_window: load.max_in_flight,
            shards: load.shard.count as f64,
            memory_budget: MEMORY_BUDGET,
            transport,
        };
        sizing.streams = sizing.max_streams();
        sizing.size_batches(load.batch_size, protocol.request_copies());
        sizing.size_requests_in_flight(protocol.request_memory());
        sizing
    }

    fn size_batches(&mut self, batch_size: BatchSize, copies: usize) {
        let rows_in = |bytes: f64| bytes / self.row_bytes;
        // Half a window, so that one batch can travel while the last waits for its ack.
        let half_window = self.stream_window(self.streams) as f64 / 2.0;
        let within = |rows: f64, bytes: f64| rows.min(rows_in(bytes.min(half_window))).max(1.0) as u64;
        let usual = BATCH_ROWS.max(rows_in(BATCH_BYTES.0));
        let due_together = |rate: f64| rate * (self.request_interval().max(MAX_WAIT) + TICK).as_secs_f64();
        // Where requests are few, the remainder of a batch that is cut would take one of them.
        let max_paced_bytes = if self.concurrency.is_some() || self.pipelines {
            BATCH_BYTES.1 * self.requests_per_batch as f64
        } else {
            MAX_PACED_BATCH_BYTES
        };
        let large = match self.peak_rate {
            Some(rate) => within(due_together(rate / self.shards), max_paced_bytes),
            None => within(2.0 * usual, BATCH_BYTES.1 / copies as f64),
        };
        self.batch_rows = within(usual, BATCH_BYTES.1);
        self.large_batch_rows = large.max(self.batch_rows);
        if let BatchSize::Rows(rows) = batch_size {
            self.request_rows = rows.get();
            // Rows rotate over a dataset's tables, so a request's worth of each is due at about the same time.
            let requests = if rows.get() > 1 { self.requests_per_batch } else { 1 };
            let unit = (rows.get() as u64).min(rows_in(f64::from(1 << 20)).max(1.0) as u64) * requests as u64;
            self.fixed_batch_rows = Some(unit);
            // Rows that waited long for their turn would carry a stale time.
            let units = self.concurrency.map_or(u64::MAX, |calls| (calls / requests) as u64);
            self.batch_rows = (self.batch_rows / unit).min(units).max(1) * unit;
            self.large_batch_rows = self.batch_rows;
        }
    }

    fn size_requests_in_flight(&mut self, request_memory: usize) {
        let by_rows = (STREAM_REQUESTS.1 / self.request_rows).max(STREAM_REQUESTS.0);
        let by_memory = STREAM_WINDOW as usize / request_memory.max(1);
        let max = self.concurrency.unwrap_or(by_rows.min(by_memory)).min(STREAM_REQUESTS.1);
        let usual = self.peak_rate.map_or(f64::INFINITY, |rate| rate / self.shards * USUAL_ACK_SECONDS);
        self.in_flight = InFlight { max, usual: (usual.ceil() as usize).min(max).div_ceil(self.streams) };
    }

    /// The same, for one of so many feeds in a run.
    pub fn one_of(&self, feeds: usize) -> Self {
        Self { memory_budget: MEMORY_BUDGET / feeds as u64, ..self.clone() }
    }

    /// The rows that must be due before any is sent.
    pub fn min_batch_rows(&self) -> u64 {
        self.fixed_batch_rows.unwrap_or(1)
    }

    /// The rows that fill so many bytes, as far as a batch may go.
    pub fn rows_in_batch_of(&self, bytes: u64) -> u64 {
        ((bytes as f64).min(BATCH_BYTES.1) / self.row_bytes) as u64
    }

    /// The least time between two reservations of whatever is due, at this shard's `rate`.
    pub fn batch_interval(&self, rate: f64, making_time: Duration) -> Duration {
        let linger = if self.linger_rows > 1.0 { (self.linger_rows / rate).min(MAX_LINGER) } else { 0.0 };
        let shortest = MAX_WAIT.saturating_sub(making_time).max(TICK);
        Duration::from_secs_f64(linger).max(self.request_interval()).max(shortest)
    }

    /// The time between batches that spreads a default number of requests over an ack's time.
    fn request_interval(&self) -> Duration {
        let calls = self.concurrency.filter(|_| !self.is_concurrency_given);
        let calls = calls.or(self.pipelines.then_some(MAX_DEPTH * self.streams));
        let seconds = calls.map(|calls| MIN_CALL_CYCLE * self.requests_per_batch as f64 / calls as f64);
        Duration::from_secs_f64(seconds.unwrap_or(0.0))
    }

    /// The rows that a reservation usually has at the peak rate.
    pub fn usual_batch_rows(&self) -> usize {
        let due = |rate: f64| rate * self.batch_interval(rate, Duration::ZERO).as_secs_f64();
        let rows = self.peak_rate.map_or(self.batch_rows, |rate| due(rate / self.shards).round() as u64);
        self.fixed_batch_rows.unwrap_or(rows.clamp(1, self.large_batch_rows)) as usize
    }

    /// Whether making so many rows is worth waking another thread for.
    pub fn is_heavy(&self, rows: u64) -> bool {
        rows as f64 * self.row_bytes >= BATCH_BYTES.0 / 2.0
    }

    /// How many threads its streams should have, as a share of one. A spare thread is woken in vain for each batch.
    pub fn threads(&self) -> f64 {
        let requests_per_row = 1.0 / self.request_rows as f64;
        let row_seconds =
            SECONDS_PER_ROW + self.row_bytes * SECONDS_PER_BYTE + requests_per_row * SECONDS_PER_REQUEST;
        let busy = self.peak_rate.map_or(f64::INFINITY, |rate| rate / self.shards * row_seconds);
        (busy * THREAD_HEADROOM).min(self.max_streams() as f64)
    }

    fn max_streams(&self) -> usize {
        self.streams_for(self.peak_rate.unwrap_or(0.0))
    }

    /// For a rate over all shards.
    pub fn streams_for(&self, rate: f64) -> usize {
        let quotas = rate / self.shards * self.row_share();
        self.given_streams.unwrap_or((quotas.ceil() as usize).clamp(1, MAX_STREAMS))
    }

    /// The part of a second that a row takes of what a stream is given.
    fn row_share(&self) -> f64 {
        let limits = self.transport.limits;
        (1.0 / (limits.rows_per_second * QUOTA_SHARE))
            .max(self.row_bytes / (limits.bytes_per_second * QUOTA_SHARE))
    }

    /// The rate that fills a stream for each second that so many rows would take on one, up to a limit that it
    /// shares with the rest of `all_rows`.
    pub fn quota_rate(&self, rows: u64, all_rows: u64) -> f64 {
        let share = MAX_BACKFILL_STREAMS * rows as f64 / all_rows.max(1) as f64;
        let wanted = ((rows as f64 * self.row_share()).min(share.ceil()) as usize).max(1);
        let workspace_quota = self.transport.limits.workspace_rows_per_second.unwrap_or(f64::INFINITY);
        let of_workspace =
            workspace_quota * QUOTA_SHARE * rows.max(1) as f64 / all_rows.max(1) as f64 / self.shards;
        self.given_streams
            .map_or((wanted as f64 / self.row_share()).min(of_workspace), |streams| {
                streams as f64 / self.row_share()
            })
            .floor()
            .max(1.0)
    }

    /// The unacknowledged bytes that each of so many streams may hold.
    pub fn stream_window(&self, streams: usize) -> u64 {
        let streams = streams as u64;
        self.given_window.unwrap_or((STREAM_WINDOW * streams).min(self.memory_budget)) / streams
    }
}

#[cfg(test)]
mod tests {
    use zerobus_feeder_schema::Schema;

    use super::*;
    use crate::load::{Rate, Shard};
    use crate::transport::TRANSPORTS;

    fn sizing(rate: Rate, row_bytes: f64, shards: u64) -> Sizing {
        let load = Load { rate, shard: Shard { index: 0, count: shards }, ..Load::default() };
        let protocol = Transport::default().protocol(&Schema::sample(), Default::default()).unwrap();
        Sizing::new(&load, &*protocol, row_bytes)
    }

    #[test]
    fn streams_stay_under_both_quotas() {
        let streams = |rate, row_bytes, shards| sizing(rate, row_bytes, shards).streams;
        assert_eq!(streams(Rate::RowsPerSecond(50e3), 300.0, 1), 1);
        assert_eq!(streams(Rate::RowsPerSecond(500e3), 300.0, 1), 8);
        assert_eq!(streams(Rate::RowsPerSecond(500e3), 300.0, 4), 2);
        assert_eq!(streams(Rate::BytesPerSecond(400e6), 10e3, 1), 6);
        assert_eq!(streams(Rate::Max, 300.0, 1), 1);
    }

    #[test]
    fn at_full_speed_a_batch_grows_only_while_its_copies_fit_the_cache() {
        let load = Load { rate: Rate::Max, ..Load::default() };
        for (name, row_bytes, rows) in [
            ("rest", 300.0, 2000),
            ("grpc-json", 100.0, 2560),
            ("grpc-json", 300.0, 1111),
            ("grpc-json", 500.0, 1000),
        ] {
            let transport = TRANSPORTS.iter().find(|transport| transport.to_string() == name).unwrap();
            let protocol = transport.protocol(&Schema::sample(), Default::default()).unwrap();
            assert_eq!(Sizing::new(&load, &*protocol, row_bytes).large_batch_rows, rows, "{name}");
        }
    }

    #[test]
    fn the_default_calls_can_carry_a_million_rows_a_second() {
        let load = Load { rate: Rate::RowsPerSecond(1e6), ..Load::default() };
        for transport in TRANSPORTS.iter().filter(|transport| transport.limits.concurrency.is_some()) {
            let protocol = transport.protocol(&Schema::sample(), Default::default()).unwrap();
            let sizing = Sizing::new(&load, &*protocol, 290.0);
            let rows = sizing.large_batch_rows as usize / sizing.requests_per_batch;
            assert!(rows * 290 <= transport.limits.request_bytes, "{transport} cuts {rows} rows");
            assert!(rows * sizing.in_flight.max >= 160_000, "{transport} sends {rows} rows");
        }
    }

    #[test]
    fn many_streams_share_one_bounded_window() {
        let sizing = sizing(Rate::Max, 300.0, 1);
        assert_eq!([1, 16, 256].map(|streams| sizing.stream_window(streams)), [32 << 20, 32 << 20, 2 << 20]);
    }
}
