//! The one retry policy: doubling waits with jitter, and never sooner than the server asks.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::{Failure, FailureKind};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const MAX_WAIT: Duration = Duration::from_secs(3);
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);
/// A host that refuses connections at the first call is mistyped more often than it is restarting.
const UNREACHABLE_TRIES: u32 = 4;
/// What the official SDK allows for opening a stream: four tries of 15 s each, 2 s apart.
const ZEROBUS_TIMEOUT: Duration = Duration::from_secs(66);

/// The waits between tries of one thing. Start a new one after a success.
#[derive(Clone, Debug, Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub fn wait_after(&mut self, failure: &Failure) -> Duration {
        let ceiling = FIRST_WAIT.saturating_mul(2u32.saturating_pow(self.failures)).min(MAX_WAIT);
        self.failures = self.failures.saturating_add(1);
        // Jitter keeps streams that failed together from returning together.
        let wait = ceiling.mul_f64(rand::random_range(0.5..1.0));
        wait.max(Self::asked_for(failure))
    }

    pub fn asked_for(failure: &Failure) -> Duration {
        failure.retry_after.unwrap_or_default().min(MAX_RETRY_AFTER)
    }
}

/// Repeats a call to `host` through transient failures, and gives up with the last one within `max_wait`.
///
/// Once Zerobus itself has answered, the address is right and only time can help, so the wait is the SDK's.
pub async fn retry<T, Call>(
    host: &str,
    max_wait: Duration,
    mut call: impl FnMut() -> Call,
) -> Result<T, Failure>
where
    Call: Future<Output = Result<T, Failure>>,
{
    let started = Instant::now();
    let (mut deadline, mut has_answered) = (started + max_wait, false);
    let mut backoff = Backoff::default();
    let mut last = Failure::unreachable(host, &format!("no answer within {} s", max_wait.as_secs()));
    last.kind = FailureKind::Unavailable;
    while let Ok(outcome) = timeout_at(deadline, call()).await {
        last = match outcome {
            Err(failure) if failure.is_transient() => failure,
            settled => return settled,
        };
        if last.is_from_zerobus {
            tracing::warn!("trying again after: {}", last.cause);
            (deadline, has_answered) = (started + max_wait.max(ZEROBUS_TIMEOUT), true);
        }
        let wait = backoff.wait_after(&last);
        let is_unreachable =
            !has_answered && last.kind == FailureKind::Unreachable && backoff.failures >= UNREACHABLE_TRIES;
        if is_unreachable || Instant::now() + wait >= deadline {
            break;
        }
        sleep(wait).await;
    }
    last.fix.get_or_insert_with(|| match has_answered {
        true => format!(
            "Zerobus answered, so the trouble is in the service. It was tried for {} s; try again later.",
            started.elapsed().as_secs()
        ),
        false => format!(
            "Check that {host} is the right host and port, and takes the scheme given (https:// or http://). \
             If so, try again later."
        ),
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
        assert!(waits[10..].iter().all(|wait| (MAX_WAIT / 2..=MAX_WAIT).contains(wait)));
    }

    #[tokio::test(start_paused = true)]
    async fn an_answer_from_zerobus_earns_the_sdks_wait_and_no_advice_on_the_address() {
        for (is_from_zerobus, seconds, advice) in
            [(false, 10..=13, "host and port"), (true, 63..=66, "service")]
        {
            let failure = Failure { is_from_zerobus, ..Failure::new(FailureKind::Unavailable, "busy") };
            let started = Instant::now();
            let call = || std::future::ready(Err::<(), _>(failure.clone()));
            let fix = retry("h", Duration::from_secs(13), call).await.unwrap_err().fix.unwrap();
            assert!(seconds.contains(&started.elapsed().as_secs()), "{:?}", started.elapsed());
            assert!(fix.contains(advice) && fix.contains("port") != is_from_zerobus, "{fix}");
        }
    }

    #[test]
    fn the_server_may_ask_for_a_longer_wait_within_reason() {
        let wait = |seconds| {
            let retry_after = Some(Duration::from_secs(seconds));
            Backoff::default()
                .wait_after(&Failure { retry_after, ..Failure::new(FailureKind::Throttled, "") })
        };
        assert_eq!(wait(7), Duration::from_secs(7));
        assert_eq!(wait(u64::MAX), MAX_RETRY_AFTER);
    }
}
