//! Streams synthetic rows into Databricks Zerobus Ingest and measures what happens to them.

pub mod cli;
pub mod config;
pub mod dashboard;
mod log;
mod prompt;
mod report;
pub mod run;
#[cfg(test)]
mod simulation;
mod terminal;
mod wizard;

use zerobus_feeder_base::{files, problems, text};
pub use zerobus_feeder_base::{net, units};
pub use zerobus_feeder_emulator as emulator;
pub use zerobus_feeder_engine::{databricks, encode, feed, load, metrics, source, transport};
pub use zerobus_feeder_schema as schema;
