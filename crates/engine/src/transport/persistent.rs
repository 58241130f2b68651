//! Streams that outlive their connections: each is created once, resumed by its id, and retired after the run.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};
use zerobus_feeder_base::net::{Backoff, Failure, FailureKind};
use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_base::units::show;

use super::{Connector, Stream, send_queue};

/// For all streams together. A signal does not shorten it.
const RETIRE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ID_CHARS: usize = 200;

/// The server's side of one table's persistent streams.
#[async_trait]
pub(super) trait Service: Send + Sync {
    fn table(&self) -> String;

    /// Resumes the stream with this id, or else creates one. It returns the id too.
    async fn open(&self, id: Option<&str>) -> Result<(String, Box<dyn Stream>), Failure>;

    async fn retire(&self, id: &str) -> Result<(), Failure>;

    /// See [`Connector::unsent_bytes`].
    fn unsent_bytes(&self) -> Option<u64> {
        send_queue::unsent_bytes()
    }
}

/// The streams that were created and are not yet retired.
///
/// It outlives the feeds, whose tasks a signal or a timeout may drop at any point.
#[derive(Clone, Default)]
pub struct PersistentStreams(Arc<Mutex<Unretired>>);

#[derive(Default)]
struct Unretired {
    known: Vec<Arc<Created>>,
    /// Each of these may have made a stream whose id never arrived.
    unanswered_creates: u64,
}

struct Created {
    service: Arc<dyn Service>,
    id: String,
}

impl PersistentStreams {
    pub(super) fn connector(&self, service: Arc<dyn Service>) -> Box<dyn Connector> {
        Box::new(PersistentConnector { streams: self.clone(), service, created: OnceLock::new() })
    }

    /// Retires the streams whose connectors are gone. One that fails is left to [`Self::retire_all`].
    pub async fn retire_unused(&self) {
        self.retire(|stream| Arc::strong_count(stream) == 1).await;
    }

    /// For when nothing sends any more. It returns warnings about the streams that are left behind.
    pub async fn retire_all(&self) -> Vec<String> {
        let mut by_table = BTreeMap::new();
        for (stream, failure) in self.retire(|_| true).await {
            // The first cause stands for all, since the service's may name each stream.
            let (_, ids) = by_table.entry(stream.service.table()).or_insert((failure.cause, Vec::new()));
            ids.push(excerpt(&stream.id, MAX_ID_CHARS));
        }
        let warnings = by_table.into_iter().map(|(table, (cause, ids))| {
            let (streams, ids) = (show::counted(ids.len() as u64, "persistent stream"), ids.join(", "));
            format!("{streams} of {table} could not be retired ({cause}); call RetireStream for {ids}")
        });
        let unanswered = std::mem::take(&mut *self.0.lock()).unanswered_creates;
        let orphans = (unanswered > 0).then(|| {
            let calls = show::counted(unanswered, "call");
            format!(
                "{calls} to create a persistent stream got no reply, and may have left an empty stream behind"
            )
        });
        warnings.chain(orphans).collect()
    }

    /// Returns the chosen streams that are still there, each with the reason.
    async fn retire(&self, is_chosen: fn(&Arc<Created>) -> bool) -> Vec<(Arc<Created>, Failure)> {
        let chosen = Vec::from_iter(self.0.lock().known.iter().filter(|it| is_chosen(it)).cloned());
        let deadline = Instant::now() + RETIRE_TIMEOUT;
        let retiring = chosen.into_iter().map(|stream| async move {
            let failure = stream.retire(deadline).await.err();
            if failure.is_none() {
                self.0.lock().known.retain(|other| !Arc::ptr_eq(other, &stream));
            }
            Some((stream, failure?))
        });
        join_all(retiring).await.into_iter().flatten().collect()
    }
}

impl Created {
    async fn retire(&self, deadline: Instant) -> Result<(), Failure> {
        let mut last = Failure::disconnected(format!("no answer within {}", show::duration(RETIRE_TIMEOUT)));
        let mut backoff = Backoff::default();
        let tries = async {
            loop {
                last = match self.service.retire(&self.id).await {
                    Err(failure) if failure.is_transient() => failure,
                    Err(failure) if is_gone(&failure) => return Ok(()),
                    settled => return settled,
                };
                sleep(backoff.wait_after(&last)).await;
            }
        };
        timeout_at(deadline, tries).await.unwrap_or(Err(last))
    }
}

/// Whether Zerobus says that it has no such stream, or no such table.
fn is_gone(failure: &Failure) -> bool {
    failure.kind == FailureKind::NotFound && failure.is_from_zerobus
}

/// How many of its `unanswered` requests a stream has stored that goes on at `first_offset` after `acked` acks.
pub(super) fn committed(first_offset: i64, acked: i64, unanswered: i64) -> Result<usize, Failure> {
    if (acked..=acked + unanswered).contains(&first_offset) {
        return Ok((first_offset - acked) as usize);
    }
    let (watermark, last_ack) = (first_offset.saturating_sub(1), acked - 1);
    let (bound, meaning) = match watermark < last_ack {
        true => {
            (format!("below its last ack, {last_ack}"), "Acknowledged rows may be missing from the table")
        }
        false => (
            format!("above the last offset sent, {}", last_ack + unanswered),
            "Something else may have written to the stream",
        ),
    };
    Err(Failure::refused(format!(
        "Zerobus resumed a persistent stream at the watermark {watermark}, {bound}"
    ))
    .with_fix(format!("{meaning}, so exactly once cannot be kept. Count the rows, and tell Databricks.")))
}

struct PersistentConnector {
    streams: PersistentStreams,
    service: Arc<dyn Service>,
    created: OnceLock<Arc<Created>>,
}

impl PersistentConnector {
    async fn create(&self) -> Result<Box<dyn Stream>, Failure> {
        // Counted beforehand, since the call may be dropped while it waits.
        self.streams.0.lock().unanswered_creates += 1;
        let opened = self.service.open(None).await;
        let mut unretired = self.streams.0.lock();
        if !opened.as_ref().is_err_and(|it| it.kind == FailureKind::Unavailable && !it.is_from_zerobus) {
            unretired.unanswered_creates = unretired.unanswered_creates.saturating_sub(1);
        }
        let (id, stream) = opened?;
        let created = self.created.get_or_init(|| Arc::new(Created { service: self.service.clone(), id }));
        unretired.known.push(created.clone());
        Ok(stream)
    }
}

#[async_trait]
impl Connector for PersistentConnector {
    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        let Some(created) = self.created.get() else { return self.create().await };
        match self.service.open(Some(&created.id)).await {
            Ok((_, stream)) => Ok(stream),
            // A new stream could not tell which of the unanswered rows are stored.
            Err(failure) if is_gone(&failure) => Err(Failure {
                kind: FailureKind::Refused,
                cause: format!("cannot resume a persistent stream: {}", failure.cause),
                ..failure.with_fix("The service no longer has the stream, or its table. Start a new run.")
            }),
            Err(failure) => Err(failure),
        }
    }

    fn another(&self) -> Box<dyn Connector> {
        self.streams.connector(self.service.clone())
    }

    fn unsent_bytes(&self) -> Option<u64> {
        self.service.unsent_bytes()
    }
}
