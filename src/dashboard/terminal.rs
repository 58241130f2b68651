//! Takes the terminal over, and gives it back on every way out.

use std::io::{self, Write};
use std::panic;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use parking_lot::ReentrantMutex;
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;

use crate::files::stdio;

/// Process-wide, like the terminal itself and the panic hook that has to find it.
static ACTIVE: AtomicBool = AtomicBool::new(false);
/// Keeps the terminal from being given back in mid-frame. Reentrant, since drawing may be what panics.
static DRAWING: ReentrantMutex<()> = ReentrantMutex::new(());

pub(super) struct Terminal(ratatui::Terminal<CrosstermBackend<BufferedStdout>>);

impl Terminal {
    pub fn enter() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = panic::take_hook();
            // First, or the message would vanish with the alternate screen.
            panic::set_hook(Box::new(move |panic| {
                restore();
                report(panic);
            }));
        });
        let terminal = Self(ratatui::Terminal::new(CrosstermBackend::new(BufferedStdout::default()))?);
        ACTIVE.store(true, Ordering::SeqCst);
        enable_raw_mode()?;
        let mut output = BufferedStdout::default();
        execute!(output, EnterAlternateScreen)?;
        Ok(terminal)
    }

    /// Draws a frame, unless the terminal has yet to take the last one.
    /// Fails once a panic on any thread has given the terminal back.
    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let _drawing = DRAWING.lock();
        if !ACTIVE.load(Ordering::SeqCst) {
            return Err(io::Error::other("the terminal was given back after a panic"));
        }
        if stdio::is_stdout_idle() { self.0.draw(render).map(drop) } else { Ok(()) }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Stdout, written a frame at a time and without waiting for a terminal that is stuck.
#[derive(Default)]
struct BufferedStdout(Vec<u8>);

impl Write for BufferedStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        stdio::print(std::mem::take(&mut self.0));
        Ok(())
    }
}

fn restore() {
    let _drawing = DRAWING.lock();
    if ACTIVE.swap(false, Ordering::SeqCst) {
        // A terminal that has gone away needs no restoring.
        let _ = disable_raw_mode();
        let mut output = BufferedStdout::default();
        let _ = execute!(output, LeaveAlternateScreen, cursor::Show);
    }
}
