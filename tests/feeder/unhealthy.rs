//! The figures stay true when the service, the link or this machine misbehaves.
//!
//! A slow machine lowers any rate, so the bounds from below are loose here. The simulation holds them tight.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Folder, Server, TELEMETRY_TRANSPORTS, TRANSPORTS, columns, each, faults};

/// It only counts rows, which keeps it light beside other tests.
fn counting_server(flags: &str) -> Server {
    Server::with(|options| (options.faults, options.record, options.discard) = (faults(flags), None, true))
}

fn causes(report: &Value) -> Vec<&str> {
    report["errors"].as_array().unwrap().iter().map(|error| error["cause"].as_str().unwrap()).collect()
}

#[test]
fn at_max_the_rate_after_a_warm_up_is_the_servers_capacity() {
    each(TRANSPORTS, |transport| {
        let flags = format!("--transport {transport} --eps max --duration 9s --warmup 4s --batch-size 20");
        let run = Folder::new().feed(&counting_server("--capacity 1000"), &flags).run().exits(0);
        assert!((900.0..1100.0).contains(&run.figure("/eps/actual")), "{}", run.output());
        assert_eq!(run.report()["bottleneck"], "slow_acks");
    });
}

#[test]
fn the_rate_gate_fails_when_the_server_was_down_throughout() {
    each(["--stall 0s..4s", "--away 0s..4s", "--throttle 0s..4s"], |fault| {
        let run =
            Folder::new().feed(&counting_server(fault), "--eps 200 --duration 2s --check eps>=99%").run();
        let run = run.exits(3);
        assert!(run.figure("/eps/actual") < 20.0 && run.rows("acked") == 400, "{}", run.output());
    });
}

#[test]
fn a_stage_inside_an_outage_has_no_rate() {
    let flags = "--stage 1s:100 --stage 1s:100 --stage 3s:100";
    let run = Folder::new().feed(&counting_server("--stall 0s..3s"), flags).run().exits(0);
    assert_eq!(run.figure("/stages/1/eps/actual"), 0.0);
}

#[test]
fn whole_rows_at_a_fractional_rate_are_all_of_the_target() {
    let run = Folder::new().feed(&Server::start(), "--eps 0.5 --duration 5s").run().exits(0);
    assert_eq!(run.says("100% of the target").figure("/eps/actual"), 0.5);
}

#[test]
fn shards_that_ran_one_after_another_do_not_add_up_to_their_target() {
    let (server, folder) = (Server::start(), Folder::new());
    for index in 0..3 {
        let flags = format!("--eps 300 --duration 1s --seed 1 --shard {index}/3 --report {index}.json");
        folder.feeder(&flags).to(&server).run().exits(0);
    }
    let run = folder.feeder("report 0.json 1.json 2.json --check eps>=99% --report report.json").run();
    let run = run.exits(3).says("--start-at");
    assert!(run.figure("/eps/actual") <= 101.0 && run.figure("/eps/target") == 300.0, "{}", run.output());
}

#[test]
fn a_run_that_ends_by_its_count_is_no_faster_than_its_link() {
    let flags = "--transport rest --eps 100k --count 6000 --batch-size 500";
    let run = Folder::new().feed(&counting_server("--bandwidth 500kB/s"), flags).run().exits(0);
    assert!(run.figure("/eps/actual") * run.figure("/bytes") / 6000.0 < 550e3, "{}", run.output());
}

#[test]
fn a_narrow_link_loses_and_repeats_nothing_and_is_named() {
    each(TRANSPORTS, |transport| {
        let server = counting_server("--bandwidth 250kB/s");
        let run =
            Folder::new().feed(&server, &format!("--transport {transport} --eps max --duration 6s")).run();
        let run = run.exits(0);
        assert_eq!((run.rows("resent"), run.rows("acked")), (0, server.counters().rows));
        assert!(run.figure("/bytes") < 250e3 * 14.0, "{}", run.output());
        if cfg!(target_os = "linux") {
            assert!(
                run.report()["bottleneck"] == "network" && !run.stdout.contains("raise"),
                "{}",
                run.output()
            );
        }
    });
}

