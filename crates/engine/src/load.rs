//! What load to offer, as the user describes it.

mod ramp;
mod scenario;
mod time_zone;

use std::num::NonZeroUsize;
use std::time::Duration;

use chrono::{DateTime, Utc};
pub use ramp::Ramp;
pub use scenario::{
    Arrivals, Cadence, Follows, IncidentPlan, Position, RatePlan, ScenarioPlan, TablePlan, Traffic, micros,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
pub use time_zone::TimeZone;

pub const MAX_STREAMS: usize = 1024;

/// The factor on a planned rate after a live change. It stays within a millionth and a million.
pub fn scaled_factor(factor: f64, by: f64) -> f64 {
    (factor * by).clamp(1e-6, 1e6)
}

/// A rate over all streams and shards. Numbers are finite and above zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rate {
    RowsPerSecond(f64),
    /// Of the requests as they are sent, before compression.
    BytesPerSecond(f64),
    Max,
}

impl Rate {
    /// Rows a second; `None` for `Max`.
    pub fn in_rows(self, row_bytes: f64) -> Option<f64> {
        match self {
            Self::RowsPerSecond(rows) => Some(rows),
            Self::BytesPerSecond(bytes) => Some(bytes / row_bytes),
            Self::Max => None,
        }
    }
}

/// A straight ramp between two rates, in rows a second. Either may be zero; a hold has them equal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    #[serde(rename = "seconds", serialize_with = "write_seconds", deserialize_with = "read_seconds")]
    pub duration: Duration,
    pub from: f64,
    pub to: f64,
}

impl Stage {
    pub fn hold(rate: f64, duration: Duration) -> Self {
        Self { duration, from: rate, to: rate }
    }
}

fn write_seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_secs_f64())
}

fn read_seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(deserializer)?).map_err(de::Error::custom)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BatchSize {
    /// Whatever is due.
    #[default]
    Auto,
    /// A request leaves when its last row is due. One row means the single-record call.
    Rows(NonZeroUsize),
}

/// The rows whose number leaves `index` when divided by `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    #[serde(rename = "of")]
    pub count: u64,
}

impl Shard {
    /// `None` for the one shard of a whole run.
    pub fn if_part(self) -> Option<Self> {
        (self.count > 1).then_some(self)
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

/// Rates and `count` are totals over all shards. `None` asks for the default.
#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    /// Used when there are no stages.
    pub rate: Rate,
    pub stages: Vec<Stage>,
    pub duration: Option<Duration>,
    /// The duration is a default limit, which an input need not fill.
    pub is_duration_optional: bool,
    pub count: Option<u64>,
    /// The first part of the run, not a part before it.
    pub warmup: Duration,
    /// A row's time is this plus its due time. Needs a finite rate.
    pub clock: Option<DateTime<Utc>>,
    pub shard: Shard,
    pub start_at: Option<DateTime<Utc>>,
    pub streams: Option<NonZeroUsize>,
    pub concurrency: Option<NonZeroUsize>,
    pub batch_size: BatchSize,
    /// Unacknowledged bytes over all streams.
    pub max_in_flight: Option<u64>,
    /// By default the drain goes on for as long as acks flow.
    pub drain_timeout: Option<Duration>,
    /// Another run follows, so after the drain timeout the acks are still waited for, though no longer counted.
    pub is_followed: bool,
}

impl Load {
    /// The bytes a second, where the rate is a volume and no stages replace it.
    pub fn volume_rate(&self) -> Option<f64> {
        match self.rate {
            Rate::BytesPerSecond(bytes) if self.stages.is_empty() => Some(bytes),
            _ => None,
        }
    }
}

impl Default for Load {
    fn default() -> Self {
        Self {
            rate: Rate::RowsPerSecond(10.0),
            stages: Vec::new(),
            duration: None,
            is_duration_optional: false,
            count: None,
            warmup: Duration::ZERO,
            clock: None,
            shard: Shard::default(),
            start_at: None,
            streams: None,
            concurrency: None,
            batch_size: BatchSize::Auto,
            max_in_flight: None,
            drain_timeout: None,
            is_followed: false,
        }
    }
}
