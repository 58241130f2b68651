//! A run's figures at one moment: all that a dashboard or a report is drawn from.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{
    Bottleneck, CheckStatus, EarlyStop, ErrorKinds, Interval, Latency, Ledger, PackedLatency, Percentiles,
    RunInfo, Tally, Timeline,
};
use crate::load::Position;

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub live: Live,
    /// The time on the run's clock.
    pub elapsed: Duration,
    /// Every row, the warm-up's too.
    pub rows: Ledger,
    /// The acked requests of `rows`, with their framing and before compression.
    pub bytes: u64,
    /// The run without its warm-up: the source of rates, latencies and checks.
    pub measured: Tally,
    /// `measured`, stage by stage. Empty without stages.
    pub stages: Vec<Arc<Tally>>,
    pub last_minute_ack: Latency,
    pub last_minute_scheduled: Latency,
    /// The latest whole seconds, oldest first.
    pub recent: Vec<Interval>,
    pub timeline: Timeline,
    /// What has held rows back over the last few seconds.
    pub bottleneck_now: Option<Bottleneck>,
}

impl Snapshot {
    /// The rows and the bytes acked a second just now. A slow run needs more seconds for a steady figure.
    pub fn current_rates(&self) -> Option<(f64, f64)> {
        const ENOUGH_ROWS: f64 = 100.0;
        const MAX_SECONDS: usize = 10;
        // The first second lacks the acks that were still on their way.
        let settled = self.recent.iter().skip(usize::from(self.recent.len() > 1));
        let (mut rows, mut bytes, mut seconds) = (0.0, 0.0, 0.0);
        for interval in settled.rev().take(MAX_SECONDS) {
            rows += interval.acked as f64;
            bytes += interval.bytes as f64;
            seconds += interval.seconds;
            if rows.max(interval.offered.unwrap_or(f64::MAX)) >= ENOUGH_ROWS {
                break;
            }
        }
        (seconds > 0.0).then(|| (rows / seconds, bytes / seconds))
    }

    /// The ack and the scheduled latency of the last two seconds, but of none before the latest step of a search.
    pub fn current_latencies(&self) -> [Option<Percentiles>; 2] {
        let [mut ack, mut scheduled] = [PackedLatency::default(), PackedLatency::default()];
        let since = self.live.step_started.unwrap_or_default().as_secs_f64();
        for second in self.recent.iter().rev().take(2).filter(|second| second.start >= since) {
            ack.add(&second.ack);
            scheduled.add(&second.scheduled);
        }
        [ack.percentiles(), scheduled.percentiles()]
    }

    /// The names of the incidents that are under way.
    pub fn incidents_under_way(&self) -> impl Iterator<Item = &str> {
        let now = self.elapsed.as_secs_f64();
        self.live.incidents.iter().filter(move |it| (it.from..it.until).contains(&now)).map(|it| &*it.name)
    }

    /// The seconds to show as the time: the backfill's while that lasts, and then the run's.
    pub fn clock(&self) -> f64 {
        let backfill = self.live.backfill.filter(|_| self.live.phase == Phase::Backfilling);
        backfill.map_or(self.elapsed.as_secs_f64(), |backfill| backfill.seconds)
    }

    /// The share (0 to 1) of a bounded run that is done, and the seconds that are left, where known.
    ///
    /// While the history is being sent, they are those of the history.
    pub fn progress(&self, info: &RunInfo) -> Option<(f64, Option<f64>)> {
        if self.live.phase == Phase::Backfilling {
            let (backfill, rows) = (self.live.backfill.unwrap_or_default(), info.backfill_rows().max(1));
            let rate = backfill.rate().filter(|rate| *rate > 0.0);
            let left = rate.map(|rate| rows.saturating_sub(backfill.rows.acked) as f64 / rate);
            // The number of its rows is an estimate, so it is not done until it has ended.
            return Some(((backfill.rows.acked as f64 / rows as f64).min(0.99), left));
        }
        let by_time = info.duration.map(|duration| {
            let left = duration.saturating_sub(self.elapsed).as_secs_f64();
            (self.elapsed.div_duration_f64(duration), Some(left))
        });
        let by_rows = info.count.map(|count| {
            let rate = self.current_rates().map(|(rows, _)| rows).filter(|rows| *rows > 0.0);
            let left = rate.map(|rate| count.saturating_sub(self.rows.sent) as f64 / rate);
            (self.rows.sent as f64 / count as f64, left)
        });
        let furthest = [by_rows, by_time].into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0));
        furthest.map(|(share, left)| (share.min(1.0), left))
    }
}

