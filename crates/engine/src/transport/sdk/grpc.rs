//! The transports that send records on a gRPC stream: how rows become requests, and the JSON and protobuf formats.

use std::sync::Arc;

use arrow_array::RecordBatch;
use databricks_zerobus_ingest_sdk::{PersistentStreamBuilder, StreamBuilder};
use zerobus_feeder_base::net::Failure;

use super::records::{RecordFormat, RecordType, connector};
use crate::encode::{JsonEncoder, ProtoEncoder, Records};
use crate::transport::encoded_batch::Request;
use crate::transport::http::GRPC_FRAME_HEADER;
use crate::transport::spec::{DBU_PER_GB, Limits, Spec};
use crate::transport::split::split;
use crate::transport::{Carries, Connector, Destination, EncodedBatch, InFlight, Protocol, Transport};

pub const GRPC_JSON: Transport = Transport(&Spec {
    name: "grpc-json",
    aliases: &["grpc"],
    family: "gRPC",
    about: "JSON rows on a gRPC stream",
    carries: Carries::Rows,
    compressions: &[],
    exactly_once: true,
    dbu_per_gb: DBU_PER_GB,
    port: None,
    is_optional: false,
    limits: Limits::STREAMS,
    protocol: |schema, _| Ok(protocol(JsonEncoder::new(schema))),
});

pub const GRPC_PROTO: Transport = Transport(&Spec {
    name: "grpc-proto",
    aliases: &["grpc-protobuf"],
    about: "protobuf rows on a gRPC stream; smaller",
    protocol: |schema, _| Ok(protocol(ProtoEncoder::new(schema)?)),
    ..*GRPC_JSON.0
});

/// A request's offset with its tag, from the 128th request of a stream to the 16,383rd.
const OFFSET_BYTES: usize = 3;

impl RecordFormat for JsonEncoder {
    fn transport(&self) -> Transport {
        GRPC_JSON
    }

    fn records(&self, batch: &RecordBatch) -> Records {
        self.encode(batch)
    }

    fn declare<'a>(&self, builder: StreamBuilder<'a>) -> StreamBuilder<'a> {
        builder.json()
    }

    fn record_type(&self) -> RecordType {
        RecordType::Json
    }

    fn declare_persistent<'a>(&self, builder: PersistentStreamBuilder<'a>) -> PersistentStreamBuilder<'a> {
        builder.json()
    }
}

impl RecordFormat for ProtoEncoder {
    fn transport(&self) -> Transport {
        GRPC_PROTO
    }

    fn records(&self, batch: &RecordBatch) -> Records {
        self.encode(batch)
    }

    fn declare<'a>(&self, builder: StreamBuilder<'a>) -> StreamBuilder<'a> {
        builder.compiled_proto(self.descriptor().clone())
    }

    fn record_type(&self) -> RecordType {
        RecordType::Proto
    }

    fn declare_persistent<'a>(&self, builder: PersistentStreamBuilder<'a>) -> PersistentStreamBuilder<'a> {
        builder.compiled_proto(self.descriptor().clone())
    }
}

pub(super) fn protocol(format: impl RecordFormat) -> Arc<dyn Protocol> {
    Arc::new(RecordProtocol(Arc::new(format)))
}

struct RecordProtocol(Arc<dyn RecordFormat>);

impl Protocol for RecordProtocol {
    fn transport(&self) -> Transport {
        self.0.transport()
    }

    /// The SDK takes each record as a value of its own, and clones it twice.
    fn request_copies(&self) -> usize {
        3
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        let records = self.0.records(batch);
        let (mut requests, oversized) =
            split(records.len(), max_rows, &self.transport().limits, |rows| records.byte_len(rows));
        requests.iter_mut().for_each(|request| request.bytes = message_bytes(&records, request));
        Ok(EncodedBatch::new(records, requests, oversized))
    }

    fn connector(
        &self,
        destination: &Destination,
        in_flight: InFlight,
    ) -> Result<Box<dyn Connector>, Failure> {
        connector(self.0.clone(), destination, in_flight.max)
    }
}

/// The bytes of the message that carries these records: one by itself, several in a list.
fn message_bytes(records: &Records, request: &Request) -> usize {
    let field = |bytes: usize| 1 + prost::length_delimiter_len(bytes) + bytes;
    let fields = request.rows.clone().map(|row| field(records.byte_len(row..row + 1))).sum();
    GRPC_FRAME_HEADER + field(OFFSET_BYTES + if request.rows.len() == 1 { fields } else { field(fields) })
}
