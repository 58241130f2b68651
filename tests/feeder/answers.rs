//! Conclusions, costs, and pages of several reports.

use serde_json::{Value, json};

use crate::support::{Folder, Server, each, faults};

const FORMATS: &str = "--report report.json --report r.md --report r.html --report r.xml";

fn text(report: &Value, part: usize) -> &str {
    report["answers"][part]["text"].as_str().unwrap()
}

#[test]
fn an_estimate_is_the_bytes_that_the_server_got_at_the_list_rate_and_the_users_price() {
    each(
        [("rest", 0.143, "0.5", "$"), ("kafka", 0.143, "$0.5", "$"), ("otlp", 0.222, "0.5eur", " EUR")],
        |(transport, rate, price, money)| {
            let server = Server::start();
            let flags =
                format!("--transport {transport} --eps 1000 --count 600 --dbu-price {price} {FORMATS}");
            let run = Folder::new().feeder(&flags).to(&server).run().exits(0);
            let gb = server.counters().wire_bytes as f64 / 600.0 * run.figure("/eps/actual") * 3600.0 / 1e9;
            for (figure, truth) in
                [("hour/gb", gb), ("hour/dbu", gb * rate), ("month/money", gb * rate * 365.0)]
            {
                let share = run.figure(&format!("/answers/0/costs/0/{figure}")) / truth;
                assert!((0.97..1.03).contains(&share), "{figure}: {share}");
            }
            let opening = run.stderr.lines().find(|line| line.contains("a month, estimated")).unwrap();
            assert_eq!(opening.contains("assumed"), transport == "kafka", "{opening}");
            assert_eq!(opening.matches(money).count(), 2, "{opening}");

            let (report, markdown) = (run.report(), run.folder.read("r.md").replace('\\', ""));
            assert!(text(&report, 0).contains(money), "{}", run.stdout);
            for format in [&run.stdout, &markdown, &run.folder.read("r.html")] {
                assert!(format.contains(text(&report, 0)), "{format}");
            }
            assert!(
                !format!("{}{markdown}", run.stdout).to_lowercase().contains("pass")
                    && !markdown.contains('✅')
            );
        },
    );
    for price in ["0", "-1", "nan", "1,5", "5euros"] {
        Folder::new()
            .feeder(&format!("--local --count 1 --dbu-price={price}"))
            .run()
            .exits(2)
            .says("0.32EUR");
    }
}

#[test]
fn a_transport_is_named_only_for_what_it_does_better() {
    let cases = [
        ("grpc-json,grpc-proto", "", json!(["grpc-proto"]), "% less than grpc-json"),
        ("kafka,grpc-proto", "", json!([]), "kafka cannot be ranked by cost"),
        ("grpc-json,grpc-json", "", json!([]), "none is clearly the cheapest"),
        ("grpc-json,grpc-json", "--stall 1s..5s", json!([]), "grpc-json #2"),
        ("grpc-json,grpc-json", "--away 1s..3s", json!([]), "grpc-json #2"),
        ("grpc-proto,grpc-json", "--silence-after 0", json!([]), "No transport could be ranked"),
    ];
    each(cases, |(transports, trouble, cheapest, words)| {
        // Acks so slow that a busy machine adds little to them.
        let server = Server::with(|options| {
            (options.faults, options.ack_delay) = (faults(trouble), std::time::Duration::from_millis(600));
        });
        let flags = format!("compare --transports {transports} --eps 20 --duration 6s --batch-size 1");
        let run =
            Folder::new().feeder(&flags).flags("--drain-timeout 3s --report report.json").to(&server).run();
        let answer = &run.report()["answers"][0];
        assert_eq!([&answer["cheapest"], &answer["quickest"]], [&cheapest, &json!([])], "{}", run.stdout);
        assert!(!run.says(words).stdout.contains("pass"));
    });
}

