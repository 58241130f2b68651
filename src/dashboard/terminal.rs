//! Enters raw mode and the alternate screen, and restores the terminal on every exit, panics included.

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

/// Whether the terminal needs restoring. It is a static so that the panic hook can reach it.
static ACTIVE: AtomicBool = AtomicBool::new(false);
/// Keeps the terminal from being restored in mid-frame. Reentrant, since drawing itself may panic.
static DRAWING: ReentrantMutex<()> = ReentrantMutex::new(());

pub(super) struct Terminal(ratatui::Terminal<CrosstermBackend<BufferedStdout>>);

impl Terminal {
    pub fn enter() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = panic::take_hook();
            // Restores first, or the message would vanish with the alternate screen.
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

    /// Draws a frame, unless the last one is still being written.
    /// Fails once a panic on any thread has restored the terminal.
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
