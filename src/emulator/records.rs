//! The record stream, for JSON and protobuf rows. The SDK keeps its messages private, so they are declared here.

use std::time::Duration;

use bytes::Bytes;
use prost::{Message, Oneof};
use prost_reflect::MessageDescriptor;
use tonic::Status;

use super::refusal::bad_record;
use super::rows::{DecodedRows, json, proto};
use super::stream::{StreamPosition, StreamProtocol};
use super::table::StoredTable;

const PROTO: i32 = 1;
const JSON: i32 = 2;

#[derive(Message)]
pub struct StreamRequest {
    #[prost(oneof = "Payload", tags = "1, 2, 3")]
    payload: Option<Payload>,
}

#[derive(Oneof)]
enum Payload {
    #[prost(message, tag = 1)]
    Create(Create),
    #[prost(message, tag = 2)]
    Record(Record),
    #[prost(message, tag = 3)]
    Batch(Batch),
}

#[derive(Message)]
struct Create {
    #[prost(string, tag = 1)]
    table_name: String,
    #[prost(bytes = "bytes", tag = 3)]
    descriptor: Bytes,
    #[prost(int32, optional, tag = 4)]
    record_type: Option<i32>,
}

#[derive(Message)]
struct Record {
    #[prost(int64, tag = 1)]
    offset: i64,
    #[prost(bytes = "bytes", optional, tag = 2)]
    proto: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = 3)]
    json: Option<Bytes>,
}

#[derive(Message)]
struct Batch {
    #[prost(int64, tag = 1)]
    offset: i64,
    #[prost(message, optional, tag = 2)]
    proto: Option<List>,
    #[prost(message, optional, tag = 3)]
    json: Option<List>,
}

#[derive(Message)]
struct List {
    #[prost(bytes = "bytes", repeated, tag = 1)]
    records: Vec<Bytes>,
}

/// A message to the client. Exactly one field is set.
#[derive(Message)]
pub struct StreamResponse {
    #[prost(message, optional, tag = 1)]
    created: Option<Created>,
    #[prost(message, optional, tag = 2)]
    ack: Option<Ack>,
    #[prost(message, optional, tag = 3)]
    closing: Option<Closing>,
}

#[derive(Message)]
struct Created {
    #[prost(string, tag = 1)]
    stream_id: String,
}

#[derive(Message)]
struct Ack {
    #[prost(int64, required, tag = 1)]
    offset: i64,
}

#[derive(Message)]
struct Closing {
    #[prost(message, optional, tag = 1)]
    grace: Option<prost_types::Duration>,
}

pub enum RecordStream {
    Json,
    Proto(MessageDescriptor),
}

impl StreamProtocol for RecordStream {
    type Request = StreamRequest;
    type Response = StreamResponse;

    fn open(first: StreamRequest, table: &StoredTable) -> Result<Self, Status> {
        let Some(Payload::Create(create)) = first.payload else {
            return Err(Status::invalid_argument("The first message must create the stream."));
        };
        if !create.table_name.eq_ignore_ascii_case(&table.key) {
            return Err(Status::invalid_argument("The table to write to is not the one in the header."));
        }
        match create.record_type.unwrap_or(PROTO) {
            PROTO => proto::descriptor(create.descriptor, table).map(RecordStream::Proto).map_err(bad_record),
            JSON => Ok(RecordStream::Json),
            _ => Err(Status::unimplemented("The emulator takes JSON and protobuf records only.")),
        }
    }

    fn opened(stream: u64) -> StreamResponse {
        StreamResponse { created: Some(Created { stream_id: stream.to_string() }), ..Default::default() }
    }

    fn read(&self, message: StreamRequest, rows: &mut DecodedRows) -> Result<i64, Status> {
        let list = |record| List { records: vec![record] };
        let (offset, proto, json) = match message.payload {
            Some(Payload::Record(record)) => (record.offset, record.proto.map(list), record.json.map(list)),
            Some(Payload::Batch(batch)) => (batch.offset, batch.proto, batch.json),
            _ => return Err(Status::invalid_argument("An open stream takes only records.")),
        };
        let Some(List { records }) = (if matches!(self, RecordStream::Json) { json } else { proto }) else {
            return Err(Status::invalid_argument("The record's type is not the stream's record type."));
        };
        if !rows.skip(records.len()) {
            let check = |record: Bytes| match self {
                RecordStream::Json => json::check_record(&record, rows),
                RecordStream::Proto(descriptor) => proto::check_record(descriptor, record, rows),
            };
            records.into_iter().try_for_each(check).map_err(bad_record)?;
        }
        Ok(offset)
    }

    fn ack(position: StreamPosition) -> StreamResponse {
        StreamResponse { ack: Some(Ack { offset: position.offset }), ..Default::default() }
    }

    fn closing(_: StreamPosition, grace: Duration) -> StreamResponse {
        StreamResponse { closing: Some(Closing { grace: grace.try_into().ok() }), ..Default::default() }
    }
}
