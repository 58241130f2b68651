//! What was sent arrives and is counted once, on every transport and through every fault.

use std::time::Instant;

use serde_json::json;

use crate::support::{
    Folder, Outcome, Server, TELEMETRY_TRANSPORTS, TRANSPORTS, each, is_telemetry, tables_of,
};

/// Feeds `count` rows, and asserts that the report and the server agree that every one arrived.
#[track_caller]
fn delivers(server: &Server, transport: &str, count: u64, flags: &str) -> Outcome {
    // The clock gives each row a time of its own, so that only a resent row equals another.
    let flags = format!("--transport {transport} --count {count} --clock 2026-01-01T00:00:00Z {flags}");
    let run = Folder::new().feed(server, &flags).run().exits(0);
    let ledger =
        json!({"sent": count, "acked": count, "failed": 0, "unconfirmed": 0, "missed": 0, "invalid": 0});
    let mut rows = run.report()["rows"].take();
    rows.as_object_mut().unwrap().remove("resent");
    assert_eq!(rows, ledger);
    assert_eq!(run.report()["latency_ms"]["ack"]["count"], count);
    server.assert_holds(count);
    run
}

#[test]
fn a_single_row_is_never_left_behind() {
    each(TRANSPORTS, |transport| {
        let server = Server::start();
        for runs in 1..=20 {
            let run =
                Folder::new().feed(&server, &format!("--transport {transport} --count 1")).run().exits(0);
            assert_eq!((run.rows("acked"), server.counters().rows), (1, runs));
        }
    });
}

#[test]
fn rows_that_fill_neither_a_batch_nor_the_streams_are_all_sent() {
    each(TRANSPORTS, |transport| {
        let server = Server::start();
        delivers(&server, transport, 7, "--eps 1000 --streams 3 --batch-size 100");
        assert_eq!(server.counters().rows, 7);
    });
}

#[test]
fn rows_that_a_silent_server_never_answered_are_unconfirmed() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--silence-after 600");
        let flags =
            format!("--transport {transport} --count 1000 --eps max --batch-size 100 --drain-timeout 4s");
        let run = Folder::new().feed(&server, &flags).run().exits(1);
        // An OTLP batch is split over three tables, so the silence can begin inside one.
        let stored = if is_telemetry(transport) { server.counters().rows } else { 600 };
        assert!((600..700).contains(&stored));
        assert_eq!(["acked", "unconfirmed", "failed"].map(|name| run.rows(name)), [stored, 1000 - stored, 0]);
    });
}

#[test]
fn rotation_loses_nothing_and_is_no_error() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--rotate-every 400ms");
        let run = delivers(&server, transport, 300, "--eps 150");
        assert!(server.counters().rotations > 0);
        assert_eq!(run.report()["errors"], json!([]));
        assert!(["rest", "otlp-http"].contains(&transport) || run.figure("/reconnects") > 0.0);
        assert!(server.counters().rows - 300 <= run.rows("resent"));
    });
}

#[test]
fn cut_connections_leave_no_gap() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--cut-every 300");
        let run = delivers(&server, transport, 1200, "--eps 1000 --batch-size 20");
        assert!(server.counters().cuts >= 3);
        // A cut that comes before rows flow again is part of the same interruption.
        assert!((1.0..=server.counters().cuts as f64).contains(&run.figure("/reconnects")));
        assert!(server.counters().rows - 1200 <= run.rows("resent"));
    });
}

#[test]
fn a_server_that_is_away_is_waited_for_without_a_storm_of_calls() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--away 300ms..3s");
        let run = delivers(&server, transport, 300, "--eps 150 --concurrency 4");
        assert_ne!(run.report()["errors"], json!([]));
        let accepted_connections = server.counters().accepted_connections;
        assert!(accepted_connections < 70, "{accepted_connections} connections");
    });
}

#[test]
fn throttling_is_waited_out_for_as_long_as_the_server_asks() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--throttle 300ms..3s");
        let run = delivers(&server, transport, 300, "--eps 150 --concurrency 4");
        // Each of four requests may ask once a second; a stream is not told how long to wait.
        let throttled = server.counters().throttled;
        assert!((1..=4 * 3 * tables_of(transport)).contains(&throttled), "throttled {throttled} times");
        assert!(run.report()["errors"][0]["count"].as_u64() > Some(0));
    });
}

