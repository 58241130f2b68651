//! Streams synthetic rows into Databricks Zerobus Ingest and measures what happens to them.

pub mod text;
