//! One client's connection: stores the rows that arrive on it and applies the faults, alike for every transport.

use std::future::pending;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::refusal;
use super::rows::DecodedRows;
use super::state::ServerState;
use super::values::max_values;

/// Lets earlier acks out before a cut, so that a client that resends a large window still makes progress.
const CUT_DELAY: Duration = Duration::from_millis(30);

/// What became of a request's rows.
pub enum Fate {
    Dropped,
    /// With the time at which their ack is due, unless it is lost.
    Stored(Option<Instant>),
}

impl Fate {
    pub fn ack_due(self) -> Option<Instant> {
        if let Self::Stored(due) = self { due } else { None }
    }
}

pub struct ClientConnection {
    pub state: Arc<ServerState>,
    /// Cancelled to drop the connection at once.
    pub cut: CancellationToken,
    /// Cancelled to close the connection once its requests are answered.
    pub shutdown: CancellationToken,
    pub opened_at: Instant,
    has_carried_rows: AtomicBool,
    /// Set shortly before a cut. Rows that arrive from then on are lost.
    cut_pending: AtomicBool,
}

impl ClientConnection {
    pub fn new(state: Arc<ServerState>, cut: CancellationToken) -> Self {
        Self {
            state,
            cut,
            shutdown: CancellationToken::new(),
            opened_at: Instant::now(),
            has_carried_rows: AtomicBool::new(false),
            cut_pending: AtomicBool::new(false),
        }
    }

    /// Stores the rows and returns when their ack is due, or `None` if a fault means that no reply is sent.
    pub fn ingest(&self, rows: DecodedRows, bytes: usize) -> Result<Option<Instant>, Status> {
        self.store(rows, bytes).map(Fate::ack_due)
    }

    pub fn store(&self, rows: DecodedRows, bytes: usize) -> Result<Fate, Status> {
        let (state, arrived) = (&self.state, rows.arrived_at);
        let (options, faults) = (&state.options, &state.options.faults);
        let _ = state.first_row.set(arrived);
        let datasets = state.workspace.lock().datasets();
        let (mut ingest, mut counters) = (state.ingest.lock(), state.counters.lock());
        let reached = |limit: Option<u64>, rows: u64| limit.is_some_and(|limit| rows >= limit);

        counters.connections += u64::from(!self.has_carried_rows.swap(true, Relaxed));
        if self.cut_pending.load(Relaxed) || reached(faults.silence_after, counters.rows) {
            return Ok(Fate::Dropped);
        }
        if reached(faults.reject_after, counters.rows) {
            return Err(refusal::injected(faults.reject_as, faults.reject_text.as_deref(), &rows.table.key));
        }
        if state.remaining(faults.throttle, arrived).is_some() {
            return Err(refusal::throttled());
        }
        if reached(faults.cut_every, ingest.rows_since_cut) {
            ingest.rows_since_cut = 0;
            counters.cuts += 1;
            self.schedule_cut();
            return Ok(Fate::Dropped);
        }

        if let (Some(file), Some(lines)) = (&mut ingest.record, rows.lines) {
            // A table's name has nothing that JSON escapes.
            let named = |row| format!("{{\"table\":\"{}\",\"row\":{row}}}\n", rows.table.key);
            let lines = if datasets > 1 { lines.lines().map(named).collect() } else { lines };
            let failed = |error| Status::internal(format!("The emulator cannot record rows: {error}"));
            file.write_all(lines.as_bytes()).map_err(failed)?;
        }
        let lost = faults.lose_after..faults.lose_after.saturating_add(faults.lose);
        rows.table.store.lock().add(rows.count, rows.values, lost, max_values(datasets));
        ingest.rows_since_cut += rows.count;
        counters.rows += rows.count;
        *counters.rows_by_table.entry(rows.table.key.clone()).or_default() += rows.count;
        counters.requests += 1;
        counters.max_request_bytes = counters.max_request_bytes.max(bytes);
        if reached(faults.lose_ack_every, ingest.rows_since_lost_ack) {
            ingest.rows_since_lost_ack = 0;
            counters.lost_acks += 1;
            self.schedule_cut();
            return Ok(Fate::Stored(None));
        }
        ingest.rows_since_lost_ack += rows.count;

        let mut due = arrived;
        if let Some(capacity) = faults.capacity {
            let work = Duration::from_secs_f64(rows.count as f64 / capacity.max(1) as f64);
            due = ingest.busy_until.map_or(arrived, |busy_until| busy_until.max(arrived)) + work;
            ingest.busy_until = Some(due);
        }
        due += options.ack_delay;
        Ok(Fate::Stored(Some(due + state.remaining(faults.stall, due).unwrap_or_default())))
    }

    /// Waits until a REST or OTLP reply is due, which may be never, and then rotates an old connection.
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

    fn schedule_cut(&self) {
        self.cut_pending.store(true, Relaxed);
        let (cut, delay) = (self.cut.clone(), self.state.options.ack_delay + CUT_DELAY);
        tokio::spawn(async move {
            sleep(delay).await;
            cut.cancel();
        });
    }
}
