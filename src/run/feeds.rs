//! The feeds of a run together: one runtime, one clock, one memory budget and one set of commands.

use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::StreamExt;
use futures::future::try_join_all;
use futures::stream::FuturesOrdered;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::threads::{Threads, joined};
use crate::feed::{Command, Control, Feed, Streams, cores};
use crate::metrics::{IncidentSpan, Metrics, Outcome, Phase};
use crate::net::{Failure, FailureKind};
use crate::source::Scenario;
use crate::transport::Destination;

/// The open streams of a run's feeds, and the threads that serve them.
pub struct Feeds {
    threads: Threads,
    streams: Vec<Streams>,
}

impl Feeds {
    /// Opens the streams of every feed. Each stream gets `timeout` to do so.
    pub async fn connect(feeds: &[(&Feed, &Destination)], timeout: Duration) -> Result<Self, Failure> {
        let wanted = feeds.iter().map(|(feed, _)| feed.threads()).sum::<f64>().ceil() as usize;
        let threads = Threads::start(wanted.clamp(1, cores()))
            .map_err(|error| Failure::new(FailureKind::Local, format!("cannot start a thread: {error}")))?;
        let connect = |(feed, destination): &(&Feed, &Destination)| {
            let (streams, destination) =
                (feed.connect(destination, feeds.len(), timeout), Destination::clone(destination));
            threads.run(async {
                let streams = streams.await?;
                tokio::spawn(destination.keep_fresh());
                Ok::<_, Failure>(streams)
            })
        };
        Ok(Self { streams: try_join_all(feeds.iter().map(connect)).await?, threads })
    }

    /// Sends and drains the feeds that were connected, in the same order. The figures are in each feed's metrics.
    ///
    /// It returns how each ended, or `None` if told to stop before `start_at`; and the CPU time of them all.
    pub async fn send(
        self,
        feeds: Vec<Feed>,
        start_at: Option<DateTime<Utc>>,
        scenario: Option<Scenario>,
        commands: UnboundedReceiver<Command>,
    ) -> (Option<Vec<Outcome>>, Duration) {
        let outcomes = self
            .threads
            .run(send_all(feeds.into_iter().zip(self.streams).collect(), start_at, scenario, commands))
            .await;
        (outcomes, self.threads.stop().await)
    }
}

async fn send_all(
    feeds: Vec<(Feed, Streams)>,
    start_at: Option<DateTime<Utc>>,
    scenario: Option<Scenario>,
    mut commands: UnboundedReceiver<Command>,
) -> Option<Vec<Outcome>> {
    let origin = wait_for_start(start_at, &feeds, &mut commands).await?;
    scenario.iter().for_each(|scenario| scenario.go_live(origin, Utc::now().timestamp_micros()));
    let metrics = Vec::from_iter(feeds.iter().map(|(feed, _)| feed.metrics().clone()));
    scenario.iter().for_each(|scenario| record_incidents(scenario, &metrics));
    let (controls, mut sending) = (feeds.iter().map(|_| Control::new()), FuturesOrdered::new());
    let (controls, receivers): (Vec<_>, Vec<_>) = controls.unzip();
    for (index, ((feed, streams), commands)) in feeds.into_iter().zip(receivers).enumerate() {
        let mut others = controls.clone();
        others.remove(index);
        sending.push_back(joined(AbortOnDropHandle::new(tokio::spawn(async move {
            let outcome = feed.send(streams, origin, commands).await;
            // The rest of a run is no use without one of its feeds.
            others.iter().filter(|_| outcome == Outcome::Failed).for_each(|other| other.send(Command::Stop));
            outcome
        }))));
    }
    let mut outcomes = std::pin::pin!(sending.collect());
    loop {
        tokio::select! {
            outcomes = &mut outcomes => return Some(outcomes),
            Some(command) = commands.recv() => {
                scenario.iter().for_each(|scenario| apply(&command, scenario, &metrics));
                controls.iter().for_each(|control| control.send(command.clone()));
            }
        }
    }
}

