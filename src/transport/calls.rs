//! The stream of a transport that makes an independent call for each request.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;

use super::RequestRange;
use super::stream::{Answer, Rejection, Stream};
use crate::net::Failure;

type Outcome = Result<Option<Rejection>, Failure>;

pub(super) trait Caller: Send + Sync + 'static {
    /// Sends the one request of `range`, and waits for its answer without a time limit.
    fn call(&self, range: &RequestRange) -> impl Future<Output = Outcome> + Send;

    /// See [`Stream::take_reconnects`].
    fn take_reconnects(&self) -> usize {
        0
    }
}

pub(super) struct Calls<C> {
    caller: Arc<C>,
    /// Both by the number of the call.
    in_flight: FuturesUnordered<BoxFuture<'static, (u64, Outcome)>>,
    pending: BTreeMap<u64, RequestRange>,
    calls: u64,
}

impl<C: Caller> Calls<C> {
    pub fn boxed(caller: C) -> Box<dyn Stream> {
        let (in_flight, pending) = Default::default();
        Box::new(Self { caller: Arc::new(caller), in_flight, pending, calls: 0 })
    }
}

#[async_trait]
impl<C: Caller> Stream for Calls<C> {
    async fn send(&mut self, mut range: RequestRange) {
        while !range.requests.is_empty() {
            let (caller, range, number) = (self.caller.clone(), range.take_front(1), self.calls);
            self.calls += 1;
            self.pending.insert(number, range.clone());
            self.in_flight.push(Box::pin(async move { (number, caller.call(&range).await) }));
        }
    }

    /// A failed call ends only itself, so this stream never ends.
    async fn answer(&mut self) -> Option<Answer> {
        let Some((number, outcome)) = self.in_flight.next().await else {
            return std::future::pending().await;
        };
        Some(Answer { range: self.pending.remove(&number)?, outcome })
    }

    fn take_reconnects(&mut self) -> usize {
        self.caller.take_reconnects()
    }

    fn oldest(&self) -> Option<&RequestRange> {
        self.pending.values().next()
    }

    fn abandon(self: Box<Self>) -> Vec<RequestRange> {
        self.pending.into_values().collect()
    }
}
