//! Kafka's requests and replies, in their frames.

use std::fmt::Display;
use std::io;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{RequestHeader, ResponseHeader, TopicName};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes, VersionRange};
use tokio_util::codec::LengthDelimitedCodecError;
use zerobus_feeder_base::PROGRAM;
use zerobus_feeder_base::net::{Failure, FailureKind};
use zerobus_feeder_schema::TableName;

/// Before 3 there is no record batch, and from 13 on a topic has no name.
pub const PRODUCE_VERSIONS: VersionRange = VersionRange { min: 3, max: 12 };
pub const CLIENT_NAME: StrBytes = StrBytes::from_static_str(PROGRAM);
const LENGTH_BYTES: usize = 4;

pub fn topic(table: &TableName) -> TopicName {
    TopicName(table.to_string().into())
}

pub fn write<R: Request>(request: &R, version: i16, id: i32, out: &mut BytesMut) -> Result<(), Failure> {
    let header = RequestHeader::default()
        .with_request_api_key(R::KEY)
        .with_request_api_version(version)
        .with_correlation_id(id)
        .with_client_id(Some(CLIENT_NAME));
    let start = out.len();
    out.put_bytes(0, LENGTH_BYTES);
    if let Err(error) =
        header.encode(out, R::header_version(version)).and_then(|()| request.encode(out, version))
    {
        out.truncate(start);
        return Err(Failure::new(FailureKind::Local, format!("cannot write a Kafka request: {error}")));
    }
    let length = (out.len() - start - LENGTH_BYTES) as u32;
    out[start..][..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
    Ok(())
}

/// The id of the request, and the reply to it.
pub fn read<R: Request>(mut frame: Bytes, version: i16, host: &str) -> Result<(i32, R::Response), Failure> {
    let header = ResponseHeader::decode(&mut frame, R::Response::header_version(version));
    let reply =
        header.and_then(|header| Ok((header.correlation_id, R::Response::decode(&mut frame, version)?)));
    reply.map_err(|error| not_kafka(host, error))
}

/// The reply of another protocol shows as a frame of an absurd length.
pub fn malformed(host: &str, error: &io::Error) -> Option<Failure> {
    error.get_ref()?.is::<LengthDelimitedCodecError>().then(|| not_kafka(host, error))
}

pub fn not_kafka(host: &str, reason: impl Display) -> Failure {
    Failure::refused(format!("{host} does not answer as Kafka does: {reason}"))
        .with_fix("Check --endpoint. Without a port in it, Kafka's own is used.")
}
