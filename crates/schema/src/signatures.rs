//! The kinds of file that their first bytes tell, and what to do when one is given as a schema or as rows.

pub(super) const USE_AS_DATA: &str =
    "use --like FILE for rows like its own, or --input-file FILE to replay it";
pub(super) const GIVE_COLUMNS: &str = "copy its table's CREATE TABLE to a .sql file";
pub(super) const EXPORT_AS_DATA: &str =
    "export its rows as CSV or Parquet, and pass those to --like or --input-file";
const UNPACK_SCHEMA: &str =
    "unpack it if it holds a schema; if it holds rows, pass it to --like or --input-file";
const CONVERT: &str = "it must be saved as UTF-8, with `iconv -f UTF-16 -t UTF-8`, \
    or in PowerShell with `Set-Content -Encoding utf8`";
const EXPORT: &str = "export it as Parquet, JSON Lines or CSV";
const UNPACK: &str = "unpack it";
const REPACK: &str = "unpack it, or use gzip or zstd";
const UNPACK_ONCE: &str = "it is compressed twice, so unpack it once";
const PULL: &str = "fetch its data with `git lfs pull`";

pub struct Kind {
    starts: &'static [&'static [u8]],
    pub name: &'static str,
    pub advice_for_schema: &'static str,
    /// Replay asks only about what is left once it has opened a plain Parquet file, or unpacked gzip or zstd.
    pub advice_for_rows: &'static str,
}

const fn kind(starts: &'static [&'static [u8]], name: &'static str, advice: [&'static str; 2]) -> Kind {
    Kind { starts, name, advice_for_schema: advice[0], advice_for_rows: advice[1] }
}

pub(super) const UTF_16: Kind = kind(&[b"\xff\xfe", b"\xfe\xff"], "UTF-16 text", [CONVERT, CONVERT]);

const KINDS: &[Kind] = &[
    kind(
        &[b"PAR1"],
        "a Parquet file",
        [USE_AS_DATA, "save it as a plain file, not piped or compressed as a whole"],
    ),
    kind(&[b"\x1f\x8b"], "a gzip file", [UNPACK_SCHEMA, UNPACK_ONCE]),
    kind(&[b"\x28\xb5\x2f\xfd"], "a zstd file", [UNPACK_SCHEMA, UNPACK_ONCE]),
    kind(&[b"BZh9"], "a bzip2 file", [UNPACK, REPACK]),
    kind(&[b"\xfd7zXZ"], "an xz file", [UNPACK, REPACK]),
    kind(&[b"\x04\x22\x4d\x18"], "an LZ4 file", [UNPACK, REPACK]),
    kind(
        &[b"PK\x03\x04"],
        "a ZIP archive or an Excel workbook",
        ["unpack it, and name the file that has the schema", "unpack it, or save the sheet as CSV"],
    ),
    kind(&[b"\xd0\xcf\x11\xe0"], "an Excel or other Office file", [EXPORT_AS_DATA, "save the sheet as CSV"]),
    kind(
        &[b"Obj\x01"],
        "an Avro data file",
        ["save its schema as .avsc, with `avro-tools getschema`", EXPORT],
    ),
    kind(&[b"ORC\n"], "an ORC file", [EXPORT_AS_DATA, EXPORT]),
    kind(&[b"ARROW1"], "an Arrow file", [EXPORT_AS_DATA, EXPORT]),
    kind(&[b"SQLite format"], "an SQLite database", [EXPORT_AS_DATA, EXPORT]),
    kind(&[b"%PDF"], "a PDF file", [GIVE_COLUMNS, EXPORT]),
    kind(&[b"<?xml"], "an XML file", [GIVE_COLUMNS, EXPORT]),
    kind(
        &[b"<!DOCTYPE", b"<html"],
        "an HTML page",
        ["export the notebook as source or as .ipynb, or save the raw file", "save the raw file"],
    ),
    kind(&[b"version https://git-lfs"], "a Git LFS pointer", [PULL, PULL]),
    UTF_16,
];

impl Kind {
    pub fn of(start: &[u8]) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.starts.iter().any(|signature| start.starts_with(signature)))
    }
}
