//! Makes one report of the shards of a run, and of a scenario's table by table.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::Report;
use super::sum::sum;
use super::workload::difference;
use crate::text::printable;
use crate::units::show;

/// Shards count as having started together if they are within both this time and this share of the run.
const MAX_SKEW_SECONDS: f64 = 1.0;
const MAX_SKEW_SHARE: f64 = 0.1;

/// Takes every shard's report, each with the name of its file. The checks in the result are
/// still those of single shards, to be judged again.
pub fn merge(reports: Vec<(String, Report)>) -> Result<Report> {
    ensure!(!reports.is_empty(), "there is no report to merge");
    let shards = in_shard_order(&reports)?;
    let delays = start_delays(&shards);
    let mut total = whole(shards.iter().copied(), &delays);
    let table = |index: usize| whole(shards.iter().map(|shard| &shard.tables[index]), &delays);
    total.tables = (0..total.tables.len()).map(table).collect();
    total.notes.push(format!("Merged from {} shards.", shards.len()));
    if let Some(skew) = delays.into_iter().reduce(f64::max).filter(|skew| *skew > 0.0) {
        total.notes.push(format!(
            "The shards started up to {} apart, so the rate is the mean over the time in which any was sending. \
             Align them with --start-at.",
            show::seconds(skew)
        ));
    }
    Ok(total)
}

/// What the shards of a run, or those of one of its tables, would have been without sharding.
fn whole<'a>(shards: impl Iterator<Item = &'a Report>, delays: &[f64]) -> Report {
    let mut total = sum(&Vec::from_iter(shards.zip(delays.iter().copied())));
    (total.workload.shard, total.baseline) = (None, None);
    total.settings.remove("shard");
    total
}

/// The seconds by which each shard started after the first.
fn start_delays(shards: &[&Report]) -> Vec<f64> {
    let first = shards.iter().filter_map(|shard| shard.started_at).min();
    let delay = |shard: &&Report| {
        let delay =
            shard.started_at.zip(first).map_or(0.0, |(start, first)| (start - first).as_seconds_f64());
        if delay > MAX_SKEW_SECONDS.min(MAX_SKEW_SHARE * shard.seconds.send) { delay } else { 0.0 }
    };
    shards.iter().map(delay).collect()
}

/// Checks that the reports, of which there is at least one, are of all the shards of one run.
fn in_shard_order(reports: &[(String, Report)]) -> Result<Vec<&Report>> {
    let (first_name, first) = &reports[0];
    let mut shards = BTreeMap::new();
    for (name, report) in reports {
        let Some(shard) = report.workload.shard else {
            bail!("{name} is of a whole run; only the reports of one run's --shard parts add up");
        };
        let differences = differences(first, report);
        ensure!(
            differences.is_empty(),
            "{name} is not of the same run as {first_name}: it has another {}",
            differences.join(" and ")
        );
        if let Some((earlier, _)) = shards.insert(shard.index, (name, report)) {
            bail!("shard {shard} is there twice: in {earlier} and in {name}");
        }
    }
    let expected = first.workload.shard.map_or(0, |shard| shard.count);
    let missing = (0..expected).filter(|index| !shards.contains_key(index));
    let missing: Vec<_> = missing.take(10).map(|index| format!("{index}/{expected}")).collect();
    ensure!(
        missing.is_empty(),
        "only {} of {expected} shards are there; add the report of shard {}",
        shards.len(),
        missing.join(", ")
    );
    Ok(shards.into_values().map(|(_, report)| report).collect())
}

fn differences(ours: &Report, theirs: &Report) -> Vec<String> {
    let setting = |name| {
        let value = |report: &Report| report.settings.get(name).cloned().unwrap_or_else(|| "none".to_owned());
        difference(name, value(ours), value(theirs))
    };
    let mut differences = ours.workload.differences(&theirs.workload);
    differences.extend(difference("seed", &ours.seed, &theirs.seed));
    let settings = ["duration", "count", "warmup", "clock", "start_at", "backfill", "traffic", "arrivals"];
    differences.extend(settings.into_iter().filter_map(setting));
    differences.extend(difference("number of tables", ours.tables.len(), theirs.tables.len()));
    if differences.is_empty() {
        for (ours, theirs) in ours.tables.iter().zip(&theirs.tables) {
            let found = ours.workload.differences(&theirs.workload);
            differences.extend(found.iter().map(|it| format!("{it} for {}", printable(ours.name()))));
        }
    }
    differences
}