/// A scenario's tables depend on each other, so a change is made once for all of them.
fn apply(command: &Command, scenario: &Scenario, metrics: &[Metrics]) {
    match command {
        Command::TogglePause => scenario.toggle_pause(),
        Command::ScaleRate(factor) => scenario.scale_rate(*factor),
        Command::ToggleIncident(name) => {
            scenario.toggle_incident(name);
            record_incidents(scenario, metrics);
        }
        Command::Stop | Command::StopSending | Command::Hold(..) => {}
    }
}

/// Tells every feed's metrics when the incidents last, whatever paces the feed and even if it has ended.
fn record_incidents(scenario: &Scenario, metrics: &[Metrics]) {
    let timing = scenario.latest_timing();
    let seconds = |time: i64| time.saturating_sub(timing.live_start()) as f64 / 1e6;
    let spans = Vec::from_iter(timing.history().incidents.iter().map(|it| IncidentSpan {
        name: it.name.clone(),
        from: seconds(it.start),
        until: seconds(it.end),
    }));
    metrics.iter().for_each(|metrics| metrics.recorder().set_incidents(spans.clone()));
}

/// The instant from which rows are due; `None` if told to stop before it.
async fn wait_for_start(
    start_at: Option<DateTime<Utc>>,
    feeds: &[(Feed, Streams)],
    commands: &mut UnboundedReceiver<Command>,
) -> Option<Instant> {
    let Some(start_at) = start_at else { return Some(Instant::now()) };
    let recorders = || feeds.iter().map(|(feed, _)| feed.metrics().recorder());
    let Ok(wait) = (start_at - Utc::now()).to_std() else {
        let late = (Utc::now() - start_at).as_seconds_f64();
        let note = format!("the streams were open {late:.1} s after --start-at, so this run started late");
        recorders().for_each(|mut recorder| recorder.note(note.clone()));
        return Some(Instant::now());
    };
    recorders().for_each(|mut recorder| recorder.set_phase(Phase::Waiting));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::{Simulation, paced, seconds};
    use crate::transport::simulated::{Model, Server};

    /// Starts a feed on an ordered stream at 100 rows a second and one on calls at 300, each for 10 s.
    async fn two_feeds(calls: Model, stop_at: f64) -> (Vec<Outcome>, Vec<(Metrics, Server)>) {
        let (mut feeds, mut seen) = (Vec::new(), Vec::new());
        for (model, rate) in [(Model::default(), 100.0), (Model { calls: true, ..calls }, 300.0)] {
            let (feed, streams, server) = Simulation::of(model, paced(rate, 10.0)).connect(2).await;
            seen.push((feed.metrics().clone(), server));
            feeds.push((feed, streams));
        }
        let (control, commands) = Control::new();
        tokio::spawn(async move {
            tokio::time::sleep(seconds(stop_at)).await;
            control.send(Command::Stop);
        });
        (send_all(feeds, None, None, commands).await.unwrap(), seen)
    }

    #[tokio::test(start_paused = true)]
    async fn two_feeds_on_different_transports_run_side_by_side_with_figures_of_their_own() {
        let started = Instant::now();
        let (outcomes, seen) = two_feeds(Model { ack_delay: 0.4, ..Model::default() }, 60.0).await;
        assert_eq!((outcomes, started.elapsed().as_secs()), (vec![Outcome::Completed; 2], 10));
        for ((metrics, server), (rate, latency)) in seen.iter().zip([(100.0, 15.0), (300.0, 40.0)]) {
            let measured = metrics.snapshot().measured;
            assert_eq!((measured.actual_rate(), server.truth().rows as f64), (Some(rate), rate * 10.0));
            assert_eq!((measured.ack.quantile(0.5).unwrap() / 10.0).round(), latency);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_command_or_a_failure_stops_every_feed() {
        let (outcomes, seen) = two_feeds(Model::default(), 4.0).await;
        assert_eq!(outcomes, [Outcome::Interrupted; 2]);
        assert_eq!(
            seen.iter().map(|(_, server)| (server.truth().rows + 50) / 100).collect::<Vec<_>>(),
            [4, 12]
        );

        let refusing = Model { outage: 2.0..9.0, outage_kind: FailureKind::Refused, ..Model::default() };
        let (outcomes, seen) = two_feeds(refusing, 60.0).await;
        assert_eq!(outcomes, [Outcome::Interrupted, Outcome::Failed]);
        assert!(seen[0].1.truth().rows < 250);
    }
}
