//! Adds up reports that ran side by side, be they shards or tables: counts and histograms, never percentiles.

use super::Report;
use super::run::{Eps, Figures, Latencies, StageResult};
use crate::metrics::{KEEPING_UP, Tally, rounded_rate};

/// Takes at least one report, each with the seconds by which it started after the first.
///
/// Whatever does not add up, such as the workload, is that of the first.
pub(super) fn sum(parts: &[(&Report, f64)]) -> Report {
    let mut total = parts[0].0.clone();
    StageResult { figures: total.figures, measured: total.measured } =
        add_up(parts.iter().map(|(part, delay)| (&part.figures, &part.measured, *delay)));
    let stage = |index: usize| {
        let stages = parts.iter().filter_map(|(part, delay)| Some((part.stages.get(index)?, *delay)));
        add_up(stages.map(|(stage, delay)| (&stage.figures, &stage.measured, delay)))
    };
    total.stages =
        (0..parts.iter().map(|(part, _)| part.stages.len()).max().unwrap_or(0)).map(stage).collect();
    total.timeline = Default::default();
    parts.iter().for_each(|(part, delay)| total.timeline.add(&part.timeline, delay.round()));
    parts.iter().skip(1).for_each(|(part, _)| total.add((*part).clone()));
    total
}

/// Adds up the same stage, or the whole measured run, of every part, each with its delay. The rate is what
/// the service saw: the rows that the parts counted, over the time in which any of them was counting.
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
    measured.shrink();
    let counted = spans.len();
    // The time in which a part had no row due counts for the target, and so it must for the rate.
    let idle = parts.clone().filter(|(figures, ..)| counted > 0 && figures.eps.actual.is_none());
    spans.extend(idle.filter_map(|(_, tally, delay)| tally.planned.map(|it| (it.0 + delay, it.1 + delay))));
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (seconds, end) = spans.iter().fold((0.0, f64::MIN), |(seconds, end), &(from, until)| {
        (seconds + (until - from.max(end)).max(0.0), end.max(until))
    });
    let target = measured.target_rate();
    let is_whole =
        measured.offered.is_some_and(|due| (due - measured.rows.acked as f64).abs() < counted as f64);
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

impl Report {
    /// Adds what does not depend on when the part ran.
    fn add(&mut self, part: Self) {
        self.outcome = self.outcome.max(part.outcome);
        self.failure = self.failure.take().or(part.failure);
        let known = self.checks();
        self.checks.extend(part.checks.into_iter().filter(|result| !known.contains(&result.check)));
        self.rows += part.rows;
        self.bytes = self.bytes.saturating_add(part.bytes);
        self.reconnects = self.reconnects.saturating_add(part.reconnects);
        self.streams = self.streams.saturating_add(part.streams);
        self.cpu_seconds = self.cpu_seconds.zip(part.cpu_seconds).map(|(ours, theirs)| ours + theirs);
        self.started_at = self.started_at.into_iter().chain(part.started_at).min();
        self.seconds.setup = self.seconds.setup.max(part.seconds.setup);
        self.seconds.send = self.seconds.send.max(part.seconds.send);
        self.seconds.drain = self.seconds.drain.max(part.seconds.drain);
        // Each shard's query saw the rows of all of them, so the fullest answer is the run's.
        let answers = self.table_latency_seconds.into_iter().chain(part.table_latency_seconds);
        self.table_latency_seconds = answers.max_by_key(|answer| answer.rows);
        self.stopped_by = self.stopped_by.take().or(part.stopped_by);
        self.deviation = self.deviation.take().or(part.deviation);
        part.backfill.into_iter().for_each(|backfill| self.backfill.get_or_insert_default().add(backfill));
        for error in part.errors {
            match self.errors.iter_mut().find(|known| known.cause == error.cause) {
                Some(known) => known.count = known.count.saturating_add(error.count),
                None => self.errors.push(error),
            }
        }
        for note in part.notes {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }
}
