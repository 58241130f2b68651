//! `--exactly-once` stores each row once, and leaves no stream behind however the run ends.

use std::collections::HashMap;
use std::sync::Arc;

use databricks_zerobus_ingest_sdk::{
    EncodedRecord, HeadersProvider, PersistentStream, TlsSettings, ZerobusResult, ZerobusSdk,
};

use crate::emulator::Caller;
use crate::support::{Folder, SHOP, SHOP_TABLES, Server, TABLE, columns, each, faults};
use crate::table_queries::feed;

#[test]
fn each_row_is_stored_once_under_every_fault() {
    let cases = [
        ("--lose-ack-every 90", "--transport grpc-json"),
        ("--lose-ack-every 90", "--transport grpc-proto --batch-size 1 --streams 3"),
        ("--cut-every 90 --lose-ack-every 130", "--transport grpc-proto --streams 2"),
        ("--rotate-every 300ms", "--transport grpc-json --batch-size 1"),
        ("--away 300ms..900ms", "--transport grpc-json --streams 2"),
        ("--throttle 300ms..600ms", "--transport grpc-proto"),
        ("--black-hole 500ms", "--transport grpc-json"),
        ("--stall 300ms..7s", "--transport grpc-proto"),
    ];
    each(cases, |(faults, flags)| {
        let server = Server::with_faults(faults);
        let run = Folder::new().feed(&server, &format!("--exactly-once --count 600 --eps 400 {flags}")).run();
        let (run, counters) = (run.exits(0).says("(exactly once)"), server.counters());
        assert_eq!((run.rows("acked"), counters.rows, counters.unretired_streams), (600, 600, 0));
        server.assert_holds(600);
        assert!(counters.resumes > 0 && counters.refusals.is_empty(), "{counters:?}");
        assert_eq!(run.report()["exactly_once"], true);
        // The watermark is no way around a stall.
        assert!(!faults.contains("stall") || run.figure("/latency_ms/ack/max") > 5500.0);
    });
}

#[test]
fn without_it_the_copies_show_in_resent() {
    let server = Server::with_faults("--lose-ack-every 90");
    let run = Folder::new().feed(&server, "--count 600 --eps 400").run().exits(0);
    assert!((1..=run.rows("resent")).contains(&(server.counters().rows - 600)));
    assert_eq!(run.report()["exactly_once"], false);
}

#[test]
fn verify_passes_in_spite_of_resends_and_fails_on_a_surplus() {
    let server = Server::with_faults("--cut-every 90");
    let run = feed(&server, "--exactly-once --count 300 --eps 400 --verify").run();
    assert!(run.exits(0).says("grew by exactly").rows("resent") > 0);

    let mut running = feed(&server, "--exactly-once --count 600 --eps 100 --verify").spawn();
    running.wait_until("rows flow", |_| server.counters().rows > 300);
    Folder::new().feed(&server, "--count 5 --eps max").run().exits(0);
    running.finish().exits(3).says("stored exactly once");
}

#[test]
fn streams_are_retired_however_a_command_ends() {
    let cases = [
        ("--reject-after 50", "--count 500 --eps 500 --streams 2", 1),
        ("--silence-after 50", "--count 200 --eps 500 --streams 2 --drain-timeout 200ms", 1),
        ("", "doctor", 0),
        ("", "find-max --step 1s --ceiling 100", 0),
    ];
    each(cases, |(faults, command, status)| {
        let server = Server::with_faults(faults);
        let run = Folder::new().feeder(command).flags("--exactly-once").to(&server).run().exits(status);
        assert!(run.output().contains("exactly once") || run.output().contains("persistent stream"));
        assert!(server.counters().streams > 0);
        assert_eq!(server.counters().unretired_streams, 0);
    });
}

#[cfg(unix)]
#[test]
fn streams_are_retired_on_a_signal() {
    use nix::sys::signal::Signal::{SIGINT, SIGTERM};
    let cases = [
        ("", "", 20, SIGTERM, 143),
        ("", "--start-at 2200-01-01T00:00:00Z", 0, SIGINT, 130),
        ("--silence-after 20", "", 20, SIGINT, 130),
    ];
    each(cases, |(faults, flags, rows, signal, status)| {
        let server = Server::with_faults(faults);
        let flags = format!("--exactly-once --streams 2 --eps 100 --duration 1h {flags}");
        let mut running = Folder::new().feed(&server, &flags).spawn();
        // A progress line shows that the run has the ids of its streams.
        running.wait_until("it has begun", |it| {
            it.stderr().lines().count() > 2 && server.counters().rows >= rows
        });
        assert_eq!(server.counters().unretired_streams, 2);
        running.signal(signal);
        if !faults.is_empty() {
            running.wait_for_stderr("Press Ctrl+C again");
            running.signal(signal);
        }
        running.finish().exits(status);
        assert_eq!(server.counters().unretired_streams, 0);
    });
}

