//! Prometheus metrics, JSON progress and the CSV timeline.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use zerobus_feeder::emulator::WAREHOUSE_ID;

use crate::support::{Folder, Running, SHOP, Server, TABLE, each};

const GRAFANA: &str = include_str!("../../examples/grafana/zerobus-feeder.json");
const PREFIX: &str = "zerobus_feeder_";

/// Each series, such as `rows_sent_total{table="a.b.c",transport="rest"}`, with its value.
type Series = BTreeMap<String, f64>;

fn address_of(feeder: &mut Running) -> String {
    feeder.wait_for_stderr("/metrics");
    feeder.stderr().split("http://").find_map(|rest| Some(rest.split_once("/metrics")?.0.to_owned())).unwrap()
}

/// The whole reply, or `None` once the feeder has gone.
fn request(address: &str, line: &str) -> Option<String> {
    let (mut socket, mut reply) = (TcpStream::connect(address).ok()?, String::new());
    socket
        .write_all(format!("{line} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\r\n").as_bytes())
        .ok()?;
    socket.read_to_string(&mut reply).ok()?;
    Some(reply).filter(|reply| reply.ends_with('\n'))
}

fn scrape(address: &str) -> Option<Series> {
    let reply = request(address, "GET /metrics")?;
    let samples =
        Vec::from_iter(reply.lines().filter_map(|line| line.strip_prefix(PREFIX)?.rsplit_once(' ')));
    let series =
        Series::from_iter(samples.iter().map(|(name, value)| (name.to_string(), value.parse().unwrap())));
    assert_eq!(series.len(), samples.len(), "a series is there twice:\n{reply}");
    Some(series)
}

/// The sum of the series of this name whose labels hold `label`.
fn sum(series: &Series, name: &str, label: &str) -> f64 {
    let is_wanted = |key: &str| key.split_once('{').is_some_and(|it| it.0 == name && it.1.contains(label));
    series.iter().filter(|(key, _)| is_wanted(key)).map(|(_, value)| value).sum()
}

#[test]
fn a_scrape_tells_what_the_server_did_and_has_every_metric_of_the_grafana_dashboard() {
    let (server, folder) = (Server::with_faults("--throttle 200ms..400ms"), Folder::new());
    // The second stage sends nothing, which leaves time to see the final counts.
    let flags = "--transport rest --stage 1s:200 --stage 10m:0 --warmup 500ms --metrics-listen 0";
    let mut feeder = folder.feed(&server, flags).flags("--warehouse-id").arg(WAREHOUSE_ID).spawn();
    let address = address_of(&mut feeder);
    assert!(address.starts_with("127.0.0.1:"), "{address}");
    // A client that says nothing holds up no other.
    let _silent = TcpStream::connect(&address).unwrap();
    let mut series = Series::new();
    feeder.wait_until("all rows are acked and in the table", |_| {
        series = scrape(&address).unwrap();
        sum(&series, "rows_acked_total", "") == 200.0 && sum(&series, "table_latency_seconds", "p50") != 0.0
    });
    assert_eq!(server.rows().len(), 200);
    let labels = format!("table=\"{TABLE}\",transport=\"rest\"");
    for (name, label, expected) in [
        ("rows_sent_total", &*labels, 200.0),
        ("rows_in_flight", "", 0.0),
        ("emulated", "", 1.0),
        ("errors_total", "kind=\"refused\"", 0.0),
        ("ack_latency_seconds_bucket", "le=\"0.01\"", 0.0),
        ("scheduled_latency_seconds_bucket", "le=\"+Inf\"", 200.0),
        ("scheduled_latency_seconds_count", "", 200.0),
    ] {
        assert_eq!(sum(&series, name, label), expected, "{name}: {series:#?}");
    }
    assert!(sum(&series, "errors_total", "kind=\"throttled\"") > 0.0, "{series:#?}");
    assert!(
        (0.02..15.0).contains(&(sum(&series, "scheduled_latency_seconds_sum", "") / 200.0)),
        "{series:#?}"
    );

    let served = BTreeSet::from_iter(series.keys().filter_map(|key| key.split('{').next()));
    let names = |text: &'static str| {
        let is_end = |it: char| !it.is_ascii_lowercase() && it != '_';
        BTreeSet::from_iter(text.split(PREFIX).skip(1).filter_map(|rest| rest.split(is_end).next()))
    };
    serde_json::from_str::<Value>(GRAFANA).unwrap();
    assert!(names(GRAFANA).len() > 10 && names(GRAFANA).is_subset(&served), "{:?}", names(GRAFANA));
    for name in
        served.iter().filter(|name| !["_bucket", "_sum", "_count"].iter().any(|it| name.ends_with(it)))
    {
        assert!(include_str!("../../docs/monitoring.md").contains(&format!("`{name}`")), "{name}");
    }
    for (line, status) in [("GET /", "404"), ("POST /metrics", "405"), ("GET /metrics?a=b", "200")] {
        assert!(request(&address, line).unwrap().starts_with(&format!("HTTP/1.1 {status}")), "{line}");
    }
}

