//! Computes a query's aggregates from the cheapest data that can answer them: ranges, samples or all values.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use chrono::Utc;
use zerobus_feeder_base::units::show;

use super::aggregate::{Aggregate, Function};
use crate::store::RowStore;
use crate::table::StoredTable;
use crate::values::{MAX_TEXT_BYTES, MAX_TOTAL_VALUES, MAX_VALUES};
use crate::workspace::formula::{Formula, Row};

/// Above this many rows, a query that allows an estimate reads samples, because it delays acks while it runs.
const MAX_ROWS_WITHOUT_SAMPLING: usize = 5_000;

pub struct Scan<'a> {
    pub filters: &'a [Formula],
    pub aggregates: &'a mut [Aggregate],
}

impl Scan<'_> {
    pub fn run(mut self, table: &StoredTable) -> Result<()> {
        let (store, now) = (table.store.lock(), Utc::now().timestamp_micros());
        let formulas = self.aggregates.iter().flat_map(|aggregate| &aggregate.arguments).chain(self.filters);
        let columns: BTreeSet<_> = formulas.flat_map(Formula::operands).flatten().collect();
        let known = &table.time_columns[..store.known_time_columns];
        let time_column = known.iter().position(|column| columns.len() == 1 && columns.contains(column));

        if self.aggregates.iter().all(|it| it.function == Function::Count && it.arguments.is_empty())
            && let Some(rows) = self.count_from_ranges(&store, time_column, now)?
        {
            let row = Row { file_time: now, value: &|_| None };
            return self.aggregates.iter_mut().try_for_each(|aggregate| aggregate.add(&row, rows as f64));
        }
        let may_estimate =
            self.aggregates.iter().any(|it| matches!(it.function, Function::ApproximateQuantile(_)))
                && !self.aggregates.iter().any(|it| matches!(it.function, Function::CountDistinct { .. }));
        match (&store.values, time_column.filter(|_| may_estimate)) {
            (Some(values), sampled) if sampled.is_none() || values.rows() <= MAX_ROWS_WITHOUT_SAMPLING => {
                values.visible_rows(now).try_for_each(|(row, file_time)| {
                    self.add(&Row { file_time, value: &|column| values.get(row, column) }, 1.0)
                })
            }
            (_, Some(time_column)) => self.read_samples(&store, time_column, now),
            (_, None) => bail!(
                "The emulator lacks the values for this query. It keeps those of a table up to {} values or {} \
                 of text, at most an equal share of {} values, and none from OTLP or with --discard.",
                show::count(MAX_VALUES as u64),
                show::bytes(MAX_TEXT_BYTES as f64),
                show::count(MAX_TOTAL_VALUES as u64),
            ),
        }
    }

    /// Counts the matching rows from the value ranges; `None` if that would not be exact.
    fn count_from_ranges(
        &self,
        store: &RowStore,
        time_column: Option<usize>,
        now: i64,
    ) -> Result<Option<u64>> {
        let (filter, time_column) = match (self.filters, time_column) {
            ([], _) => return Ok(Some(store.visible_rows(now))),
            ([filter], Some(time_column)) if filter.is_bound() => (filter, time_column),
            _ => return Ok(None),
        };
        let holds = |value| filter.holds(&Row { file_time: now, value: &|_| Some(value) });
        let mut rows = 0;
        for range in store.visible_ranges(time_column, now) {
            match (holds(range.min)?, holds(range.max)?) {
                (true, true) => rows += range.rows,
                (false, false) => {}
                _ => return Ok(None),
            }
        }
        Ok(Some(rows))
    }

    fn read_samples(&mut self, store: &RowStore, time_column: usize, now: i64) -> Result<()> {
        for commit in store.visible_commits(now) {
            let (sample, file_time) = (&commit.sketches[time_column].0, commit.time);
            let weight = sample.seen as f64 / sample.values.len() as f64;
            for value in &sample.values {
                self.add(&Row { file_time, value: &|_| Some(*value) }, weight)?;
            }
            if commit.rows > sample.seen {
                self.add(&Row { file_time, value: &|_| None }, (commit.rows - sample.seen) as f64)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, row: &Row, weight: f64) -> Result<()> {
        for filter in self.filters {
            if !filter.holds(row)? {
                return Ok(());
            }
        }
        self.aggregates.iter_mut().try_for_each(|aggregate| aggregate.add(row, weight))
    }
}
