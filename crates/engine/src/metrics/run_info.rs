//! What a run is, as far as that is known before its first row.

use std::time::Duration;

use crate::load::{Shard, Stage};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunInfo {
    pub transport: String,
    pub exactly_once: bool,
    pub table: String,
    pub endpoint: String,
    pub workspace: String,
    pub emulated: bool,
    pub seed: u64,
    /// Equal for two runs exactly when their rows are made in the same way.
    pub schema_digest: String,
    /// `None` for a whole run.
    pub shard: Option<Shard>,
    pub streams: usize,
    /// The highest rate that is planned, over all shards; `None` at `max`.
    pub peak_rate: Option<f64>,
    /// The bytes a second over all shards, where the rate was given as a volume. `peak_rate` is then an estimate.
    pub volume_rate: Option<f64>,
    pub stages: Vec<Stage>,
    pub warmup: Duration,
    /// How long the run will send for, if that is known.
    pub duration: Option<Duration>,
    /// How many rows this shard will send, if that is known.
    pub count: Option<u64>,
    /// Whether the run ends by itself.
    pub bounded: bool,
    /// The mean bytes of a row in a sample, in requests of the size that the peak rate leads to.
    pub row_bytes: f64,
    /// Set for the tables of a scenario, also if there is only one.
    pub scenario: Option<TableInfo>,
    /// The resolved settings, without secrets.
    pub settings: Vec<(String, String)>,
}

impl RunInfo {
    /// The table's short name in a scenario, or else its full one.
    pub fn name(&self) -> &str {
        self.scenario.as_ref().map_or(&self.table, |table| &table.name)
    }

    /// Whether it has rows to send once the history is in.
    pub fn is_live(&self) -> bool {
        self.scenario.as_ref().is_none_or(|table| !table.is_history_only)
    }

    pub fn traffic_level(&self) -> Option<f64> {
        self.scenario.as_ref()?.traffic_level
    }

    pub fn incidents(&self) -> &[IncidentInfo] {
        self.scenario.as_ref().map_or(&[], |table| &table.incidents)
    }

    pub fn backfill_bytes(&self) -> f64 {
        self.scenario.as_ref().map_or(0.0, |table| table.backfill_rows as f64 * table.backfill_row_bytes)
    }

    pub fn backfill_rows(&self) -> u64 {
        self.scenario.as_ref().map_or(0, |table| table.backfill_rows)
    }
}

/// A table's part in a scenario.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableInfo {
    /// Its short name.
    pub name: String,
    /// The table that its rows follow. Its peak rate is then an estimate.
    pub follows: Option<String>,
    /// All of its rows come before the live part, as those of a table that is filled once do.
    pub is_history_only: bool,
    pub is_filled_once: bool,
    /// Where its rate varies with the time of day: the mean over a week, as a share of the peak.
    pub traffic_level: Option<f64>,
    /// About how many rows this shard sends before the live part.
    pub backfill_rows: u64,
    /// The mean bytes of those, which go in large requests.
    pub backfill_row_bytes: f64,
    pub incidents: Vec<IncidentInfo>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IncidentInfo {
    pub name: String,
    /// The letter that starts it in the dashboard.
    pub key: Option<char>,
    pub length: Duration,
}
