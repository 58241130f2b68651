//! What every connection shares: the trust store, the proxy rule, HTTP clients, retries and the failure type.

mod failure;
pub(crate) mod masking;
mod network;
mod retry;

pub use failure::{Failure, FailureKind};
pub use network::{HttpVersion, Network, USER_AGENT, read_reply};
pub use retry::{Backoff, retry};
