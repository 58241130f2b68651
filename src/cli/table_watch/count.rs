//! The row count behind `--verify`.

use tokio::time::{Instant, sleep};

use super::{ARRIVAL_PATIENCE, ARRIVAL_POLL};
use crate::cli::{provision, say};
use crate::config::Plan;
use crate::databricks::{Failure, Sql};
use crate::schema::TableName;
use crate::units::show;

/// The rows that the tables held before the run.
pub struct Count {
    sql: Sql,
    tables: Vec<TableName>,
    before: i64,
}

impl Count {
    pub async fn before(sql: Sql, plan: &Plan) -> Result<Self, Failure> {
        say("Counting the table's rows, for --verify");
        let tables = provision::targets(plan).into_iter().map(|target| target.name).collect();
        let empty = Self { sql, tables, before: 0 };
        Ok(Self { before: empty.growth_now().await?, ..empty })
    }

    pub async fn growth(&self, acked: u64) -> Result<i64, Failure> {
        say(format_args!("Waiting up to 2 minutes for {} to reach the table", show::counted(acked, "row")));
        let deadline = Instant::now() + ARRIVAL_PATIENCE;
        loop {
            let growth = self.growth_now().await;
            let is_settled = growth
                .as_ref()
                .map_or_else(|failure| !failure.is_transient(), |rows| i128::from(*rows) >= acked.into());
            if is_settled || Instant::now() >= deadline {
                return growth;
            }
            sleep(ARRIVAL_POLL).await;
        }
    }

    async fn growth_now(&self) -> Result<i64, Failure> {
        let mut growth = -self.before;
        for table in &self.tables {
            growth = growth.saturating_add_unsigned(self.sql.count_rows(table).await?);
        }
        Ok(growth)
    }
}
