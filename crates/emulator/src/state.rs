//! The state that all connections share.

use std::fs::File;
use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep_until};
use tonic::{Code, Status};

use super::attachments::PersistentStreams;
use super::counters::{Counters, push_bounded};
use super::faults::{FaultWindow, time_until};
use super::table::StoredTable;
use super::workspace::WorkspaceState;
use super::{EmulatorOptions, refusal};

const MAX_STREAM_AGE: Duration = Duration::from_secs(15 * 60);

pub struct ServerState {
    pub options: EmulatorOptions,
    pub workspace: Mutex<WorkspaceState>,
    pub counters: Mutex<Counters>,
    /// When the first row arrived. The times of faults count from it.
    pub first_row: SetOnce<Instant>,
    pub ingest: Mutex<IngestState>,
    pub persistent: Mutex<PersistentStreams>,
}

/// What `--record` and the faults keep from one request to the next.
#[derive(Default)]
pub struct IngestState {
    pub record: Option<File>,
    pub rows_since_cut: u64,
    pub rows_since_lost_ack: u64,
    /// When the queue behind a capacity limit will be empty.
    pub busy_until: Option<Instant>,
    /// When the rows so far will be within `--kafka-quota`.
    pub quota_used_until: Option<Instant>,
}

impl ServerState {
    pub fn new(options: EmulatorOptions) -> Result<Self> {
        let create =
            |path: &Path| File::create(path).with_context(|| format!("cannot write {}", path.display()));
        let record = options.record.as_deref().map(create).transpose()?;
        Ok(Self {
            workspace: Mutex::new(WorkspaceState::new(&options)),
            counters: Mutex::default(),
            first_row: SetOnce::new(),
            ingest: Mutex::new(IngestState { record, ..IngestState::default() }),
            persistent: Mutex::default(),
            options,
        })
    }

    pub fn rotation_age(&self) -> Duration {
        self.options.faults.rotate_every.unwrap_or(MAX_STREAM_AGE)
    }

    /// Waits until a fault next begins after `since`, which may be never. `first` counts from the first row.
    pub async fn fault_begins(&self, first: Option<Duration>, since: Instant) {
        let first_row = *self.first_row.wait().await;
        let since = since.max(first_row);
        match first.and_then(|first| time_until(first, since - first_row, self.options.faults.repeat_every)) {
            Some(wait) => sleep_until(since + wait).await,
            None => pending().await,
        }
    }

    /// Returns how much longer a fault lasts, or `None` if it is not active at that time.
    pub fn remaining(&self, window: Option<FaultWindow>, at: Instant) -> Option<Duration> {
        window?.remaining(at - *self.first_row.get()?, self.options.faults.repeat_every)
    }

    /// Whether `--silent-refusal` turns this ingest call away. If so, the refusal is counted.
    pub fn refuses_silently(&self) -> bool {
        if self.options.faults.silent_refusal {
            self.count_refusal(&refusal::wrong_audience());
        }
        self.options.faults.silent_refusal
    }

    /// Refuses a feature that `--previews-off` has switched off.
    pub fn check_preview(&self, feature: &str) -> Result<(), Status> {
        if self.options.faults.previews_off { Err(refusal::preview_off(feature)) } else { Ok(()) }
    }

    /// Lets in a connection that shows its token once, for a protocol that is a `preview`.
    pub fn sign_in(&self, token: &str, table: &str, preview: &str) -> Result<Arc<StoredTable>, Status> {
        if self.options.faults.silent_refusal {
            return Err(refusal::wrong_audience());
        }
        let table = self.workspace.lock().writable_table(token, table)?;
        self.check_preview(preview)?;
        self.counters.lock().streams += 1;
        Ok(table)
    }

    /// Counts an error on its way to a client.
    pub fn count_refusal(&self, status: &Status) {
        match status.code() {
            Code::ResourceExhausted => self.counters.lock().throttled += 1,
            // The rest are rotation, and the client going away.
            Code::Unavailable | Code::Cancelled | Code::Unknown => {}
            _ => {
                push_bounded(&mut self.counters.lock().refusals, status.message());
                (self.options.on_refusal)(status.message());
            }
        }
    }
}
