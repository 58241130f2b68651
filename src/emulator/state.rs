//! The state that all connections share.

use std::fs::File;
use std::future::pending;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep};
use tonic::{Code, Status};

use super::EmulatorOptions;
use super::counters::{Counters, push_bounded};
use super::faults::FaultWindow;
use super::workspace::WorkspaceState;

const MAX_STREAM_AGE: Duration = Duration::from_secs(15 * 60);

pub struct ServerState {
    pub options: EmulatorOptions,
    pub workspace: Mutex<WorkspaceState>,
    pub counters: Mutex<Counters>,
    /// When the first row arrived. The times of faults count from it.
    pub first_row: SetOnce<Instant>,
    pub ingest: Mutex<IngestState>,
}

pub struct IngestState {
    pub record: Option<File>,
    pub rows_since_cut: u64,
    pub rows_since_lost_ack: u64,
    /// When the queue behind a capacity limit will be empty.
    pub busy_until: Instant,
}

impl ServerState {
    pub fn new(options: EmulatorOptions) -> Result<Self> {
        let create =
            |path: &Path| File::create(path).with_context(|| format!("cannot write {}", path.display()));
        let record = options.record.as_deref().map(create).transpose()?;
        let ingest =
            IngestState { record, rows_since_cut: 0, rows_since_lost_ack: 0, busy_until: Instant::now() };
        Ok(Self {
            workspace: Mutex::new(WorkspaceState::new(&options)),
            counters: Mutex::default(),
            first_row: SetOnce::new(),
            ingest: Mutex::new(ingest),
            options,
        })
    }

    pub fn rotation_age(&self) -> Duration {
        self.options.faults.rotate_every.unwrap_or(MAX_STREAM_AGE)
    }

    pub fn is_away(&self) -> bool {
        self.remaining(self.options.faults.away, Instant::now()).is_some()
    }

    /// Waits until `--away` next begins, which may be never.
    pub async fn goes_away(&self) {
        let faults = &self.options.faults;
        let elapsed = self.first_row.wait().await.elapsed();
        match faults.away.and_then(|away| away.opens_in(elapsed, faults.repeat_every)) {
            Some(wait) => sleep(wait).await,
            None => pending().await,
        }
    }

    /// Returns how much longer a fault lasts, or `None` if it is not active at that time.
    pub fn remaining(&self, window: Option<FaultWindow>, at: Instant) -> Option<Duration> {
        window?.remaining(at - *self.first_row.get()?, self.options.faults.repeat_every)
    }

    /// Counts an error on its way to a client.
    pub fn count_refusal(&self, status: &Status) {
        let mut counters = self.counters.lock();
        match status.code() {
            Code::ResourceExhausted => counters.throttled += 1,
            // The rest are rotation, and the client going away.
            Code::Unavailable | Code::Cancelled | Code::Unknown => {}
            _ => push_bounded(&mut counters.refusals, status.message()),
        }
    }
}
