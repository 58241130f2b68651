//! Table definitions in the files that people keep them in, and files that hold none.

use serde_json::{Value, json};

use crate::support::{Folder, Outcome, Server, TABLE};

fn schema(folder: &Folder, name: &str, flags: &str) -> Outcome {
    folder.feeder(&format!("schema --schema-file {name} {flags}")).run()
}

/// The columns as SQL on one line.
#[track_caller]
fn columns_in(outcome: Outcome) -> String {
    let sql = outcome.exits(0).stdout;
    Vec::from_iter(sql.lines().filter_map(|line| line.strip_prefix("  "))).join(" ").replace('`', "")
}

fn read(name: &str, content: impl AsRef<[u8]>, table: &str) -> Outcome {
    schema(Folder::new().write(name, content), name, &format!("--as sql --table-name main.raw.{table}"))
}

const TRIPS: &str = "km INT, driver STRING";

#[test]
fn ddl_is_found_in_notebooks_markdown_and_query_results() {
    let cell = |kind: &str, source: Value| json!({"cell_type": kind, "source": source, "outputs": []});
    let notebook = json!({"nbformat": 4, "cells": [
        cell("markdown", json!(["It's like\n", "```sql\n", "CREATE TABLE example (x INT)\n", "```"])),
        cell("code", json!(["%%sql\n", "CREATE TABLE trips (km INT)"])),
        cell("code", json!("spark.sql('ALTER TABLE trips ADD COLUMN driver STRING')")),
    ]});
    for (name, content) in [
        ("n.ipynb", notebook.to_string().as_str()),
        (
            "magic.py",
            "# Databricks notebook source\n# MAGIC %md\n# MAGIC Let's create table trips (once)\n\n# COMMAND ----------\n\n\
             # DBTITLE 1,Trips\n# MAGIC %sql\n# MAGIC CREATE TABLE trips (\n# MAGIC   km INT,\n# MAGIC\n# MAGIC   driver STRING)",
        ),
        (
            "python.sql",
            "-- Databricks notebook source\nUSE x\n\n-- COMMAND ----------\n\n-- MAGIC %python\n\
             -- MAGIC spark.sql(f\"CREATE TABLE {t} (km INT, driver STRING)\")",
        ),
        (
            "fenced.md",
            "Don't forget:\n\n1. Run\n   ```sql\n   CREATE TABLE t (km INT,\n\n driver STRING)\n   ```\nIt's done.",
        ),
        ("python.md", "~~~python\nspark.sql('''CREATE TABLE t (km INT, driver STRING)''')\n~~~"),
        (
            "indented.md",
            "Create table t (see below).\n\n    CREATE TABLE t (km INT, driver STRING)\n\nThat's all.",
        ),
        (
            "shown.csv",
            "createtab_stmt\n\"CREATE TABLE t (\n  km INT COMMENT \"\"a, b\"\",\n  driver STRING)\nUSING delta\n\"\n",
        ),
    ] {
        assert_eq!(columns_in(read(name, content, "t")), TRIPS, "{name}");
        assert_eq!(columns_in(read(name, content.replace('\n', "\r"), "t")), TRIPS, "{name}");
        let windows = format!("\u{feff}{}", content.replace('\n', "\r\n"));
        assert_eq!(columns_in(read(name, windows, "t")), TRIPS, "{name}");
    }
}

#[test]
fn python_strings_are_joined_and_filled_in_as_python_would() {
    for code in [
        "spark.sql(f'''\nCREATE TABLE {cfg['db']}.{quote(name)} (km INT, driver STRING COMMENT 'it\\\\'s {{x}}')''')",
        r#"spark.sql("CREATE TABLE {}.{t} (km INT, driver STRING)".format(db, t=t))"#,
        r#"spark.sql("CREATE TABLE %s (km INT, driver STRING)" % name)"#,
        "spark.sql(\"CREATE TABLE \" + db.name() + \".t (\"  # it's new\n  \"km INT, \"\n  'driver STRING)')",
        "sql = 'CREATE TABLE IF NOT EXISTS t (km INT,' \\\n  ' driver'\nsql += ' STRING)'\nprint(f'Running {sql}')",
        "columns = (\n'km INT, driver STRING'\n)\nspark.sql(f'CREATE TABLE t ({columns})')",
        "'''Create table trips (if it's missing).'''\n# spark.sql('CREATE TABLE old (x INT)')\n\
         log('Create table failed (no access)')\nspark.sql('CREATE TABLE t (km INT, driver STRING)')",
    ] {
        assert_eq!(columns_in(read("job.py", code, "other")), TRIPS, "{code}");
    }
}

