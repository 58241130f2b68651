//! What a run is, as far as that is known before its first row.

use std::time::Duration;

use crate::load::{Shard, Stage};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunInfo {
    pub transport: String,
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
    /// The resolved settings, without secrets.
    pub settings: Vec<(String, String)>,
}
