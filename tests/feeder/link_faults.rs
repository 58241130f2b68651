//! The emulator's faults of the link, seen by clients that do nothing to recover.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use serde_json::json;

use crate::emulator::Caller;
use crate::support::{Folder, Server, TABLE, TRANSPORTS, columns, each, faults, wait_until};

const REASON: &str = "x-databricks-reason-phrase";
const GRPC_METHODS: [&str; 5] = [
    "databricks.zerobus.Zerobus/EphemeralStream",
    "arrow.flight.protocol.FlightService/DoPut",
    "opentelemetry.proto.collector.trace.v1.TraceService/Export",
    "opentelemetry.proto.collector.logs.v1.LogsService/Export",
    "opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
];

fn server_with(flags: &str) -> Server {
    Server::with(|options| {
        options.tables[0].1 = columns("text STRING");
        options.faults = faults(flags);
    })
}

/// One HTTP/1.1 connection.
struct Socket {
    stream: TcpStream,
    token: String,
}

impl Socket {
    fn open(server: &Server) -> Self {
        let token = Caller::new(server.url()).token();
        Self { stream: TcpStream::connect(server.url().trim_start_matches("http://")).unwrap(), token }
    }

    /// Sends one row, and returns the size of the body.
    fn send_row(&mut self, text_bytes: usize) -> u64 {
        let body = json!([{"text": "x".repeat(text_bytes)}]).to_string();
        let request = format!(
            "POST /zerobus/v1/tables/{TABLE}/insert HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            self.token,
            body.len()
        );
        self.stream.write_all(request.as_bytes()).unwrap();
        body.len() as u64
    }

    /// Whether an ack comes before the connection ends.
    fn is_acked(&mut self) -> bool {
        let (mut reply, mut byte) = (Vec::new(), [0]);
        while !reply.ends_with(b"\r\n\r\n{}") {
            if self.stream.read_exact(&mut byte).is_err() {
                return false;
            }
            reply.extend(byte);
        }
        reply.starts_with(b"HTTP/1.1 200")
    }

    fn insert(&mut self) -> bool {
        self.send_row(1);
        self.is_acked()
    }

    /// Whether neither a byte nor a close comes for a while.
    fn is_silent(&mut self) -> bool {
        self.stream.set_read_timeout(Some(Duration::from_millis(1500))).unwrap();
        let read = self.stream.read(&mut [0]);
        read.is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut))
    }
}

/// The status, headers and body of the reply to an HTTP/2 call.
fn post(server: &Server, path: &str, content_type: &str, token: &str) -> (u16, http::HeaderMap, usize) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).http2_prior_knowledge();
    let request = client.build().unwrap().post(format!("{}/{path}", server.url())).bearer_auth(token);
    let request =
        request.header("content-type", content_type).header("x-databricks-zerobus-table-name", TABLE);
    runtime.block_on(async {
        let (head, body) = http::Response::from(request.body(vec![0; 5]).send().await.unwrap()).into_parts();
        (head.status.as_u16(), head.headers, body.collect().await.unwrap().to_bytes().len())
    })
}

#[test]
fn no_transport_gets_more_than_the_bandwidth() {
    each(TRANSPORTS, |transport| {
        let (server, started) = (Server::with_faults("--bandwidth 100kB/s"), Instant::now());
        let flags = format!("--transport {transport} --eps max --count 100k --batch-size 100");
        let mut running = Folder::new().feed(&server, &flags).spawn();
        running.wait_until("bytes arrive", |_| server.counters().wire_bytes > 300_000);
        assert!(started.elapsed() >= Duration::from_secs(3));
    });
}

#[test]
fn connections_share_the_bandwidth_evenly() {
    let server = server_with("--bandwidth 200kB/s");
    let [mut large, mut small] = [(); 2].map(|()| Socket::open(&server));
    let started = Instant::now();
    thread::scope(|scope| {
        scope.spawn(|| large.send_row(1_200_000));
        wait_until("the large request is under way", || server.counters().wire_bytes > 0);
        small.send_row(200_000);
        assert!(small.is_acked());
        // The small request overtook the large one, which got as many bytes through meanwhile.
        let counters = server.counters();
        assert_eq!(counters.rows, 1);
        assert!(counters.wire_bytes > 370_000, "{}", counters.wire_bytes);
    });
    assert!(large.is_acked());
    assert!(started.elapsed() >= Duration::from_secs(7));
}

