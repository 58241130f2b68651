//! What is particular to MQTT. The tests of every transport cover the rest.

use serde_json::json;

use crate::support::{Folder, Server, TABLE, faults};

#[test]
fn no_more_rows_are_out_than_the_server_allows() {
    let flags = "--transport mqtt --eps max --count 300";
    let server = Server::with_faults("--mqtt-window 10");
    let run = Folder::new().feed(&server, flags).run().exits(0);
    assert_eq!(run.rows("acked"), 300);
    assert!(
        ["stream_window", "machine"].iter().any(|it| run.report()["bottleneck"] == *it),
        "{}",
        run.output()
    );
    assert_eq!(server.counters().refusals, [""; 0]);

    let silent = Server::with_faults("--mqtt-window 10 --silence-after 0");
    let run = Folder::new().feed(&silent, flags).flags("--duration 2s --drain-timeout 0").run().exits(1);
    assert_eq!(run.rows("sent"), 10);
}

#[test]
fn packet_ids_start_again_without_losing_a_row() {
    let server = Server::with(|options| (options.record, options.discard) = (None, true));
    let run = Folder::new().feed(&server, "--transport mqtt --eps max --count 140000").run().exits(0);
    assert_eq!((run.rows("acked"), run.rows("resent"), server.counters().rows), (140_000, 0, 140_000));
}

#[test]
fn a_row_may_fill_a_packet_to_the_last_byte() {
    let limit = 65_527 - TABLE.len();
    let row = |bytes: usize| json!({"text": "x".repeat(bytes - r#"{"text":""}"#.len())});
    let (server, folder) = (Server::with_columns("text STRING"), Folder::new());
    folder.write("rows.jsonl", format!("{}\n{}\n{}\n", row(limit), row(limit + 1), row(20)));
    let run = folder.feed(&server, "--transport mqtt --input-file rows.jsonl --eps max").run().exits(1);
    let run = run.says(&format!("a row of {} bytes is too large: the limit is {limit}", limit + 1));
    assert_eq!((run.rows("failed"), run.figure("/reconnects")), (1, 0.0));
    assert_eq!(server.rows(), [row(limit), row(20)]);
}

#[test]
fn rows_that_never_fit_end_the_run_and_leave_mqtt_out_of_a_comparison() {
    let (server, folder) = (Server::with_columns("text STRING"), Folder::new());
    folder.write("schema.json", r#"{"columns": [{"name": "text", "type": "string", "length": 70000}]}"#);
    let endless = folder.feed(&server, "--transport mqtt --schema-file schema.json --eps 100");
    endless.run().exits(1).says("one MQTT packet");
    assert_eq!(server.counters().rows, 0);
    folder
        .feeder("compare --schema-file schema.json --count 1")
        .to(&server)
        .run()
        .exits(0)
        .says("mqtt is left out");
}

#[test]
fn a_close_that_names_no_cause_is_tried_once_more_and_no_further() {
    let server =
        Server::with(|options| options.faults = faults("--reject-after 0 --reject-text unexplained"));
    Folder::new()
        .feed(&server, "--transport mqtt")
        .run()
        .exits(1)
        .says("0x83")
        .says("do not match the table");
    assert_eq!(server.counters().refusals.len(), 2);
}

#[test]
fn streams_are_sized_for_the_window() {
    let server = Server::start();
    Folder::new().feed(&server, "--transport mqtt --eps 50k --count 3").run().exits(0);
    assert_eq!(server.counters().streams, 3);
}
