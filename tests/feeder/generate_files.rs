//! `generate --output` writes files of JSON Lines, CSV or Parquet.

use std::fs::File;

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::Value;

use crate::support::{Folder, SHOP, SHOP_TABLES, Server};

const REPEATABLE: &str = "--seed 7 --clock 2026-01-01T00:00:00.123456Z";
const EVERY_TYPE: &str = "
- {name: flag, type: boolean, nullable: true, null_probability: 0.3}
- {name: tiny, type: byte}
- {name: ratio, type: float}
- {name: price, type: 'decimal(30,4)'}
- {name: text, type: string, nullable: true, null_probability: 0.3}
- {name: blob, type: binary}
- {name: day, type: date}
- {name: at, type: timestamp, required: true}
- {name: wall, type: timestamp_ntz}
- {name: extra, type: variant, nullable: true, null_probability: 0.3, fields: [{name: at, type: timestamp}, {name: s, type: string}]}
- {name: days, type: array, nullable: true, null_probability: 0.3, element: date}
- {name: notes, type: map, key: int, value: {type: variant, fields: [{name: n, type: int}]}}
- {name: home, type: struct, nullable: true, null_probability: 0.3, fields: [{name: zip, type: string, required: true}]}
";

fn shop() -> Folder {
    Folder::new().write("shop.yaml", SHOP).clone()
}

fn parquet(folder: &Folder, name: &str) -> SerializedFileReader<File> {
    SerializedFileReader::new(File::open(folder.path(name)).unwrap()).unwrap()
}

#[test]
fn each_table_of_a_scenario_gets_a_file_with_the_rows_that_a_feed_sends() {
    let flags = "--config shop.yaml --clock 2026-01-01T00:00:00Z --backfill 2s --duration 1s";
    let folder = shop();
    let run = folder.feeder(&format!("generate {flags} --output new/out")).run().exits(0);
    assert_eq!(run.says("Wrote 300 rows").stdout, "");

    let server = Server::without_tables();
    let feed = folder.write_admin_profile(&server).feed(&server, flags);
    feed.flags("--namespace main.default --profile admin --create-table").run().exits(0);
    for (table, count) in SHOP_TABLES.into_iter().zip([20, 300, 600]) {
        let file = folder.read(&format!("new/out/{table}.jsonl"));
        let written: Vec<Value> = file.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let sorted = |mut rows: Vec<Value>| {
            rows.sort_by_key(Value::to_string);
            rows
        };
        assert_eq!(written.len(), count);
        assert_eq!(sorted(written), sorted(server.rows_of(&format!("main.default.{table}"))));
    }
}

#[test]
fn one_table_goes_to_a_file_a_folder_or_stdout() {
    let folder = Folder::new();
    let generate = |flags| folder.feeder(&format!("generate {REPEATABLE} {flags}")).run().exits(0).stdout;
    let (lines, csv) = (generate(""), generate("--format csv --output -"));
    for (flags, file, expected) in [
        ("--output rows.txt", "rows.txt", &lines),
        ("--output rows.CSV", "rows.CSV", &csv),
        ("--output rows.csv --format jsonl", "rows.csv", &lines),
        ("--output out/ --format csv --preset sample --table-name a.b.c", "out/c.csv", &csv),
        ("--output out --preset sample --table-name a.b.c", "out/c.jsonl", &lines),
    ] {
        assert_eq!((generate(flags), &folder.read(file)), (String::new(), expected), "{flags}");
    }
}

#[test]
fn csv_tells_null_from_empty_and_quotes_what_needs_it() {
    let rows = r#"
        {"flag": true, "tiny": -1, "ratio": 0.1, "price": "12345678901234567890.5", "text": "a,\"b\"\nc", "blob": "AQI=",
         "day": -1, "at": -1, "wall": 0, "extra": "{\"a\":1}", "days": [0, 1], "notes": {"1": "2"}, "home": {"zip": "é"}}
        {"text": "", "blob": "", "at": 1, "days": []}
        {"text": "plain", "at": 253402300799000000}"#;
    let folder = Folder::new();
    folder.write("s.yaml", EVERY_TYPE).write("rows.jsonl", rows.replace(",\n", ","));
    let run = folder
        .feeder("generate --schema-file s.yaml --input-file rows.jsonl --time-unit us --format csv")
        .run();
    let expected = r#"flag,tiny,ratio,price,text,blob,day,at,wall,extra,days,notes,home
true,-1,0.1,12345678901234567890.5000,"a,""b""
c",AQI=,1969-12-31,1969-12-31T23:59:59.999999Z,1970-01-01T00:00:00.000000,"{""a"":1}","[""1970-01-01"",""1970-01-02""]","{""1"":""2""}","{""zip"":""é""}"
,,,,"","",,1970-01-01T00:00:00.000001Z,,,[],,
,,,,plain,,,9999-12-31T23:59:59.000000Z,,,,,
"#;
    assert_eq!(run.exits(0).stdout, expected);
}

