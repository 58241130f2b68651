//! The tables that are timed besides the sample and the presets.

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
        bench.write(&format!("shape{index}.{extension}"), text)?;
        shapes.push((name.to_owned(), format!("--schema-file shape{index}.{extension}")));
    }
    Ok(shapes)
}
