//! Replaying what people have: CSV, compressed files and folders, with or without a schema.

use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use flate2::write::GzEncoder;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};

use crate::support::{Folder, Outcome, ROW_TRANSPORTS, Server, each};

const JANUARY_31: i64 = 1_769_817_600_000_000;
const DAY_OF_JANUARY_31: i64 = 20_484;
const HOUR: i64 = 3_600_000_000;

/// What `generate` makes of the folder's input for a table of these columns.
fn read(folder: &Folder, columns: &str, flags: &str) -> Outcome {
    folder.write("t.sql", format!("CREATE TABLE t ({columns})"));
    folder.feeder("generate --schema-file t.sql --count 10k").flags(flags).run()
}

fn read_file(columns: &str, input: impl AsRef<[u8]>, flags: &str) -> Outcome {
    read(Folder::new().write("rows", input), columns, &format!("--input-file rows {flags}"))
}

/// The columns that `schema` finds in the input, as SQL on one line.
fn inferred(input: impl AsRef<[u8]>, flags: &str) -> (String, Outcome) {
    let feeder =
        Folder::new().write("rows", input).feeder("schema --input-file rows --as sql --table-name a.b.c");
    let run = feeder.flags(flags).run().exits(0);
    let columns = run.stdout.lines().filter(|line| line.starts_with("  ")).map(str::trim);
    (Vec::from_iter(columns).join(" ").replace('`', ""), run)
}

