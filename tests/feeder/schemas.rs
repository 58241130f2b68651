//! Schema files: what they may say, and what is said about those that make no sense.

use serde_json::{Value, json};

use crate::support::{Folder, Outcome, TABLE};

fn convert(name: &str, content: impl AsRef<[u8]>, flags: &str) -> Outcome {
    Folder::new().write(name, content).feeder(&format!("schema --schema-file {name} {flags}")).run()
}

fn with_columns(columns: &str) -> Outcome {
    convert(
        "schema.json",
        format!(r#"{{"columns": [{columns}]}}"#),
        &format!("--as sql --table-name {TABLE}"),
    )
}

fn columns_of(outcome: Outcome) -> Value {
    serde_json::from_str::<Value>(&outcome.exits(0).stdout).unwrap()["columns"].take()
}

#[test]
fn every_problem_is_listed_at_once_with_its_file_and_column() {
    let cases = [
        (r#""type": "int", "min": 9, "max": 1"#, "`min` (9) is above `max` (1)"),
        (r#""type": "double", "min": 20"#, "`min` (20.0) is above `max` (1.0 by default)"),
        (r#""type": "byte", "max": 128"#, "`max` must be a whole number from -128 to 127, not 128"),
        (r#""type": "long", "max": 9223372036854775808"#, "`max` must be a whole number"),
        (r#""type": "float", "max": 1e39"#, "`max` must be a number from"),
        (r#""type": "decimal(4,2)", "max": 1.234"#, "`max` must be a number of at most 2 decimal places"),
        (r#""type": "decimal(39,0)""#, "\"decimal(39,0)\" must be decimal(p,s)"),
        (r#""type": "boolean", "true_probability": 2"#, "`true_probability` must be a number from 0 to 1"),
        (r#""type": "string", "choices": []"#, "`choices` must be a list of 1 to"),
        (r#""type": "int", "choices": [1, "two"]"#, "`choices` must be each a whole number"),
        (r#""type": "int", "choices": [1, 2], "weights": [1]"#, "`weights` must be a list of 2 numbers"),
        (r#""type": "int", "choices": [1, 2], "weights": [0, 0]"#, "`weights` must add up to"),
        (r#""type": "string", "alphabet": """#, "`alphabet` must be a string of at least one character"),
        (r#""type": "string", "length": 1e9"#, "`length` must be a whole number from 0 to 16777216"),
        (r#""type": "varchar(4)", "length": 5"#, "`length` must be a whole number from 0 to 4"),
        (r#""type": "varchar(20)", "format": "uuid""#, "`format` needs 36 characters"),
        (r#""type": "string", "lenght": 4"#, "`lenght` is not an option; did you mean `length`?"),
        (r#""type": "string", "anomaly": {}"#, "`anomaly` has no effect on this string column"),
        (r#""type": "strng""#, "\"strng\" is not a type that Zerobus takes; did you mean string?"),
        (r#""tpye": "int""#, "needs `type`"),
        (r#""type": "array""#, "needs `element`"),
        (r#""type": "variant", "fields": [{"name": "a", "omit": true}]"#, "`fields` needs at least one"),
        (r#""type": "int", "required": true, "choices": [1, null]"#, "`choices` gives nulls"),
        (r#""type": "int", "per_entity": true"#, "`per_entity` needs their number"),
        (
            r#""type": "int", "distribution": {"kind": "normal", "mean": 1}"#,
            "`distribution.stddev` is missing",
        ),
        (r#""type": "int", "cases": {"column": "none", "when": {}}"#, "`cases.column` must name a column"),
        (
            r#""type": "map", "min_length": 3, "key": "boolean", "value": "int""#,
            "needs at least 3 distinct keys",
        ),
    ];
    let columns = cases.iter().enumerate().map(|(n, (body, _))| format!(r#"{{"name": "c{n}", {body}}}"#));
    let mut outcome = with_columns(&columns.collect::<Vec<_>>().join(",")).exits(2);
    for (n, (_, problem)) in cases.iter().enumerate() {
        outcome = outcome.says(&format!("schema.json: column `c{n}`: {problem}"));
    }
    outcome.says(&format!("{} problems", cases.len()));
}

#[test]
fn a_nested_problem_has_its_whole_path() {
    with_columns(
        r#"{"name": "items", "type": "array", "element": {"type": "struct", "fields": [
            {"name": "kind", "type": "string", "choices": ["book", "game"]},
            {"name": "price", "type": "int", "cases": {"column": "kind", "when": {"boook": {}, "game": {"max": -1}}}}
        ]}}"#,
    )
    .exits(2)
    .says("`items.element.price`: `cases.when.boook` is not among the choices of `kind`; did you mean \"book\"?")
    .says("`items.element.price`: `cases.when.game.min` (0 by default) is above `max` (-1)");
}

#[test]
fn names_that_zerobus_refuses_are_named() {
    let names = ["1st", "a b", "id.orig", "größe", "_metadata", "a", "A"];
    let columns = names.map(|name| json!({"name": name, "type": "int"}).to_string()).join(",");
    let ddl = format!("CREATE TABLE t ({})", names.map(|name| format!("`{name}` INT NOT NULL")).join(", "));
    for mut outcome in [with_columns(&columns), convert("t.sql", ddl, "")] {
        for name in names.into_iter().filter(|name| *name != "a") {
            outcome = outcome.exits(2).says(&format!("column `{name}`"));
        }
    }
}

#[test]
fn keywords_work_as_names_because_sql_quotes_them() {
    let ddl = "CREATE TABLE t (dec INT, time LONG, user STRING, check DATE, constraint INT, Address STRUCT<URL: STRING>)";
    let expected = "CREATE TABLE IF NOT EXISTS `my-cat`.`s`.`t` (\n  `dec` INT,\n  `time` BIGINT,\n  `user` STRING,\n  \
                    `check` DATE,\n  `constraint` INT,\n  `Address` STRUCT<`URL`: STRING>\n) USING DELTA;\n";
    assert_eq!(convert("t.sql", ddl, "--as sql --table-name my-cat.s.t").exits(0).stdout, expected);
}

#[test]
fn a_schema_past_a_limit_is_refused_with_the_limit() {
    let wide = |count| {
        (0..count).map(|n| format!(r#"{{"name": "c{n}", "type": "int"}}"#)).collect::<Vec<_>>().join(",")
    };
    with_columns(&wide(2_000)).exits(0);
    with_columns(&wide(2_001)).exits(2).says("2001 columns, and Zerobus takes at most 2000");
    with_columns(&format!(r#"{{"name": "s", "type": "struct", "fields": [{}]}}"#, wide(20_001)))
        .exits(2)
        .says("over 20000");

    let deep = |levels| {
        let (open, close) =
            (r#"{"name": "s", "type": "struct", "fields": ["#.repeat(levels), "]}".repeat(levels));
        with_columns(&format!("{open}{}{close}", wide(1)))
    };
    deep(20).exits(0);
    for levels in [21, 50_000] {
        deep(levels).exits(2).says("deeper than the limit of 20");
        let ddl = format!("CREATE TABLE t (a {}INT{})", "ARRAY<".repeat(levels), ">".repeat(levels));
        convert("t.sql", ddl, "").exits(2).says("deeper than the limit of 20");
    }
    with_columns(
        r#"{"name": "a", "type": "array", "length": 1000, "element": {"type": "binary", "length": 1e6}}"#,
    )
    .exits(2)
    .says("column `a`: a row could be larger than the limit of 64 MiB");
    convert("big.json", " ".repeat(9 << 20), "").exits(2).says("limit of 8 MiB");
    convert("big.sql", ";".repeat(3 << 20), "").exits(2).says("limit of 2 MiB");
}

#[test]
fn cases_that_multiply_past_the_limit_are_refused() {
    let kind = json!({"name": "kind", "type": "int", "choices": [0, 1]});
    let cases = json!({"column": "kind", "when": {"0": {}, "1": {}}});
    let nested = |levels| {
        let column = (0..levels).fold(
            json!({"name": "leaf", "type": "int"}),
            |inner, _| json!({"name": "s", "type": "struct", "cases": cases, "fields": [kind, inner]}),
        );
        with_columns(&format!("{kind}, {column}"))
    };
    nested(5).exits(0);
    nested(18).exits(2).says("column `s`: with each case written out in full").says("limit of 8 MiB");
}

#[test]
fn a_file_that_is_no_schema_says_why() {
    for (content, reason) in [
        (&b" \n"[..], "the schema file is empty"),
        (b"{\"columns\": []}", "the schema has no column to fill"),
        (b"{\"colums\": []}", "is `colums` meant to be that?"),
        (b"{\"columns\": [\n{\"name\": \"a\",}]}", "at line 2"),
        (
            b"[\n{\"name\": \"a\", \"type\": \"int\", \"max\": 1, \"max\": 2}]",
            "line 2: this object has `max` twice",
        ),
        (b"\xff\xfe{\0}\0", "this is UTF-16 text"),
    ] {
        convert("schema.json", content, "").exits(2).says("schema.json").says(reason);
    }
}

#[test]
fn a_schema_as_people_save_it_reads_like_a_clean_one() {
    let clean = r#"{"columns": [{"name": "id", "type": "string", "format": "uuid"}, {"name": "n", "type": "decimal(9,2)"}]}"#;
    let saved = "\u{feff}{\"comment\": \"x\",\r\n\"columns\": [{\"name\": \"id\", \"type\": \" STRING \", \"format\": \"UUID\"},\r\n\
                 {\"name\": \"gone\", \"omit\": true}, {\"name\": \"n\", \"type\": \"Numeric(9, 2)\", \"max\": null}]}\r\n";
    let rows = |text| {
        Folder::new().write("s.json", text).feeder("generate --schema-file s.json --seed 1").run().exits(0)
    };
    assert_eq!(rows(saved).stdout, rows(clean).stdout);
}

#[test]
fn bounds_and_choices_keep_every_digit() {
    let (long, decimal) = ("9223372036854775807", "-1234567890123456789012345678.9012345678");
    let schema = format!(
        r#"[{{"name": "a", "type": "long", "min": {long}, "max": "{long}"}},
            {{"name": "b", "type": "decimal(38,10)", "min": {decimal}, "max": {decimal}}},
            {{"name": "c", "type": "date", "choices": ["1969-12-31"]}}]"#
    );
    let folder = Folder::new();
    folder.write("again.json", convert("s.json", schema, "").exits(0).stdout);
    let row = folder.feeder("generate --schema-file again.json --count 1").run().exits(0).stdout;
    assert_eq!(row, format!("{{\"a\":{long},\"b\":\"{decimal}\",\"c\":-1}}\n"));
}

const KEPT_DDL: &str = "\u{feff}-- Databricks notebook source\r
USE CATALOG ${catalog};\r
CREATE TABLE IF NOT EXISTS <catalog>.<your schema>.other (x INT)\r
/* CREATE TABLE ghost (y INT); */\r
create or replace table ${catalog}.`raw`.`Events` (\r
  id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 1 INCREMENT BY 1),\r
  `src_ip` STRING NOT NULL COMMENT 'it\\'s (really), a > b;',\r
  ClientIP INT DEFAULT coalesce(NULL, 0),\r
  ts_ms LONG, response_time_ms LONG,\r
  code CHAR(2) COLLATE UTF8_LCASE,\r
  day DATE GENERATED ALWAYS AS (CAST(ts AS DATE)),\r
  parts MAP<STRING, STRUCT<`qty`: SMALLINT NOT NULL COMMENT \"a, b\", blobs ARRAY<BINARY>>>,\r
  tenant STRING,\r
  CONSTRAINT pk PRIMARY KEY (tenant) RELY\r
) USING DELTA PARTITIONED BY (tenant, day) COMMENT 'x' TBLPROPERTIES ('a' = 'b');\r
GRANT CREATE TABLE ON SCHEMA raw TO `someone`;\r
CREATE TABLE copy AS SELECT count(*) FROM other";

#[test]
fn ddl_as_people_keep_it_becomes_a_schema_file_with_plausible_values() {
    let parts: Vec<String> = (0..10).map(|n| format!("part-{n}")).collect();
    let mut columns = columns_of(convert("tables.sql", KEPT_DDL, "--table-name main.raw.events"));
    let map = columns.as_array_mut().unwrap().remove(5);
    let expected = json!([
        {"name": "src_ip", "type": "string", "required": true, "comment": "it's (really), a > b;", "format": "ipv4"},
        {"name": "ClientIP", "type": "int"},
        {"name": "ts_ms", "type": "long", "format": "epoch_millis"},
        {"name": "response_time_ms", "type": "long", "min": 1, "max": 2000},
        {"name": "code", "type": "char(2)"},
        {"name": "tenant", "type": "string", "required": true, "choices": parts},
    ]);
    assert_eq!(columns, expected);
    let expected = json!([
        {"name": "qty", "type": "short", "required": true, "comment": "a, b", "min": 1, "max": 10},
        {"name": "blobs", "type": "array", "element": {"type": "binary"}},
    ]);
    assert_eq!(map["value"]["fields"], expected);
}

#[test]
fn ddl_that_cannot_be_followed_says_where() {
    convert("t.sql", KEPT_DDL, "").exits(2).says("several tables").says("--table-name");
    convert("t.sql", KEPT_DDL, "--table-name a.b.ghost").exits(2).says("none of the tables");
    for (ddl, reason) in [
        (
            "CREATE TABLE t (\na INT\nb STRING)",
            "line 3: expected a comma or a closing bracket after the column `a`",
        ),
        ("CREATE TABLE t (\nspan INTERVAL DAY)", "line 2: column `span`: \"interval\" is not a type"),
        ("CREATE TABLE t (a INT", "found the end"),
        ("CREATE TABLE t AS SELECT (1)", "no CREATE TABLE with a list of columns"),
    ] {
        convert("t.sql", ddl, "").exits(2).says(reason);
    }
}

#[test]
fn strings_that_are_named_as_times_addresses_or_json_can_be_parsed_as_such() {
    let ddl =
        "CREATE TABLE t (createdAt STRING, dt CHAR(10), ts VARCHAR(4), URLs ARRAY<STRING>, payload STRING,
               ip_addresses ARRAY<STRING>, trace_id STRING, _rescued_data VARIANT) PARTITIONED BY (dt)";
    let flags = "generate --schema-file t.sql --count 1 --eps 1 --clock 2026-01-31T05:06:07.008999Z";
    let row = Folder::new().write("t.sql", ddl).feeder(flags).run().exits(0).json_lines().remove(0);
    let text = |pointer| row.pointer(pointer).unwrap().as_str().unwrap();
    assert_eq!((text("/createdAt"), text("/dt")), ("2026-01-31T05:06:07.008Z", "2026-01-31"));
    assert_eq!((text("/ts").len(), text("/trace_id").len()), (4, 32));
    u128::from_str_radix(text("/trace_id"), 16).unwrap();
    text("/URLs/0").parse::<url::Url>().unwrap();
    text("/ip_addresses/0").parse::<std::net::Ipv4Addr>().unwrap();
    assert!(text("/payload").parse::<Value>().unwrap().is_object());
    assert_eq!(row.get("_rescued_data"), None);
}

/// The columns of `main.raw.TABLE` as SQL on one line, and the warnings.
fn declared(ddl: &str, table: &str) -> (String, String) {
    let run = convert("t.sql", ddl, &format!("--as sql --table-name main.raw.{table}")).exits(0);
    let columns = run.stdout.lines().filter_map(|line| line.strip_prefix("  "));
    (columns.collect::<Vec<_>>().join(" ").replace('`', ""), run.stderr)
}

#[test]
fn alter_table_changes_the_columns_of_the_table_that_it_names() {
    let ddl = "ALTER TABLE t ADD COLUMN early INT;
        CREATE TABLE raw.t (a INT, b STRING NOT NULL, c DATE, s STRUCT<x: INT>)
        -- COMMAND ----------
        ALTER TABLE main.raw.T ADD COLUMNS (d LONG COMMENT 'x' AFTER a, e BOOLEAN DEFAULT true FIRST, a INT)
        ALTER TABLE other.t ADD COLUMN theirs INT;
        ALTER TABLE t ADD COLUMN f DECIMAL(5, 2), g INT;
        ALTER TABLE t DROP COLUMNS IF EXISTS (c, never, g);
        ALTER TABLE t RENAME COLUMN a TO id;
        ALTER TABLE t ALTER COLUMN id SET NOT NULL, b DROP NOT NULL, s.x COMMENT 'a, b';
        ALTER TABLE t ALTER id TYPE BIGINT;
        ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0);
        ALTER TABLE t SET TBLPROPERTIES ('a' = 'b');
        ALTER TABLE t DROP COLUMN s.x";
    let (columns, warnings) = declared(ddl, "t");
    assert_eq!(
        columns,
        "e BOOLEAN, id BIGINT NOT NULL, d BIGINT, b STRING, s STRUCT<x: INT>, f DECIMAL(5,2)"
    );
    let expected = "warning: an ALTER TABLE is passed over: line 13: a change within a struct is not read\n";
    assert_eq!(warnings, expected);
}

#[test]
fn of_several_definitions_the_one_in_force_at_the_end_counts() {
    for (second, expected) in [
        ("CREATE TABLE IF NOT EXISTS t", "a INT, added INT"),
        ("DROP TABLE IF EXISTS t; CREATE TABLE IF NOT EXISTS t", "b INT"),
        ("CREATE OR REPLACE TABLE t", "b INT"),
    ] {
        let ddl = format!("CREATE TABLE t (a INT); ALTER TABLE t ADD COLUMN added INT; {second} (b INT)");
        assert_eq!(declared(&ddl, "t").0, expected, "{second}");
    }
}

#[test]
fn a_renamed_table_takes_its_columns_along() {
    let both = "CREATE TABLE next (new INT); CREATE TABLE t (old INT);";
    for (ddl, expected) in [
        ("CREATE TABLE s (a INT); ALTER TABLE s RENAME TO t; ALTER TABLE t ADD COLUMN z INT", "a INT, z INT"),
        (&format!("{both} DROP TABLE t; ALTER TABLE next RENAME TO t"), "new INT"),
        (&format!("{both} ALTER TABLE t RENAME TO past\nALTER TABLE next RENAME TO t"), "new INT"),
        (&format!("{both} ALTER TABLE t RENAME TO past; CREATE TABLE IF NOT EXISTS t (b INT)"), "b INT"),
    ] {
        assert_eq!(declared(ddl, "t").0, expected, "{ddl}");
    }
}

#[test]
fn a_placeholder_in_the_last_part_of_a_name_stands_for_any_text() {
    let ddl = "CREATE TABLE events_${env} (a INT); CREATE TABLE ${var.prefix}_logs (b INT);
               CREATE TABLE <catalog>.<schema>.<table> (c INT); CREATE TABLE events_old (d INT)";
    for (table, column) in [("events_dev", "a"), ("my_logs", "b"), ("else", "c"), ("events_old", "d")] {
        assert_eq!(declared(ddl, table).0, format!("{column} INT"));
    }
}

#[test]
fn a_column_of_a_type_that_zerobus_lacks_is_left_null_if_it_may_be() {
    let ddl =
        "CREATE TABLE t (a INT, span INTERVAL DAY TO SECOND, s ARRAY<STRUCT<at: GEOGRAPHY(4326)>>, z DATE)";
    let (columns, warnings) = declared(ddl, "t");
    assert_eq!(columns, "a INT, z DATE");
    assert!(warnings.contains("`s.at`: \"geography\" is not a type that Zerobus takes, so `s` is left NULL"));
    convert("t.sql", ddl.replace("SECOND", "SECOND NOT NULL"), "").exits(2).says("`span` is NOT NULL");
    convert("t.sql", ddl.replace("DATE", "DAET"), "").exits(2).says("did you mean date?");

    let reply = json!({"columns": [
        {"name": "a", "type_json": "\"integer\""},
        {"name": "span", "type_json": "\"interval day to second\""},
        {"name": "vector", "type_json": r#"{"type": "udt"}"#},
        {"name": "nothing", "type_text": "void"},
    ]});
    let run = convert("reply.json", reply.to_string(), "").says("`span` is left NULL");
    assert_eq!(columns_of(run), json!([{"name": "a", "type": "int"}]));
}

#[test]
fn a_partition_column_of_any_type_gets_at_most_ten_values() {
    let types = ["BIGINT", "DOUBLE", "DECIMAL(2,2)", "STRING", "CHAR(1)", "BINARY", "TIMESTAMP", "DATE"];
    for types in types.chunks(2).chain([&types[..]]) {
        has_few_values(types);
    }
}

fn has_few_values(types: &[&str]) {
    let columns: Vec<String> = types.iter().enumerate().map(|(n, name)| format!("p{n}_id {name}")).collect();
    let ddl = format!("CREATE TABLE t (x INT) PARTITIONED BY ({})", columns.join(", "));
    let rows = Folder::new()
        .write("t.sql", ddl)
        .feeder("generate --schema-file t.sql --count 500")
        .run()
        .exits(0)
        .json_lines();
    for (n, name) in types.iter().enumerate() {
        let values: std::collections::HashSet<_> =
            rows.iter().map(|row| row[format!("p{n}_id")].clone()).collect();
        assert!(values.len() <= 10 && !values.contains(&Value::Null), "{name}: {values:?}");
    }
}

#[test]
fn several_partition_columns_make_at_most_a_hundred_partitions() {
    let ddl = "CREATE TABLE t (year STRING, month INT, day INT, country_code STRING, x INT)
               PARTITIONED BY (year, month, day, country_code)";
    let run = Folder::new().write("t.sql", ddl).feeder("generate --schema-file t.sql --count 2000").run();
    let rows = run.exits(0).json_lines();
    let partition = |row: &Value| ["year", "month", "day", "country_code"].map(|name| row[name].clone());
    let partitions: std::collections::HashSet<_> = rows.iter().map(partition).collect();
    assert!((50..=100).contains(&partitions.len()), "{}", partitions.len());
    assert!(rows.iter().all(|row| row["year"].as_str().unwrap().starts_with("202")));
}

#[test]
fn a_saved_unity_catalog_reply_is_a_schema() {
    let field =
        |name, kind, metadata: Value| json!({"name": name, "type": kind, "metadata": metadata}).to_string();
    let reply = json!({"name": "t", "columns": [
        {"name": "shard", "position": 7, "type_name": "INT", "type_json": "\"integer\"", "partition_index": 0},
        {"name": "id", "position": 0, "type_json": field("id", "long", json!({"delta.identity.start": 1}))},
        {"name": "code", "position": 1, "nullable": false, "type_name": "STRING", "type_text": "string",
         "type_json": field("code", "string", json!({"__CHAR_VARCHAR_TYPE_STRING": "varchar(3)"}))},
        {"name": "sizes", "position": 2, "type_name": "ARRAY", "type_text": "array<decimal(12,2)>"},
    ]});
    let expected = json!([
        {"name": "code", "type": "varchar(3)", "required": true},
        {"name": "sizes", "type": "array", "element": {"type": "decimal(12,2)"}},
        {"name": "shard", "type": "int", "min": 0, "max": 9},
    ]);
    assert_eq!(columns_of(convert("reply.json", reply.to_string(), "")), expected);
}

#[test]
fn the_target_table_is_the_schema_when_none_is_named() {
    let server = crate::support::Server::with_columns("email STRING NOT NULL");
    let columns = columns_of(Folder::new().feeder("schema").to(&server).run());
    assert_eq!(columns, json!([{"name": "email", "type": "string", "required": true, "format": "email"}]));
    Folder::new().feeder("schema --table-name a.b.c").run().exits(2).says("--schema-file").says("--profile");
}

#[test]
fn otlp_has_three_tables_of_its_own() {
    let sql =
        Folder::new().feeder("schema --as SQL --transport otlp --table-name a.b.c").run().exits(0).stdout;
    for signal in ["spans", "logs", "metrics"] {
        assert!(sql.contains(&format!("CREATE TABLE IF NOT EXISTS `a`.`b`.`c_otel_{signal}`")), "{sql}");
    }
    assert_eq!(sql.matches("'otel.schemaVersion' = 'v2'").count(), 3);
    assert_eq!(sql.matches("CLUSTER BY (`time`, `service_name`)").count(), 2);
}

#[test]
fn a_schema_as_yaml_has_a_line_for_each_column_and_reads_back_the_same() {
    let yaml = r#"entities: 3
columns:
  - {name: price, type: "decimal(38,2)", required: true, min: 0.5, max: "99999999999999999999.99"}
  - {name: word, type: string, choices: [a b, "NO", "true", "Null", "1.0", "", "a ", "a, b", "a #b", "\u0085\n"]}
  - name: stops
    type: array
    element:
      type: struct
      fields:
        - {name: city, type: string, format: city}
"#;
    let folder = Folder::new();
    let json = folder.write("s.yaml", yaml).feeder("schema --schema-file s.yaml").run().exits(0).stdout;
    let again = folder.write("s.json", json).feeder("schema --schema-file s.json --as yaml").run().exits(0);
    assert_eq!(again.stdout, yaml);
}

#[test]
fn a_scenario_is_printed_as_the_sql_of_all_its_tables() {
    let folder = Folder::new();
    let schema = |flags| {
        folder.write("shop.yaml", crate::support::SHOP).feeder("schema -c shop.yaml").flags(flags).run()
    };
    let sql = schema("--as sql --namespace a.b").exits(0).stdout;
    let tables = sql.lines().filter_map(|line| line.strip_prefix("CREATE TABLE IF NOT EXISTS `a`.`b`."));
    assert_eq!(Vec::from_iter(tables), ["`customers` (", "`orders` (", "`lines` ("]);
    schema("--as sql").exits(2).says("--namespace");
    schema("--as json").exits(2).says("use --as sql");
}

#[test]
fn a_scenario_preset_as_yaml_gives_the_same_rows_as_the_preset() {
    let folder = Folder::new();
    folder.write("mine.yaml", folder.feeder("schema --preset retail --as yaml").run().exits(0).stdout);
    let [preset, copy] = [("--preset retail", "a"), ("--config mine.yaml", "b")].map(|(source, output)| {
        let flags = format!(
            "generate {source} --seed 1 --clock 2026-01-01T00:00:00Z --backfill 1m --output {output}/"
        );
        folder.feeder(&flags).run().exits(0);
        let files = folder.files().into_iter().filter(|(path, _)| path.starts_with(folder.path(output)));
        std::collections::BTreeSet::from_iter(files.map(|(_, rows)| rows))
    });
    assert!(!preset.is_empty() && preset == copy);
}
