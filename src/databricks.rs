//! The Databricks workspace: profiles, tokens, HTTP, SQL and provisioning.

mod address;
mod profile;

pub use address::{Cloud, Region, WorkspaceUrl};
pub use profile::{Profile, Profiles, SignIn};
