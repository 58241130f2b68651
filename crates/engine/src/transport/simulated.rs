//! A model server on the runtime's clock, whose truth is known. With time paused, minutes pass in milliseconds.

mod persistent;

use std::collections::{HashMap, VecDeque};
use std::future::pending;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::time::{Instant, sleep_until};
use zerobus_feeder_base::net::{Failure, FailureKind};

use super::calls::{Caller, Calls};
use super::ordered::{Connection, Ordered};
use super::{Connector, EncodedBatch, PersistentStreams, Rejection, RequestRange, Stream};
use crate::encode::Records;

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
    /// Open streams are ended with an error of the server's own as the outage begins, as in a shutdown.
    pub announces_outage: bool,
    /// The connections that are open at this time go silent.
    pub black_hole: f64,
    /// The share of a stream's requests that end its connection, and are not stored.
    pub cut_share: f64,
    /// The share that end it in place of their ack, and are stored.
    pub lost_ack_share: f64,
    /// The age at which a stream's connection is rotated.
    pub rotate_every: f64,
    /// Whether it keeps [`Truth::copies`].
    pub tells_rows_apart: bool,
    pub persistent: bool,
    /// A resume drops the requests that are not yet durable, and does not wait for them.
    pub drops_at_resume: bool,
    /// Added to each watermark.
    pub watermark_error: i64,
    /// So many of the first persistent streams are created without a reply.
    pub lost_create_replies: usize,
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
            announces_outage: false,
            black_hole: NEVER,
            cut_share: 0.0,
            lost_ack_share: 0.0,
            rotate_every: NEVER,
            tells_rows_apart: false,
            persistent: false,
            drops_at_resume: false,
            watermark_error: 0,
            lost_create_replies: 0,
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
    /// How often each row is stored, by its hash.
    copies: HashMap<u64, u64>,
    /// The requests of each persistent stream; `None` once it is retired.
    pub streams: Vec<Option<Vec<StoredRequest>>>,
    link_busy_until: f64,
    server_busy_until: f64,
}

#[derive(Clone, Debug)]
pub struct StoredRequest {
    durable_at: f64,
    rows: Vec<u64>,
}

impl Truth {
    pub fn distinct_rows(&self) -> u64 {
        self.copies.values().filter(|copies| **copies > 0).count() as u64
    }

    pub fn unretired(&self) -> usize {
        self.streams.iter().flatten().count()
    }
}

#[derive(Clone)]
pub struct Server {
    /// The client's list of its persistent streams.
    pub created: PersistentStreams,
    model: Model,
    start: Instant,
    state: Arc<Mutex<(Truth, StdRng)>>,
}

/// When a request is answered, and how.
type Fate = (f64, Reply);

#[derive(Clone, Copy, PartialEq)]
enum Reply {
    Ack,
    Outage,
    Cut,
    Rotation,
}

impl Server {
    pub fn start(model: Model) -> Self {
        let state = Arc::new(Mutex::new((Truth::default(), StdRng::seed_from_u64(model.seed))));
        Self { created: PersistentStreams::default(), model, start: Instant::now(), state }
    }

