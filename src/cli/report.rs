//! The `report` command.

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::terminal::publish;
use crate::problems::Problems;
use crate::report::{self, BaselineFile, Check, Document, Report, ReportPaths, Thresholds};
use crate::units::parse;

#[derive(clap::Args)]
pub struct Args {
    /// JSON reports: that of one run, or that of every shard of one
    #[arg(value_name = "FILE", required = true, value_parser = parse::path)]
    files: Vec<PathBuf>,
    /// Write a .json, .xml (JUnit), .md or .html report; - is JSON on stdout; may repeat
    #[arg(long = "report", value_name = "PATH", value_parser = parse::path)]
    reports: Vec<PathBuf>,
    /// End with status 3 unless this holds, such as 'p99<500ms'; may repeat [default: the run's own checks]
    #[arg(long = "check", value_name = "EXPR")]
    checks: Vec<String>,
    /// An earlier JSON report, for checks such as 'p99<+20%'
    #[arg(long, value_name = "FILE", value_parser = parse::path)]
    baseline: Option<PathBuf>,
    /// If the --baseline file does not exist, go on without the checks that need it
    #[arg(long)]
    allow_missing_baseline: bool,
    /// If the run passes, save it as the next baseline; may be the --baseline file
    #[arg(long, value_name = "FILE", value_parser = parse::path)]
    save_baseline: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let (mut problems, mut saved) = (Problems::default(), Vec::new());
    // Read here and not by clap, so that a misspelt check does not leave an old report in place.
    let checks: Vec<Check> = args.checks.iter().filter_map(|check| problems.note(check.parse())).collect();
    for file in &args.files {
        let reports = problems.note(Document::read(file)).into_iter().flatten();
        saved.extend(reports.map(|report| (file.display().to_string(), report)));
    }
    if saved.is_empty() && !problems.0.is_empty() {
        // The input and the output may have been swapped, so the output is left alone.
        return Err(problems.into());
    }
    let inputs: Vec<_> = args.files.iter().map(PathBuf::as_path).collect();
    let baselines = [args.baseline.as_deref(), args.save_baseline.as_deref()];
    let paths = problems.note_all(ReportPaths::prepare(&args.reports, &inputs, baselines));
    let paths = problems.or_some(paths)?;

    let only_converts = saved.len() == 1 && checks.is_empty() && args.baseline.is_none();
    let mut runs = Vec::new();
    for (name, report) in saved {
        match report {
            Document::Run(report) => runs.push((name, *report)),
            _ if only_converts && args.save_baseline.is_none() => return publish(&report, &paths),
            _ => Err(Problems::one(format!(
                "{name} holds the runs of compare or find-max, which cannot be merged or checked again"
            )))?,
        }
    }
    let mut merged = report::merge(runs).map_err(Problems::one)?;
    if !only_converts {
        judge(&mut merged, checks, &args)?;
    }
    publish(&Document::run(merged), &paths)
}

fn judge(report: &mut Report, checks: Vec<Check>, args: &Args) -> Result<(), Problems> {
    let checks = if checks.is_empty() { report.checks() } else { checks };
    let may_be_missing = args.allow_missing_baseline;
    let baseline = args.baseline.as_deref().map(|path| BaselineFile { path, may_be_missing });
    let thresholds = Thresholds::new(checks, baseline)?;
    thresholds.admit_saved(report)?;
    thresholds.judge(report);
    Ok(())
}
