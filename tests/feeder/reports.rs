//! Checks, baselines, report files and the `report` command.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Folder, Server, each};

/// Written by the first release. Never record it again: users keep such files as baselines.
const FORMAT_1: &str = include_str!("fixtures/report-format-1.json");
/// Enough for checks to have data, and free of any demand on speed.
const SHORT: &str = "--count 50 --eps 500";

fn with_stored_report() -> Folder {
    let folder = Folder::new();
    folder.write("old.json", FORMAT_1);
    folder
}

#[test]
fn a_failed_check_is_status_3_and_every_format_shows_it() {
    let flags =
        format!("{SHORT} --check p99<1h --check ack.p50<1ms --report r.xml --report r.md --report R.HTML");
    let run = Folder::new().feed(&Server::start(), &flags).run().exits(3).says("FAIL    ack.p50<1ms");
    let checks = &run.report()["checks"];
    assert_eq!((&checks[0]["passed"], &checks[1]["passed"]), (&json!(true), &json!(false)));
    assert_eq!(checks[0]["value"], run.figure("/latency_ms/scheduled/p99"));
    assert_eq!(checks[1]["value"], run.figure("/latency_ms/ack/p50"));
    assert_eq!(run.folder.read("r.xml").matches("<failure ").count(), 1);
    assert!(run.folder.read("r.md").contains("| FAIL | ack.p50&lt;1ms |"));
    let page = run.folder.read("R.HTML");
    assert!(page.contains("ack.p50&lt;1ms") && page.contains("<polyline"));
    assert!(["<script", "src=", "href=", "url("].iter().all(|fetch| !page.contains(fetch)));
}

#[test]
fn a_latency_check_fails_when_no_row_is_acked() {
    let server = Server::with_faults("--silence-after 0");
    let flags = format!("{SHORT} --drain-timeout 200ms --check p99<1s --check lost<=100%");
    let run = Folder::new().feed(&server, &flags).run().exits(3).says("no data");
    assert_eq!(run.report()["checks"][0]["value"], Value::Null);
    assert_eq!(run.report()["latency_ms"]["ack"], Value::Null);
}

#[test]
fn a_mistyped_command_never_removes_a_file_that_it_would_have_read() {
    let folder = Folder::new();
    for input in ["report run.json", "--baseline=run.json"] {
        folder.write("run.json", "kept").feeder(input).flags("--chek --report run.json").run().exits(2);
        assert_eq!(folder.read("run.json"), "kept");
    }
}

#[test]
fn a_run_that_does_not_start_leaves_no_older_report_and_sends_nothing() {
    let server = Server::start();
    for (flags, message) in [
        ("--count 5 --check mised<1", "did you mean `missed`?"),
        ("--count 5 --check p99<500", "500ms or 500s"),
        ("--check p99<1s", "--duration"),
        ("--count 5 --check p99<+5%", "--baseline"),
        ("--count 5 --baseline old.json", "the baseline is a run with another"),
        ("--count 5 --report old.json/r.json", "cannot create its folder"),
        ("--count 5 --report r.pdf", ".json, .xml"),
        ("--count 5 --schema-file absent.json", "absent.json"),
        ("--count 5 --eps fast", "--eps"),
    ] {
        let folder = with_stored_report();
        folder.write("report.json", FORMAT_1).feed(&server, flags).run().exits(2).says(message);
        let left = std::fs::read_to_string(folder.path("report.json")).unwrap_or_default();
        assert!(!left.contains("\"completed\""), "{flags}");
    }
    assert!(server.rows().is_empty());
}

#[test]
fn a_failure_before_the_first_row_is_in_every_report_of_every_command() {
    let server = Server::with_faults("--no-secrets");
    for (command, bound, outcome) in [
        ("", "--count 5", "/outcome"),
        ("compare", "--count 5", "/runs/0/outcome"),
        ("find-max", "", "/conclusion"),
    ] {
        let provisioning = format!("--profile admin --create-sp --sp-display-name for-{command}");
        for (trouble, cause) in [(&*provisioning, "secret"), ("--client-secret mistyped", "HTTP 401")] {
            let flags = format!(
                "{command} {bound} {trouble} --check p99<1h --report r.xml --report r.md --report r.html"
            );
            let run = Folder::new().write_admin_profile(&server).feed(&server, &flags).run().exits(1);
            let outcome = run.report().pointer(outcome).unwrap().to_string();
            assert!(outcome == "\"failed\"" || outcome.contains("could not start"), "{flags}: {outcome}");
            assert!(run.folder.read("r.xml").contains("<failure "), "{flags}");
            assert!(
                ["r.xml", "r.md", "r.html"].iter().all(|name| run.folder.read(name).contains(cause)),
                "{flags}"
            );
        }
    }
}

#[test]
fn a_bad_report_path_does_not_make_what_can_be_discovered_missing() {
    let (server, folder) = (Server::start(), Folder::new());
    let flags =
        format!("--profile admin --endpoint {} --table-name a.b.c --create-sp --report r.pdf", server.url());
    let run = folder.write_admin_profile(&server).feeder(&flags).run().exits(2).says("r.pdf");
    assert!(!run.stderr.contains("missing"), "{}", run.stderr);
}

#[test]
fn a_report_never_replaces_a_file_that_is_read() {
    let folder = with_stored_report();
    for flags in
        ["--local --count 5 --baseline old.json --report ./old.json", "report old.json --report old.json"]
    {
        folder.feeder(flags).run().exits(2).says("also reads that file");
        assert_eq!(folder.read("old.json"), FORMAT_1);
    }
}

