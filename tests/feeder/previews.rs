//! Transports that a workspace may lack: a preview that is switched off, and ports of their own.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use crate::support::{Authority, Folder, Proxy, ROW_TRANSPORTS, Server, TRANSPORTS, each};

const OPTIONAL: [&str; 2] = ["kafka", "mqtt"];

#[test]
fn a_preview_that_is_off_says_where_to_switch_it_on_and_is_not_retried() {
    each(OPTIONAL, |transport| {
        let server = Server::with_faults("--previews-off");
        let run = Folder::new().feed(&server, &format!("--transport {transport}")).run().exits(1);
        run.says("This preview is switched off").says("Previews page");
        assert_eq!(server.counters().refusals.len(), 1);
    });
}

#[test]
fn compare_leaves_out_what_is_switched_off_unless_it_was_named() {
    let server = Server::with_faults("--previews-off");
    let compare = |flags| Folder::new().feeder("compare --count 5 --eps 100").flags(flags).to(&server).run();
    compare("").exits(0).says("kafka is left out").says("mqtt is left out").says("Previews page");
    assert_eq!(server.counters().rows as usize, 5 * (ROW_TRANSPORTS.len() - OPTIONAL.len()));
    compare("--transports rest,kafka").exits(1).says("Previews page");
}

#[test]
fn compare_leaves_out_what_cannot_carry_the_rows() {
    let server = Server::with_columns("grid ARRAY<ARRAY<INT>>");
    let run = Folder::new().feeder("compare --count 5 --eps 100").to(&server).run().exits(0);
    assert!(run.says("grid").stdout.contains("grpc-proto is left out"));
}

#[test]
fn doctor_shows_which_transports_the_workspace_offers() {
    let server = Server::with_faults("--previews-off");
    let doctor = |names| Folder::new().feeder("doctor --transports").arg(names).to(&server).run();
    TRANSPORTS.into_iter().fold(doctor("all").exits(0), |run, transport| {
        run.says(&format!(
            "{transport} {}",
            if OPTIONAL.contains(&transport) { "does not open" } else { "opens" }
        ))
    });
    doctor("rest,mqtt").exits(1).says("rest opens").says("Zerobus Ingest MQTT Endpoint");
    assert_eq!(server.counters().rows, 0);
}

#[test]
fn each_transport_takes_its_own_port_unless_one_is_given() {
    let authority = Authority::new();
    let cases = [
        ("kafka", "", 9092),
        ("mqtt", "", 8883),
        ("rest", "", 443),
        ("kafka", ":443", 443),
        ("mqtt", ":7", 7),
    ];
    each(cases, |(transport, given, port)| {
        // The proxy shows what was asked for, and reaches nothing but the workspace.
        let server = Server::with(|options| options.tls = Some(authority.server_files()));
        let proxy = Proxy::to(&server);
        let feeder =
            Folder::new().feed(&server, &format!("--transport {transport} --endpoint 127.0.0.1{given}"));
        feeder.env("SSL_CERT_FILE", authority.root()).env("HTTPS_PROXY", &proxy.address).run().exits(1);
        let wanted = format!("CONNECT 127.0.0.1:{port} ");
        assert!(proxy.requests().iter().any(|head| head.starts_with(&wanted)), "{:?}", proxy.requests());
    });
}

#[test]
fn a_port_of_another_protocol_is_named_as_such() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("--endpoint http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            client.write_all(&b"HTTP/1.1 400 Bad Request\r\n\r\n".repeat(4)).ok();
            client.read_to_end(&mut Vec::new()).ok();
        }
    });
    each(OPTIONAL, |transport| {
        let server = Server::start();
        let run = Folder::new().feed(&server, &endpoint).flags("--transport").arg(transport).run();
        run.exits(1).says("does not answer as").says("--endpoint");
    });
}
