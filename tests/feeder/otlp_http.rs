//! What is particular to OTLP over HTTP: its rules for a retry, its error bodies, and the emulator's refusals.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use prost::Message;
use zerobus_feeder::emulator::{CLIENT_ID, CLIENT_SECRET};

use crate::emulator::Caller;
use crate::support::{Folder, Server, TABLE, each};

/// A receiver that gives this reply to the first export, and takes the rest. Also the count of its exports.
fn receiver(status: u16, body: &'static [u8]) -> (String, Arc<AtomicUsize>) {
    let (listener, exports) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let found = (format!("http://{}", listener.local_addr().unwrap()), exports.clone());
    std::thread::spawn(move || {
        for connection in listener.incoming() {
            let mut connection = BufReader::new(connection.unwrap());
            let head = Vec::from_iter(
                (&mut connection).lines().map_while(Result::ok).take_while(|it| !it.is_empty()),
            );
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            connection.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
            let is_first = length.is_some() && exports.fetch_add(1, Relaxed) == 0;
            let (status, body) = if is_first { (status, body) } else { (200, &[][..]) };
            let head =
                format!("HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = connection.get_mut().write_all(&[head.as_bytes(), body].concat());
        }
    });
    found
}

#[test]
fn only_what_the_specification_allows_is_sent_again_and_every_form_of_error_is_shown() {
    let cases: [(u16, &[u8], usize, i32, &str); _] = [
        (429, b"", 2, 0, "HTTP 429"),
        (502, b"<html>Bad gateway</html>", 2, 0, "HTTP 502"),
        (503, b"\x12\x05later", 2, 0, "HTTP 503: later"),
        (504, b"", 2, 0, "HTTP 504"),
        (500, b"\x08\x0d\x12\x04oops", 1, 1, "HTTP 500 Internal: oops"),
        (408, b"", 1, 1, "does not allow a retry"),
        (413, b"", 1, 1, "too large"),
        (400, br#"{"error_code": "BAD_REQUEST", "message": "oops"}"#, 1, 1, "HTTP 400 BAD_REQUEST: oops"),
        (200, b"<html>Sign in</html>", 1, 1, "is not OTLP"),
        (200, b"\x0a\x08\x08\x01\x12\x04oops", 1, 1, "rejected events: oops"),
        // A warning, with nothing rejected.
        (200, b"\x0a\x06\x12\x04oops", 1, 0, ""),
    ];
    each(cases, |(status, body, tries, exit, words)| {
        let (endpoint, exports) = receiver(status, body);
        let flags = format!("--transport otlp-http --count 1 --endpoint {endpoint}");
        let run = Folder::new().feed(&Server::start(), &flags).run().exits(exit).says(words);
        assert_eq!((exports.load(Relaxed), run.rows("acked")), (tries, u64::from(exit == 0)));
    });
}

#[test]
fn the_emulator_refuses_a_bad_export_with_a_protobuf_status() {
    const PROTOBUF: &str = "application/x-protobuf";
    let (server, table) = (Server::start(), format!("{TABLE}_otel_logs"));
    let (_, token) = Caller::new(server.url()).ask_token(CLIENT_ID, CLIENT_SECRET, &table);
    let mut zeros = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zeros.write_all(&vec![0; 11 << 20]).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap();
    for (signal, content_type, encoding, body, status, words) in [
        ("logs", "application/json", "identity", b"{}".to_vec(), 415, PROTOBUF),
        ("logs", PROTOBUF, "zstd", vec![], 415, "gzip"),
        ("logs", PROTOBUF, "gzip", vec![1; 20], 400, "not gzip"),
        ("logs", PROTOBUF, "identity", vec![0xff], 400, "not OTLP"),
        ("traces", PROTOBUF, "identity", vec![], 400, "*_otel_spans"),
        ("logs", PROTOBUF, "identity", vec![0; 11 << 20], 413, "exceeds the limit"),
        ("logs", PROTOBUF, "gzip", zeros.finish().unwrap(), 413, "Once unpacked"),
    ] {
        let request = (client.post(format!("{}/v1/{signal}", server.url())).body(body))
            .bearer_auth(token["access_token"].as_str().unwrap())
            .header("x-databricks-zerobus-table-name", &table)
            .header("content-type", content_type)
            .header("content-encoding", encoding);
        let reply = runtime.block_on(async { request.send().await }).unwrap();
        assert_eq!(reply.status(), status, "{words}");
        let message = tonic_types::Status::decode(runtime.block_on(reply.bytes()).unwrap()).unwrap().message;
        assert!(message.contains(words), "{message}");
    }
}
