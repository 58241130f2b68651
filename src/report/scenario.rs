//! One report for the tables of a scenario: their total, with the report of each inside it.

use super::Verification;
use super::run::Report;
use super::sum::sum;
use super::workload::Workload;
use crate::metrics::{Backfill, RunInfo, TableLatency, named_errors, named_notes};

impl Report {
    /// Takes the report of each table, of which there is at least one, in the order of `infos`.
    pub fn of_tables(infos: &[&RunInfo], mut tables: Vec<Self>) -> Self {
        // The feeds share their threads, so the CPU time is the run's and no table's.
        let cpu_seconds = tables[0].cpu_seconds;
        for (table, info) in tables.iter_mut().zip(infos) {
            table.name = Some(info.name().to_owned());
            table.cpu_seconds = None;
            table.streams = if info.is_live() { table.streams } else { 0 };
            table.verify = table.verify.take().map(Verification::allowing_no_rows);
        }
        let info = RunInfo::total(infos);
        let has_schedule = infos.iter().any(|info| info.is_live() && info.peak_rate.is_some());
        let parts =
            tables.iter().zip(infos).map(|(table, it)| table.as_part(has_schedule && it.peak_rate.is_none()));
        let parts = Vec::from_iter(parts);
        let mut total = sum(&Vec::from_iter(parts.iter().map(|part| (part, 0.0))));
        if info.peak_rate.is_none() {
            total.drop_target(&tables);
        }

        let named = || tables.iter().map(|table| (table.name(), table));
        let failures = named().filter_map(|(name, table)| Some((name, table.failure.as_ref()?)));
        let errors = named().flat_map(|(name, table)| table.errors.iter().map(move |error| (name, error)));
        let notes =
            named().flat_map(|(name, table)| table.notes.iter().map(move |note| (name, note.clone())));
        let deviations = named().filter_map(|(name, table)| Some((name, table.deviation.clone()?)));
        Self {
            name: None,
            workload: Workload::of(&info),
            table_latency_seconds: (tables.iter().filter_map(|table| table.table_latency_seconds))
                .reduce(TableLatency::slower),
            // Each table was asked at times of its own.
            table_latency_timeline: Vec::new(),
            errors: named_errors(errors),
            checks: Vec::new(),
            verify: Verification::total(tables.iter().filter_map(|table| table.verify.as_ref())),
            failure: named_errors(failures).into_iter().next(),
            deviation: named_notes(deviations, tables.len()).into_iter().next(),
            notes: named_notes(notes, tables.len()),
            cpu_seconds,
            backfill: Backfill::total(infos.iter().copied().zip(tables.iter().map(|table| table.backfill))),
            // A table that ended early lacks the later ones.
            incidents: tables
                .iter()
                .map(|it| &it.incidents)
                .max_by_key(|it| it.len())
                .cloned()
                .unwrap_or_default(),
            tables,
            ..total
        }
    }

    /// What a table adds to the total. With `lacks_schedule`, its ack latency stands in for the scheduled one, so
    /// that a check of the total covers every row.
    fn as_part(&self, lacks_schedule: bool) -> Self {
        let mut part = Self { stages: Vec::new(), ..self.clone() };
        if lacks_schedule {
            part.measured.scheduled = part.measured.ack.clone();
            part.timeline.points.iter_mut().for_each(|point| point.scheduled = point.ack.clone());
        }
        part
    }

    /// With a table at `max`, the rates that the others ask for are no target for the total.
    fn drop_target(&mut self, tables: &[Self]) {
        (self.figures.eps.target, self.measured.offered) = (None, None);
        self.figures.bottleneck = tables.iter().find_map(|table| table.figures.bottleneck);
        self.timeline.points.iter_mut().for_each(|point| point.offered = None);
    }
}
