//! What follows the feeds of a run while it lasts.

use std::time::Duration;

use tokio::time::Instant;

use crate::feed::Feed;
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
    infos: Vec<RunInfo>,
    metrics: Vec<Metrics>,
    last_checked: Instant,
}

impl VolumeCheck {
    pub fn new(feeds: &[(&Feed, &RunInfo)]) -> Self {
        let (infos, metrics) =
            feeds.iter().map(|&(feed, info)| (info.clone(), feed.metrics().clone())).unzip();
        Self { infos, metrics, last_checked: Instant::now() }
    }
}

impl Observer for VolumeCheck {
    fn notify(&mut self, _: RunEvent) {
        self.last_checked = Instant::now();
        if let Some(note) = volume_correction(&mut self.infos, self.metrics.iter().map(Metrics::snapshot)) {
            // A note that every table has is the run's, and is shown once.
            self.metrics.iter().for_each(|metrics| metrics.recorder().note(note.clone()));
        }
    }

    fn next_tick(&self) -> Instant {
        self.last_checked + CHECK_VOLUME_EVERY
    }
}
