//! A model server on the runtime's clock, whose truth is known. With time paused, minutes pass in milliseconds.

use std::collections::VecDeque;
use std::future::pending;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::time::{Instant, sleep_until};

use super::calls::{Caller, Calls};
use super::ordered::{Connection, Ordered};
use super::{Connector, EncodedBatch, Rejection, RequestRange, Stream};
use crate::net::{Failure, FailureKind};

/// Times are seconds from the server's start.
#[derive(Clone, Debug)]
pub struct Model {
    /// A call for each request, in place of an ordered stream.
    pub calls: bool,
    /// Rows a second. The rest queue without limit.
    pub capacity: f64,
    /// Bytes a second of the link before it.
    pub bandwidth: f64,
    pub ack_delay: f64,
    /// From this time on, the ack delay is this one.
    pub later_ack_delay: (f64, f64),
    /// An ack takes up to this much longer.
    pub jitter: f64,
    pub seed: u64,
    /// Acks are held back.
    pub stall: Range<f64>,
    /// Connections end, and new ones fail in the way of `outage_kind`.
    pub outage: Range<f64>,
    pub outage_kind: FailureKind,
    /// The connections that are open at this time go silent.
    pub black_hole: f64,
    /// On reopening, the server tells which unanswered requests it has stored.
    pub resumes: bool,
    /// Sending panics from this time on.
    pub crash: f64,
}

impl Default for Model {
    fn default() -> Self {
        const NEVER: f64 = f64::INFINITY;
        Self {
            calls: false,
            capacity: NEVER,
            bandwidth: NEVER,
            ack_delay: 0.15,
            later_ack_delay: (NEVER, 0.0),
            jitter: 0.0,
            seed: 0,
            stall: NEVER..NEVER,
            outage: NEVER..NEVER,
            outage_kind: FailureKind::Unreachable,
            black_hole: NEVER,
            resumes: false,
            crash: NEVER,
        }
    }
}

/// What the server has seen.
#[derive(Clone, Debug, Default)]
pub struct Truth {
    /// Resent rows count each time.
    pub rows: u64,
    pub bytes: u64,
    /// The time and the rows of each ack.
    pub acks: Vec<(f64, u64)>,
    pub retired_streams: usize,
    /// Requests that were stored, and lost their acks to the outage.
    unacked_requests: usize,
    link_busy_until: f64,
    server_busy_until: f64,
}

#[derive(Clone)]
pub struct Server {
    model: Model,
    start: Instant,
    state: Arc<Mutex<(Truth, StdRng)>>,
}

/// When a request is answered, and whether with an ack.
type Fate = (f64, bool);

impl Server {
    pub fn start(model: Model) -> Self {
        let state = Arc::new(Mutex::new((Truth::default(), StdRng::seed_from_u64(model.seed))));
        Self { model, start: Instant::now(), state }
    }

    pub fn truth(&self) -> Truth {
        self.state.lock().0.clone()
    }

    fn now(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    async fn sleep_until(&self, time: f64) {
        match Duration::try_from_secs_f64(time) {
            Ok(time) => sleep_until(self.start + time).await,
            Err(_) => pending().await,
        }
    }

    /// Takes a request on a connection that was opened at `opened`.
    fn take(&self, (rows, bytes): (usize, usize), opened: f64) -> Fate {
        let (model, now, (truth, random)) = (&self.model, self.now(), &mut *self.state.lock());
        assert!(now < model.crash, "the model was told to crash");
        let silenced = if opened <= model.black_hole { model.black_hole } else { f64::INFINITY };
        if now >= silenced || model.outage.contains(&now) {
            return (if now >= silenced { f64::INFINITY } else { now }, false);
        }
        truth.link_busy_until = truth.link_busy_until.max(now) + bytes as f64 / model.bandwidth;
        truth.server_busy_until =
            truth.server_busy_until.max(truth.link_busy_until) + rows as f64 / model.capacity;
        (truth.rows, truth.bytes) = (truth.rows + rows as u64, truth.bytes + bytes as u64);
        let delay = if now < model.later_ack_delay.0 { model.ack_delay } else { model.later_ack_delay.1 };
        let due = truth.server_busy_until + delay + model.jitter * random.random::<f64>();
        let due = if model.stall.contains(&due) { model.stall.end } else { due };
        if due >= silenced {
            (f64::INFINITY, false)
        } else if (now..=due).contains(&model.outage.start) {
            truth.unacked_requests += 1;
            (model.outage.start, false)
        } else {
            truth.acks.push((due, rows as u64));
            (due, true)
        }
    }

    fn failure(&self) -> Failure {
        Failure::new(self.model.outage_kind, format!("the model is away at {}", self.now()))
    }
}

#[async_trait]
impl Connector for Server {
    fn another(&self) -> Box<dyn Connector> {
        Box::new(self.clone())
    }

    async fn retire(&self) {
        self.state.lock().0.retired_streams += 1;
    }

    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        if self.model.outage.contains(&self.now()) {
            return Err(self.failure());
        }
        let committed =
            std::mem::take(&mut self.state.lock().0.unacked_requests) * usize::from(self.model.resumes);
        let connection =
            Simulated { server: self.clone(), opened: self.now(), committed, pending: Mutex::default() };
        Ok(if self.model.calls { Calls::boxed(connection) } else { Ordered::boxed(connection) })
    }

    fn unsent_bytes(&self) -> Option<u64> {
        let seconds = self.state.lock().0.link_busy_until - self.now();
        Some(if seconds > 0.0 { (seconds * self.model.bandwidth) as u64 } else { 0 })
    }
}

struct Simulated {
    server: Server,
    opened: f64,
    committed: usize,
    pending: Mutex<VecDeque<Fate>>,
}

impl Caller for Simulated {
    async fn call(&self, range: &RequestRange) -> Result<Option<Rejection>, Failure> {
        let (time, is_ack) = self.server.take(range.encoded.size_of(range.requests.start), self.opened);
        self.server.sleep_until(time).await;
        if is_ack { Ok(None) } else { Err(self.server.failure()) }
    }
}

impl Connection for Simulated {
    fn committed(&self) -> usize {
        self.committed
    }

    async fn ingest(&self, encoded: &EncodedBatch, request: usize) -> bool {
        let fate = self.server.take(encoded.size_of(request), self.opened);
        self.pending.lock().push_back(fate);
        true
    }

    async fn acked_beyond(&self, acked: usize) -> Option<usize> {
        let (time, is_ack) = self.pending.lock().front().copied().unwrap_or((f64::INFINITY, false));
        self.server.sleep_until(time).await;
        self.pending.lock().pop_front();
        is_ack.then_some(acked + 1)
    }

    async fn final_status(&mut self, acked: usize) -> (usize, Option<Failure>) {
        (acked, Some(self.server.failure()))
    }

    async fn close(&mut self) {}
}
