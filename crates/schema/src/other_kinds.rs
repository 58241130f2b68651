//! Names the kinds of file that are given as a schema and are none, and says what to do with each.

use serde_json::Value;
use zerobus_feeder_base::text::{closest, excerpt};

use super::signatures::{EXPORT_AS_DATA, GIVE_COLUMNS, Kind, USE_AS_DATA, UTF_16};

const EXTENSIONS: [(&str, &str, &str); 13] = [
    ("xlsx xlsm xls ods", "an Excel or other spreadsheet file", EXPORT_AS_DATA),
    ("dbc", "a Databricks archive", "export the notebook as source or as .ipynb"),
    ("orc", "an ORC file", EXPORT_AS_DATA),
    ("desc pb binpb", "compiled protobuf", "name the .proto file"),
    ("avdl", "Avro IDL", "make an .avsc of it, with `avro-tools idl2schemata`"),
    ("scala sc", "Scala code", GIVE_COLUMNS),
    ("java", "Java code", GIVE_COLUMNS),
    ("r rmd", "R code", GIVE_COLUMNS),
    ("js ts go rs cs kt rb c h cpp php sh ps1", "a program's source code", GIVE_COLUMNS),
    ("tf hcl", "Terraform code", GIVE_COLUMNS),
    ("xml xsd", "an XML file", GIVE_COLUMNS),
    ("jsonl ndjson", "JSON Lines data", USE_AS_DATA),
    ("csv tsv", "CSV data", USE_AS_DATA),
];

fn refusal(kind: &str, advice: &str) -> String {
    format!("this is {kind}, which is not read as a schema; {advice}")
}

pub fn folder() -> String {
    refusal("a folder", USE_AS_DATA)
}

/// By its extension, in lower case.
pub fn by_extension(extension: &str) -> Option<String> {
    let found = EXTENSIONS.iter().find(|(extensions, ..)| extensions.split(' ').any(|it| it == extension));
    found.map(|(_, kind, advice)| refusal(kind, advice))
}

/// Text that creates no table, with an extension that does not say SQL.
pub fn by_unknown_extension(extension: &str) -> Option<String> {
    let may_be_sql = ["", "txt", "ddl"].contains(&extension) || extension.ends_with("ql");
    (!may_be_sql).then(|| refusal(&format!("a .{} file", excerpt(extension, 20)), GIVE_COLUMNS))
}

/// By its first bytes.
pub fn by_start(start: &[u8]) -> Option<String> {
    let is_wide = matches!(start, [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..]);
    match Kind::of(start).or(is_wide.then_some(&UTF_16)) {
        Some(kind) => Some(refusal(kind.name, kind.advice_for_schema)),
        None => start.contains(&0).then(|| refusal("a binary file", GIVE_COLUMNS)),
    }
}

/// Text whose first lines are rows.
pub fn by_lines(text: &str) -> Option<String> {
    let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()).take(3));
    let is_record = |line: &&str| serde_json::from_str::<Value>(line).is_ok_and(|it| it.is_object());
    let separates = |separator| {
        let count = |line: &&str| line.trim_end_matches(';').matches(separator).count();
        count(&lines[0]) > 0 && lines.iter().all(|line| count(line) == count(&lines[0]))
    };
    if lines.len() < 2 {
        None
    } else if lines.iter().all(is_record) {
        by_extension("jsonl")
    } else {
        by_extension("csv")
            .filter(|_| !text.starts_with(['{', '[']) && [',', ';', '\t'].into_iter().any(separates))
    }
}

/// JSON that is not even a schema file with mistakes.
pub fn by_json(document: &Value) -> Option<String> {
    let has = |object: &Value, names: &[&str]| {
        let mut keys = object.as_object().into_iter().flat_map(|object| object.keys());
        keys.any(|key| closest(key, names.iter().copied()).is_some())
    };
    let is_column =
        |item: &Value| item.get("name").is_some() && has(item, &["type", "expr", "references", "omit"]);
    let is_data = match document {
        Value::Object(_) if has(document, &["columns", "entities", "fields"]) => false,
        Value::Object(entries) if entries.contains_key("$schema") || document["type"] == "object" => {
            return Some(refusal("a JSON Schema", "pass a file of its records to --like"));
        }
        Value::Object(entries) => !entries.is_empty(),
        Value::Array(items) => items.iter().any(Value::is_object) && !items.iter().any(is_column),
        _ => false,
    };
    is_data.then(|| refusal("JSON data", USE_AS_DATA))
}
