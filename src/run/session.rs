//! One run of a plan, from signing in to its reports. Every command that sends rows is made of these.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use chrono::Utc;
use futures::future::{FutureExt, join_all, try_join_all};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, sleep_until};

use super::authentication::authenticate;
use super::backfill::{BackfillTable, backfill};
use super::check_watch::CheckWatch;
use super::continuation::Saver;
use super::feeds::Feeds;
use super::observer::VolumeCheck;
use super::provision::offer_fix;
use super::quota::over_quota;
use super::table_watch::TableWatch;
use super::try_stream::try_stream;
use super::{Dataset, Observer, Output, Plan, RunEvent, Signals, Sources, StopSignal, TIMEOUT, Target};
use crate::feed::{Command, Control, Feed};
use crate::load::Position;
use crate::metrics::{Metrics, Outcome, RunInfo};
use crate::net::Failure;
use crate::problems::Problems;
use crate::report::{CheckedTable, LiveChecks, Report, Thresholds};
use crate::schema::Schema;
use crate::source::Scenario;
use crate::transport::Destination;
use crate::units::show;

/// A target that refuses does so sooner, and its message then never has a dashboard flash before it.
const SLOW_CONNECT: Duration = Duration::from_secs(2);
/// For opening the streams, however long the tokens took.
const MIN_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

const LARGE_BACKFILL_BYTES: f64 = 10e9;

type Observers = Vec<Box<dyn Observer>>;

pub struct Session<'a> {
    plan: &'a Plan,
    pub(super) target: &'a Target,
    /// In the order of the plan's.
    feeds: Vec<PreparedFeed>,
    sources: Sources,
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

impl PreparedFeed {
    fn is_live(&self) -> bool {
        self.info.scenario.as_ref().is_none_or(|table| !table.is_history_only)
    }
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
        let began = Instant::now();
        let signed_in = authenticate(target, &plan.feeds).await?;
        let (sign_in_time, mut sources, mut feeds) = (began.elapsed(), sources(plan, target)?, Vec::new());
        for (index, (planned, (destination, dataset))) in plan.feeds.iter().zip(signed_in).enumerate() {
            let mut feed = planned.open(&dataset, &mut sources).await?;
            let mut info = RunInfo { schema_digest: dataset.digest(), ..target.describe(planned, info) };
            if let Some(scenario) = &sources.scenario {
                feed.metrics().recorder().set_acked_until(sources.position(index));
                (info.seed, info.scenario) =
                    (scenario.plan().seed, sources.describe(index, planned.load.shard));
                if let Some(cursor) = sources.cursor(index, planned.load.shard, Position::at(scenario.now()))
                {
                    feed = feed.following(cursor)?;
                }
            }
            feeds.push(PreparedFeed { info: feed.describe(info), feed, dataset, destination });
        }
        let (control, commands) = Control::new();
        Ok(Self { plan, target, feeds, sources, control, commands, sign_in_time })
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

    /// Opens and closes one stream of the first feed.
    pub(super) async fn try_stream(&self) -> Result<(), Failure> {
        let (planned, PreparedFeed { dataset, destination, .. }) = (&self.plan.feeds[0], &self.feeds[0]);
        let Ok(protocol) = planned.protocol(dataset) else { return Ok(()) };
        try_stream(&*protocol, destination).await
    }

