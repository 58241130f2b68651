//! Tests of the real binary, over real sockets on loopback. A file per topic; the harness is in `support`.

mod compare;
#[cfg(unix)]
mod dashboard;
mod delivery;
mod doctor;
mod emulator;
mod failures;
mod find_max;
mod first_run;
mod generate;
mod generate_files;
mod link_faults;
mod load_shapes;
mod manual;
mod measurement;
mod network;
mod profiles;
mod provisioning;
mod python_files;
mod remembering;
mod replay;
mod reports;
mod rows;
mod same_rows;
mod scenario_reports;
mod scenarios;
mod schema_properties;
mod schemas;
mod secrecy;
mod settings;
mod sizes;
mod slips;
mod soak;
mod stopping;
mod support;
mod table_checks;
mod table_queries;
mod tables;
mod unhealthy;
mod value_options;
mod volume;
#[cfg(unix)]
mod wizard;
mod workspace_api;
