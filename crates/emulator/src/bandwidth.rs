//! Limits the rate at which all connections together are read, for `--bandwidth`.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, stream};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, ReadHalf};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until};
use tokio_util::io::StreamReader;

/// A packet holds the bytes of one millisecond, within these limits.
const MIN_PACKET_BYTES: u64 = 1460;
const MAX_PACKET_BYTES: u64 = 64 << 10;
/// The longest timer delay that a busy connection makes up for, so that late timers do not lower the rate.
const MAX_CATCH_UP: Duration = Duration::from_millis(100);

pub struct BandwidthLimiter {
    bytes_per_second: u64,
    /// When the last queued packet will have been delivered.
    busy_until: Mutex<Instant>,
}

impl BandwidthLimiter {
    /// Creates a limiter. `bytes_per_second` must be at least 1.
    pub fn new(bytes_per_second: u64) -> Self {
        Self { bytes_per_second, busy_until: Mutex::new(Instant::now()) }
    }

    /// Reads a socket one packet at a time, so that connections take turns.
    pub fn limit(self: Arc<Self>, socket: ReadHalf<TcpStream>) -> impl AsyncRead + Unpin {
        let packet_bytes = (self.bytes_per_second / 1000).clamp(MIN_PACKET_BYTES, MAX_PACKET_BYTES) as usize;
        // After a full packet, `backlog_since` is its delivery time, from which the next one has been waiting.
        let packets = stream::try_unfold(
            (self, socket, None),
            move |(limiter, mut socket, backlog_since)| async move {
                let mut packet = vec![0; packet_bytes];
                let (bytes, backlog_since) = match socket.read(&mut packet).now_or_never() {
                    Some(bytes) => (bytes?, backlog_since),
                    None => (socket.read(&mut packet).await?, None),
                };
                packet.truncate(bytes);
                let delivered = limiter.deliver(bytes, backlog_since).await;
                let next = (limiter, socket, (bytes == packet_bytes).then_some(delivered));
                io::Result::Ok((bytes > 0).then(|| (Bytes::from(packet), next)))
            },
        );
        StreamReader::new(Box::pin(packets))
    }

    /// Queues a packet behind those of other connections, waits for its delivery time, and returns that.
    async fn deliver(&self, bytes: usize, backlog_since: Option<Instant>) -> Instant {
        let now = Instant::now();
        let late_by = backlog_since.map_or(Duration::ZERO, |since| (now - since).min(MAX_CATCH_UP));
        let transmission = Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64);
        let delivery = {
            let mut busy_until = self.busy_until.lock();
            *busy_until = busy_until.max(now - late_by) + transmission;
            *busy_until
        };
        if bytes > 0 && delivery > now {
            sleep_until(delivery).await;
        }
        delivery
    }
}
