//! The figures mean what they say. A slow machine only adds time, so each upper bound leaves seconds to spare.

use std::time::Duration;

use crate::support::{Folder, Server, TRANSPORTS, each};

#[test]
fn no_ack_is_reported_sooner_than_the_server_gives_it() {
    each(TRANSPORTS, |transport| {
        let server = Server::with(|options| options.ack_delay = Duration::from_millis(150));
        let run = Folder::new()
            .feed(&server, &format!("--transport {transport} --count 50 --eps 100"))
            .run()
            .exits(0);
        assert!(run.figure("/latency_ms/ack/min") >= 149.0);
        assert!(run.figure("/latency_ms/scheduled/p50") >= run.figure("/latency_ms/ack/p50"));
    });
}

#[test]
fn a_stall_shows_in_scheduled_latency_although_few_rows_wait_for_an_ack() {
    each(["grpc-json", "arrow", "rest"], |transport| {
        let server = Server::with_faults("--stall 500ms..3500ms");
        let flags = format!("--transport {transport} --count 600 --eps 200 --batch-size 2 --concurrency 10");
        let run = Folder::new().feed(&server, &flags).run().exits(0).says("cheduled");
        let [scheduled, ack] =
            ["scheduled", "ack"].map(|kind| run.figure(&format!("/latency_ms/{kind}/p95")));
        assert!(scheduled > 2500.0 && ack < scheduled / 2.0, "{}", run.output());
    });
}

#[test]
fn a_slow_token_is_setup_time_and_not_latency() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--token-delay 3s");
        let run = Folder::new()
            .feed(&server, &format!("--transport {transport} --count 30 --eps 100"))
            .run()
            .exits(0);
        assert!(run.figure("/seconds/setup") >= 3.0);
        assert!(run.figure("/seconds/send") < 3.0 && run.figure("/latency_ms/scheduled/max") < 3000.0);
    });
}

#[test]
fn at_a_slow_rate_each_row_leaves_when_it_is_due() {
    let server = Server::start();
    let folder = Folder::new();
    folder.write("schema.json", r#"{"columns": [{"name": "event_time", "type": "timestamp"}]}"#);
    let run = folder.feed(&server, "--schema-file schema.json --eps 0.5 --duration 5s").run().exits(0);
    let times: Vec<i64> = server.rows().iter().map(|row| row["event_time"].as_i64().unwrap()).collect();
    assert_eq!((run.rows("acked"), times.len()), (3, 3));
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] > 1_000_000), "{times:?}");
}

#[test]
fn a_rate_that_is_not_a_positive_number_is_status_2() {
    for rate in ["0", "-1", "NaN"] {
        Folder::new().feeder("--local --eps").arg(rate).run().exits(2).says("--eps");
    }
}

#[test]
fn the_actual_rate_is_what_the_server_acked_and_not_what_was_offered() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--capacity 200");
        let flags = format!("--transport {transport} --count 400 --eps 1000 --batch-size 10");
        let run = Folder::new().feed(&server, &flags).run().exits(0);
        assert!(run.figure("/eps/actual") < 300.0, "{}", run.output());
        assert!(run.report()["bottleneck"].is_string(), "{}", run.output());
    });
}
