//! The live view of a run. It draws snapshots on a thread of its own, and passes key actions to a callback.

mod backfill;
mod bars;
mod cards;
mod charts;
mod checks;
mod digits;
mod distribution;
mod errors;
mod incidents;
mod keys;
mod latency;
mod plot;
mod popups;
mod sample;
mod screen;
mod sparkline;
mod strip;
mod tables;
mod terminal;
mod theme;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event};
pub use keys::KeyAction;
use keys::{Navigation, View};
use terminal::Terminal;

use crate::metrics::{Metrics, RunInfo, RunState, Snapshot};

const FRAME_INTERVAL: Duration = Duration::from_millis(250);
/// The figures of more tables than this are taken less often than each frame, which bounds their cost.
const TABLES_PER_FRAME: usize = 25;
/// How often the sample rows change: slowly enough to read them.
const SAMPLE_INTERVAL: Duration = Duration::from_secs(2);
/// How long the key thread waits for a key before it checks whether the dashboard has closed.
const KEY_POLL_TIMEOUT: Duration = Duration::from_millis(100);

/// Gives a few rows like those being sent, as JSON objects.
pub type SampleRows = Box<dyn Fn() -> Vec<String> + Send>;

pub struct ShownTable {
    pub info: RunInfo,
    pub metrics: Metrics,
    pub sample_rows: SampleRows,
}

/// The open dashboard. Dropping it restores the terminal.
pub struct Dashboard {
    /// `None` only wakes the renderer, to see that the dashboard has closed.
    events: Sender<Option<Event>>,
    renderer: Option<JoinHandle<()>>,
    closed: Arc<AtomicBool>,
}

/// What one frame is drawn from.
#[derive(Clone, Copy)]
struct FrameData<'a> {
    run: &'a RunState,
    /// These two are of the table that is open, or else of the total.
    info: &'a RunInfo,
    snapshot: &'a Snapshot,
    /// Of the selected table.
    sample: &'a [String],
    colored: bool,
}

impl<'a> FrameData<'a> {
    fn new(run: &'a RunState, navigation: &Navigation, sample: &'a [String], colored: bool) -> Self {
        let open = run.tables.get(navigation.selected).filter(|_| navigation.is_open);
        let (info, snapshot) = open.map_or((&run.info, &run.total), |(info, snapshot)| (info, snapshot));
        Self { run, info, snapshot, sample, colored }
    }
}

impl Dashboard {
    /// Shows at least one table.
    pub fn open(tables: Vec<ShownTable>, on_action: impl Fn(KeyAction) + Send + 'static) -> io::Result<Self> {
        let (events, received) = mpsc::channel();
        let mut dashboard = Self { events: events.clone(), renderer: None, closed: Arc::default() };
        let (mut terminal, closed) = (Terminal::enter()?, dashboard.closed.clone());
        // Never joined: reading from a terminal that has hung up may not return.
        thread::Builder::new().name("keys".into()).spawn(move || forward_keys(&events, &closed))?;

        let closed = dashboard.closed.clone();
        let render = move || {
            let colored = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
            let mut navigation = Navigation::default();
            let mut run = RunState::new(tables.iter().map(|table| table.info.clone()).collect());
            let update_interval = FRAME_INTERVAL * (tables.len().saturating_sub(1) / TABLES_PER_FRAME) as u32;
            let (mut sample, mut sampled, mut next_update) =
                (Vec::new(), None::<(usize, Instant)>, Instant::now());
            while !closed.load(Ordering::SeqCst) {
                if Instant::now() >= next_update {
                    run.update(tables.iter().map(|table| table.metrics.snapshot()));
                    next_update = Instant::now() + update_interval;
                }
                let selected = navigation.selected;
                let is_fresh =
                    sampled.is_some_and(|(of, at)| of == selected && at.elapsed() <= SAMPLE_INTERVAL);
                if navigation.view == View::Rows && !is_fresh {
                    (sample, sampled) = ((tables[selected].sample_rows)(), Some((selected, Instant::now())));
                }
                let data = FrameData::new(&run, &navigation, &sample, colored);
                if let Err(error) = terminal.draw(|frame| screen::render(frame, data, &mut navigation)) {
                    drop(terminal);
                    return tracing::warn!("the dashboard has closed, and the feed goes on: {error}");
                }
                let arrived = received.recv_timeout(FRAME_INTERVAL).into_iter().chain(received.try_iter());
                let keys = arrived.filter_map(|event| event?.as_key_press_event());
                keys.filter_map(|key| navigation.press(key, &run)).for_each(&on_action);
            }
        };
        dashboard.renderer = Some(thread::Builder::new().name("dashboard".into()).spawn(render)?);
        Ok(dashboard)
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        self.events.send(None).ok();
        self.renderer.take().map(JoinHandle::join);
    }
}

fn forward_keys(events: &Sender<Option<Event>>, closed: &AtomicBool) -> io::Result<()> {
    while !closed.load(Ordering::SeqCst) {
        if event::poll(KEY_POLL_TIMEOUT)? && events.send(Some(event::read()?)).is_err() {
            break;
        }
    }
    Ok(())
}
