//! Which build of the feeder the tests and the benchmarks run.

use std::env;
use std::path::{self, PathBuf};

/// The one that Cargo has built, unless `FEEDER_BINARY` is the path of another.
pub fn binary() -> PathBuf {
    let named = env::var_os("FEEDER_BINARY").and_then(|named| path::absolute(named).ok());
    named.unwrap_or_else(|| env!("CARGO_BIN_EXE_zerobus-feeder").into())
}
