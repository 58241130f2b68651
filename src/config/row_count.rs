//! Refuses a run that is known to have more rows than a `unique` column has values.

use std::cell::LazyCell;

use chrono::Utc;

use super::Draft;
use super::yaml::INCIDENTS;
use crate::load::{Load, Ramp, Rate, ScenarioPlan};
use crate::problems::Problems;
use crate::run::{Dataset, FeedPlan, SchemaSource};
use crate::source::Scenario;

pub(super) fn check(draft: &Draft, feed: &FeedPlan, problems: &mut Problems) {
    if let Dataset::Table { schema: SchemaSource::Given(schema), input: None, .. } = &feed.dataset
        && schema.surroundings.parent.is_none()
        && let Some((limit, rows)) = schema.row_limit().zip(known_rows(draft, &feed.load))
        && rows > limit.rows
    {
        problems.push(limit.too_few_for(format_args!("the run's {rows} rows")));
    }
}

/// The problems of each table, going by its history and by up to a day of a live part whose end is known.
pub(super) fn check_scenario(plan: &ScenarioPlan, feeds: &[FeedPlan]) -> Vec<Problems> {
    let timing =
        LazyCell::new(|| Scenario::new(plan.clone(), None, Utc::now().timestamp_micros()).latest_timing());
    let check = |(table, feed): (usize, &FeedPlan)| {
        let Dataset::Table { schema: SchemaSource::Given(schema), input: None, .. } = &feed.dataset else {
            return None;
        };
        let limit = schema.row_limit()?;
        let end = timing.end(table).map_or(timing.live_start(), |end| end.min(timing.horizon()));
        let root_rows = timing.numbers_by(timing.root(table), end - 1 - timing.lag(table).1);
        let rows = root_rows.saturating_mul(timing.numbers_per_root_row(table));
        (rows > limit.rows)
            .then(|| Problems::one(limit.too_few_for(format_args!("the run's {rows} rows or more"))))
    };
    feeds.iter().enumerate().map(|feed| check(feed).unwrap_or_default()).collect()
}

/// The rows of all shards together, if the settings alone decide that.
fn known_rows(draft: &Draft, load: &Load) -> Option<u64> {
    if load.duration.is_none() && load.stages.is_empty() {
        return load.count;
    }
    let is_shaped = draft.settings.has_timing() || !draft.content.value[INCIDENTS].is_null();
    let seconds = load.duration.map_or(f64::INFINITY, |duration| duration.as_secs_f64());
    let scheduled = match load.rate {
        _ if is_shaped => return None,
        _ if !load.stages.is_empty() => staged_rows(load, seconds),
        Rate::RowsPerSecond(rate) => rate * seconds,
        Rate::BytesPerSecond(_) | Rate::Max => return None,
    };
    Some((scheduled as u64).min(load.count.unwrap_or(u64::MAX)))
}

fn staged_rows(load: &Load, seconds: f64) -> f64 {
    let (mut start, mut rows_before) = (0.0, 0.0);
    for stage in load.stages.iter().filter(|stage| !stage.duration.is_zero()) {
        let length = stage.duration.as_secs_f64();
        let slope = (stage.to - stage.from) / length;
        let ramp = Ramp { start, end: start + length, rate: stage.from, slope, rows_before };
        (start, rows_before) = (ramp.end, ramp.rows_at(seconds));
    }
    rows_before
}
