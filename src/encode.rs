//! A batch of rows as JSON, protobuf or OTLP bytes, or in the service's Arrow schema.

mod arrow;
mod assemble;
mod escapes;
mod json;
mod otlp;
mod proto;
mod variant;
mod varint;
mod wire_schema;

pub use crate::buffers::Records;
pub use arrow::ArrowEncoder;
pub use json::JsonEncoder;
pub use otlp::{Export, otlp_exports};
pub use proto::ProtoEncoder;
pub(crate) use variant::JsonKey;
pub use wire_schema::Unsupported;
