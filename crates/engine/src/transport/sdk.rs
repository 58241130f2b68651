//! The official SDK, set up with our tokens, proxy rule and trust store, and with its recovery left to us.

mod arrow;
mod avro;
mod grpc;
mod records;
mod retire;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub(super) use arrow::ARROW;
use async_trait::async_trait;
pub(super) use avro::GRPC_AVRO;
use databricks_zerobus_ingest_sdk::{
    GrpcCode, GrpcStatus, HeadersProvider, PersistentStreamBuilder, ProxyConnector, StreamBuilder,
    TlsSettings, ZerobusError, ZerobusResult, ZerobusSdk,
};
pub(super) use grpc::{GRPC_JSON, GRPC_PROTO};
use http::HeaderValue;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tonic::Code;
use url::Url;
use zerobus_feeder_base::net::{Failure, FailureKind, HttpVersion, Network, USER_AGENT};
use zerobus_feeder_schema::TableName;

use super::destination::{Destination, TABLE_HEADER, Table};
use super::http::Client;
use super::ordered::{Connection, Ordered};
use super::{Stream, diagnosis, gateway};

const REASON_TIMEOUT: Duration = Duration::from_secs(3);
/// For the SDK's own time limits. Ours are the ones that count.
const NEVER_MS: u64 = 365 * 86_400_000;
/// How the statuses begin that the SDK makes up when a stream ends or times out with no word from the server.
/// A cut connection gives one if the SDK's sending task notices it before its receiving task does.
const NO_ANSWER: [&str; 4] = [
    "Failed to send batch",
    "Failed to send stream-open request",
    "Flight request stream closed while sending",
    "Stream creation timed out",
];

struct Sdk {
    client: ZerobusSdk,
    destination: Destination,
    table: Table,
    /// The path of its streams' gRPC method.
    method: &'static str,
}

/// The SDK with the token of one stream.
struct Authorized {
    sdk: Arc<Sdk>,
    authorization: HeaderValue,
}

impl Sdk {
    fn new(destination: &Destination, method: &'static str) -> Result<Arc<Self>, Failure> {
        let proxy =
            destination.network.proxy_for(&destination.endpoint)?.as_ref().map(with_plain_credentials);
        let unusable = |error| Failure::refused(format!("cannot use the endpoint: {error}"));
        // The factory cannot report an error, and going around the proxy instead would be wrong.
        proxy.as_deref().map(ProxyConnector::new).transpose().map_err(|_| Network::unusable_proxy())?;
        let client = ZerobusSdk::builder()
            .endpoint(destination.endpoint.origin().ascii_serialization())
            .tls_config(Arc::new(tls_settings(&destination.endpoint)?))
            .connector_factory(Arc::new(move |_| ProxyConnector::new(proxy.as_deref()?).ok()))
            .application_name(USER_AGENT)
            .build()
            .map_err(unusable)?;
        let (table, destination) = (destination.tables[0].clone(), destination.clone());
        Ok(Arc::new(Self { client, destination, table, method }))
    }

    /// Opens a stream with the table's token.
    async fn open<C: Connection, Opening: Future<Output = Result<C, ZerobusError>>>(
        self: Arc<Self>,
        open: impl Fn(Authorized) -> Opening,
    ) -> Result<Box<dyn Stream>, Failure> {
        self.connect(open).await.map(Ordered::boxed)
    }

    async fn connect<C, Opening: Future<Output = Result<C, ZerobusError>>>(
        self: Arc<Self>,
        open: impl Fn(Authorized) -> Opening,
    ) -> Result<C, Failure> {
        let (sdk, open) = (&self, &open);
        let opened = self.table.authorized(|authorization| async move {
            match open(Authorized { sdk: sdk.clone(), authorization: authorization.clone() }).await {
                Ok(connection) => Ok(connection),
                Err(error) => Err(sdk.failure_to_open(error, authorization).await),
            }
        });
        opened.await
    }

