//! Tests of the real binary, over real sockets on loopback. A file per topic; the harness is in `support`.

mod compare;
#[cfg(unix)]
mod dashboard;
mod delivery;
mod doctor;
mod emulator;
mod failures;
mod find_max;
mod generate;
mod load_shapes;
mod manual;
mod measurement;
mod network;
mod profiles;
mod provisioning;
mod remembering;
mod replay;
mod reports;
mod rows;
mod same_rows;
mod schema_properties;
mod schemas;
mod secrecy;
mod settings;
mod sizes;
mod soak;
mod support;
mod table_queries;
mod tables;
#[cfg(unix)]
mod wizard;
mod workspace_api;
