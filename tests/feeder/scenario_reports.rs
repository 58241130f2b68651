//! What a run of several tables says and reports: the total, and each table.

use serde_json::{Value, json};

use crate::support::{Folder, Outcome, Server, columns};

/// `shipments` has no row within the run, and `orders` ends halfway through it.
const SHOP: &str = "
namespace: main.default
seed: 7
duration: 2s
tables:
  customers:
    count: 50
    columns: [{name: id, type: long, sequence: {start: 1}}]
  orders:
    eps: 100
    duration: 1s
    transport: grpc-proto
    checks: ['eps>=50']
    columns:
      - {name: at, type: timestamp}
      - {name: customer, references: customers.id}
  clicks:
    eps: 40
    columns: [{name: at, type: timestamp}]
  shipments:
    for_each: orders
    after: 1h..2h
    columns: [{name: at, type: timestamp}]
";

fn run(folder: &Folder, yaml: &str, flags: &str) -> Outcome {
    folder.write("s.yaml", yaml).feeder("--local --config s.yaml --report report.json").flags(flags).run()
}

fn of_tables(report: &Value, pointer: &str) -> Value {
    let tables = report["tables"].as_array().unwrap().iter();
    tables.map(|table| table.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn one_report_holds_the_total_and_each_table_in_every_format() {
    let folder = Folder::new();
    let run =
        run(&folder, SHOP, "--verify --check lost=0 --report r.md --report r.xml --report r.html").exits(0);
    let report = run.report();
    assert_eq!(of_tables(&report, "/name"), json!(["customers", "orders", "clicks", "shipments"]));
    assert_eq!(of_tables(&report, "/rows/acked"), json!([0, 100, 80, 0]));
    assert_eq!(of_tables(&report, "/backfill/rows/acked"), json!([50, null, null, null]));
    assert_eq!(of_tables(&report, "/checks/0/check"), json!([null, "eps>=50", null, null]));
    assert_eq!(of_tables(&report, "/cpu_seconds"), json!([null, null, null, null]));
    assert_eq!((run.rows("acked"), run.figure("/backfill/rows/acked")), (180, 50.0));
    // Not the 140 that the tables' own rates add up to.
    assert_eq!(run.figure("/eps/target"), 90.0);
    assert_eq!((run.figure("/latency_ms/ack/count"), run.figure("/verify/found")), (180.0, 230.0));
    assert_eq!((&report["format"], report.get("incidents")), (&json!(1), None));
    for text in [run.stdout.clone(), folder.read("r.md"), folder.read("r.xml"), folder.read("r.html")] {
        for part in ["4 tables in main.default", "shipments: verify", "orders: eps", "grpc-proto"] {
            assert!(text.contains(part), "{part} is not in:\n{text}");
        }
    }
    assert_eq!(folder.feeder("report report.json").run().exits(0).stdout, run.stdout);
    run.says("50 rows, filled once")
        .says("about 100 rows/s, following orders")
        .says("The backfill comes first: about 50 rows");
}

#[test]
fn a_single_table_reports_only_the_backfill_and_the_incidents_that_it_has() {
    let plain = Folder::new().feeder("--local --count 1 --report report.json").run().exits(0).report();
    assert_eq!(["name", "tables", "backfill", "incidents"].map(|field| plain.get(field)), [None; 4]);

    let yaml = "
eps: 20
backfill: 1m
duration: 2s
incidents:
  rush: {at: 1s, for: 500ms, rate: 3}
  later: {at: 1h, for: 1m, rate: 2}
";
    let folder = Folder::new();
    let run = run(&folder, yaml, "--report r.html").exits(0).says("The backfill comes first: about 1,20");
    assert_eq!(run.report()["incidents"], json!([{"name": "rush", "from": 1.0, "until": 1.5}]));
    assert!(run.figure("/backfill/rows/acked") >= 1200.0 && run.report().get("tables").is_none());
    assert!(folder.read("r.html").contains(r#"<rect class="incident""#));
}

#[test]
fn an_incident_of_a_table_without_a_rate_is_reported_too() {
    let yaml = "
eps: max
count: 100
columns: [{name: n, type: int, min: 1, max: 1}]
incidents: {odd: {at: -1s, for: 1h, set: {n: {min: 2, max: 2}}}}
";
    run(&Folder::new(), yaml, "").exits(0).says("odd       1s before the live start  until the end");
}

#[test]
fn a_tables_failed_check_or_invalid_row_decides_the_status_and_is_named() {
    run(&Folder::new(), &SHOP.replace("eps>=50", "eps>=500"), "").exits(3).says("FAIL    orders: eps>=500");
    let null =
        "[{name: id, type: long, sequence: {start: 1}}, {name: x, required: true, expr: 1 / (id - 7)}]";
    let yaml = format!("{SHOP}  ratios: {{count: 10, columns: {null}}}");
    let run = run(&Folder::new(), &yaml, "").exits(1).says("ratios: every row is valid  1 row did not fit");
    assert!(run.report()["errors"][0]["cause"].as_str().unwrap().starts_with("ratios: "), "{}", run.output());
}

#[test]
fn an_error_that_tables_share_is_said_once_with_their_names() {
    let server = Server::with(|options| {
        options.faults = crate::support::faults("--cut-every 20");
        options.tables =
            ["a", "b"].map(|it| (format!("main.default.{it}").parse().unwrap(), columns("n INT"))).into();
    });
    let table = "{eps: 100, columns: [{name: n, type: int}]}";
    let folder = Folder::new();
    folder.write(
        "s.yaml",
        format!("namespace: main.default\nduration: 5s\ntables: {{a: {table}, b: {table}}}"),
    );
    let run = folder.feed(&server, "--config s.yaml").run();
    let warnings = Vec::from_iter(run.stderr.lines().filter(|line| line.starts_with("warning: ")));
    assert!(warnings.iter().any(|line| line.starts_with("warning: a, b: ")), "{}", run.stderr);
    assert_eq!(warnings.len(), std::collections::BTreeSet::from_iter(&warnings).len(), "{}", run.stderr);
    assert!(run.report()["errors"][0]["cause"].as_str().unwrap().starts_with("a, b: "));
}

#[test]
fn a_table_at_max_leaves_the_total_without_a_target() {
    let yaml = format!("{SHOP}  bulk: {{eps: max, count: 500, columns: [{{name: n, type: int}}]}}");
    let run = run(&Folder::new(), &yaml, "").exits(0).says("Each 100,000 rows/s is about");
    assert_eq!((&run.report()["eps"]["target"], run.figure("/tables/1/eps/target")), (&Value::Null, 100.0));
    assert_eq!(run.figure("/latency_ms/scheduled/count"), 680.0);
    self::run(&Folder::new(), &yaml, "--check eps>=99%").exits(2).says("needs a target rate");
}

#[test]
fn shards_merge_table_by_table_and_are_judged_again() {
    let folder = Folder::new();
    // Neither shard meets the table's check alone.
    let yaml = SHOP.replace("eps>=50", "eps>55");
    for shard in [0, 1] {
        let flags = format!("--shard {shard}/2 --clock 2026-01-01T00:00:00Z --report {shard}.json");
        run(&folder, &yaml, &flags).exits(3);
        // As if they had started together.
        let mut report: Value = serde_json::from_str(&folder.read(&format!("{shard}.json"))).unwrap();
        report["started_at"] = Value::Null;
        folder.write(&format!("{shard}.json"), report.to_string());
    }
    let merged = folder.feeder("report 0.json 1.json --report report.json").run().exits(0);
    assert_eq!(of_tables(&merged.report(), "/rows/acked"), json!([0, 100, 80, 0]));
    assert_eq!((merged.figure("/eps/target"), merged.figure("/tables/0/backfill/rows/acked")), (90.0, 50.0));

    folder.write(
        "other.json",
        folder.read("1.json").replace(r#""transport":"grpc-proto""#, r#""transport":"rest""#),
    );
    folder
        .feeder("report 0.json other.json")
        .run()
        .exits(2)
        .says("transport (rest, not grpc-proto) for orders");
}

#[test]
fn the_total_is_held_against_a_baseline_of_the_same_scenario() {
    let folder = Folder::new();
    run(&folder, SHOP, "--report old.json").exits(0);
    run(&folder, SHOP, "--baseline old.json --check eps>+900%").exits(3).says("against");
    run(&folder, &SHOP.replace("eps: 40", "eps: 80"), "--baseline old.json").exits(2).says("another rate");
}
