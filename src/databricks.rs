//! The Databricks workspace: profiles, tokens, HTTP, SQL and provisioning.

mod address;
mod failure;
mod network;
mod oauth;
mod profile;
mod retry;
mod token;
mod catalog;
mod discovery;
mod principal;
mod setup;
mod sign_in;
mod sql;
mod table_query;
mod warehouse;
mod workspace;

pub use address::{Cloud, Region, WorkspaceUrl};
pub use failure::{Failure, FailureKind};
pub use network::{HttpVersion, Network, USER_AGENT, read_reply};
pub use oauth::{Credentials, Scope};
pub use profile::{Profile, Profiles, SignIn};
pub use retry::{Backoff, retry};
pub use token::{Grant, TokenSource};
pub use discovery::Location;
pub use principal::Principal;
pub use setup::Step;
pub use sql::Sql;
pub use table_query::{LatencyQuery, Lateness};
pub use warehouse::Warehouse;
pub use workspace::Workspace;
