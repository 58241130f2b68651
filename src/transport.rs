//! The ways into Zerobus, behind one trait, and the one loop that reopens and retries for all of them.

mod access;
mod arrow;
mod calls;
mod diagnosis;
mod grpc;
mod kind;
mod lane;
mod ordered;
mod otlp;
mod packer;
mod parcel;
mod recovery;
mod rest;
mod sdk;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

pub use access::Access;
pub use kind::{Compression, TransportKind};
pub use lane::{Event, Lane};
pub use packer::Packer;
pub use parcel::{LARGEST_ROW, Oversized, Parcel, Shipment};

use crate::databricks::Failure;
use packer::Encoder;

/// A connection that has been silent this long with rows outstanding is taken for dead.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

#[async_trait]
pub trait Transport: Send + Sync {
    /// One try at a stream on a connection of its own. It writes no row.
    async fn open(&self) -> Result<Box<dyn Stream>, Failure>;
}

/// Every shipment that is sent comes back, whole or in parts, in an [`Answer`] or in the [`Remains`].
#[async_trait]
pub trait Stream: Send {
    /// Hands requests over without waiting for the server.
    async fn send(&mut self, shipment: Shipment);

    /// The next answer, or `None` once the stream has ended. It may be cancelled and called again.
    async fn answer(&mut self) -> Option<Answer>;

    /// How often it has replaced its connection by itself since it was last asked.
    fn take_reconnects(&mut self) -> usize {
        0
    }

    /// What is left of a stream that has ended.
    async fn remains(self: Box<Self>) -> Remains;

    /// Takes leave of the server.
    async fn close(self: Box<Self>);
}

pub struct Answer {
    pub shipment: Shipment,
    pub outcome: Result<Option<Rejection>, Failure>,
}

/// Some rows of an accepted request that the server did not store.
pub struct Rejection {
    pub rows: u64,
    pub failure: Failure,
}

pub struct Remains {
    pub acked: Vec<Shipment>,
    pub unanswered: Vec<Shipment>,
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

/// A transport for the parcels of `packer`.
pub fn connect(access: &Access, packer: &Packer, in_flight: InFlight) -> Result<Arc<dyn Transport>, Failure> {
    let records = |descriptor| Ok(grpc::Grpc::new(sdk::Sdk::new(access)?, descriptor, in_flight.most));
    Ok(match packer.encoder() {
        Encoder::Json(_) => Arc::new(records(None)?),
        Encoder::Proto(encoder) => Arc::new(records(Some(encoder.descriptor().clone()))?),
        Encoder::Arrow(encoder) => {
            let schema = encoder.wire_schema().clone();
            Arc::new(arrow::Arrow::new(sdk::Sdk::new(access)?, schema, packer.compression(), in_flight.most))
        }
        Encoder::JsonArray(_) => Arc::new(rest::Rest::new(access, in_flight.usual)),
        Encoder::Otlp(_) => Arc::new(otlp::Otlp::new(access, packer.compression())),
    })
}
