//! All that a feed has done, with its warm-up and its history, so that no count ever falls.

use std::sync::Arc;

use super::sections::Sections;
use super::{ErrorKinds, Ledger, Live, Phase, TableLatency, Tally};

#[derive(Default)]
pub(super) struct Totals {
    pub rows: Ledger,
    pub bytes: u64,
    pub reconnects: u64,
    pub errors: ErrorKinds,
    /// They hold the latencies, of which a history has none.
    pub tallies: Vec<Arc<Tally>>,
    /// This and the rest are figures of the moment.
    pub target_rate: Option<f64>,
    pub streams: usize,
    pub in_flight_bytes: u64,
    pub table_latency: Option<TableLatency>,
}

impl Totals {
    /// The feed waits meanwhile, so it copies no histogram and no text.
    pub fn of(live: &Live, sections: &Sections) -> Self {
        let backfill = live.backfill.unwrap_or_default();
        let (mut rows, mut errors) = (sections.rows(), live.error_kinds);
        rows += backfill.rows;
        errors += backfill.error_kinds;
        let is_running = live.phase != Phase::Finished;
        Self {
            rows,
            bytes: sections.warmup.bytes + sections.measured.bytes + backfill.bytes,
            reconnects: live.reconnects + backfill.reconnects,
            errors,
            tallies: vec![sections.warmup.clone(), sections.measured.clone()],
            target_rate: live.target_rate.map(|rate| if live.phase.is_sending() { rate } else { 0.0 }),
            streams: if is_running { live.streams } else { 0 },
            in_flight_bytes: live.in_flight_bytes,
            table_latency: live.table.recent.last().filter(|_| is_running).map(|(_, window)| *window),
        }
    }

    /// Takes in a later feed to the same table.
    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.bytes += other.bytes;
        self.reconnects += other.reconnects;
        self.errors += other.errors;
        self.tallies.extend(other.tallies);
        self.target_rate = [self.target_rate, other.target_rate].into_iter().flatten().reduce(|a, b| a + b);
        self.streams += other.streams;
        self.in_flight_bytes += other.in_flight_bytes;
        self.table_latency = other.table_latency.or(self.table_latency);
    }
}
