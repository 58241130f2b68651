//! Resolves a feed: which rows are sent, how many, how fast and in what portions.

use std::time::Duration;

use chrono::Datelike;

use super::{Draft, Key, PresetName, Purpose, replay_changes, row_count};
use crate::files::{STDIO, listing};
use crate::load::{Load, Rate};
use crate::problems::Problems;
use crate::report::Check;
use crate::run::{Dataset, FeedPlan, SchemaSource};
use crate::schema::{self, Document, Schema};
use crate::source::ReplayOptions;

/// The table of a run that needs no name, as with `--local`.
const DEFAULT_TABLE: &str = "main.default.zerobus_feeder_events";
/// The default length of each run of a comparison.
const COMPARE_WARMUP: Duration = Duration::from_secs(5);
const COMPARE_MEASURED: Duration = Duration::from_secs(30);

/// `schema` is `None` where the columns are the table's own.
pub(super) fn resolve(
    draft: &Draft,
    purpose: Purpose,
    (schema, seed): (Option<Schema>, u64),
    problems: &mut Problems,
) -> FeedPlan {
    let settings = &draft.settings;
    let feed = FeedPlan {
        dataset: dataset(draft, schema, problems),
        seed,
        time_column: settings.time_column.clone(),
        transport: settings.chosen_transport(),
        compression: settings.compression.filter(|_| purpose != Purpose::Generate).unwrap_or_default(),
        exactly_once: settings.exactly_once && purpose != Purpose::Generate,
        load: load(draft, purpose, problems),
        changes: replay_changes::resolve(draft, purpose, problems),
        checks: Vec::new(),
        has_table_check: settings.checks.iter().any(Check::needs_table),
        has_history: false,
    };
    row_count::check(draft, &feed, problems);
    feed
}

/// The columns that the settings name, and the file that they are in.
pub(super) fn columns(draft: &Draft, problems: &mut Problems) -> Option<(Document, Option<String>)> {
    let settings = &draft.settings;
    match (&settings.schema_file, settings.preset.and_then(PresetName::table)) {
        _ if settings.sends_telemetry() => None,
        (Some(path), _) => {
            let document = problems.note_all(schema::read(
                path,
                settings.table_name.as_ref(),
                settings.message.as_deref(),
            ))?;
            Some((document, Some(path.display().to_string())))
        }
        _ if let Some(learned) = draft.samples.learn(settings) => {
            Some((problems.note(learned)?.into(), None))
        }
        (None, preset) => Some((preset?.schema().into(), None)),
    }
}

fn dataset(draft: &Draft, schema: Option<Schema>, problems: &mut Problems) -> Dataset {
    let settings = &draft.settings;
    let name = settings.table_name.clone().unwrap_or_else(|| DEFAULT_TABLE.parse().expect("it is valid"));
    if settings.sends_telemetry() {
        if settings.has(Key::InputFile) {
            problems.push(format!("OTLP sends telemetry of its own, and cannot replay {}", Key::InputFile));
        }
        input(draft, problems);
        return Dataset::Telemetry { prefix: name };
    }
    let schema = schema.map_or(SchemaSource::FromTable, SchemaSource::Given);
    Dataset::Table { name, schema, input: input(draft, problems) }
}

fn input(draft: &Draft, problems: &mut Problems) -> Option<ReplayOptions> {
    let settings = &draft.settings;
    for key in [Key::Loop, Key::Restamp, Key::TimeUnit, Key::RawColumn] {
        let reads_sample = draft.mentions(Key::Like) && matches!(key, Key::TimeUnit | Key::RawColumn);
        if settings.has(key) && !draft.mentions(Key::InputFile) && !reads_sample {
            problems.push(format!("{key} needs {}", Key::InputFile));
        }
    }
    if settings.has(Key::Like) && settings.has(Key::InputFile) {
        problems.push(format!("give {} or {}, not both", Key::Like, Key::InputFile));
    }
    let paths = Some(settings.input_file.clone()).filter(|paths| !paths.is_empty())?;
    let (stdin, files): (Vec<_>, Vec<_>) = paths.iter().partition(|path| *path == STDIO);
    for path in files {
        problems
            .note(listing::list(path).map_err(|error| format!("cannot read {}: {error:#}", path.display())));
    }
    if stdin.len() > 1 {
        problems.push(format!("{} has - twice: stdin cannot be read twice", Key::InputFile));
    } else if settings.r#loop && !stdin.is_empty() {
        problems.push(format!("{} needs a file: stdin cannot be read twice", Key::Loop));
    }
    let (restamp, shard) = (settings.restamp.clone(), settings.shard.unwrap_or_default());
    Some(ReplayOptions {
        paths,
        raw_column: settings.raw_column.clone(),
        looped: settings.r#loop,
        restamp,
        time_unit: settings.time_unit,
        shard,
    })
}

pub(super) fn load(draft: &Draft, purpose: Purpose, problems: &mut Problems) -> Load {
    let (settings, default) = (&draft.settings, Load::default());
    let has_default_length =
        matches!(purpose, Purpose::Compare(_)) && !Key::LENGTH.into_iter().any(|key| settings.has(key));
    // An input may be over before a warm-up is.
    let warms_up = has_default_length && !draft.ends_without_duration();
    let warmup = settings.warmup.unwrap_or(if warms_up { COMPARE_WARMUP } else { default.warmup });
    let load = Load {
        rate: settings.eps.unwrap_or(default.rate),
        stages: settings.stages.clone(),
        duration: settings.duration.or(has_default_length.then(|| warmup + COMPARE_MEASURED)),
        is_duration_optional: has_default_length,
        count: settings.count,
        warmup,
        clock: settings.clock,
        shard: settings.shard.unwrap_or(default.shard),
        start_at: settings.start_at,
        streams: settings.streams,
        concurrency: settings.concurrency,
        batch_size: settings.batch_size.unwrap_or(default.batch_size),
        max_in_flight: settings.max_in_flight,
        drain_timeout: settings.drain_timeout,
        ..default
    };
    let clock = Key::Clock;
    if load.clock.is_some() && load.rate == Rate::Max {
        problems.push(format!("{clock} dates each row by when it is due, so it needs a rate other than max"));
    }
    // Telemetry counts nanoseconds since 1970 in 64 bits.
    let (first, last) = if settings.sends_telemetry() { (1970, 2261) } else { (1, 9999) };
    if load.clock.is_some_and(|clock| !(first..=last).contains(&clock.year())) {
        problems.push(format!("{clock} must be in a year from {first} to {last}"));
    }
    if settings.shard.is_some() && !draft.mentions(Key::Seed) {
        problems.push(format!("{} needs {}, the same for every shard", Key::Shard, Key::Seed));
    }
    if !load.stages.is_empty() && load.stages.iter().all(|stage| stage.from == 0.0 && stage.to == 0.0) {
        problems.push(format!("{} would send no row: every rate is 0", Key::Stages));
    }
    if !warmup.is_zero() && max_length(&load).is_some_and(|length| length <= warmup) {
        let key = Key::Warmup;
        problems.push(format!("{key} is the first part of the run, and must be shorter than the run"));
    }
    load
}

/// How long the run sends for at most, as far as the settings tell.
fn max_length(load: &Load) -> Option<Duration> {
    let scheduled = match (load.rate, load.count) {
        _ if !load.stages.is_empty() => Some(load.stages.iter().map(|stage| stage.duration).sum()),
        (Rate::RowsPerSecond(rate), Some(count)) => Duration::try_from_secs_f64(count as f64 / rate).ok(),
        _ => None,
    };
    scheduled.into_iter().chain(load.duration).min()
}
