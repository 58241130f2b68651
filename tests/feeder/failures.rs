//! A run that cannot work says why and what to do, on every transport.

use std::net::TcpListener;
use std::thread;

use zerobus_feeder::emulator::{CLIENT_ID, CLIENT_SECRET};

use crate::support::{
    Authority, Folder, Outcome, ROW_TRANSPORTS, Server, TRANSPORTS, columns, each, is_telemetry, tables_of,
};

/// An endless run, which has to end by itself.
#[track_caller]
fn fails(server: &Server, transport: &str, flags: &str) -> Outcome {
    let run = Folder::new().feed(server, &format!("--transport {transport} {flags}")).run().exits(1);
    assert!(!run.output().contains(CLIENT_SECRET), "{}", run.output());
    assert_eq!(server.counters().rows, 0);
    run
}

#[test]
fn a_mistake_in_the_target_is_named_with_its_fix_and_not_retried() {
    each(TRANSPORTS, |transport| {
        for (server_faults, flags, fix) in [
            ("", "--client-secret emulated-secret-wrong", "--client-secret"),
            ("", "--table-name main.default.absent", "--create-table"),
            ("--no-grants", "", "MODIFY"),
            ("", "--workspace-id 42", "--workspace-id"),
        ] {
            // Without a schema of its own, the feeder meets the mistake sooner: when it reads the table's.
            for schema in
                ["", "--preset sample"].into_iter().take(if is_telemetry(transport) { 1 } else { 2 })
            {
                let server = Server::with_faults(server_faults);
                fails(&server, transport, &format!("{schema} {flags}")).says(fix);
                assert!(
                    server.counters().token_calls <= 8 * tables_of(transport),
                    "{flags}: {:?}",
                    server.counters()
                );
            }
        }
    });
}

#[test]
fn an_endpoint_that_hangs_up_fails_the_start_and_is_named() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || listener.incoming().for_each(drop));
    each(TRANSPORTS, |transport| {
        fails(&Server::start(), transport, &format!("--endpoint http://{address}"))
            .says(&address)
            .says("Check");
    });
}

#[test]
fn https_to_a_plain_port_is_named_as_such() {
    each(TRANSPORTS, |transport| {
        let (server, authority) = (Server::start(), Authority::new());
        let flags = format!("--transport {transport} --endpoint {}", server.url().replace("http:", "https:"));
        Folder::new()
            .feed(&server, &flags)
            .env("SSL_CERT_FILE", authority.root())
            .run()
            .exits(1)
            .says("not TLS");
    });
}

#[test]
fn a_token_that_the_server_quotes_is_never_shown() {
    each(TRANSPORTS, |transport| {
        let server = Server::with(|options| {
            options.faults.reject_after = Some(0);
            options.faults.reject_text = Some("refused Bearer quoted-token-0123456789".into());
        });
        fails(&server, transport, "").says("refused Bearer ***").never_shows("quoted-token");
    });
}

#[test]
fn a_secret_that_the_server_quotes_is_never_shown() {
    let basic = base64_simd::STANDARD.encode_to_string(format!("{CLIENT_ID}:{CLIENT_SECRET}"));
    each(TRANSPORTS, |transport| {
        let server = Server::with(|options| {
            options.faults.reject_after = Some(0);
            options.faults.reject_text = Some(format!("refused secret={CLIENT_SECRET} and Basic {basic}"));
        });
        let run = fails(&server, transport, "--report report.html").says("refused secret=*** and Basic ***");
        run.never_shows(CLIENT_SECRET);
        run.never_shows(&basic);
    });
}

#[cfg(unix)]
#[test]
fn running_out_of_open_files_is_named_and_the_region_is_not_blamed() {
    each(["grpc-json --streams 60", "arrow --streams 60"], |transport| {
        let (folder, server) = (Folder::new(), Server::start());
        let mut feeder = folder.feed(&server, &format!("--preset sample --count 1 --transport {transport}"));
        let mut limited = std::process::Command::new("/bin/sh");
        limited.args(["-c", r#"ulimit -n 40 && exec "$0" "$@""#]).arg(feeder.command.get_program());
        limited
            .args(feeder.command.get_args())
            .current_dir(folder.work())
            .env_clear()
            .env("HOME", folder.home());
        feeder.command = limited;
        let run = feeder.run().exits(1).says("run out of open files").says("ulimit -n");
        assert!(!run.output().contains("--region"), "{}", run.output());
    });
}

#[test]
fn each_known_refusal_comes_with_advice() {
    each(TRANSPORTS, |transport| {
        for (error, advice) in [
            ("table-kind", ["4024", "default storage", "managed Delta"]),
            ("permission", ["MODIFY", "SELECT", "main.default.events"]),
            ("no-table", ["cannot be found", "--create-table", "main.default.events"]),
        ] {
            let server = Server::with_faults(&format!("--reject-after 0 --reject-as {error}"));
            advice.into_iter().fold(fails(&server, transport, ""), Outcome::says);
        }
    });
}

#[test]
fn a_schema_that_does_not_fit_a_table_that_cannot_be_read_is_refused_by_the_server() {
    each(ROW_TRANSPORTS, |transport| {
        for (table, sent, culprit) in [
            ("id BIGINT", "id BIGINT, surplus STRING", "surplus"),
            ("id BIGINT, needed INT NOT NULL", "id BIGINT", "needed"),
            ("home STRUCT<flag: BOOLEAN>", "home STRUCT<flag: DOUBLE>", "flag"),
        ] {
            let server = Server::with(|options| {
                options.tables[0].1 = columns(table);
                options.faults.workspace.hide_tables = true;
            });
            let folder = Folder::new();
            folder.write("sent.sql", format!("CREATE TABLE t ({sent})"));
            let flags = format!("--transport {transport} --schema-file sent.sql");
            folder.feed(&server, &flags).run().exits(1).says(culprit);
            assert_eq!(server.counters().rows, 0);
        }
    });
}

#[test]
fn a_servers_error_stays_text_on_the_screen_and_in_every_report() {
    each(TRANSPORTS, |transport| {
        let server = Server::with(|options| {
            options.faults.reject_after = Some(0);
            options.faults.reject_text = Some("marker <script>\"`\u{1b}[2J</script>".into());
        });
        let run = fails(&server, transport, "--report report.html --report report.xml --report report.md");
        let run = run.says("marker");
        assert!(!run.output().contains('\u{1b}'));
        for name in ["report.html", "report.xml", "report.md", "zerobus_feeder.log"] {
            let text = run.folder.read(name);
            assert!(text.contains("marker") && !text.contains('\u{1b}'), "{name}: {text}");
            assert!(name.ends_with(".log") || !text.contains("marker <script>"), "{name}: {text}");
        }
    });
}
