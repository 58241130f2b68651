//! What the tables of a scenario come to together, as far as a live view and a report agree on it.

use std::hash::Hasher;

use zerobus_feeder_base::units::show;

use super::{Backfill, ErrorCount, RunInfo, TableInfo, TableLatency};

/// A message names at most this many of the tables that it is about.
const MAX_NAMED: usize = 5;

impl RunInfo {
    /// The run that these tables make up. It has no stages, since each table has its own.
    pub fn total(tables: &[&Self]) -> Self {
        let live = || tables.iter().filter(|table| table.is_live());
        let mut transports = Vec::from_iter(tables.iter().map(|table| table.transport.as_str()));
        transports.sort_unstable();
        transports.dedup();
        let mut digest = fnv::FnvHasher::default();
        tables.iter().for_each(|table| digest.write(table.schema_digest.as_bytes()));
        let peak_rate: Option<f64> = live().map(|table| table.peak_rate).sum();
        let peak_bytes: f64 = live().map(|table| table.peak_rate.unwrap_or_default() * table.row_bytes).sum();
        let durations: Option<Vec<_>> = live().map(|table| table.duration).collect();
        Self {
            transport: transports.join(", "),
            exactly_once: tables.iter().all(|table| table.exactly_once),
            table: Vec::from_iter(tables.iter().map(|table| table.table.as_str())).join(", "),
            schema_digest: format!("{:016x}", digest.finish()),
            streams: live().map(|table| table.streams).sum(),
            peak_rate,
            volume_rate: None,
            stages: Vec::new(),
            warmup: live().map(|table| table.warmup).min().unwrap_or_default(),
            duration: durations.map(|durations| durations.into_iter().max().unwrap_or_default()),
            count: live().map(|table| table.count).sum(),
            bounded: live().all(|table| table.bounded),
            row_bytes: peak_rate.filter(|rate| *rate > 0.0).map_or(0.0, |rate| peak_bytes / rate),
            scenario: Some(TableInfo {
                is_history_only: live().next().is_none(),
                backfill_rows: tables
                    .iter()
                    .fold(0, |rows, table| table.backfill_rows().saturating_add(rows)),
                incidents: tables.iter().flat_map(|table| table.incidents()).cloned().collect(),
                ..TableInfo::default()
            }),
            ..tables.first().copied().cloned().unwrap_or_default()
        }
    }
}

/// `4 tables in demo.retail`, from their full names.
pub fn tables_title<'a>(tables: impl ExactSizeIterator<Item = &'a str>) -> String {
    let count = show::counted(tables.len() as u64, "table");
    let mut schemas = tables.map(|table| Some(table.rsplit_once('.')?.0));
    match schemas.next().flatten() {
        Some(first) if schemas.all(|other| other == Some(first)) => format!("{count} in {first}"),
        _ => count,
    }
}

impl Backfill {
    /// The mean of the rows acknowledged a second.
    pub fn rate(&self) -> Option<f64> {
        (self.seconds > 0.0).then(|| self.rows.acked as f64 / self.seconds)
    }

    /// Takes in a part that was sent at the same time.
    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.errors = self.errors.saturating_add(other.errors);
        self.reconnects = self.reconnects.saturating_add(other.reconnects);
        self.seconds = self.seconds.max(other.seconds);
    }

    /// The tables that are filled once go side by side, and then the others do.
    pub fn total<'a>(tables: impl IntoIterator<Item = (&'a RunInfo, Option<Self>)>) -> Option<Self> {
        let mut turns = [None::<Self>; 2];
        for (info, backfill) in tables {
            let turn = &mut turns[usize::from(info.scenario.as_ref().is_some_and(|it| it.is_filled_once))];
            backfill.into_iter().for_each(|backfill| turn.get_or_insert_default().add(backfill));
        }
        turns.into_iter().flatten().reduce(|mut total, turn| {
            total.add(Self { seconds: total.seconds + turn.seconds, ..turn });
            total
        })
    }
}

impl TableLatency {
    /// Percentiles cannot be added, so each is that of the slower table. The true one is no higher.
    pub fn slower(self, other: Self) -> Self {
        let rows = self.rows.saturating_add(other.rows);
        Self {
            rows,
            avg: (self.avg * self.rows as f64 + other.avg * other.rows as f64) / rows.max(1) as f64,
            min: self.min.min(other.min),
            p50: self.p50.max(other.p50),
            p95: self.p95.max(other.p95),
            p99: self.p99.max(other.p99),
            max: self.max.max(other.max),
        }
    }
}

/// Each cause once, after the names of the tables that had it.
pub fn named_errors<'a>(errors: impl IntoIterator<Item = (&'a str, &'a ErrorCount)>) -> Vec<ErrorCount> {
    let named = |group: Vec<(&str, &ErrorCount)>| ErrorCount {
        cause: format!("{}: {}", names(&group), group[0].1.cause),
        count: group.iter().fold(0, |count, (_, error)| error.count.saturating_add(count)),
        fix: group[0].1.fix.clone(),
    };
    grouped(errors, |a, b| a.cause == b.cause).into_iter().map(named).collect()
}

/// Each note once, after the names of the tables that it is about, unless it is about all `tables` of them.
pub fn named_notes<'a>(notes: impl IntoIterator<Item = (&'a str, String)>, tables: usize) -> Vec<String> {
    let named = |group: Vec<(&str, String)>| match &group[0].1 {
        note if group.len() >= tables => note.clone(),
        note => format!("{}: {note}", names(&group)),
    };
    grouped(notes, PartialEq::eq).into_iter().map(named).collect()
}

fn grouped<'a, T>(
    items: impl IntoIterator<Item = (&'a str, T)>,
    are_alike: impl Fn(&T, &T) -> bool,
) -> Vec<Vec<(&'a str, T)>> {
    let mut groups = Vec::<Vec<(&str, T)>>::new();
    for item in items {
        match groups.iter_mut().find(|group| are_alike(&group[0].1, &item.1)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

fn names<T>(group: &[(&str, T)]) -> String {
    let count = if group.len() > MAX_NAMED { MAX_NAMED - 1 } else { group.len() };
    let listed = Vec::from_iter(group[..count].iter().map(|(name, _)| *name)).join(", ");
    match group.len() - count {
        0 => listed,
        others => format!("{listed} and {others} more"),
    }
}
