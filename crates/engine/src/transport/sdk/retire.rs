//! The call that retires a persistent stream, which the SDK lacks.

use http::header::AUTHORIZATION;
use prost::Message;
use zerobus_feeder_base::net::Failure;

use crate::transport::destination::{TABLE_HEADER, Table};
use crate::transport::http::Client;

const METHOD: &str = "/databricks.zerobus.Zerobus/RetireStream";

#[derive(Message)]
struct RetireStreamRequest {
    #[prost(string, tag = 1)]
    table_name: String,
    #[prost(string, tag = 2)]
    stream_id: String,
}

pub(super) async fn retire(client: &Client, table: &Table, id: &str) -> Result<(), Failure> {
    let message = RetireStreamRequest { table_name: table.name.to_string(), stream_id: id.to_owned() };
    // No compression, and the length.
    let frame = &[&[0], &(message.encoded_len() as u32).to_be_bytes()[..], &message.encode_to_vec()].concat();
    let call = |authorization| async move {
        let request = client.grpc(METHOD).header(AUTHORIZATION, authorization);
        let request = request.header(TABLE_HEADER, table.name.to_string()).body(frame.clone());
        client.call_grpc(request).await?.frame(&table.name).map(drop)
    };
    table.authorized(call).await
}