#[test]
fn the_table_name_picks_among_the_tables_of_a_script() {
    let code = "first = f'{catalog}.raw.trips'\nspark.sql(f'CREATE TABLE {first} (a INT)')\n\
                spark.sql(f'CREATE TABLE {stops_table} (b INT)')\nspark.sql(f'CREATE TABLE {fares_table} (c INT)')";
    for (table, column) in [("trips", "a INT"), ("stops", "b INT"), ("fares", "c INT")] {
        assert_eq!(columns_in(read("job.py", code, table)), column);
    }
    schema(Folder::new().write("job.py", code), "job.py", "")
        .exits(2)
        .says("{catalog}.raw.trips")
        .says("--table-name");
}

#[test]
fn a_mistake_in_embedded_ddl_has_the_line_of_the_file() {
    read("job.py", "import x\n\nsql = '''\nCREATE TABLE t (\na INT,\nb DAET)'''", "t")
        .exits(2)
        .says("line 6: column `b`");
    read("a.md", "# T\n```sql\nCREATE TABLE t (a INT,\nb STRING COMMENT 'x)\n```", "t")
        .exits(2)
        .says("line 4: not valid SQL");
    read("job.py", "spark.sql(f'CREATE TABLE t ({columns()})')", "t").exits(2).says("found a placeholder");
    read("job.py", "df.write.saveAsTable('t')", "t")
        .exits(2)
        .says("this Python file")
        .says("df.schema.json()");
}

#[test]
fn a_constraint_may_have_a_placeholder_in_its_name() {
    let ddl = "CREATE TABLE ${db}.${t} (n INT, CONSTRAINT ${t}_pk PRIMARY KEY (n), CONSTRAINT c_{{ env }} CHECK (n > 0))";
    assert_eq!(columns_in(read("t.sql", ddl, "t")), "n INT NOT NULL");
}

#[test]
fn a_nullable_column_whose_name_zerobus_cannot_take_is_left_null() {
    let ddl = "CREATE TABLE t (n INT, `3d_model` STRING, geo STRUCT<`x y`: INT>)";
    let (server, folder) = (Server::with_columns("n INT"), Folder::new());
    let run = folder.write("t.sql", ddl).feed(&server, "--schema-file t.sql --count 2").run().exits(0);
    run.says("starts with a digit, so `3d_model` is left NULL")
        .says("column `geo.x y`")
        .says("so `geo` is left NULL");
    server.assert_holds(2);
}

#[test]
fn a_struct_type_of_spark_is_a_schema() {
    let field = |name, kind: Value, nullable| json!({"name": name, "type": kind, "nullable": nullable, "metadata": {}});
    let fields = [
        field("n", json!("long"), false),
        field("labels", json!({"type": "array", "elementType": "string", "containsNull": true}), true),
        field("fare", json!({"type": "struct", "fields": [field("net", json!("decimal(8,2)"), true)]}), true),
        field("wait", json!("interval day"), true),
    ];
    let run = read("s.json", json!({"type": "struct", "fields": fields}).to_string(), "t")
        .says("`wait` is left NULL");
    assert_eq!(columns_in(run), "n BIGINT NOT NULL, labels ARRAY<STRING>, fare STRUCT<net: DECIMAL(8,2)>");
}

#[test]
fn an_avro_record_is_a_schema() {
    let avro = json!({"type": "record", "name": "Trip", "namespace": "taxi", "fields": [
        {"name": "n", "type": "long"},
        {"name": "labels", "type": ["null", {"type": "array", "items": "string"}]},
        {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["HIRED"]}},
        {"name": "states", "type": {"type": "map", "values": "taxi.State"}},
        {"name": "origin", "type": [{"type": "record", "name": "Stop", "fields": [{"name": "x", "type": "float"}]}, "null"]},
        {"name": "goal", "type": "Stop"},
        {"name": "seen", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "fare", "type": {"type": "bytes", "logicalType": "decimal", "precision": 8, "scale": 2}},
        {"name": "extra", "type": ["null", "string", "int"]},
        {"name": "next", "type": ["null", "Trip"]},
    ]});
    let run =
        read("trip.avsc", avro.to_string(), "t").says("taxi.Trip holds itself").says("`next` is left NULL");
    assert_eq!(
        columns_in(run),
        "n BIGINT NOT NULL, labels ARRAY<STRING>, state STRING NOT NULL, states MAP<STRING, STRING> NOT NULL, \
         origin STRUCT<x: FLOAT NOT NULL>, goal STRUCT<x: FLOAT NOT NULL> NOT NULL, seen TIMESTAMP NOT NULL, \
         fare DECIMAL(8,2) NOT NULL, extra VARIANT"
    );
    let folder = Folder::new();
    let rows =
        folder.write("t.json", avro.to_string()).feeder("generate --schema-file t.json").run().exits(0);
    assert!(rows.json_lines().iter().all(|row| row["state"] == "HIRED"));
}

