//! What the user sees while a run lasts: the dashboard or progress lines. The log gets the figures either way.

use std::io::{self, IsTerminal};
use std::time::Duration;

use tokio::time::Instant;

use super::{say, warn};
use crate::dashboard::{Dashboard, KeyAction, SampleRows};
use crate::encode::JsonEncoder;
use crate::feed::{Command, Control, Feed};
use crate::metrics::{Metrics, Phase, RunInfo};
use crate::report::progress_line;
use crate::run::{Observer, RunEvent};
use crate::units::show;

const LINE_EVERY: Duration = Duration::from_secs(2);
/// Lines come this long after a whole second of the run, so that they include it.
const SECOND_CLOSED: Duration = Duration::from_millis(20);
const LOG_EVERY: Duration = Duration::from_secs(10);
const SAMPLE_ROWS: usize = 60;

pub struct Display {
    info: RunInfo,
    metrics: Metrics,
    control: Control,
    /// Present until the dashboard is opened, if it may be.
    sample_rows: Option<SampleRows>,
    dashboard: Option<Dashboard>,
    next_line: Instant,
    next_log: Instant,
    notes_told: usize,
    errors_told: usize,
}

impl Display {
    pub fn new(feed: &Feed, info: &RunInfo, control: &Control, with_dashboard: bool) -> Self {
        let can_draw =
            io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self {
            info: info.clone(),
            metrics: feed.metrics().clone(),
            control: control.clone(),
            sample_rows: (with_dashboard && can_draw).then(|| sample_rows(feed)),
            dashboard: None,
            next_line: Instant::now(),
            next_log: Instant::now(),
            notes_told: 0,
            errors_told: 0,
        }
    }

    fn open_dashboard(&mut self) {
        let Some(sample_rows) = self.sample_rows.take() else { return };
        let control = self.control.clone();
        let on_action = move |action| {
            control.send(match action {
                KeyAction::Stop => Command::Stop,
                KeyAction::TogglePause => Command::TogglePause,
                KeyAction::ScaleRate(factor) => Command::ScaleRate(factor),
            })
        };
        let opened = Dashboard::open(self.info.clone(), self.metrics.clone(), on_action, sample_rows);
        self.dashboard =
            opened.map_err(|error| warn(format_args!("cannot show the dashboard: {error}"))).ok();
    }

    fn write_line(&mut self) {
        let (now, snapshot) = (Instant::now(), self.metrics.snapshot());
        let line = progress_line(&self.info, &snapshot);
        if now >= self.next_log {
            self.next_log = now + LOG_EVERY;
            tracing::info!("{line}");
        }
        self.next_line = now + LINE_EVERY;
        if self.dashboard.is_none() {
            let live = &snapshot.live;
            live.notes.iter().skip(self.notes_told).for_each(|note| say(format_args!("note: {note}")));
            live.errors
                .iter()
                .skip(self.errors_told)
                .for_each(|error| say(format_args!("warning: {}", error.cause)));
            (self.notes_told, self.errors_told) = (live.notes.len(), live.errors.len());
            say(line);
        }
    }

    /// Says what a signal has set off. The dashboard has a screen for that.
    fn acknowledge_stop(&self) {
        let snapshot = self.metrics.snapshot();
        let outstanding = snapshot.rows.in_flight();
        if self.dashboard.is_none()
            && outstanding > 0
            && !matches!(snapshot.live.phase, Phase::Draining { .. })
        {
            let rows = show::counted(outstanding, "row");
            say(format_args!("Stopping: draining {rows} in flight. Press Ctrl+C again to stop waiting."));
        }
    }
}

impl Observer for Display {
    fn notify(&mut self, event: RunEvent) {
        match event {
            RunEvent::SlowToConnect => self.open_dashboard(),
            RunEvent::Started => {
                self.open_dashboard();
                let start = Instant::now() + SECOND_CLOSED;
                (self.next_line, self.next_log) = (start + LINE_EVERY, start + LOG_EVERY);
            }
            RunEvent::Tick => self.write_line(),
            RunEvent::Stopping => self.acknowledge_stop(),
            RunEvent::Ended => self.dashboard = None,
        }
    }

    fn next_tick(&self) -> Instant {
        if self.dashboard.is_some() { self.next_log } else { self.next_line }
    }
}

fn sample_rows(feed: &Feed) -> SampleRows {
    let (sampler, metrics) = (feed.sampler(), feed.metrics().clone());
    let encoder = JsonEncoder::for_fields(feed.fields());
    Box::new(move || {
        let sent = metrics.recorder().sent_rows();
        let records = sampler(sent, SAMPLE_ROWS).map(|batch| encoder.encode(&batch));
        records.iter().flat_map(|records| records.texts(0..records.len())).map(str::to_owned).collect()
    })
}
