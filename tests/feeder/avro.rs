//! What is particular to Avro: its one limit, and the emulator's checks of another client's schema and bytes.

use http_body_util::BodyExt;
use prost::encoding::{bytes, int32};
use serde_json::json;

use crate::emulator::Caller;
use crate::support::{Folder, Server, TABLE};

#[test]
fn a_map_without_string_keys_is_refused_before_connecting_with_its_path_and_the_fix() {
    let (server, folder) = (Server::start(), Folder::new());
    folder.write("t.sql", "CREATE TABLE t (Row STRUCT<legs: ARRAY<MAP<DATE, INT>>>)");
    let run = folder.feed(&server, "--schema-file t.sql --record-format avro").run().exits(2);
    run.says("column Row.legs.element is a map with date keys").says("--transport grpc-json");
    assert_eq!(server.counters().accepted_connections, 0);
}

/// Opens a stream whose record has these fields, sends one datum, and gives the server's complaint.
fn complaint(server: &Server, fields: &str, datum: &[u8]) -> String {
    let field = |number, content: &[u8]| {
        let mut field = Vec::new();
        bytes::encode(number, &content.to_vec(), &mut field);
        field
    };
    let schema = format!(r#"{{"type": "record", "name": "r", "fields": [{fields}]}}"#);
    let mut create = [field(1, TABLE.as_bytes()), field(5, schema.as_bytes())].concat();
    int32::encode(4, &4, &mut create);
    let frame = |message: Vec<u8>| [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).http2_prior_knowledge();
    let url = format!("{}/databricks.zerobus.Zerobus/EphemeralStream", server.url());
    let request = (client.build().unwrap().post(url))
        .bearer_auth(Caller::new(server.url()).token())
        .header("x-databricks-zerobus-table-name", TABLE)
        .body([field(1, &create), field(2, &field(4, datum))].map(frame).concat());
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let body = http::Response::from(request.send().await.unwrap()).collect().await.unwrap();
        tonic::Status::from_header_map(body.trailers().unwrap()).unwrap().message().to_owned()
    })
}

const COLUMNS: &str = "id BIGINT NOT NULL, name STRING, price DECIMAL(4,2), at TIMESTAMP, blob BINARY, \
    home STRUCT<zip: INT>, work STRUCT<zip: INT>";
const ID: &str = r#"{"name": "id", "type": "long"}"#;

#[test]
fn the_emulator_refuses_a_schema_or_a_datum_that_does_not_fit() {
    let server = Server::with_columns(COLUMNS);
    let with = |name: &str, avro: &str| format!(r#"{ID}, {{"name": "{name}", "type": {avro}}}"#);
    let decimal =
        |scale| format!(r#"{{"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": {scale}}}"#);
    let home = with("home", r#"{"type": "record", "name": "h", "fields": [{"name": "zip", "type": "int"}]}"#);
    for (fields, datum, reason) in [
        ("{".into(), &[][..], "Invalid Avro schema"),
        (String::new(), &[], "'id' is required but missing"),
        (with("Name", r#""string""#), &[], "'Name' is not in the table"),
        (ID.replace("long", "int"), &[], "its long column does not take"),
        (ID.replace(r#""long""#, r#"["null", "long"]"#), &[], "its column is NOT NULL"),
        (with("at", r#""long""#), &[], "its timestamp column does not take"),
        (with("price", &decimal(1)), &[], "its decimal(4,2) column does not take"),
        (
            with("blob", r#"{"type": "fixed", "name": "f", "size": 9223372036854775808}"#),
            &[],
            "'blob' has a type",
        ),
        (format!(r#"{home}, {{"name": "work", "type": "h"}}"#), &[], "refers to a type by its name"),
        (ID.into(), &[2, 0], "1 bytes are left"),
        (with("name", r#"["null", "string"]"#), &[2], "ends too soon"),
        (with("name", r#""string""#), &[2, 4, b'a'], "ends too soon"),
        (with("price", &decimal(2)), &[2, 4, 0x27, 0x10], "'100.00' is not a DECIMAL(4,2)"),
    ] {
        let complaint = complaint(&server, &fields, datum);
        assert!(complaint.contains(reason), "{fields}: {complaint}");
    }
    assert_eq!(server.counters().rows, 0);
}

#[test]
fn the_emulator_takes_fields_in_any_order_and_in_the_forms_that_the_feeder_does_not_send() {
    let server = Server::with_columns(COLUMNS);
    let fields = r#"{"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "price", "type": {"type": "fixed", "name": "p", "size": 3, "logicalType": "decimal", "precision": 4, "scale": 2}},
        {"name": "name", "type": [{"type": "enum", "name": "e", "symbols": ["a", "b"]}, "null"]},
        {"name": "id", "type": ["int", "long"]}"#;
    assert_eq!(complaint(&server, fields, &[6, 0xff, 0xff, 0xfb, 0, 2, 0, 1]), "");
    assert_eq!(server.rows(), [json!({"id": -1, "name": "b", "price": "-0.05", "at": 3000})]);
}
