//! The end of a run: the wait for the last acks.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{sleep, timeout};
use zerobus_feeder_base::net::{Failure, FailureKind};
use zerobus_feeder_base::units::show;

use super::Command;
use super::dispatch::{Dispatch, count_error};
use super::sizing::DEFAULT_DRAIN_TIMEOUT;
use crate::metrics::{Metrics, Phase};

/// Every row is settled by then, so a server that is slow to say goodbye is not waited for.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(200);
const CHECK_EVERY: Duration = Duration::from_millis(100);

/// Waits for the rows in flight. Returns whether it was told to stop before the rows were settled or the time was up.
pub(super) async fn drain(
    dispatch: &mut Dispatch,
    commands: &mut UnboundedReceiver<Command>,
    chosen_timeout: Option<Duration>,
    metrics: &Metrics,
) -> bool {
    let max_wait = chosen_timeout.unwrap_or(DEFAULT_DRAIN_TIMEOUT);
    let mut deadline = metrics.now() + max_wait;
    loop {
        let pause = {
            let recorder = &mut metrics.recorder();
            let (now, frozen) = (recorder.now(), dispatch.catch_up(recorder));
            let Some(stuck_since) = dispatch.stuck_since() else { return false };
            // Acks may be waiting in the sockets after a freeze, so it does not count.
            deadline += frozen;
            if chosen_timeout.is_none() {
                deadline = deadline.max(stuck_since + max_wait);
            }
            recorder.set_phase(Phase::Draining { deadline });
            if now >= deadline {
                count_error(&timed_out(max_wait), 1, recorder);
                return false;
            }
            CHECK_EVERY.min(deadline - now)
        };
        tokio::select! {
            biased;
            Some(command) = commands.recv() => if command == Command::Stop {
                return true;
            },
            () = dispatch.next_event() => {}
            () = sleep(pause) => {}
        }
    }
}

fn timed_out(max_wait: Duration) -> Failure {
    let cause = format!("no answer within the drain timeout of {}", show::duration(max_wait));
    Failure::new(FailureKind::Unavailable, cause).with_fix(
        "The unconfirmed rows may or may not be in the table. Raise --drain-timeout to wait longer.",
    )
}

pub(super) async fn close(dispatch: Dispatch) {
    if dispatch.is_idle() {
        timeout(CLOSE_TIMEOUT, dispatch.close()).await.ok();
    }
}
