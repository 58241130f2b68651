//! Where an export goes: stdout, a file, or a folder with a file for each table.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf, is_separator};

use anyhow::{Context, Result, anyhow};

use crate::encode::FileFormat;
use crate::files::{self, NamedFile, STDIO};
use crate::problems::Problems;

pub struct Outputs {
    pub format: FileFormat,
    /// To be created.
    folder: Option<PathBuf>,
    /// One for each table, or none for stdout.
    files: Vec<PathBuf>,
}

impl Outputs {
    /// Checks `--output` and `--format`, and touches no file.
    pub fn plan(
        output: Option<&Path>,
        format: Option<FileFormat>,
        tables: &[&str],
        inputs: &[NamedFile],
    ) -> Result<Self, Problems> {
        let format = format.or(output.and_then(FileFormat::of)).unwrap_or(FileFormat::Jsonl);
        let (count, refuse) = (tables.len(), |problem| Err(Problems::one(problem)));
        let Some(path) = output.filter(|path| *path != STDIO) else {
            return match format {
                _ if count > 1 => refuse(format!(
                    "there are {count} tables; give --output and a folder, to get a file for each"
                )),
                FileFormat::Parquet if io::stdout().is_terminal() => {
                    refuse("Parquet is not text, and stdout is a terminal; give --output and a file".into())
                }
                _ => Ok(Self { format, folder: None, files: Vec::new() }),
            };
        };
        let is_folder = count > 1 || path.is_dir() || path.to_string_lossy().ends_with(is_separator);
        if count > 1 && path.exists() && !path.is_dir() {
            return refuse(format!(
                "--output {} is a file, and {count} tables need a folder",
                path.display()
            ));
        }
        let in_folder = |table| path.join(format!("{table}.{}", format.extension()));
        let files = if is_folder { tables.iter().map(in_folder).collect() } else { vec![path.to_owned()] };
        files::check_outputs(&Vec::from_iter(files.iter().map(|it| NamedFile::new("--output", it))), inputs)?;
        Ok(Self { format, folder: is_folder.then(|| path.into()), files })
    }

    /// Creates all the files at once, so that none is left from an earlier export if this one fails.
    pub fn create(self) -> Result<Vec<OutputFile>, Problems> {
        let failed = |path: &Path, error| Problems::one(format!("cannot create {}: {error}", path.display()));
        if let Some(folder) = &self.folder {
            fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
        }
        if self.files.is_empty() {
            return Ok(vec![OutputFile { file: None, bytes: 0 }]);
        }
        let create = |path: PathBuf| {
            let file = File::create(&path).map_err(|error| failed(&path, error))?;
            Ok(OutputFile { file: Some((path, file)), bytes: 0 })
        };
        self.files.into_iter().map(create).collect()
    }
}

pub struct OutputFile {
    /// `None` for stdout.
    file: Option<(PathBuf, File)>,
    /// Written so far.
    pub bytes: u64,
}

impl OutputFile {
    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| path.as_path())
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes += bytes.len() as u64;
        let Some((path, file)) = &mut self.file else {
            let mut stdout = io::stdout().lock();
            return stdout
                .write_all(bytes)
                .and_then(|()| stdout.flush())
                .context("could not write to stdout");
        };
        // Only as text, since a broken pipe would otherwise pass for a reader of stdout that has seen enough.
        file.write_all(bytes).map_err(|error| anyhow!("could not write to {}: {error}", path.display()))
    }
}
