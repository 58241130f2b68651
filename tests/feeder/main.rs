//! Tests of the real binary, over real sockets on loopback. A file per topic; the harness is in `support`.

#[cfg(unix)]
mod dashboard;
mod emulator;
mod replay;
mod reports;
mod rows;
mod schema_properties;
mod schemas;
#[allow(dead_code, unused_imports)]
mod support;
mod tables;
