//! One held rate of the capacity search, and whether the target sustained it.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::cli::session::Session;
use crate::feed::{Command, Control, GRACE, Stage};
use crate::metrics::{Bottleneck, Metrics, RunInfo, Tally};
use crate::report::{Gate, Report};
use crate::units::show;

/// A step is this many stages, so that its first part can be compared with its last.
const PARTS: usize = 3;
/// Latency is climbing when its median rises by both this share and these milliseconds.
const CLIMB: (f64, f64) = (0.2, 15.0);
/// A server at its limit takes at least this many times longer to acknowledge.
const STRAIN: f64 = 1.5;
const POLL: Duration = Duration::from_millis(100);

pub struct Step {
    pub rate: f64,
    pub report: Report,
    tally: Tally,
}

pub struct Stepper<'a> {
    pub control: Control,
    info: RunInfo,
    metrics: Metrics,
    gate: &'a Gate,
    /// The stages that finished steps have taken.
    stages: usize,
    rate: f64,
}

impl<'a> Stepper<'a> {
    pub fn new(session: &Session, gate: &'a Gate) -> Self {
        let Session { control, info, metrics, .. } = session;
        Self {
            control: control.clone(),
            info: info.clone(),
            metrics: metrics.clone(),
            gate,
            stages: 0,
            rate: 0.0,
        }
    }

    /// Waits for the step's last answer too, so that its backlog does not count against the next.
    pub async fn hold(&mut self, rate: f64, length: Duration) -> Step {
        self.rate = rate;
        let part = Stage { duration: length / PARTS as u32, from: rate, to: rate };
        self.control.send(Command::Begin(vec![part; PARTS]));
        sleep(length).await;
        let last_chance = Instant::now() + GRACE + POLL;
        loop {
            sleep(POLL).await;
            let parts = self.parts();
            let rows = sum(&parts).rows;
            let all_left = (rows.sent + rows.missed) as f64 >= (rate * length.as_secs_f64()).floor();
            if rows.in_flight() == 0 && (all_left || Instant::now() > last_chance) {
                self.stages += PARTS;
                return self.judge(&parts);
            }
        }
    }

    /// The step that was under way when the run ended as `run` tells.
    pub fn unfinished(&self, run: &Report) -> Option<Step> {
        let mut step = Some(self.judge(&self.parts())).filter(|step| step.tally.rows.sent > 0)?;
        step.report.outcome = run.outcome;
        step.report.shortfall = Some(run.objection().unwrap_or("the input ran out".into()));
        Some(step)
    }

    fn parts(&self) -> Vec<Tally> {
        self.metrics.snapshot().stages.into_iter().skip(self.stages).collect()
    }

    fn judge(&self, parts: &[Tally]) -> Step {
        let tally = sum(parts);
        let streams = self.metrics.recorder().live.streams;
        let mut report = Report::of_step(&RunInfo { streams, ..self.info.clone() }, &tally);
        self.gate.judge(&mut report);
        report.shortfall = falling_behind(&tally).or_else(|| climbing(parts)).or_else(|| report.objection());
        Step { rate: self.rate, report, tally }
    }
}

impl Step {
    /// The limit on our side that failed this step. A full window counts only if acks were as quick as in `best`.
    pub fn client_limit(&self, best: Option<&Self>) -> Option<Bottleneck> {
        let median = |step: &Self| step.tally.ack.quantile(0.5);
        let unstrained =
            median(self).zip(best.and_then(median)).is_some_and(|(here, best)| here < best * STRAIN);
        self.tally.longest_delay().filter(|cause| match cause {
            Bottleneck::InFlightLimit | Bottleneck::Concurrency => unstrained,
            cause => cause.is_client(),
        })
    }
}

fn sum(parts: &[Tally]) -> Tally {
    let mut whole = Tally::default();
    parts.iter().for_each(|part| whole.add(part));
    whole
}

fn falling_behind(tally: &Tally) -> Option<String> {
    let Some(actual) = tally.actual_rate() else { return Some("no row was sent".into()) };
    tally.bottleneck().map(|cause| format!("only {} were acknowledged ({cause})", show::rate(actual)))
}

/// A deep buffer takes more than the server can store, and only the growing wait gives that away.
fn climbing(parts: &[Tally]) -> Option<String> {
    let (first, last) = (parts.first()?.scheduled.quantile(0.5)?, parts.last()?.scheduled.quantile(0.5)?);
    (last - first > (first * CLIMB.0).max(CLIMB.1))
        .then(|| format!("latency climbed from {} to {}", show::latency(first), show::latency(last)))
}
