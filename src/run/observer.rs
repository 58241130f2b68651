//! What follows a feed while it runs.

use std::time::Duration;

use tokio::time::Instant;

use crate::metrics::{Metrics, RunInfo};
use crate::report::volume_correction;

const CHECK_VOLUME_EVERY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub enum RunEvent {
    /// The streams are taking a while to open.
    SlowToConnect,
    /// The first row is about to leave.
    Started,
    /// The time of [`Observer::next_tick`] has come.
    Tick,
    /// A signal has asked the run to stop.
    Stopping,
    /// The drain is over.
    Ended,
}

/// It is dropped without `Ended` if the streams do not open.
pub trait Observer {
    fn notify(&mut self, event: RunEvent);
    fn next_tick(&self) -> Instant;
}

/// Adds a note when rows turn out to be of another size than the cost was estimated from.
pub(super) struct VolumeCheck {
    pub info: RunInfo,
    pub metrics: Metrics,
    pub last_checked: Instant,
}

impl Observer for VolumeCheck {
    fn notify(&mut self, _: RunEvent) {
        self.last_checked = Instant::now();
        if let Some((found, note)) =
            volume_correction(&self.info, &self.metrics.snapshot(), self.info.row_bytes)
        {
            self.info.row_bytes = found;
            self.metrics.recorder().note(note);
        }
    }

    fn next_tick(&self) -> Instant {
        self.last_checked + CHECK_VOLUME_EVERY
    }
}
