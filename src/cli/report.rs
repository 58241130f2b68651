//! The `report` command.

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use crate::problems::Problems;
use crate::report::{
    self, BaselineFile, Check, Collection, DbuPrice, Document, Heading, Report, ReportPaths, Thresholds,
};
use crate::terminal::publish;
use crate::units::parse;

#[derive(clap::Args)]
pub struct Args {
    /// JSON reports of feeds, comparisons and searches; those of a run's shards are merged
    #[arg(value_name = "FILE", required = true, value_parser = parse::path)]
    files: Vec<PathBuf>,
    /// Write a .json, .xml (JUnit), .md, .html or .csv report; - is JSON on stdout; may repeat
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
    /// The page's title
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    title: Option<String>,
    /// A fact to show under the title, such as region=us-west-2; may repeat
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// What you pay for a DBU (0.35 in dollars, or 0.32EUR) [default: the price that each run was given]
    #[arg(long, value_name = "PRICE")]
    dbu_price: Option<DbuPrice>,
}

fn label(text: &str) -> Result<(String, String)> {
    match text.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
        Some((key, value)) if !key.is_empty() && !value.is_empty() => Ok((key.to_owned(), value.to_owned())),
        _ => Err(parse::expected("a key and a value, such as region=us-west-2", text)),
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let (mut problems, mut saved, mut page) = (Problems::default(), Vec::new(), Collection::default());
    // Read here and not by clap, so that a misspelt check does not leave an old report in place.
    let checks: Vec<Check> = args.checks.iter().filter_map(|check| problems.note(check.parse())).collect();
    for file in &args.files {
        let Collection { heading, reports } = problems.note(Collection::read(file)).unwrap_or_default();
        page.heading.add(heading);
        saved.extend(reports.into_iter().map(|report| (file.display().to_string(), report)));
    }
    if saved.is_empty() && !problems.0.is_empty() {
        // The input and the output may have been swapped, so the output is left alone.
        return Err(problems.into());
    }
    let inputs: Vec<_> = args.files.iter().map(PathBuf::as_path).collect();
    let baselines = [args.baseline.as_deref(), args.save_baseline.as_deref()];
    let paths = problems.note_all(ReportPaths::prepare(&args.reports, &inputs, baselines));
    let paths = problems.or_some(paths)?;

    let judges_anew = !checks.is_empty() || args.baseline.is_some();
    let (mut shards, mut place_of_shards) = (Vec::new(), 0);
    for (name, report) in saved {
        match report {
            Document::Run(shard) if shard.is_shard() => {
                place_of_shards = page.reports.len();
                shards.push((name, *shard));
            }
            report if !judges_anew => page.reports.push(report),
            Document::Run(mut run) => {
                judge(&mut run, checks.clone(), &args)?;
                page.reports.push(Document::Run(run));
            }
            _ => Err(Problems::one(format!(
                "{name} holds the runs of compare or find-max, which cannot be checked again; \
                 leave out --check and --baseline"
            )))?,
        }
    }
    if !shards.is_empty() {
        let mut merged = report::merge(shards).map_err(Problems::one)?;
        judge(&mut merged, checks, &args)?;
        page.reports.insert(place_of_shards, Document::run(merged));
    }
    page.heading.add(Heading { title: args.title, labels: args.labels.into_iter().collect() });
    let mut page = Document::Collection(page);
    if args.save_baseline.is_some() && page.only_run().is_none() {
        Err(Problems::one("--save-baseline needs the report of one feed, or those of its shards"))?;
    }
    args.dbu_price.iter().for_each(|price| page.set_price(price));
    publish(&page, &paths).map(Exit::from)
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