#[test]
fn no_counter_falls_through_a_backfill_a_comparison_or_a_search() {
    let cases = [
        // The history alone has 3,000 orders, and the live part 200.
        ("--config shop.yaml --backfill 30s --duration 2s --warmup 1s", "orders\"", 3000.0),
        ("compare --transports rest,arrow,rest --eps 100 --count 150", "\"rest\"", 151.0),
        ("find-max --eps 50 --ceiling 100 --step 1s", "", 151.0),
    ];
    each(cases, |(flags, label, at_least)| {
        let folder = Folder::new();
        let mut feeder =
            folder.write("shop.yaml", SHOP).feeder(flags).flags("--local --metrics-listen 0").spawn();
        let (address, mut last) = (address_of(&mut feeder), Series::new());
        let is_counter =
            |key: &str| ["_total{", "_bucket{", "_sum{", "_count{"].iter().any(|it| key.contains(it));
        // The port is free for another test once this feeder has ended.
        while let Some(now) = scrape(&address).filter(|_| !feeder.has_ended()) {
            for (key, before) in last.iter().filter(|(key, _)| is_counter(key)) {
                assert!(now.get(key).is_some_and(|now| now >= before), "{key} was {before}: {now:#?}");
            }
            last = now;
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        assert!(sum(&last, "rows_acked_total", label) >= at_least, "{last:#?}\n{}", feeder.stderr());
    });
}

#[test]
fn an_address_that_cannot_be_served_is_refused_before_any_load() {
    let (server, taken) = (Server::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    for (address, message) in [
        (taken.local_addr().unwrap().port().to_string(), "choose another"),
        ("99999".into(), "expected a port"),
    ] {
        Folder::new()
            .feed(&server, &format!("--count 5 --metrics-listen {address}"))
            .run()
            .exits(2)
            .says(message);
    }
    assert!(server.rows().is_empty());
}

#[test]
fn json_progress_has_stdout_to_itself_and_ends_with_the_report_s_counts() {
    let folder = Folder::new();
    let flags =
        "--local --config shop.yaml --duration 5s --progress json --check max<1ms --check lost=0 --report -";
    let run = folder.write("shop.yaml", SHOP).feeder(flags).run().exits(3);
    let lines = run.json_lines();
    let [progress @ .., last, report] = &lines[..] else { panic!("{}", run.output()) };
    assert_eq!(
        (&last["type"], &last["phase"], &last["rows"]),
        (&json!("progress"), &json!("finished"), &report["rows"])
    );
    assert_eq!(
        (&last["tables"][1]["name"], &last["tables"][1]["rows"]),
        (&json!("orders"), &report["tables"][1]["rows"])
    );
    assert_eq!([0, 1].map(|index| &last["checks"][index]["state"]), ["failed", "passing"]);
    assert!(
        progress.iter().any(|line| line["phase"] == "sending" && line["eps"]["target"].is_f64()),
        "{progress:?}"
    );
    assert!(run.stderr.contains("Failed: ") && !run.stderr.contains(" in flight"), "{}", run.stderr);

    let alone = folder.feeder("--local --count 5 --eps 100 --progress json").run().exits(0).json_lines();
    assert_eq!(alone.last().unwrap()["rows"]["acked"], 5);
}

/// The lines of `t.csv`, which has no quotes, each as its cells by heading.
fn timeline(folder: &Folder) -> Vec<BTreeMap<String, String>> {
    let text = folder.read("t.csv");
    let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(',').map(String::from))));
    assert!(lines.iter().all(|line| line.len() == lines[0].len()), "{text}");
    lines[1..].iter().map(|line| lines[0].iter().cloned().zip(line.iter().cloned()).collect()).collect()
}

#[test]
fn the_csv_timeline_adds_up_to_the_run_and_shows_a_stall() {
    let server = Server::with_faults("--stall 0s..3s");
    let run = Folder::new().feed(&server, "--eps 100 --count 400 --report t.csv").run().exits(0);
    let lines = timeline(&run.folder);
    let column = |name: &str| Vec::from_iter(lines.iter().filter_map(|line| line[name].parse::<f64>().ok()));
    assert_eq!(
        ["sent", "acked", "bytes"].map(|name| column(name).iter().sum::<f64>()),
        [400.0, 400.0, run.figure("/bytes")]
    );
    assert_eq!(
        ["table", "target_eps", "eps", "ack_p99_ms"].map(|name| &*lines[1][name]),
        [TABLE, "100", "0", ""]
    );
    assert!(column("scheduled_max_ms").iter().any(|ms| *ms > 2900.0), "{lines:?}");

    let mut report = run.report();
    report["table"] = json!("=1,\"a\"");
    run.folder.write("odd.json", report.to_string()).feeder("report odd.json --report t.csv").run().exits(0);
    assert!(run.folder.read("t.csv").contains("\n\"'=1,\"\"a\"\"\",grpc-json,"));
}

#[test]
fn the_csv_timeline_has_each_table_transport_and_step() {
    let cases = [
        ("--config shop.yaml --duration 1s", "table", 2),
        ("compare --transports rest,arrow --count 5 --eps 100", "transport", 2),
        ("find-max --eps 50 --ceiling 100 --step 1s", "target_eps", 2),
    ];
    each(cases, |(flags, column, at_least)| {
        let folder = Folder::new();
        folder.write("shop.yaml", SHOP).feeder(flags).flags("--local --report t.csv").run();
        let lines = timeline(&folder);
        assert!(BTreeSet::from_iter(lines.iter().map(|line| &line[column])).len() >= at_least, "{lines:?}");
    });
}
