//! A batch of rows as JSON, protobuf or OTLP bytes, or in the service's Arrow schema.

mod arrow;
mod assemble;
mod cursor;
mod digits;
mod escapes;
mod json;
mod otlp;
mod present;
mod proto;
mod records;
mod variant;
mod varint;
mod view;
mod wire_schema;

pub use arrow::ArrowEncoder;
pub(crate) use cursor::{Cursor, SHORT, Snippet};
pub(crate) use digits::MAX_INTEGER_BYTES;
pub use json::JsonEncoder;
pub use otlp::{Export, OtlpEncoder};
pub use proto::ProtoEncoder;
pub use records::Records;
pub(crate) use view::View;
pub use wire_schema::Unsupported;
