//! The Databricks workspace: profiles, tokens, HTTP, SQL and provisioning.

mod address;
mod catalog;
mod discovery;
mod failure;
mod host;
mod masking;
mod network;
mod oauth;
mod principal;
mod profile;
mod retry;
mod setup;
mod sign_in;
mod sql;
mod table_query;
mod token;
mod warehouse;
mod workspace;

pub use address::{Cloud, Region, WorkspaceUrl};
pub use catalog::TableDefinition;
pub use discovery::Location;
pub use failure::{Failure, FailureKind};
pub use network::{HttpVersion, Network, USER_AGENT, read_reply};
pub use oauth::{Credentials, Scope};
pub use principal::Principal;
pub use profile::{Profile, Profiles, SignIn};
pub use retry::{Backoff, retry};
pub use setup::Step;
pub use sql::Sql;
pub use table_query::{LatencyQuery, Lateness};
pub use token::{Grant, TokenSource};
pub use warehouse::Warehouse;
pub use workspace::Workspace;
