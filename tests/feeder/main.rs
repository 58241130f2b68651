//! Tests of the real binary, over real sockets on loopback. A file per topic; the harness is in `support`.

mod emulator;
mod replay;
mod rows;
mod schema_properties;
mod schemas;
#[allow(dead_code, unused_imports)]
mod support;
mod tables;
