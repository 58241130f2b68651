//! What OTLP's exports have in common over gRPC and over HTTP: their bodies, and the reply to one.

use std::fmt::Display;
use std::io::{self, Write};

use arrow_array::RecordBatch;
use bytes::Bytes;
use flate2::write::GzEncoder;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use zerobus_feeder_base::net::Failure;
use zerobus_feeder_schema::otel::Signal;

use crate::encode::otlp_exports;
use crate::transport::destination::Table;
use crate::transport::encoded_batch::Request;
use crate::transport::stream::AckResult;
use crate::transport::{Destination, EncodedBatch, Rejection, RequestRange};

/// One export, as it is sent.
pub struct Body {
    pub signal: Signal,
    pub bytes: Bytes,
}

impl Body {
    pub fn of(range: &RequestRange) -> &Self {
        &range.encoded.payload::<Vec<Self>>()[range.requests.start]
    }

    pub fn table<'a>(&self, destination: &'a Destination) -> &'a Table {
        &destination.tables[self.signal as usize]
    }
}

/// `wrap` turns an export's message into its body, and adds `framing` bytes to one that it does not compress.
pub fn pack(
    batch: &RecordBatch,
    max_rows: usize,
    framing: usize,
    wrap: &dyn Fn(Bytes) -> io::Result<Bytes>,
) -> anyhow::Result<EncodedBatch> {
    let (mut requests, mut bodies, mut order) = (Vec::new(), Vec::new(), Vec::new());
    for export in otlp_exports(batch, max_rows) {
        let rows = order.len()..order.len() + export.rows.len();
        requests.push(Request { rows, bytes: framing + export.body.len() });
        order.extend(export.rows);
        bodies.push(Body { signal: export.signal, bytes: wrap(export.body)? });
    }
    let mut encoded = EncodedBatch::new(bodies, requests, Vec::new());
    encoded.order = Some(order);
    Ok(encoded)
}

/// Appends the compressed message to `start`.
pub fn gzip(start: Vec<u8>, message: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(start, flate2::Compression::fast());
    encoder.write_all(message)?;
    encoder.finish()
}

/// The replies of the three services differ only in the names of their fields.
pub fn rejection(table: &Table, reply: &[u8]) -> AckResult {
    let reply = ExportTraceServiceResponse::decode(reply).map_err(not_otlp)?;
    Ok(reply.partial_success.filter(|partial| partial.rejected_spans > 0).map(|partial| Rejection {
        rows: partial.rejected_spans as u64,
        failure: Failure::refused(format!("{} rejected events: {}", table.name, partial.error_message))
            .with_fix("Compare the table with `zerobus-feeder schema --transport otlp --as sql`."),
    }))
}

pub fn not_otlp(error: impl Display) -> Failure {
    Failure::refused(format!("Zerobus: the reply is not OTLP: {error}")).with_fix("Check --endpoint.")
}
