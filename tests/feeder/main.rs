//! Tests of the real binary, over real sockets on loopback. A file per topic; the harness is in `support`.

mod emulator;
#[allow(dead_code, unused_imports)]
mod support;
mod schema_properties;
