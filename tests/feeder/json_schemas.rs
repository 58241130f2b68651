//! The JSON Schemas for editors, held to the parser.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use serde_json::{Value, json};
use zerobus_feeder::schema::Schema;

use crate::support::{Folder, SHOP};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn printed(kind: &str) -> String {
    Folder::new().feeder("json-schema").arg(kind).run().exits(0).stdout
}

fn json_schema(kind: &str) -> Value {
    serde_json::from_str(&printed(kind)).unwrap()
}

fn is_valid(root: &Value, yaml: &str) -> bool {
    fits(root, root, &serde_yaml::from_str(yaml).unwrap())
}

/// A validator for the keywords that our schemas use.
fn fits(root: &Value, schema: &Value, value: &Value) -> bool {
    let matches = |pattern: &str, text: &str| Regex::new(pattern).unwrap().is_match(text);
    let list = |value: &Value| value.as_array().cloned().unwrap_or(vec![value.clone()]);
    let entries = |value: &Value| value.as_object().cloned().unwrap_or_default().into_iter();
    let for_key = |key: &str| {
        let by_pattern =
            || entries(&schema["patternProperties"]).find(|(it, _)| matches(it, key)).map(|it| it.1);
        schema["properties"]
            .get(key)
            .cloned()
            .or_else(by_pattern)
            .or(schema.get("additionalProperties").cloned())
    };
    let type_name = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let Some(rules) = schema.as_object() else { return *schema == true };
    rules.iter().all(|(keyword, rule)| match keyword.as_str() {
        "$ref" => fits(root, root.pointer(&rule.as_str().unwrap()[1..]).unwrap(), value),
        "type" => list(rule).contains(&json!(type_name)),
        "enum" => list(rule).contains(value),
        "pattern" => value.as_str().is_none_or(|text| matches(rule.as_str().unwrap(), text)),
        "minimum" => value.as_f64().is_none_or(|number| Some(number) >= rule.as_f64()),
        "maximum" => value.as_f64().is_none_or(|number| Some(number) <= rule.as_f64()),
        "anyOf" => list(rule).iter().any(|one| fits(root, one, value)),
        "allOf" => list(rule).iter().all(|one| fits(root, one, value)),
        "not" => !fits(root, rule, value),
        "items" => value.as_array().into_iter().flatten().all(|item| fits(root, rule, item)),
        "required" => {
            !value.is_object() || list(rule).iter().all(|key| value.get(key.as_str().unwrap()).is_some())
        }
        "additionalProperties" if rules.contains_key("properties") => true,
        "properties" | "additionalProperties" => {
            entries(value).all(|(key, value)| for_key(&key).is_none_or(|schema| fits(root, &schema, &value)))
        }
        "patternProperties" | "$schema" | "title" | "description" | "definitions" => true,
        other => panic!("this validator does not know `{other}`"),
    })
}

#[test]
fn the_files_in_the_repository_are_current() {
    for kind in ["settings", "columns"] {
        let (path, current) = (in_repository(&format!("docs/{kind}.schema.json")), printed(kind));
        if std::env::var_os("RENEW").is_some() {
            fs::write(&path, &current).unwrap();
        }
        let advice = "run `RENEW=1 cargo test --test feeder json_schemas`";
        assert!(
            fs::read_to_string(&path).is_ok_and(|kept| kept == current),
            "{path:?} is out of date; {advice}"
        );
    }
}

#[test]
fn every_sample_example_and_preset_is_valid() {
    let (settings, columns) = (json_schema("settings"), json_schema("columns"));
    for (schema, pattern) in [
        (&settings, "sample_config.yaml"),
        (&settings, "examples/*.yaml"),
        (&settings, "examples/kubernetes/feeder.yaml"),
        (&settings, "src/config/presets/*.yaml"),
        (&columns, "sample_schema.json"),
        (&columns, "crates/schema/src/presets/*.json"),
    ] {
        let paths = Vec::from_iter(glob::glob(in_repository(pattern).to_str().unwrap()).unwrap().flatten());
        assert!(!paths.is_empty(), "{pattern}");
        for path in paths {
            assert!(is_valid(schema, &fs::read_to_string(&path).unwrap()), "{path:?}");
        }
    }
    assert!(is_valid(&settings, SHOP));
}

