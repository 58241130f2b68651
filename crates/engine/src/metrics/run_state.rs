//! A run of one table or many as it stands: a snapshot of each, and one of their total.

use super::history::RECENT_SECONDS;
use super::{
    Backfill, Interval, Live, PackedLatency, Phase, RunInfo, Snapshot, TableLatency, TableState,
    named_errors, named_notes, tables_title,
};

pub struct RunState {
    /// With one table, the total is that table.
    pub info: RunInfo,
    pub total: Snapshot,
    pub tables: Vec<(RunInfo, Snapshot)>,
}

impl RunState {
    pub fn new(infos: Vec<RunInfo>) -> Self {
        let info = match &infos[..] {
            [only] => only.clone(),
            all => RunInfo {
                table: tables_title(all.iter().map(|info| info.table.as_str())),
                ..RunInfo::total(&Vec::from_iter(all))
            },
        };
        let tables = infos.into_iter().map(|info| (info, Snapshot::default())).collect();
        Self { info, total: Snapshot::default(), tables }
    }

    pub fn has_several_tables(&self) -> bool {
        self.tables.len() > 1
    }

    /// Takes a new snapshot of each table, in their order. The total of several has no timeline and no stages.
    pub fn update(&mut self, snapshots: impl IntoIterator<Item = Snapshot>) {
        self.tables.iter_mut().zip(snapshots).for_each(|((_, old), new)| *old = new);
        self.total = if let [(_, only)] = &self.tables[..] { only.clone() } else { self.add_up() };
    }

    fn snapshots(&self) -> impl Iterator<Item = &Snapshot> + Clone {
        self.tables.iter().map(|(_, snapshot)| snapshot)
    }

    /// The tables that have not finished, whose figures of the moment still count.
    fn running(&self) -> impl Iterator<Item = &Snapshot> + Clone {
        self.snapshots().filter(|table| table.live.phase != Phase::Finished)
    }

    fn add_up(&self) -> Snapshot {
        let mut total = Snapshot { live: self.live(), recent: self.recent(), ..Snapshot::default() };
        total.elapsed = self.snapshots().map(|table| table.elapsed).max().unwrap_or_default();
        for table in self.snapshots() {
            total.rows += table.rows;
            total.bytes += table.bytes;
            total.measured.add(&table.measured);
            // The clock of a table that has finished stands still, and so does its last minute.
            if total.elapsed.saturating_sub(table.elapsed).as_secs() < 60 {
                total.last_minute_ack.add(&table.last_minute_ack);
                total.last_minute_scheduled.add(&table.last_minute_scheduled);
            }
        }
        total.measured.offered = total.measured.offered.filter(|_| self.info.peak_rate.is_some());
        total.bottleneck_now = self.held_back().and_then(|(_, table)| table.bottleneck_now);
        total.live.table = self.table_state(&total);
        total
    }

    /// The first table whose rows are being held back.
    pub fn held_back(&self) -> Option<&(RunInfo, Snapshot)> {
        self.tables.iter().find(|(_, it)| it.live.phase != Phase::Finished && it.bottleneck_now.is_some())
    }

    fn live(&self) -> Live {
        let named = || self.tables.iter().map(|(info, table)| (info.name(), &table.live));
        let all = || self.snapshots().map(|table| &table.live);
        let errors = named().flat_map(|(name, live)| live.errors.iter().map(move |error| (name, error)));
        let failures = named().filter_map(|(name, live)| Some((name, live.failure.as_ref()?)));
        let notes = named().flat_map(|(name, live)| live.notes.iter().map(move |note| (name, note.clone())));
        let sending = self.running().filter(|table| !matches!(table.live.phase, Phase::Draining { .. }));
        let last_acked = |table: &&Snapshot| table.measured.acks.map(|(_, last)| (last * 1e6) as u64);
        Live {
            phase: all().map(|live| live.phase).max_by_key(prominence).unwrap_or_default(),
            target_rate: (sending.filter_map(|table| table.live.target_rate).reduce(|a, b| a + b))
                .filter(|_| self.info.peak_rate.is_some()),
            streams: all().map(|live| live.streams).sum(),
            in_flight_bytes: all().map(|live| live.in_flight_bytes).sum(),
            last_ack: self.snapshots().max_by_key(last_acked).and_then(|table| table.live.last_ack),
            reconnects: all().map(|live| live.reconnects).sum(),
            errors: named_errors(errors),
            failure: named_errors(failures).into_iter().next(),
            notes: named_notes(notes, self.tables.len()),
            checks: all().next().map(|live| live.checks.clone()).unwrap_or_default(),
            stopped_by: all().find_map(|live| live.stopped_by.clone()),
            backfill: Backfill::total(self.tables.iter().map(|(info, table)| (info, table.live.backfill))),
            incidents: all()
                .map(|live| &live.incidents)
                .max_by_key(|it| it.len())
                .cloned()
                .unwrap_or_default(),
            ..Live::default()
        }
    }

