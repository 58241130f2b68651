//! Arrays of JSON rows, posted on kept-alive connections.

use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use http::HeaderValue;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use serde_json::Value;
use url::Url;
use zerobus_feeder_base::net::Failure;

use super::client::Client;
use super::outcome::accepted;
use crate::encode::JsonEncoder;
use crate::transport::calls::{Caller, Calls};
use crate::transport::spec::{DBU_PER_GB, Limits, Spec};
use crate::transport::split::split;
use crate::transport::stream::AckResult;
use crate::transport::{
    Carries, Connector, Destination, EncodedBatch, InFlight, Protocol, RequestRange, Stream, Transport,
};

pub const REST: Transport = Transport(&Spec {
    name: "rest",
    aliases: &[],
    family: "REST",
    about: "JSON rows in HTTPS requests",
    carries: Carries::Rows,
    compressions: &[],
    exactly_once: false,
    dbu_per_gb: DBU_PER_GB,
    port: None,
    is_optional: false,
    limits: Limits::CALLS,
    protocol: |schema, _| Ok(Arc::new(Rest(JsonEncoder::new(schema)))),
});

struct Rest(JsonEncoder);

impl Protocol for Rest {
    fn transport(&self) -> Transport {
        REST
    }

    fn pack(&self, batch: &RecordBatch, max_rows: usize) -> anyhow::Result<EncodedBatch> {
        let records = self.0.encode_elements(batch);
        let (mut requests, oversized) =
            split(records.len(), max_rows, &REST.limits, |rows| records.byte_len(rows));
        let bodies: Vec<Bytes> = match requests.as_slice() {
            [_] if oversized.is_empty() => vec![array(records.into_bytes())],
            _ => {
                requests.iter().map(|request| array(records.joined(request.rows.clone()).to_vec())).collect()
            }
        };
        requests.iter_mut().zip(&bodies).for_each(|(request, body)| request.bytes = body.len());
        Ok(EncodedBatch::new(bodies, requests, oversized))
    }

    fn connector(
        &self,
        destination: &Destination,
        in_flight: InFlight,
    ) -> Result<Box<dyn Connector>, Failure> {
        let destination = destination.clone();
        Ok(Box::new(move || Inserts::open(destination, in_flight)))
    }
}

struct Inserts {
    client: Client,
    url: Url,
}

impl Caller for Inserts {
    async fn call(&self, range: &RequestRange) -> AckResult {
        let body = &range.encoded.payload::<Vec<Bytes>>()[range.requests.start];
        self.client.destination.tables[0].authorized(|authorization| self.insert(body, authorization)).await
    }
}

impl Inserts {
    async fn open(destination: Destination, in_flight: InFlight) -> Result<Box<dyn Stream>, Failure> {
        let client = Client::kept_alive(&destination, in_flight).await?;
        let url = client.url(&format!("/zerobus/v1/tables/{}/insert", destination.tables[0].name));
        Ok(Calls::boxed(Self { client, url }))
    }

    async fn insert(&self, body: &Bytes, authorization: HeaderValue) -> AckResult {
        let table = &self.client.destination.tables[0];
        let request = self.client.http.post(self.url.clone()).header(AUTHORIZATION, authorization);
        let request = request.header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let reply = self.client.fetch(request.body(body.clone())).await?;
        accepted(&table.name, &reply)?;
        if reply.body.is_empty() || serde_json::from_slice::<Value>(&reply.body).is_ok() {
            return Ok(None);
        }
        let cause = format!("{} answered with a page, not as Zerobus does", self.url.authority());
        Err(Failure::refused(cause).with_fix("Check --endpoint."))
    }
}

/// Makes an array of elements that each follow a comma.
fn array(mut elements: Vec<u8>) -> Bytes {
    elements[0] = b'[';
    elements.push(b']');
    // A request is kept until its ack, and should hold no more memory than the window counts.
    elements.shrink_to_fit();
    elements.into()
}
