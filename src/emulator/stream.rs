//! The life of a record or Arrow stream: opening, offsets, acks that leave on time, and rotation.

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

use super::connection::Connection;
use super::grpc::{self, Handler};
use super::refusal;
use super::rows::Rows;
use super::table::Table;
use super::web::{Request, Response};

/// How long a rotating stream stays open after its last timely ack.
const GRACE: Duration = Duration::from_secs(2);

/// What differs between the two kinds of stream.
pub trait Protocol: Sized + Send + 'static {
    type Call: Message + Default + Send + 'static;
    type Reply: Message + Send + 'static;

    fn open(first: Self::Call, table: &Table) -> Result<Self, Status>;
    fn opened(stream: u64) -> Self::Reply;
    /// Adds the message's rows, and returns its offset.
    fn read(&self, message: Self::Call, rows: &mut Rows) -> Result<i64, Status>;
    fn ack(position: Position) -> Self::Reply;
    fn closing(acked: Position, grace: Duration) -> Self::Reply;
}

/// How far a stream has come.
#[derive(Clone, Copy)]
pub struct Position {
    pub offset: i64,
    pub rows: u64,
}

impl Position {
    pub const START: Position = Position { offset: -1, rows: 0 };
}

type Replies<P> = mpsc::Sender<Result<<P as Protocol>::Reply, Status>>;

pub async fn serve<P: Protocol>(request: Request, connection: Arc<Connection>) -> Response {
    let table = match grpc::table(&request, &connection.service) {
        Ok(table) => table,
        Err(status) => return status.into_http(),
    };
    // Answers at once, because the SDK sends nothing until the reply's headers arrive.
    let start = move |call: tonic::Request<Streaming<P::Call>>| {
        let (replies, outgoing) = mpsc::channel(16);
        let (table, connection) = (table.clone(), connection.clone());
        tokio::spawn(async move {
            if let Err(status) = run::<P>(call.into_inner(), &replies, &table, &connection).await {
                connection.service.note(&status);
                let _ = replies.send(Err(status)).await;
            }
        });
        ready(Ok(tonic::Response::new(ReceiverStream::new(outgoing))))
    };
    grpc::method().streaming(Handler(start), request).await
}

async fn run<P: Protocol>(
    mut calls: Streaming<P::Call>,
    replies: &Replies<P>,
    table: &Table,
    connection: &Connection,
) -> Result<(), Status> {
    let service = &connection.service;
    let send = async |reply| replies.send(Ok(reply)).await.map_err(|_| Status::cancelled("the client left"));
    let Some(first) = calls.message().await? else { return Ok(()) };
    let protocol = P::open(first, table)?;
    let id = {
        let mut counters = service.counters.lock();
        counters.streams += 1;
        counters.streams
    };
    send(P::opened(id)).await?;

    let (mut received, mut acked) = (Position::START, Position::START);
    let mut waiting = VecDeque::<(Instant, Position)>::new();
    let mut next_ack = pin!(sleep(Duration::ZERO));
    let mut rotation = pin!(sleep(service.rotation_age()));
    let (mut rotating, mut mute) = (false, false);
    // How the stream will end, once the rows that it took are acked.
    let mut ending = None;
    loop {
        let now = Instant::now();
        let due = waiting.iter().take_while(|(due, _)| *due <= now).count();
        if let Some((_, position)) = waiting.drain(..due).next_back() {
            acked = position;
            send(P::ack(acked)).await?;
        }
        match waiting.front() {
            Some(&(due, _)) if due != next_ack.deadline() => next_ack.set(sleep_until(due)),
            Some(_) => {}
            None => {
                if let Some(ending) = ending.take_if(|_| !mute) {
                    return ending;
                }
            }
        }

        tokio::select! {
            biased;
            () = &mut rotation, if !mute => {
                if rotating {
                    return Err(refusal::rotated(id));
                }
                rotating = true;
                service.counters.lock().rotations += 1;
                let grace = service.options.ack_delay + GRACE;
                rotation.set(sleep(grace));
                send(P::closing(acked, grace)).await?;
            }
            message = calls.message(), if ending.is_none() => {
                let taken = |message: Result<_, _>| take(&protocol, message?, &mut received, table, connection);
                match message.transpose().map(taken) {
                    Some(Ok(Some(due))) => waiting.push_back((due, received)),
                    Some(Ok(None)) => mute = true,
                    Some(Err(status)) => ending = Some(Err(status)),
                    None => ending = Some(Ok(())),
                }
            }
            () = &mut next_ack, if !waiting.is_empty() => {}
            () = replies.closed() => return Ok(()),
        }
    }
}

/// Checks and admits one message, and moves the stream's position past it.
fn take<P: Protocol>(
    protocol: &P,
    message: P::Call,
    position: &mut Position,
    table: &Table,
    connection: &Connection,
) -> Result<Option<Instant>, Status> {
    let (arrived, bytes) = (Instant::now(), message.encoded_len());
    let mut rows = Rows::new(table, &connection.service.options);
    let offset = protocol.read(message, &mut rows)?;
    if offset != position.offset + 1 {
        return Err(refusal::bad_offset(offset, position.offset + 1));
    }
    *position = Position { offset, rows: position.rows + rows.count };
    connection.admit(rows, bytes, arrived)
}
