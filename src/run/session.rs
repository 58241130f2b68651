//! One run of a plan, from signing in to its reports. Every command that sends rows is made of these.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures::future::{FutureExt, join_all, try_join_all};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, sleep_until};

use super::feeds::Feeds;
use super::observer::VolumeCheck;
use super::provision::offer_fix;
use super::table_watch::TableWatch;
use super::{Dataset, FeedPlan, Observer, Plan, RunEvent, Signals, StopSignal, TIMEOUT, Target};
use crate::feed::{Command, Control, Feed};
use crate::metrics::{Metrics, Outcome, RunInfo};
use crate::net::Failure;
use crate::report::Report;
use crate::schema::Schema;
use crate::transport::Destination;

/// A target that refuses does so sooner, and its message then never has a dashboard flash before it.
const SLOW_CONNECT: Duration = Duration::from_secs(2);
/// For opening the streams, however long the tokens took.
const MIN_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

type Observers = Vec<Box<dyn Observer>>;

pub struct Session<'a> {
    plan: &'a Plan,
    pub(super) target: &'a Target,
    /// In the order of the plan's.
    feeds: Vec<PreparedFeed>,
    pub(super) control: Control,
    commands: UnboundedReceiver<Command>,
    sign_in_time: Duration,
}

struct PreparedFeed {
    feed: Feed,
    info: RunInfo,
    dataset: Dataset<Schema>,
    destination: Destination,
}

/// A session whose streams are open.
pub struct Connected<'a> {
    pub session: Session<'a>,
    streams: Feeds,
    watches: Vec<TableWatch<'a>>,
    observers: Observers,
}

pub struct Finished<T> {
    pub result: T,
    /// If there is one, it decides the exit status.
    pub cut_short_by: Option<StopSignal>,
}

impl<'a> Session<'a> {
    /// Signs in and readies the rows of each feed. Nothing is sent. `info` is what the settings tell of the run.
    pub async fn prepare(plan: &'a Plan, target: &'a Target, info: &RunInfo) -> Result<Self> {
        let (mut feeds, mut sign_in_time) = (Vec::new(), Duration::ZERO);
        for planned in &plan.feeds {
            let (began, destination) = (Instant::now(), target.destination(&planned.dataset)?);
            let dataset = authenticate(target, planned, &destination).await?;
            sign_in_time += began.elapsed();
            let feed = planned.open(&dataset).await?;
            let info =
                feed.describe(RunInfo { schema_digest: dataset.digest(), ..target.describe(planned, info) });
            feeds.push(PreparedFeed { feed, info, dataset, destination });
        }
        let (control, commands) = Control::new();
        Ok(Self { plan, target, feeds, control, commands, sign_in_time })
    }

    /// The same session with each feed given another pace.
    pub fn repaced(self, pace: impl Fn(Feed) -> Result<Feed>) -> Result<Self> {
        let feeds = self.feeds.into_iter().map(|prepared| {
            let feed = pace(prepared.feed)?;
            Ok(PreparedFeed { info: feed.describe(prepared.info), feed, ..prepared })
        });
        Ok(Self { feeds: feeds.collect::<Result<_>>()?, ..self })
    }

    pub fn infos(&self) -> impl Iterator<Item = &RunInfo> {
        self.feeds.iter().map(|prepared| &prepared.info)
    }

    /// The first feed, which is the only one of a comparison or a search.
    pub fn first(&self) -> (&RunInfo, &Metrics) {
        (&self.feeds[0].info, self.feeds[0].feed.metrics())
    }

    /// Opens the streams. If the user stops it from the dashboard, the error is a [`StopSignal`].
    pub async fn connect(mut self) -> Result<Connected<'a>> {
        let (plan, target, began) = (self.plan, self.target, Instant::now());
        let watches = plan.feeds.iter().zip(&self.feeds).map(|(planned, prepared)| {
            TableWatch::start(target, plan.output, planned, &prepared.dataset, prepared.feed.metrics())
        });
        let watches = try_join_all(watches).await?;
        let opened = match self.open_streams().await {
            Ok(opened) => opened,
            Err(failure) => {
                offer_fix(target, &plan.feeds, failure).await?;
                self.open_streams().await?
            }
        };
        let (streams, observers) = opened.ok_or(StopSignal::Interrupt)?;
        let setup_time = self.sign_in_time + began.elapsed();
        self.feeds.iter().for_each(|it| it.feed.metrics().recorder().set_setup_time(setup_time));
        Ok(Connected { session: self, streams, watches, observers })
    }

    async fn open_streams(&mut self) -> Result<Option<(Feeds, Observers)>, Failure> {
        let mut observers = Observers::new();
        for PreparedFeed { feed, info, .. } in &self.feeds {
            let (metrics, last_checked) = (feed.metrics().clone(), Instant::now());
            observers.push(Box::new(VolumeCheck { info: info.clone(), metrics, last_checked }));
            observers.extend(self.target.console.observers(feed, info, &self.control));
        }
        let stopped = async {
            sleep(SLOW_CONNECT).await;
            notify(&mut observers, RunEvent::SlowToConnect);
            while self.commands.recv().await.is_some_and(|command| command != Command::Stop) {}
        };
        let feeds: Vec<_> = self.feeds.iter().map(|it| (&it.feed, &it.destination)).collect();
        let timeout = TIMEOUT.saturating_sub(self.sign_in_time).max(MIN_CONNECT_TIMEOUT);
        tokio::select! {
            streams = Feeds::connect(&feeds, timeout) => Ok(Some((streams?, observers))),
            () = stopped => Ok(None),
        }
    }
}

