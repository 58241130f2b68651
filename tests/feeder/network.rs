//! One trust store and one proxy rule for every transport and every workspace call.

use crate::support::{Authority, Feeder, Folder, Proxy, Server, TRANSPORTS, each};

fn tls_server(authority: &Authority) -> Server {
    Server::with(|options| options.tls = Some(authority.server_files()))
}

fn feed(server: &Server, transport: &str, trusted: &Authority) -> Feeder {
    let flags = format!("--transport {transport} --count 30 --eps 1000");
    Folder::new().feed(server, &flags).env("SSL_CERT_FILE", trusted.root())
}

#[test]
fn a_private_authority_is_trusted_through_ssl_cert_file() {
    let authority = Authority::new();
    each(TRANSPORTS, |transport| {
        let server = tls_server(&authority);
        feed(&server, transport, &authority).run().exits(0);
        assert_eq!(server.counters().rows, 30);
    });
}

#[test]
fn an_untrusted_workspace_or_endpoint_is_a_trust_error_and_is_not_retried() {
    let (trusted, stranger) = (Authority::new(), Authority::new());
    each(TRANSPORTS, |transport| {
        for untrusted_flag in ["--workspace-url", "--endpoint"] {
            let (server, impostor) = (tls_server(&trusted), tls_server(&stranger));
            let flags = format!("--transport {transport} {untrusted_flag} {}", impostor.url());
            let run = Folder::new().feed(&server, &flags).env("SSL_CERT_FILE", trusted.root()).run();
            run.exits(1).says("certificate").says("SSL_CERT_FILE");
            assert!(
                impostor.counters().accepted_connections <= 4,
                "{untrusted_flag}: {:?}",
                impostor.counters()
            );
        }
    });
}

#[test]
fn every_connection_goes_through_the_proxy_with_its_password_kept_out_of_sight() {
    let authority = Authority::new();
    each(TRANSPORTS, |transport| {
        let server = tls_server(&authority);
        let proxy = Proxy::to(&server);
        let address = format!("http://user:proxy-password@{}", proxy.address);
        let run = feed(&server, transport, &authority).env("HTTPS_PROXY", address).run().exits(0);

        assert_eq!(server.counters().rows, 30);
        assert!(proxy.requests().len() as u64 >= server.counters().accepted_connections);
        // The user and password in base64.
        assert!(proxy.requests().iter().all(|head| head.contains("Basic dXNlcjpwcm94eS1wYXNzd29yZA==")));
        run.never_shows("proxy-password");
    });
}

#[test]
fn no_connection_goes_through_the_proxy_when_no_proxy_matches() {
    let authority = Authority::new();
    each(TRANSPORTS, |transport| {
        let server = tls_server(&authority);
        let proxy = Proxy::to(&server);
        let feeder =
            feed(&server, transport, &authority).env("https_proxy", format!("http://{}", proxy.address));
        feeder.env("no_proxy", "example.test, 127.0.0.1").run().exits(0);
        assert_eq!(proxy.requests(), [""; 0]);
    });
}

#[test]
fn the_built_in_emulator_is_never_reached_through_a_proxy() {
    let proxy = Proxy::to(&Server::start());
    each(TRANSPORTS, |transport| {
        let feeder = Folder::new().feeder(&format!("--local --transport {transport} --count 3 --eps 100"));
        let address = format!("http://{}", proxy.address);
        feeder
            .env("http_proxy", &address)
            .env("all_proxy", &address)
            .env("grpc_proxy", &address)
            .run()
            .exits(0);
    });
    assert_eq!(proxy.requests(), [""; 0]);
}