    /// Opens the streams. If the user stops it from the dashboard, the error is a [`StopSignal`].
    pub async fn connect(mut self) -> Result<Connected<'a>> {
        self.target.warn_once(&over_quota(&Vec::from_iter(self.infos())));
        self.confirm_backfill().await?;
        let (plan, target, began) = (self.plan, self.target, Instant::now());
        let watches = plan.feeds.iter().zip(&self.feeds).map(|(planned, prepared)| {
            let output = Output { has_table_check: planned.has_table_check, ..plan.output };
            TableWatch::start(target, output, planned, &prepared.dataset, prepared.feed.metrics())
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

    /// Asks before a history that is large enough to be a slip, such as a preset's 30 days at a load test's rate.
    async fn confirm_backfill(&self) -> Result<()> {
        let (bytes, console) = (self.infos().map(RunInfo::backfill_bytes).sum::<f64>(), &self.target.console);
        if bytes < LARGE_BACKFILL_BYTES || self.target.is_emulated.get() || !console.may_ask() {
            return Ok(());
        }
        let agreed = console.confirm(&format!("Send {} of history?", show::bytes(bytes)), false).await?;
        let advice =
            "nothing was sent; shorten --backfill, lower the rate, or skip an absence with --restart";
        if agreed { Ok(()) } else { Err(Problems::one(advice).into()) }
    }

    async fn open_streams(&mut self) -> Result<Option<(Feeds, Observers)>, Failure> {
        let shown = Vec::from_iter(self.feeds.iter().map(|it| (&it.feed, &it.info)));
        let mut observers: Observers = vec![Box::new(VolumeCheck::new(&shown))];
        observers.extend(self.target.console.observers(&shown, &self.control));
        if let Some((file, scenario)) = self.plan.scenario_file.as_ref().zip(self.sources.scenario.as_ref()) {
            let metrics = self.feeds.iter().map(|it| it.feed.metrics().clone()).collect();
            let console = self.target.console.clone();
            observers.push(Box::new(Saver::new(file, scenario, &self.plan.feeds, metrics, console)));
        }
        let stopped = async {
            sleep(SLOW_CONNECT).await;
            notify(&mut observers, RunEvent::SlowToConnect);
            while self.commands.recv().await.is_some_and(|command| command != Command::Stop) {}
        };
        let feeds: Vec<_> =
            self.feeds.iter().filter(|it| it.is_live()).map(|it| (&it.feed, &it.destination)).collect();
        let timeout = TIMEOUT.saturating_sub(self.sign_in_time).max(MIN_CONNECT_TIMEOUT);
        tokio::select! {
            streams = Feeds::connect(&feeds, timeout) => Ok(Some((streams?, observers))),
            () = stopped => Ok(None),
        }
    }

    /// Sends any history and then the live feeds. Returns as [`Feeds::send`] does.
    async fn send(self, streams: Feeds) -> (Option<Vec<Outcome>>, Duration) {
        let Self { plan, feeds, sources, mut commands, .. } = self;
        let mut tables =
            Vec::from_iter(plan.feeds.iter().zip(&feeds).enumerate().map(|(index, (plan, prepared))| {
                let PreparedFeed { feed, dataset, destination, .. } = prepared;
                let position = sources.position(index).unwrap_or(Position::START);
                BackfillTable { plan, dataset, destination, metrics: feed.metrics().clone(), position }
            }));
        if let Some(scenario) = &sources.scenario {
            match backfill(&mut tables, (&sources, scenario), &mut commands).await {
                Outcome::Completed => {}
                Outcome::Interrupted => return (None, Duration::ZERO),
                Outcome::Failed => return (Some(vec![Outcome::Failed]), Duration::ZERO),
            }
        }
        let cursors = tables
            .iter()
            .enumerate()
            .map(|(index, it)| sources.cursor(index, it.plan.load.shard, it.position));
        let (cursors, mut live) = (Vec::from_iter(cursors), Vec::new());
        for (prepared, cursor) in feeds.into_iter().zip(cursors) {
            if prepared.is_live() {
                live.push(prepared.feed.resumed(cursor));
            } else {
                prepared.feed.metrics().recorder().finish();
            }
        }
        let start_at = plan.feeds.iter().find_map(|feed| feed.load.start_at);
        let (outcomes, cpu) = streams.send(live, start_at, sources.scenario, commands).await;
        (outcomes.map(|outcomes| [outcomes, vec![Outcome::Completed]].concat()), cpu)
    }
}

impl Connected<'_> {
    /// Shows how these checks and those of each table stand while it runs, and fails fast if they say so.
    pub fn checked_by(mut self, thresholds: &Thresholds) -> Self {
        let Session { plan, feeds, control, .. } = &self.session;
        let tables = plan.feeds.iter().zip(feeds).map(|(planned, prepared)| {
            CheckedTable::new(
                prepared.info.clone(),
                planned.checks.clone(),
                planned.dataset.input().is_some(),
            )
        });
        if let Some(checks) = LiveChecks::new(thresholds, tables.collect()) {
            let metrics = feeds.iter().map(|it| it.feed.metrics().clone()).collect();
            let watch = CheckWatch::new(checks, metrics, thresholds.fails_fast.then(|| control.clone()));
            // First, so that the others see the states of the same moment.
            self.observers.insert(0, Box::new(watch));
        }
        self
    }

    /// Sends, drains and takes a last look at the tables. The first signal stops the sending, the next the wait.
    /// Each feed gets a report, which is not yet judged.
    pub async fn run(self, signals: &mut Signals) -> Finished<Vec<Report>> {
        let Self { session, streams, watches, mut observers } = self;
        let (plan, control, infos) =
            (session.plan, session.control.clone(), Vec::from_iter(session.infos().cloned()));
        let metrics: Vec<_> = session.feeds.iter().map(|it| it.feed.metrics().clone()).collect();
        let target = session.target;
        notify(&mut observers, RunEvent::Started);
        let mut sending = pin!(session.send(streams));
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
        for warning in target.retire_streams().await {
            metrics.iter().for_each(|metrics| metrics.recorder().note(warning.clone()));
        }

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
        let has_failed_fast = metrics[0].recorder().live().stopped_by.is_some();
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
        let signal =
            signals.cut_short(outcome, is_bounded).filter(|_| !has_failed_fast || signals.received.is_some());
        Finished { result: reports.collect(), cut_short_by: signal }
    }
}

/// Begins the plan's scenario, if it has one, or goes on with it.
fn sources(plan: &Plan, target: &Target) -> Result<Sources> {
    let (Some(scenario), file) = (&plan.scenario, plan.scenario_file.as_ref()) else {
        return Ok(Sources::new(None));
    };
    let history = file.and_then(|file| file.history());
    let sources = Sources::new(Some(Scenario::new(scenario.clone(), history, Utc::now().timestamp_micros())));
    let Some(file) = file else { return Ok(sources) };
    file.compare(scenario, &plan.feeds)?.iter().for_each(|note| target.console.say(note));
    // A table that had to be created has lost what earlier runs sent.
    let positions = scenario.tables.iter().zip(&plan.feeds).map(|(table, feed)| {
        file.position(table, feed).filter(|_| !target.changes.has_created(feed.dataset.name()))
    });
    Ok(sources.continuing(positions.collect()))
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
