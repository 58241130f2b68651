//! Where reports go: tested before the run, and written whole or not at all after it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::NamedTempFile;

use super::baseline::flaw;
use super::{Document, csv, html, junit, markdown};
use crate::files::{self, NamedFile, STDIO, stdio};
use crate::problems::Problems;

/// The files that `--report` and `--save-baseline` name.
#[derive(Clone, Debug, Default)]
pub struct ReportPaths {
    reports: Vec<(PathBuf, Format)>,
    baseline: Option<PathBuf>,
    /// Progress goes to stdout as JSON, as a report may.
    pub has_json_progress: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Json,
    Junit,
    Markdown,
    Html,
    Csv,
}

impl ReportPaths {
    /// The files as outputs of a command. The new baseline may take the place of the old one.
    pub fn named(reports: &[PathBuf], new_baseline: Option<&Path>) -> Vec<NamedFile> {
        let baseline =
            new_baseline.map(|path| NamedFile::new("--save-baseline", path).replacing("--baseline"));
        reports.iter().map(|path| NamedFile::new("--report", path)).chain(baseline).collect()
    }

    /// Makes each path's folder and tests that it can be written. An older report there is removed, so that it
    /// cannot be taken for the result of a run that never starts. If one of them is among the run's `inputs`,
    /// nothing is removed.
    pub fn prepare(
        paths: &[PathBuf],
        inputs: &[&Path],
        [old_baseline, new_baseline]: [Option<&Path>; 2],
    ) -> Result<Self, Problems> {
        let inputs = inputs.iter().map(|path| NamedFile::new("an input", path));
        let inputs =
            Vec::from_iter(inputs.chain(old_baseline.map(|path| NamedFile::new("--baseline", path))));
        files::check_outputs(&Self::named(paths, new_baseline), &inputs)?;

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
        if let Some(path) = new_baseline {
            problems
                .note(prepare_baseline(path).with_context(|| format!("--save-baseline {}", path.display())));
        }
        problems.or(Self {
            reports: prepared,
            baseline: new_baseline.map(Path::to_owned),
            has_json_progress: false,
        })
    }

    /// Whether JSON goes to stdout, which must then carry nothing else.
    pub fn takes_stdout(&self) -> bool {
        self.has_json_progress || self.reports.iter().any(|(path, _)| path == STDIO)
    }

    /// Writes every report. One that fails does not stop the others.
    pub fn write(&self, document: &Document) -> Result<()> {
        let mut failures = Vec::new();
        for (path, format) in &self.reports {
            if let Err(error) = format.render(document).and_then(|text| save(path, text)) {
                failures.push(format!("could not write the report {}: {error}", path.display()));
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(anyhow!(failures.join("\n"))) }
    }

    /// Makes a run that passed the new baseline, if one is wanted. Returns what to tell the user.
    pub fn save_baseline(&self, document: &Document) -> Result<Option<String>> {
        let (Some(path), Some(report)) = (&self.baseline, document.only_run()) else { return Ok(None) };
        let name = path.display();
        if let Some(flaw) = flaw(report) {
            return Ok(Some(format!("The baseline {name} is not saved, since this run {flaw}.")));
        }
        let saved = Format::Json.render(document).and_then(|text| save(path, text));
        saved.with_context(|| format!("could not save the baseline {name}"))?;
        Ok(Some(format!("Saved this run as the baseline {name}.")))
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
            Some("csv") => Self::Csv,
            _ => bail!(
                "the name must end in .json, .xml (JUnit), .md, .html or .csv, or be - for JSON on stdout"
            ),
        })
    }

    fn render(self, document: &Document) -> io::Result<String> {
        Ok(match self {
            // On one line, so that it can be picked out of a job's log.
            Self::Json => serde_json::to_string(document)? + "\n",
            Self::Junit => junit::render(document),
            Self::Markdown => markdown::render(document),
            Self::Csv => csv::render(document),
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
    prepare_folder(path).map(|()| format)
}

/// The older baseline stays until a run has passed.
fn prepare_baseline(path: &Path) -> Result<()> {
    ensure!(Format::of(path).is_ok_and(|format| format == Format::Json), "the name must end in .json");
    ensure!(!path.is_dir(), "it is a folder; name a file");
    prepare_folder(path)
}

fn prepare_folder(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(|error| anyhow!("cannot create its folder: {error}"))?;
    temporary_file(path).map(drop).map_err(|error| anyhow!("cannot write in its folder: {}", error.kind()))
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
