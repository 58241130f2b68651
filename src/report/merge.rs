//! Adds the shards of a run into one report: counts and histograms, never percentiles.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::Report;
use super::kind::difference;
use super::run::{Figures, StageResult};
use crate::units::show;

/// Shards that start further apart than this share of the run, and than a second, did not load the
/// service together.
const MOST_SKEW: f64 = 0.05;

/// Takes every shard's report, each with the name of its file. The checks in the result are
/// still those of single shards, to be judged again.
pub fn merge(reports: Vec<(String, Report)>) -> Result<Report> {
    let starts = || reports.iter().filter_map(|(_, report)| report.started_at);
    let skew =
        starts().max().zip(starts().min()).map_or(0.0, |(last, first)| (last - first).as_seconds_f64());
    let mut shards = in_shard_order(reports)?.into_iter();
    let Some(mut total) = shards.next() else { bail!("there is no report to merge") };
    let Some(shard) = total.kind.shard.take() else { return Ok(total) };
    shards.for_each(|shard| total.add(shard));
    total.baseline = None;
    total.settings.remove("shard");
    total.notes.push(format!("Merged from {} shards.", shard.of));
    if skew > (total.seconds.send * MOST_SKEW).max(1.0) {
        total.notes.push(format!(
            "The shards started up to {} apart, so the service did not see their combined rate throughout. \
             Align them with --start-at.",
            show::seconds(skew)
        ));
    }
    Ok(total)
}

fn in_shard_order(reports: Vec<(String, Report)>) -> Result<Vec<Report>> {
    let Some((first_name, first)) = reports.first() else { return Ok(Vec::new()) };
    let mut names = BTreeMap::new();
    for (name, report) in &reports {
        let Some(shard) = report.kind.shard else {
            ensure!(
                reports.len() == 1,
                "{name} is of a whole run; only the reports of one run's --shard parts add up"
            );
            return Ok(vec![report.clone()]);
        };
        let differences = differences(first, report);
        ensure!(
            differences.is_empty(),
            "{name} is not of the same run as {first_name}: it has another {}",
            differences.join(" and ")
        );
        if let Some(earlier) = names.insert(shard.index, name) {
            bail!("shard {}/{} is there twice: in {earlier} and in {name}", shard.index, shard.of);
        }
    }
    let expected = first.kind.shard.map_or(0, |shard| shard.of);
    let missing = (0..expected).filter(|index| !names.contains_key(index));
    let missing: Vec<_> = missing.take(10).map(|index| format!("{index}/{expected}")).collect();
    ensure!(
        missing.is_empty(),
        "only {} of {expected} shards are there; add the report of shard {}",
        names.len(),
        missing.join(", ")
    );
    let mut reports: Vec<_> = reports.into_iter().map(|(_, report)| report).collect();
    reports.sort_by_key(|report| report.kind.shard.map(|shard| shard.index));
    Ok(reports)
}

fn differences(ours: &Report, theirs: &Report) -> Vec<String> {
    let setting = |name| {
        let value = |report: &Report| report.settings.get(name).cloned().unwrap_or_else(|| "none".to_owned());
        difference(name, &value(ours), &value(theirs))
    };
    let mut differences = ours.kind.differences(&theirs.kind);
    differences.extend(difference("seed", &ours.seed, &theirs.seed));
    differences.extend(["duration", "count", "warmup", "clock", "start_at"].into_iter().filter_map(setting));
    differences
}

impl Report {
    fn add(&mut self, shard: Self) {
        self.outcome = self.outcome.max(shard.outcome);
        self.failure = self.failure.take().or(shard.failure);
        let known = self.checks();
        self.checks.extend(shard.checks.into_iter().filter(|result| !known.contains(&result.check)));
        self.rows += shard.rows;
        self.bytes = self.bytes.saturating_add(shard.bytes);
        self.reconnects = self.reconnects.saturating_add(shard.reconnects);
        self.streams = self.streams.saturating_add(shard.streams);
        self.cpu_seconds = self.cpu_seconds.zip(shard.cpu_seconds).map(|(ours, theirs)| ours + theirs);
        self.started_at = self.started_at.into_iter().chain(shard.started_at).min();
        self.seconds.setup = self.seconds.setup.max(shard.seconds.setup);
        self.seconds.send = self.seconds.send.max(shard.seconds.send);
        self.seconds.drain = self.seconds.drain.max(shard.seconds.drain);
        // Each shard's query saw the rows of all of them, so the fullest answer is the run's.
        let answers = self.table_latency_seconds.into_iter().chain(shard.table_latency_seconds);
        self.table_latency_seconds = answers.max_by_key(|answer| answer.rows);

        self.measured.add(&shard.measured);
        self.figures = Figures::of(&self.measured);
        self.timeline.add(&shard.timeline);
        for (index, mut stage) in shard.stages.into_iter().enumerate() {
            match self.stages.get_mut(index) {
                Some(ours) => {
                    stage.measured.add(&ours.measured);
                    *ours = StageResult::of(stage.measured);
                }
                None => self.stages.push(stage),
            }
        }
        for error in shard.errors {
            match self.errors.iter_mut().find(|known| known.cause == error.cause) {
                Some(known) => known.count = known.count.saturating_add(error.count),
                None => self.errors.push(error),
            }
        }
        for note in shard.notes {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }
}
