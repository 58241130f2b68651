//! The ways in which the emulated workspace can be told to misbehave.

use std::time::Duration;

use crate::units::parse;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Workspace faults")]
pub struct WorkspaceFaults {
    /// Issue tokens that last this long, with `expires_in` as a string [default: 1h, as a number]
    #[arg(long, value_name = "DURATION", value_parser = parse::positive_duration)]
    pub token_lifetime: Option<Duration>,
    /// Take this long over each token
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    pub token_delay: Option<Duration>,
    /// Answer the Nth call for a token with 503; may repeat
    #[arg(long, value_name = "N")]
    pub fail_token: Vec<u64>,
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
