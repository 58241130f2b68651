//! Reads a schema from a file of any of the three kinds.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Problems, Schema, TableName};
use crate::text::printable;

const LARGEST_FILE_MIB: u64 = 8;

/// Reads a JSON schema, a saved Unity Catalog reply, or SQL, in which `table` picks among several tables.
pub fn load(path: &Path, table: Option<&TableName>) -> Result<Schema, Problems> {
    let name = printable(&path.display().to_string());
    read(path, table).map_err(|Problems(lines)| {
        Problems(lines.into_iter().map(|line| format!("{name}: {line}")).collect())
    })
}

fn read(path: &Path, table: Option<&TableName>) -> Result<Schema, Problems> {
    let limit = LARGEST_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| Problems::one(format_args!("cannot read the schema file: {error}")))?;
    if bytes.len() as u64 > limit {
        return Err(Problems::one(format_args!("a schema file may have at most {LARGEST_FILE_MIB} MiB")));
    }
    let text =
        str::from_utf8(&bytes).map_err(|_| Problems::one("the file is not UTF-8 text; save it as UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}');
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
