//! Large rows: what is in flight stays bounded, and requests stay under the service's limit.

use serde_json::json;

use crate::support::{Folder, ROW_TRANSPORTS, Server, TRANSPORTS, columns, each, is_telemetry};

/// A folder whose `schema.json` has one string of this many bytes.
fn folder_with_rows_of(bytes: usize) -> Folder {
    let folder = Folder::new();
    folder.write(
        "schema.json",
        json!({"columns": [{"name": "text", "type": "string", "length": bytes}]}).to_string(),
    );
    folder
}

#[test]
fn sending_stops_at_the_in_flight_limit_when_acks_are_withheld() {
    const LIMIT: u64 = 2 << 20;
    each(TRANSPORTS, |transport| {
        let server = Server::with(|options| {
            options.tables[0].1 = columns("text STRING");
            // On a busy machine, a server that decodes would leave bytes in the socket, as a full link does.
            (options.record, options.discard) = (None, true);
            options.faults.silence_after = Some(0);
        });
        // No OTLP event is under 50 bytes.
        let (rows, row_bytes) =
            if is_telemetry(transport) { ("", 50) } else { ("--schema-file schema.json", 10_000) };
        let flags =
            format!("--transport {transport} {rows} --eps max --max-in-flight {LIMIT} --concurrency 1000");
        let run =
            folder_with_rows_of(10_000).feed(&server, &flags).flags("--duration 3s --drain-timeout 0").run();
        let run = run.exits(1);
        assert!((1..=LIMIT / row_bytes).contains(&run.rows("sent")), "{}", run.output());
        assert_eq!(run.rows("unconfirmed"), run.rows("sent"));
        // Small events take too long to fill the limit on a slow machine.
        assert!(is_telemetry(transport) || run.output().contains("in-flight"), "{}", run.output());
    });
}

#[test]
fn a_batch_over_the_size_limit_is_split() {
    each(ROW_TRANSPORTS, |transport| {
        let server = Server::with(|options| {
            options.tables[0].1 = columns("text STRING");
            (options.record, options.discard) = (None, true);
        });
        let flags = format!(
            "--transport {transport} --schema-file schema.json --count 600 --batch-size 600 --eps max"
        );
        let run = folder_with_rows_of(20_000).feed(&server, &flags).run().exits(0);
        let counters = server.counters();
        assert_eq!((run.rows("acked"), counters.rows), (600, 600));
        assert!(counters.max_request_bytes < 2 << 20, "{counters:?}");
    });
}

#[test]
fn a_row_over_the_size_limit_is_refused_once_with_its_size_and_never_sent() {
    let rows = format!("{}\n{}\n", json!({"text": "small"}), json!({"text": "x".repeat(11_000_000)}));
    each(ROW_TRANSPORTS, |transport| {
        let (server, folder) = (Server::with_columns("text STRING"), Folder::new());
        folder.write("rows.jsonl", &rows);
        let flags = format!("--transport {transport} --input-file rows.jsonl --eps max");
        let limit = if transport == "mqtt" { "the limit is 65508" } else { "the limit is 10420224" };
        let run = folder.feed(&server, &flags).run().exits(1).says("a row of 11000").says(limit);
        assert_eq!(run.rows("failed") + run.rows("invalid"), 1);
        assert_eq!(server.rows(), [json!({"text": "small"})]);
        assert_eq!(server.counters().refusals, [""; 0]);
    });
}
