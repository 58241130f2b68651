//! One held rate of the capacity search, and whether the target sustained it.

use std::time::Duration;

use tokio::time::sleep;

use crate::feed::{Command, Control};
use crate::metrics::{Bottleneck, Live, Metrics, RunInfo, Tally};
use crate::report::{Report, Thresholds};
use crate::units::show;

/// A server at its limit takes at least this many times longer to acknowledge.
const SATURATED_LATENCY_FACTOR: f64 = 1.5;
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Step {
    /// The rows a second that were asked for. Under a volume, those are rows of the sampled size.
    pub rate: f64,
    pub report: Report,
    tally: Tally,
}

/// Holds one rate after another on a running feed, and judges each.
pub struct Stepper<'a> {
    control: Control,
    info: RunInfo,
    metrics: Metrics,
    thresholds: &'a Thresholds,
    /// The steps that are over.
    pub steps: Vec<Step>,
    /// The present step's rate, and the state of the run as it began.
    rate: f64,
    before: Live,
}

impl<'a> Stepper<'a> {
    pub fn new(control: &Control, info: &RunInfo, metrics: &Metrics, thresholds: &'a Thresholds) -> Self {
        let (control, info, metrics) = (control.clone(), info.clone(), metrics.clone());
        Self { control, info, metrics, thresholds, steps: Vec::new(), rate: 0.0, before: Live::default() }
    }

    /// A step's rate in words: rows, or bytes under a volume.
    pub fn show_rate(&self, rate: f64) -> String {
        match self.info.volume_rate {
            Some(_) => format!("{}/s", show::bytes(rate * self.info.row_bytes)),
            None => show::rate(rate),
        }
    }

    /// Holds a rate, and waits for its last answer, so that its backlog does not count against the next.
    pub async fn hold(&mut self, rate: f64, length: Duration) -> &Step {
        (self.rate, self.before) = (rate, self.metrics.recorder().live().clone());
        self.control.send(Command::Hold(rate, length));
        while self.metrics.recorder().live().steps_done == self.steps.len() {
            sleep(POLL_INTERVAL).await;
        }
        let step = self.judge();
        self.steps.push_mut(step)
    }

    /// The latest step that held this rate.
    pub fn last_at(&self, rate: Option<f64>) -> Option<&Step> {
        self.steps.iter().rfind(|step| Some(step.rate) == rate)
    }

    /// The step that was under way when the run ended, failed for the reason that `run` gives.
    pub fn unfinished(&self, run: &Report) -> Option<Step> {
        let mut step = Some(self.judge()).filter(|step| step.tally.rows.sent > 0)?;
        step.report.outcome = run.outcome;
        step.report.shortfall = Some(run.first_failure().unwrap_or("the input ran out".into()));
        Some(step)
    }

    fn judge(&self) -> Step {
        let (tally, after) = {
            let recorder = self.metrics.recorder();
            (recorder.stage(self.steps.len()).unwrap_or_default(), recorder.live().clone())
        };
        let mut report = Report::of_step(&self.info, &tally, &self.before, &after);
        self.thresholds.judge(&mut report);
        report.shortfall =
            falling_behind(&tally).or_else(|| climbing(&tally)).or_else(|| report.first_failure());
        Step { rate: self.rate, report, tally }
    }
}

impl Step {
    /// The limit on our side that failed this step. A full window counts only if acks were as quick as in `best`.
    pub fn client_limit(&self, best: Option<&Self>) -> Option<Bottleneck> {
        let median = |step: &Self| step.tally.ack.quantile(0.5);
        let has_headroom = median(self)
            .zip(best.and_then(median))
            .is_some_and(|(here, best)| here < best * SATURATED_LATENCY_FACTOR);
        self.tally.longest_delay().filter(|cause| match cause {
            Bottleneck::InFlightLimit | Bottleneck::StreamWindow | Bottleneck::Concurrency => has_headroom,
            cause => cause.is_client() || *cause == Bottleneck::Network,
        })
    }
}

fn falling_behind(tally: &Tally) -> Option<String> {
    let Some(actual) = tally.actual_rate() else { return Some("no row was sent".into()) };
    tally.bottleneck().map(|cause| format!("only {} were acknowledged ({cause})", show::rate(actual)))
}

/// Says if latency kept rising: the only sign of a server that buffers more than it can store.
fn climbing(tally: &Tally) -> Option<String> {
    let (first, last) = tally.rising_latency()?;
    let [first, last] = [first, last].map(|seconds| show::latency(seconds * 1000.0));
    Some(format!("latency climbed from {first} to {last}"))
}
