//! The metrics of checks, `--fail-fast` and the rolling baseline.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Folder, Outcome, SHOP, Server, each, faults};

/// Enough for checks to have data, and free of any demand on speed.
const SHORT: &str = "--count 50 --eps 500";

fn server(ack_ms: u64, flags: &str) -> Server {
    Server::with(|options| {
        (options.ack_delay, options.faults) = (Duration::from_millis(ack_ms), faults(flags))
    })
}

/// `pass`, `fail` or `skip` for each check of a report.
fn results(report: &Value) -> Vec<&'static str> {
    let result = |check: &Value| match (check["passed"] == true, check["skipped"] == true) {
        (true, false) => "pass",
        (false, false) => "fail",
        (false, true) => "skip",
        (true, true) => panic!("{check} passed unchecked"),
    };
    report["checks"].as_array().unwrap().iter().map(result).collect()
}

fn checks(list: &str) -> String {
    list.split(' ').map(|check| format!(" --check {check}")).collect()
}

#[test]
fn each_metric_tells_a_healthy_a_slow_a_stalled_and_an_absent_server_apart() {
    let cases = [
        (
            20,
            "",
            "p1>=20ms mean>=20ms p99.9<1m errors=0 reconnects=0 resent=0 invalid=0",
            "ack.mean<20ms errors>0",
        ),
        (700, "", "p1>=700ms mean>=700ms errors=0 resent<1%", "p90<700ms ack.mean<700ms"),
        // The rows of the first second wait for two seconds or more.
        (20, "--stall 0s..3s", "p90>1500ms mean>500ms lost=0", "p90<1500ms p99.9<2s mean<500ms"),
        (20, "--away 1s..2s", "errors>0 reconnects>0 lost=0", "errors=0 reconnects=0 p99.9<500ms"),
        (20, "--lose-ack-every 100", "resent>0 lost=0", "resent=0 resent<0.1%"),
    ];
    each(cases, |(ack_ms, fault, holding, broken)| {
        let flags = format!("--eps 100 --count 400 {} {}", checks(holding), checks(broken));
        let run = Folder::new().feed(&server(ack_ms, fault), &flags).run().exits(3);
        let expected = holding.split(' ').map(|_| "pass").chain(broken.split(' ').map(|_| "fail"));
        assert_eq!(results(&run.report()), Vec::from_iter(expected), "{}", run.output());
    });
}

#[test]
fn a_check_on_invalid_rows_replaces_the_demand_that_there_are_none() {
    let server = Server::with_columns("id BIGINT");
    each([("errors=1", 1), ("invalid<=25%", 0), ("invalid<25%", 3)], |(check, status)| {
        let rows = "{\"id\":1}\n{\"id\":\"x\"}\n{\"id\":3}\n{\"id\":4}\n";
        let flags = format!("--input-file rows.jsonl --eps 100 --check {check}");
        Folder::new().write("rows.jsonl", rows).feed(&server, &flags).run().exits(status);
    });
}

#[test]
fn fail_fast_stops_once_a_check_cannot_pass_and_names_it() {
    // Left alone, each of these runs would outlast the test's patience.
    let cases = [
        (700, "", "p99.9<500ms", "rows of the run's 60,000 had no ack within 500 ms", 3),
        (700, "", "ack.mean<1ms", "the mean will be at least", 3),
        (20, "--stall 1s..6s", "max<2s", "had no ack within 2 s", 3),
        (20, "--away 1s..3s", "errors=0", "already", 3),
        // No ack ever comes, so the rows in flight are lost, and that comes first.
        (20, "--silence-after 0", "ack.p99.9<500ms", "had no ack within 500 ms", 1),
        // Here most of the slow rows are due and cannot be sent.
        (700, "--away 1s..10m", "p99<2s", "had no ack within 2 s", 1),
    ];
    each(cases, |(ack_ms, fault, check, reason, status)| {
        let drain = if status == 1 { "--drain-timeout 200ms" } else { "" };
        let flags = format!(
            "--eps 100 --duration 10m --fail-fast --check {check} --check eps>1 {drain} --report r.xml"
        );
        let run = Folder::new().feed(&server(ack_ms, fault), &flags).run().exits(status);
        let run = run.says(&format!("since {check} could no longer pass")).says(reason).says("Failed: ");
        let report = run.report();
        assert_eq!((results(&report), &report["stopped_by"]["check"]), (vec!["fail", "skip"], &json!(check)));
        assert!(run.folder.read("r.xml").contains("<skipped "));
        run.folder.feeder("report report.json").run().exits(status).says(reason);
    });
}

#[test]
fn fail_fast_has_one_failure_for_each_check_that_failed_and_hides_no_loss() {
    let flags = "--eps 100 --duration 10m --fail-fast --check ack.max<500ms --check lost=0 --report r.xml";
    for (fault, drain, lost) in [("", "", "skip"), ("--silence-after 0", "--drain-timeout 200ms", "fail")] {
        let run = Folder::new().feed(&server(700, fault), flags).flags(drain).run().exits(3);
        assert_eq!(results(&run.report()), ["fail", lost]);
        assert_eq!(run.folder.read("r.xml").matches("<failure").count(), if lost == "fail" { 2 } else { 1 });
        run.folder.feeder("report report.json --check reconnects<100").run().says("Failed: ");
    }
}

