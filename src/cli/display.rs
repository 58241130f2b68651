//! What the user sees while a run lasts: the dashboard or progress lines. The log gets the figures either way.

use std::io::{self, IsTerminal};
use std::time::Duration;

use tokio::time::Instant;

use super::{say, warn};
use crate::dashboard::{Dashboard, KeyAction, SampleRows};
use crate::feed::{Command, Control};
use crate::metrics::{Metrics, Phase, RunInfo};
use crate::report::progress_line;
use crate::units::show;

const LINE_EVERY: Duration = Duration::from_secs(2);
/// Lines come this long after a whole second of the run, so that they include it.
const SECOND_CLOSED: Duration = Duration::from_millis(20);
const LOG_EVERY: Duration = Duration::from_secs(10);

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
    /// Without `sample_rows`, or without a terminal, there is no dashboard.
    pub fn new(
        info: &RunInfo,
        metrics: &Metrics,
        control: &Control,
        sample_rows: Option<SampleRows>,
    ) -> Self {
        let can_draw =
            io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self {
            info: info.clone(),
            metrics: metrics.clone(),
            control: control.clone(),
            sample_rows: sample_rows.filter(|_| can_draw),
            dashboard: None,
            next_line: Instant::now(),
            next_log: Instant::now(),
            notes_told: 0,
            errors_told: 0,
        }
    }

    pub fn open_dashboard(&mut self) {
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

    /// Call it as the first row leaves.
    pub fn begin(&mut self) {
        self.open_dashboard();
        let start = Instant::now() + SECOND_CLOSED;
        (self.next_line, self.next_log) = (start + LINE_EVERY, start + LOG_EVERY);
    }

    /// Gives the terminal back.
    pub fn close_dashboard(&mut self) {
        self.dashboard = None;
    }

    /// Waits until the next line is due, and writes it. It may be cancelled.
    pub async fn keep_up(&mut self) {
        tokio::time::sleep_until(if self.dashboard.is_some() { self.next_log } else { self.next_line }).await;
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
    pub fn acknowledge_stop(&self) {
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