#[test]
fn short_tokens_are_renewed_once_for_all_streams_even_when_a_renewal_fails() {
    each(TRANSPORTS, |transport| {
        // Streams show their token only when they open, so they are made to reopen.
        let server = Server::with_faults("--token-lifetime 2s --fail-token 4 --rotate-every 700ms");
        let started = Instant::now();
        delivers(&server, transport, 360, "--eps 100 --streams 4");
        let (counters, most) = (server.counters(), started.elapsed().as_secs() + 2);
        assert!(counters.token_calls > 4);
        assert!(counters.table_tokens <= most * tables_of(transport), "{counters:?}");
    });
}

#[test]
fn a_token_endpoint_that_fails_once_at_the_start_is_asked_again() {
    each(["1", "2"], |call| {
        delivers(&Server::with_faults(&format!("--fail-token {call}")), "grpc-json", 5, "--eps 100");
    });
}

#[test]
fn streams_have_a_connection_each_and_share_the_rate() {
    each(["grpc-json", "grpc-proto", "grpc-avro", "arrow", "kafka", "mqtt"], |transport| {
        let server = Server::start();
        let run = delivers(&server, transport, 400, "--eps 400 --streams 4");
        assert_eq!((server.counters().streams, server.counters().connections), (4, 4));
        assert!(run.figure("/seconds/send") > 0.99);
    });
}

#[test]
fn a_refusal_ends_the_run_and_only_stored_rows_count_as_acked() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--reject-after 100");
        let flags = format!("--transport {transport} --eps 500 --batch-size 10");
        let run = Folder::new().feed(&server, &flags).run().exits(1).says("4044");
        assert_eq!(run.report()["outcome"], "failed");
        assert!(
            [json!(null), json!("machine"), json!("generator_cpu")].contains(&run.report()["bottleneck"]),
            "{}",
            run.output()
        );
        assert!(run.rows("failed") > 0 && run.rows("acked") <= server.counters().rows);
        assert_eq!(run.rows("sent"), run.rows("acked") + run.rows("failed") + run.rows("unconfirmed"));
    });
}

#[test]
fn events_that_an_export_rejects_are_not_acked() {
    each(TELEMETRY_TRANSPORTS, |transport| {
        let server = Server::with_faults("--reject-events 2");
        let flags = "--count 90 --eps 1000 --batch-size 30 --compression gzip --check lost<100%";
        let run =
            Folder::new().feed(&server, flags).flags(&format!("--transport {transport}")).run().exits(0);
        let stored = server.counters().rows;
        assert!(stored > 0 && stored < 90, "{stored} stored: {}", run.output());
        assert_eq!((run.rows("acked"), run.rows("failed")), (stored, 90 - stored));
    });
}

#[cfg(unix)]
#[test]
fn a_second_interrupt_ends_a_drain_that_would_wait_in_vain() {
    use nix::sys::signal::Signal::SIGINT;

    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--silence-after 0");
        let flags = format!("--transport {transport} --eps 100 --duration 10m --drain-timeout 10m");
        let mut running = Folder::new().feed(&server, &flags).spawn();
        running.wait_until("a row arrives", |_| server.counters().connections > 0);
        running.signal(SIGINT);
        running.wait_for_stderr("Ctrl+C again");
        running.signal(SIGINT);
        let run = running.finish().exits(130);
        assert_eq!(run.report()["outcome"], "interrupted");
        assert!(run.rows("sent") > 0);
        assert_eq!((run.rows("acked"), run.rows("unconfirmed")), (0, run.rows("sent")));
    });
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_wait_for_a_token() {
    use nix::sys::signal::Signal::{SIGINT, SIGTERM};

    each([(SIGINT, 130), (SIGTERM, 143)], |(signal, status)| {
        let server = Server::with_faults("--token-delay 10m");
        let mut running = Folder::new().feed(&server, "").spawn();
        running.wait_until("a token is asked for", |_| server.counters().token_calls > 0);
        running.signal(signal);
        running.finish().exits(status);
    });
}
