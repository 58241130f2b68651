//! The stream of a transport that makes an independent call for each request.

use std::net::SocketAddr;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use http::HeaderValue;
use hyper_util::client::legacy::connect::HttpInfo;
use parking_lot::Mutex;

use super::access::{Access, Table};
use super::parcel::{Body, Payload, misdirected};
use super::{Answer, Rejection, Remains, SILENCE_LIMIT, Shipment, Stream};
use crate::databricks::{Failure, FailureKind, HttpVersion};

/// An HTTP client for the endpoint.
pub(super) struct Client {
    pub http: reqwest::Client,
    pub access: Access,
    version: HttpVersion,
    connections: Mutex<Connections>,
}

/// HTTP/2 has one connection at a time, and the client replaces it without a word. Its local port tells.
#[derive(Default)]
struct Connections {
    /// The newest first. Replies still come on the one before while it winds down.
    latest: [Option<SocketAddr>; 2],
    replaced: usize,
}

impl Connections {
    fn note(&mut self, local: SocketAddr) {
        if !self.latest.contains(&Some(local)) {
            self.replaced += usize::from(self.latest[0].is_some());
            self.latest = [Some(local), self.latest[0]];
        }
    }
}

impl Client {
    pub async fn signed_in(access: &Access, version: HttpVersion) -> Result<Self, Failure> {
        access.sign_in().await?;
        let http = access.network.client(&access.endpoint, version)?;
        Ok(Self { http, access: access.clone(), version, connections: Mutex::default() })
    }

    pub fn url(&self, path: &str) -> url::Url {
        let mut url = self.access.endpoint.clone();
        url.set_path(path);
        url
    }

    pub async fn send(&self, request: reqwest::RequestBuilder) -> Result<reqwest::Response, Failure> {
        let reply = request.timeout(SILENCE_LIMIT).send().await.map_err(|error| {
            let failure = Failure::from_http(self.access.host(), &error);
            // HTTP/1.1 closes a kept-alive connection without notice, and a call may be setting out on it just then.
            let hung_up = self.version == HttpVersion::One
                && failure.kind == FailureKind::Unavailable
                && !error.is_timeout();
            if hung_up { Failure { kind: FailureKind::Rotated, ..failure } } else { failure }
        })?;
        if let Some(info) = reply.extensions().get::<HttpInfo>().filter(|_| self.version == HttpVersion::Two)
        {
            self.connections.lock().note(info.local_addr());
        }
        Ok(reply)
    }
}

pub(super) trait Caller: Send + Sync + 'static {
    fn client(&self) -> &Client;

    fn call(
        &self,
        table: &Table,
        body: &Body,
        authorization: HeaderValue,
    ) -> impl Future<Output = Result<Option<Rejection>, Failure>> + Send;
}

pub(super) struct Calls<C> {
    caller: Arc<C>,
    in_flight: FuturesUnordered<BoxFuture<'static, Answer>>,
}

impl<C: Caller> Calls<C> {
    pub fn boxed(caller: C) -> Box<dyn Stream> {
        Box::new(Self { caller: Arc::new(caller), in_flight: FuturesUnordered::new() })
    }
}

async fn call(caller: &impl Caller, shipment: &Shipment) -> Result<Option<Rejection>, Failure> {
    let Payload::Bodies(bodies) = &shipment.parcel.payload else { return Err(misdirected()) };
    let body = &bodies[shipment.requests.start];
    let table = &caller.client().access.tables[body.table];
    table.authorized(|authorization| caller.call(table, body, authorization)).await
}

#[async_trait]
impl<C: Caller> Stream for Calls<C> {
    async fn send(&mut self, mut shipment: Shipment) {
        while !shipment.requests.is_empty() {
            let (caller, shipment) = (self.caller.clone(), shipment.take_front(1));
            self.in_flight.push(Box::pin(async move {
                let outcome = call(&*caller, &shipment).await;
                Answer { shipment, outcome }
            }));
        }
    }

    /// A failed call ends only itself, so this stream never ends.
    async fn answer(&mut self) -> Option<Answer> {
        match self.in_flight.next().await {
            None => std::future::pending().await,
            answer => answer,
        }
    }

    fn take_reconnects(&mut self) -> usize {
        std::mem::take(&mut self.caller.client().connections.lock().replaced)
    }

    async fn remains(self: Box<Self>) -> Remains {
        let cause = Failure::new(FailureKind::Unavailable, "the calls were abandoned");
        Remains { acked: Vec::new(), unanswered: Vec::new(), cause }
    }

    async fn close(self: Box<Self>) {}
}