    /// A second is added up once, when every table has closed it.
    fn recent(&self) -> Vec<Interval> {
        let clocks = self.running().map(|table| table.elapsed.as_secs()).min();
        let closed = clocks.or(self.snapshots().map(|table| table.elapsed.as_secs()).max()).unwrap_or(0);
        let mut recent = self.total.recent.clone();
        let next = recent.last().map_or(0, |last| last.start as u64 + 1);
        let seconds = next.max(closed.saturating_sub(RECENT_SECONDS as u64))..closed;
        recent.extend(seconds.map(|second| self.second(second as f64)));
        recent.split_off(recent.len().saturating_sub(RECENT_SECONDS))
    }

    fn second(&self, start: f64) -> Interval {
        let parts = self.snapshots().filter_map(|table| table.recent.iter().rfind(|it| it.start == start));
        let parts = Vec::from_iter(parts);
        let sum = |count: fn(&Interval) -> u64| parts.iter().copied().map(count).sum();
        let offered = parts.iter().filter_map(|part| part.offered).reduce(|a, b| a + b);
        Interval {
            start,
            seconds: 1.0,
            offered: offered.filter(|_| self.info.peak_rate.is_some()),
            sent: sum(|part| part.sent),
            acked: sum(|part| part.acked),
            lost: sum(|part| part.lost),
            bytes: sum(|part| part.bytes),
            ack: PackedLatency::sum(parts.iter().map(|part| &part.ack)),
            scheduled: PackedLatency::sum(parts.iter().map(|part| &part.scheduled)),
        }
    }

    /// The latency of the slowest table, with a new point whenever that has changed.
    fn table_state(&self, total: &Snapshot) -> TableState {
        let mut recent = self.total.live.table.recent.clone();
        let windows = self.running().filter_map(|table| Some(table.live.table.recent.last()?.1));
        let latest =
            windows.reduce(TableLatency::slower).filter(|new| recent.last().is_none_or(|it| it.1 != *new));
        recent.extend(latest.map(|window| (total.elapsed, window)));
        recent.retain(|(at, _)| total.elapsed.saturating_sub(*at).as_secs() <= RECENT_SECONDS as u64);
        let live = self.tables.iter().filter(|(info, _)| info.is_live());
        let notes = live.clone().filter_map(|(info, it)| Some((info.name(), it.live.table.note.clone()?)));
        TableState {
            latency: self
                .snapshots()
                .filter_map(|table| table.live.table.latency)
                .reduce(TableLatency::slower),
            recent,
            note: Some(named_notes(notes, live.count()).join("; ")).filter(|notes| !notes.is_empty()),
            timeline: Vec::new(),
        }
    }
}

/// The run is in the most prominent of its tables' phases: it drains only when no table is sending.
fn prominence(phase: &Phase) -> (u8, u128) {
    match phase {
        Phase::Finished => (0, 0),
        Phase::Connecting => (1, 0),
        Phase::Backfilling => (2, 0),
        Phase::Waiting => (3, 0),
        Phase::Draining { deadline } => (4, deadline.as_millis()),
        Phase::WarmingUp => (5, 0),
        Phase::Sending => (6, 0),
        Phase::Paused => (7, 0),
    }
}
