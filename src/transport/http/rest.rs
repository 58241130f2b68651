//! Arrays of JSON rows, posted on kept-alive connections.

use std::sync::Arc;

use arrow_array::RecordBatch;
use async_trait::async_trait;
use bytes::Bytes;
use futures::future::try_join_all;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use serde_json::Value;
use url::Url;

use super::client::Client;
use crate::encode::{JsonEncoder, Records};
use crate::net::{Failure, FailureKind, HttpVersion, read_reply};
use crate::transport::calls::{Caller, Calls};
use crate::transport::destination::Table;
use crate::transport::encoded_batch::Request;
use crate::transport::spec::{DBU_PER_GB, Limits, Spec};
use crate::transport::split::split;
use crate::transport::{
    Carries, Connector, Destination, EncodedBatch, InFlight, Protocol, Rejection, RequestRange, Stream,
    Transport, diagnosis, gateway,
};

pub const REST: Transport = Transport(&Spec {
    name: "rest",
    aliases: &[],
    about: "JSON rows in HTTPS requests",
    carries: Carries::Rows,
    compressions: &[],
    dbu_per_gb: DBU_PER_GB,
    limits: Limits::CALLS,
    protocol: |schema, _| Ok(Arc::new(Rest(JsonEncoder::new(schema)))),
});

/// More would be a burst of handshakes that few runs need.
const MAX_WARM_CONNECTIONS: usize = 64;

struct Rest(JsonEncoder);

impl Protocol for Rest {
    fn transport(&self) -> Transport {
        REST
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        let records = self.0.encode(batch);
        let (mut requests, oversized) =
            split(records.len(), max_rows, &REST.limits, |rows| records.byte_len(rows));
        let bodies: Vec<Bytes> = requests.iter().map(|request| body(&records, request)).collect();
        requests.iter_mut().zip(&bodies).for_each(|(request, body)| request.bytes = body.len());
        Ok(EncodedBatch::new(bodies, requests, oversized))
    }

    fn connector(
        &self,
        destination: &Destination,
        in_flight: InFlight,
    ) -> Result<Box<dyn Connector>, Failure> {
        let connections = in_flight.usual.min(MAX_WARM_CONNECTIONS);
        Ok(Box::new(RestConnector { destination: destination.clone(), connections }))
    }
}

#[derive(Clone)]
struct RestConnector {
    destination: Destination,
    connections: usize,
}

#[async_trait]
impl Connector for RestConnector {
    fn another(&self) -> Box<dyn Connector> {
        Box::new(self.clone())
    }

    /// Connects ahead of the rows, so that handshakes are not counted as latency. Any reply will do.
    async fn open(&self) -> Result<Box<dyn Stream>, Failure> {
        let client = Client::signed_in(&self.destination, HttpVersion::One).await?;
        let warm = || async { read_reply(client.send(client.http.get(client.url("/"))).await?).await };
        warm().await?;
        try_join_all((0..self.connections).map(|_| warm())).await?;
        let url = client.url(&format!("/zerobus/v1/tables/{}/insert", self.destination.tables[0].name));
        Ok(Calls::boxed(Inserts { client, url }))
    }
}

struct Inserts {
    client: Client,
    url: Url,
}

impl Caller for Inserts {
    async fn call(&self, range: &RequestRange) -> Result<Option<Rejection>, Failure> {
        let (table, body) = (
            &self.client.destination.tables[0],
            &range.encoded.payload::<Vec<Bytes>>()[range.requests.start],
        );
        table.authorized(|authorization| self.insert(table, body, authorization)).await
    }
}

impl Inserts {
    async fn insert(
        &self,
        table: &Table,
        body: &Bytes,
        authorization: HeaderValue,
    ) -> Result<Option<Rejection>, Failure> {
        let request = self.client.http.post(self.url.clone()).header(AUTHORIZATION, authorization);
        let request = request.header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let mut reply = self.client.send(request.body(body.clone())).await?;
        let (status, headers) = (reply.status(), std::mem::take(reply.headers_mut()));
        let reason = gateway::reason(&headers);
        let text = read_reply(reply).await?;
        let json = serde_json::from_slice::<Value>(&text);
        if status.is_success() {
            if text.is_empty() && reason.is_some() {
                return Err(gateway::silent_refusal(&table.name, reason.as_deref()));
            }
            if json.is_ok() || text.is_empty() {
                return Ok(None);
            }
            let cause = format!("{} answered with a page, not as Zerobus does", self.url.authority());
            return Err(Failure::new(FailureKind::Refused, cause).with_fix("Check --endpoint."));
        }
        let json = json.unwrap_or_default();
        let [code, message] = ["error_code", "message"].map(|key| json[key].as_str().unwrap_or_default());
        let message = &gateway::with_reason(message, reason.as_deref());
        let cause = format!("Zerobus: HTTP {}: {message}", format!("{} {code}", status.as_u16()).trim_end());
        let failure = Failure::from_status(status, &headers, cause.trim_end_matches([' ', ':']));
        // A gateway refuses a large request before the service can, and gives no code.
        let code = if status == StatusCode::PAYLOAD_TOO_LARGE { "OUT_OF_RANGE" } else { code };
        Err(diagnosis::explain(&table.name, code, message, failure))
    }
}

fn body(records: &Records, request: &Request) -> Bytes {
    let mut array = Vec::with_capacity(request.bytes + request.rows.len() + 1);
    for row in request.rows.clone() {
        array.push(if array.is_empty() { b'[' } else { b',' });
        array.extend_from_slice(records.get(row));
    }
    array.push(b']');
    array.into()
}
