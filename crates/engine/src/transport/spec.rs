//! What the rest of the program may know about a transport.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use arrow_array::RecordBatch;
use zerobus_feeder_base::net::Failure;
use zerobus_feeder_schema::Schema;

use super::{Connector, Destination, EncodedBatch};
use crate::encode::Unsupported;

/// An entry of the table of transports.
#[derive(Clone, Copy)]
pub struct Transport(pub(super) &'static Spec);

pub struct Spec {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// As help texts name it and its kin.
    pub family: &'static str,
    /// A few words for a menu.
    pub about: &'static str,
    pub carries: Carries,
    pub compressions: &'static [Compression],
    /// Whether it offers persistent streams, which store each row exactly once.
    pub exactly_once: bool,
    /// The list price, if one is published.
    pub dbu_per_gb: Option<f64>,
    /// Its own port, for an endpoint that names none. Otherwise it takes that of HTTP.
    pub port: Option<u16>,
    /// Whether a workspace may lack it, since it is a preview or its port is closed.
    pub is_optional: bool,
    pub limits: Limits,
    pub(super) protocol: SetUp,
}

type SetUp = fn(&Schema, Compression) -> Result<Arc<dyn Protocol>, Unsupported>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carries {
    /// Rows of any schema, into one table.
    Rows,
    /// Spans, logs and metrics, into a table for each.
    Telemetry,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The service's quotas for one stream.
    pub rows_per_second: f64,
    pub bytes_per_second: f64,
    /// The default quota for all the streams of a workspace together.
    pub workspace_rows_per_second: Option<f64>,
    /// Whether a stream's requests may be worked on one at a time, so that they should be few and large.
    pub pipelines: bool,
    /// The default limit on unanswered requests, where each is a call of its own.
    pub concurrency: Option<usize>,
    /// A request of several rows is cut here, well below the service's limit.
    pub request_bytes: usize,
    pub row_bytes: usize,
}

impl Limits {
    pub(super) const STREAMS: Self = Self {
        rows_per_second: 100e3,
        bytes_per_second: 100e6,
        workspace_rows_per_second: None,
        pipelines: false,
        concurrency: None,
        request_bytes: 1 << 20,
        // The service's 10 MiB, less the room that the SDK keeps for framing.
        row_bytes: 10_420_224,
    };
    pub(super) const CALLS: Self = Self { concurrency: Some(64), ..Self::STREAMS };
}

/// The list price of gRPC, Arrow and REST.
pub(super) const DBU_PER_GB: Option<f64> = Some(0.143);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Compression {
    #[default]
    None,
    Zstd,
    Lz4,
    Gzip,
}

/// A transport that is set up for one schema: how a batch becomes requests, and how those travel.
pub trait Protocol: Send + Sync {
    fn transport(&self) -> Transport;

    /// Encodes a batch, and cuts it into requests of at most `max_rows` rows. It needs no connection.
    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch>;

    /// The connector of a first stream for the requests of [`Self::pack`].
    fn connector(
        &self,
        destination: &Destination,
        in_flight: InFlight,
    ) -> Result<Box<dyn Connector>, Failure>;

    /// About how many bytes a request takes besides its rows, where that is more than a few.
    fn request_overhead(&self) -> usize {
        0
    }

    /// About how much memory a request takes besides its rows, where that is more than a little.
    fn request_memory(&self) -> usize {
        0
    }

    /// How many copies of a request's rows are made on its way out, all of which share the CPU's cache.
    fn request_copies(&self) -> usize {
        1
    }

    /// How many requests even a small batch is cut into, as when its rows go to several tables.
    fn requests_per_batch(&self) -> usize {
        1
    }
}

/// Unanswered requests on one stream.
#[derive(Clone, Copy, Debug)]
pub struct InFlight {
    /// The caller never has more.
    pub max: usize,
    pub usual: usize,
}

impl InFlight {
    pub const ONE: Self = Self { max: 1, usual: 1 };
}

impl Transport {
    /// Sets it up for the rows of `schema`. One that carries telemetry knows its tables, and does not look at it.
    pub fn protocol(
        self,
        schema: &Schema,
        compression: Compression,
    ) -> Result<Arc<dyn Protocol>, Unsupported> {
        (self.0.protocol)(schema, compression)
    }

    pub fn supports(self, compression: Compression) -> bool {
        compression == Compression::None || self.compressions.contains(&compression)
    }
}

impl Deref for Transport {
    type Target = Spec;

    fn deref(&self) -> &Spec {
        self.0
    }
}

impl PartialEq for Transport {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name)
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name)
    }
}
