//! Avro records on the SDK's gRPC stream.

use arrow_array::RecordBatch;
use databricks_zerobus_ingest_sdk::StreamBuilder;

use super::grpc::{GRPC_JSON, protocol};
use super::records::{RecordFormat, RecordType};
use crate::encode::{AvroEncoder, Records};
use crate::transport::Transport;
use crate::transport::spec::Spec;

pub const GRPC_AVRO: Transport = Transport(&Spec {
    name: "grpc-avro",
    aliases: &[],
    about: "Avro rows on a gRPC stream; in Beta",
    exactly_once: false,
    is_optional: true,
    protocol: |schema, _| Ok(protocol(AvroEncoder::new(schema)?)),
    ..*GRPC_JSON.0
});

impl RecordFormat for AvroEncoder {
    fn transport(&self) -> Transport {
        GRPC_AVRO
    }

    fn records(&self, batch: &RecordBatch) -> Records {
        self.encode(batch)
    }

    fn declare<'a>(&self, builder: StreamBuilder<'a>) -> StreamBuilder<'a> {
        builder.avro(self.schema())
    }

    fn record_type(&self) -> RecordType {
        RecordType::Avro
    }
}