/// The run's status: what the recorder is told, as opposed to what it adds up.
#[derive(Clone, Debug, Default)]
pub struct Live {
    pub phase: Phase,
    /// When the run's clock started.
    pub started_at: Option<SystemTime>,
    /// The rate that is due now; `None` at `max`.
    pub target_rate: Option<f64>,
    /// The index of the stage that is due now.
    pub stage: usize,
    /// When the step of a search that is under way began.
    pub step_started: Option<Duration>,
    /// How many steps of a search are over, with every row answered.
    pub steps_done: usize,
    /// How the load came to differ from the one that was asked for.
    pub deviation: Option<String>,
    /// Whether the service may still be working on rows of this run, now that it has ended.
    pub has_left_rows_behind: bool,
    pub streams: usize,
    pub in_flight_bytes: u64,
    /// The latest ack latency.
    pub last_ack: Option<Duration>,
    pub reconnects: u64,
    /// Failures by cause, those that a retry overcame too.
    pub errors: Vec<ErrorCount>,
    /// The same by their kinds, less those of the backfill.
    pub error_kinds: ErrorKinds,
    /// The failure that ended the run.
    pub failure: Option<ErrorCount>,
    /// Things to tell the user once, in the order in which they came up.
    pub notes: Vec<String>,
    /// Those of the whole run, in the metrics of each of its tables. So is the next field.
    pub checks: Arc<[CheckStatus]>,
    pub stopped_by: Option<EarlyStop>,
    pub table: TableState,
    /// What a scenario sends before its live part. It counts in no other figure.
    pub backfill: Option<Backfill>,
    /// The history's rows are dated before this, and no live row is.
    pub history_until: Option<DateTime<Utc>>,
    /// Those of the whole scenario, the past and the planned ones too.
    pub incidents: Vec<IncidentSpan>,
    /// In a scenario, every row before this one has been acknowledged.
    pub acked_until: Option<Position>,
    pub seconds: Seconds,
    /// The CPU time of the threads that make, encode and send rows. It is set when the run ends.
    pub cpu: Duration,
}

impl Live {
    /// The notes, and why table latency has no figure.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        self.notes.iter().cloned().chain(self.table.note.iter().map(|note| format!("Table latency: {note}")))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Connecting,
    /// A scenario's history is being sent, and the run's clock has not started.
    Backfilling,
    /// The streams are open, and the start time has not come.
    Waiting,
    WarmingUp,
    Sending,
    Paused,
    /// Waiting for the last acks until this time on the run's clock, which each ack may put off.
    Draining {
        deadline: Duration,
    },
    Finished,
}

impl Phase {
    /// Whether the live schedule is under way.
    pub fn is_sending(self) -> bool {
        matches!(self, Self::WarmingUp | Self::Sending | Self::Paused)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Backfill {
    pub rows: Ledger,
    pub bytes: u64,
    pub seconds: f64,
    /// They are in the run's list of errors too.
    #[serde(default)]
    pub errors: u64,
    #[serde(skip)]
    pub error_kinds: ErrorKinds,
    #[serde(default)]
    pub reconnects: u64,
}

/// When an incident lasts, in seconds on the run's clock. They are negative in the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IncidentSpan {
    pub name: String,
    pub from: f64,
    pub until: f64,
}

/// How a run ended. Ordered so that the greatest is the outcome of several shards together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It reached its end, or it was endless and was stopped.
    Completed,
    /// A bounded run was stopped early, or a drain was cut short.
    Interrupted,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seconds {
    pub setup: f64,
    pub send: f64,
    pub drain: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErrorCount {
    pub cause: String,
    pub count: u64,
    pub fix: Option<String>,
}

/// Seconds from a row's time to the time of the table's file that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableLatency {
    pub rows: u64,
    pub avg: f64,
    pub min: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Clone, Debug, Default)]
pub struct TableState {
    /// Over this run's last 15 minutes.
    pub latency: Option<TableLatency>,
    /// The latest short windows, each with its time on the run's clock.
    pub recent: Vec<(Duration, TableLatency)>,
    /// The short windows of the whole run, each with its seconds on the run's clock. Later ones are joined.
    pub timeline: Vec<(f64, TableLatency)>,
    /// Why there is no figure, or no new one.
    pub note: Option<String>,
}
