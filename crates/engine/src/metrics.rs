//! The row ledger and the latency histograms of a run, shared by all streams, and snapshots of them.

mod bottleneck;
mod check_status;
mod error_kinds;
mod exporter;
mod history;
mod latency;
mod prometheus;
mod recorder;
mod run_info;
mod run_state;
mod sections;
#[cfg(feature = "simulation")]
pub mod simulated;
mod snapshot;
mod tally;
mod timeline;
mod total;
mod totals;
mod trend;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

pub use bottleneck::{Bottleneck, Delays};
pub use check_status::{CheckState, CheckStatus, EarlyStop};
pub use error_kinds::{ErrorKind, ErrorKinds};
pub use exporter::Exporter;
pub use latency::{Latency, PackedLatency, Percentiles};
use parking_lot::{Mutex, MutexGuard};
pub use recorder::{Ack, MAX_INVALID_LISTED, Recorder};
pub use run_info::{IncidentInfo, RunInfo, TableInfo};
pub use run_state::RunState;
pub use sections::Section;
pub use snapshot::{
    Backfill, ErrorCount, IncidentSpan, Live, Outcome, Phase, Seconds, Snapshot, TableLatency, TableState,
};
pub use tally::{KEEPING_UP, Ledger, Tally, Throughput, rounded_rate};
pub use timeline::{Interval, Timeline};
use tokio::time::Instant;
pub use total::{named_errors, named_notes, tables_title};

/// A [`Recorder`] on the runtime's clock. Clones share it.
#[derive(Clone, Default)]
pub struct Metrics {
    recorder: Arc<Mutex<Recorder>>,
    origin: Arc<OnceLock<Instant>>,
}

impl Metrics {
    /// Starts the run's clock: every time that is recorded counts from `origin`.
    pub fn start(&self, origin: Instant) {
        self.origin.get_or_init(|| origin);
        let ahead = origin.saturating_duration_since(Instant::now());
        self.recorder.lock().started(SystemTime::now() + ahead);
    }

    /// The time on the run's clock, which is zero until it starts.
    pub fn now(&self) -> Duration {
        self.origin.get().map_or(Duration::ZERO, Instant::elapsed)
    }

    /// The recorder, with its clock moved on to now. The feed waits while it is held.
    pub fn recorder(&self) -> MutexGuard<'_, Recorder> {
        let mut recorder = self.recorder.lock();
        recorder.advance(self.now());
        recorder
    }

    pub fn snapshot(&self) -> Snapshot {
        // Copying is quick and adding up histograms is not, so only the copy holds the lock.
        let copy = self.recorder().clone();
        copy.snapshot()
    }
}
