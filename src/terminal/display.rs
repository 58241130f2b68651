//! What the user sees while a run lasts: the dashboard or progress lines. The log gets the figures either way.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::time::Duration;

use tokio::time::Instant;

use crate::dashboard::{Dashboard, KeyAction, SampleRows, ShownTable};
use crate::encode::{JsonEncoder, Times, natural};
use crate::feed::{Command, Control, Feed};
use crate::files::stdio::{self, say};
use crate::log::warn;
use crate::metrics::{Metrics, Phase, RunInfo, RunState, named_errors, named_notes};
use crate::report::{ProgressFormat, progress_json, progress_line};
use crate::run::{Observer, RunEvent};
use crate::text::printable;
use crate::units::show;

const LINE_EVERY: Duration = Duration::from_secs(2);
/// Lines come this long after a whole second of the run, so that they include it.
const SECOND_CLOSED: Duration = Duration::from_millis(20);
const LOG_EVERY: Duration = Duration::from_secs(10);
const SAMPLE_ROWS: usize = 60;

pub struct Display {
    run: RunState,
    /// Those of each table.
    metrics: Vec<Metrics>,
    control: Control,
    /// Present until the dashboard is opened, if it may be.
    shown: Option<Vec<ShownTable>>,
    dashboard: Option<Dashboard>,
    format: ProgressFormat,
    next_line: Instant,
    next_log: Instant,
    /// The notes and the causes of errors that have been said, each with its table.
    told: HashSet<(String, String)>,
}

impl Display {
    pub fn new(
        feeds: &[(&Feed, &RunInfo)],
        control: &Control,
        with_dashboard: bool,
        format: ProgressFormat,
    ) -> Self {
        let can_draw =
            io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let shown = |&(feed, info): &(&Feed, &RunInfo)| ShownTable {
            info: info.clone(),
            metrics: feed.metrics().clone(),
            sample_rows: sample_rows(feed),
        };
        Self {
            run: RunState::new(feeds.iter().map(|&(_, info)| info.clone()).collect()),
            metrics: feeds.iter().map(|(feed, _)| feed.metrics().clone()).collect(),
            control: control.clone(),
            shown: (with_dashboard && can_draw).then(|| feeds.iter().map(shown).collect()),
            dashboard: None,
            format,
            next_line: Instant::now(),
            next_log: Instant::now(),
            told: HashSet::new(),
        }
    }

    fn open_dashboard(&mut self) {
        let Some(tables) = self.shown.take() else { return };
        let control = self.control.clone();
        let on_action = move |action| {
            control.send(match action {
                KeyAction::Stop => Command::Stop,
                KeyAction::TogglePause => Command::TogglePause,
                KeyAction::ScaleRate(factor) => Command::ScaleRate(factor),
                KeyAction::ToggleIncident(name) => Command::ToggleIncident(name),
            })
        };
        let opened = Dashboard::open(tables, on_action);
        self.dashboard =
            opened.map_err(|error| warn(format_args!("cannot show the dashboard: {error}"))).ok();
    }

    fn refresh(&mut self) {
        self.run.update(self.metrics.iter().map(Metrics::snapshot));
    }

    fn write_line(&mut self) {
        let now = Instant::now();
        self.refresh();
        let line = progress_line(&self.run.info, &self.run.total);
        if now >= self.next_log {
            self.next_log = now + LOG_EVERY;
            tracing::info!("{line}");
        }
        self.next_line = now + LINE_EVERY;
        if self.dashboard.is_none() {
            self.tell_news();
            match self.format {
                ProgressFormat::Text => say(line),
                ProgressFormat::Json => stdio::print(progress_json(&self.run) + "\n"),
            }
        }
    }

    /// Says each table's new notes and errors. What several have in common is said once.
    fn tell_news(&mut self) {
        let (mut notes, mut errors) = (Vec::new(), Vec::new());
        for (info, snapshot) in &self.run.tables {
            let (name, live) = (info.name(), &snapshot.live);
            let mut is_new = |text: &String| self.told.insert((name.to_owned(), text.clone()));
            notes.extend(live.notes.iter().filter(|note| is_new(note)).map(|note| (name, note.clone())));
            errors.extend(live.errors.iter().filter(|error| is_new(&error.cause)).map(|error| (name, error)));
        }
        named_notes(notes, self.run.tables.len()).iter().for_each(|note| say(format_args!("note: {note}")));
        let errors = match self.run.has_several_tables() {
            true => named_errors(errors),
            false => errors.into_iter().map(|(_, error)| error.clone()).collect(),
        };
        errors.iter().for_each(|error| say(format_args!("warning: {}", error.cause)));
        if let Some(stop) = &self.run.total.live.stopped_by
            && self.told.insert((String::new(), stop.to_string()))
        {
            say(format_args!("note: {stop}: {}", printable(&stop.reason)));
        }
    }

    /// Says what a signal has set off. The dashboard has a screen for that.
    fn acknowledge_stop(&mut self) {
        self.refresh();
        let snapshot = &self.run.total;
        let outstanding =
            snapshot.rows.in_flight() + snapshot.live.backfill.map_or(0, |it| it.rows.in_flight());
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
            // A program gets the final counts, however short the run was.
            RunEvent::Ended if self.format == ProgressFormat::Json => self.write_line(),
            RunEvent::Ended => self.dashboard = None,
        }
    }

    fn next_tick(&self) -> Instant {
        if self.dashboard.is_some() { self.next_log } else { self.next_line }
    }
}

fn sample_rows(feed: &Feed) -> SampleRows {
    let (sampler, metrics) = (feed.sampler(), feed.metrics().clone());
    Box::new(move || {
        let sent = metrics.recorder().sent_rows();
        let batch = sampler(sent, SAMPLE_ROWS).and_then(|batch| natural(&batch, Times::AsText).ok());
        let records = batch.map(|batch| JsonEncoder::for_fields(batch.schema_ref().fields()).encode(&batch));
        records.iter().flat_map(|records| records.texts(0..records.len())).map(str::to_owned).collect()
    })
}
