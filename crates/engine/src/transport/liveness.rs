//! Tells a dead connection from a slow server. It is told the time, and does no waiting itself.
//!
//! Silence alone proves nothing. A connection is dead when a request sent long after its oldest one has been
//! answered. Where no such request exists, one is sent on a new connection: a hedge.
//!
//! A persistent stream needs no proof, since resuming it stores nothing twice.

use std::time::Duration;

use tokio::time::Instant;

use super::RequestRange;

pub(super) const CHECK_EVERY: Duration = Duration::from_millis(500);
/// How long a request waits before it is doubted: twice the longest recent wait, within these bounds.
const DOUBT_AFTER: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(20));
/// A stall ends for all connections together, so an overtaken request gets this long to follow.
const OVERTAKEN_GRACE: Duration = Duration::from_secs(2);
/// A hedge that copies a request may store its rows twice, so it is sent only when the drain has this much time left.
const TIME_TO_RECOVER: Duration = Duration::from_secs(8);
const MAX_COPY_AFTER: Duration = Duration::from_secs(22);
/// On a narrow link a small request overtakes a large one. Below this size, that takes no time worth counting.
const SMALL_REQUEST_BYTES: usize = 16 << 10;
/// The longest wait decays by this factor, which halves it in about half a minute.
const DECAY_PER_CHECK: f64 = 0.99;
/// A resume may undo the work of a slow server or link, so each one without an ack between waits this much longer.
const PATIENCE_GROWTH: u32 = 4;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Alive,
    /// The next request should be the hedge.
    Silent,
    /// No next request has come, so the hedge should be a copy of the oldest.
    LongSilent,
    Dead,
}

pub(super) struct Liveness {
    copy_after: Duration,
    last_check: Instant,
    /// The latest ack, or freeze of this process. Silence counts from then.
    last_event: Instant,
    longest_wait: Duration,
    /// The oldest request, and when it was overtaken.
    overtaken: Option<((u64, usize), Instant)>,
    /// The least silence before a persistent stream is resumed once more.
    patience: Duration,
}

impl Liveness {
    pub fn new(drain_timeout: Duration, now: Instant) -> Self {
        let copy_after = drain_timeout.saturating_sub(TIME_TO_RECOVER).clamp(DOUBT_AFTER.0, MAX_COPY_AFTER);
        let (longest_wait, patience) = (Duration::ZERO, Duration::ZERO);
        Self { copy_after, last_check: now, last_event: now, longest_wait, overtaken: None, patience }
    }

    fn doubt_after(&self) -> Duration {
        (2 * self.longest_wait).clamp(DOUBT_AFTER.0, DOUBT_AFTER.1)
    }

    /// The stream has acknowledged `acked`, and `oldest` is what it still owes.
    pub fn acked(&mut self, acked: &RequestRange, oldest: Option<&RequestRange>, now: Instant) {
        (self.last_event, self.patience) = (now, Duration::ZERO);
        self.compare(acked, oldest, now);
        self.longest_wait =
            self.longest_wait.max(acked.sent_at().map_or(Duration::ZERO, |sent_at| now - sent_at));
    }

    /// Notes whether `acked`, on whichever connection, has overtaken the stream's oldest request.
    pub fn compare(&mut self, acked: &RequestRange, oldest: Option<&RequestRange>, now: Instant) {
        let Some(oldest) =
            oldest.filter(|oldest| self.overtaken.is_none_or(|(id, _)| id != oldest.first_request()))
        else {
            return;
        };
        let bytes = |range: &RequestRange| range.encoded.size_of(range.requests.start).1;
        let is_later =
            acked.sent_at().zip(oldest.sent_at()).is_some_and(|(new, old)| new >= old + self.doubt_after());
        if is_later && bytes(oldest) <= SMALL_REQUEST_BYTES.max(2 * bytes(acked)) {
            self.overtaken = Some((oldest.first_request(), now));
        }
    }

    /// Call it every [`CHECK_EVERY`]. A persistent stream is only ever alive or dead, so it has no hedge.
    pub fn check(&mut self, oldest: Option<&RequestRange>, is_persistent: bool, now: Instant) -> Verdict {
        // After a freeze the answers may be waiting in the socket.
        if now - std::mem::replace(&mut self.last_check, now) > CHECK_EVERY + OVERTAKEN_GRACE / 2 {
            (self.last_event, self.overtaken) = (now, None);
        }
        let Some((id, Some(sent_at))) = oldest.map(|oldest| (oldest.first_request(), oldest.sent_at()))
        else {
            return Verdict::Alive;
        };
        let silence = now - sent_at.max(self.last_event);
        if silence < CHECK_EVERY {
            self.longest_wait = self.longest_wait.mul_f64(DECAY_PER_CHECK);
        }
        let longer_than_ever = self.longest_wait.mul_f64(1.2);
        match self.overtaken.take_if(|(overtaken, at)| *overtaken != id || now - *at >= OVERTAKEN_GRACE) {
            Some((overtaken, _)) if overtaken == id => Verdict::Dead,
            _ if self.overtaken.is_some() || silence < self.doubt_after() => Verdict::Alive,
            _ if is_persistent && silence < self.patience.max(longer_than_ever) => Verdict::Alive,
            _ if is_persistent => {
                self.patience = PATIENCE_GROWTH * silence;
                Verdict::Dead
            }
            _ if silence < self.copy_after.max(longer_than_ever) => Verdict::Silent,
            _ => Verdict::LongSilent,
        }
    }
}
