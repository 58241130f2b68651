//! The one retry policy: doubling waits with jitter, and never sooner than the server asks.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::{Failure, FailureKind};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// A host that refuses connections at the first call is mistyped more often than it is restarting.
const UNREACHABLE_TRIES: u32 = 4;

/// The waits between tries of one thing. Start a new one after a success.
#[derive(Clone, Debug, Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub fn wait_after(&mut self, failure: &Failure) -> Duration {
        let ceiling = FIRST_WAIT.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST_WAIT);
        self.failures = self.failures.saturating_add(1);
        // Jitter keeps streams that failed together from returning together.
        let wait = ceiling.mul_f64(rand::random_range(0.5..1.0));
        wait.max(Self::asked_for(failure))
    }

    pub fn asked_for(failure: &Failure) -> Duration {
        failure.retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER)
    }
}

/// Repeats a call to `host` through transient failures, and gives up with the last one within `patience`.
pub async fn retry<T, Call>(
    host: &str,
    patience: Duration,
    mut call: impl FnMut() -> Call,
) -> Result<T, Failure>
where
    Call: Future<Output = Result<T, Failure>>,
{
    let deadline = Instant::now() + patience;
    let mut backoff = Backoff::default();
    let mut last = Failure::unreachable(host, &format!("no answer within {} s", patience.as_secs()));
    last.kind = FailureKind::Unavailable;
    while let Ok(outcome) = timeout_at(deadline, call()).await {
        last = match outcome {
            Err(failure) if failure.is_transient() => failure,
            settled => return settled,
        };
        let wait = backoff.wait_after(&last);
        let hopeless = last.kind == FailureKind::Unreachable && backoff.failures >= UNREACHABLE_TRIES;
        if hopeless || Instant::now() + wait >= deadline {
            break;
        }
        sleep(wait).await;
    }
    last.fix.get_or_insert_with(|| {
        format!("Check that {host} is the right host and port, and takes the scheme given (https:// or http://). If so, try again later.")
    });
    Err(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_to_a_ceiling() {
        let (mut backoff, failure) = (Backoff::default(), Failure::new(FailureKind::Unavailable, "cut"));
        let waits: Vec<_> = (0..100).map(|_| backoff.wait_after(&failure)).collect();
        assert!(waits[0] <= FIRST_WAIT);
        assert!(waits[10..].iter().all(|wait| (LONGEST_WAIT / 2..=LONGEST_WAIT).contains(wait)));
    }

    #[test]
    fn the_server_may_ask_for_a_longer_wait_within_reason() {
        let wait = |seconds| {
            let retry_after = Some(Duration::from_secs(seconds));
            Backoff::default()
                .wait_after(&Failure { retry_after, ..Failure::new(FailureKind::Throttled, "") })
        };
        assert_eq!(wait(7), Duration::from_secs(7));
        assert_eq!(wait(u64::MAX), LONGEST_RETRY_AFTER);
    }
}
