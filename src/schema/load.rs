//! Reads a schema from a file of any of the three kinds.

use std::path::Path;

use super::{Schema, TableName};
use crate::files;
use crate::problems::Problems;
use crate::text::printable;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// Reads a JSON schema, a saved Unity Catalog reply, or SQL, in which `table` picks among several tables.
pub fn load(path: &Path, table: Option<&TableName>) -> Result<Schema, Problems> {
    let name = printable(&path.display().to_string());
    read(path, table).map_err(|Problems(lines)| {
        Problems(lines.into_iter().map(|line| format!("{name}: {line}")).collect())
    })
}

fn read(path: &Path, table: Option<&TableName>) -> Result<Schema, Problems> {
    let text = &files::read_text(path, MAX_FILE_BYTES)
        .map_err(|error| Problems::one(format_args!("cannot read the schema file: {error}")))?;
    if text.trim().is_empty() {
        return Err(Problems::one("the schema file is empty"));
    }
    let named_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let named_sql = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql"));
    if named_json || (!named_sql && text.trim_start().starts_with(['{', '['])) {
        Schema::from_json(text)
    } else {
        Schema::from_ddl(text, table)
    }
}
