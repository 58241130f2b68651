//! A batch of rows as JSON, protobuf or OTLP bytes, or in the service's Arrow schema.

mod arrow;
mod assemble;
mod digits;
mod escapes;
mod json;
mod non_null;
mod otlp;
mod proto;
mod records;
mod variant;
mod varint;
mod view;
mod wire_schema;
mod writer;

pub use arrow::ArrowEncoder;
pub(crate) use digits::MAX_INTEGER_BYTES;
pub use json::JsonEncoder;
pub use otlp::{Export, OtlpEncoder};
pub use proto::ProtoEncoder;
pub use records::Records;
pub(crate) use view::ColumnView;
pub use wire_schema::Unsupported;
pub(crate) use writer::{ByteWriter, SHORT_BYTES, Snippet};
