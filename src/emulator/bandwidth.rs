//! Limits the rate at which all connections together are read, for `--bandwidth`.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, ReadBuf, ReadHalf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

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

    fn packet_bytes(&self) -> usize {
        (self.bytes_per_second / 1000).clamp(MIN_PACKET_BYTES, MAX_PACKET_BYTES) as usize
    }

    /// Queues a packet behind those of other connections, and returns its delivery time.
    fn enqueue(&self, bytes: usize, waiting_since: Instant) -> Instant {
        let mut busy_until = self.busy_until.lock();
        let crossing = Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64);
        *busy_until = busy_until.max(waiting_since) + crossing;
        *busy_until
    }
}

/// Reads a socket through a [`BandwidthLimiter`]. It queues one packet at a time, so connections take turns.
pub struct LimitedReader {
    socket: ReadHalf<TcpStream>,
    limiter: Arc<BandwidthLimiter>,
    packet: BytesMut,
    arrival: Pin<Box<Sleep>>,
    /// Whether the socket had more bytes than the last packet could take.
    has_backlog: bool,
}

impl LimitedReader {
    pub fn new(socket: ReadHalf<TcpStream>, limiter: Arc<BandwidthLimiter>) -> Self {
        let arrival = Box::pin(sleep(Duration::ZERO));
        Self { socket, limiter, packet: BytesMut::new(), arrival, has_backlog: false }
    }

    fn poll_next_packet(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        let mut packet = BytesMut::zeroed(self.limiter.packet_bytes());
        let mut buffer = ReadBuf::new(&mut packet);
        let had_backlog = std::mem::take(&mut self.has_backlog);
        ready!(Pin::new(&mut self.socket).poll_read(context, &mut buffer))?;
        let (bytes, now) = (buffer.filled().len(), Instant::now());
        self.has_backlog = buffer.remaining() == 0;
        packet.truncate(bytes);
        self.packet = packet;

        let late_by = if had_backlog { now - self.arrival.deadline() } else { Duration::ZERO };
        self.arrival.as_mut().reset(self.limiter.enqueue(bytes, now - late_by.min(MAX_CATCH_UP)));
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for LimitedReader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.packet.is_empty() {
            ready!(self.poll_next_packet(context))?;
        }
        if !self.packet.is_empty() && self.arrival.deadline() > Instant::now() {
            ready!(self.arrival.as_mut().poll(context));
        }
        let bytes = self.packet.len().min(buffer.remaining());
        buffer.put_slice(&self.packet[..bytes]);
        self.packet.advance(bytes);
        Poll::Ready(Ok(()))
    }
}
