//! The tables that are timed besides the sample and the presets.

use std::fs;

use anyhow::Result;

use crate::process::Bench;

const MIXED: [&str; 6] = ["BIGINT", "STRING", "DOUBLE", "INT", "TIMESTAMP", "DECIMAL(12,2)"];
const NESTED: &str = "id BIGINT, device STRUCT<model: STRING, seen: TIMESTAMP, geo: STRUCT<lat: DOUBLE, lon: DOUBLE>>, \
                      items ARRAY<STRUCT<sku: STRING, quantity: INT, price: DECIMAL(10,2)>>, labels MAP<STRING, STRING>";
const DEEP: &str = "id BIGINT, extra VARIANT, \
                    a STRUCT<at: TIMESTAMP, name: STRING, b: STRUCT<at: TIMESTAMP, v: VARIANT, n: INT>>";
const EMBEDDING: &str = r#"{"columns": [{"name": "v", "type": "array", "element": "float", "length": 384}]}"#;
const RICH_VARIANT: &str = r#"{"columns": [{"name": "v", "type": "variant", "fields": [
    {"name": "user", "type": "struct", "fields": [{"name": "name", "type": "string", "format": "name"}]},
    {"name": "score", "type": "float"}, {"name": "at", "type": "timestamp"},
    {"name": "tags", "type": "array", "element": "string"},
    {"name": "labels", "type": "map", "key": "string", "value": "string"}]}]}"#;
const LONG_ROWS: &str =
    r#"{"columns": [{"name": "id", "type": "long"}, {"name": "body", "type": "string", "length": 10000}]}"#;

/// Each shape's name, and the flags that give it to the feeder and to the emulator.
pub fn shapes(bench: &Bench) -> Result<Vec<(String, String)>> {
    let table = |columns: &str| format!("CREATE TABLE t ({columns})");
    let wide = |count: usize, types: &[&str]| {
        let columns = types
            .iter()
            .cycle()
            .take(count)
            .enumerate()
            .map(|(index, kind)| format!("column_{index} {kind}"));
        table(&columns.collect::<Vec<_>>().join(", "))
    };
    let files = [
        ("3 columns", "sql", wide(3, &MIXED)),
        ("150 columns", "sql", wide(150, &MIXED)),
        ("144 numbers", "sql", wide(144, &["DOUBLE", "BIGINT", "FLOAT"])),
        ("2,000 columns", "sql", wide(2000, &MIXED)),
        ("10 KB rows", "json", LONG_ROWS.to_owned()),
        ("nested", "sql", table(NESTED)),
        ("structs in structs, with VARIANTs", "sql", table(DEEP)),
        (
            "a map of structs of BINARY arrays",
            "sql",
            table("m MAP<STRING, STRUCT<id: INT, blobs: ARRAY<BINARY>>>"),
        ),
        ("only VARIANTs", "sql", wide(6, &["VARIANT"])),
        ("one VARIANT with an array and a map", "json", RICH_VARIANT.to_owned()),
        ("only maps", "sql", wide(6, &["MAP<STRING, STRING>", "MAP<STRING, DOUBLE>", "MAP<INT, INT>"])),
        ("only short arrays", "sql", wide(6, &["ARRAY<STRING>", "ARRAY<FLOAT>", "ARRAY<INT>"])),
        ("an array of 384 floats", "json", EMBEDDING.to_owned()),
        ("100 BOOLEANs and TINYINTs", "sql", wide(100, &["BOOLEAN", "TINYINT"])),
    ];
    let presets = ["air-quality", "iot", "clickstream", "orders", "netflow"];
    let mut shapes = vec![("sample".to_owned(), String::new())];
    shapes.extend(presets.map(|preset| (preset.to_owned(), format!("--preset {preset}"))));
    for (index, (name, extension, text)) in files.into_iter().enumerate() {
        fs::write(bench.path(&format!("shape{index}.{extension}")), text)?;
        shapes.push((name.to_owned(), format!("--schema-file shape{index}.{extension}")));
    }
    Ok(shapes)
}

/// Each generator option, as the type and options of a column.
pub fn options() -> Vec<(String, String)> {
    let plain = [
        ("string", r#""string""#),
        ("alphabet", r#""string", "alphabet": "äöüß\"xyz""#),
        ("choices", r#""string", "choices": ["created", "paid", "shipped"]"#),
        ("weights", r#""string", "choices": ["created", "paid", "shipped"], "weights": [7, 2, 1]"#),
        ("sequence", r#""string", "prefix": "id-", "sequence": {"start": 1}"#),
        ("long", r#""long""#),
        ("double", r#""double""#),
        ("decimal(38,10)", r#""decimal(38,10)""#),
        ("binary", r#""binary""#),
        ("null_probability", r#""long", "nullable": true, "null_probability": 0.2"#),
        ("normal", r#""double", "max": 100, "distribution": {"kind": "normal", "mean": 50, "stddev": 9}"#),
        (
            "lognormal",
            r#""double", "max": 999, "distribution": {"kind": "lognormal", "median": 50, "sigma": 1}"#,
        ),
        ("exponential", r#""double", "max": 999, "distribution": {"kind": "exponential", "mean": 50}"#),
        ("zipf", r#""long", "distribution": {"kind": "zipf", "exponent": 1.2}"#),
        ("per_entity", r#""string", "per_entity": true"#),
        ("drift", r#""double", "drift": {"period_seconds": 60, "noise": 0.01}"#),
        ("anomaly", r#""long", "anomaly": {"probability": 0.01, "min": -9, "max": -1}"#),
        ("late", r#""timestamp", "late": {"probability": 0.1, "seconds": 60}"#),
        ("cases", r#""long", "cases": {"column": "kind", "when": {"a": {"max": 9}, "b": {"min": 99}}}"#),
        ("epoch_millis", r#""long", "format": "epoch_millis""#),
        ("of", r#""string", "format": "email", "of": "user""#),
        ("unique", r#""long", "unique": true"#),
        ("pattern", r#""string", "pattern": "??-#####""#),
        ("counter", r#""double", "counter": {"per_second": "1..5"}"#),
        ("route", r#""struct", "route": {"center": [52.5, 13.4]}"#),
        ("expr", r#""string", "expr": "CASE WHEN kind = 'a' THEN upper(kind) ELSE concat(kind, '-') END""#),
    ];
    let formats =
        ["uuid", "ipv4", "ipv6", "mac", "email", "name", "city", "country", "url", "user_agent", "sentence"];
    let formats = formats.map(|format| (format.to_owned(), format!(r#""string", "format": "{format}""#)));
    plain.into_iter().map(|(name, options)| (name.to_owned(), options.to_owned())).chain(formats).collect()
}

/// A schema of ten columns with these options.
pub fn with_option(options: &str) -> String {
    let columns: String =
        (0..10).map(|index| format!(r#", {{"name": "column_{index}", "type": {options}}}"#)).collect();
    format!(
        r#"{{"entities": 1000, "columns": [{{"name": "kind", "type": "string", "choices": ["a", "b", "c"]}}{columns}]}}"#
    )
}