impl Connected<'_> {
    /// Sends, drains and takes a last look at the tables. The first signal stops the sending, the next the wait.
    /// Each feed gets a report, which is not yet judged.
    pub async fn run(self, signals: &mut Signals) -> Finished<Vec<Report>> {
        let Self { session: Session { plan, feeds, control, commands, .. }, streams, watches, mut observers } =
            self;
        let (infos, feeds): (Vec<_>, Vec<_>) = feeds.into_iter().map(|it| (it.info, it.feed)).unzip();
        let metrics: Vec<_> = feeds.iter().map(|feed| feed.metrics().clone()).collect();
        let start_at = plan.feeds.iter().find_map(|feed| feed.load.start_at);
        notify(&mut observers, RunEvent::Started);
        let mut sending = pin!(streams.send(feeds, start_at, commands));
        let (outcomes, cpu) = loop {
            tokio::select! {
                sent = &mut sending => break sent,
                _ = signals.next() => {
                    notify(&mut observers, RunEvent::Stopping);
                    control.send(Command::Stop);
                }
                Some(()) = tick(&mut observers) => {}
            }
        };
        notify(&mut observers, RunEvent::Ended);

        // The run has one outcome: the worst of its feeds'.
        let mut outcome = outcomes.and_then(|outcomes| outcomes.into_iter().max());
        let mut verifications = Vec::new();
        if outcome == Some(Outcome::Completed) {
            let finishing = join_all(watches.into_iter().map(TableWatch::finish));
            match signals.race(finishing.map(Ok)).await {
                Ok(found) => verifications = found,
                Err(_) if plan.output.needs_sql() => outcome = Some(Outcome::Interrupted),
                Err(_) => {}
            }
        }
        let reports = infos.iter().zip(metrics).enumerate().map(|(index, (info, metrics))| {
            metrics.recorder().set_cpu_time(cpu);
            // The figure so far lacks the last rows, which may be the slowest.
            if outcome != Some(Outcome::Completed) {
                metrics.recorder().withdraw_table_latency();
            }
            let mut report = Report::new(info, &metrics.snapshot(), outcome.unwrap_or(Outcome::Interrupted));
            report.verify = verifications.get(index).cloned().flatten();
            report
        });
        let is_bounded = infos.iter().all(|info| info.bounded);
        Finished { result: reports.collect(), cut_short_by: signals.cut_short(outcome, is_bounded) }
    }
}

/// Gets a feed's tokens, with an offer to fix what is missing, and settles the columns that go on the wire.
async fn authenticate(
    target: &Target,
    feed: &FeedPlan,
    destination: &Destination,
) -> Result<Dataset<Schema>> {
    let sign_in_and_read = async || {
        // The table cannot be read either until a new secret or grant is in effect.
        if target.changes.are_recent() {
            target.sign_in(destination).await?;
        }
        let read = async { Ok(target.definition(&feed.dataset).await) };
        tokio::try_join!(target.sign_in(destination), read).map(|((), definition)| definition)
    };
    let definition = match sign_in_and_read().await {
        Ok(definition) => definition,
        Err(failure) => {
            target.warn_once(&target.warnings_after(&feed.dataset, &failure).await);
            offer_fix(target, std::slice::from_ref(feed), failure).await?;
            sign_in_and_read().await?
        }
    };
    target.warn_once(&definition.warnings);
    feed.dataset.fitted_to(definition.schema).inspect(|dataset| target.warn_once(dataset.warnings()))
}

fn notify(observers: &mut Observers, event: RunEvent) {
    observers.iter_mut().for_each(|observer| observer.notify(event));
}

/// Waits for the observer whose tick is next, and notifies it.
async fn tick(observers: &mut Observers) -> Option<()> {
    let observer = observers.iter_mut().min_by_key(|observer| observer.next_tick())?;
    sleep_until(observer.next_tick()).await;
    observer.notify(RunEvent::Tick);
    Some(())
}
