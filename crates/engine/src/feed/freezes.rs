//! Notices time in which this process did not run, so that the service is not blamed for it.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use zerobus_feeder_base::units::show;

use crate::metrics::{Bottleneck, Recorder};

/// A timer on an idle machine is never this late.
const MIN_LOST: Duration = Duration::from_millis(20);
/// From this length on, lost time is a freeze: the user is told, and the acks that waited for it are not timed.
pub(super) const FREEZE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Freezes {
    /// When the feed was last seen running, on the run's clock and on the wall clock.
    seen: Option<(Duration, SystemTime)>,
    /// When it meant to wake; `None` while it works.
    wake_at: Option<Duration>,
    latest: Option<Range<Duration>>,
}

impl Freezes {
    pub fn sleep_until(&mut self, wake_at: Duration) {
        self.wake_at = Some(wake_at);
    }

    /// Call it on each waking, and between pieces of work. Records and returns the time lost since the last call.
    pub fn check(&mut self, recorder: &mut Recorder) -> Duration {
        let (now, wall) = (recorder.now(), SystemTime::now());
        let Some((seen, seen_wall)) = self.seen.replace((now, wall)) else { return Duration::ZERO };
        // The run's clock stands still while a laptop sleeps.
        let slept = wall.duration_since(seen_wall).unwrap_or_default().saturating_sub(now - seen);
        if slept >= 5 * FREEZE {
            let (slept, at) = (show::duration(slept), show::clock(now.as_secs_f64()));
            recorder.deviated(&format!("this machine slept for {slept}"));
            recorder.note(format!("this machine slept for {slept} at {at}, or its clock was set; the figures leave that time out"));
        }
        let (expected, threshold) =
            self.wake_at.take().map_or((seen, FREEZE), |wake_at| (wake_at.max(seen), MIN_LOST));
        let lost = now.saturating_sub(expected);
        if lost < threshold {
            return Duration::ZERO;
        }
        recorder.delayed(Bottleneck::Machine, expected, now);
        if lost >= FREEZE {
            self.latest = Some(seen..now);
            recorder.note(format!(
                "this machine did not run the feeder for {} at {}; the acks of that time count in scheduled latency only",
                show::duration(lost),
                show::clock(expected.as_secs_f64())
            ));
        }
        lost
    }

    /// Whether this ack may have been waiting in its socket during the latest freeze.
    pub fn has_delayed(&self, sent_at: Duration, acked_at: Duration) -> bool {
        self.latest.as_ref().is_some_and(|freeze| {
            sent_at < freeze.end && (freeze.start..freeze.end + FREEZE).contains(&acked_at)
        })
    }
}