fn parquet(columns: Vec<(&str, ArrayRef)>, compression: Compression) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn amounts(values: impl IntoIterator<Item = i64>) -> Vec<u8> {
    parquet(vec![("amount", Arc::new(Int64Array::from_iter_values(values)))], Compression::SNAPPY)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

#[test]
fn every_format_is_replayed_without_a_schema() {
    let (lines, csv) =
        ("{\"shop\":\"a\",\"cents\":120}\n{\"shop\":\"b\",\"cents\":95}\n", "shop,cents\na,120\nb,95\n");
    let columns: Vec<(_, ArrayRef)> = vec![
        ("shop", Arc::new(StringArray::from(vec!["a", "b"]))),
        ("cents", Arc::new(Int32Array::from(vec![120, 95]))),
    ];
    let inputs = [
        lines.into(),
        csv.into(),
        csv.replace(',', "\t").into(),
        [gzip(&lines[..9]), gzip(&lines[9..])].concat(),
        zstd(csv),
        parquet(columns, Compression::BROTLI(Default::default())),
    ];
    each(inputs, |input| {
        let folder = Folder::new().write("rows", input).clone();
        let run = folder.feeder("--local --input-file rows --eps max --report report.json").run().exits(0);
        assert_eq!(run.rows("acked"), 2);
        assert_eq!(folder.feeder("generate --input-file rows").run().exits(0).stdout, lines);
    });
}

#[test]
fn inference_loses_nothing() {
    let input = format!(
        r#"{{"zip": "01067", "n": 1, "x": 1, "long": 123456789012345678901, "exact": 0.1234567890123456789, "big": 9007199254740993, "huge": 1{}1, "mixed": 1, "any": 1, "day": "2026-01-31", "at": "2026-01-31", "none": null, "gaps": [1, null], "s": {{"a": [1]}}}}
           {{"N": 2, "x": 0.5, "big": 0.5, "mixed": "a", "any": [1], "at": "2026-01-31T01:00:00.123456789Z", "s": {{"b": true}}}}"#,
        "0".repeat(40)
    );
    let (columns, run) = inferred(&input, "");
    assert_eq!(
        columns,
        "zip STRING, n BIGINT, x DOUBLE, long DECIMAL(38,0), exact DECIMAL(38,19), big DECIMAL(38,1), huge STRING, \
         mixed STRING, any VARIANT, day DATE, at TIMESTAMP, none STRING, gaps VARIANT, \
         s STRUCT<a: ARRAY<BIGINT>, b: BOOLEAN>"
    );
    run.says("`mixed`: its values are of several types")
        .says("`at`: its times are cut")
        .says("`huge`: no type");
    let run = Folder::new().write("rows", input).feeder("generate --input-file rows").run().exits(0);
    assert_eq!(run.json_lines()[0]["big"], "9007199254740993.0");

    let csv = "zip,phone,code,n,ok,when,unsure\n01067,+4930123,12e345,NULL,TRUE,31.01.2026 10:00,01/02/2026\n\
               10115,+4930124,1e5,7,false,,03/04/2026\n";
    let (columns, _) = inferred(csv, "");
    assert_eq!(
        columns,
        "zip STRING, phone STRING, code STRING, n BIGINT, ok BOOLEAN, when TIMESTAMP, unsure DATE"
    );
    assert_eq!(inferred("a;b\n1\u{a0}234,5;1\n10\u{a0}000;n/a\n", "").0, "a DOUBLE, b BIGINT");
    let (columns, run) = inferred("unsure\n01/02/2026\n", "");
    assert_eq!(columns, "unsure STRING");
    run.says("the day or the month may come first");
    let (columns, _) =
        inferred(r#"{"ts": 1769817600000, "id": 1769817600000}"#, "--time-unit ms --restamp seen");
    assert_eq!(columns, "ts TIMESTAMP, id BIGINT, seen TIMESTAMP");
}

#[test]
fn a_row_past_the_sample_that_does_not_fit_is_invalid() {
    let folder = Folder::new().write("rows", format!("n\n{}1.5\n", "1\n".repeat(50_000))).clone();
    folder
        .feeder("generate --input-file rows --count 60k")
        .run()
        .exits(1)
        .says("line 50002: n: expected a whole");
}

#[test]
fn renamed_keys_match_a_saved_schema_and_a_created_table() {
    let input = r#"{"id.orig_h": "a", "@t": 1, "t": 2, "2nd": {"Größe (cm)": 3}, "名前": "b", "住所": "c"}"#;
    let (folder, server) = (Folder::new().write("rows", input).clone(), Server::without_tables());
    let printed = folder.feeder("schema --input-file rows").run().exits(0).says("`id.orig_h` is `id_orig_h`");
    folder.write("saved.json", &printed.stdout);
    let saved = folder.feeder("generate --schema-file saved.json --input-file rows").run().exits(0);
    let row = saved.json_lines().remove(0);
    let values = Vec::from_iter(row.as_object().unwrap().values().cloned());
    assert_eq!(Value::from(values), json!(["a", 1, 2, {"Grosse_cm": 3}, "b", "c"]));
    assert_eq!((&row["t"], saved.stderr.as_str()), (&json!(2), ""));

    let create = "--input-file - --create-table --profile admin";
    folder.write_admin_profile(&server).feed(&server, create).stdin(input).run().exits(0).says("`id_orig_h`");
    // The table's own columns count from now on.
    folder
        .feed(&server, create)
        .stdin(r#"{"t": "4", "new": 1}"#)
        .run()
        .exits(0)
        .says("new matches no column");
    assert_eq!(server.rows(), [row, json!({"t": 4})]);
}

#[test]
fn a_key_that_is_the_columns_own_name_wins_over_a_renamed_one() {
    each([r#"{"@t": 1, "t": 2}"#, r#"{"t": 2, "@t": 1}"#, "@t,t\n1,2"], |input| {
        let run = read_file("t INT", input, "").exits(0).says("@t matches no column");
        assert_eq!(run.json_lines(), [json!({"t": 2})]);
    });
}

#[test]
fn stdin_keeps_the_rows_that_gave_its_columns() {
    let rows: String = (0..60_000).map(|n| format!("{n}\n")).collect();
    let folder = Folder::new().write("rows.gz", gzip(&format!("n\n{rows}"))).clone();
    let mut feeder = folder.feeder("generate --input-file - --count 100k --format csv");
    feeder.command.stdin(std::fs::File::open(folder.path("rows.gz")).unwrap());
    assert!(feeder.run().exits(0).stdout == format!("n\n{rows}"));
}

#[test]
fn a_pipe_that_stays_open_gives_columns_or_ends_with_the_run() {
    let start = |flags, first: &[u8]| {
        let (mut feeder, (reader, mut writer)) = (Folder::new().feeder(flags), std::io::pipe().unwrap());
        feeder.command.stdin(Stdio::from(reader));
        writer.write_all(first).unwrap();
        feeder.run()
    };
    let run = start("--local --input-file - --count 1 --report report.json", b"{\"n\": 1}\n{\"n\"");
    assert_eq!(run.exits(0).rows("acked"), 1);
    start("--local --input-file - --duration 1s", b"").exits(2).says("the input gave no valid row in 1");
}

#[test]
fn the_samples_own_rows_and_a_scenarios_table_need_no_schema() {
    let folder = Folder::new();
    folder.feeder("generate --output rows.jsonl").run().exits(0);
    let flags = "--local --input-file rows.jsonl --restamp event_time --eps max --report report.json";
    assert_eq!(folder.feeder(flags).run().exits(0).rows("acked"), 10);
    folder.write("s.yaml", "tables:\n  copied: {input_file: rows.jsonl, eps: max}\n");
    assert_eq!(
        folder.feeder("--local --config s.yaml --report report.json").run().exits(0).rows("acked"),
        10
    );
}

#[test]
fn csv_as_people_save_it_gives_the_rows_of_a_clean_one() {
    let clean =
        "name,price,day,at\n\"a, \"\"b\"\"\",1234.5,2026-01-31,2026-01-31T13:00:00Z\nc,2.125,2026-02-01,\n";
    let forms = [
        clean.to_owned(),
        format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("Sales of January,,,\n,,,\n\n{}", clean.replace('\n', "\n,,,\n\n")),
        "sep=;\nname;price;day;at\n\"a, \"\"b\"\"\";1.234,5;31.01.2026;31.01.2026 13:00\nc;2,125;1.2.2026;\n".into(),
        "name\tprice\tday\tat\t\na, \"b\"\t1,234.50\t1/31/2026\t1/31/2026 1:00 PM\t\nc\t 2.125 \t2/1/2026\tNULL\t\n".into(),
        "name|price|day|at\na, \"b\"|1234.5|31-Jan-2026|2026/01/31 14:00:00 +0100\nname|price|day|at\nc|2.125|Feb 1, 2026|\n"
            .into(),
    ];
    let expected = [
        json!({"name": "a, \"b\"", "price": 1234.5, "day": DAY_OF_JANUARY_31, "at": JANUARY_31 + 13 * HOUR}),
        json!({"name": "c", "price": 2.125, "day": DAY_OF_JANUARY_31 + 1}),
    ];
    each(forms, |form| {
        let given = read_file("name STRING, price DOUBLE, day DATE, at TIMESTAMP", &form, "");
        assert_eq!(given.exits(0).json_lines(), expected);
        let found = Folder::new().write("rows", form).feeder("generate --input-file rows").run();
        assert_eq!(found.exits(0).json_lines(), expected);
    });
}

#[test]
fn what_is_ambiguous_or_broken_in_csv_is_named() {
    let cases = [
        (
            &b"n,day\n1,01/02/2026\n"[..],
            1,
            "line 2: day: in \"01/02/2026\" the day or the month may come first",
        ),
        (b"n,day\n\"1,234\",\n", 1, "line 2: n: in \"1,234\" the comma may mark decimals or thousands"),
        (b"n,s\r\n1,\"a\r\nb\"\r\n2\r\n3,c\r\n", 1, "line 4: has 1 cell, and the header has 2"),
        (b"n,s\n1,a\n2,b,c\n3,d\n", 1, "line 3: has 3 cells"),
        (b"n,s\n1,a\n2,\"b\n3,c\n", 1, "line 3: a quote opens and never closes"),
        (b"n,s\n1,gr\xf6\xdfe\n", 1, "line 2: is not UTF-8 text; save the file as UTF-8"),
        (b"n;s\n1.234;a\n", 0, "`n`: the point in 1.234 is read as a decimal point"),
        (b"n,day\n1,46053\n", 0, "`day`: its numbers are read as days since 1970"),
        (b"1,a\n2,b\n", 2, "line 1 holds values where the header should be"),
        (b"x,y\n1,2\n", 2, "none of the names in its CSV header (`x`, `y`) is a column"),
        (b"PK\x03\x04", 2, "an Excel workbook"),
        (b"Obj\x01", 2, "it is an Avro data file"),
        (&gzip("n\n1\n")[..14], 2, "its compressed data is damaged or cut off"),
    ];
    each(cases, |(input, status, reason)| {
        read_file("n DOUBLE, s STRING, day DATE", input, "").exits(status).says(reason);
    });
}

#[test]
fn generated_csv_and_parquet_replay_as_the_same_rows() {
    let folder = Folder::new();
    let generate = |flags: &str| {
        let feeder = folder.feeder("generate --preset orders --seed 1 --clock 2026-01-01 --count 1500");
        feeder.flags(flags).run().exits(0).stdout
    };
    let rows = generate("");
    for file in ["rows.csv", "rows.parquet"] {
        generate(&format!("--output {file}"));
        assert!(generate(&format!("--input-file {file}")) == rows, "{file}");
    }
    assert!(folder.feeder("generate --input-file rows.parquet --count 1500").run().exits(0).stdout == rows);
    let run = read_file("s STRING, n INT", "s,n\n\"\",1\n,2\n", "").exits(0);
    assert_eq!(run.json_lines(), [json!({"s": "", "n": 1}), json!({"n": 2})]);
}

#[test]
fn a_folder_gives_its_data_files_in_order_with_its_keys_as_columns() {
    let folder = Folder::new();
    folder.write("in/region=north/hour=10/part-0.parquet", amounts([3]));
    folder.write("in/region=north/hour=9/part-0.csv.gz", gzip("amount\n2\n"));
    folder.write("in/region=a%2Fb/hour=__HIVE_DEFAULT_PARTITION__/1.json", "{\"amount\": 1}");
    for marker in ["_SUCCESS", ".part-0.crc", "_temporary/0.json"] {
        folder.write(&format!("in/{marker}"), "{\"amount\": 0}");
    }
    folder.write("in/empty.json", "").write("in/no-rows.parquet", amounts([]));
    let expected = [
        json!({"amount": 1, "region": "a/b"}),
        json!({"amount": 2, "region": "north", "hour": 9}),
        json!({"amount": 3, "region": "north", "hour": 10}),
    ];
    for input in ["in", "in/*", "in/**/*.*"] {
        let run = folder.feeder("generate --input-file").arg(input).run().exits(0);
        assert_eq!((run.json_lines(), run.stderr.as_str()), (expected.to_vec(), ""), "{input}");
    }
    let one = "--input-file in/region=north/hour=10/part-0.parquet";
    let run = read(&folder, "amount INT, region STRING, hour INT, note STRING, tip INT", one).exits(0);
    assert_eq!(run.json_lines(), expected[2..]);
    assert_eq!(run.stderr, "warning: not in the input, and so left NULL: `note`, `tip`\n");

    let refused = |flags| folder.feeder("generate").flags(flags).run().exits(2);
    refused("--input-file in/*.tsv").says("no file matches");
    refused("--input-file in --output in/no-rows.parquet").says("also reads that file");
    folder.write("in/_delta_log/0.json", "{}");
    for flags in ["--input-file in", "--input-file in/region=north", "--input-file in/*/*/*.parquet"] {
        refused(flags).says("is a Delta table");
    }
}

#[test]
fn a_raw_column_takes_each_record_whole() {
    let cases = [
        ("a.jsonl", br#"{"amount":1}"#.to_vec(), r#"{"amount":1}"#),
        ("a.csv", b"amount,b\n01,\n".to_vec(), r#"{"amount":"01","b":null}"#),
        ("a.parquet", amounts([1]), r#"{"amount":1}"#),
        ("a.log.gz", gzip("[info] up, 1\n"), r#""[info] up, 1""#),
    ];
    each(cases, |(name, input, record)| {
        let folder = Folder::new().write(name, input).clone();
        let flags = format!("--input-file {name} --raw-column body --restamp at --clock 2026-01-31");
        let expected = [json!({"body": record, "at": JANUARY_31})];
        assert_eq!(folder.feeder("generate").flags(&flags).run().exits(0).json_lines(), expected);
        let text = read(&folder, "body STRING, at TIMESTAMP", &flags).exits(0).json_lines();
        assert_eq!(text[0]["body"], record.trim_matches('"'));
        read(&folder, "body INT, at TIMESTAMP", &flags).exits(2).says("must be a variant or a string");
    });
}

#[test]
fn no_time_lands_in_1970_by_mistake() {
    let columns = "sent TIMESTAMP, expires TIMESTAMP, day DATE";
    let run = read_file(columns, r#"{"sent": 1767225600123, "expires": 1767229200}"#, "--time-unit ms");
    assert_eq!(run.exits(1).says("expires: 1767229200 would land in 1970").stdout, "");
    let input =
        "{\"sent\": \"20260131\", \"day\": \"20260131\"}\n{\"sent\": \"20260131120000\"}\n{\"sent\": 46053}";
    let run =
        read_file(columns, input, "").exits(1).says("line 3: sent: 46053 does not look like microseconds");
    let expected =
        [json!({"sent": JANUARY_31, "day": DAY_OF_JANUARY_31}), json!({"sent": JANUARY_31 + 12 * HOUR})];
    assert_eq!(run.json_lines(), expected);
}

#[test]
fn plain_conversions_are_made_and_those_that_change_a_value_are_told() {
    let input = r#"{"code": 404}
        {"detail": {"k":1}}
        {"ts": "2026-01-31T00:00:00Z"}
        {"code": "a", "qty": "", "x": 9007199254740993}"#;
    let run = read_file("code STRING, detail STRING, ts BIGINT, qty INT, x DOUBLE", input, "--time-unit ms");
    let run = run
        .exits(0)
        .says("`ts`: its times are sent as milliseconds")
        .says("`x`: it has numbers with more digits");
    let expected = [
        json!({"code": "404"}),
        json!({"detail": "{\"k\":1}"}),
        json!({"ts": JANUARY_31 / 1000}),
        json!({"code": "a", "x": 9007199254740992.0}),
    ];
    assert_eq!(run.json_lines(), expected);
}

#[test]
fn parquet_rows_that_do_not_fit_are_invalid_one_by_one_and_in_any_shard() {
    let lists = (0..2_100).map(|row| Some([Some(row).filter(|row| *row != 1_501)]));
    let columns: Vec<(_, ArrayRef)> = vec![
        (
            "n",
            Arc::new(Int64Array::from_iter_values((0..2_100).map(|n| if n == 1_003 { 1 << 40 } else { n }))),
        ),
        (
            "x",
            Arc::new(Float64Array::from_iter_values((0..2_100).map(|n| if n == 5 { f64::NAN } else { 0.5 }))),
        ),
        ("s", Arc::new(StringArray::from_iter_values((0..2_100).map(|n| if n == 7 { "abc" } else { "éé" })))),
        ("a", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ];
    let input = parquet(columns, Compression::UNCOMPRESSED);
    each(ROW_TRANSPORTS, |transport| {
        let server =
            Server::with_columns("n INT, x DOUBLE, s VARCHAR(2), a ARRAY<BIGINT>, absent DECIMAL(4,2)");
        let flags = format!("--input-file rows --eps max --shard 1/2 --seed 1 --transport {transport}");
        let run = Folder::new().write("rows", &input).feed(&server, &flags).run().exits(1);
        let run = run.says("row 6: x: expected a finite").says("row 8: s: expected a string of at most 2");
        run.says("row 1004: n: expected a whole number").says("row 1502: a[0]: is null");
        let mut rows = server.rows();
        rows.sort_by_key(|row| row["n"].as_i64());
        let valid = (1..2_100).step_by(2).filter(|n| ![5, 7, 1_003, 1_501].contains(n));
        assert!(rows.into_iter().eq(valid.map(|n| json!({"n": n, "x": 0.5, "s": "éé", "a": [n]}))));
    });
}

#[test]
fn a_compressed_line_without_an_end_is_given_up() {
    // Sixty-four gigabytes, which would take minutes to read.
    let endless = zstd(&"a".repeat(16 << 20)).repeat(4_096);
    each([("{\"s\": \"", 2), ("s\na\nb\n\"", 1)], |(start, status)| {
        let run = read_file("s STRING", [zstd(start), endless.clone()].concat(), "");
        run.exits(status).says("a row is longer than the limit of 32 MiB, and has no end");
    });
}

#[test]
fn a_header_above_rows_with_too_many_cells_is_no_title() {
    let inputs = [
        "id,name\nA1,Smith, J\nA2,Doe, K\nA3,Roe, L\n",
        "id,name\nA1,Berlin,\nA2,Paris,x\nA3,Rome,y\nA4,Oslo,z\n",
        "Our people\nid;name\nA1;x;2\nA2;y;4\nA3;z;6\n",
    ];
    each(inputs, |input| {
        read_file("id STRING, name STRING", input, "")
            .exits(1)
            .says("line 3: has 3 cells, and the header has 2");
        let found = Folder::new().write("rows", input).feeder("generate --input-file rows").run();
        assert!(found.status != Some(0) && found.stderr.contains("has 3 cells, and the header has 2"));
    });
    let names = read_file("name STRING", "name\nSmith, J\nDoe, K\n", "").exits(0).json_lines();
    assert_eq!(names, [json!({"name": "Smith, J"}), json!({"name": "Doe, K"})]);
}

#[test]
fn a_title_of_several_cells_is_skipped() {
    let titles = ["People", "People, by name", "Exported,2026-01-31", "Owner:,Ada", "Report,People\n"];
    let texts = titles.map(|title| format!("{title}\nid,name,n\nA1,x,y\nA2,z,w\n"));
    each(texts.into_iter().chain(["Report,People\nid,name,n\nA1,x,1\nA2,z,2\n".into()]), |input| {
        let run = read_file("id STRING", input, "").exits(0).says("is taken as the header");
        assert_eq!(run.json_lines(), [json!({"id": "A1"}), json!({"id": "A2"})]);
    });
}

#[test]
fn inference_tells_of_zeros_that_it_drops_and_of_no_comma_that_is_not_there() {
    let input =
        "a,b,c,price,x,ip\n1.10,1.9,2,1.10,2.0,192.168.100.200\n1.1,1.10,2.0,2.50,2.25,172.168.100.101\n";
    let (columns, run) = inferred(input, "");
    assert_eq!(columns, "a DOUBLE, b DOUBLE, c DOUBLE, price DOUBLE, x DOUBLE, ip STRING");
    let run = run.says("warning: `a`, `b`, `c`: it is read as numbers, so 1.10 and 1.1 are the same");
    assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
}

#[test]
fn a_stray_file_among_a_folders_data_is_skipped_with_a_note() {
    let folder = Folder::new();
    folder.write("in/1.csv", "a\n1\n").write("in/notes.txt", "notes\nmore\n").write("in/part-2", "a\n2\n");
    folder.write("texts/1.txt", "a\n3\n");
    each(["in", "in/*"], |input| {
        let run = folder.feeder("generate --input-file texts --input-file").arg(input).run().exits(0);
        let rows = run.says("notes.txt is skipped").json_lines();
        assert_eq!(rows, [3, 1, 2].map(|a| json!({"a": a})));
    });
    assert_eq!(folder.feeder("generate --input-file in/notes.txt").run().exits(0).json_lines().len(), 1);
}
