//! What each command that sends rows asks of the settings.

use super::{Key, Settings};
use crate::problems::Problems;
use crate::report::Check;
use crate::run::FeedPlan;
use crate::transport::{Carries, Transport};

/// The command that a plan is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose<'a> {
    Feed,
    Compare(&'a [Transport]),
    FindMax,
    /// Rows are written out, and not sent.
    Generate,
}

impl Purpose<'_> {
    /// The settings of a run whose course is known beforehand.
    pub const REFUSED_BY_FIND_MAX: &'static [Key] = &[
        Key::Duration,
        Key::Count,
        Key::Stages,
        Key::Warmup,
        Key::Shard,
        Key::StartAt,
        Key::Verify,
        Key::Baseline,
        Key::AllowMissingBaseline,
        Key::SaveBaseline,
        Key::FailFast,
        Key::Backfill,
        Key::Traffic,
        Key::Arrivals,
    ];

    /// Overrides the settings that the command decides by itself.
    pub fn adapt(self, settings: &mut Settings) {
        match self {
            Self::Feed | Self::Generate => {}
            // The dataset is the table's rows, unless there is nothing but telemetry.
            Self::Compare(transports) => {
                let first = transports.iter().min_by_key(|it| it.carries == Carries::Telemetry);
                settings.use_transport(first.copied().unwrap_or_default());
            }
            Self::FindMax => settings.disable_table_latency = !settings.checks.iter().any(Check::needs_table),
        }
    }

    /// Notes why the command cannot run a feed that is valid in itself.
    pub fn check(self, settings: &Settings, feed: &FeedPlan, problems: &mut Problems) {
        if self == Self::FindMax {
            for key in Self::REFUSED_BY_FIND_MAX.iter().filter(|key| settings.has(**key)) {
                problems.push(format!(
                    "{key} does not go with find-max, whose run is set by --step and --ceiling"
                ));
            }
            for check in settings.checks.iter().filter(|check| check.needs_table()) {
                problems.push(format!("check `{check}` cannot be measured for a single step of find-max"));
            }
        }
        let Self::Compare(transports) = self else {
            let protocol = feed.dataset.if_known().map(|it| it.protocol(feed.transport, feed.compression));
            return drop(problems.note_all(protocol.transpose()));
        };
        if settings.has(Key::SaveBaseline) {
            problems.push(format!("{} does not go with compare: a baseline is one run", Key::SaveBaseline));
        }
        let input = Key::InputFile;
        if feed.dataset.reads_stdin() {
            problems.push(format!("compare reads {input} once for each transport, so it needs a file"));
        }
        if let Some(it) = transports.iter().find(|it| it.carries == Carries::Telemetry && settings.has(input))
        {
            problems.push(format!("{it} sends telemetry of its own, and cannot replay {input}"));
        }
        if !transports.iter().any(|transport| transport.supports(feed.compression)) {
            problems.push(format!("{} suits none of these transports", Key::Compression));
        }
    }
}