#[test]
fn a_black_hole_silences_open_connections_and_spares_new_ones() {
    let server = server_with("--black-hole 500ms");
    let mut old = Socket::open(&server);
    let mut idle = Socket::open(&server);
    old.send_row(1);
    wait_until("the black hole", || server.counters().black_holed >= 2);
    // The ack of the first row, unless a slow machine made it too late.
    let _ = old.is_silent() || old.stream.read(&mut [0; 1024]).is_ok();
    let bytes = server.counters().wire_bytes;

    for socket in [&mut old, &mut idle] {
        socket.send_row(1);
        assert!(socket.is_silent());
    }
    assert_eq!((server.counters().rows, server.counters().wire_bytes), (1, bytes));
    assert!(Socket::open(&server).insert());
}

#[test]
fn a_black_hole_comes_again_with_each_period() {
    let server = server_with("--black-hole 0s --repeat-every 1s");
    let [mut first, mut second] = [(); 2].map(|()| Socket::open(&server));
    first.send_row(1);
    wait_until("the first black hole", || server.counters().black_holed >= 2);
    second.send_row(1);
    assert!(second.is_silent());

    let silenced = server.counters().black_holed;
    let _later = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    wait_until("the next black hole", || server.counters().black_holed > silenced);
}

#[test]
fn a_black_hole_and_a_lost_ack_strike_every_transport() {
    each(TRANSPORTS, |transport| {
        let flags = format!("--transport {transport} --eps 200");
        let server = Server::with_faults("--black-hole 300ms");
        let mut running = Folder::new().feed(&server, &flags).spawn();
        running.wait_until("the black hole", |_| server.counters().black_holed > 0);

        let server = Server::with_faults("--lose-ack-every 20");
        let mut running = Folder::new().feed(&server, &flags).spawn();
        running.wait_until("a lost ack", |_| server.counters().lost_acks > 0);
        assert!(server.counters().rows > 20);
    });
}

#[test]
fn a_request_whose_ack_is_lost_is_stored_and_its_connection_ends() {
    let server = server_with("--lose-ack-every 2");
    for round in 1..=2 {
        let mut socket = Socket::open(&server);
        assert_eq!([(); 3].map(|()| socket.insert()), [true, true, false]);
        assert_eq!((server.counters().rows, server.counters().lost_acks), (3 * round, round));
    }
}

#[test]
fn a_silent_refusal_has_its_cause_in_a_header_and_nowhere_else() {
    let server = server_with("--silent-refusal");
    let token = Caller::new(server.url()).token();
    for method in GRPC_METHODS {
        let (status, headers, body_bytes) = post(&server, method, "application/grpc", &token);
        assert_eq!((status, body_bytes, headers.get("grpc-message")), (200, 0, None), "{method}");
        assert_eq!([&headers["grpc-status"], &headers[REASON]], ["0", "Invalid token audience"], "{method}");
    }
    let insert = format!("zerobus/v1/tables/{TABLE}/insert");
    let (status, headers, body_bytes) = post(&server, &insert, "application/json", &token);
    assert_eq!((status, body_bytes), (400, 0));
    assert_eq!(headers[REASON], "Invalid token audience");
    assert_eq!((server.counters().rows, server.counters().refusals.len()), (0, 6));
}

#[test]
fn a_token_for_another_workspace_is_refused_with_the_same_header() {
    let server = Server::start();
    let token = Caller::new(server.url()).token_for_workspace("42");
    for method in GRPC_METHODS {
        let (_, headers, _) = post(&server, method, "application/grpc", &token);
        assert_eq!([&headers["grpc-status"], &headers[REASON]], ["16", "Invalid token audience"], "{method}");
    }
    let (status, headers, _) =
        post(&server, &format!("zerobus/v1/tables/{TABLE}/insert"), "application/json", &token);
    assert_eq!(status, 400);
    assert_eq!(headers[REASON], "Invalid token audience");
}

#[test]
fn wire_bytes_are_the_bodies_of_ingest_calls_with_their_framing() {
    let server = server_with("");
    let mut socket = Socket::open(&server);
    let body_bytes = socket.send_row(100_000);
    assert!(socket.is_acked());
    assert_eq!(server.counters().wire_bytes, body_bytes);

    // An empty gRPC message is its header alone.
    post(&server, GRPC_METHODS[2], "application/grpc", &socket.token);
    assert_eq!(server.counters().wire_bytes, body_bytes + 5);
}
