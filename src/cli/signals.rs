//! The signals that ask the program to stop.

use std::io;

use super::Exit;

/// From the moment that this exists, a signal no longer ends the process by itself.
pub struct Signals {
    listeners: Listeners,
    /// The status that the first signal stands for.
    pub received: Option<Exit>,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self { listeners: Listeners::new()?, received: None })
    }

    pub async fn next(&mut self) -> Exit {
        let Listeners { interrupt, terminate, hang_up } = &mut self.listeners;
        let exit = tokio::select! {
            _ = interrupt.recv() => Exit::Interrupted,
            _ = terminate.recv() => Exit::Terminated,
            _ = hang_up.recv() => Exit::Terminated,
        };
        *self.received.get_or_insert(exit)
    }

    /// The result of `work`, or `None` if a signal comes first.
    pub async fn race<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            _ = self.next() => None,
            result = work => Some(result),
        }
    }

    /// The status of a command that was cut short. Without a signal, a key in the dashboard did it.
    pub fn exit(&self) -> Exit {
        self.received.unwrap_or(Exit::Interrupted)
    }
}

#[cfg(unix)]
struct Listeners {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
    hang_up: tokio::signal::unix::Signal,
}

#[cfg(unix)]
impl Listeners {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hang_up: signal(SignalKind::hangup())?,
        })
    }
}

#[cfg(windows)]
struct Listeners {
    interrupt: tokio::signal::windows::CtrlC,
    terminate: tokio::signal::windows::CtrlBreak,
    hang_up: tokio::signal::windows::CtrlClose,
}

#[cfg(windows)]
impl Listeners {
    fn new() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        Ok(Self { interrupt: ctrl_c()?, terminate: ctrl_break()?, hang_up: ctrl_close()? })
    }
}
