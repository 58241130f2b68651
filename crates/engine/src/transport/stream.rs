//! What a transport gives a stream's worker: a connector, and a stream for each connection that it opens.

use async_trait::async_trait;
use zerobus_feeder_base::net::Failure;

use super::{RequestRange, send_queue};

/// Opens the connections of one stream, and outlives them, so it can remember the stream's id.
#[async_trait]
pub trait Connector: Send + Sync {
    /// One try at a connection. It writes no row.
    async fn open(&self) -> Result<Box<dyn Stream>, Failure>;

    /// The connector of a further stream to the same place.
    fn another(&self) -> Box<dyn Connector>;

    /// The bytes that are written to sockets and have not crossed the link; `None` where the system does not tell.
    fn unsent_bytes(&self) -> Option<u64> {
        send_queue::unsent_bytes()
    }
}

/// Where there is nothing to remember between connections, a function that opens one is a connector.
#[async_trait]
impl<Open, Opening> Connector for Open
where
    Open: FnOnce() -> Opening + Clone + Send + Sync + 'static,
    Opening: Future<Output = Result<Box<dyn Stream>, Failure>> + Send,
{
    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        self.clone()().await
    }

    fn another(&self) -> Box<dyn Connector> {
        Box::new(self.clone())
    }
}

/// Every range that is sent comes back, whole or in parts, in an [`Answer`] or in the [`CloseResult`].
#[async_trait]
pub trait Stream: Send + 'static {
    /// Only on a persistent stream: the offset of this connection's first request. The server has stored all
    /// before it, and those must not be sent again.
    fn first_offset(&self) -> Option<i64> {
        None
    }

    /// The most requests that the server lets it have unanswered, if it has named a number.
    fn max_requests(&self) -> Option<usize> {
        None
    }

    /// Hands requests over without waiting for the server.
    async fn send(&mut self, range: RequestRange);

    /// The next answer, or `None` once the stream has ended. It may be cancelled and called again.
    async fn answer(&mut self) -> Option<Answer>;

    /// Whether it has replaced its connection by itself since it was last asked.
    fn take_reconnected(&mut self) -> bool {
        false
    }

    /// Whether a pause that the server asked for with an ack still lasts. The stream keeps it by itself.
    fn throttling(&self) -> Option<Failure> {
        None
    }

    /// The unanswered requests that were sent first.
    fn oldest(&self) -> Option<&RequestRange>;

    /// Why a stream has ended, and what became of its last requests.
    async fn close_result(self: Box<Self>) -> CloseResult {
        CloseResult {
            acked: Vec::new(),
            unanswered: self.abandon(),
            cause: Failure::disconnected("the stream ended"),
        }
    }

    /// Drops a stream that has not ended, and returns what it had not answered, oldest first.
    fn abandon(self: Box<Self>) -> Vec<RequestRange>;

    /// Closes a stream that has no request left unanswered.
    async fn close(self: Box<Self>) {}
}

pub struct Answer {
    pub range: RequestRange,
    pub result: AckResult,
}

/// An ack, with the rows that it leaves out if there are any, or the failure that came in its place.
pub type AckResult = Result<Option<Rejection>, Failure>;

/// Some rows of an accepted request that the server did not store.
pub struct Rejection {
    pub rows: u64,
    pub failure: Failure,
}

/// How a stream ended.
pub struct CloseResult {
    pub acked: Vec<RequestRange>,
    pub unanswered: Vec<RequestRange>,
    pub cause: Failure,
}
