//! A stream on a socket of our own: it writes many requests at a time, and matches replies to them by number.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use async_trait::async_trait;
use bytes::BytesMut;
use futures::StreamExt;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, Sleep, sleep, timeout};
use tokio_util::codec::{Decoder, FramedRead};
use tokio_util::io::poll_write_buf;
use zerobus_feeder_base::net::{Failure, FailureKind, Socket};

use super::encoded_batch::{Attempt, take_oldest};
use super::stream::{AckResult, Answer, CloseResult, Stream};
use super::{EncodedBatch, RequestRange};

/// Requests are gathered up to this size for one write.
const WRITE_BYTES: usize = 64 << 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// A socket whose incoming bytes are cut into frames.
pub(super) type Frames<Codec> = FramedRead<Socket, Codec>;

/// One frame, or why there is none. `None` is the end of the connection, or of the wait.
pub(super) type Received<Codec> = Option<Result<<Codec as Decoder>::Item, <Codec as Decoder>::Error>>;

/// Writes a request of a handshake, and reads its reply.
pub(super) async fn exchange<Codec: Decoder>(frames: &mut Frames<Codec>, request: &[u8]) -> Received<Codec> {
    let socket = frames.get_mut();
    // A server that has hung up may have said why, so a failed write is left for the read to find.
    let _ = async { socket.write_all(request).await.and(socket.flush().await) }.await;
    timeout(HANDSHAKE_TIMEOUT, frames.next()).await.ok()?
}

/// What a port of another protocol usually does.
pub(super) fn no_reply(host: &str, protocol: &str) -> Failure {
    Failure::disconnected(format!("{host} gave no {protocol} reply"))
        .with_fix(format!("Check --endpoint. Without a port in it, {protocol}'s own is used."))
}

/// What a protocol keeps for a connection that has signed in.
pub(super) trait Session: Send + 'static {
    type Codec: Decoder<Item: Send, Error: Send> + Send;

    /// Request ids count from 0, and start again here.
    const IDS: u64;

    /// See [`Stream::max_requests`].
    fn max_requests(&self) -> Option<usize> {
        None
    }

    /// Appends a request to `out`, or returns the answer to one that cannot be sent.
    fn write(
        &mut self,
        id: u64,
        encoded: &EncodedBatch,
        request: usize,
        out: &mut BytesMut,
    ) -> Option<AckResult>;

    fn read(&mut self, frame: <Self::Codec as Decoder>::Item) -> Incoming;

    /// Whether the error is about what the server sent, and not about the connection.
    fn malformed(&self, error: <Self::Codec as Decoder>::Error) -> Option<Failure>;

    /// Whether requests may be written now. It may add a packet of its own to `out`.
    fn flow(&mut self, now: Instant, out: &mut BytesMut) -> Flow;

    /// See [`Stream::throttling`].
    fn throttling(&self) -> Option<Failure> {
        None
    }

    /// What is written before a close.
    fn farewell(&mut self, _out: &mut BytesMut) {}
}

pub(super) enum Incoming {
    Ack(u64),
    /// The request with this id failed, and the connection goes on.
    Failed(u64, Failure),
    End(Failure),
    /// The server does not say which request is at fault, or whether any is. So those that were unanswered are
    /// sent once more, and the failure counts if they meet it again.
    Doubt(Failure),
    Other,
}

pub(super) enum Flow {
    /// With the time to ask again, if there is one.
    Open(Option<Instant>),
    HeldUntil(Instant),
    /// The connection is about to expire, so it is closed once its requests are answered.
    Closing,
}

/// What has become of a request that was written. Nearly all are plain acks, which take no allocation.
enum Outcome {
    Unanswered,
    Acked,
    Other(Box<AckResult>),
}