#[test]
fn a_protobuf_message_is_a_schema_with_the_types_that_it_imports() {
    let trip = r#"syntax = "proto2"; package taxi.v1;
        import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
        import "taxi/stop.proto"; import "validate/validate.proto";
        message Trip {
          enum State { STATE_UNSPECIFIED = 0; HIRED = 1; }
          required int64 n = 1 [(validate.rules).int64.gt = 0];
          repeated string labels = 2;
          optional State state = 3;
          map<string, Stop> stops = 4;
          optional google.protobuf.Timestamp seen = 5;
          optional google.protobuf.Int32Value seats = 6;
          optional uint64 paid = 7; // Unix time in seconds
          optional Trip next = 8;
          optional other.Money tip = 9;
        }"#;
    let folder = Folder::new();
    folder
        .write("taxi/v1/trip.proto", trip)
        .write("taxi/stop.proto", "package taxi; message Stop { optional float x = 1; }");
    let run = schema(&folder, "taxi/v1/trip.proto", &format!("--as sql --table-name {TABLE}"));
    assert_eq!(
        columns_in(
            run.says("`next` is left NULL").says("other.Money (put validate/validate.proto beside this one)")
        ),
        "n BIGINT NOT NULL, labels ARRAY<STRING>, state STRING, stops MAP<STRING, STRUCT<x: FLOAT>>, seen TIMESTAMP, \
         seats INT, paid BIGINT"
    );
    let rows = folder
        .feeder("generate --schema-file taxi/v1/trip.proto --clock 2026-01-01 --count 1")
        .run()
        .exits(0);
    let row = &rows.json_lines()[0];
    assert_eq!((&row["state"], &row["paid"]), (&json!("HIRED"), &json!(1_767_225_600)));
}

#[test]
fn the_message_is_the_one_that_no_other_uses_or_the_one_that_is_named() {
    let two = "syntax = 'proto3'; message Stop { int32 x = 1; } message Trip { Stop goal = 1; }";
    assert_eq!(columns_in(read("t.proto", two, "t")), "goal STRUCT<x: INT>");
    let folder = Folder::new();
    folder.write("t.proto", format!("{two} message Fare {{ double net = 1; }}"));
    schema(&folder, "t.proto", "").exits(2).says("several messages (Fare, Trip); pick one with --message");
    schema(&folder, "t.proto", "--message Tip")
        .exits(2)
        .says("none of the messages (Fare, Stop, Trip) is Tip");
    assert_eq!(columns_in(schema(&folder, "t.proto", "--message stop --as sql --local")), "x INT");
    read("t.proto", "syntax = 'proto3';\nmessage A { int32 x }", "t")
        .exits(2)
        .says("line 2: not valid proto");
}

#[test]
fn named_types_that_multiply_or_nest_without_end_are_refused() {
    let levels = (0..19).map(|n| {
        format!("message M{n} {{ required M{0} a = 1; required M{0} b = 2; required M{0} c = 3; }}", n + 1)
    });
    let wide = String::from_iter(levels) + "message M19 { required int32 x = 1; }";
    read("t.proto", wide, "t").exits(2).says("over 20000 fields");
    read("t.proto", "message A {".repeat(50_000), "t").exits(2).says("braces open at once");
}

#[test]
fn a_file_of_another_kind_is_refused_by_the_name_of_that_kind() {
    for (name, content, kind, advice) in [
        ("rows", &b"PAR1\x15\x04\xff"[..], "a Parquet file", "--like"),
        ("rows.csv.gz", b"\x1f\x8b\x08\x00", "a gzip file", "--input-file"),
        ("rows.xlsx", b"PK\x03\x04\x14\x00\xff", "an Excel", "as CSV"),
        ("rows.avro", b"Obj\x01\x04\x16avro.schema", "an Avro data file", ".avsc"),
        ("t.sql", b"C\0R\0E\0", "UTF-16 text", "iconv"),
        ("rows.csv", b"name;size\nK\xf6ln;3\n", "CSV data", "--like"),
        ("rows.txt", b"name,note\na,it's\n", "CSV data", "--input-file"),
        ("rows.json", b"{\"n\": 1}\n{\"n\": 2}\n", "JSON Lines data", "--like"),
        ("rows.json", br#"[{"name": "Ada", "age": 36}]"#, "JSON data", "--like"),
        ("x.scala", b"object X { val a = 1 }", "Scala code", ".sql"),
        ("x.thrift", b"struct X { 1: i32 a }", "a .thrift file", ".sql"),
        ("row.json", br#"{"n": 1}"#, "JSON data", "--input-file"),
        ("s.json", br#"{"type": "object", "properties": {}}"#, "a JSON Schema", "--like"),
    ] {
        read(name, content, "t").exits(2).says(&format!("{name}: this is {kind}")).says(advice);
    }
    schema(Folder::new().write("parts/a", ""), "parts", "").exits(2).says("this is a folder");
}
