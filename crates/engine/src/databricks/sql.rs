//! SQL statements on a warehouse.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use zerobus_feeder_base::net::{Failure, FailureKind};

use super::Workspace;
use super::workspace::{Repeat, segment};

const STATEMENTS: &str = "/api/2.0/sql/statements";
/// Long enough for a classic warehouse to start.
const MAX_STATEMENT: Duration = Duration::from_secs(600);
const POLL_EVERY: Duration = Duration::from_secs(1);
const BRIEF_SECONDS: u64 = 15;
/// What a reply may take beyond the warehouse's own wait.
const REPLY_MARGIN_SECONDS: u64 = 10;
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

/// The first row of a result, and empty if it has none. Every cell is text or null.
pub(super) type Row = Vec<Option<String>>;

/// One identity on one warehouse.
#[derive(Clone)]
pub struct Sql {
    workspace: Workspace,
    warehouse_id: String,
}

#[derive(Deserialize)]
struct Statement {
    #[serde(default)]
    statement_id: String,
    status: Status,
    #[serde(default)]
    result: Value,
}

#[derive(Deserialize)]
struct Status {
    state: String,
    #[serde(default)]
    error: Value,
}

impl Sql {
    pub fn new(workspace: Workspace, warehouse_id: &str) -> Self {
        Self { workspace, warehouse_id: warehouse_id.to_owned() }
    }

    /// Runs a statement that is safe to repeat, and waits for it even while the warehouse starts.
    pub(super) async fn run(&self, statement: &str) -> Result<Row, Failure> {
        tracing::info!("SQL on warehouse {}: {statement}", self.warehouse_id);
        let deadline = Instant::now() + MAX_STATEMENT;
        let mut reply = self.submit(statement, 5, "CONTINUE").await?;
        let path = format!("{STATEMENTS}/{}", segment(&reply.statement_id));
        let mut unfinished =
            Unfinished { workspace: &self.workspace, path: reply.is_live().then_some(&path) };
        while reply.is_live() && Instant::now() < deadline {
            sleep(POLL_EVERY).await;
            reply = self.workspace.get(&path, &[]).await?;
        }
        unfinished.path.take_if(|_| !reply.is_live());
        reply.into_row(MAX_STATEMENT.as_secs())
    }

    /// Runs a query that the warehouse itself gives up on after 15 seconds.
    pub(super) async fn run_briefly(&self, query: &str) -> Result<Row, Failure> {
        tracing::info!("SQL on warehouse {}: {query}", self.warehouse_id);
        self.submit(query, BRIEF_SECONDS, "CANCEL").await?.into_row(BRIEF_SECONDS)
    }

    async fn submit(
        &self,
        statement: &str,
        wait_seconds: u64,
        afterwards: &str,
    ) -> Result<Statement, Failure> {
        let request = json!({"statement": statement, "warehouse_id": self.warehouse_id,
                             "wait_timeout": format!("{wait_seconds}s"), "on_wait_timeout": afterwards});
        let workspace = self.workspace.with_timeout(Duration::from_secs(wait_seconds + REPLY_MARGIN_SECONDS));
        workspace.post(STATEMENTS, &request, Repeat::Harmless).await.map_err(|failure| match failure.kind {
            FailureKind::NotFound | FailureKind::Denied => failure
                .with_fix("Check --warehouse-id, and that this identity has CAN USE on that warehouse."),
            _ => failure,
        })
    }
}

/// Cancels a statement when dropped, since it would go on with nobody waiting for it.
struct Unfinished<'a> {
    workspace: &'a Workspace,
    path: Option<&'a str>,
}

impl Drop for Unfinished<'_> {
    /// After Ctrl+C the caller's runtime is about to end, so the call gets a thread and a runtime of its own.
    fn drop(&mut self) {
        let Some(path) = self.path else { return };
        let cancel = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            let workspace = self.workspace.reconnected().ok()?;
            let (path, body) = (format!("{path}/cancel"), json!({}));
            let post = workspace.post::<Value>(&path, &body, Repeat::Harmless);
            runtime.block_on(async { timeout(CANCEL_TIMEOUT, post).await.ok() });
            runtime.shutdown_background();
            Some(())
        };
        std::thread::scope(|scope| drop(scope.spawn(cancel)));
    }
}

impl Statement {
    fn is_live(&self) -> bool {
        matches!(self.status.state.as_str(), "PENDING" | "RUNNING")
    }

    /// The first row, or the failure of a statement, which also comes with HTTP 200.
    fn into_row(self, waited_seconds: u64) -> Result<Row, Failure> {
        match self.status.state.as_str() {
            "SUCCEEDED" | "CLOSED" => Ok(Row::deserialize(&self.result["data_array"][0]).unwrap_or_default()),
            "PENDING" | "RUNNING" | "CANCELED" => Err(Failure::new(
                FailureKind::Unavailable,
                format!("the warehouse did not answer within {waited_seconds} s; it may still be starting"),
            )),
            state => Err(Failure::refused(
                self.status.error["message"].as_str().unwrap_or(&format!("the statement ended as {state}")),
            )),
        }
    }
}
