//! The state of one client's connection.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::ServerState;

pub struct ClientConnection {
    pub state: Arc<ServerState>,
    pub opened_at: Instant,
    pub has_carried_rows: AtomicBool,
    /// It is about to be cut, and whatever still arrives on it is lost.
    pub cut_pending: AtomicBool,
    /// Drops it at once.
    pub cut: CancellationToken,
    /// Closes it when its requests are answered.
    pub shutdown: CancellationToken,
}
