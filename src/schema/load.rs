//! Reads a schema from a file of any kind.

use std::path::Path;

use super::{Document, Schema, Surroundings, TableName, json, yaml};
use crate::files;
use crate::problems::Problems;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// Reads a JSON or YAML schema, a saved Unity Catalog reply, or SQL, in which `table` picks among several tables.
pub fn load(path: &Path, table: Option<&TableName>) -> Result<Schema, Problems> {
    read(path, table)?.resolve(Surroundings::default()).map_err(|problems| problems.within(path.display()))
}

/// As [`load`], without resolving the columns.
pub fn read(path: &Path, table: Option<&TableName>) -> Result<Document, Problems> {
    parse(path, table).map_err(|problems| problems.within(path.display()))
}

fn parse(path: &Path, table: Option<&TableName>) -> Result<Document, Problems> {
    let text = &files::read_text(path, MAX_FILE_BYTES)
        .map_err(|error| Problems::one(format_args!("cannot read the schema file: {error}")))?;
    if text.trim().is_empty() {
        return Err(Problems::one("the schema file is empty"));
    }
    let is_named = |name| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(name));
    if is_named("yaml") || is_named("yml") {
        yaml::parse(text).map(Document::Written).map_err(Problems::one)
    } else if is_named("json") || (!is_named("sql") && text.trim_start().starts_with(['{', '['])) {
        json::parse(text)
    } else {
        Schema::from_ddl(text, table).map(Document::from)
    }
}
