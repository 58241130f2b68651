//! One seed gives the same rows, however they travel.

use std::collections::BTreeSet;

use zerobus_feeder::schema::Schema;

use crate::support::{Folder, Server, TELEMETRY_TRANSPORTS, columns, each, transports_for};

const ROWS: usize = 90;
const SEEDED: &str = "--seed 7 --clock 2026-01-01T00:00:00.123456Z --eps 3000 --count 90";
const SHAPES: [&str; 3] = ["", "--batch-size 1 --streams 3", "--batch-size 25 --streams 2"];

const EVERY_TYPE: &str = "id BIGINT NOT NULL, flag BOOLEAN, tiny TINYINT, small SMALLINT, whole INT, ratio FLOAT, \
    reading DOUBLE, price DECIMAL(38,10), units DECIMAL(4,0), code CHAR(3), name VARCHAR(8), blob BINARY, day DATE, \
    at TIMESTAMP, wall TIMESTAMP_NTZ, extra VARIANT, tags ARRAY<STRING>, counts MAP<INT, DECIMAL(6,2)>, \
    Address STRUCT<zip: STRING NOT NULL, note: VARIANT, geo: STRUCT<lat: DOUBLE, seen: TIMESTAMP>>, \
    parts MAP<STRING, STRUCT<chunks: ARRAY<BINARY>>>, items ARRAY<STRUCT<id: INT NOT NULL, on: BOOLEAN>>";

fn delivered(schema: &Schema, flags: &str) -> BTreeSet<String> {
    let server = Server::with_schema(schema.clone());
    Folder::new().feed(&server, &format!("{SEEDED} {flags}")).run().exits(0);
    assert_eq!(server.counters().rows as usize, ROWS, "{flags}");
    server.distinct_rows()
}

#[test]
fn rows_do_not_depend_on_the_transport_the_batch_size_or_the_streams() {
    for types in ["", EVERY_TYPE, &EVERY_TYPE.replace("MAP<INT", "MAP<STRING")] {
        let schema = if types.is_empty() { Schema::sample() } else { columns(types) };
        let expected = delivered(&schema, "");
        assert_eq!(expected.len(), ROWS);
        each(transports_for(types), |transport| {
            for shape in SHAPES {
                assert_eq!(
                    delivered(&schema, &format!("--transport {transport} {shape}")),
                    expected,
                    "{shape}"
                );
            }
        });
    }
}

#[test]
fn compression_does_not_change_the_rows() {
    each(
        [("arrow", "zstd"), ("arrow", "lz4"), ("otlp", "gzip"), ("otlp-http", "gzip")],
        |(transport, compression)| {
            let sent = |compression| {
                delivered(&Schema::sample(), &format!("--transport {transport} --compression {compression}"))
            };
            assert_eq!(sent(compression), sent("none"));
        },
    );
}

#[test]
fn telemetry_does_not_depend_on_the_transport_or_the_batch_size_and_fills_its_three_tables_evenly() {
    let server = Server::start();
    Folder::new().feed(&server, &format!("{SEEDED} --transport otlp")).run().exits(0);
    assert_eq!(Vec::from_iter(server.counters().rows_by_table.into_values()), [30, 30, 30]);
    let expected = server.distinct_rows();
    each(TELEMETRY_TRANSPORTS, |transport| {
        for shape in SHAPES {
            assert_eq!(delivered(&Schema::sample(), &format!("--transport {transport} {shape}")), expected);
        }
    });
}
