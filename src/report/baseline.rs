//! The earlier run that checks compare with: reading it, and which runs may be one.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{Document, Report, Verdict};
use crate::metrics::Outcome;
use crate::units::show;

/// The file that `--baseline` names.
#[derive(Clone, Copy)]
pub struct BaselineFile<'a> {
    pub path: &'a Path,
    pub may_be_missing: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Baseline {
    #[default]
    NotGiven,
    /// There is no such file, and that is allowed.
    Missing(PathBuf),
    Run(Box<Report>),
}

impl Baseline {
    pub fn read(BaselineFile { path, may_be_missing }: BaselineFile) -> Result<Self> {
        // Only a file that is not there is missing. One that is damaged, or a link that leads nowhere, is a fault.
        if path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            if may_be_missing {
                return Ok(Self::Missing(path.to_owned()));
            }
            bail!(
                "{} does not exist; if this run is the first, add --allow-missing-baseline",
                path.display()
            );
        }
        let Ok([Document::Run(report)]) = <[Document; 1]>::try_from(Document::read(path)?) else {
            bail!("{} holds several runs, and a baseline is the report of one", path.display());
        };
        match flaw(&report) {
            Some(flaw) => bail!("{} is of a run that {flaw}; record a new one", path.display()),
            None => Ok(Self::Run(report)),
        }
    }

    pub fn run(&self) -> Option<&Report> {
        if let Self::Run(report) = self { Some(report) } else { None }
    }
}

/// Why a run cannot be a baseline, to follow "a run that". Saving and reading go by the same rule.
pub(super) fn flaw(report: &Report) -> Option<String> {
    Some(match &report.deviation {
        _ if report.outcome != Outcome::Completed => "did not complete".to_owned(),
        _ if report.rows.lost() > 0 => format!("lost {}", show::counted(report.rows.lost(), "row")),
        _ if report.verdict() != Verdict::Passed => {
            format!("failed ({})", report.first_failure().unwrap_or_default())
        }
        Some(deviation) => format!("did not go as planned: {deviation}"),
        None => return None,
    })
}
