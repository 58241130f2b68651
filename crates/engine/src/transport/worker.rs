//! The one loop that keeps a stream going: it reopens, resends and backs off, on every transport.

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, OptionFuture};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;
use zerobus_feeder_base::net::{Failure, FailureKind};

use super::RequestRange;
use super::encoded_batch::{Attempt, take_oldest};
use super::liveness::{CHECK_EVERY, Liveness, Verdict};
use super::persistent::committed;
use super::recovery::{Recovery, State};
use super::stream::{Answer, Connector, Rejection, Stream};

const OPEN_TIMEOUT: Duration = Duration::from_secs(15);
/// The connection of a [`Hedge`] can die too.
const HEDGE_TIMEOUT: Duration = Duration::from_secs(60);
/// The least time from the end of one hedge to the next.
const HEDGE_PAUSE: Duration = Duration::from_secs(2);
/// How often a call is resent at once after a reset. A server closes kept-alive connections of one age together,
/// so a call may pick two closed ones before it gets a new one.
const ROUTINE_RESETS: u8 = 2;

pub enum Event {
    /// With the rows that were left out, if any, and the time at which the ack arrived.
    Acked(RequestRange, Option<Rejection>, Instant),
    /// These rows were refused, or were outstanding when a refusal ended their stream.
    Failed(RequestRange),
    /// These rows are on their way once more.
    Resent(RequestRange),
    /// A failure that is being retried.
    Retrying(Failure),
    /// The stream has not answered for a while, and the worker wants one more request to try a new connection with.
    Silent,
    /// Rows can flow: the worker has opened its stream, or is over a failure or a silence.
    Flowing,
    /// Rows flow again after a connection ended, however many calls and tries that took.
    Reconnected,
    /// A failure that retrying cannot fix.
    Refused(Failure),
}

/// Where a worker's events go, with its index.
#[derive(Clone)]
pub struct Events(pub usize, pub UnboundedSender<(usize, Event)>);

impl Events {
    fn send(&self, event: Event) {
        self.1.send((self.0, event)).ok();
    }

    /// Marks a range as leaving now, and reports it if it has left before.
    fn attempt(&self, range: &mut RequestRange, epoch: u64) {
        if range.attempt.replace(Attempt { sent_at: Instant::now(), epoch }).is_some() {
            self.send(Event::Resent(range.clone()));
        }
    }
}

/// A task that delivers what it is given. Dropping the worker abandons whatever is outstanding.
pub struct WorkerHandle {
    inbox: UnboundedSender<RequestRange>,
    task: AbortOnDropHandle<()>,
}

impl WorkerHandle {
    /// Without a `stream`, the worker opens its own. It replaces a dead connection within `drain_timeout` if it can.
    pub fn spawn(
        connector: Box<dyn Connector>,
        stream: Option<Box<dyn Stream>>,
        events: Events,
        drain_timeout: Duration,
    ) -> Self {
        let (inbox, ranges) = unbounded_channel();
        let worker = Worker {
            connector,
            stream,
            events: events.clone(),
            waiting: VecDeque::new(),
            acked_requests: 0,
            recovery: Recovery::default(),
            probe: None,
            liveness: Liveness::new(drain_timeout, Instant::now()),
            hedge: None,
            next_hedge: Instant::now(),
            wants_hedge: false,
            epoch: 0,
            has_lost_stream: false,
            is_interrupted: false,
            is_recovering: false,
            is_refused: false,
        };
        let task = AssertUnwindSafe(worker.run(ranges)).catch_unwind().map(move |result| {
            if result.is_err() {
                let fix = "This is a bug in zerobus-feeder; please report it.";
                events.send(Event::Refused(
                    Failure::new(FailureKind::Local, "a stream's task crashed").with_fix(fix),
                ));
            }
        });
        Self { inbox, task: AbortOnDropHandle::new(tokio::spawn(task)) }
    }

    pub fn send(&self, range: RequestRange) {
        self.inbox.send(range).ok();
    }

    pub async fn close(self) {
        drop(self.inbox);
        self.task.await.ok();
    }
}

