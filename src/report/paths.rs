//! Where reports go: tested before the run, and written whole or not at all after it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use tempfile::NamedTempFile;

use super::{Document, html, junit, markdown};
use crate::files::{self, NamedFile, STDIO, stdio};
use crate::problems::Problems;

/// The files that `--report` names.
#[derive(Clone, Debug, Default)]
pub struct ReportPaths(Vec<(PathBuf, Format)>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Json,
    Junit,
    Markdown,
    Html,
}

impl ReportPaths {
    /// Tests that each path can be written, and removes an older report there, so that it cannot be taken
    /// for the result of a run that never starts. If one of them is among the run's `inputs`, nothing is
    /// removed.
    pub fn prepare(paths: &[PathBuf], inputs: &[&Path]) -> Result<Self, Problems> {
        let outputs: Vec<_> = paths.iter().map(|path| NamedFile::new("--report", path)).collect();
        let inputs: Vec<_> = inputs.iter().map(|path| NamedFile::new("an input", path)).collect();
        files::check_outputs(&outputs, &inputs)?;

        let mut prepared = Vec::new();
        let mut problems = Problems::default();
        for path in paths {
            match clear(path).map(|format| (path.clone(), format)) {
                Ok(repeated) if prepared.contains(&repeated) => {}
                Ok(destination) => prepared.push(destination),
                Err(problem) => problems.push(format!("report {}: {problem:#}", path.display())),
            }
        }
        // Files first, since stdout may be blocked.
        prepared.sort_by_key(|(path, _)| path == STDIO);
        problems.or(Self(prepared))
    }

    /// Whether JSON goes to stdout, which must then carry nothing else.
    pub fn takes_stdout(&self) -> bool {
        self.0.iter().any(|(path, _)| path == STDIO)
    }

    /// Writes every report. One that fails does not stop the others.
    pub fn write(&self, document: &Document) -> Result<()> {
        let mut failures = Vec::new();
        for (path, format) in &self.0 {
            if let Err(error) = format.render(document).and_then(|text| save(path, text)) {
                failures.push(format!("could not write the report {}: {error}", path.display()));
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(anyhow!(failures.join("\n"))) }
    }
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        Ok(match extension.to_str() {
            Some("json") => Self::Json,
            Some("xml") => Self::Junit,
            Some("md") => Self::Markdown,
            Some("html" | "htm") => Self::Html,
            _ => bail!("the name must end in .json, .xml (JUnit), .md or .html, or be - for JSON on stdout"),
        })
    }

    fn render(self, document: &Document) -> io::Result<String> {
        Ok(match self {
            // On one line, so that it can be picked out of a job's log.
            Self::Json => serde_json::to_string(document)? + "\n",
            Self::Junit => junit::render(document),
            Self::Markdown => markdown::render(document),
            Self::Html => html::render(document),
        })
    }
}

/// Removes an older report, and tests that a new one can be written.
fn clear(path: &Path) -> Result<Format> {
    if path == STDIO {
        return Ok(Format::Json);
    }
    let format = Format::of(path)?;
    if path.exists() {
        fs::remove_file(path).map_err(|error| anyhow!("cannot replace it: {error}"))?;
    }
    match temporary_file(path) {
        Ok(_) => Ok(format),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("its folder does not exist; create it first")
        }
        Err(error) => bail!("cannot write in its folder: {}", error.kind()),
    }
}

fn save(path: &Path, text: String) -> io::Result<()> {
    if path == STDIO {
        stdio::print_report(text);
        return Ok(());
    }
    files::replace(path, temporary_file(path)?, &text)
}

/// A file beside `path`, with an ordinary file's permissions: a report is there to be shared.
fn temporary_file(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |name| File::create_new(name))
}
