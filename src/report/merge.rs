//! Adds the shards of a run into one report: counts and histograms, never percentiles.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::Report;
use super::run::{Eps, Figures, Latencies, StageResult};
use super::workload::difference;
use crate::metrics::{KEEPING_UP, Tally, rounded_rate};
use crate::units::show;

/// Shards count as having started together if they are within both this time and this share of the run.
const MAX_SKEW_SECONDS: f64 = 1.0;
const MAX_SKEW_SHARE: f64 = 0.1;

/// Takes every shard's report, each with the name of its file. The checks in the result are
/// still those of single shards, to be judged again.
pub fn merge(reports: Vec<(String, Report)>) -> Result<Report> {
    let Some((_, first)) = reports.first() else { bail!("there is no report to merge") };
    if reports.len() == 1 && first.workload.shard.is_none() {
        return Ok(first.clone());
    }
    let shards = in_shard_order(&reports)?;
    let mut total = shards[0].clone();
    total.workload.shard = None;
    let delays = start_delays(&shards);
    let delayed = || shards.iter().zip(delays.iter().copied());

    StageResult { figures: total.figures, measured: total.measured } =
        add_up(delayed().map(|(shard, delay)| (&shard.figures, &shard.measured, delay)));
    let stage = |index: usize| {
        let stages = delayed().filter_map(|(shard, delay)| Some((shard.stages.get(index)?, delay)));
        add_up(stages.map(|(stage, delay)| (&stage.figures, &stage.measured, delay)))
    };
    total.stages = (0..shards.iter().map(|shard| shard.stages.len()).max().unwrap_or(0)).map(stage).collect();
    total.timeline = Default::default();
    delayed().for_each(|(shard, delay)| total.timeline.add(&shard.timeline, delay.round()));
    shards.iter().skip(1).for_each(|shard| total.add((*shard).clone()));

    total.baseline = None;
    total.settings.remove("shard");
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

/// Adds up the same stage, or the whole measured run, of every shard, each with its shard's delay. The rate is what
/// the service saw: the rows that the shards counted, over the time in which any of them was counting.
fn add_up<'a>(parts: impl Iterator<Item = (&'a Figures, &'a Tally, f64)> + Clone) -> StageResult {
    let mut measured = Tally::default();
    let (mut rows, mut spans, mut is_on_target) = (0.0, Vec::new(), true);
    for (figures, tally, delay) in parts.clone() {
        measured.add(tally);
        if let Some((rate, (from, until))) = figures.eps.actual.zip(figures.eps_counted.or(tally.planned)) {
            rows += rate * (until - from);
            spans.push((from + delay, until + delay));
            is_on_target &= figures.eps.actual == figures.eps.target && delay == 0.0;
        }
    }
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (seconds, end) = spans.iter().fold((0.0, f64::MIN), |(seconds, end), &(from, until)| {
        (seconds + (until - from.max(end)).max(0.0), end.max(until))
    });
    let target = measured.target_rate();
    let is_whole =
        measured.offered.is_some_and(|due| (due - measured.rows.acked as f64).abs() < spans.len() as f64);
    let actual = if is_on_target && is_whole { target } else { rounded_rate(rows, seconds) };
    let is_behind = actual.zip(target).is_none_or(|(actual, target)| actual < target * KEEPING_UP);
    let limited =
        parts.map(|(figures, ..)| figures).filter(|figures| is_behind && figures.bottleneck.is_some());
    let slowest = limited.min_by(|a, b| a.eps.actual.unwrap_or(0.0).total_cmp(&b.eps.actual.unwrap_or(0.0)));
    let figures = Figures {
        eps: Eps { target, actual },
        eps_counted: spans.first().map(|(from, _)| (*from, end)),
        latency_ms: Latencies::of(&measured),
        bottleneck: slowest.and_then(|figures| figures.bottleneck),
    };
    StageResult { figures, measured }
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
    differences.extend(["duration", "count", "warmup", "clock", "start_at"].into_iter().filter_map(setting));
    differences
}

impl Report {
    /// Adds what does not depend on when the shard ran.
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
        self.deviation = self.deviation.take().or(shard.deviation);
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
