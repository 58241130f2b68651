//! A feed from opening its streams to the end of its drain.
//!
//! The futures are boxed so that they are compiled here, for speed. A plain one is compiled in the crate that polls it.

use std::time::Duration;

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;
use zerobus_feeder_base::net::{Failure, retry};

use super::dispatch::Dispatch;
use super::drain::{close, drain};
use super::pacer::Pacer;
use super::sizing::Sizing;
use super::{Command, Feed};
use crate::metrics::{Metrics, Outcome};
use crate::transport::{Connector, Destination};

const STREAMS_OPENED_AT_ONCE: usize = 64;

/// The open streams of a feed.
pub struct Streams(Dispatch);

impl Feed {
    /// Opens the streams, on the runtime that polls the result. The run's memory budget is shared by so many `feeds`.
    pub fn connect(
        &self,
        destination: &Destination,
        feeds: usize,
        timeout: Duration,
    ) -> BoxFuture<'static, Result<Streams, Failure>> {
        let (protocol, destination, sizing) =
            (self.protocol.clone(), destination.clone(), self.sizing.one_of(feeds));
        Box::pin(async move {
            open(protocol.connector(&destination, sizing.in_flight)?, destination.host(), sizing, timeout)
                .await
        })
    }

    /// As [`Self::connect`], to a model server.
    #[cfg(feature = "simulation")]
    pub async fn connect_with(
        &self,
        connector: Box<dyn Connector>,
        feeds: usize,
        timeout: Duration,
    ) -> Result<Streams, Failure> {
        open(connector, "", self.sizing.one_of(feeds), timeout).await
    }

    /// Sends rows as they come due from `origin` on, and drains. The figures and any failure are in the feed's metrics.
    pub fn send(
        self,
        streams: Streams,
        origin: Instant,
        commands: UnboundedReceiver<Command>,
    ) -> BoxFuture<'static, Outcome> {
        Box::pin(self.send_and_drain(streams, origin, commands))
    }

    async fn send_and_drain(
        self,
        Streams(mut dispatch): Streams,
        origin: Instant,
        commands: UnboundedReceiver<Command>,
    ) -> Outcome {
        let (metrics, load) = (self.metrics.clone(), self.load.clone());
        metrics.start(origin);
        dispatch.origin = origin;
        let mut pacer = Pacer::new(self, dispatch, commands);
        let sending = pacer.send().await;
        let Pacer { mut dispatch, mut commands, .. } = pacer;
        metrics.recorder().end_sending();

        let fail = |failure: &Failure| metrics.recorder().fail(&failure.cause, failure.fix.as_deref());
        sending.as_ref().err().into_iter().for_each(fail);
        // A run that has given up on an answer does not wait for it once more.
        let has_given_up = sending.as_ref().is_err_and(Failure::is_transient);
        let was_cut_short =
            !has_given_up && drain(&mut dispatch, &mut commands, load.drain_timeout, &metrics).await;
        let outcome = match dispatch.refusal.take().inspect(fail).map_or(sending, Err) {
            Ok(_) if was_cut_short => Outcome::Interrupted,
            Ok(outcome) => outcome,
            Err(_) => Outcome::Failed,
        };
        metrics.recorder().finish();

        if load.is_followed && outcome == Outcome::Completed {
            let uncounted = Metrics::default();
            uncounted.start(origin);
            drain(&mut dispatch, &mut commands, None, &uncounted).await;
        }
        if !dispatch.is_idle() {
            metrics.recorder().left_rows_behind();
        }
        close(dispatch).await;
        outcome
    }
}

async fn open(
    first: Box<dyn Connector>,
    host: &str,
    sizing: Sizing,
    timeout: Duration,
) -> Result<Streams, Failure> {
    let open_one = |connector: Box<dyn Connector>| async move {
        let stream = retry(host, timeout, || connector.open()).await?;
        Ok::<_, Failure>((connector, stream))
    };
    let opening: Vec<_> = (0..sizing.streams).map(|_| open_one(first.another())).collect();
    let streams = stream::iter(opening).buffer_unordered(STREAMS_OPENED_AT_ONCE).try_collect().await?;
    Ok(Streams(Dispatch::new(first, streams, sizing)))
}