/// One request on a connection of its own, which shows whether the server answers while the stream does not.
struct Hedge {
    /// The stream holds this request too.
    is_copy: bool,
    answer: BoxFuture<'static, Answer>,
}

struct Worker {
    connector: Box<dyn Connector>,
    stream: Option<Box<dyn Stream>>,
    events: Events,
    /// Not yet on the stream, oldest first.
    waiting: VecDeque<RequestRange>,
    /// On a persistent stream, which keeps its requests in order, this is the offset of the oldest unanswered one.
    acked_requests: i64,
    recovery: Recovery,
    /// After a failure, the one request that is sent to see whether the server is back.
    probe: Option<(u64, usize)>,
    liveness: Liveness,
    hedge: Option<Hedge>,
    next_hedge: Instant,
    /// The stream is silent, so the next request goes out as a hedge.
    wants_hedge: bool,
    /// Rises when the connection ends and when rows flow again, so that one outage counts as one reconnect.
    epoch: u64,
    /// Before the first stream has ended, a failure to open interrupts nothing.
    has_lost_stream: bool,
    /// A connection has ended, and [`Event::Reconnected`] is still to be sent for it.
    is_interrupted: bool,
    /// Whether there has been a failure or a silence that the worker has not yet recovered from.
    is_recovering: bool,
    /// The server has refused for good, so every further range is reported as failed.
    is_refused: bool,
}

