//! Exit statuses, and how an error becomes one.

use std::io;
use std::process::ExitCode;

use crate::problems::Problems;
use crate::report::Verdict;
use crate::run::StopSignal;
use crate::text::printable;

/// Ordered by precedence: when several apply, the greatest is the status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Done, and every row sent was acknowledged.
    Success,
    /// A check failed, or a bounded run missed over 1% of its rows.
    CheckFailed,
    /// Could not run, or rows failed or stayed unconfirmed.
    Failed,
    /// Bad or missing settings or input, found before any row was sent.
    Invalid,
    /// Ctrl+C cut a bounded run short, or came before the feed began.
    Interrupted,
    /// As `Interrupted`, for SIGTERM, SIGHUP and SIGQUIT.
    Terminated,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Failed => 1,
            Exit::Invalid => 2,
            Exit::CheckFailed => 3,
            Exit::Interrupted => 130,
            Exit::Terminated => 143,
        })
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed => Self::Success,
            Verdict::CheckFailed => Self::CheckFailed,
            Verdict::Failed => Self::Failed,
        }
    }
}

impl From<StopSignal> for Exit {
    fn from(signal: StopSignal) -> Self {
        match signal {
            StopSignal::Interrupt => Self::Interrupted,
            StopSignal::Terminate => Self::Terminated,
        }
    }
}

impl Exit {
    /// Tells the user about the error that ended a command.
    pub fn after(error: &anyhow::Error) -> Self {
        if let Some(&signal) = error.downcast_ref::<StopSignal>() {
            return signal.into();
        }
        // Whoever read stdout has seen enough, as `head` does.
        if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            return Self::Success;
        }
        let message = format!("{error:#}").lines().map(printable).collect::<Vec<_>>().join("\n");
        tracing::error!("{message}");
        super::say(format_args!("error: {message}"));
        if error.is::<Problems>() { Self::Invalid } else { Self::Failed }
    }
}
