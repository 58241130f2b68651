//! Files that the Python tool took work here, with a warning for what both ignore.

use crate::support::{Folder, Outcome, Server};

fn generate(column: &str) -> Outcome {
    Folder::new()
        .write("schema.json", format!(r#"{{"columns": [{{"name": "c", {column}}}]}}"#))
        .feeder("generate --schema-file schema.json --seed 1 --count 50 --clock 2026-01-01")
        .run()
}

#[test]
fn an_option_without_effect_gets_a_warning_and_changes_no_row() {
    for (column, option, reason) in [
        (r#""type": "int""#, r#""null_probability": 0.9"#, r#"without "nullable": true"#),
        (r#""type": "int", "nullable": false"#, r#""null_probability": 7"#, r#"without "nullable": true"#),
        (r#""type": "int", "choices": [1, 2]"#, r#""min": 5"#, "on this int column beside `choices`"),
        (
            r#""type": "string", "choices": ["a"]"#,
            r#""prefix": "x""#,
            "on this string column beside `choices`",
        ),
        (
            r#""type": "timestamp", "choices": [1]"#,
            r#""jitter_seconds": 5"#,
            "on this timestamp column beside",
        ),
        (r#""type": "int""#, r#""precision": 2"#, "on this int column"),
        (r#""type": "string", "length": 3"#, r#""min_length": 20"#, "beside `length`"),
        (r#""type": "string", "length": 3"#, r#""max_length": -1"#, "beside `length`"),
        (r#""type": "string""#, r#""max": 4"#, "on this string column"),
        (r#""type": "binary""#, r#""alphabet": "ab""#, "on this binary column"),
        (r#""type": "double""#, r#""true_probability": 1"#, "on this double column"),
        (r#""type": "date""#, r#""offset_seconds": 90000"#, "on this date column"),
        (r#""type": "timestamp""#, r#""range_days": 3"#, "on this timestamp column"),
    ] {
        let (without, name) = (generate(column).exits(0), option.split('"').nth(1).unwrap());
        let with = generate(&format!("{column}, {option}"))
            .exits(0)
            .says(&format!("warning: column `c`: `{name}` has no effect {reason}"));
        assert_eq!((with.stdout, with.stderr.lines().count()), (without.stdout, 1), "{option}");
        assert_eq!(without.stderr, "", "{column}");
    }
}

#[test]
fn a_file_with_such_options_feeds_a_table_whose_column_is_not_null() {
    let schema = r#"{"columns": [{"name": "n", "type": "int", "null_probability": 1, "precision": 2}]}"#;
    let (server, folder) = (Server::with_columns("n BIGINT NOT NULL"), Folder::new());
    let feeder = folder.write("s.json", schema).feed(&server, "--schema-file s.json --count 5 --eps 100");
    assert_eq!(feeder.run().exits(0).stderr.matches("has no effect").count(), 2);
    assert_eq!(server.rows().iter().filter(|row| row["n"].is_i64()).count(), 5);
}

#[test]
fn an_option_that_the_python_tool_lacks_is_still_refused() {
    generate(r#""type": "int", "weights": [1]"#).exits(2).says("`weights` has no effect on this int column");
    generate(r#""type": "int", "mni": 1"#).exits(2).says("`mni` is not an option");
}

#[test]
fn no_schema_that_we_ship_or_write_gets_a_warning() {
    let folder = Folder::new();
    folder.write(
        "t.sql",
        "CREATE TABLE t (port INT, sku STRING, price DOUBLE, zip CHAR(5)) PARTITIONED BY (port, sku, price)",
    );
    let presets = ["sample", "air-quality", "iot", "clickstream", "orders", "netflow"];
    for source in presets.map(|name| format!("--preset {name}")).iter().chain([&"--schema-file t.sql".into()])
    {
        folder.write("s.json", folder.feeder(&format!("schema {source}")).run().exits(0).stdout);
        assert_eq!(folder.feeder("generate --schema-file s.json").run().exits(0).stderr, "", "{source}");
    }
}

#[test]
fn qps_is_not_a_key() {
    let run = Folder::new().write("feeder.yaml", "qps: 5").feeder("generate -c feeder.yaml").run();
    run.exits(2).says("unknown key `qps`");
}
