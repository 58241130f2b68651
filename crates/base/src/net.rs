//! What every connection shares: the trust store, the proxy rule, HTTP clients, retries and the failure type.

mod failure;
pub mod masking;
mod network;
mod reply;
mod retry;
mod socket;

pub use failure::{Failure, FailureKind};
pub use network::{HttpVersion, Network, USER_AGENT, prefer_fast_tls, with_path};
pub use reply::Reply;
pub use retry::{Backoff, MAX_RETRY_AFTER, retry};
pub use socket::{Dialer, Duplex, Socket};
