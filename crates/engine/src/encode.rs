//! A batch of rows as JSON, protobuf, Avro or OTLP bytes, in the service's Arrow schema, or as part of a file.

mod arrow;
mod assemble;
mod avro;
mod csv;
mod escapes;
mod file;
mod iso;
mod json;
mod natural;
mod otlp;
mod parquet;
mod proto;
mod variant;
mod varint;
mod wire_schema;

pub use arrow::ArrowEncoder;
pub use avro::AvroEncoder;
pub use file::{FileEncoder, FileFormat};
pub use json::JsonEncoder;
pub use natural::{Times, natural};
pub use otlp::{Export, otlp_exports};
pub use proto::ProtoEncoder;
pub(crate) use variant::JsonKey;
pub use wire_schema::Unsupported;

pub use crate::buffers::Records;
