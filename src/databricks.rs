//! The Databricks workspace: profiles, tokens, HTTP, SQL and provisioning.

mod address;
mod failure;
mod network;
mod oauth;
mod profile;
mod retry;
mod token;

pub use address::{Cloud, Region, WorkspaceUrl};
pub use failure::{Failure, FailureKind};
pub use network::{HttpVersion, Network, USER_AGENT, read_reply};
pub use oauth::{Credentials, Scope};
pub use profile::{Profile, Profiles, SignIn};
pub use retry::{Backoff, retry};
pub use token::{Grant, TokenSource};