#[test]
fn the_parser_and_the_json_schemas_agree_on_what_people_write() {
    let settings = [
        ("{$schema: x.json, eps: MAX, batch_size: auto, duration: 1s, count: 1}", true),
        ("{record_format: JSON, batch-size: 5, preset: Air_Quality, loop: 'no', streams: '', seed: }", true),
        ("{eps: '${RATE:-5}', transport: '${T:-rest}', verify: '${V:-false}'}", true),
        ("{stages: [1s:5, {duration: 1s, from: 0, to: 5}], eps: , defaults: {seed: 1}}", true),
        ("{traffic: {peak: '15:00', low: 0.1}, count: 1}", true),
        ("tabel_name: a.b.c", false),
        ("transport: grcp", false),
        ("eps: fast", false),
        ("duration: auto", false),
        ("count: ''", false),
        ("count: [1, 2]", false),
        ("verify: maybe", false),
        ("{eps: 5, stages: [1s:5]}", false),
        ("stages: [{duration: 1s, rate: 5}]", false),
        ("traffic: {low: 2}", false),
        ("defaults: {table_name: a.b.c}", false),
        ("tables: {t: {preset: iot, client_id: a}}", false),
        ("tables: {t: {columns: [{name: a, type: itn}]}}", false),
        ("incidents: {outage: {at: 1m, rate: 0}}", false),
    ];
    let columns = [
        ("{$schema: x.json, columns: [{name: a, type: BIGINT, comment: b}]}", true),
        (
            "[{name: a, type: 'Decimal(9, 2)', min: '1'}, {name: b, expr: a}, {name: c, type: array, element: int}]",
            true,
        ),
        ("colums: [{name: a, type: int}]", false),
        ("[{type: int}]", false),
        ("[{name: a}]", false),
        ("[{name: a, type: 'array<int>'}]", false),
        ("[{name: a, type: '${TYPE:-int}'}]", false),
        ("[{name: a, type: int, maximum: 5}]", false),
        ("[{name: a, type: int, required: 'yes'}]", false),
        ("[{name: a, type: int, choices: 1}]", false),
        ("[{name: a, type: int, distribution: normal}]", false),
        ("[{name: a, type: int, distribution: {kind: gauss}}]", false),
        ("[{name: a, type: int, nullable: true, null_probability: 5}]", false),
        ("[{name: a, type: struct, fields: [{name: b, type: string, format: e-mail}]}]", false),
    ];
    for (kind, flag, cases) in
        [("settings", "--config", &settings[..]), ("columns", "--schema-file", &columns)]
    {
        let schema = json_schema(kind);
        for &(yaml, is_right) in cases {
            let run =
                Folder::new().write("file.yaml", yaml).feeder("generate").arg(flag).arg("file.yaml").run();
            assert_eq!(
                (is_valid(&schema, yaml), run.status == Some(0)),
                (is_right, is_right),
                "{yaml}\n{}",
                run.stderr
            );
        }
    }
}

#[test]
fn naming_the_json_schema_changes_nothing_in_a_schema() {
    let columns = r#""columns": [{"name": "a", "type": "int"}]"#;
    let folder = Folder::new();
    folder.write("a.json", format!(r#"{{"$schema": "columns.schema.json", {columns}}}"#));
    let written = folder.feeder("schema --schema-file a.json").run().exits(0).stdout;
    assert_eq!(written, Schema::from_json(&format!("{{{columns}}}")).unwrap().to_json());
}

/// An unknown option makes the parser list those that it has looked for.
#[test]
fn every_option_that_the_parser_reads_is_declared() {
    let schema = json_schema("columns");
    let declared = |definition: &str| schema["definitions"][definition]["properties"].clone();
    let mut cases = Vec::from_iter(
        ["string", "long", "double", "decimal(9,2)", "boolean", "timestamp", "date", "binary", "variant"]
            .map(|name| (json!({"type": name, "zzzzzzzz": 1}), declared("options"))),
    );
    for (name, option) in [
        ("int", "sequence"),
        ("int", "counter"),
        ("int", "drift"),
        ("int", "anomaly"),
        ("int", "pool"),
        ("int", "cases"),
        ("struct", "route"),
        ("timestamp", "late"),
    ] {
        cases.push((json!({"type": name, option: {"zzzzzzzz": 1}}), declared(&format!("option.{option}"))));
    }
    cases.push((json!({"type": "int", "distribution": {"zzzzzzzz": 1}}), declared("distribution")));
    for (mut column, declared) in cases {
        column["name"] = "a".into();
        let problems = Schema::from_json(&json!([column]).to_string()).unwrap_err().to_string();
        let listed = problems.split("here there are ").nth(1).and_then(|rest| rest.lines().next());
        for option in listed.unwrap_or_else(|| panic!("{problems}")).split(", ") {
            assert!(declared.get(option).is_some(), "`{option}` of {column}");
        }
    }
}
