//! Streams synthetic rows into Databricks Zerobus Ingest and measures what happens to them.

mod buffers;
pub mod cli;
pub mod config;
pub mod dashboard;
pub mod databricks;
pub mod emulator;
pub mod encode;
mod expr;
pub mod feed;
mod files;
pub mod load;
mod log;
pub mod metrics;
pub mod net;
mod problems;
mod prompt;
mod report;
pub mod run;
pub mod schema;
pub mod source;
mod terminal;
mod text;
pub mod transport;
pub mod units;
mod wizard;
