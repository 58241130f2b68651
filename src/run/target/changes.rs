//! Waits for a new secret or grant, which the token endpoint may take some seconds to learn of.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::net::{Backoff, Failure, FailureKind};
use crate::schema::TableName;

const PROPAGATION_TIMEOUT: Duration = Duration::from_secs(60);

/// When this run made a secret, and when it granted privileges, and the tables that it created.
#[derive(Default)]
pub struct Changes {
    secret: Cell<Option<Instant>>,
    grants: Cell<Option<Instant>>,
    tables: RefCell<Vec<TableName>>,
}

impl Changes {
    pub fn note_secret(&self) {
        self.secret.set(Some(Instant::now()));
    }

    pub fn note_grants(&self) {
        self.grants.set(Some(Instant::now()));
    }

    pub fn note_created(&self, tables: Vec<TableName>) {
        self.tables.borrow_mut().extend(tables);
    }

    pub fn has_created(&self, table: &TableName) -> bool {
        self.tables.borrow().contains(table)
    }

    pub fn are_recent(&self) -> bool {
        is_recent(&self.secret) || is_recent(&self.grants)
    }

    /// Repeats a request for a token while its refusal may only mean that a change is not yet in effect.
    pub async fn wait_for<Call>(
        &self,
        sign_in: impl Fn() -> Call,
        say: impl Fn(String),
    ) -> Result<(), Failure>
    where
        Call: Future<Output = Result<(), Failure>>,
    {
        let (mut backoff, mut announced) = (Backoff::default(), None);
        loop {
            let Err(failure) = sign_in().await else { return Ok(()) };
            let pending = match failure.kind {
                _ if failure.is_invalid_client() && is_recent(&self.secret) => "secret",
                FailureKind::Denied if is_recent(&self.grants) => "grants",
                _ => return Err(failure),
            };
            if announced.replace(pending) != Some(pending) {
                say(format!("Waiting up to a minute for the new {pending} to take effect"));
            }
            sleep(backoff.wait_after(&failure)).await;
        }
    }
}

fn is_recent(change: &Cell<Option<Instant>>) -> bool {
    change.get().is_some_and(|made| made.elapsed() < PROPAGATION_TIMEOUT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_the_refusal_that_a_change_explains_is_waited_out_and_not_for_ever() {
        let changes = Changes::default();
        changes.note_grants();
        for (kind, cause, seconds) in [
            (FailureKind::Refused, "invalid_client", 0..=0),
            (FailureKind::Denied, "not authorized", 60..=63),
        ] {
            let started = Instant::now();
            let outcome = changes.wait_for(|| std::future::ready(Err(Failure::new(kind, cause))), drop).await;
            assert_eq!(outcome.unwrap_err().cause, cause);
            assert!(seconds.contains(&started.elapsed().as_secs()), "{:?}", started.elapsed());
        }
    }
}
