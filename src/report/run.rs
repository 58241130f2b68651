//! One run's report. Its JSON form is a contract with scripts: fields may be added, and none renamed.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::check::CheckResult;
use super::workload::Workload;
use super::{FORMAT, Verification};
use crate::metrics::{
    Backfill, Bottleneck, EarlyStop, ErrorCount, IncidentSpan, Ledger, Live, Outcome, Percentiles, RunInfo,
    Seconds, Snapshot, TableLatency, Tally, Timeline,
};
use crate::net::Failure;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub(super) format: u32,
    /// The short name of a table in `tables`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<String>,
    pub outcome: Outcome,
    #[serde(flatten)]
    pub(super) workload: Workload,
    /// Text, because many JSON readers round a 64-bit number.
    pub(super) seed: String,
    pub rows: Ledger,
    pub bytes: u64,
    #[serde(flatten)]
    pub(super) figures: Figures,
    pub(super) seconds: Seconds,
    pub(super) table_latency_seconds: Option<TableLatency>,
    /// The latency of the rows that had last arrived, at these seconds on the run's clock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) table_latency_timeline: Vec<(f64, TableLatency)>,
    pub(super) reconnects: u64,
    pub(super) errors: Vec<ErrorCount>,
    pub(super) checks: Vec<CheckResult>,
    /// How the rate and p99 compare with the baseline's, in words.
    pub(super) baseline: Option<String>,
    pub verify: Option<Verification>,
    /// What ended a failed run.
    pub(super) failure: Option<ErrorCount>,
    /// Why a step of the capacity search did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<String>,
    /// How the load came to differ from the one that was asked for. No check passes then.
    #[serde(default)]
    pub deviation: Option<String>,
    /// The check for which `--fail-fast` ended the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) stopped_by: Option<EarlyStop>,
    pub notes: Vec<String>,
    pub(super) version: String,
    pub(super) started_at: Option<DateTime<Utc>>,
    pub(super) streams: usize,
    pub(super) cpu_seconds: Option<f64>,
    pub(super) settings: BTreeMap<String, String>,
    pub(super) stages: Vec<StageResult>,
    /// The run without its warm-up, with the histograms that merging needs.
    pub(super) measured: Tally,
    pub(super) timeline: Timeline,
    /// The history that was sent first. It counts in no other figure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) backfill: Option<Backfill>,
    /// Those that had begun when the sending ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) incidents: Vec<IncidentSpan>,
    /// Those of a scenario, whose total the other fields then are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) tables: Vec<Self>,
}

