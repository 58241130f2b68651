//! What a run set out to do, which must be alike for two reports to be compared or added up.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::load::{Shard, Stage};
use crate::metrics::RunInfo;
use crate::text::excerpt;
use crate::units::show;

/// Rates this close to each other make the same kind of run.
const RATE_TOLERANCE: f64 = 0.01;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Workload {
    pub emulator: bool,
    pub transport: String,
    #[serde(default)]
    pub exactly_once: bool,
    pub table: String,
    pub endpoint: String,
    pub schema_digest: String,
    pub shard: Option<Shard>,
    pub plan: LoadPlan,
}

/// Rates are totals over all shards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct LoadPlan {
    pub bounded: bool,
    /// `None` at `max`.
    pub peak_eps: Option<f64>,
    /// Where the rate was a volume. `peak_eps` is then an estimate from a sample.
    #[serde(default)]
    pub bytes_per_second: Option<f64>,
    /// Where the rate follows the time of day: its mean over a week.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_eps: Option<f64>,
    pub seconds: Option<f64>,
    pub warmup_seconds: f64,
    pub stages: Vec<Stage>,
}

impl Workload {
    pub fn of(info: &RunInfo) -> Self {
        Self {
            emulator: info.emulated,
            transport: info.transport.clone(),
            exactly_once: info.exactly_once,
            table: info.table.clone(),
            endpoint: info.endpoint.clone(),
            schema_digest: info.schema_digest.clone(),
            shard: info.shard,
            plan: LoadPlan {
                bounded: info.bounded,
                peak_eps: info.peak_rate,
                bytes_per_second: info.volume_rate,
                mean_eps: (info.peak_rate.zip(info.traffic_level()))
                    .filter(|_| info.stages.is_empty() && info.is_live())
                    .map(|(peak, level)| peak * level),
                seconds: info.duration.map(|duration| duration.as_secs_f64()),
                warmup_seconds: info.warmup.as_secs_f64(),
                stages: info.stages.clone(),
            },
        }
    }

    /// Each way in which `other` is another kind of run, as "transport (rest, not arrow)".
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let share =
            |workload: &Self| workload.shard.map_or("all".to_owned(), |shard| format!("1/{}", shard.count));
        let rates = (!self.plan.has_the_rate_of(&other.plan)).then(|| (self.plan.rate(), other.plan.rate()));
        [
            difference("target", self.host(), other.host()),
            difference("table", self.table.to_lowercase(), other.table.to_lowercase()),
            difference("transport", &self.transport, &other.transport),
            difference("delivery", self.delivery(), other.delivery()),
            (self.schema_digest != other.schema_digest).then(|| "schema".to_owned()),
            rates.map(|(ours, theirs)| format!("rate ({theirs}, not {ours})")),
            difference("share of the rows", share(self), share(other)),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Whether both wrote to the same table of the same service.
    pub fn has_the_target_of(&self, other: &Self) -> bool {
        self.host() == other.host() && self.table.eq_ignore_ascii_case(&other.table)
    }

    fn delivery(&self) -> &'static str {
        if self.exactly_once { "exactly once" } else { "at least once" }
    }

    /// Without the port, which an emulator picks anew at each start.
    fn host(&self) -> String {
        let url = Url::parse(&self.endpoint).ok();
        url.as_ref().and_then(Url::host_str).unwrap_or(&self.endpoint).to_owned()
    }
}

/// Words a difference between two runs, if there is one.
pub(super) fn difference<T: PartialEq + ToString>(what: &str, ours: T, theirs: T) -> Option<String> {
    let shown = |value: T| excerpt(&value.to_string(), 100);
    (ours != theirs).then(|| format!("{what} ({}, not {})", shown(theirs), shown(ours)))
}

impl LoadPlan {
    fn has_the_rate_of(&self, other: &Self) -> bool {
        let are_volumes = self.bytes_per_second.is_some() && other.bytes_per_second.is_some();
        let numbers = |plan: &Self| -> Vec<f64> {
            let stages =
                plan.stages.iter().flat_map(|stage| [stage.duration.as_secs_f64(), stage.from, stage.to]);
            stages.chain(if are_volumes { plan.bytes_per_second } else { plan.peak_eps }).collect()
        };
        let (ours, theirs) = (numbers(self), numbers(other));
        ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < a * RATE_TOLERANCE + 1e-9)
    }

    /// `1,000 rows/s`, `the highest rate possible` or `up to 5,000 rows/s in 3 stages`.
    pub fn rate(&self) -> String {
        match (self.peak_eps, self.stages.len() as u64) {
            (None, _) => "the highest rate possible".to_owned(),
            (Some(rate), 0) => match self.bytes_per_second {
                Some(bytes) => format!("{}/s (about {})", show::bytes(bytes), show::rate(rate)),
                None => show::rate(rate),
            },
            (Some(peak), stages) => {
                format!("up to {} in {}", show::rate(peak), show::counted(stages, "stage"))
            }
        }
    }
}
