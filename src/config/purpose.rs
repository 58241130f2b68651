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
    /// With the transports to search, or none for that of the settings.
    FindMax(&'a [Transport]),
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
        let (Self::Compare(transports) | Self::FindMax(transports)) = self else { return };
        // The dataset is the table's rows, unless there is nothing but telemetry.
        if let Some(first) = transports.iter().min_by_key(|it| it.carries == Carries::Telemetry) {
            settings.use_transport(*first);
        }
        if self.is_search() {
            settings.disable_table_latency = !settings.checks.iter().any(Check::needs_table);
        }
    }

    pub fn is_search(self) -> bool {
        matches!(self, Self::FindMax(_))
    }

    /// Whether it goes through a list of transports, of which some may not suit the settings.
    pub(super) fn takes_turns(self) -> bool {
        matches!(self, Self::Compare(_) | Self::FindMax([_, _, ..]))
    }

    /// Notes why the command cannot run a feed that is valid in itself.
    pub fn check(self, settings: &Settings, feed: &FeedPlan, problems: &mut Problems) {
        if self.is_search() {
            for key in Self::REFUSED_BY_FIND_MAX.iter().filter(|key| settings.has(**key)) {
                problems.push(format!(
                    "{key} does not go with find-max, whose run is set by --step and --ceiling"
                ));
            }
            for check in settings.checks.iter().filter(|check| check.needs_table()) {
                problems.push(format!("check `{check}` cannot be measured for a single step of find-max"));
            }
        }
        let (Self::Compare(transports) | Self::FindMax(transports @ [_, _, ..])) = self else {
            let protocol = feed.dataset.if_known().map(|it| it.protocol(feed.transport, feed.compression));
            return drop(problems.note_all(protocol.transpose()));
        };
        if settings.has(Key::SaveBaseline) && !self.is_search() {
            problems.push(format!("{} does not go with compare: a baseline is one run", Key::SaveBaseline));
        }
        let input = Key::InputFile;
        if feed.dataset.reads_stdin() {
            problems.push(format!("{input} is read once for each transport, so it needs a file"));
        }
        if let Some(it) = transports.iter().find(|it| it.carries == Carries::Telemetry && settings.has(input))
        {
            problems.push(format!("{it} sends telemetry of its own, and cannot replay {input}"));
        }
        if !transports.iter().any(|transport| transport.supports(feed.compression)) {
            problems.push(format!("{} suits none of these transports", Key::Compression));
        }
        if feed.exactly_once && !transports.iter().any(|transport| transport.exactly_once) {
            let (key, offering) = (Key::ExactlyOnce, super::transports::offering_exactly_once());
            problems.push(format!("{key} suits none of these transports: add {offering}"));
        }
    }
}
