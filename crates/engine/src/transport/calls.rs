//! The stream of a transport that makes an independent call for each request.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;

use super::RequestRange;
use super::stream::{AckResult, Answer, Stream};

pub(super) trait Caller: Send + Sync + 'static {
    /// Sends the one request of `range`, and waits for its answer without a time limit.
    fn call(&self, range: &RequestRange) -> impl Future<Output = AckResult> + Send;

    /// See [`Stream::take_reconnected`].
    fn take_reconnected(&self) -> bool {
        false
    }
}

pub(super) struct Calls<C> {
    caller: Arc<C>,
    /// The calls and their requests, each under the number of the call.
    in_flight: FuturesUnordered<BoxFuture<'static, (u64, AckResult)>>,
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
        let Some((number, result)) = self.in_flight.next().await else {
            return std::future::pending().await;
        };
        Some(Answer { range: self.pending.remove(&number)?, result })
    }

    fn take_reconnected(&mut self) -> bool {
        self.caller.take_reconnected()
    }

    fn oldest(&self) -> Option<&RequestRange> {
        self.pending.values().next()
    }

    fn abandon(self: Box<Self>) -> Vec<RequestRange> {
        self.pending.into_values().collect()
    }
}