#[test]
fn feeds_a_comparison_and_searches_make_one_page_that_can_be_read_again() {
    let (folder, server) = (Folder::new(), Server::start());
    let commands = [
        "--eps 100 --count 20 --report feed.json",
        "compare --transports rest,arrow --eps 100 --count 20 --report compare.json",
        "find-max --transports rest,grpc-proto --eps 20 --ceiling 20 --step 1s --report max.json",
    ];
    for command in commands {
        folder.feeder(command).to(&server).run().exits(0);
    }
    let searches: Value = serde_json::from_str(&folder.read("max.json")).unwrap();
    let transports = [0, 1].map(|index| &searches["reports"][index]["transport"]);
    assert_eq!(transports, ["rest", "grpc-proto"]);

    let flags = "report feed.json compare.json max.json --title <b>Sizing --label team=<i>=x --dbu-price 2";
    let run =
        folder.feeder(flags).flags(FORMATS).run().exits(0).says("Completed: <b>Sizing").says("team: <i>=x");
    let (report, page) = (run.report(), folder.read("r.html"));
    assert!(page.contains("<h1>&lt;b&gt;Sizing</h1>") && page.contains("team: &lt;i&gt;=x"));
    for part in 0..3 {
        assert!(text(&report, part).contains('$') && page.contains(text(&report, part)), "{}", run.stdout);
    }
    assert_eq!(folder.feeder("report report.json").run().exits(0).stdout, run.stdout);
    folder.feeder("report feed.json max.json --check lost=0").run().exits(2).says("max.json");
    folder.feeder("report feed.json --label team").run().exits(2).says("region=us-west-2");

    // Feeds that differ only in their transport are compared, and one that fails its check decides the status.
    folder
        .feeder("--transport rest --eps 100 --count 20 --check max<1ms --report rest.json")
        .to(&server)
        .run()
        .exits(3);
    folder
        .feeder("report feed.json rest.json")
        .run()
        .exits(3)
        .says("Transports compared")
        .says("rest: max<1ms");
    folder.feeder("--transport rest --eps 100 --count 20 --batch-size 1 --report one.json").to(&server).run();
    assert!(!folder.feeder("report feed.json one.json").run().exits(0).stdout.contains("compared"));
    // A title leaves a run's report what it was.
    folder.feeder("report feed.json --title Monday --report titled.json").run().exits(0);
    folder.feeder("report feed.json --baseline titled.json --check p99<+1%").run().exits(0);
}

#[test]
fn a_transport_that_cannot_be_searched_does_not_stop_the_others() {
    let server = Server::with_columns("grid ARRAY<ARRAY<INT>>");
    let flags = "find-max --transports grpc-proto,rest --eps 20 --ceiling 20 --step 1s --report report.json";
    let run = Folder::new().feeder(flags).to(&server).run().exits(1).says("grpc-proto sustained no rate");
    assert!(run.figure("/reports/1/max_eps") > 0.0 && run.report()["answers"][0]["highest"] == json!([]));
}

#[test]
fn telemetry_never_takes_the_place_of_the_tables_rows_in_a_ranking() {
    let flags = "compare --local --transports otlp,otlp-http,rest --eps 100 --count 20 --dbu-price 0.325";
    let run = Folder::new().feeder(flags).run().exits(0).says("otlp and otlp-http sent other data");
    run.says("A DBU is $0.325.").says("So short a run");
}

#[test]
fn a_lighter_stage_that_collapsed_is_in_the_conclusion() {
    let flags = "--stage 2s:100 --stage 4s:10 --stage 3s:20";
    let run = Folder::new().feed(&Server::with_faults("--stall 6s..12s"), flags).run();
    let conclusion = run.report();
    assert!(text(&conclusion, 0).contains("sustained 100 rows/s"), "{}", run.stdout);
    assert!(text(&conclusion, 0).ends_with("0 rows/s was not held."), "{}", run.stdout);
}

#[test]
fn a_month_of_daily_traffic_costs_the_same_at_any_hour() {
    each(["03:00", "15:00"], |peak| {
        let flags =
            format!("--local --eps 1000 --duration 1s --traffic peak={peak},low=0.2,weekend=1,noise=0");
        let run = Folder::new().feeder(&flags).flags("--report report.json").run().says("mean of 600 rows/s");
        let gb = run.figure("/bytes") / run.rows("acked") as f64 * 600.0 * 3600.0 / 1e9;
        assert!((run.figure("/answers/0/costs/0/hour/gb") / gb - 1.0).abs() < 1e-6);
    });
}