#[test]
fn a_connection_that_goes_silent_is_replaced() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--black-hole 500ms");
        let flags = format!("--transport {transport} --eps 50 --count 500 --clock 2026-01-01T00:00:00Z");
        let run = Folder::new().feed(&server, &flags).run().exits(0);
        server.assert_holds(500);
        assert!(run.rows("resent") > 0 && run.figure("/reconnects") == 1.0, "{}", run.output());
    });
}

#[test]
fn a_server_that_is_merely_slow_shows_its_latency_and_gets_each_row_once() {
    each(TRANSPORTS, |transport| {
        let server = Server::with(|options| options.ack_delay = Duration::from_secs(9));
        let run = Folder::new()
            .feed(&server, &format!("--transport {transport} --eps 5 --count 35"))
            .run()
            .exits(0);
        assert!(run.figure("/latency_ms/ack/min") >= 8990.0);
        assert_eq!((server.counters().rows, run.rows("resent"), run.figure("/reconnects")), (35, 0, 0.0));
    });
}

#[test]
fn an_outage_is_one_reconnect_and_one_cause_on_every_transport() {
    each(TRANSPORTS, |transport| {
        let server = counting_server("--away 500ms..2500ms");
        let run =
            Folder::new().feed(&server, &format!("--transport {transport} --eps 300 --count 1200")).run();
        let (run, lost) = (run.exits(0), ["the connection to the service was lost"]);
        assert_eq!(
            (run.figure("/reconnects"), causes(&run.report())),
            (1.0, lost.into()),
            "{}",
            run.output()
        );
        assert!(run.report()["errors"][0]["fix"].is_string());
    });
}

#[test]
fn rows_whose_ack_was_lost_count_as_resent() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--lose-ack-every 200");
        let run =
            Folder::new().feed(&server, &format!("--transport {transport} --eps 500 --count 700")).run();
        let run = run.exits(0).says(" resent");
        assert!((1..=run.rows("resent")).contains(&(server.counters().rows - 700)), "{}", run.output());
    });
}

#[test]
fn a_refusal_that_is_only_in_a_header_is_no_ack_and_is_shown() {
    each(TRANSPORTS, |transport| {
        let server = Server::with_faults("--silent-refusal");
        let run = Folder::new().feed(&server, &format!("--transport {transport} --eps 100 --count 20")).run();
        assert_eq!(run.exits(1).says("Invalid token audience").says("--workspace-id").rows("acked"), 0);
    });
}

#[test]
fn otlp_waits_for_as_long_as_the_server_asks() {
    // The server asks for a second each time, where the feeder's own waits would make five tries.
    each(TELEMETRY_TRANSPORTS, |transport| {
        let server = Server::with_faults("--throttle 0s..1900ms");
        Folder::new().feed(&server, &format!("--transport {transport} --count 1")).run().exits(0);
        assert!((1..=2).contains(&server.counters().throttled), "{:?}", server.counters());
    });
}

#[test]
fn no_ack_is_timed_early_however_busy_the_feeder_is() {
    let struct_columns: Vec<_> =
        (0..300).map(|index| format!("c{index} STRUCT<a: INT, b: STRING>")).collect();
    let server = Server::with(|options| {
        options.tables[0].1 = columns(&struct_columns.join(", "));
        (options.record, options.discard) = (None, true);
    });
    let run = Folder::new().feed(&server, "--eps 400 --count 600 --streams 4").run().exits(0);
    assert!(run.figure("/latency_ms/ack/min") >= 20.0, "{}", run.output());
}

#[cfg(unix)]
#[test]
fn a_frozen_feeder_names_this_machine_and_keeps_the_acks_that_came_meanwhile() {
    use nix::sys::signal::Signal::{SIGCONT, SIGSTOP};

    each(["grpc-json", "arrow", "rest"], |transport| {
        let server = Server::with(|options| options.ack_delay = Duration::from_millis(500));
        let flags = format!("--transport {transport} --eps 50 --duration 4s --drain-timeout 3s");
        let mut running = Folder::new().feed(&server, &flags).spawn();
        running.wait_until("rows arrive", |_| server.counters().rows > 5);
        running.signal(SIGSTOP);
        std::thread::sleep(Duration::from_secs(9));
        running.signal(SIGCONT);
        let run = running.finish().exits(3).says("did not run the feeder");
        assert_eq!((run.rows("acked"), &run.report()["bottleneck"]), (run.rows("sent"), &json!("machine")));
        assert!(run.report()["latency_ms"]["ack"]["max"].as_f64() < Some(8000.0), "{}", run.output());
    });
}

