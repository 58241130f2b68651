//! The bookkeeping of an SDK stream, whose requests are numbered from 0 and acknowledged in order.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use databricks_zerobus_ingest_sdk::ZerobusError;
use http::HeaderValue;
use tokio::time::{Instant, timeout_at};

use super::sdk::Sdk;
use super::{Answer, Parcel, Remains, SILENCE_LIMIT, Shipment, Stream};
use crate::databricks::{Failure, FailureKind};

/// What the record stream and the Arrow stream of the SDK have in common.
pub(super) trait SdkStream: Send + Sync + 'static {
    /// Queues one request, and returns whether the stream was still open to it.
    fn ingest(&self, parcel: &Parcel, request: usize) -> impl Future<Output = bool> + Send;

    /// Waits until more than `acked` requests are acknowledged, and gives a count that are; `None` at the end.
    fn acked_beyond(&self, acked: usize) -> impl Future<Output = Option<usize>> + Send;

    /// For a stream that has ended: how many requests were acknowledged, and the error unless it was rotated.
    fn outcome(&mut self, acked: usize) -> impl Future<Output = (usize, Option<ZerobusError>)> + Send;

    fn close(&mut self) -> impl Future<Output = ()> + Send;
}

pub(super) struct Ordered<S> {
    stream: S,
    sdk: Arc<Sdk>,
    authorization: HeaderValue,
    outstanding: VecDeque<Shipment>,
    /// How many requests are known to be acknowledged, and how many of those have been handed back.
    acked: usize,
    answered: usize,
    /// Since when rows have been outstanding with no ack.
    waiting_since: Instant,
    ingesting: bool,
    silent: bool,
}

impl<S: SdkStream> Ordered<S> {
    pub async fn open<Open>(
        sdk: &Arc<Sdk>,
        open: impl Fn(HeaderValue) -> Open,
    ) -> Result<Box<dyn Stream>, Failure>
    where
        Open: Future<Output = Result<S, ZerobusError>>,
    {
        let open = &open;
        let opened = sdk.table.authorized(|authorization| async move {
            Ok((open(authorization.clone()).await.map_err(|error| sdk.failure(error))?, authorization))
        });
        let (stream, authorization) = opened.await?;
        Ok(Box::new(Self {
            stream,
            sdk: sdk.clone(),
            authorization,
            outstanding: VecDeque::new(),
            acked: 0,
            answered: 0,
            waiting_since: Instant::now(),
            ingesting: true,
            silent: false,
        }))
    }

    fn take_acked(&mut self) -> Option<Shipment> {
        let count = self.acked - self.answered;
        let oldest = self.outstanding.front_mut().filter(|_| count > 0)?;
        let acked = if count < oldest.requests.len() {
            oldest.take_front(count)
        } else {
            self.outstanding.pop_front()?
        };
        self.answered += acked.requests.len();
        Some(acked)
    }

    async fn cause(&mut self) -> Failure {
        if self.silent {
            let cause = format!("Zerobus acknowledged nothing for {} s", SILENCE_LIMIT.as_secs());
            return Failure::new(FailureKind::Unavailable, cause);
        }
        let error;
        (self.acked, error) = self.stream.outcome(self.acked).await;
        let failure = error.map(|error| self.sdk.failure(error));
        match failure {
            // The token was good when the stream opened, so it has only grown old.
            Some(failure) if failure.kind == FailureKind::Unauthenticated => {
                self.sdk.table.tokens.discard(&self.authorization);
                Failure { kind: FailureKind::Rotated, ..failure }
            }
            Some(failure) => failure,
            None => Failure::new(FailureKind::Rotated, "Zerobus rotated the stream"),
        }
    }
}

#[async_trait]
impl<S: SdkStream> Stream for Ordered<S> {
    async fn send(&mut self, shipment: Shipment) {
        if self.outstanding.is_empty() {
            self.waiting_since = Instant::now();
        }
        // After one refusal nothing more is queued, or the SDK's numbers and ours would part.
        for request in shipment.requests.clone() {
            self.ingesting = self.ingesting && self.stream.ingest(&shipment.parcel, request).await;
        }
        self.outstanding.push_back(shipment);
    }

    async fn answer(&mut self) -> Option<Answer> {
        loop {
            if let Some(shipment) = self.take_acked() {
                return Some(Answer { shipment, outcome: Ok(None) });
            }
            if !self.ingesting {
                return None;
            }
            let progress = self.stream.acked_beyond(self.acked);
            self.acked = if self.outstanding.is_empty() {
                progress.await?
            } else {
                let progress = timeout_at(self.waiting_since + SILENCE_LIMIT, progress).await;
                self.silent = progress.is_err();
                progress.ok()??
            };
            self.waiting_since = Instant::now();
        }
    }

    async fn remains(mut self: Box<Self>) -> Remains {
        let cause = self.cause().await;
        let acked = std::iter::from_fn(|| self.take_acked()).collect();
        Remains { acked, unanswered: self.outstanding.into(), cause }
    }

    async fn close(mut self: Box<Self>) {
        self.stream.close().await;
    }
}

/// Reads a closed stream's last word. Its `wait_for_offset` succeeds for what was acknowledged, and
/// gives the cause of the end for the rest.
pub(super) async fn last_word<Wait>(
    mut acked: usize,
    wait_for_offset: impl Fn(i64) -> Wait,
) -> (usize, ZerobusError)
where
    Wait: Future<Output = Result<(), ZerobusError>>,
{
    loop {
        match wait_for_offset(acked as i64).await {
            Ok(()) => acked += 1,
            Err(error) => return (acked, error),
        }
    }
}

/// Whether the SDK made this error up itself, with these words.
pub(super) fn says(error: &ZerobusError, words: &str) -> bool {
    matches!(error, ZerobusError::StreamClosedError(status) if status.message().starts_with(words))
}
