//! The Databricks workspace: profiles, tokens, SQL and provisioning.

mod address;
mod auth_type;
mod azure;
mod catalog;
mod discovery;
mod federation;
mod host;
mod oauth;
mod principal;
mod profile;
mod secrets;
mod setup;
mod sign_in;
mod sql;
mod table_query;
mod token;
mod warehouse;
mod workspace;

pub use address::{Cloud, Region, WorkspaceUrl, is_loopback};
pub use auth_type::{AuthType, SignIn, SignInKeys, variable};
pub use catalog::TableDefinition;
pub use oauth::{Credentials, Scope};
pub use principal::Principal;
pub use profile::{Profile, Profiles};
pub use secrets::SecretStore;
pub use setup::SetupStatement;
pub use sql::Sql;
pub use table_query::Since;
pub use token::{Grant, TokenSource};
pub use warehouse::Warehouse;
pub use workspace::{Access, Workspace};