#[test]
fn streams_that_cannot_be_retired_are_named() {
    let server = Server::with_faults("--away 200ms..1h");
    let run =
        Folder::new().feed(&server, "--exactly-once --duration 1s --eps 50 --drain-timeout 100ms").run();
    let run = run.exits(1).says("warning: 1 persistent stream of main.default.events could not be retired");
    assert!(run.report()["notes"].as_array().unwrap().iter().any(|it| it.as_str().unwrap().ends_with("-1")));
    assert_eq!(server.counters().unretired_streams, 1);
}

#[test]
fn a_scenarios_tables_and_their_history_arrive_once() {
    let server = Server::with(|options| {
        let table = |name: &str, sql| (format!("main.default.{name}").parse().unwrap(), columns(sql));
        options.tables = vec![
            table("customers", "id BIGINT"),
            table("orders", "order_id BIGINT, at TIMESTAMP, customer_id BIGINT"),
            table("lines", "order_id BIGINT"),
        ];
        options.faults = faults("--lose-ack-every 70");
    });
    let folder = Folder::new();
    let config = format!("exactly_once: true\nnamespace: main.default\n{SHOP}");
    let run = folder
        .write("shop.yaml", config)
        .feed(&server, "--config shop.yaml --backfill 3s --duration 1s")
        .run()
        .exits(0);
    for (table, report) in SHOP_TABLES.iter().zip(run.report()["tables"].as_array().unwrap()) {
        let acked =
            ["/rows/acked", "/backfill/rows/acked"].map(|it| report.pointer(it).unwrap().as_u64().unwrap());
        assert_eq!(server.rows_of(&format!("main.default.{table}")).len() as u64, acked[0] + acked[1]);
    }
    assert!(server.counters().lost_acks > 0);
    assert_eq!(server.counters().unretired_streams, 0);
}

#[test]
fn it_applies_to_the_transports_that_offer_it() {
    let (server, folder) = (Server::start(), Folder::new());
    let feeder =
        |command: &str| folder.feeder(command).flags("--exactly-once --count 20 --eps 200").to(&server);
    feeder("--transport grpc-avro").run().exits(2).says("turn it off, or use grpc-json or grpc-proto");
    feeder("compare --transports arrow,rest").run().exits(2).says("suits none of these transports");
    let run = feeder("compare --transports grpc-proto,arrow --report report.json").run().exits(0);
    assert_eq!([0, 1].map(|index| run.report()["runs"][index]["exactly_once"].clone()), [true, false]);
    assert_eq!((server.counters().rows, server.counters().unretired_streams), (40, 0));
}

#[test]
fn a_workspace_without_the_preview_says_where_to_switch_it_on() {
    let server = Server::with_faults("--previews-off");
    let run = Folder::new().feed(&server, "--exactly-once --count 5").run().exits(1).says("Previews page");
    assert!(!run.output().contains("left an empty stream"), "{}", run.output());
}

#[tokio::test]
async fn the_emulator_shuts_out_the_older_connection_and_knows_only_its_own_streams() {
    let server = Server::with_columns("id BIGINT");
    let sdk = ZerobusSdk::builder().endpoint(server.url()).tls_config(Arc::new(TlsSettings::plaintext()));
    let sdk = sdk.build().unwrap();
    let token = std::thread::scope(|scope| scope.spawn(|| Caller::new(server.url()).token()).join().unwrap());
    let headers = Arc::new(Token(token));
    let builder = || {
        sdk.persistent_stream_builder().table(TABLE).headers_provider(headers.clone()).json().recovery(false)
    };
    let send = async |stream: &PersistentStream| {
        let offset = stream.ingest_record_offset(EncodedRecord::Json(r#"{"id":1}"#.into())).await?;
        stream.wait_for_offset(offset).await.map(|()| offset)
    };

    let older = builder().build().await.unwrap();
    assert_eq!(send(&older).await.unwrap(), 0);
    let newer = builder().resume(older.stream_id().unwrap()).await.unwrap();
    assert_eq!(newer.resume_watermark(), Some(0));
    assert!(send(&older).await.is_err());
    assert_eq!((send(&newer).await.unwrap(), server.counters().rows), (1, 2));
    assert!(builder().resume("1").await.err().unwrap().to_string().contains("no such stream"));
    assert_eq!(server.counters().unretired_streams, 1);
}

struct Token(String);

#[async_trait::async_trait]
impl HeadersProvider for Token {
    async fn get_headers(&self) -> ZerobusResult<HashMap<&'static str, String>> {
        let authorization = ("authorization", format!("Bearer {}", self.0));
        Ok([authorization, ("x-databricks-zerobus-table-name", TABLE.into())].into())
    }
}