pub(super) struct Pipelined<S: Session> {
    session: S,
    frames: Frames<S::Codec>,
    out: BytesMut,
    /// False once a write has failed. The replies that came before that are still read.
    is_writable: bool,
    /// Not yet written, oldest first.
    queued: VecDeque<RequestRange>,
    written: VecDeque<RequestRange>,
    /// One for each request in `written`.
    outcomes: VecDeque<Outcome>,
    /// How many requests have been handed back, which is the number of the first in `written`.
    answered: u64,
    timer: Pin<Box<Sleep>>,
    end: Option<Failure>,
}

impl<S: Session> Pipelined<S> {
    pub fn boxed(session: S, frames: Frames<S::Codec>) -> Box<dyn Stream> {
        Box::new(Self {
            session,
            frames,
            out: BytesMut::new(),
            is_writable: true,
            queued: VecDeque::new(),
            written: VecDeque::new(),
            outcomes: VecDeque::new(),
            answered: 0,
            timer: Box::pin(sleep(Duration::ZERO)),
            end: None,
        })
    }

    fn poll_answer(&mut self, context: &mut Context) -> Poll<Option<Answer>> {
        loop {
            if self.end.is_none() {
                self.read_replies(context);
            }
            if let Some(answer) = self.take_answer() {
                return Poll::Ready(Some(answer));
            }
            if self.end.is_some() {
                return Poll::Ready(None);
            }
            let (may_write, wake_at) = match self.session.flow(Instant::now(), &mut self.out) {
                Flow::Open(until) => (true, until),
                Flow::HeldUntil(until) => (false, Some(until)),
                Flow::Closing if self.written.is_empty() => {
                    self.end = Some(Failure::new(FailureKind::Rotated, "the connection was about to expire"));
                    continue;
                }
                Flow::Closing => (false, None),
            };
            if self.is_writable && matches!(self.poll_write(may_write, context), Poll::Ready(Err(_))) {
                self.is_writable = false;
            }
            if !matches!(self.outcomes.front(), Some(Outcome::Other(_))) {
                ready!(self.poll_timer(wake_at, context));
            }
        }
    }

    fn poll_timer(&mut self, wake_at: Option<Instant>, context: &mut Context) -> Poll<()> {
        let Some(wake_at) = wake_at else { return Poll::Pending };
        if self.timer.deadline() != wake_at {
            self.timer.as_mut().reset(wake_at);
        }
        self.timer.as_mut().poll(context)
    }

    fn poll_write(&mut self, may_write: bool, context: &mut Context) -> Poll<io::Result<()>> {
        loop {
            if may_write && self.out.is_empty() {
                self.gather();
            }
            let socket = Pin::new(self.frames.get_mut());
            if self.out.is_empty() {
                return socket.poll_flush(context);
            }
            if ready!(poll_write_buf(socket, context, &mut self.out))? == 0 {
                return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
            }
        }
    }

    /// Moves queued requests to the write buffer, as far as the server's window allows.
    fn gather(&mut self) {
        let window = self.session.max_requests().unwrap_or(usize::MAX);
        while let Some(range) = self.queued.front() {
            let before = self.outcomes.len();
            for request in range.requests.clone().take(window - before) {
                if self.out.len() >= WRITE_BYTES {
                    break;
                }
                let id = (self.answered + self.outcomes.len() as u64) % S::IDS;
                let answer = self.session.write(id, &range.encoded, request, &mut self.out);
                self.outcomes.push_back(answer.map_or(Outcome::Unanswered, |it| Outcome::Other(it.into())));
            }
            let Some(taken) = take_oldest(&mut self.queued, self.outcomes.len() - before) else { return };
            let attempt = taken.attempt.map(|attempt| Attempt { sent_at: Instant::now(), ..attempt });
            self.written.push_back(RequestRange { attempt, ..taken });
        }
    }

