//! The operating system's signals that ask the program to stop.

use std::io;
use std::sync::LazyLock;

use futures::stream::{BoxStream, StreamExt, poll_fn, select_all};
use tokio_util::sync::CancellationToken;

use super::{Signals, StopSignal};

static ANY_RECEIVED: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

impl Signals {
    /// Resolves once any signal has come since the first [`Self::listen`], also one that was dealt with.
    pub async fn any_received() {
        ANY_RECEIVED.cancelled().await;
    }

    /// Starts to listen. From then on, a signal no longer ends the process by itself.
    pub fn listen() -> io::Result<Self> {
        let (signals, mut any) = (select_all(listeners()?), select_all(listeners()?));
        tokio::spawn(async move {
            any.next().await;
            ANY_RECEIVED.cancel();
        });
        Ok(Self::new(signals.boxed()))
    }
}

/// A listener as a stream of what its signal means. Windows has a type of listener for each signal.
macro_rules! stream {
    ($listener:expr, $meaning:ident) => {{
        let mut listener = $listener?;
        poll_fn(move |context| listener.poll_recv(context)).map(|()| StopSignal::$meaning).boxed()
    }};
}

#[cfg(unix)]
fn listeners() -> io::Result<Vec<BoxStream<'static, StopSignal>>> {
    use tokio::signal::unix::{SignalKind, signal};
    static IGNORES_HANG_UP: LazyLock<bool> = LazyLock::new(ignores_hang_up);
    let mut streams = vec![
        stream!(signal(SignalKind::interrupt()), Interrupt),
        stream!(signal(SignalKind::terminate()), Terminate),
        stream!(signal(SignalKind::quit()), Terminate),
    ];
    // A listener would undo the protection of `nohup`.
    if !*IGNORES_HANG_UP {
        streams.push(stream!(signal(SignalKind::hangup()), Terminate));
    }
    Ok(streams)
}

#[cfg(windows)]
fn listeners() -> io::Result<Vec<BoxStream<'static, StopSignal>>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
    Ok(vec![stream!(ctrl_c(), Interrupt), stream!(ctrl_break(), Terminate), stream!(ctrl_close(), Terminate)])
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
