//! What comes before the first Produce: the versions, signing in with OAUTHBEARER, and finding the topic.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::HeaderValue;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    ApiVersionsRequest, MetadataRequest, SaslAuthenticateRequest, SaslHandshakeRequest,
};
use kafka_protocol::protocol::{Request, VersionRange};
use tokio_util::codec::LengthDelimitedCodec;
use zerobus_feeder_base::net::{Failure, Socket};
use zerobus_feeder_schema::TableName;

use super::{errors, messages};
use crate::transport::pipelined::{Frames, exchange, no_reply};

const API_VERSIONS: VersionRange = VersionRange { min: 0, max: 3 };
/// In version 0 the token would travel outside Kafka's frames.
const HANDSHAKE_VERSIONS: VersionRange = VersionRange { min: 1, max: 1 };
const AUTHENTICATE_VERSIONS: VersionRange = VersionRange { min: 0, max: 2 };
const METADATA_VERSIONS: VersionRange = VersionRange { min: 1, max: 12 };
/// Before it, a request for metadata cannot ask that no topic be created.
const METADATA_WITHOUT_CREATION: i16 = 4;
/// A reply's error code follows the id of its request.
const ERROR_CODE_AT: std::ops::Range<usize> = 4..6;

pub struct Handshake<'a> {
    pub frames: Frames<LengthDelimitedCodec>,
    host: &'a str,
    table: &'a TableName,
    offered: Vec<ApiVersion>,
}

impl<'a> Handshake<'a> {
    /// Asks which versions the server has.
    pub async fn begin(socket: Socket, host: &'a str, table: &'a TableName) -> Result<Self, Failure> {
        let frames = Frames::new(socket, LengthDelimitedCodec::new());
        let mut handshake = Self { frames, host, table, offered: Vec::new() };
        let request = ApiVersionsRequest::default()
            .with_client_software_name(messages::CLIENT_NAME)
            .with_client_software_version(env!("CARGO_PKG_VERSION").into());
        let frame = handshake.send(&request, API_VERSIONS.max).await?;
        // A server that lacks this version answers in version 0, with the versions that it has of this request.
        let is_too_new =
            frame.get(ERROR_CODE_AT) == Some(&ResponseError::UnsupportedVersion.code().to_be_bytes());
        let version = if is_too_new { 0 } else { API_VERSIONS.max };
        let (_, mut reply) = messages::read::<ApiVersionsRequest>(frame, version, host)?;
        if is_too_new {
            handshake.offered = reply.api_keys;
            let version = handshake.version::<ApiVersionsRequest>(API_VERSIONS).unwrap_or(0);
            reply = handshake.call(&request, version).await?;
        }
        errors::check(table, reply.error_code, None)?;
        Ok(Self { offered: reply.api_keys, ..handshake })
    }

    /// The newest version of a request that both sides have.
    pub fn version<R: Request>(&self, ours: VersionRange) -> Result<i16, Failure> {
        let theirs = self.offered.iter().find(|api| api.api_key == R::KEY);
        let common =
            theirs.map(|api| ours.intersect(&VersionRange { min: api.min_version, max: api.max_version }));
        common.filter(|versions| !versions.is_empty()).map(|versions| versions.max).ok_or_else(|| {
            let (host, key, VersionRange { min, max }) = (self.host, R::KEY, ours);
            Failure::refused(format!("{host} has none of the versions {min} to {max} of Kafka's API {key}"))
                .with_fix("Check --endpoint, or try another --transport.")
        })
    }

    /// Returns how long the session lasts, if the server sets a limit.
    pub async fn sign_in(&mut self, authorization: &HeaderValue) -> Result<Option<Duration>, Failure> {
        let mechanism = SaslHandshakeRequest::default().with_mechanism("OAUTHBEARER".into());
        let version = self.version::<SaslHandshakeRequest>(HANDSHAKE_VERSIONS)?;
        errors::check(self.table, self.call(&mechanism, version).await?.error_code, None)?;

        let version = self.version::<SaslAuthenticateRequest>(AUTHENTICATE_VERSIONS)?;
        let token = [b"n,,\x01auth=", authorization.as_bytes(), b"\x01\x01"].concat();
        let reply =
            self.call(&SaslAuthenticateRequest::default().with_auth_bytes(token.into()), version).await?;
        errors::check(self.table, reply.error_code, reply.error_message.as_deref())?;
        // Apache's broker first gives its reason without an error. The rest of that exchange would add nothing.
        if !reply.auth_bytes.is_empty() {
            let reason = String::from_utf8_lossy(&reply.auth_bytes);
            return Err(errors::failure(
                self.table,
                ResponseError::SaslAuthenticationFailed.code(),
                Some(&reason),
            ));
        }
        Ok(errors::milliseconds(reply.session_lifetime_ms))
    }

    /// Zerobus is one broker, so the address in the reply is not followed, and the token goes to no other host.
    pub async fn find_topic(&mut self) -> Result<(), Failure> {
        let version = self.version::<MetadataRequest>(METADATA_VERSIONS)?;
        let topic = MetadataRequestTopic::default().with_name(Some(messages::topic(self.table)));
        let request = MetadataRequest::default()
            .with_topics(Some(vec![topic]))
            .with_allow_auto_topic_creation(version < METADATA_WITHOUT_CREATION);
        let reply = self.call(&request, version).await?;
        reply.topics.iter().try_for_each(|topic| errors::check(self.table, topic.error_code, None))
    }

    async fn call<R: Request>(&mut self, request: &R, version: i16) -> Result<R::Response, Failure> {
        Ok(messages::read::<R>(self.send(request, version).await?, version, self.host)?.1)
    }

    async fn send<R: Request>(&mut self, request: &R, version: i16) -> Result<Bytes, Failure> {
        let mut out = BytesMut::new();
        messages::write(request, version, 0, &mut out)?;
        let host = self.host;
        let closed = || no_reply(host, "Kafka");
        match exchange(&mut self.frames, &out).await {
            Some(Ok(frame)) => Ok(frame.freeze()),
            Some(Err(error)) => Err(messages::malformed(host, &error).unwrap_or_else(closed)),
            None => Err(closed()),
        }
    }
}