#[test]
fn parquet_has_the_columns_own_types_and_replays_as_the_same_rows() {
    let folder = Folder::new();
    folder.write("s.yaml", EVERY_TYPE);
    let generate = |flags| {
        let feeder =
            folder.feeder(&format!("generate {REPEATABLE} --schema-file s.yaml --count 3000 {flags}"));
        feeder.run().exits(0).stdout
    };
    generate("--output rows.parquet");
    assert!(generate("--input-file rows.parquet") == generate(""));
    assert!(generate("--input-file rows.parquet --format csv") == generate("--format csv"));

    let mut layout = Vec::new();
    let file = parquet(&folder, "rows.parquet");
    parquet::schema::printer::print_schema(&mut layout, file.metadata().file_metadata().schema());
    let layout = String::from_utf8(layout).unwrap();
    for column in [
        "price (DECIMAL(30,4))",
        "day (DATE)",
        "REQUIRED INT64 at (TIMESTAMP(MICROS,true))",
        "wall (TIMESTAMP(MICROS,false))",
        "extra (STRING)",
        "days (LIST)",
        "notes (MAP)",
    ] {
        assert!(layout.contains(column), "{column} is not in {layout}");
    }
}

#[test]
fn a_large_parquet_file_has_several_row_groups_in_order() {
    let folder = Folder::new();
    folder.write(
        "s.yaml",
        "[{name: n, type: long, sequence: {}}, {name: s, type: string, length: 10000, alphabet: a}]",
    );
    folder.feeder("generate --schema-file s.yaml --count 8000 --output rows.parquet").run().exits(0);
    assert_eq!(parquet(&folder, "rows.parquet").num_row_groups(), 3);
    folder.write("n.yaml", "[{name: n, type: long}]");
    let read =
        folder.feeder("generate --schema-file n.yaml --input-file rows.parquet --count 9000").run().exits(0);
    assert!(read.json_lines().iter().map(|row| row["n"].as_u64().unwrap()).eq(0..8000));
}

#[test]
fn a_table_without_rows_gets_its_file() {
    let folder = Folder::new();
    folder.write("shop.yaml", SHOP.replace("repeat: 2", "where: orders.order_id < 0"));
    for format in ["jsonl", "csv", "parquet"] {
        let feeder = folder.feeder("generate --config shop.yaml --output out --format").arg(format);
        feeder.run().exits(0).says("Wrote 0 rows");
    }
    assert_eq!([folder.read("out/lines.jsonl"), folder.read("out/lines.csv")], ["", "order_id\n"]);
    let file = parquet(&folder, "out/lines.parquet");
    assert_eq!((file.num_row_groups(), file.metadata().file_metadata().schema_descr().num_columns()), (0, 1));
}

#[test]
fn an_output_that_cannot_be_used_is_status_2_and_changes_no_file() {
    let folder = shop();
    folder
        .write("orders.jsonl", "{}")
        .write("both.yaml", "tables: {a: {preset: iot}, orders: {preset: iot}}");
    let before = folder.files();
    for (flags, cause) in [
        ("--config shop.yaml", "there are 3 tables; give --output"),
        ("--config shop.yaml --output orders.jsonl", "3 tables need a folder"),
        ("--input-file orders.jsonl --output ./orders.jsonl", "also reads that file"),
        ("--config both.yaml --input-file orders.jsonl --output .", "also reads that file"),
        ("--output absent/rows.csv", "cannot create absent/rows.csv"),
        ("--transport otlp --output rows.csv", "--format jsonl"),
    ] {
        folder.feeder("generate").flags(flags).run().exits(2).says(cause);
        assert_eq!(folder.files(), before, "{flags}");
    }
}

#[cfg(unix)]
#[test]
fn parquet_is_not_written_to_a_terminal() {
    let folder = Folder::new();
    let command = folder.feeder("generate --format parquet").command;
    let mut terminal = crate::support::terminal::Terminal::start(&command, 120, 24);
    terminal.wait_for("give --output");
    assert_eq!(terminal.finish(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_says_where() {
    for format in ["jsonl", "csv", "parquet"] {
        let run = Folder::new().feeder("generate --output /dev/full --format").arg(format).run();
        run.exits(1).says("could not write to /dev/full: No space left");
    }
}
