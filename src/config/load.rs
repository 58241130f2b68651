//! Resolves how many rows are sent, how fast and in what portions.

use std::time::Duration;

use chrono::Datelike;

use super::{Draft, Key};
use crate::load::{Load, Rate};
use crate::problems::Problems;
use crate::transport::Carries;

impl Draft {
    pub(super) fn load(&self, problems: &mut Problems) -> Load {
        let (settings, default) = (&self.settings, Load::default());
        let load = Load {
            rate: settings.eps.unwrap_or(default.rate),
            stages: settings.stages.clone(),
            duration: settings.duration,
            is_duration_optional: false,
            count: settings.count,
            warmup: settings.warmup.unwrap_or(default.warmup),
            clock: settings.clock,
            shard: settings.shard.unwrap_or(default.shard),
            start_at: settings.start_at,
            streams: settings.streams,
            concurrency: settings.concurrency,
            batch_size: settings.batch_size.unwrap_or(default.batch_size),
            max_in_flight: settings.max_in_flight,
            drain_timeout: settings.drain_timeout,
            is_followed: false,
        };
        if load.clock.is_some() && load.rate == Rate::Max {
            problems.push(format!(
                "{} dates each row by when it is due, so it needs a rate other than max",
                Key::Clock
            ));
        }
        // OTLP counts nanoseconds since 1970 in 64 bits.
        let (first, last) =
            if settings.transport_kind().carries == Carries::Telemetry { (1970, 2261) } else { (1, 9999) };
        if load.clock.is_some_and(|clock| !(first..=last).contains(&clock.year())) {
            problems.push(format!("{} must be in a year from {first} to {last}", Key::Clock));
        }
        if settings.shard.is_some() && !self.mentions(Key::Seed) {
            problems.push(format!("{} needs {}, the same for every shard", Key::Shard, Key::Seed));
        }
        if !load.stages.is_empty() && load.stages.iter().all(|stage| stage.from == 0.0 && stage.to == 0.0) {
            problems.push(format!("{} would send no row: every rate is 0", Key::Stages));
        }
        if !load.warmup.is_zero() && longest_length(&load).is_some_and(|length| length <= load.warmup) {
            problems.push(format!(
                "{} is the first part of the run, and must be shorter than the run",
                Key::Warmup
            ));
        }
        load
    }
}

/// How long the run sends for at most, as far as the settings tell.
fn longest_length(load: &Load) -> Option<Duration> {
    let scheduled = match (load.rate, load.count) {
        _ if !load.stages.is_empty() => Some(load.stages.iter().map(|stage| stage.duration).sum()),
        (Rate::RowsPerSecond(rate), Some(count)) => Duration::try_from_secs_f64(count as f64 / rate).ok(),
        _ => None,
    };
    scheduled.into_iter().chain(load.duration).min()
}