impl Worker {
    async fn run(mut self, mut ranges: UnboundedReceiver<RequestRange>) {
        let mut checks = interval(CHECK_EVERY);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let resume_at = if let State::Waiting(until) = self.recovery.state { Some(until) } else { None };
            if self.is_refused {
                self.waiting.drain(..).for_each(|rows| self.events.send(Event::Failed(rows)));
            } else if self.stream.is_none() && resume_at.is_none() {
                self.open().await;
                continue;
            }
            let may_send =
                resume_at.is_none() && (self.probe.is_none() || self.wants_hedge) && !self.waiting.is_empty();
            // Answers come first, so that their times are true.
            tokio::select! {
                biased;
                Some(answer) = OptionFuture::from(self.stream.as_mut().map(|stream| stream.answer())) => match answer {
                    Some(answer) => self.take_answer(answer),
                    None => self.take_close_result().await,
                },
                Some(answer) = OptionFuture::from(self.hedge.as_mut().map(|hedge| &mut hedge.answer)) => {
                    self.take_hedge(answer);
                }
                Some(()) = OptionFuture::from(resume_at.map(sleep_until)) => self.recovery.waited(Instant::now()),
                () = async {}, if may_send => self.send_oldest().await,
                range = ranges.recv() => match range {
                    Some(range) => self.waiting.push_back(range),
                    None => break,
                },
                _ = checks.tick() => self.check_liveness(),
            }
        }
        if let Some(stream) = self.stream {
            stream.close().await;
        }
    }

    async fn open(&mut self) {
        let opened = open(&*self.connector).await;
        match opened.and_then(|stream| self.ack_committed(stream.first_offset()).map(|()| stream)) {
            Ok(stream) => {
                self.stream = Some(stream);
                if self.waiting.is_empty() {
                    self.recovery.idle();
                    self.end_interruption();
                }
                if self.recovery.state == State::Flowing {
                    self.is_recovering = false;
                    self.events.send(Event::Flowing);
                }
            }
            // A server that shuts down ends its streams with an error, so the outage first shows here.
            Err(failure) if self.has_lost_stream => self.lose_stream(failure, Vec::new()),
            Err(failure) => self.fail(failure, Vec::new()),
        }
    }

    /// Acknowledges the waiting requests that a resumed stream has stored, and whose acks were lost.
    fn ack_committed(&mut self, first_offset: Option<i64>) -> Result<(), Failure> {
        let Some(first_offset) = first_offset else { return Ok(()) };
        let have_left = self.waiting.iter().take_while(|range| range.attempt.is_some());
        let unanswered = have_left.map(|range| range.requests.len() as i64).sum();
        let mut committed = committed(first_offset, self.acked_requests, unanswered)?;
        self.acked_requests = first_offset;
        while let Some(range) = take_oldest(&mut self.waiting, committed) {
            committed -= range.requests.len();
            self.events.send(Event::Acked(range, None, Instant::now()));
            self.recovery.acked();
            self.end_interruption();
        }
        Ok(())
    }

    async fn send_oldest(&mut self) {
        let is_alone = self.wants_hedge || self.recovery.state == State::Probing;
        let Some(stream) = &mut self.stream else { return };
        let Some(mut range) = take_oldest(&mut self.waiting, if is_alone { 1 } else { usize::MAX }) else {
            return;
        };
        if self.wants_hedge {
            return self.send_hedge(range, false);
        }
        self.probe = (self.recovery.state == State::Probing).then(|| range.first_request());
        self.events.attempt(&mut range, self.epoch);
        stream.send(range).await;
    }

    /// Reports an ack, or queues a failed request to be sent again.
    fn take_answer(&mut self, Answer { mut range, result }: Answer) {
        self.trust_stream();
        // While a probe is out, answers to older calls say nothing about the present.
        let is_current = self.probe.is_none_or(|probe| probe == range.first_request());
        if is_current {
            self.probe = None;
        }
        let is_of_this_epoch = range.attempt.is_some_and(|attempt| attempt.epoch == self.epoch);
        if self.stream.as_mut().is_some_and(|stream| stream.take_reconnected()) && !self.is_interrupted {
            self.events.send(Event::Reconnected);
        }
        let mut failure = match result {
            Ok(rejection) => {
                let at = Instant::now();
                self.liveness.acked(&range, self.stream.as_ref().and_then(|stream| stream.oldest()), at);
                self.acked_requests += range.requests.len() as i64;
                self.events.send(Event::Acked(range, rejection, at));
                if is_of_this_epoch {
                    self.end_interruption();
                }
                if is_current {
                    self.recovery.acked();
                }
                if let Some(throttling) = self.stream.as_ref().and_then(|stream| stream.throttling()) {
                    self.is_recovering = true;
                    self.events.send(Event::Retrying(throttling));
                } else if self.recovery.state == State::Flowing && std::mem::take(&mut self.is_recovering) {
                    self.events.send(Event::Flowing);
                }
                return;
            }
            Err(failure) => failure,
        };
        if is_of_this_epoch && is_lost_connection(&failure) {
            self.interrupt();
        }
        if failure.kind == FailureKind::Unreachable {
            range.attempt = None;
        }
        if failure.kind == FailureKind::Rotated {
            if range.resets < ROUTINE_RESETS {
                return self.waiting.push_front(RequestRange { resets: range.resets + 1, ..range });
            }
            failure.kind = FailureKind::Unavailable;
        }
        if is_current || !is_worth_retrying(&failure) {
            self.fail(failure, vec![range]);
        } else {
            self.waiting.push_front(range);
        }
    }

    async fn take_close_result(&mut self) {
        let Some(stream) = self.stream.take() else { return };
        let close_result = stream.close_result().await;
        for range in close_result.acked {
            self.take_answer(Answer { range, result: Ok(None) });
        }
        self.lose_stream(close_result.cause, close_result.unanswered);
    }

    fn lose_stream(&mut self, cause: Failure, unanswered: Vec<RequestRange>) {
        (self.probe, self.has_lost_stream) = (None, true);
        self.trust_stream();
        // Throttling ends a stream too, but it would not end a call, so it is a reconnect on no transport.
        if is_lost_connection(&cause) {
            self.interrupt();
        }
        self.fail(cause, unanswered);
    }

    fn fail(&mut self, failure: Failure, unanswered: Vec<RequestRange>) {
        unanswered.into_iter().rev().for_each(|range| self.waiting.push_front(range));
        if is_worth_retrying(&failure) {
            self.recovery.failed(&failure, Instant::now());
            self.is_recovering = true;
            self.events.send(Event::Retrying(as_one_cause(failure)));
        } else {
            self.is_refused = true;
            self.events.send(Event::Refused(failure));
        }
    }

    fn interrupt(&mut self) {
        self.epoch += u64::from(!std::mem::replace(&mut self.is_interrupted, true));
    }

    fn end_interruption(&mut self) {
        if std::mem::take(&mut self.is_interrupted) {
            self.epoch += 1;
            self.events.send(Event::Reconnected);
        }
    }

    fn check_liveness(&mut self) {
        let (oldest, now) = (self.stream.as_ref().and_then(|stream| stream.oldest()), Instant::now());
        let may_hedge = self.hedge.is_none() && now >= self.next_hedge && !self.is_refused;
        let is_persistent = self.stream.as_ref().is_some_and(|stream| stream.first_offset().is_some());
        match (self.liveness.check(oldest, is_persistent, now), oldest) {
            (Verdict::Dead, _) => {
                let unanswered = self.stream.take().map(|stream| stream.abandon()).unwrap_or_default();
                let cause = Failure::disconnected("the connection went silent");
                self.lose_stream(cause, unanswered);
            }
            (Verdict::LongSilent, Some(oldest)) if may_hedge => {
                self.send_hedge(oldest.clone().take_front(1), true)
            }
            (Verdict::Silent, _) if may_hedge && !self.wants_hedge => {
                (self.wants_hedge, self.is_recovering) = (true, true);
                self.events.send(Event::Silent);
            }
            _ => {}
        }
    }

    /// The stream has answered or ended, so there is no more doubt about it.
    fn trust_stream(&mut self) {
        self.wants_hedge = false;
        self.hedge.take_if(|hedge| hedge.is_copy);
    }

    fn send_hedge(&mut self, mut range: RequestRange, is_copy: bool) {
        let (connector, events, epoch) = (self.connector.another(), self.events.clone(), self.epoch);
        let answer = async move {
            let exchange = async {
                let mut stream = open(&*connector).await.ok()?;
                events.attempt(&mut range, epoch);
                stream.send(range.clone()).await;
                Some(stream.answer().await?.result)
            };
            let result = timeout(HEDGE_TIMEOUT, exchange).await.ok().flatten();
            let result = result.unwrap_or_else(|| Err(Failure::new(FailureKind::Unavailable, "no answer")));
            Answer { range, result }
        };
        (self.hedge, self.wants_hedge) = (Some(Hedge { is_copy, answer: answer.boxed() }), false);
    }

    /// A hedge that fails proves nothing, and its request goes back to the stream, which will meet the same failure.
    fn take_hedge(&mut self, Answer { range, result }: Answer) {
        let (is_copy, at) = (self.hedge.take().is_some_and(|hedge| hedge.is_copy), Instant::now());
        self.next_hedge = at + HEDGE_PAUSE;
        if result.is_ok() {
            self.liveness.compare(&range, self.stream.as_ref().and_then(|stream| stream.oldest()), at);
        }
        match result {
            _ if is_copy => {}
            Ok(rejection) => self.events.send(Event::Acked(range, rejection, at)),
            Err(_) => self.waiting.push_front(range),
        }
    }
}