    async fn failure_to_open(&self, error: ZerobusError, authorization: HeaderValue) -> Failure {
        let had_no_reply = ["Server closed stream during setup", "Failed to send stream-open request"]
            .into_iter()
            .any(|words| says(&error, words))
            || matches!(&error, ZerobusError::CreateStreamError(status)
                if status.code() == GrpcCode::Ok || status.message().is_empty());
        let reason = async {
            let client = Client::signed_in(&self.destination, HttpVersion::Two).await.ok()?;
            let call = client.grpc(self.method).header(TABLE_HEADER, self.table.name.to_string());
            client.call_grpc(call.header(http::header::AUTHORIZATION, authorization)).await.ok()?.reason
        };
        // The SDK drops the reply's headers, so a call with no message in it asks for them again.
        if had_no_reply && let Ok(Some(reason)) = tokio::time::timeout(REASON_TIMEOUT, reason).await {
            return gateway::silent_refusal(&self.table.name, Some(&reason));
        }
        self.failure(error)
    }

    fn failure(&self, error: ZerobusError) -> Failure {
        match error {
            ZerobusError::CreateStreamError(status) | ZerobusError::StreamClosedError(status) => {
                failure_of_status(&status, self.destination.host(), &self.table.name)
            }
            ZerobusError::InvalidArgument(message) | ZerobusError::InvalidSchema { message, .. } => {
                diagnosis::from_grpc(&self.table.name, Code::InvalidArgument, &message)
            }
            ZerobusError::ChannelCreationError(reason) | ZerobusError::ConnectionTimeout(reason) => {
                Failure::unreachable(self.destination.host(), &reason)
            }
            other if other.is_retryable() => Failure::new(FailureKind::Unavailable, other.to_string()),
            other => Failure::refused(other.to_string()),
        }
    }
}

fn failure_of_status(status: &GrpcStatus, host: &str, table: &TableName) -> Failure {
    // The SDK keeps a connection's error only as text, with the system's words last.
    let text = status.to_string();
    let source = text.split_once(", source: ").map(|(_, source)| source);
    if let Some(source) = source.filter(|source| source.contains("ConnectError")) {
        let detail = source.rsplit('"').nth(1).filter(|detail| *detail != status.message());
        let reason =
            detail.map_or(status.message().into(), |detail| format!("{}: {detail}", status.message()));
        return Failure::unreachable(host, &reason);
    }
    if source.is_some() || NO_ANSWER.iter().any(|words| status.message().starts_with(words)) {
        let cause = format!("the connection to {host} broke: {}", status.message());
        return Failure::disconnected(cause);
    }
    diagnosis::from_grpc(table, code_of(status.code()), status.message())
}

/// Sets up either of the SDK's builders, which share no trait, for a stream that connects only once.
/// `wants_to_reconnect` is cancelled when the SDK tries again.
///
/// Recovery is on only because the SDK heeds a rotation notice only then: it stops sending and
/// collects the last acks, so that no row has to be sent twice.
macro_rules! connecting_once {
    ($builder:expr, $authorized:expr, $wants_to_reconnect:expr) => {
        $builder
            .table($authorized.sdk.table.name.to_string())
            .headers_provider($authorized.headers($wants_to_reconnect))
            .recovery(true)
            .recovery_retries(0)
            .server_lack_of_ack_timeout_ms(NEVER_MS)
    };
}