    pub fn connector(&self) -> Box<dyn Connector> {
        if self.model.persistent {
            self.created.connector(Arc::new(self.clone()))
        } else {
            Box::new(self.clone())
        }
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

    /// Takes a request on a connection that was opened at `opened`, and that has met `end` or will.
    /// If it is stored, the time from which it is durable comes second.
    fn take(&self, (rows, bytes): (usize, usize), opened: f64, end: Option<Fate>) -> (Fate, Option<f64>) {
        let (model, now, (truth, random)) = (&self.model, self.now(), &mut *self.state.lock());
        assert!(now < model.crash, "the model was told to crash");
        let silenced = if opened <= model.black_hole { model.black_hole } else { f64::INFINITY };
        let rotated = opened + model.rotate_every;
        let mut happens = |share: f64| share > 0.0 && random.random_bool(share);
        let (is_cut, loses_ack) = (happens(model.cut_share), happens(model.lost_ack_share));
        let dropped = match end {
            _ if now >= silenced => Some((f64::INFINITY, Reply::Cut)),
            _ if model.outage.contains(&now) => Some((now, Reply::Outage)),
            // Until a connection ends, it takes the requests whose acks it will not live to send.
            Some((at, _)) if at <= now => end,
            _ if now >= rotated => Some((now, Reply::Rotation)),
            _ => is_cut.then_some((now, Reply::Cut)),
        };
        if let Some(fate) = dropped {
            return (fate, None);
        }
        truth.link_busy_until = truth.link_busy_until.max(now) + bytes as f64 / model.bandwidth;
        truth.server_busy_until =
            truth.server_busy_until.max(truth.link_busy_until) + rows as f64 / model.capacity;
        (truth.rows, truth.bytes) = (truth.rows + rows as u64, truth.bytes + bytes as u64);
        let delay = if now < model.later_ack_delay.0 { model.ack_delay } else { model.later_ack_delay.1 };
        let due = truth.server_busy_until + delay + model.jitter * random.random::<f64>();
        let due = if model.stall.contains(&due) { model.stall.end } else { due };
        let fate = if due >= silenced {
            (f64::INFINITY, Reply::Cut)
        } else if (now..=due).contains(&model.outage.start) {
            (model.outage.start, Reply::Outage)
        } else if loses_ack {
            (due, Reply::Cut)
        } else if model.persistent && due > rotated {
            (rotated, Reply::Rotation)
        } else {
            truth.acks.push((due, rows as u64));
            (due, Reply::Ack)
        };
        (fate, Some(due))
    }

    fn check_outage(&self) -> Result<(), Failure> {
        if self.model.outage.contains(&self.now()) { Err(self.failure()) } else { Ok(()) }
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

    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        self.check_outage()?;
        let connection = Simulated::open(self);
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
    /// The index of its persistent stream, and its first offset there.
    persistent: Option<(usize, i64)>,
    pending: Mutex<VecDeque<Fate>>,
    /// The earliest of the answers that end it.
    end: Mutex<Option<Fate>>,
}

impl Simulated {
    fn open(server: &Server) -> Self {
        let (pending, end) = Default::default();
        Self { server: server.clone(), opened: server.now(), persistent: None, pending, end }
    }

    fn keep_rows(&self, encoded: &EncodedBatch, request: usize, durable_at: f64) {
        let (records, hasher) = (encoded.payload::<Records>(), BuildHasherDefault::<DefaultHasher>::new());
        let rows = encoded.requests[request].rows.clone().map(|row| hasher.hash_one(records.get(row)));
        let (rows, truth) = (Vec::from_iter(rows), &mut self.server.state.lock().0);
        rows.iter().for_each(|row| *truth.copies.entry(*row).or_default() += 1);
        if let Some((stream, _)) = self.persistent {
            truth.streams[stream]
                .as_mut()
                .expect("it is not retired")
                .push(StoredRequest { durable_at, rows });
        }
    }
}

impl Caller for Simulated {
    async fn call(&self, range: &RequestRange) -> Result<Option<Rejection>, Failure> {
        let ((time, reply), _) =
            self.server.take(range.encoded.size_of(range.requests.start), self.opened, None);
        self.server.sleep_until(time).await;
        if reply == Reply::Ack { Ok(None) } else { Err(self.server.failure()) }
    }
}

impl Connection for Simulated {
    fn first_offset(&self) -> Option<i64> {
        self.persistent.map(|(_, first_offset)| first_offset)
    }

    async fn ingest(&self, encoded: &EncodedBatch, request: usize) -> bool {
        let mut end = self.end.lock();
        let (fate, durable_at) = self.server.take(encoded.size_of(request), self.opened, *end);
        if let Some(at) =
            durable_at.filter(|_| self.server.model.tells_rows_apart || self.persistent.is_some())
        {
            self.keep_rows(encoded, request, at);
        }
        if fate.1 != Reply::Ack && end.is_none_or(|(at, _)| fate.0 < at) {
            *end = Some(fate);
        }
        self.pending.lock().push_back(fate);
        true
    }

    async fn acked_beyond(&self, acked: usize) -> Option<usize> {
        let (time, reply) = self.pending.lock().front().copied().unwrap_or((f64::INFINITY, Reply::Cut));
        self.server.sleep_until(time).await;
        self.pending.lock().pop_front_if(|_| reply == Reply::Ack).map(|_| acked + 1)
    }

    async fn final_status(&mut self, acked: usize) -> (usize, Option<Failure>) {
        let failure = match self.pending.lock().front() {
            Some((_, Reply::Rotation)) => None,
            Some((_, Reply::Cut)) => Some(Failure::disconnected("the model cut the connection")),
            _ if self.server.model.announces_outage => {
                Some(Failure::new(FailureKind::Unavailable, "the model is shutting down"))
            }
            _ => Some(self.server.failure()),
        };
        (acked, failure)
    }

    async fn close(&mut self) {}
}
