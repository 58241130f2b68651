//! A feed whose streams are open, from its start to the end of the drain.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use super::dispatch::Dispatch;
use super::drain::{close, drain};
use super::jobs::cores;
use super::pacer::Pacer;
use super::threads::Threads;
use super::{Command, Feed, Load};
use crate::metrics::{ErrorCount, Metrics, Phase};
use crate::net::{Failure, FailureKind, retry};
use crate::transport::{self, Destination, Stream, Transport};

const STREAMS_OPENED_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Completed,
    /// A command ended the sending.
    Stopped,
    /// A command ended the drain.
    Abandoned,
    /// A command ended the wait for the start time.
    NotStarted,
    Failed,
}

/// The open streams of a feed, and the threads that serve them.
pub struct Streams {
    threads: Threads,
    dispatch: Dispatch,
}

impl Feed {
    /// Opens the streams. Each gets `max_wait` to do so.
    pub async fn connect(&self, destination: &Destination, max_wait: Duration) -> Result<Streams, Failure> {
        let threads = Threads::start(self.sizing.max_streams().min(cores()))
            .map_err(|error| Failure::new(FailureKind::Refused, format!("cannot start a thread: {error}")))?;
        let (destination, packer, sizing) = (destination.clone(), self.packer.clone(), self.sizing.clone());
        let dispatch = threads.run(async move {
            let transport = transport::connect(&destination, &packer, sizing.in_flight)?;
            let streams = open(&transport, destination.host(), sizing.streams, max_wait).await?;
            tokio::spawn(destination.keep_fresh());
            Ok::<_, Failure>(Dispatch::new(transport, streams, &sizing))
        });
        Ok(Streams { dispatch: dispatch.await?, threads })
    }

    /// Sends and drains. The figures, and the cause of a failure, are in the feed's metrics.
    pub async fn send(
        self,
        Streams { threads, dispatch }: Streams,
        commands: UnboundedReceiver<Command>,
    ) -> Ending {
        let (metrics, load) = (self.metrics.clone(), self.load.clone());
        let ending = threads.run(send_and_drain(Pacer::new(self, dispatch, commands), load)).await;
        let cpu = threads.stop().await;
        metrics.recorder().live.cpu = cpu;
        ending
    }

    /// As [`Self::connect`] and [`Self::send`], on the caller's runtime and its clock.
    #[cfg(test)]
    pub async fn simulate(
        self,
        transport: Arc<dyn Transport>,
        commands: UnboundedReceiver<Command>,
    ) -> Ending {
        let streams = open(&transport, "", self.sizing.streams, Duration::from_secs(1)).await.unwrap();
        let (dispatch, load) = (Dispatch::new(transport, streams, &self.sizing), self.load.clone());
        send_and_drain(Pacer::new(self, dispatch, commands), load).await
    }
}

async fn open(
    transport: &Arc<dyn Transport>,
    host: &str,
    count: usize,
    max_wait: Duration,
) -> Result<Vec<Box<dyn Stream>>, Failure> {
    let opening: Vec<_> = (0..count).map(|_| retry(host, max_wait, || transport.open())).collect();
    stream::iter(opening).buffer_unordered(STREAMS_OPENED_AT_ONCE).try_collect().await
}

async fn send_and_drain(mut pacer: Pacer, load: Load) -> Ending {
    let sending = match wait_for_start(load.start_at, &mut pacer.commands, &pacer.metrics).await {
        Some(origin) => {
            pacer.metrics.start(origin);
            pacer.dispatch.origin = origin;
            pacer.send().await
        }
        None => Ok(Ending::NotStarted),
    };
    let Pacer { mut dispatch, mut commands, metrics, .. } = pacer;
    let sent_until = metrics.now();
    metrics.recorder().live.failure = sending.clone().err().map(as_error);
    // A run that has given up on an answer does not wait for it once more.
    let hopeless = sending.as_ref().is_err_and(Failure::is_transient);
    let cut_short = !hopeless && drain(&mut dispatch, &mut commands, load.drain_timeout, &metrics).await;
    let outcome = dispatch.refusal.take().map_or(sending, Err);
    {
        let mut recorder = metrics.recorder();
        recorder.live.seconds.send = sent_until.as_secs_f64();
        recorder.live.seconds.drain = recorder.now().saturating_sub(sent_until).as_secs_f64();
        recorder.live.failure = outcome.clone().err().map(as_error);
        recorder.finish();
    }
    if load.is_followed && outcome == Ok(Ending::Completed) && !cut_short {
        let uncounted = Metrics::default();
        uncounted.start(dispatch.origin);
        drain(&mut dispatch, &mut commands, None, &uncounted).await;
    }
    metrics.recorder().live.has_left_rows_behind = !dispatch.is_idle();
    close(dispatch).await;
    match outcome {
        Ok(_) if cut_short => Ending::Abandoned,
        Ok(ending) => ending,
        Err(_) => Ending::Failed,
    }
}

fn as_error(Failure { cause, fix, .. }: Failure) -> ErrorCount {
    ErrorCount { cause, count: 1, fix }
}

/// The instant from which rows are due; `None` if told to stop before it.
async fn wait_for_start(
    start_at: Option<DateTime<Utc>>,
    commands: &mut UnboundedReceiver<Command>,
    metrics: &Metrics,
) -> Option<Instant> {
    let Some(start_at) = start_at else { return Some(Instant::now()) };
    let Ok(wait) = (start_at - Utc::now()).to_std() else {
        let late = (Utc::now() - start_at).as_seconds_f64();
        metrics
            .recorder()
            .note(format!("the streams were open {late:.1} s after --start-at, so this run started late"));
        return Some(Instant::now());
    };
    metrics.recorder().live.phase = Phase::Waiting;
    let origin = Instant::now() + wait;
    loop {
        tokio::select! {
            () = tokio::time::sleep_until(origin) => return Some(origin),
            Some(command) = commands.recv() => if command == Command::Stop {
                return None;
            },
        }
    }
}
