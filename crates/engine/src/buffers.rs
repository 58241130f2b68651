//! Fast reading and writing of the bytes in columns, for both the sources and the encoders.

mod digits;
mod non_null;
mod records;
mod view;
mod writer;

pub use digits::{Float, MAX_FLOAT_BYTES, MAX_INTEGER_BYTES, as_written, short_form};
pub use non_null::{BLOCK_ROWS, non_null_rows};
pub use records::Records;
pub use view::{ColumnView, Slices};
pub use writer::{ByteWriter, PADDING, SHORT_BYTES, Snippet};