async fn open(connector: &dyn Connector) -> Result<Box<dyn Stream>, Failure> {
    let timed_out = |_| Err(Failure::disconnected("the connection took too long to open"));
    timeout(OPEN_TIMEOUT, connector.open()).await.unwrap_or_else(timed_out)
}

/// Whether to try again. A certificate that turns bad during a run is most likely a captive portal's, and temporary.
fn is_worth_retrying(failure: &Failure) -> bool {
    failure.is_transient() || failure.kind == FailureKind::Untrusted
}

/// Whether a connection ended or could not be made, as opposed to a server answering with an error.
fn is_lost_connection(failure: &Failure) -> bool {
    failure.is_disconnect || matches!(failure.kind, FailureKind::Unreachable | FailureKind::Rotated)
}

/// Gives every lost connection one cause and fix. The libraries have several messages for each outage.
fn as_one_cause(failure: Failure) -> Failure {
    if failure.kind == FailureKind::Rotated || failure.is_out_of_files() || !is_lost_connection(&failure) {
        return failure;
    }
    tracing::debug!("{}", failure.cause);
    Failure::new(FailureKind::Unavailable, "the connection to the service was lost").with_fix(
        "The feeder reconnects and resends by itself. If this goes on, check the network, any proxy and the \
         service's status; the log has the details.",
    )
}
