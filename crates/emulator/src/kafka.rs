//! The Kafka-compatible API: one broker, which takes producers that sign in with OAUTHBEARER.

mod produce;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::{BufMut, Bytes};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{
    ApiKey, ApiVersionsResponse, BrokerId, MetadataRequest, MetadataResponse, ProduceRequest, RequestHeader,
    ResponseHeader, SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest,
    SaslHandshakeResponse, TopicName,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, decode_request_header_from_buffer};
use tokio::time::Instant;
use tokio_util::codec::{LengthDelimitedCodec, LengthDelimitedCodecError};
use tonic::Status;
use zerobus_feeder_base::net::Socket;

use super::connection::ClientConnection;
use super::socket::{self, Frame, Replies, SocketProtocol};
use super::table::StoredTable;
use super::web::MAX_MESSAGE_BYTES;

/// The first byte of a first request, which is the top of its length.
pub const FIRST_BYTE: u8 = 0;
const PREVIEW: &str = "Zerobus Ingest Kafka Endpoint";
const MECHANISM: &str = "OAUTHBEARER";
/// Only Produce needs more. Decoded, a request can take many times its size.
const MAX_OTHER_REQUEST_BYTES: usize = 64 << 10;
const BROKER: BrokerId = BrokerId(1);
/// Fetch and version 0 of the handshake are not served. librdkafka falls back to ancient forms unless it sees them.
const VERSIONS: [(ApiKey, i16, i16); 6] = [
    (ApiKey::Produce, 3, 12),
    (ApiKey::Fetch, 4, 4),
    (ApiKey::Metadata, 1, 12),
    (ApiKey::SaslHandshake, 0, 1),
    (ApiKey::ApiVersions, 0, 3),
    (ApiKey::SaslAuthenticate, 0, 2),
];
/// A client renews its session after 85% of its lifetime or more, which is then just past the age of rotation.
const LIFETIME_PER_ROTATION_AGE: f64 = 1.25;

/// `address` is the host and port by which the client has reached the emulator.
pub async fn serve(
    socket: Socket,
    connection: Arc<ClientConnection>,
    address: (String, u16),
) -> io::Result<()> {
    // A request that is too large must still be read, to be refused with its own error.
    let codec = LengthDelimitedCodec::builder().max_frame_length(2 * MAX_MESSAGE_BYTES).new_codec();
    let now = Instant::now();
    let broker =
        Broker { connection, address, table: None, signed_in_at: now, is_rotating: false, last_due: now };
    socket::serve(broker, socket, codec).await
}

struct Broker {
    connection: Arc<ClientConnection>,
    address: (String, u16),
    /// The one that the client's token is for.
    table: Option<Arc<StoredTable>>,
    signed_in_at: Instant,
    is_rotating: bool,
    /// When the latest Produce is answered.
    last_due: Instant,
}

impl Broker {
    fn serve(&mut self, mut frame: Bytes, replies: &mut Replies) -> Result<()> {
        // The library would panic.
        ensure!(frame.len() >= 4, "it is too short");
        let (bytes, now) = (frame.len(), Some(Instant::now()));
        let header = decode_request_header_from_buffer(&mut frame)?;
        let (key, version) = (header.request_api_key, header.request_api_version);
        let offered = VERSIONS.iter().find(|(api, ..)| *api as i16 == key);
        let &(api, min, max) = offered.with_context(|| format!("API {key} is not offered"))?;
        ensure!(api == ApiKey::Produce || bytes <= MAX_OTHER_REQUEST_BYTES, "{api:?} has {bytes} bytes");
        if api == ApiKey::ApiVersions {
            let (version, error_code) =
                if version > max { (0, ResponseError::UnsupportedVersion.code()) } else { (version, 0) };
            let header = header.with_request_api_version(version);
            return reply(&header, &api_versions().with_error_code(error_code), now, replies);
        }
        ensure!((min..=max).contains(&version), "version {version} of {api:?} is not offered");
        match (api, self.table.clone()) {
            (ApiKey::SaslHandshake, _) if version > 0 => {
                let is_offered = *SaslHandshakeRequest::decode(&mut frame, version)?.mechanism == *MECHANISM;
                let response =
                    SaslHandshakeResponse::default().with_mechanisms(vec![MECHANISM.into()]).with_error_code(
                        if is_offered { 0 } else { ResponseError::UnsupportedSaslMechanism.code() },
                    );
                reply(&header, &response, now, replies)?;
                ensure!(is_offered, "the SASL mechanism must be {MECHANISM}");
                Ok(())
            }
            (ApiKey::SaslAuthenticate, _) => {
                let response = self.sign_in(&SaslAuthenticateRequest::decode(&mut frame, version)?, replies);
                reply(&header, &response, now, replies)
            }
            (ApiKey::Metadata, Some(table)) => reply(
                &header,
                &self.metadata(&table, MetadataRequest::decode(&mut frame, version)?),
                now,
                replies,
            ),
            (ApiKey::Produce, Some(table)) => {
                let request = ProduceRequest::decode(&mut frame, version)?;
                let produced = produce::serve(&request, bytes, &table, &self.connection);
                let due = produced.due.map(|due| self.in_turn(due));
                if produced.has_failed {
                    replies.close();
                }
                // With acks=0, a producer expects no reply.
                if request.acks == 0 { Ok(()) } else { reply(&header, &produced.response, due, replies) }
            }
            (_, None) => bail!("sign in first, with SASL and {MECHANISM}"),
            (_, Some(_)) => bail!("{api:?} is not served; only producers are"),
        }
    }

