//! Volume rates and estimates follow the bytes that are sent.

use crate::support::{Folder, Outcome, Server, TRANSPORTS, each};

/// The bytes an hour in the opening line, such as `About 93.6 MB (0.0134 DBU) an hour`.
fn announced(run: &Outcome) -> f64 {
    let words: Vec<_> = run.stderr.split_once("About ").unwrap().1.split(' ').take(2).collect();
    let power = ["B", "kB", "MB", "GB"].iter().position(|unit| *unit == words[1]).unwrap();
    words[0].parse::<f64>().unwrap() * 1000f64.powi(power as i32)
}

fn text_rows(count: usize, length: usize) -> String {
    format!("{{\"text\": \"{}\"}}\n", "x".repeat(length)).repeat(count)
}

#[test]
fn the_bytes_in_the_report_are_those_that_the_server_got() {
    each(TRANSPORTS, |transport| {
        for batches in ["--batch-size 1 --count 300", "--batch-size 7 --count 700", "--count 3000"] {
            let server = Server::start();
            let flags = format!("--transport {transport} --eps max {batches}");
            let run = Folder::new().feed(&server, &flags).run().exits(0);
            let share = run.figure("/bytes") / server.counters().wire_bytes as f64;
            assert!((0.97..1.03).contains(&share), "{flags}: {share}");
        }
    });
}

#[test]
fn arrow_batches_are_large_beside_their_overhead() {
    let server = Server::start();
    Folder::new().feed(&server, "--transport arrow --eps 1000 --count 1000").run().exits(0);
    assert!(server.counters().wire_bytes < 1000 * 200, "{:?}", server.counters());
}

#[test]
fn the_announced_volume_is_that_of_requests_of_the_size_that_the_rate_leads_to() {
    // At this rate each row is a request of its own, unless this machine is too busy to keep pace.
    each(TRANSPORTS, |transport| {
        let flags = format!("--transport {transport} --eps 8 --count 45 --seed 1");
        let run = Folder::new().feed(&Server::start(), &flags).run().exits(0);
        let share = announced(&run) / (run.figure("/bytes") / 45.0 * 8.0 * 3600.0);
        assert!(
            share > 0.9 && (share < 1.1 || run.figure("/latency_ms/scheduled/max") > 125.0),
            "{}",
            run.output()
        );
    });
}

#[test]
fn the_announced_volume_has_the_restamped_column() {
    let (server, folder) = (Server::with_columns("text STRING, seen TIMESTAMP"), Folder::new());
    folder.write("rows.jsonl", text_rows(50, 10));
    let run = folder
        .feed(&server, "--input-file rows.jsonl --restamp seen --eps 500 --batch-size 10")
        .run()
        .exits(0);
    let share = announced(&run) / (run.figure("/bytes") / 50.0 * 500.0 * 3600.0);
    assert!((0.98..1.02).contains(&share), "{}", run.output());
}

#[test]
fn an_announcement_that_the_run_proves_wrong_is_corrected() {
    let (server, folder) = (Server::with_columns("text STRING"), Folder::new());
    folder.write("rows.jsonl", text_rows(500, 10) + &text_rows(500, 1000));
    folder
        .feed(&server, "--input-file rows.jsonl --eps 2000")
        .run()
        .exits(0)
        .says("that was expected. About 3.");
}

#[test]
fn a_volume_rate_holds_when_rows_outgrow_the_sample() {
    each(["grpc-json", "arrow", "rest"], |transport| {
        let (server, folder) = (Server::with_columns("text STRING"), Folder::new());
        folder.write("rows.jsonl", text_rows(600, 10) + &text_rows(1500, 2000));
        let flags =
            format!("--transport {transport} --input-file rows.jsonl --loop --eps 200kB/s --duration 3s");
        let run = folder.feed(&server, &flags).run();
        assert!((300_000..800_000).contains(&server.counters().wire_bytes), "{}", run.output());
    });
}

#[test]
fn shards_of_a_volume_merge_however_their_rows_differ() {
    let (server, folder) = (Server::with_columns("text STRING"), Folder::new());
    folder.write("rows.jsonl", (text_rows(1, 10) + &text_rows(1, 300)).repeat(100));
    each(0..2, |index| {
        let flags =
            format!("--input-file rows.jsonl --eps 100kB/s --seed 1 --shard {index}/2 --report {index}.json");
        folder.feeder(&flags).to(&server).run().exits(0);
    });
    assert_eq!(folder.feeder("report 0.json 1.json --report report.json").run().exits(0).rows("acked"), 200);
}
