//! What held rows back, and for how long.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bottleneck {
    GeneratorCpu,
    Input,
    InFlightLimit,
    /// The server's own limit on a stream's unanswered requests.
    StreamWindow,
    Concurrency,
    Throttling,
    Reconnects,
    SlowAcks,
    Network,
    /// This process was not running when it should have been.
    Machine,
}

impl Bottleneck {
    /// Whether the limit is this program's or its settings', and so says nothing about the service.
    pub fn is_client(self) -> bool {
        matches!(self, Self::GeneratorCpu | Self::Input | Self::Machine)
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::GeneratorCpu => "this machine's cores are busy: use more cores, or --shard over machines",
            Self::Input => "the input is read more slowly than it is sent",
            Self::InFlightLimit => {
                "every byte in flight is waiting for its ack: raise --streams or --max-in-flight"
            }
            Self::StreamWindow => "the service lets a stream have no more rows in flight: raise --streams",
            Self::Concurrency => "every request is waiting for its ack: raise --concurrency or --batch-size",
            Self::Throttling => "the service asks for less: lower the rate, or have the quota raised",
            Self::Reconnects => "connections keep ending: see the errors",
            Self::SlowAcks => "the service acknowledges rows more slowly than they are sent",
            Self::Network => "the link to the service is full: use a faster one, or a smaller format",
            Self::Machine => "the feeder was frozen or short of CPU time: give it a machine of its own",
        }
    }
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::GeneratorCpu => "generator CPU",
            Self::Input => "input",
            Self::InFlightLimit => "in-flight limit",
            Self::StreamWindow => "stream window",
            Self::Concurrency => "concurrency limit",
            Self::Throttling => "throttling",
            Self::Reconnects => "reconnects",
            Self::SlowAcks => "slow acks",
            Self::Network => "network",
            Self::Machine => "this machine",
        })
    }
}

/// The seconds for which each cause kept due rows from leaving.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delays(BTreeMap<Bottleneck, f64>);

impl Delays {
    pub(super) fn record(&mut self, cause: Bottleneck, seconds: f64) {
        *self.0.entry(cause).or_default() += seconds;
    }

    pub(super) fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(&cause, &seconds)| self.record(cause, seconds));
    }

    pub(super) fn of(&self, cause: Bottleneck) -> f64 {
        self.0.get(&cause).copied().unwrap_or_default()
    }

    /// Of the `suspects`, the cause that took longest, if any took more than `at_least` seconds.
    pub(super) fn longest(&self, at_least: f64, suspects: impl Fn(Bottleneck) -> bool) -> Option<Bottleneck> {
        let noticeable = self.0.iter().filter(|(cause, delay)| suspects(**cause) && **delay > at_least);
        noticeable.max_by(|a, b| a.1.total_cmp(b.1)).map(|(&cause, _)| cause)
    }
}
