//! The ways into Zerobus, in one table, and the one loop that reopens and retries for all of them.

mod calls;
mod destination;
mod diagnosis;
mod encoded_batch;
mod gateway;
mod http;
mod kafka;
mod liveness;
mod mqtt;
mod ordered;
mod persistent;
mod pipelined;
mod recovery;
mod sdk;
mod send_queue;
#[cfg(feature = "simulation")]
pub mod simulated;
mod spec;
mod split;
mod stream;
mod worker;

pub use destination::Destination;
pub use encoded_batch::{EncodedBatch, RequestRange};
pub use persistent::PersistentStreams;
pub use spec::{Carries, Compression, InFlight, Protocol, Transport};
pub use stream::{Connector, Rejection, Stream};
pub use worker::{Event, Events, WorkerHandle};

/// Every transport, the default first. Help, the wizard, sizing, `compare`, `doctor` and cost all read this.
pub const TRANSPORTS: &[Transport] = &[
    sdk::GRPC_JSON,
    sdk::GRPC_PROTO,
    sdk::GRPC_AVRO,
    sdk::ARROW,
    http::REST,
    kafka::KAFKA,
    mqtt::MQTT,
    http::OTLP,
    http::OTLP_HTTP,
];

impl Transport {
    pub fn named(name: &str) -> Option<Self> {
        let is_called = |known: &&str| known.eq_ignore_ascii_case(name);
        TRANSPORTS.iter().copied().find(|it| it.aliases.iter().chain([&it.name]).any(is_called))
    }
}

impl Default for Transport {
    fn default() -> Self {
        TRANSPORTS[0]
    }
}
