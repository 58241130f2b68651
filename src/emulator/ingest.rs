//! Decides the fate of checked rows, the same way on every transport: stored and acked when, lost, or refused.

use std::fs::File;
use std::future::pending;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep, sleep_until};
use tonic::Status;

use super::connection::ClientConnection;
use super::faults::time_until;
use super::rows::DecodedRows;
use super::{FaultWindow, ServerState, refusal};

const MAX_STREAM_AGE: Duration = Duration::from_secs(15 * 60);
/// Lets earlier acks out before a cut, so that a client that resends a large window still makes progress.
const CUT_DELAY: Duration = Duration::from_millis(30);

pub struct IngestState {
    first_row: SetOnce<Instant>,
    progress: Mutex<Progress>,
}

struct Progress {
    record: Option<File>,
    rows_since_cut: u64,
    rows_since_lost_ack: u64,
    /// When the queue behind a capacity limit will be empty.
    busy_until: Instant,
}

impl IngestState {
    pub fn new(record: Option<&Path>) -> Result<Self> {
        let create =
            |path: &Path| File::create(path).with_context(|| format!("cannot write {}", path.display()));
        let record = record.map(create).transpose()?;
        let progress =
            Progress { record, rows_since_cut: 0, rows_since_lost_ack: 0, busy_until: Instant::now() };
        Ok(Self { first_row: SetOnce::new(), progress: Mutex::new(progress) })
    }
}

impl ServerState {
    pub fn rotation_age(&self) -> Duration {
        self.options.faults.rotate_every.unwrap_or(MAX_STREAM_AGE)
    }

    pub fn is_away(&self) -> bool {
        self.remaining(self.options.faults.away, Instant::now()).is_some()
    }

    pub async fn goes_away(&self) {
        let faults = &self.options.faults;
        let elapsed = self.ingest.first_row.wait().await.elapsed();
        match faults.away.and_then(|away| away.opens_in(elapsed, faults.repeat_every)) {
            Some(wait) => sleep(wait).await,
            None => pending().await,
        }
    }

    fn remaining(&self, window: Option<FaultWindow>, at: Instant) -> Option<Duration> {
        window?.remaining(at - *self.ingest.first_row.get()?, self.options.faults.repeat_every)
    }
}

impl ClientConnection {
    /// Stores the rows and says when their ack is due. `None`: they are lost, and get no answer.
    pub fn ingest(
        &self,
        rows: DecodedRows,
        bytes: usize,
        arrived: Instant,
    ) -> Result<Option<Instant>, Status> {
        let state = &self.state;
        let (options, faults) = (&state.options, &state.options.faults);
        let _ = state.ingest.first_row.set(arrived);
        let (mut progress, mut counters) = (state.ingest.progress.lock(), state.counters.lock());
        let reached = |limit: Option<u64>, rows: u64| limit.is_some_and(|limit| rows >= limit);

        counters.connections += u64::from(!self.has_carried_rows.swap(true, Relaxed));
        if self.cut_pending.load(Relaxed) || reached(faults.silence_after, counters.rows) {
            return Ok(None);
        }
        if reached(faults.reject_after, counters.rows) {
            return Err(refusal::injected(faults.reject_as, faults.reject_text.as_deref(), &rows.table.key));
        }
        if state.remaining(faults.throttle, arrived).is_some() {
            return Err(refusal::throttled());
        }
        if reached(faults.cut_every, progress.rows_since_cut) {
            progress.rows_since_cut = 0;
            counters.cuts += 1;
            self.cut_after(options.ack_delay + CUT_DELAY);
            return Ok(None);
        }

        if let (Some(file), Some(lines)) = (&mut progress.record, &rows.lines) {
            let failed = |error| Status::internal(format!("The emulator cannot record rows: {error}"));
            file.write_all(lines.as_bytes()).map_err(failed)?;
        }
        let lost = faults.lose_after..faults.lose_after.saturating_add(faults.lose);
        rows.table.store.lock().add(rows.count, rows.values, lost);
        progress.rows_since_cut += rows.count;
        counters.rows += rows.count;
        *counters.rows_by_table.entry(rows.table.key.clone()).or_default() += rows.count;
        counters.requests += 1;
        counters.max_request_bytes = counters.max_request_bytes.max(bytes);
        if reached(faults.lose_ack_every, progress.rows_since_lost_ack) {
            progress.rows_since_lost_ack = 0;
            counters.lost_acks += 1;
            self.cut_after(options.ack_delay + CUT_DELAY);
            return Ok(None);
        }
        progress.rows_since_lost_ack += rows.count;

        let mut due = arrived;
        if let Some(capacity) = faults.capacity {
            let work = Duration::from_secs_f64(rows.count as f64 / capacity.max(1) as f64);
            progress.busy_until = progress.busy_until.max(arrived) + work;
            due = progress.busy_until;
        }
        due += options.ack_delay;
        Ok(Some(due + state.remaining(faults.stall, due).unwrap_or_default()))
    }

    /// Waits until the answer to a REST or OTLP request is due, which may be never.
    pub async fn wait_to_reply(&self, due: Option<Instant>) {
        match due {
            Some(due) if due > Instant::now() => sleep_until(due).await,
            Some(_) => {}
            None => pending().await,
        }
        if self.opened_at.elapsed() > self.state.rotation_age() && !self.shutdown.is_cancelled() {
            self.state.counters.lock().rotations += 1;
            self.shutdown.cancel();
        }
    }

    /// Waits for the first black hole since the connection was opened, which may never come.
    pub async fn black_hole(&self) {
        let faults = &self.state.options.faults;
        let Some(first) = faults.black_hole else { return pending().await };
        let first_row = *self.state.ingest.first_row.wait().await;
        let since = self.opened_at.max(first_row);
        match time_until(first, since - first_row, faults.repeat_every) {
            Some(wait) => sleep_until(since + wait).await,
            None => pending().await,
        }
    }

    fn cut_after(&self, delay: Duration) {
        self.cut_pending.store(true, Relaxed);
        let cut = self.cut.clone();
        tokio::spawn(async move {
            sleep(delay).await;
            cut.cancel();
        });
    }
}
