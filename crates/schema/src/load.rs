//! Reads a schema from a file of any kind.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::Value;
use zerobus_feeder_base::files;
use zerobus_feeder_base::problems::Problems;

use super::declared::Table;
use super::embedded::{self, Pieces};
use super::{Document, Schema, Surroundings, TableName, avro, ddl, json, other_kinds, protobuf, spark, yaml};

const MAX_FILE_BYTES: u64 = 8 << 20;
/// Enough to tell a file's kind.
const START_BYTES: usize = 256;

/// Reads a schema file or a table's definition. Among several, `table` picks a table, and `message` a message.
pub fn load(path: &Path, table: Option<&TableName>, message: Option<&str>) -> Result<Schema, Problems> {
    let document = read(path, table, message)?;
    document.resolve(Surroundings::default()).map_err(|problems| problems.within(path.display()))
}

/// As [`load`], without resolving the columns.
pub fn read(path: &Path, table: Option<&TableName>, message: Option<&str>) -> Result<Document, Problems> {
    parse(path, table, message).map_err(|problems| problems.within(path.display()))
}

fn parse(path: &Path, table: Option<&TableName>, message: Option<&str>) -> Result<Document, Problems> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let text = &text(path, &extension).map_err(Problems::one)?;
    let has_line = |starts: &[&str]| text.lines().any(|line| starts.iter().any(|it| line.starts_with(it)));
    match extension.as_str() {
        "yaml" | "yml" => yaml::parse(text).map(Document::Written).map_err(Problems::one),
        "json" | "avsc" | "ipynb" => from_json(text, table),
        "md" | "markdown" => from_pieces(&Pieces::of_markdown(text, 0), "Markdown file", table),
        "py" => from_pieces(&Pieces::of_source(text), "Python file", table),
        "proto" => from_table(protobuf::table(path, text, message)),
        _ if embedded::is_result(text) => from_pieces(&Pieces::of_result(text), "query result", table),
        _ if has_line(&["# Databricks notebook source", "-- MAGIC %py", "-- MAGIC %sql"]) => {
            from_pieces(&Pieces::of_source(text), "notebook", table)
        }
        "sql" => Schema::from_ddl(text, table).map(Document::from),
        "csv" | "tsv" if text.trim_start().starts_with("\"CREATE ") => {
            from_pieces(&Pieces::of_result(text), "query result", table)
        }
        _ if text.trim_start().starts_with(['{', '[']) => from_json(text, table),
        _ if has_line(&["syntax = \"proto"]) => from_table(protobuf::table(path, text, message)),
        _ => Schema::from_ddl(text, table).map(Document::from).map_err(|problems| {
            let without_ddl = || {
                let kind =
                    other_kinds::by_lines(text).or_else(|| other_kinds::by_unknown_extension(&extension));
                kind.filter(|_| !ddl::mentions(text, "create"))
            };
            other_kinds::by_extension(&extension).or_else(without_ddl).map_or(problems, Problems::one)
        }),
    }
}

fn text(path: &Path, extension: &str) -> Result<String, String> {
    if path.is_dir() {
        return Err(other_kinds::folder());
    }
    let text = files::read_text(path, MAX_FILE_BYTES).map_err(|error| {
        let mut start = Vec::new();
        // A pipe cannot be read again.
        let is_read = path.is_file()
            && File::open(path)
                .and_then(|file| file.take(START_BYTES as u64).read_to_end(&mut start))
                .is_ok();
        let by_start = other_kinds::by_start(&start);
        // A spreadsheet is a ZIP archive inside.
        let kind = match other_kinds::by_extension(extension) {
            Some(named) if is_read && (start.starts_with(b"PK") || by_start.is_none()) => Some(named),
            _ => by_start,
        };
        kind.unwrap_or_else(|| format!("cannot read the schema file: {error}"))
    })?;
    match other_kinds::by_start(&text.as_bytes()[..text.len().min(START_BYTES)]) {
        Some(refusal) => Err(refusal),
        None if text.trim().is_empty() => Err("the schema file is empty".to_owned()),
        None => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
    }
}

fn from_json(text: &str, table: Option<&TableName>) -> Result<Document, Problems> {
    let Ok(document) = serde_json::from_str::<Value>(text) else {
        return other_kinds::by_lines(text).map_or_else(|| json::parse(text), |it| Err(Problems::one(it)));
    };
    if document["cells"].is_array() {
        from_pieces(&Pieces::of_notebook(&document), "notebook", table)
    } else if spark::is_schema(&document) {
        from_table(Ok(spark::table(&document)))
    } else if let Some(record) = avro::record(&document) {
        from_table(avro::table(&document, record))
    } else {
        other_kinds::by_json(&document).map_or_else(|| json::parse(text), |it| Err(Problems::one(it)))
    }
}

fn from_table(table: Result<Table, String>) -> Result<Document, Problems> {
    table.map_err(Problems::one)?.into_schema().map(Document::from)
}

fn from_pieces(pieces: &Pieces, kind: &str, table: Option<&TableName>) -> Result<Document, Problems> {
    for pieces in [&pieces.code, &pieces.prose] {
        if let Some(schema) = ddl::from_pieces(pieces, table)? {
            return Ok(schema.into());
        }
    }
    Err(Problems::one(format_args!(
        "the SQL in this {kind} lists no table's columns; save the result of SHOW CREATE TABLE or of \
         df.schema.json(), and name that file"
    )))
}