impl Authorized {
    fn builder(&self, wants_to_reconnect: CancellationToken) -> StreamBuilder<'_> {
        connecting_once!(self.sdk.client.stream_builder(), self, wants_to_reconnect)
    }

    fn persistent_builder(&self, wants_to_reconnect: CancellationToken) -> PersistentStreamBuilder<'_> {
        connecting_once!(self.sdk.client.persistent_stream_builder(), self, wants_to_reconnect)
    }

    fn headers(&self, wants_to_reconnect: CancellationToken) -> Arc<HeadersOnce> {
        let headers = HashMap::from([
            ("authorization", self.authorization.to_str().unwrap_or_default().to_owned()),
            (TABLE_HEADER, self.sdk.table.name.to_string()),
        ]);
        Arc::new(HeadersOnce { headers: Mutex::new(Some(headers)), wants_to_reconnect })
    }

    /// Reads how a closed stream ended, for [`Connection::final_status`]. Its `wait_for_offset` succeeds for what
    /// was acknowledged, and gives the cause of the end for the rest.
    /// `rotated` is how the SDK's error begins when the server only rotated the stream.
    async fn final_status<Wait: Future<Output = Result<(), ZerobusError>>>(
        &self,
        mut acked: usize,
        rotated: &str,
        wait_for_offset: impl Fn(i64) -> Wait,
    ) -> (usize, Option<Failure>) {
        let mut failure = loop {
            match wait_for_offset(acked as i64).await {
                Ok(()) => acked += 1,
                Err(error) if says(&error, rotated) => return (acked, None),
                Err(error) => break self.sdk.failure(error),
            }
        };
        // The token was good when the stream opened, so it has only grown old.
        if failure.kind == FailureKind::Unauthenticated {
            self.sdk.table.tokens.discard(&self.authorization);
            failure.kind = FailureKind::Rotated;
        }
        (acked, Some(failure))
    }
}

/// Whether the SDK made this error up itself, with these words.
fn says(error: &ZerobusError, words: &str) -> bool {
    matches!(error, ZerobusError::StreamClosedError(status) if status.message().starts_with(words))
}

fn code_of(code: GrpcCode) -> Code {
    let described = code.to_string();
    (0..=16).map(Code::from_i32).find(|code| code.description() == described).unwrap_or(Code::Unknown)
}

/// The SDK sends a proxy's user name and password as they are spelled, without undoing `%40`.
fn with_plain_credentials(proxy: &Url) -> String {
    percent_encoding::percent_decode_str(proxy.as_str()).decode_utf8_lossy().into_owned()
}

struct HeadersOnce {
    headers: Mutex<Option<HashMap<&'static str, String>>>,
    wants_to_reconnect: CancellationToken,
}

#[async_trait]
impl HeadersProvider for HeadersOnce {
    async fn get_headers(&self) -> ZerobusResult<HashMap<&'static str, String>> {
        if let Some(headers) = self.headers.lock().take() {
            return Ok(headers);
        }
        self.wants_to_reconnect.cancel();
        // An error from here would take the place of the server's, which we have yet to read.
        std::future::pending().await
    }
}

/// The roots as they were read at the start. Left to itself, the SDK reads them anew for each stream.
fn tls_settings(endpoint: &Url) -> Result<TlsSettings, Failure> {
    if endpoint.scheme() != "https" {
        return Ok(TlsSettings::plaintext());
    }
    let pem = Network::trusted_roots()?.iter().map(|root| {
        let base64 = base64_simd::STANDARD.encode_to_string(root);
        format!("-----BEGIN CERTIFICATE-----\n{base64}\n-----END CERTIFICATE-----\n")
    });
    Ok(TlsSettings::new().without_native_roots().with_ca_certificate_pem(pem.collect::<String>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_status_that_the_sdk_made_up_is_a_lost_connection() {
        for (code, message, is_lost) in [
            (GrpcCode::Internal, "Failed to send batch", true),
            (GrpcCode::Unavailable, "Flight request stream closed while sending", true),
            (GrpcCode::DeadlineExceeded, "Stream creation timed out", true),
            (GrpcCode::Internal, "Internal error. Error Code: 1521, Error State: 0.", false),
        ] {
            let failure =
                failure_of_status(&GrpcStatus::new(code, message), "host", &"a.b.c".parse().unwrap());
            assert_eq!((failure.is_disconnect, failure.is_from_zerobus), (is_lost, !is_lost), "{message}");
        }
    }

    #[test]
    fn the_codes_that_decide_a_retry_carry_over() {
        let codes =
            [GrpcCode::Ok, GrpcCode::ResourceExhausted, GrpcCode::Unauthenticated, GrpcCode::InvalidArgument];
        assert_eq!(
            codes.map(code_of),
            [Code::Ok, Code::ResourceExhausted, Code::Unauthenticated, Code::InvalidArgument]
        );
    }
}
