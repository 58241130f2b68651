//! The ways in which the emulator can be told to misbehave.

mod workspace;

use std::num::NonZeroU16;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};
pub use workspace::WorkspaceFaults;
use zerobus_feeder_base::units::parse;

/// Times count from the first row that arrives.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Faults (times count from the first row)")]
pub struct Faults {
    /// Hold acks back during this time, such as 2s..4s
    #[arg(long, value_name = "FROM..TO")]
    pub stall: Option<FaultWindow>,
    /// Turn rows away during this time, with 429 or RESOURCE_EXHAUSTED and a request to wait a second
    #[arg(long, value_name = "FROM..TO")]
    pub throttle: Option<FaultWindow>,
    /// Drop every connection, and each new one, during this time
    #[arg(long, value_name = "FROM..TO")]
    pub away: Option<FaultWindow>,
    /// Silence for ever the connections that are open at this time; new ones work
    #[arg(long, value_name = "AT", value_parser = parse::duration)]
    pub black_hole: Option<Duration>,
    /// Repeat --stall, --throttle, --away and --black-hole with this period
    #[arg(long, value_name = "DURATION", value_parser = parse::positive_duration)]
    pub repeat_every: Option<Duration>,
    /// Neither store nor answer once this many rows are stored
    #[arg(long, value_name = "ROWS", value_parser = parse::count)]
    pub silence_after: Option<u64>,
    /// Drop a connection, and lose the rows on their way over it, each time this many rows are stored
    #[arg(long, value_name = "ROWS", value_parser = parse::count)]
    pub cut_every: Option<u64>,
    /// Store a request and drop its connection without an ack, each time this many other rows are stored
    #[arg(long, value_name = "ROWS", value_parser = parse::count)]
    pub lose_ack_every: Option<u64>,
    /// Read at most this much from all connections together, such as 1MB/s
    #[arg(long, value_name = "RATE", value_parser = bytes_per_second)]
    pub bandwidth: Option<u64>,
    /// Ask streams and connections of this age to close [default: 15m]
    #[arg(long, value_name = "DURATION", value_parser = parse::positive_duration)]
    pub rotate_every: Option<Duration>,
    /// Ack at most this many rows a second, and queue the rest without limit
    #[arg(long, value_name = "ROWS", value_parser = parse::count)]
    pub capacity: Option<u64>,
    /// Refuse Kafka, MQTT and persistent streams as previews that are switched off (4062)
    #[arg(long)]
    pub previews_off: bool,
    /// Work on one request of a Kafka connection at a time, as Apache's broker does
    #[arg(long)]
    pub kafka_serial: bool,
    /// Ask Kafka producers to pause when together they send more rows a second than this
    #[arg(long, value_name = "ROWS", value_parser = parse::count)]
    pub kafka_quota: Option<u64>,
    /// The unacknowledged messages that an MQTT connection may have [default: 4096]
    #[arg(long, value_name = "MESSAGES")]
    pub mqtt_window: Option<NonZeroU16>,
    /// Refuse every ingest call with gRPC status 0 or an empty 400, and the cause only in a header
    #[arg(long)]
    pub silent_refusal: bool,
    /// Refuse every request once this many rows are stored
    #[arg(long, value_name = "ROWS", value_parser = parse::count)]
    pub reject_after: Option<u64>,
    /// The error of --reject-after
    #[arg(long, value_enum, value_name = "ERROR", default_value_t, requires = "reject_after")]
    pub reject_as: InjectedError,
    /// The message of --reject-after, in place of the service's
    #[arg(long, value_name = "TEXT", requires = "reject_after")]
    pub reject_text: Option<String>,
    /// Refuse this many events of each OTLP export, as a partial success
    #[arg(long, value_name = "EVENTS", default_value_t, hide_default_value = true)]
    pub reject_events: usize,
    /// Ack this many rows of each table, and never store them
    #[arg(long, value_name = "ROWS", default_value_t, hide_default_value = true)]
    pub lose: u64,
    /// Start --lose once a table has this many rows
    #[arg(long, value_name = "ROWS", default_value_t, hide_default_value = true, requires = "lose")]
    pub lose_after: u64,
    #[command(flatten)]
    pub workspace: WorkspaceFaults,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum InjectedError {
    /// A row that does not fit the table (4044)
    #[default]
    Record,
    /// A kind of table that cannot be written to (4024)
    TableKind,
    /// A privilege that was taken away
    Permission,
    /// A table that was dropped
    NoTable,
    /// A fault in the service, worth retrying (1521)
    Internal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FaultWindow {
    pub(super) from: Duration,
    to: Duration,
}

impl FaultWindow {
    /// Returns how much longer the window stays open, or `None` if it is closed.
    pub(super) fn remaining(self, elapsed: Duration, period: Option<Duration>) -> Option<Duration> {
        let open_for = within(elapsed.checked_sub(self.from)?, period);
        (self.to - self.from).checked_sub(open_for).filter(|left| !left.is_zero())
    }
}

/// Returns the time until an event that comes at `first`, and again with each period.
pub(super) fn time_until(first: Duration, elapsed: Duration, period: Option<Duration>) -> Option<Duration> {
    first.checked_sub(elapsed).or_else(|| Some(period? - within(elapsed - first, period)))
}

/// Parses a rate such as `1MB/s`. The capital B is required, because `Mb/s` means bits.
fn bytes_per_second(text: &str) -> Result<u64> {
    let size = text.trim().strip_suffix("/s").filter(|size| size.ends_with('B'));
    size.and_then(|size| parse::size(size).ok())
        .filter(|bytes| *bytes > 0)
        .ok_or_else(|| parse::expected("bytes a second, such as 250kB/s or 1MB/s", text))
}

/// Returns the time since the current period began.
fn within(elapsed: Duration, period: Option<Duration>) -> Duration {
    period.map_or(elapsed, |period| Duration::from_nanos_u128(elapsed.as_nanos() % period.as_nanos()))
}

impl FromStr for FaultWindow {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (from, to) =
            text.split_once("..").ok_or_else(|| parse::expected("a time such as 2s..4s", text))?;
        let window = FaultWindow { from: parse::duration(from)?, to: parse::duration(to)? };
        ensure!(window.from < window.to, "the time must end after it starts");
        Ok(window)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_opens_once_unless_it_has_a_period() {
        let window: FaultWindow = "2s..5s".parse().unwrap();
        let seconds = Duration::from_secs;
        let remaining = |at, period| window.remaining(seconds(at), period).map(|left| left.as_secs());
        assert_eq!([1, 2, 4, 5, 13].map(|at| remaining(at, None)), [None, Some(3), Some(1), None, None]);
        assert_eq!([11, 13, 15].map(|at| remaining(at, Some(seconds(10)))), [None, Some(2), None]);
        assert_eq!(time_until(window.from, seconds(1), None), Some(seconds(1)));
        assert_eq!(time_until(window.from, seconds(3), None), None);
        assert_eq!(time_until(window.from, seconds(3), Some(seconds(10))), Some(seconds(9)));
    }
}
