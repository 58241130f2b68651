//! The persistent record stream, and the call that retires one.

use std::time::Duration;

use bytes::Bytes;
use prost::{Message, Oneof};
use tonic::Status;
use tower::service_fn;

use super::attachments::Attachment;
use super::records::{AVRO, Ack, Batch, Closing, Create, Created, Record, RecordStream, check_table_name};
use super::rows::DecodedRows;
use super::state::ServerState;
use super::stream::{StreamPosition, StreamProtocol};
use super::table::StoredTable;
use super::web::{Request, Response};
use super::{grpc, records, refusal};

#[derive(Message)]
pub struct StreamRequest {
    #[prost(oneof = "Payload", tags = "1, 2, 3, 4")]
    payload: Option<Payload>,
}

#[derive(Oneof)]
enum Payload {
    #[prost(message, tag = 1)]
    New(New),
    #[prost(message, tag = 2)]
    Resume(Resume),
    #[prost(message, tag = 3)]
    Record(Record),
    #[prost(message, tag = 4)]
    Batch(Batch),
}

#[derive(Message)]
struct New {
    #[prost(message, optional, tag = 1)]
    create: Option<Create>,
}

#[derive(Message)]
struct Resume {
    #[prost(string, tag = 1)]
    stream_id: String,
    #[prost(bytes = "bytes", tag = 2)]
    descriptor: Bytes,
    #[prost(int32, optional, tag = 3)]
    record_type: Option<i32>,
}

/// A message to the client. Exactly one field is set.
#[derive(Message)]
pub struct StreamResponse {
    #[prost(message, optional, tag = 1)]
    created: Option<Created>,
    #[prost(message, optional, tag = 2)]
    resumed: Option<Resumed>,
    #[prost(message, optional, tag = 3)]
    ack: Option<Ack>,
    #[prost(message, optional, tag = 4)]
    closing: Option<Closing>,
}

#[derive(Message)]
struct Resumed {
    #[prost(int64, optional, tag = 1)]
    last_committed_offset: Option<i64>,
}

#[derive(Message)]
struct RetireRequest {
    #[prost(string, tag = 1)]
    table_name: String,
    #[prost(string, tag = 2)]
    stream_id: String,
}

pub struct PersistentStream {
    records: RecordStream,
    attachment: Attachment,
    is_resumed: bool,
}

impl StreamProtocol for PersistentStream {
    type Request = StreamRequest;
    type Response = StreamResponse;

    fn open(first: StreamRequest, table: &StoredTable, state: &ServerState) -> Result<Self, Status> {
        state.check_preview("Persistent streams")?;
        let (create, id) = match first.payload {
            Some(Payload::New(New { create: Some(create) })) => (create, None),
            Some(Payload::Resume(Resume { stream_id, descriptor, record_type })) => {
                let table_name = table.key.clone();
                (Create { table_name, descriptor, record_type, ..Create::default() }, Some(stream_id))
            }
            _ => return Err(Status::invalid_argument("The first message must create or resume the stream.")),
        };
        if create.record_type == Some(AVRO) {
            return Err(Status::invalid_argument("A persistent stream does not take Avro."));
        }
        let (records, mut streams) = (RecordStream::new(create, table)?, state.persistent.lock());
        let attachment = match &id {
            Some(id) => streams.resume(id, &table.key, records.record_type)?,
            None => streams.create(&table.key, records.record_type)?,
        };
        let mut counters = state.counters.lock();
        counters.resumes += u64::from(id.is_some());
        counters.unretired_streams = streams.unretired();
        Ok(Self { records, attachment, is_resumed: id.is_some() })
    }

    fn attachment(&self) -> Option<&Attachment> {
        Some(&self.attachment)
    }

    fn opened(&self, _: u64, position: StreamPosition) -> StreamResponse {
        let last_committed_offset = Some(position.offset).filter(|offset| *offset >= 0);
        StreamResponse {
            created: (!self.is_resumed).then(|| Created { stream_id: self.attachment.id.clone() }),
            resumed: self.is_resumed.then_some(Resumed { last_committed_offset }),
            ..Default::default()
        }
    }

    fn read(&self, message: StreamRequest, rows: &mut DecodedRows) -> Result<i64, Status> {
        let payload = match message.payload {
            Some(Payload::Record(record)) => Some(records::Payload::Record(record)),
            Some(Payload::Batch(batch)) => Some(records::Payload::Batch(batch)),
            _ => None,
        };
        self.records.read(records::StreamRequest { payload }, rows)
    }

    fn ack(position: StreamPosition) -> StreamResponse {
        StreamResponse { ack: RecordStream::ack(position).ack, ..Default::default() }
    }

    fn closing(acked: StreamPosition, grace: Duration) -> StreamResponse {
        StreamResponse { closing: RecordStream::closing(acked, grace).closing, ..Default::default() }
    }
}

pub async fn serve_retire(request: Request, state: &ServerState) -> Response {
    if state.refuses_silently() {
        return refusal::silent_grpc();
    }
    let table = &grpc::table(&request, state);
    let call = |call: tonic::Request<RetireRequest>| async move {
        let table = table.clone()?;
        retire(call.get_ref(), &table, state).inspect_err(|status| state.count_refusal(status))?;
        Ok(tonic::Response::new(()))
    };
    grpc::method().unary(service_fn(call), request).await
}

fn retire(request: &RetireRequest, table: &StoredTable, state: &ServerState) -> Result<(), Status> {
    check_table_name(&request.table_name, table)?;
    let mut streams = state.persistent.lock();
    streams.retire(&request.stream_id, &table.key)?;
    state.counters.lock().unretired_streams = streams.unretired();
    Ok(())
}
