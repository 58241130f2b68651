//! `doctor` names the first step that fails, with its fix, and writes no row.

use tokio::net::TcpSocket;
use zerobus_feeder::emulator::CLIENT_SECRET;

use crate::support::{Authority, Feeder, Folder, Outcome, Proxy, SHOP, Server, TRANSPORTS, each};

fn doctor(server: &Server, flags: &str) -> Feeder {
    Folder::new().feeder("doctor").flags(flags).to(server)
}

fn steps_marked<'a>(run: &'a Outcome, mark: &str) -> Vec<&'a str> {
    run.stdout.lines().filter_map(|line| line.strip_prefix(mark)?.split_whitespace().next()).collect()
}

#[test]
fn every_step_passes_on_every_transport_and_no_row_is_written() {
    let server = Server::start();
    each(TRANSPORTS, |transport| {
        let run = doctor(&server, "--preset sample").flags("--transport").arg(transport).run().exits(0);
        assert_eq!(
            steps_marked(&run, "ok"),
            ["settings", "dns", "tls", "token", "grants", "table", "stream"]
        );
        assert!(!run.folder.path(".zerobus_feeder_last.yaml").exists());
    });
    let counters = server.counters();
    assert_eq!((counters.rows, counters.streams, counters.statements.len()), (0, 6, 0));
}

#[test]
fn the_fix_stands_beside_the_first_step_that_fails() {
    let (server, ungranted) = (Server::start(), Server::with_faults("--no-grants"));
    let hidden = Server::with_faults("--hide-tables");
    let authority = Authority::new();
    let private = Server::with(|options| options.tls = Some(authority.server_files()));
    let not_listening = TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = format!("--endpoint http://{}", not_listening.local_addr().unwrap());
    for (feeder, step, fix) in [
        (Folder::new().feeder("doctor"), "settings", "--workspace-url"),
        (doctor(&server, &closed), "tls", "--region"),
        (doctor(&private, "").env("SSL_CERT_FILE", Authority::new().root()), "tls", "SSL_CERT_FILE"),
        (doctor(&server, "--client-secret mistyped-s3cret"), "token", "--client-secret"),
        (doctor(&server, "--table-name main.default.typo"), "grants", "main.default.typo does not exist"),
        (doctor(&ungranted, ""), "grants", "GRANT MODIFY, SELECT ON TABLE"),
        (doctor(&server, "--preset iot"), "table", "does not fit"),
        (doctor(&hidden, "--preset iot --transport arrow"), "stream", "do not match the table"),
    ] {
        let run = feeder.run().exits(1).says(fix);
        assert_eq!(steps_marked(&run, "FAILED"), [step], "{}", run.stdout);
        assert_eq!(steps_marked(&run, "ok").len() + steps_marked(&run, "-").len(), 6);
        assert!(!run.output().contains("s3cret") && !run.output().contains(CLIENT_SECRET));
    }
}

#[test]
fn behind_a_proxy_the_names_are_left_to_it() {
    let authority = Authority::new();
    let server = Server::with(|options| options.tls = Some(authority.server_files()));
    let proxy = Proxy::to(&server);
    let feeder =
        doctor(&server, "").env("SSL_CERT_FILE", authority.root()).env("HTTPS_PROXY", &proxy.address);
    feeder.run().exits(0).says("left to the proxy").says("trusted certificates");
    assert_eq!(proxy.requests().len() as u64, server.counters().accepted_connections);
}

#[test]
fn the_create_flags_create_nothing() {
    let (folder, server) = (Folder::new(), Server::without_tables());
    let feeder = folder
        .write_admin_profile(&server)
        .feeder("doctor --profile admin --create-sp --create-table --preset iot");
    feeder.to(&server).run().exits(1).says("CREATE TABLE");
    assert_eq!((server.counters().principals_created, server.counters().statements.len()), (0, 0));
}

const SHOP_COLUMNS: [(&str, &str); 3] = [
    ("customers", "id BIGINT"),
    ("orders", "order_id BIGINT, at TIMESTAMP, customer_id BIGINT"),
    ("lines", "order_id BIGINT"),
];

fn doctor_of_shop(server: &Server) -> Outcome {
    let folder = Folder::new();
    folder
        .write("shop.yaml", SHOP)
        .feeder("doctor --config shop.yaml --namespace main.default")
        .to(server)
        .run()
}

#[test]
fn every_table_of_a_scenario_is_checked_and_nothing_is_written() {
    let server = Server::with_tables(&SHOP_COLUMNS);
    let run = doctor_of_shop(&server).exits(0).says("all 3 emulated tables");
    let run = run.says("main.default.orders: grpc-proto opens");
    assert_eq!(steps_marked(&run, "ok").len(), 7);
    assert_eq!((server.counters().rows, server.counters().streams), (0, 3));
    let files = run.folder.files().into_iter().map(|(path, _)| path);
    let kept = Vec::from_iter(files.filter(|path| path.extension().is_none_or(|end| end != "log")));
    assert_eq!(kept, [run.folder.path("shop.yaml")]);
}

#[test]
fn the_table_of_a_scenario_that_fails_is_named() {
    let [customers, orders, _] = SHOP_COLUMNS;
    for (tables, step, fix) in [
        (&[customers, orders][..], "grants", "CREATE TABLE IF NOT EXISTS `main`.`default`.`lines`"),
        (&[customers, orders, ("lines", "other STRING")], "table", "does not fit"),
    ] {
        let run = doctor_of_shop(&Server::with_tables(tables)).exits(1).says(fix);
        run.says(&format!("FAILED  {step:<9} main.default.lines: "));
    }
}