#[test]
fn a_report_of_the_first_release_passes_no_check_on_what_it_did_not_count() {
    let folder = Folder::new();
    folder.write("old.json", include_str!("fixtures/report-format-1.json"));
    folder.feeder("report old.json --check lost=0").run().exits(0);
    folder.feeder("report old.json --check resent=0").run().exits(3).says("no data");
}

#[test]
fn fail_fast_lets_a_run_go_on_while_it_can_still_pass() {
    // At first every row is slow and the rate is nil. By the end, about 50 of 490 rows were slow.
    let flags = format!("--stage 9s:10 --stage 4s:100 --fail-fast {}", checks("p50<2s eps>1 lost<1%"));
    let run = Folder::new().feed(&server(20, "--stall 0s..7s"), &flags).run().exits(0);
    assert_eq!(run.says("p50<2s failing").says("lost<1% passing").rows("acked"), 490);
}

#[test]
fn a_table_s_own_check_stops_a_scenario_and_each_transport_of_a_comparison_is_stopped_alone() {
    let folder = Folder::new();
    folder.write("shop.yaml", SHOP.replace("eps: 100", "eps: 100\n    checks: ['max<1ms']"));
    let flags = "--local --duration 10m --fail-fast --report report.json";
    let run = folder.feeder(flags).flags("--config shop.yaml --check errors=0").run().exits(3);
    let report = run.says("since orders: max<1ms could no longer pass").report();
    assert_eq!((results(&report), results(&report["tables"][1])), (vec!["skip"], vec!["fail"]));

    let run = folder.feeder("compare --transports rest,arrow --check max<1ms").flags(flags).run().exits(3);
    assert_eq!([0, 1].map(|index| results(&run.report()["runs"][index])), [["fail"]; 2]);
}

#[test]
fn a_rolling_baseline_starts_by_itself_and_moves_only_on_a_pass() {
    const ROLLING: &str = "--baseline new/base.json --save-baseline new/base.json --allow-missing-baseline";
    let folder = Folder::new();
    let night = |server: &Server, flags: &str| -> Outcome {
        folder.feed(server, &format!("{SHORT} {ROLLING} {flags} --report out/deep/r.md")).run()
    };
    let (healthy, relative) = (Server::start(), checks("p90<+900000% errors<+20%"));

    night(&healthy, "--check max<1ms").exits(3).says("is not saved");
    // A run may pass and yet be one that the next night would refuse.
    night(&server(20, "--silence-after 9"), "--check lost<=100% --drain-timeout 200ms").exits(0).says("lost");
    assert!(!folder.path("new/base.json").exists());

    let first = night(&healthy, &relative).exits(0).says("not checked").says("Completed: ");
    assert_eq!(results(&first.report()), ["skip", "skip"]);
    assert!(!folder.read("out/deep/r.md").contains("pass"));
    assert_eq!(folder.read("new/base.json"), folder.read("report.json"));

    let second = night(&healthy, &relative).exits(0).says("Passed: ");
    assert_eq!(results(&second.report()), ["pass", "pass"]);
    let kept = folder.read("new/base.json");
    assert_eq!(kept, folder.read("report.json"));
    let mistyped = ROLLING.replacen("base.json", "bass.json", 1);
    let run = folder.feed(&healthy, &format!("{SHORT} {mistyped} --check max<1ms")).run();
    run.says("did you mean --baseline new/base.json?");

    night(&server(20, "--lose-ack-every 10"), "--check resent<+20%").exits(3).says("against 0 rows");
    assert_eq!(folder.read("new/base.json"), kept);
    folder.write("new/base.json", "{");
    night(&healthy, &relative).exits(2).says("it is not JSON");
}

#[test]
fn the_total_of_shards_is_checked_and_saved_as_a_baseline() {
    let (folder, server) = (Folder::new(), server(20, "--lose-ack-every 10"));
    let resent = [0, 1].map(|shard| {
        let flags = format!("{SHORT} --seed 1 --shard {shard}/2 --report {shard}.json");
        folder.feed(&server, &flags).run().exits(0).rows("resent")
    });
    let merge = format!(
        "report 0.json 1.json --report report.json --baseline b.json --save-baseline b.json \
         --allow-missing-baseline {}",
        checks(&format!("resent={} mean<=+0% p75<=+0%", resent[0] + resent[1]))
    );
    assert_eq!(results(&folder.feeder(&merge).run().exits(0).report()), ["pass", "skip", "skip"]);
    assert_eq!(results(&folder.feeder(&merge).run().exits(0).report()), ["pass"; 3]);
}

#[test]
fn a_gate_that_cannot_work_is_refused_before_any_load() {
    let server = Server::start();
    for (flags, message) in [
        ("--fail-fast", "needs checks"),
        ("--baseline b.json", "add --allow-missing-baseline"),
        ("--save-baseline b.md", "must end in .json"),
        ("--save-baseline rows.json/b.json", "cannot create its folder"),
        ("--save-baseline new/b.json --report new/b.json", "also writes that file"),
        ("--save-baseline rows.json --input-file rows.json", "also reads that file"),
        ("--report new/../rows.json --input-file rows.json", "also reads that file"),
        ("compare --save-baseline b.json", "does not go with compare"),
    ] {
        let folder = Folder::new();
        folder.write("rows.json", "{}").feed(&server, flags).flags(SHORT).run().exits(2).says(message);
        assert_eq!(folder.read("rows.json"), "{}");
    }
    assert!(server.rows().is_empty());
}