    /// With `--kafka-serial`, the work on a request begins when the one before is answered.
    fn in_turn(&mut self, due: Instant) -> Instant {
        let options = &self.connection.state.options;
        self.last_due =
            if options.faults.kafka_serial { due.max(self.last_due + options.ack_delay) } else { due };
        self.last_due
    }

    fn sign_in(
        &mut self,
        request: &SaslAuthenticateRequest,
        replies: &mut Replies,
    ) -> SaslAuthenticateResponse {
        let (state, message) = (&self.connection.state, String::from_utf8_lossy(&request.auth_bytes));
        let token =
            message.split('\x01').find_map(|part| part.strip_prefix("auth=Bearer ")).unwrap_or_default();
        let name = state.workspace.lock().table_of_token(token);
        match state.sign_in(token, &name, PREVIEW) {
            Ok(table) => {
                (self.table, self.signed_in_at, self.is_rotating) = (Some(table), Instant::now(), false);
                SaslAuthenticateResponse::default()
                    .with_session_lifetime_ms(self.lifetime().as_millis() as i64)
            }
            Err(status) => {
                state.count_refusal(&status);
                replies.close();
                SaslAuthenticateResponse::default()
                    .with_error_code(ResponseError::SaslAuthenticationFailed.code())
                    .with_error_message(Some(status.message().to_owned().into()))
            }
        }
    }

    fn metadata(&self, table: &StoredTable, request: MetadataRequest) -> MetadataResponse {
        let own = || vec![Some(TopicName(table.key.clone().into()))];
        let names = request.topics.map_or_else(own, |topics| topics.into_iter().map(|it| it.name).collect());
        let topics = names.into_iter().map(|name| {
            let is_own = name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(&table.key));
            let topic = MetadataResponseTopic::default().with_name(name);
            let partition = MetadataResponsePartition::default().with_leader_id(BROKER);
            match is_own {
                true => topic.with_partitions(vec![
                    partition.with_replica_nodes(vec![BROKER]).with_isr_nodes(vec![BROKER]),
                ]),
                false => topic.with_error_code(ResponseError::UnknownTopicOrPartition.code()),
            }
        });
        let (host, port) = self.address.clone();
        let broker = MetadataResponseBroker::default().with_node_id(BROKER).with_host(host.into());
        MetadataResponse::default()
            .with_brokers(vec![broker.with_port(port.into())])
            .with_cluster_id(Some("emulator".into()))
            .with_controller_id(BROKER)
            .with_topics(topics.collect())
    }

    fn lifetime(&self) -> Duration {
        self.connection.state.rotation_age().mul_f64(LIFETIME_PER_ROTATION_AGE)
    }
}

impl SocketProtocol for Broker {
    type Codec = LengthDelimitedCodec;

    fn receive(&mut self, frame: Frame<Self::Codec>, replies: &mut Replies) {
        let served = match frame {
            Ok(frame) => self.serve(frame.freeze(), replies),
            Err(error) => error.downcast::<LengthDelimitedCodecError>().map_or(Ok(()), |error| bail!(error)),
        };
        if let Err(error) = served {
            self.connection
                .state
                .count_refusal(&Status::invalid_argument(format!("A bad Kafka request: {error}")));
            replies.close();
        }
    }

    fn deadline(&self) -> Instant {
        self.signed_in_at
            + if self.is_rotating { self.lifetime() } else { self.connection.state.rotation_age() }
    }

    fn time_out(&mut self, replies: &mut Replies) {
        if std::mem::replace(&mut self.is_rotating, true) {
            return replies.close();
        }
        self.connection.state.counters.lock().rotations += 1;
    }
}

fn api_versions() -> ApiVersionsResponse {
    let api = |(key, min, max): (ApiKey, i16, i16)| {
        ApiVersion::default().with_api_key(key as i16).with_min_version(min).with_max_version(max)
    };
    ApiVersionsResponse::default().with_api_keys(VERSIONS.map(api).into())
}

fn reply<R: Encodable + HeaderVersion>(
    request: &RequestHeader,
    response: &R,
    due: Option<Instant>,
    replies: &mut Replies,
) -> Result<()> {
    let (version, mut body) = (request.request_api_version, bytes::BytesMut::new());
    ResponseHeader::default()
        .with_correlation_id(request.correlation_id)
        .encode(&mut body, R::header_version(version))?;
    response.encode(&mut body, version)?;
    replies.push(due, |out| {
        out.put_u32(body.len() as u32);
        out.put(body);
    });
    Ok(())
}
