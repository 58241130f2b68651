//! The signals that ask the program to stop.

use std::io;
use std::sync::LazyLock;

use tokio_util::sync::CancellationToken;

use super::Exit;

static ANY_RECEIVED: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

/// Resolves once any signal has come since the first [`Signals::listen`], also one that was dealt with.
pub async fn any_received() {
    ANY_RECEIVED.cancelled().await;
}

/// From the moment that this exists, a signal no longer ends the process by itself.
pub struct Signals {
    listeners: Listeners,
    /// The status that the first signal stands for.
    pub received: Option<Exit>,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let (listeners, mut observer) = (Listeners::new()?, Listeners::new()?);
        tokio::spawn(async move {
            observer.next().await;
            ANY_RECEIVED.cancel();
        });
        Ok(Self { listeners, received: None })
    }

    pub async fn next(&mut self) -> Exit {
        let exit = self.listeners.next().await;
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
    quit: tokio::signal::unix::Signal,
    /// `None` under `nohup`, whose protection a listener would undo.
    hang_up: Option<tokio::signal::unix::Signal>,
}

#[cfg(unix)]
impl Listeners {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        static IGNORES_HANG_UP: LazyLock<bool> = LazyLock::new(ignores_hang_up);
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            quit: signal(SignalKind::quit())?,
            hang_up: (!*IGNORES_HANG_UP).then(|| signal(SignalKind::hangup())).transpose()?,
        })
    }

    async fn next(&mut self) -> Exit {
        tokio::select! {
            _ = self.interrupt.recv() => Exit::Interrupted,
            _ = self.terminate.recv() => Exit::Terminated,
            _ = self.quit.recv() => Exit::Terminated,
            Some(()) = async { self.hang_up.as_mut()?.recv().await } => Exit::Terminated,
        }
    }
}

/// Whether the process was started with SIGHUP ignored. Asking `sigaction` would take `unsafe`.
#[cfg(unix)]
fn ignores_hang_up() -> bool {
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        // SIGHUP is signal 1, the lowest bit.
        mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).is_some_and(|mask| mask & 1 == 1)
    } else {
        // A child inherits that a signal is ignored, and then survives sending it to itself.
        let child = std::process::Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).output();
        child.is_ok_and(|child| child.status.success())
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

    async fn next(&mut self) -> Exit {
        tokio::select! {
            _ = self.interrupt.recv() => Exit::Interrupted,
            _ = self.terminate.recv() => Exit::Terminated,
            _ = self.hang_up.recv() => Exit::Terminated,
        }
    }
}
