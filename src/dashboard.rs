//! The live view of a run. It draws snapshots on a thread of its own, and passes key actions to a callback.

mod bars;
mod cards;
mod charts;
mod digits;
mod distribution;
mod errors;
mod keys;
mod latency;
mod plot;
mod popups;
mod sample;
mod screen;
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

use crate::metrics::{Metrics, RunInfo, Snapshot};
use keys::{Navigation, View};
use terminal::Terminal;

const FRAME_INTERVAL: Duration = Duration::from_millis(250);
/// How often the sample rows change: slowly enough to read them.
const SAMPLE_INTERVAL: Duration = Duration::from_secs(2);
/// How long the key thread waits for a key before it checks whether the dashboard has closed.
const KEY_POLL_TIMEOUT: Duration = Duration::from_millis(100);

/// Gives a few rows like those being sent, as JSON objects.
pub type SampleRows = Box<dyn Fn() -> Vec<String> + Send>;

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
    info: &'a RunInfo,
    snapshot: &'a Snapshot,
    sample: &'a [String],
    colored: bool,
}

impl Dashboard {
    pub fn open(
        info: RunInfo,
        metrics: Metrics,
        on_action: impl Fn(KeyAction) + Send + 'static,
        sample_rows: SampleRows,
    ) -> io::Result<Self> {
        let (events, received) = mpsc::channel();
        let mut dashboard = Self { events: events.clone(), renderer: None, closed: Arc::default() };
        let (mut terminal, closed) = (Terminal::enter()?, dashboard.closed.clone());
        // Never joined: reading from a terminal that has hung up may not return.
        thread::Builder::new().name("keys".into()).spawn(move || forward_keys(&events, &closed))?;

        let closed = dashboard.closed.clone();
        let render = move || {
            let colored = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
            let mut navigation = Navigation::default();
            let (mut sample, mut sampled_at) = (Vec::new(), None::<Instant>);
            while !closed.load(Ordering::SeqCst) {
                let snapshot = metrics.snapshot();
                if navigation.view == View::Rows && sampled_at.is_none_or(|at| at.elapsed() > SAMPLE_INTERVAL)
                {
                    (sample, sampled_at) = (sample_rows(), Some(Instant::now()));
                }
                let data = FrameData { info: &info, snapshot: &snapshot, sample: &sample, colored };
                if let Err(error) = terminal.draw(|frame| screen::render(frame, data, &mut navigation)) {
                    drop(terminal);
                    return tracing::warn!("the dashboard has closed, and the feed goes on: {error}");
                }
                let arrived = received.recv_timeout(FRAME_INTERVAL).into_iter().chain(received.try_iter());
                let keys = arrived.filter_map(|event| event?.as_key_press_event());
                keys.filter_map(|key| navigation.press(key)).for_each(&on_action);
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
