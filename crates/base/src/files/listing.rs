//! The files that a path, a folder or a glob stands for.

use std::cmp::Ordering;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;

use super::STDIO;

/// Deeper than this, links must be leading in a circle.
const MAX_DEPTH: usize = 32;
/// What Hive and Spark name the folder of the rows whose key is NULL.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
/// The folders that mark a table whose files include rows that were deleted or replaced.
const TABLE_LOGS: [(&str, &str); 2] = [("_delta_log", "a Delta"), (".hoodie", "a Hudi")];

/// The file itself, or the data files of a folder or a glob in the order of their names.
pub fn list(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    match path.metadata() {
        _ if path == STDIO => return Ok(vec![path.into()]),
        Ok(found) if !found.is_dir() => return Ok(vec![path.into()]),
        Ok(_) => {
            refuse_tables_around(path)?;
            add_folder(path, 0, &mut files)?;
        }
        Err(error) => {
            let pattern = path.to_str().filter(|path| path.contains(['*', '?', '['])).ok_or(error)?;
            add_matches(pattern, &mut files)?;
        }
    }
    ensure!(!files.is_empty(), "there is no data file in it");
    files.sort_by(|a, b| by_name(a.as_os_str().as_encoded_bytes(), b.as_os_str().as_encoded_bytes()));
    files.dedup();
    Ok(files)
}

/// The keys and values of the `key=value` folders in a file's path. `None` is NULL.
pub fn partitions(file: &Path) -> Vec<(String, Option<String>)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders = file.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
    let pair =
        |(key, value)| (decoded(key), (!["", NULL_PARTITION].contains(&value)).then(|| decoded(value)));
    folders.filter(|(key, _)| !key.is_empty()).map(pair).collect()
}

fn add_matches(pattern: &str, files: &mut Vec<PathBuf>) -> Result<()> {
    let fixed =
        Path::new(pattern).iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[']));
    let (fixed, mut has_match) = (fixed.count(), false);
    for path in glob::glob(pattern).context("it is neither a file nor a valid glob")? {
        let path = path?;
        if path.iter().skip(fixed).chain(path.file_name()).any(is_marker) {
            continue;
        }
        has_match = true;
        refuse_tables_around(&path)?;
        add(path, 0, files)?;
    }
    ensure!(has_match, "no file matches it");
    Ok(())
}

fn add_folder(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    ensure!(depth < MAX_DEPTH, "its folders nest deeper than the limit of {MAX_DEPTH}");
    refuse_table(folder)?;
    for entry in folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))? {
        let entry = entry?;
        if !is_marker(&entry.file_name()) {
            add(entry.path(), depth + 1, files)?;
        }
    }
    Ok(())
}

fn add(path: PathBuf, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    let found = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    if found.is_dir() {
        return add_folder(&path, depth, files);
    }
    files.extend((found.is_file() && found.len() > 0).then_some(path));
    Ok(())
}

/// Whether it is what writers and file managers leave beside the data, such as `_SUCCESS` or `.part-0.crc`.
fn is_marker(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_lowercase();
    (name.starts_with(['.', '_']) && !name.contains('=') && name != "..")
        || name.starts_with("~$")
        || [".crc", "_$folder$", ".md"].iter().any(|end| name.ends_with(end))
        || ["thumbs.db", "desktop.ini", "readme", "readme.txt"].contains(&name.as_str())
}

fn refuse_tables_around(path: &Path) -> Result<()> {
    std::path::absolute(path)?.ancestors().try_for_each(refuse_table)
}

fn refuse_table(folder: &Path) -> Result<()> {
    let is_iceberg = || {
        let mut entries = folder.join("metadata").read_dir().into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().ends_with(".metadata.json"))
    };
    let logged = TABLE_LOGS.iter().find(|(log, _)| folder.join(log).is_dir()).map(|(_, kind)| *kind);
    let Some(kind) = logged.or_else(|| is_iceberg().then_some("an Iceberg")) else { return Ok(()) };
    bail!(
        "{} is {kind} table, whose files also hold rows that were deleted or replaced; export the table as \
         Parquet, or name single files",
        folder.display()
    )
}

/// Compares runs of digits as numbers, so that `hour=9` comes before `hour=10`.
fn by_name(a: &[u8], b: &[u8]) -> Ordering {
    fn parts(name: &[u8]) -> impl Iterator<Item = (u8, usize, &[u8])> {
        name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|part| {
            let digits = &part[part.iter().take_while(|byte| **byte == b'0').count()..];
            (if part[0].is_ascii_digit() { b'0' } else { part[0] }, digits.len(), digits)
        })
    }
    parts(a).cmp(parts(b)).then_with(|| a.cmp(b))
}
