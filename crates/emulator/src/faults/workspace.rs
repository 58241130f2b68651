//! The ways in which the emulated workspace can be told to misbehave.

use std::time::Duration;

use zerobus_feeder_base::units::parse;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Workspace faults")]
pub struct WorkspaceFaults {
    /// Issue tokens that last this long, with `expires_in` as a string [default: 1h, as a number]
    #[arg(long, value_name = "DURATION", value_parser = parse::positive_duration)]
    pub token_lifetime: Option<Duration>,
    /// Issue GitHub's JWTs for this long; a token that is got with one dies with it [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = parse::positive_duration)]
    pub jwt_lifetime: Option<Duration>,
    /// Take this long over each token
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    pub token_delay: Option<Duration>,
    /// Answer the Nth call for a token with 503; may repeat
    #[arg(long, value_name = "N")]
    pub fail_token: Vec<u64>,
    /// Leave the MODIFY privilege out of the first token for a table
    #[arg(long)]
    pub incomplete_token: bool,
    /// Take this long before a new secret or grant is in effect
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    pub propagation_delay: Option<Duration>,
    /// Serve as a host of several workspaces, which issues tokens under its account's path
    #[arg(long)]
    pub shared_host: bool,
    /// Send a browser to this Azure tenant to sign in
    #[arg(long, value_name = "UUID")]
    pub azure_tenant: Option<String>,
    /// Have this default catalog in place of main
    #[arg(long, value_name = "NAME")]
    pub catalog: Option<String>,
    /// Refuse to create catalogs, as a metastore without a storage root does
    #[arg(long)]
    pub no_storage_root: bool,
    /// Make every table of this type, such as EXTERNAL; only MANAGED and STREAMING_TABLE take rows (4024)
    #[arg(long, value_name = "TYPE")]
    pub table_type: Option<String>,
    /// Give every table an identity column, and refuse to write to it (1015)
    #[arg(long)]
    pub identity_column: bool,
    /// Answer with an internal error for this long after the first try at writing to a table
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    pub table_startup: Option<Duration>,
    /// Give the built-in principal no privileges until they are granted
    #[arg(long)]
    pub no_grants: bool,
    /// Refuse to describe tables
    #[arg(long)]
    pub hide_tables: bool,
    /// Refuse to create secrets
    #[arg(long)]
    pub no_secrets: bool,
    /// List no warehouse as running
    #[arg(long)]
    pub stopped_warehouse: bool,
    /// Fail every query
    #[arg(long)]
    pub fail_queries: bool,
}