#[test]
fn a_dash_puts_json_alone_on_stdout() {
    let run = Folder::new().feeder("--local --count 5 --eps 100 --report -").run().exits(0);
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((&report["emulator"], &report["rows"]["acked"]), (&json!(true), &json!(5)));
    assert!(run.stderr.contains("(emulated)"), "{}", run.stderr);
}

#[test]
fn a_run_is_held_against_a_baseline_of_its_own_kind() {
    let (folder, server) = (Folder::new(), Server::start());
    let mut earlier = folder.feed(&server, SHORT).run().exits(0).report();
    let again = format!("{SHORT} --baseline base.json --check p99<+20%");
    for (p99, status) in [(3_600_000.0, 0), (1.0, 3)] {
        earlier["latency_ms"]["scheduled"]["p99"] = json!(p99);
        let run = folder.write("base.json", earlier.to_string()).feed(&server, &again).run().exits(status);
        assert_eq!(run.figure("/checks/0/limit"), p99 * 1.2);
    }
    let other_kind = "--count 50 --eps 400 --transport rest --baseline base.json";
    folder
        .feed(&server, other_kind)
        .run()
        .exits(2)
        .says("transport (grpc-json, not rest) and rate (500 rows/s");
    earlier["outcome"] = json!("interrupted");
    folder
        .write("base.json", earlier.to_string())
        .feed(&server, &again)
        .run()
        .exits(2)
        .says("did not complete");
}

#[test]
fn three_shards_deliver_the_rows_of_the_whole_run_and_merge_into_its_counts() {
    let flags = "--count 1000 --eps 2000 --seed 11 --clock 2026-01-01T00:00:00Z --check lost=0";
    let (whole, shared, folder) = (Server::start(), Server::start(), Folder::new());
    let unsharded = Folder::new().feed(&whole, flags).run().exits(0).report();
    each(0..3, |index| {
        let shard = Folder::new().feed(&shared, &format!("{flags} --shard {index}/3")).run().exits(0);
        folder.write(&format!("{index}.json"), shard.folder.read("report.json"));
    });
    assert_eq!((shared.rows().len(), shared.distinct_rows()), (1000, whole.distinct_rows()));

    let merged = folder.feeder("report 2.json 0.json 1.json --report report.json").run().exits(0).report();
    for field in ["/rows", "/latency_ms/ack/count", "/checks"] {
        assert_eq!(merged.pointer(field).unwrap(), unsharded.pointer(field).unwrap(), "{field}");
    }
    let bytes = |index: usize| {
        serde_json::from_str::<Value>(&folder.read(&format!("{index}.json"))).unwrap()["bytes"].as_u64()
    };
    assert_eq!(merged["bytes"].as_u64(), (0..3).map(bytes).sum());
    folder.write("joined.json", ["0.json", "1.json", "2.json"].map(|name| folder.read(name)).concat());
    folder.feeder("report joined.json --check max<1ms").run().exits(3).says("1,000 acked");
    folder.feeder("report 0.json 2.json --report report.json").run().exits(2).says("shard 1/3");
    assert!(!folder.path("report.json").exists());
}

#[test]
fn a_refusal_stays_text_in_every_report_and_on_the_terminal() {
    let text = "<script>alert(\"x\")</script>`\u{1b}[2J";
    let server = Server::with_faults(&format!("--reject-after 0 --reject-text {text}"));
    let run = Folder::new()
        .feed(&server, &format!("{SHORT} --report r.xml --report r.md --report r.html"))
        .run()
        .exits(1);
    assert!(run.output().contains("<script>") && !run.output().contains('\u{1b}'), "{}", run.output());
    for report in ["r.xml", "r.md", "r.html"].map(|name| run.folder.read(name)) {
        assert!(
            report.contains("&lt;script&gt;") && !report.contains("<script") && !report.contains('\u{1b}')
        );
    }
}

#[test]
fn a_stored_format_1_report_still_opens_and_no_field_of_it_has_gone() {
    let folder = with_stored_report();
    let mut stored: Value = serde_json::from_str(FORMAT_1).unwrap();
    stored["rows"]["resent"] = json!(0);
    let run =
        folder.feeder("report old.json --check p99<1s --report report.json --report r.html").run().exits(0);
    assert_eq!(run.report()["checks"][0]["value"], stored["latency_ms"]["scheduled"]["p99"]);
    let fields = |report: &Value| report.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
    assert!(fields(&run.report()).is_superset(&fields(&stored)));
    for field in ["rows", "eps", "seconds", "latency_ms", "seed", "transport", "outcome"] {
        assert_eq!(run.report()[field], stored[field]);
    }
}

#[test]
fn a_file_that_is_no_sound_report_is_refused_with_the_cause() {
    let folder = Folder::new();
    let changed = |pointer: &str, value: Value| {
        let mut report: Value = serde_json::from_str(FORMAT_1).unwrap();
        *report.pointer_mut(pointer).unwrap() = value;
        report.to_string()
    };
    for (content, cause) in [
        (String::new(), "it is empty"),
        ("<html>".to_owned(), "it is not JSON"),
        (FORMAT_1[..FORMAT_1.len() / 2].to_owned(), "it is not JSON"),
        (r#"{"columns": []}"#.to_owned(), "not a report"),
        (changed("/format", json!(2)), "it has format 2"),
        (changed("/rows/acked", json!(1)), "do not add up"),
        (changed("/measured/ack", json!("AAAA")), "histogram is damaged"),
    ] {
        folder
            .write("bad.json", content)
            .feeder("report bad.json")
            .run()
            .exits(2)
            .says("bad.json")
            .says(cause);
    }
}
