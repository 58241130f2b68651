//! The record stream, for rows of each record type. The SDK keeps its messages private, so they are declared here.

use std::time::Duration;

use bytes::Bytes;
use prost::{Message, Oneof};
use tonic::Status;

use super::refusal::bad_record;
use super::rows::{DecodedRows, avro, json, proto};
use super::state::ServerState;
use super::stream::{StreamPosition, StreamProtocol};
use super::table::StoredTable;

const PROTO: i32 = 1;
const JSON: i32 = 2;
pub const AVRO: i32 = 4;

#[derive(Message)]
pub struct StreamRequest {
    #[prost(oneof = "Payload", tags = "1, 2, 3")]
    pub payload: Option<Payload>,
}

#[derive(Oneof)]
pub enum Payload {
    #[prost(message, tag = 1)]
    Create(Create),
    #[prost(message, tag = 2)]
    Record(Record),
    #[prost(message, tag = 3)]
    Batch(Batch),
}

#[derive(Message)]
pub struct Create {
    #[prost(string, tag = 1)]
    pub table_name: String,
    #[prost(bytes = "bytes", tag = 3)]
    pub descriptor: Bytes,
    #[prost(int32, optional, tag = 4)]
    pub record_type: Option<i32>,
    #[prost(string, tag = 5)]
    pub avro_schema: String,
}

#[derive(Message)]
pub struct Record {
    #[prost(int64, tag = 1)]
    offset: i64,
    #[prost(bytes = "bytes", optional, tag = 2)]
    proto: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = 3)]
    json: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = 4)]
    avro: Option<Bytes>,
}

#[derive(Message)]
pub struct Batch {
    #[prost(int64, tag = 1)]
    offset: i64,
    #[prost(message, optional, tag = 2)]
    proto: Option<List>,
    #[prost(message, optional, tag = 3)]
    json: Option<List>,
    #[prost(message, optional, tag = 4)]
    avro: Option<List>,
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
    pub ack: Option<Ack>,
    #[prost(message, optional, tag = 3)]
    pub closing: Option<Closing>,
}

#[derive(Message)]
pub struct Created {
    #[prost(string, tag = 1)]
    pub stream_id: String,
}

#[derive(Message)]
pub struct Ack {
    #[prost(int64, required, tag = 1)]
    offset: i64,
}

#[derive(Message)]
pub struct Closing {
    #[prost(message, optional, tag = 1)]
    grace: Option<prost_types::Duration>,
}

/// Checks one record, and adds it to the rows.
type CheckRecord = dyn Fn(Bytes, &mut DecodedRows) -> Result<(), String> + Send + Sync;

pub struct RecordStream {
    pub record_type: i32,
    check: Box<CheckRecord>,
}

impl RecordStream {
    pub fn new(create: Create, table: &StoredTable) -> Result<Self, Status> {
        check_table_name(&create.table_name, table)?;
        let record_type = create.record_type.unwrap_or(PROTO);
        let check: Box<CheckRecord> = match record_type {
            JSON => Box::new(|record, rows| json::check_record(&record, rows)),
            PROTO => {
                let descriptor = proto::descriptor(create.descriptor, table).map_err(bad_record)?;
                Box::new(move |record, rows| proto::check_record(&descriptor, record, rows))
            }
            AVRO => {
                let schema = avro::schema(&create.avro_schema, table)?;
                Box::new(move |record, rows| avro::check_record(&schema, &record, rows))
            }
            other => return Err(Status::unimplemented(format!("The emulator has no record type {other}."))),
        };
        Ok(Self { record_type, check })
    }

    /// Of a message's field for each record type, the one for this stream's.
    fn own<T>(&self, proto: Option<T>, json: Option<T>, avro: Option<T>) -> Result<T, Status> {
        let field = match self.record_type {
            JSON => json,
            AVRO => avro,
            _ => proto,
        };
        field.ok_or_else(|| Status::invalid_argument("The record's type is not the stream's record type."))
    }
}

pub fn check_table_name(name: &str, table: &StoredTable) -> Result<(), Status> {
    if name.eq_ignore_ascii_case(&table.key) {
        return Ok(());
    }
    Err(Status::invalid_argument("The table to write to is not the one in the header."))
}

impl StreamProtocol for RecordStream {
    type Request = StreamRequest;
    type Response = StreamResponse;

    fn open(first: StreamRequest, table: &StoredTable, _: &ServerState) -> Result<Self, Status> {
        let Some(Payload::Create(create)) = first.payload else {
            return Err(Status::invalid_argument("The first message must create the stream."));
        };
        Self::new(create, table)
    }

    fn opened(&self, stream: u64, _: StreamPosition) -> StreamResponse {
        StreamResponse { created: Some(Created { stream_id: stream.to_string() }), ..Default::default() }
    }

    fn read(&self, message: StreamRequest, rows: &mut DecodedRows) -> Result<i64, Status> {
        let (offset, records) = match message.payload {
            Some(Payload::Record(it)) => (it.offset, vec![self.own(it.proto, it.json, it.avro)?]),
            Some(Payload::Batch(it)) => (it.offset, self.own(it.proto, it.json, it.avro)?.records),
            _ => return Err(Status::invalid_argument("An open stream takes only records.")),
        };
        if !rows.skip(records.len()) {
            records.into_iter().try_for_each(|record| (self.check)(record, rows)).map_err(bad_record)?;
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
