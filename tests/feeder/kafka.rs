//! What is particular to Kafka. The tests of every transport cover the rest.

use std::time::Duration;

use crate::support::{Folder, Server, faults};

#[test]
fn requests_are_few_and_large_only_where_the_server_takes_one_at_a_time() {
    let requests = |flags| {
        let server = Server::with(|options| {
            (options.ack_delay, options.faults) = (Duration::from_millis(200), faults(flags));
        });
        let run = Folder::new().feed(&server, "--transport kafka --eps 2000 --count 6000").run().exits(0);
        assert_eq!((run.rows("acked"), server.counters().rows), (6000, 6000));
        server.counters().requests
    };
    // Three seconds hold 15 requests of a serial server.
    let (serial, overlapping) = (requests("--kafka-serial"), requests(""));
    assert!(serial < 40 && overlapping > 2 * serial, "{serial} and {overlapping} requests");
}

#[test]
fn a_request_to_pause_is_heeded_and_named_and_no_row_is_sent_twice() {
    let server = Server::with_faults("--kafka-quota 1000");
    let run = Folder::new().feed(&server, "--transport kafka --eps 2000 --duration 3s").run().exits(0);
    let run = run.says("50,000 rows a second for the whole workspace");
    assert!(["throttling", "machine"].iter().any(|it| run.report()["bottleneck"] == *it), "{}", run.output());
    assert_eq!((run.rows("resent"), server.counters().rows), (0, run.rows("acked")));
    assert!(run.figure("/latency_ms/scheduled/max") > 400.0, "{}", run.output());
}

#[test]
fn a_pause_is_named_when_its_replies_arrive_together() {
    let server = Server::with_faults("--kafka-quota 500 --stall 0s..1s");
    let flags = "--transport kafka --eps 2000 --duration 2s";
    let run = Folder::new().feed(&server, flags).run();
    assert!(["throttling", "machine"].iter().any(|it| run.report()["bottleneck"] == *it), "{}", run.output());
}

#[test]
fn a_long_pause_is_not_taken_for_a_dead_connection() {
    // The first request is one batch, which is worth 9 s of this quota.
    let server = Server::with_faults("--kafka-quota 10");
    let flags = "--transport kafka --eps 200 --batch-size 90 --count 180";
    let run = Folder::new().feed(&server, flags).run().exits(0);
    assert_eq!((run.figure("/reconnects"), run.rows("resent"), server.counters().streams), (0.0, 0, 1));
}

#[test]
fn a_session_is_left_before_it_expires_so_nothing_is_resent() {
    let server = Server::with_faults("--rotate-every 1500ms");
    let run = Folder::new().feed(&server, "--transport kafka --eps 200 --count 500").run().exits(0);
    assert!(run.figure("/reconnects") >= 1.0);
    assert_eq!(server.counters().rows, 500);
}

#[test]
fn a_rate_over_the_workspaces_quota_gets_a_warning() {
    let warns = |flags| {
        let server = Server::start();
        let run = Folder::new().feed(&server, "--count 4").flags(flags).run().exits(0);
        run.stderr.contains("default quota is 50,000 rows/s")
    };
    assert!(warns("--transport kafka --eps 60k --shard 0/2 --seed 1"));
    assert!(!warns("--transport kafka --eps 40k") && !warns("--transport mqtt --eps 60k"));
}
