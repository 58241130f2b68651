//! The ways into Zerobus, behind one trait, and the one loop that reopens and retries for all of them.

mod arrow;
mod calls;
mod client;
mod destination;
mod diagnosis;
mod encoded_batch;
mod gateway;
mod grpc;
mod kind;
mod liveness;
mod ordered;
mod otlp;
mod packer;
mod recovery;
mod rest;
mod sdk;
mod send_queue;
#[cfg(test)]
pub mod simulated;
mod worker;

use std::sync::Arc;

use async_trait::async_trait;

pub use destination::Destination;
pub use encoded_batch::{EncodedBatch, MAX_ROW_BYTES, Oversized, RequestRange};
pub use kind::{Compression, TransportKind};
pub use packer::Packer;
pub use worker::{Event, Events, WorkerHandle};

use crate::net::Failure;
use packer::Encoder;

#[async_trait]
pub trait Transport: Send + Sync {
    /// One try at a stream on a connection of its own. It writes no row.
    async fn open(&self) -> Result<Box<dyn Stream>, Failure>;

    /// The bytes that are written to sockets and have not crossed the link; `None` where the system does not tell.
    fn unsent_bytes(&self) -> Option<u64> {
        send_queue::unsent_bytes()
    }
}

/// Every range that is sent comes back, whole or in parts, in an [`Answer`] or in the [`CloseResult`].
#[async_trait]
pub trait Stream: Send {
    /// Hands requests over without waiting for the server.
    async fn send(&mut self, range: RequestRange);

    /// The next answer, or `None` once the stream has ended. It may be cancelled and called again.
    async fn answer(&mut self) -> Option<Answer>;

    /// How often it has replaced its connection by itself since it was last asked.
    fn take_reconnects(&mut self) -> usize {
        0
    }

    /// The unanswered requests that were sent first.
    fn oldest(&self) -> Option<&RequestRange>;

    /// What is left of a stream that has ended.
    async fn close_result(self: Box<Self>) -> CloseResult;

    /// Drops a stream that has not ended, and returns what it had not answered, oldest first.
    fn abandon(self: Box<Self>) -> Vec<RequestRange>;

    /// Takes leave of the server.
    async fn close(self: Box<Self>);
}

pub struct Answer {
    pub range: RequestRange,
    pub outcome: Result<Option<Rejection>, Failure>,
}

/// Some rows of an accepted request that the server did not store.
pub struct Rejection {
    pub rows: u64,
    pub failure: Failure,
}

pub struct CloseResult {
    pub acked: Vec<RequestRange>,
    pub unanswered: Vec<RequestRange>,
    pub cause: Failure,
}

/// Unanswered requests on one stream.
#[derive(Clone, Copy, Debug)]
pub struct InFlight {
    /// The caller never has more.
    pub most: usize,
    pub usual: usize,
}

impl InFlight {
    pub const ONE: Self = Self { most: 1, usual: 1 };
}

/// A transport for the batches of `packer`.
pub fn connect(
    destination: &Destination,
    packer: &Packer,
    in_flight: InFlight,
) -> Result<Arc<dyn Transport>, Failure> {
    let records = |descriptor| {
        Ok(grpc::Grpc::new(sdk::Sdk::new(destination, grpc::METHOD)?, descriptor, in_flight.most))
    };
    Ok(match packer.encoder() {
        Encoder::Json(_) => Arc::new(records(None)?),
        Encoder::Proto(encoder) => Arc::new(records(Some(encoder.descriptor().clone()))?),
        Encoder::Arrow(encoder) => {
            let schema = encoder.wire_schema().clone();
            Arc::new(arrow::Arrow::new(
                sdk::Sdk::new(destination, arrow::METHOD)?,
                schema,
                packer.compression(),
                in_flight.most,
            ))
        }
        Encoder::JsonArray(_) => Arc::new(rest::Rest::new(destination, in_flight.usual)),
        Encoder::Otlp(_) => Arc::new(otlp::Otlp::new(destination, packer.compression())),
    })
}
