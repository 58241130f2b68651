//! A row's way from its source to its ack.

mod buffers;
pub mod databricks;
pub mod encode;
pub mod feed;
pub mod load;
pub mod metrics;
pub mod source;
pub mod transport;
