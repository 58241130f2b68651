//! Requests to stop, and when one decides the exit status.

mod listen;

use anyhow::Result;
use futures::stream::{BoxStream, StreamExt};

use crate::metrics::Outcome;

/// A request to stop. As an error, it came before the first row.
#[derive(Clone, Copy, Debug, Default, thiserror::Error)]
#[error("it was interrupted before its first row")]
pub enum StopSignal {
    /// Ctrl+C, or the dashboard's key.
    #[default]
    Interrupt,
    Terminate,
}

pub struct Signals {
    stream: BoxStream<'static, StopSignal>,
    /// The first one that came.
    pub(super) received: Option<StopSignal>,
}

impl Signals {
    pub fn new(stream: BoxStream<'static, StopSignal>) -> Self {
        Self { stream: stream.chain(futures::stream::pending()).boxed(), received: None }
    }

    /// Waits for another signal, and returns the first.
    pub async fn next(&mut self) -> StopSignal {
        let signal = self.stream.next().await.unwrap_or_default();
        *self.received.get_or_insert(signal)
    }

    /// The result of `work`, or a [`StopSignal`] as the error if that comes first.
    pub async fn race<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            signal = self.next() => Err(signal.into()),
            result = work => result,
        }
    }

    /// The signal that cut a run short, if any did. `outcome` is `None` if it was stopped before its live rows began.
    /// After that, being stopped is the normal end of an endless run.
    pub(super) fn cut_short(&self, outcome: Option<Outcome>, is_bounded: bool) -> Option<StopSignal> {
        match (outcome, is_bounded) {
            (None, _) | (Some(Outcome::Interrupted), true) => Some(self.received.unwrap_or_default()),
            (Some(Outcome::Failed), true) => self.received,
            _ => None,
        }
    }
}