    fn read_replies(&mut self, context: &mut Context) {
        while self.end.is_none()
            && let Poll::Ready(received) = self.frames.poll_next_unpin(context)
        {
            match received.map(|frame| frame.map(|frame| self.session.read(frame))) {
                Some(Ok(Incoming::Ack(id))) => self.settle(id, Outcome::Acked),
                Some(Ok(Incoming::Failed(id, failure))) => {
                    self.settle(id, Outcome::Other(Err(failure).into()))
                }
                Some(Ok(Incoming::End(failure))) => self.end = Some(failure),
                Some(Ok(Incoming::Doubt(failure))) => self.end = Some(self.doubt(failure)),
                Some(Ok(Incoming::Other)) => {}
                Some(Err(error)) => self.end = self.session.malformed(error).or_else(|| Some(self.closed())),
                None => self.end = Some(self.closed()),
            }
        }
    }

    fn settle(&mut self, id: u64, outcome: Outcome) {
        let index = (id + S::IDS - self.answered % S::IDS) % S::IDS;
        match self.outcomes.get_mut(index as usize) {
            Some(waiting @ Outcome::Unanswered) => *waiting = outcome,
            _ => self.end = Some(Failure::disconnected("the server answered a request that was not waiting")),
        }
    }

    /// A rotation may be no more than a close. But a connection that never answered was no routine one.
    fn closed(&self) -> Failure {
        let has_answered = self.answered > 0 || !matches!(self.outcomes.front(), Some(Outcome::Unanswered));
        let failure = Failure::disconnected("the server closed the connection");
        if has_answered { Failure { kind: FailureKind::Rotated, ..failure } } else { failure }
    }

    fn doubt(&mut self, failure: Failure) -> Failure {
        let answered = self.outcomes.iter().take_while(|it| !matches!(it, Outcome::Unanswered)).count();
        let (mut requests, mut is_repeated) = (0, None);
        for range in &mut self.written {
            requests += range.requests.len();
            if requests > answered {
                is_repeated.get_or_insert(range.resets > 0);
                range.resets = range.resets.saturating_add(1);
            }
        }
        if is_repeated == Some(true) {
            failure
        } else {
            Failure { kind: FailureKind::Unavailable, ..failure }
        }
    }

    /// The oldest requests, if they are answered. Acks of one range are handed back together.
    fn take_answer(&mut self) -> Option<Answer> {
        let in_range = self.written.front()?.requests.len();
        let acked = self.outcomes.iter().take(in_range).take_while(|it| matches!(it, Outcome::Acked)).count();
        self.outcomes.drain(..acked);
        let (count, result) =
            match self.outcomes.pop_front_if(|it| acked == 0 && matches!(it, Outcome::Other(_))) {
                Some(Outcome::Other(result)) => (1, *result),
                _ => (acked, Ok(None)),
            };
        self.answered += count as u64;
        Some(Answer { range: take_oldest(&mut self.written, count)?, result })
    }
}

#[async_trait]
impl<S: Session> Stream for Pipelined<S> {
    fn max_requests(&self) -> Option<usize> {
        self.session.max_requests()
    }

    async fn send(&mut self, range: RequestRange) {
        self.queued.push_back(range);
    }

    async fn answer(&mut self) -> Option<Answer> {
        poll_fn(|context| self.poll_answer(context)).await
    }

    fn throttling(&self) -> Option<Failure> {
        self.session.throttling()
    }

    /// Those that wait out a pause have not left, so their silence means nothing.
    fn oldest(&self) -> Option<&RequestRange> {
        self.written.front()
    }

    async fn close_result(mut self: Box<Self>) -> CloseResult {
        let cause = self.end.take().unwrap_or_else(|| self.closed());
        CloseResult { acked: Vec::new(), unanswered: self.abandon(), cause }
    }

    fn abandon(self: Box<Self>) -> Vec<RequestRange> {
        let never_left = self.queued.into_iter().map(|range| RequestRange { attempt: None, ..range });
        self.written.into_iter().chain(never_left).collect()
    }

    async fn close(mut self: Box<Self>) {
        self.session.farewell(&mut self.out);
        let socket = self.frames.get_mut();
        let _ = async { socket.write_all(&self.out).await.and(socket.shutdown().await) }.await;
    }
}
