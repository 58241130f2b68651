//! Counts the rows that the table has gained from this run.

use chrono::{DateTime, Utc};
use tokio::time::{Instant, sleep};

use super::columns::RowKey;
use super::{ARRIVAL_TIMEOUT, POLL_INTERVAL, SLOW_COMMIT};
use crate::databricks::{Since, Sql};
use crate::metrics::Ledger;
use crate::net::{Failure, FailureKind};
use crate::report::Verification;
use crate::run::Target;
use crate::schema::TableName;
use crate::units::show;

pub struct RowCounter {
    sql: Sql,
    tables: Vec<TableName>,
    /// `None` counts all rows.
    since: Option<Since>,
    /// Of the only table.
    key: Option<RowKey>,
    exactly_once: bool,
    rows_before: u64,
    /// May be too high, which errs on the side of not passing.
    distinct_before: u64,
}

impl RowCounter {
    pub fn new(
        sql: Sql,
        tables: Vec<TableName>,
        since: Option<Since>,
        key: Option<RowKey>,
        exactly_once: bool,
    ) -> Self {
        Self { sql, tables, since, key, exactly_once, rows_before: 0, distinct_before: 0 }
    }

    /// Counts the rows that are there before the run.
    pub async fn with_baseline(mut self, target: &Target) -> Result<Self, Failure> {
        let mut rows = self.count().await;
        // The table's column may be of another type than the schema says.
        if rows.as_ref().is_err_and(|failure| failure.kind == FailureKind::Refused)
            && self.since.take().is_some()
        {
            rows = self.count().await;
        }
        self.rows_before = rows?;
        // No earlier rows are on their way to a new table.
        let is_new = target.is_local() || self.tables.iter().all(|table| target.changes.has_created(table));
        if self.since.is_none() && !is_new {
            target.say_once(format!(
                "No time column tells this run's rows from earlier ones, so the count must first stand still for {}",
                show::duration(SLOW_COMMIT)
            ));
            self.rows_before = self.settled_count().await?;
        }
        self.distinct_before = self.rows_before;
        if let Some(key @ RowKey { is_unique: true, .. }) = &self.key
            && self.rows_before > 0
            && let Ok((_, distinct)) = self.count_distinct(key).await
        {
            self.distinct_before = distinct;
        }
        Ok(self)
    }

    /// Counts only the rows dated after a scenario's history, if a time column tells them apart, and says whether.
    pub fn leave_out_history(&mut self, until: Option<DateTime<Utc>>) -> bool {
        let (Some(since), Some(until)) = (&mut self.since, until) else { return false };
        *since = Since::run_start(since.column.clone(), until);
        true
    }

    /// Waits for earlier rows that are not yet committed, because they would count as this run's.
    async fn settled_count(&self) -> Result<u64, Failure> {
        let (began, mut rows) = (Instant::now(), self.rows_before);
        while began.elapsed() < ARRIVAL_TIMEOUT {
            sleep(SLOW_COMMIT).await;
            if std::mem::replace(&mut rows, self.count().await?) == rows {
                return Ok(rows);
            }
        }
        Err(Failure::new(FailureKind::Refused, "the table's row count keeps changing before the run")
            .with_fix("Use a table without other writers."))
    }

    /// Counts again and again, until more counting would tell nothing new or the deadline has passed.
    pub async fn wait_for(&self, ledger: Ledger, deadline: Instant) -> Verification {
        let (mut latest, mut changed) = (None::<Verification>, Instant::now());
        loop {
            let is_overdue = Instant::now() >= deadline;
            match self.verify(ledger, latest.as_ref()).await {
                Ok(now) => {
                    if latest.as_ref() != Some(&now) {
                        changed = Instant::now();
                    }
                    let has_settled = !now.is_short() && changed.elapsed() >= SLOW_COMMIT;
                    if now.passed || now.has_surplus() || has_settled || is_overdue || ledger.acked == 0 {
                        return now;
                    }
                    latest = Some(now);
                }
                Err(failure) if failure.is_transient() && !is_overdue => {}
                Err(failure) => return self.verification(ledger, Err(failure.cause)),
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Counts once. Distinct rows cost a scan, so they are counted only when enough have come, and not twice.
    async fn verify(&self, ledger: Ledger, latest: Option<&Verification>) -> Result<Verification, Failure> {
        let growth = |now: u64, before: u64| (now as i64).saturating_sub_unsigned(before);
        let counted = self.verification(ledger, Ok(growth(self.count().await?, self.rows_before)));
        if let Some(latest) = latest.filter(|latest| latest.found == counted.found) {
            return Ok(latest.clone());
        }
        // Among other runs' rows a value can repeat, as it does with the same seed or sequence.
        let has_only_this_run = self.since.is_some() && self.rows_before == 0;
        let unique =
            self.key.iter().find(|it| it.is_unique && has_only_this_run).map(|it| it.columns.concat());
        let is_needed = !counted.is_short() && (unique.is_some() || !counted.passed);
        let Some(key) = self.key.as_ref().filter(|_| is_needed) else { return Ok(counted) };
        match self.count_distinct(key).await {
            Ok((rows, distinct)) => Ok(self
                .verification(ledger, Ok(growth(rows, self.rows_before)))
                .with_distinct(Ok(growth(distinct, self.distinct_before)), unique)),
            Err(failure) if failure.is_transient() => Err(failure),
            Err(failure) => Ok(counted.with_distinct(Err(failure.cause), None)),
        }
    }

    fn verification(&self, ledger: Ledger, growth: Result<i64, String>) -> Verification {
        let verification = Verification::new(ledger, growth);
        if self.exactly_once { verification.without_copies() } else { verification }
    }

    async fn count(&self) -> Result<u64, Failure> {
        let mut rows = 0u64;
        for table in &self.tables {
            rows = rows.saturating_add(self.sql.count_rows_since(table, self.since.as_ref()).await?);
        }
        Ok(rows)
    }

    async fn count_distinct(&self, key: &RowKey) -> Result<(u64, u64), Failure> {
        self.sql.count_distinct_since(&self.tables[0], self.since.as_ref(), &key.columns).await
    }
}
