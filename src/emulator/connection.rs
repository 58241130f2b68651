//! The state of one client's connection.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Service;

pub struct Connection {
    pub service: Arc<Service>,
    pub opened: Instant,
    pub carried_rows: AtomicBool,
    /// It is about to be cut, and whatever still arrives on it is lost.
    pub doomed: AtomicBool,
    /// Drops it at once.
    pub cut: CancellationToken,
    /// Closes it when its requests are answered.
    pub retire: CancellationToken,
}
