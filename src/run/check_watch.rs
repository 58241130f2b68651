//! Keeps the state of each check in the feeds' metrics, and stops a run for `--fail-fast`.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{Observer, RunEvent};
use crate::feed::{Command, Control};
use crate::metrics::{CheckStatus, EarlyStop, Metrics};
use crate::report::LiveChecks;

const UPDATE_EVERY: Duration = Duration::from_secs(1);

pub(super) struct CheckWatch {
    checks: LiveChecks,
    /// Those of each table.
    metrics: Vec<Metrics>,
    /// Present under `--fail-fast`, until it has been used.
    control: Option<Control>,
    last_updated: Instant,
}

impl CheckWatch {
    pub fn new(checks: LiveChecks, metrics: Vec<Metrics>, control: Option<Control>) -> Self {
        Self { checks, metrics, control, last_updated: Instant::now() }
    }
}

impl Observer for CheckWatch {
    fn notify(&mut self, event: RunEvent) {
        self.last_updated = Instant::now();
        self.control.take_if(|_| matches!(event, RunEvent::Stopping));
        let snapshots = Vec::from_iter(self.metrics.iter().map(Metrics::snapshot));
        let is_sending = snapshots.iter().any(|it| it.live.phase.is_sending() && it.live.failure.is_none());
        let statuses: Arc<[CheckStatus]> = self.checks.update(snapshots).into();
        self.metrics.iter().for_each(|metrics| metrics.recorder().set_checks(statuses.clone()));
        if let Some(stop) = statuses.iter().find_map(EarlyStop::of)
            && let Some(control) = self.control.take_if(|_| is_sending)
        {
            self.metrics.iter().for_each(|metrics| metrics.recorder().stop_early(stop.clone()));
            control.send(Command::StopSending);
        }
    }

    fn next_tick(&self) -> Instant {
        self.last_updated + UPDATE_EVERY
    }
}
