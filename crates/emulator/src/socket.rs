//! Serves a protocol other than HTTP: reads its frames, and writes the replies in order as they come due.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::time::Duration;

use bytes::BytesMut;
use futures::{FutureExt, StreamExt};
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::codec::{Decoder, FramedRead};
use zerobus_feeder_base::net::Socket;

/// Closing a socket at once would answer the client's next bytes with a reset, which discards the last replies.
pub const LINGER: Duration = Duration::from_secs(2);
/// Frames that have arrived together are answered with one write, up to so many.
const FRAMES_PER_WRITE: usize = 256;

pub type Frame<Codec> = Result<<Codec as Decoder>::Item, <Codec as Decoder>::Error>;

pub trait SocketProtocol {
    type Codec: Decoder;

    fn receive(&mut self, frame: Frame<Self::Codec>, replies: &mut Replies);

    /// When the connection's age or silence next calls for [`Self::time_out`].
    fn deadline(&self) -> Instant;

    fn time_out(&mut self, replies: &mut Replies);
}

#[derive(Default)]
pub struct Replies {
    /// Written next, ahead of the replies that are held.
    pub urgent: BytesMut,
    held: BytesMut,
    /// When each held reply is due, and its length.
    due: VecDeque<(Instant, usize)>,
    /// A fault has swallowed a reply, so none may follow.
    is_silenced: bool,
    is_closing: bool,
}

impl Replies {
    /// Adds a reply behind the others. If it is never due, the connection falls silent.
    pub fn push(&mut self, due: Option<Instant>, write: impl FnOnce(&mut BytesMut)) {
        self.is_silenced |= due.is_none();
        if let Some(due) = due.filter(|_| !self.is_silenced) {
            let start = self.held.len();
            write(&mut self.held);
            self.due.push_back((due, self.held.len() - start));
        }
    }

    /// How many are held.
    pub fn count(&self) -> usize {
        self.due.len()
    }

    /// Reads no more, and closes the connection once the replies are out.
    pub fn close(&mut self) {
        self.is_closing = true;
    }
}

pub async fn serve<P: SocketProtocol>(mut protocol: P, socket: Socket, codec: P::Codec) -> io::Result<()> {
    let (mut frames, mut replies) = (FramedRead::new(socket, codec), Replies::default());
    let mut timer = pin!(sleep(Duration::ZERO));
    loop {
        let now = Instant::now();
        let has_deadline = !replies.is_closing && !replies.is_silenced;
        if has_deadline && now >= protocol.deadline() {
            protocol.time_out(&mut replies);
            continue;
        }
        let due = std::iter::from_fn(|| replies.due.pop_front_if(|(due, _)| *due <= now));
        let mut out = replies.held.split_to(due.map(|(_, length)| length).sum());
        let socket = frames.get_mut();
        socket.write_all_buf(&mut replies.urgent).await?;
        socket.write_all_buf(&mut out).await?;
        socket.flush().await?;
        if replies.is_closing && replies.due.is_empty() {
            if replies.is_silenced {
                return copy(socket, &mut sink()).await.map(drop);
            }
            socket.shutdown().await?;
            return timeout(LINGER, copy(socket, &mut sink())).await?.map(drop);
        }

        let next_due = replies.due.front().map(|(due, _)| *due);
        let wake_at = next_due.into_iter().chain(has_deadline.then(|| protocol.deadline())).min();
        if let Some(wake_at) = wake_at.filter(|at| *at != timer.deadline()) {
            timer.as_mut().reset(wake_at);
        }
        let mut frame = tokio::select! {
            () = &mut timer, if wake_at.is_some() => continue,
            frame = frames.next(), if !replies.is_closing => Some(frame),
        };
        for more in (0..FRAMES_PER_WRITE).rev() {
            match frame {
                Some(Some(frame)) => protocol.receive(frame, &mut replies),
                Some(None) => return Ok(()),
                None => break,
            }
            frame = (more > 0 && !replies.is_closing).then(|| frames.next().now_or_never()).flatten();
        }
    }
}
