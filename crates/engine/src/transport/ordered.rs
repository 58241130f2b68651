//! The bookkeeping of a stream whose requests are numbered from 0 and acknowledged in order.

use std::collections::VecDeque;
use std::time::Duration;

use async_trait::async_trait;
use zerobus_feeder_base::net::{Failure, FailureKind};

use super::encoded_batch::take_oldest;
use super::stream::{Answer, CloseResult, Stream};
use super::{EncodedBatch, RequestRange};

/// A rotating server waits at least this long for its last acks, so a younger request that has none never left.
const ROTATION_GRACE: Duration = Duration::from_secs(1);

/// Requests are counted from 0 on each connection, so one that resumes a stream subtracts the offset it began at.
pub(super) trait Connection: Send + Sync + 'static {
    /// See [`Stream::first_offset`].
    fn first_offset(&self) -> Option<i64> {
        None
    }

    /// Queues one request, and returns whether the connection was still open to it.
    fn ingest(&self, encoded: &EncodedBatch, request: usize) -> impl Future<Output = bool> + Send;

    /// Waits until more than `acked` requests are acknowledged, and gives a count that are; `None` at the end.
    fn acked_beyond(&self, acked: usize) -> impl Future<Output = Option<usize>> + Send;

    /// For a connection that has ended: how many requests were acknowledged, and the error unless it was rotated.
    fn final_status(&mut self, acked: usize) -> impl Future<Output = (usize, Option<Failure>)> + Send;

    fn close(&mut self) -> impl Future<Output = ()> + Send;
}

pub(super) struct Ordered<C> {
    connection: C,
    outstanding: VecDeque<RequestRange>,
    /// How many requests are known to be acknowledged, and how many of those have been handed back.
    acked: usize,
    answered: usize,
    /// False once the connection has refused to queue a request.
    ingesting: bool,
}

impl<C: Connection> Ordered<C> {
    pub fn boxed(connection: C) -> Box<dyn Stream> {
        Box::new(Self { connection, outstanding: VecDeque::new(), acked: 0, answered: 0, ingesting: true })
    }

    fn take_acked(&mut self) -> Option<RequestRange> {
        let acked = take_oldest(&mut self.outstanding, self.acked - self.answered)?;
        self.answered += acked.requests.len();
        Some(acked)
    }
}

#[async_trait]
impl<C: Connection> Stream for Ordered<C> {
    fn first_offset(&self) -> Option<i64> {
        self.connection.first_offset()
    }

    async fn send(&mut self, range: RequestRange) {
        // After one refusal nothing more is queued, or the connection would number requests differently from us.
        for request in range.requests.clone() {
            self.ingesting = self.ingesting && self.connection.ingest(&range.encoded, request).await;
        }
        self.outstanding.push_back(range);
    }

    async fn answer(&mut self) -> Option<Answer> {
        loop {
            if let Some(range) = self.take_acked() {
                return Some(Answer { range, result: Ok(None) });
            }
            if !self.ingesting {
                return None;
            }
            self.acked = self.connection.acked_beyond(self.acked).await?;
        }
    }

    fn oldest(&self) -> Option<&RequestRange> {
        self.outstanding.front()
    }

    async fn close_result(mut self: Box<Self>) -> CloseResult {
        let failure;
        (self.acked, failure) = self.connection.final_status(self.acked).await;
        let acked = std::iter::from_fn(|| self.take_acked()).collect();
        let oldest = self.oldest().and_then(RequestRange::sent_at);
        // A persistent stream does not wait for its last acks.
        let has_waited = failure.is_none() && self.first_offset().is_none();
        if has_waited && oldest.is_some_and(|sent_at| sent_at.elapsed() < ROTATION_GRACE) {
            self.outstanding.iter_mut().for_each(|unsent| unsent.attempt = None);
        }
        let cause =
            failure.unwrap_or_else(|| Failure::new(FailureKind::Rotated, "Zerobus rotated the stream"));
        CloseResult { acked, unanswered: self.outstanding.into(), cause }
    }

    fn abandon(self: Box<Self>) -> Vec<RequestRange> {
        self.outstanding.into()
    }

    async fn close(mut self: Box<Self>) {
        self.connection.close().await;
    }
}
