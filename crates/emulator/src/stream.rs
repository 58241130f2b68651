//! Serves a record or Arrow stream: opening, offsets, resuming, delayed acks and rotation.

use std::collections::VecDeque;
use std::future::ready;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};
use tower::service_fn;

use super::attachments::{Attachment, Watermark};
use super::connection::{ClientConnection, Fate};
use super::rows::DecodedRows;
use super::state::ServerState;
use super::table::StoredTable;
use super::web::{Request, Response};
use super::{grpc, refusal};

/// How long a rotating stream stays open, beyond the ack delay.
const ROTATION_GRACE: Duration = Duration::from_secs(2);

/// The messages of one kind of stream.
pub trait StreamProtocol: Sized + Send + Sync + 'static {
    type Request: Message + Default + Send + 'static;
    type Response: Message + Send + 'static;

    fn open(first: Self::Request, table: &StoredTable, state: &ServerState) -> Result<Self, Status>;
    /// Only a persistent stream has one.
    fn attachment(&self) -> Option<&Attachment> {
        None
    }
    fn opened(&self, stream: u64, position: StreamPosition) -> Self::Response;
    /// Adds the message's rows, and returns its offset.
    fn read(&self, message: Self::Request, rows: &mut DecodedRows) -> Result<i64, Status>;
    fn ack(position: StreamPosition) -> Self::Response;
    fn closing(acked: StreamPosition, grace: Duration) -> Self::Response;
}

/// The latest offset of a stream, and its number of rows up to there.
#[derive(Clone, Copy)]
pub struct StreamPosition {
    pub offset: i64,
    pub rows: u64,
}

impl StreamPosition {
    pub const START: StreamPosition = StreamPosition { offset: -1, rows: 0 };
}

pub async fn serve<P: StreamProtocol>(request: Request, connection: Arc<ClientConnection>) -> Response {
    if connection.state.refuses_silently() {
        return refusal::silent_grpc();
    }
    let table = match grpc::table(&request, &connection.state) {
        Ok(table) => table,
        Err(status) => return status.into_http(),
    };
    // Answers at once, because the SDK sends nothing until the reply's headers arrive.
    let start = move |call: tonic::Request<Streaming<P::Request>>| {
        let (replies, outgoing) = mpsc::channel(16);
        let (table, connection) = (table.clone(), connection.clone());
        tokio::spawn(async move {
            if let Err(status) = run::<P>(call.into_inner(), &replies, &table, &connection).await {
                connection.state.count_refusal(&status);
                let _ = replies.send(Err(status)).await;
            }
        });
        ready(Ok(tonic::Response::new(ReceiverStream::new(outgoing))))
    };
    grpc::method().streaming(service_fn(start), request).await
}

async fn run<P: StreamProtocol>(
    mut calls: Streaming<P::Request>,
    replies: &mpsc::Sender<Result<P::Response, Status>>,
    table: &StoredTable,
    connection: &ClientConnection,
) -> Result<(), Status> {
    let Some(first) = calls.message().await? else { return Ok(()) };
    let protocol = P::open(first, table, &connection.state)?;
    let shut_out = protocol.attachment().map(|it| it.shut_out.clone()).unwrap_or_default();
    let served = shut_out.run_until_cancelled(take_rows(&protocol, calls, replies, table, connection)).await;
    served.unwrap_or_else(|| Err(refusal::shut_out()))
}

async fn take_rows<P: StreamProtocol>(
    protocol: &P,
    mut calls: Streaming<P::Request>,
    replies: &mpsc::Sender<Result<P::Response, Status>>,
    table: &StoredTable,
    connection: &ClientConnection,
) -> Result<(), Status> {
    let state = &connection.state;
    let send = async |reply| replies.send(Ok(reply)).await.map_err(|_| Status::cancelled("the client left"));
    let id = {
        let mut counters = state.counters.lock();
        counters.streams += 1;
        counters.streams
    };
    let mut start = StreamPosition::START;
    if let Some(Watermark { offset, due }) = protocol.attachment().map(|it| *it.watermark.lock()) {
        // The watermark is as good as an ack, so a resume is no way around a delay or a stall.
        sleep_until(due).await;
        start.offset = offset;
    }
    send(protocol.opened(id, start)).await?;

    // Checks and stores one message, advances the stream's position, and returns when the ack is due.
    let ingest = move |message: P::Request, position: &mut StreamPosition| {
        let (bytes, mut rows) = (message.encoded_len(), DecodedRows::new(table, &state.options));
        let offset = protocol.read(message, &mut rows)?;
        if offset != position.offset + 1 {
            return Err(refusal::bad_offset(offset, position.offset + 1));
        }
        *position = StreamPosition { offset, rows: position.rows + rows.count };
        let Some(attachment) = protocol.attachment() else { return connection.ingest(rows, bytes) };
        let mut watermark = attachment.watermark.lock();
        if attachment.shut_out.is_cancelled() {
            return Err(refusal::shut_out());
        }
        let fate = connection.store(rows, bytes)?;
        if let Fate::Stored(due) = fate {
            *watermark = Watermark { offset, due: due.unwrap_or(watermark.due) };
        }
        Ok(fate.ack_due())
    };
    let (mut received, mut acked) = (start, start);
    let mut pending_acks = VecDeque::<(Instant, StreamPosition)>::new();
    let mut next_ack = pin!(sleep(Duration::ZERO));
    let mut rotation = pin!(sleep(state.rotation_age()));
    let (mut rotating, mut silenced) = (false, false);
    // The stream's result, held back until the pending acks are sent.
    let mut ending = None;
    loop {
        let now = Instant::now();
        let due = pending_acks.iter().take_while(|(due, _)| *due <= now).count();
        if let Some((_, position)) = pending_acks.drain(..due).next_back() {
            acked = position;
            send(P::ack(acked)).await?;
        }
        match pending_acks.front() {
            Some(&(due, _)) if due != next_ack.deadline() => next_ack.set(sleep_until(due)),
            Some(_) => {}
            None => {
                if let Some(ending) = ending.take_if(|_| !silenced) {
                    return ending;
                }
            }
        }

        tokio::select! {
            biased;
            () = &mut rotation, if !silenced => {
                if rotating {
                    return Err(refusal::rotated(id));
                }
                rotating = true;
                state.counters.lock().rotations += 1;
                let grace = state.options.ack_delay + ROTATION_GRACE;
                rotation.set(sleep(grace));
                send(P::closing(acked, grace)).await?;
            }
            message = calls.message(), if ending.is_none() => {
                match message.transpose().map(|message| ingest(message?, &mut received)) {
                    Some(Ok(Some(due))) => pending_acks.push_back((due, received)),
                    Some(Ok(None)) => silenced = true,
                    Some(Err(status)) => ending = Some(Err(status)),
                    None => ending = Some(Ok(())),
                }
            }
            () = &mut next_ack, if !pending_acks.is_empty() => {}
            () = replies.closed() => return Ok(()),
        }
    }
}
