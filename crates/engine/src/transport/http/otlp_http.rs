//! OTLP exports, posted on kept-alive connections.

use std::sync::Arc;

use arrow_array::RecordBatch;
use http::HeaderValue;
use http::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE};
use url::Url;
use zerobus_feeder_base::net::{Failure, FailureKind};
use zerobus_feeder_schema::otel::Signal;

use super::client::Client;
use super::exports::{self, Body};
use super::otlp::OTLP;
use super::outcome::accepted;
use crate::transport::calls::{Caller, Calls};
use crate::transport::destination::{TABLE_HEADER, Table};
use crate::transport::spec::Spec;
use crate::transport::stream::AckResult;
use crate::transport::{
    Compression, Connector, Destination, EncodedBatch, InFlight, Protocol, RequestRange, Stream, Transport,
    diagnosis,
};

pub const OTLP_HTTP: Transport = Transport(&Spec {
    name: "otlp-http",
    aliases: &[],
    about: "the same telemetry in HTTPS requests",
    protocol: |_, compression| Ok(Arc::new(OtlpHttp(compression))),
    ..*OTLP.0
});

/// In the order of [`Signal::ALL`].
const PATHS: [&str; 3] = ["/v1/traces", "/v1/logs", "/v1/metrics"];

struct OtlpHttp(Compression);

impl Protocol for OtlpHttp {
    fn transport(&self) -> Transport {
        OTLP_HTTP
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        exports::pack(batch, max_rows, 0, &|message| match self.0 {
            Compression::Gzip => exports::gzip(Vec::new(), &message).map(Into::into),
            _ => Ok(message),
        })
    }

    fn connector(
        &self,
        destination: &Destination,
        in_flight: InFlight,
    ) -> Result<Box<dyn Connector>, Failure> {
        let (destination, compression) = (destination.clone(), self.0);
        Ok(Box::new(move || Posts::open(destination, compression, in_flight)))
    }

    fn requests_per_batch(&self) -> usize {
        Signal::ALL.len()
    }
}

struct Posts {
    client: Client,
    urls: [Url; 3],
    compression: Compression,
}

impl Caller for Posts {
    async fn call(&self, range: &RequestRange) -> AckResult {
        let body = Body::of(range);
        let table = body.table(&self.client.destination);
        table.authorized(|authorization| self.post(table, body, authorization)).await
    }
}

impl Posts {
    async fn open(
        destination: Destination,
        compression: Compression,
        in_flight: InFlight,
    ) -> Result<Box<dyn Stream>, Failure> {
        let client = Client::kept_alive(&destination, in_flight).await?;
        Ok(Calls::boxed(Self { urls: PATHS.map(|path| client.url(path)), client, compression }))
    }

    async fn post(&self, table: &Table, body: &Body, authorization: HeaderValue) -> AckResult {
        let mut request = (self.client.http.post(self.urls[body.signal as usize].clone()))
            .header(AUTHORIZATION, authorization)
            .header(TABLE_HEADER, table.name.to_string())
            .header(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        if self.compression == Compression::Gzip {
            request = request.header(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let reply = self.client.fetch(request.body(body.bytes.clone())).await?;
        match accepted(&table.name, &reply) {
            Ok(()) => exports::rejection(table, &reply.body),
            Err(failure) if diagnosis::service_code(&failure.cause) == Some(diagnosis::TRANSIENT_FAULT) => Err(failure),
            // Besides throttling, the specification lets a client try again after these three alone.
            Err(failure)
                if failure.kind == FailureKind::Unavailable && !matches!(reply.status.as_u16(), 502..=504) =>
            {
                Err(Failure { kind: FailureKind::Refused, ..failure }.with_fix(
                    "OTLP over HTTP does not allow a retry after this status. Run again, or use --transport otlp.",
                ))
            }
            Err(failure) => Err(failure),
        }
    }
}