/// What is worked out from a tally, and so is never added up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Figures {
    pub eps: Eps,
    /// The seconds on the run's clock between which `eps.actual` was counted.
    #[serde(default)]
    pub eps_counted: Option<(f64, f64)>,
    pub latency_ms: Latencies,
    pub bottleneck: Option<Bottleneck>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Eps {
    pub target: Option<f64>,
    pub actual: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Latencies {
    pub ack: Option<Percentiles>,
    pub scheduled: Option<Percentiles>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct StageResult {
    #[serde(flatten)]
    pub figures: Figures,
    pub measured: Tally,
}

impl Report {
    /// The report of a finished run, not yet judged by [`Thresholds`](super::Thresholds).
    pub fn new(info: &RunInfo, snapshot: &Snapshot, outcome: Outcome) -> Self {
        let live = &snapshot.live;
        let stage = |tally: &Tally| StageResult { figures: Figures::of(tally), measured: tally.clone() };
        Self {
            format: FORMAT,
            name: None,
            outcome,
            workload: Workload::of(info),
            seed: info.seed.to_string(),
            rows: snapshot.rows,
            bytes: snapshot.bytes,
            figures: Figures::of(&snapshot.measured),
            seconds: live.seconds,
            table_latency_seconds: live.table.latency,
            table_latency_timeline: live.table.timeline.clone(),
            reconnects: live.reconnects,
            errors: live.errors.clone(),
            checks: Vec::new(),
            baseline: None,
            verify: None,
            failure: live.failure.clone(),
            shortfall: None,
            deviation: live.deviation.clone(),
            stopped_by: live.stopped_by.clone().filter(|_| outcome == Outcome::Interrupted),
            // History has no table latency, and needs no reason for that.
            notes: if info.is_live() { live.remarks().collect() } else { live.notes.clone() },
            version: env!("CARGO_PKG_VERSION").to_owned(),
            started_at: live.started_at.map(DateTime::from),
            streams: info.streams.max(live.streams),
            cpu_seconds: (!live.cpu.is_zero()).then_some(live.cpu.as_secs_f64()),
            settings: info.settings.iter().cloned().collect(),
            stages: snapshot.stages.iter().take(info.stages.len()).map(|it| stage(it)).collect(),
            measured: snapshot.measured.clone(),
            timeline: snapshot.timeline.clone(),
            backfill: live.backfill,
            incidents: live.incidents.iter().filter(|it| it.from < live.seconds.send).cloned().collect(),
            tables: Vec::new(),
        }
    }

    /// A run that `error` ended before its first row.
    pub fn not_started(info: &RunInfo, error: &anyhow::Error) -> Self {
        let fix = error.chain().find_map(|cause| cause.downcast_ref::<Failure>()?.fix.as_deref());
        let message = format!("{error:#}");
        let cause = fix.and_then(|fix| message.strip_suffix(fix)).unwrap_or(&message).trim_end();
        let failure = ErrorCount { cause: cause.to_owned(), count: 1, fix: fix.map(str::to_owned) };
        let mut snapshot = Snapshot::default();
        (snapshot.live.errors, snapshot.live.failure) = (vec![failure.clone()], Some(failure));
        Self::new(info, &snapshot, Outcome::Failed)
    }

    /// One stage as a completed run of its own: a step of the capacity search, between two states of the run.
    pub fn of_step(info: &RunInfo, step: &Tally, before: &Live, after: &Live) -> Self {
        let new_part = |error: &ErrorCount| {
            let earlier = before.errors.iter().find(|earlier| earlier.cause == error.cause);
            let count = error.count - earlier.map_or(0, |earlier| earlier.count);
            (count > 0).then(|| ErrorCount { count, ..error.clone() })
        };
        let live = Live {
            seconds: Seconds { send: step.sending_seconds(), ..Seconds::default() },
            reconnects: after.reconnects - before.reconnects,
            errors: after.errors.iter().filter_map(new_part).collect(),
            notes: after.notes[before.notes.len()..].to_vec(),
            streams: after.streams,
            started_at: after.started_at,
            ..Live::default()
        };
        let snapshot = Snapshot {
            live,
            rows: step.rows,
            bytes: step.bytes,
            measured: step.clone(),
            ..Snapshot::default()
        };
        let info =
            RunInfo { peak_rate: step.target_rate(), volume_rate: None, bounded: true, ..info.clone() };
        Self::new(&info, &snapshot, Outcome::Completed)
    }

    /// The mean rate that was asked for; `None` at `max`.
    pub fn target_rate(&self) -> Option<f64> {
        self.figures.eps.target
    }

    /// The rows acknowledged a second.
    pub fn actual_rate(&self) -> Option<f64> {
        self.figures.eps.actual
    }

    pub fn is_shard(&self) -> bool {
        self.workload.shard.is_some()
    }

    pub(super) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.workload.table)
    }

    /// The reports of its tables, which for a single table is itself.
    pub(super) fn each_table(&self) -> &[Self] {
        if self.tables.is_empty() { std::slice::from_ref(self) } else { &self.tables }
    }

    /// The mean bytes of an acked row.
    pub(super) fn row_bytes(&self) -> Option<f64> {
        (self.rows.acked > 0).then(|| self.bytes as f64 / self.rows.acked as f64)
    }

    /// The rows a second that it would send if it went on.
    pub(super) fn long_run_rate(&self) -> f64 {
        let shards = self.workload.shard.map_or(1.0, |shard| shard.count as f64);
        self.workload.plan.mean_eps.map(|rate| rate / shards).or(self.actual_rate()).unwrap_or_default()
    }

    /// The share of one core that the feed used.
    pub(super) fn cpu_share(&self) -> Option<f64> {
        let seconds = self.seconds.send + self.seconds.drain;
        self.cpu_seconds.filter(|_| seconds > 0.0).map(|cpu| cpu / seconds)
    }
}

impl Figures {
    pub fn of(tally: &Tally) -> Self {
        Self {
            eps: Eps { target: tally.target_rate(), actual: tally.actual_rate() },
            eps_counted: tally.throughput().map(|throughput| throughput.over),
            latency_ms: Latencies::of(tally),
            bottleneck: tally.bottleneck(),
        }
    }
}

impl Latencies {
    pub fn of(tally: &Tally) -> Self {
        Self { ack: tally.ack.percentiles(), scheduled: tally.scheduled.percentiles() }
    }

    /// What a producer would feel: scheduled latency, or ack latency where there is no schedule.
    pub fn overall(self) -> Option<Percentiles> {
        self.scheduled.or(self.ack)
    }
}
