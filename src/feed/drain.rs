//! The end of a run: a bounded wait for the last acks.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until, timeout};

use super::Command;
use super::dispatch::{Dispatch, count_error};
use crate::databricks::{Failure, FailureKind};
use crate::metrics::{Metrics, Phase};
use crate::units::show;

/// Every row is settled by then, so a server that is slow to say goodbye is not waited for.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(200);

/// Returns whether it was told to stop before the rows were settled or the time was up.
pub(super) async fn drain(
    dispatch: &mut Dispatch,
    commands: &mut UnboundedReceiver<Command>,
    patience: Duration,
    metrics: &Metrics,
) -> bool {
    let deadline = Instant::now() + patience;
    metrics.recorder().live.phase = Phase::Draining { deadline: metrics.now() + patience };
    while dispatch.oldest().is_some() {
        tokio::select! {
            biased;
            Some(command) = commands.recv() => if command == Command::Stop {
                return true;
            },
            Some(event) = dispatch.events.recv() => {
                let recorder = &mut metrics.recorder();
                dispatch.take(event, recorder);
                (recorder.live.in_flight_bytes, _) = dispatch.window.usage();
            }
            () = sleep_until(deadline) => {
                let cause = format!("no answer within the drain timeout of {}", show::duration(patience));
                let fix = "The unconfirmed rows may or may not be in the table. Raise --drain-timeout to wait longer.";
                count_error(&Failure::new(FailureKind::Unavailable, cause).with_fix(fix), 1, &mut metrics.recorder());
                break;
            }
        }
    }
    false
}

pub(super) async fn close(dispatch: Dispatch) {
    if dispatch.oldest().is_none() {
        timeout(CLOSE_TIMEOUT, dispatch.close()).await.ok();
    }
}