#[test]
fn a_gated_run_does_not_pass_if_its_input_ends_early() {
    let (server, folder) = (Server::with_columns("id INT"), Folder::new());
    folder.write("rows.jsonl", "{\"id\": 1}\n".repeat(20));
    let replay = |flags| folder.feed(&server, "--input-file rows.jsonl --eps 100").flags(flags).run();
    replay("--duration 1m --check lost=0").exits(3).says("the input ended before");
    replay("--duration 200ms --check lost=0").exits(0);
    replay("--duration 1m").exits(0);
}

#[test]
fn a_baseline_that_is_unsound_or_was_sent_otherwise_is_refused() {
    let (server, folder, short) = (Server::start(), Folder::new(), "--count 20 --eps 500");
    let record = |server: &Server, flags| {
        folder.feeder(short).flags(flags).flags("--report base.json").to(server).run()
    };
    let refuses = |flags, words| {
        folder.feed(&server, short).flags(flags).flags("--baseline base.json").run().exits(2).says(words)
    };
    record(&server, "").exits(0);
    refuses("--batch-size 5", "batch size (auto, not 5)");
    refuses("--concurrency 2", "concurrency (the default, not 2)");
    refuses("--streams 2", "stream count (1, not 2)");
    record(&server, "--check p50<1ms").exits(3);
    refuses("", "a run that failed");
    record(&Server::with_faults("--silence-after 0"), "--drain-timeout 1ms --check lost<=100%").exits(0);
    refuses("", "lost 20 rows");
}

#[test]
fn invalid_rows_do_not_hide_the_servers_errors() {
    let server = Server::with(|options| {
        (options.tables[0].1, options.faults) = (columns("id INT"), faults("--throttle 0s..500ms"));
    });
    let rows = "{\"id\": \"x\"}\n".repeat(80) + "{\"id\": 1}\n";
    let run = Folder::new().write("rows.jsonl", rows).feed(&server, "--input-file rows.jsonl").run().exits(1);
    assert_eq!(run.says("Rate limit exceeded").says("further invalid rows").rows("invalid"), 80);
}

#[test]
fn a_replay_misses_no_more_rows_than_it_has() {
    let server = Server::with(|options| {
        (options.tables[0].1, options.faults) = (columns("id INT"), faults("--reject-after 0"));
    });
    let folder = Folder::new();
    folder.write("rows.jsonl", "{\"id\": 1}\n".repeat(300));
    let run = folder.feed(&server, "--input-file rows.jsonl --eps 100 --duration 10h").run().exits(1);
    assert_eq!(run.rows("sent") + run.rows("missed"), 300);
}

#[test]
fn a_stdin_that_goes_silent_does_not_outlast_the_duration() {
    use std::io::Write;

    each(["100", "max"], |rate| {
        let server = Server::with_columns("id INT");
        let mut feeder = Folder::new().feed(&server, &format!("--input-file - --eps {rate} --duration 2s"));
        feeder.command.stdin(std::process::Stdio::piped());
        let mut running = feeder.spawn();
        let mut pipe = running.child.stdin.take().unwrap();
        pipe.write_all("{\"id\": 1}\n".repeat(5).as_bytes()).unwrap();
        assert_eq!(running.finish().rows("acked"), 5);
    });
}

#[test]
fn ten_thousand_stages_make_a_report() {
    let config = format!("stages:\n{}", "  - 1ms:1000\n".repeat(10_000));
    let run = Folder::new().write("many.yaml", config).feed(&counting_server(""), "--config many.yaml").run();
    assert_eq!(run.report()["stages"].as_array().unwrap().len(), 10_000);
    assert_eq!(run.rows("acked") + run.rows("missed"), 10_000);
}
