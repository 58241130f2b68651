//! One run of a plan, from signing in to its report. Every command that sends rows is made of these.

use std::hash::Hasher;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::mpsc::UnboundedReceiver;

use super::table_watch::TableWatch;
use super::target::{TIMEOUT, Target};
use super::{provision, rows};
use crate::cli::display::Display;
use crate::cli::signals::Signals;
use crate::config::Plan;
use crate::dashboard::SampleRows;
use crate::encode::JsonEncoder;
use crate::feed::{Command, Control, Feed};
use crate::load::Rate;
use crate::metrics::Outcome;
use crate::metrics::{Metrics, RunInfo};
use crate::net::Failure;
use crate::problems::Problems;
use crate::report::{Report, Thresholds, volume_correction};
use crate::run::Feeds;
use crate::schema::Schema;
use crate::transport::Destination;

/// A target that refuses does so sooner, and its message then never has a dashboard flash before it.
const CONNECTING_SCREEN_AFTER: Duration = Duration::from_secs(2);
/// For opening the streams, however long the tokens took.
const MIN_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CHECK_VOLUME_EVERY: Duration = Duration::from_secs(2);
const SAMPLE_ROWS: usize = 60;

pub struct Session<'a> {
    pub info: RunInfo,
    pub metrics: Metrics,
    pub control: Control,
    plan: &'a Plan,
    target: &'a Target,
    access: Destination,
    /// `None` with OTLP.
    schema: Option<Schema>,
    feed: Feed,
    commands: UnboundedReceiver<Command>,
    signing_in: Duration,
}

/// A session whose streams are open.
pub struct Connected<'a> {
    session: Session<'a>,
    streams: Feeds,
    watch: TableWatch,
    display: Display,
}

pub struct Finished {
    /// Not yet judged.
    pub report: Report,
    /// Whether the status is the signal's.
    pub cut_short: bool,
}

impl<'a> Session<'a> {
    /// Signs in and readies the rows. Nothing is sent.
    pub async fn prepare(plan: &'a Plan, target: &'a Target) -> Result<Self> {
        let (began, metrics, access) = (Instant::now(), Metrics::default(), target.access(plan)?);
        let schema = target.authenticate(plan, &access).await?;
        let signing_in = began.elapsed();
        let feed =
            rows::feed(&plan.data, schema.as_ref(), &plan.load, (plan.transport, plan.compression), &metrics)
                .await?;
        let info = feed.describe(RunInfo {
            schema_digest: schema.as_ref().map(digest).unwrap_or_default(),
            ..run_info(plan, target)
        });
        let (control, commands) = Control::new();
        Ok(Self { info, metrics, control, plan, target, access, schema, feed, commands, signing_in })
    }

    /// Keeps the run open for stages of up to `ceiling`, which come through `control`.
    pub fn externally_paced(self, ceiling: Rate) -> Result<Self> {
        let feed = self.feed.externally_paced(ceiling)?;
        Ok(Self { info: feed.describe(self.info), feed, ..self })
    }

    pub fn at_rate(self, rate: Rate) -> Result<Self> {
        let feed = self.feed.at_rate(rate)?;
        Ok(Self { info: feed.describe(self.info), feed, ..self })
    }

    pub fn check_against(&self, thresholds: &Thresholds) -> Result<(), Problems> {
        thresholds.admit(&self.info)
    }

    /// Opens the streams; `None` if the user stops it from the dashboard.
    pub async fn connect(mut self, with_dashboard: bool) -> Result<Option<Connected<'a>>> {
        let (plan, target, began) = (self.plan, self.target, Instant::now());
        let watch = TableWatch::start(
            plan,
            &target.connection,
            self.schema.as_ref(),
            &target.network,
            &self.metrics,
            began,
        )
        .await?;
        let display = |session: &Self| {
            Display::new(
                &session.info,
                &session.metrics,
                &session.control,
                with_dashboard.then(|| session.sample_rows()),
            )
        };
        let mut shown = display(&self);
        let streams = match self.open_streams(&mut shown).await {
            Ok(streams) => streams,
            Err(failure) => {
                shown = display(&self);
                provision::offer_fix(plan, &target.network, failure).await?;
                self.open_streams(&mut shown).await?
            }
        };
        self.metrics.recorder().set_setup_time(self.signing_in + began.elapsed());
        Ok(streams.map(|streams| Connected { session: self, streams, watch, display: shown }))
    }

    async fn open_streams(&mut self, display: &mut Display) -> Result<Option<Feeds>, Failure> {
        let max_wait = TIMEOUT.saturating_sub(self.signing_in).max(MIN_CONNECT_TIMEOUT);
        let stopped = async {
            tokio::time::sleep(CONNECTING_SCREEN_AFTER).await;
            display.open_dashboard();
            while self.commands.recv().await.is_some_and(|command| command != Command::Stop) {}
        };
        let feeds = [(&self.feed, &self.access)];
        tokio::select! {
            streams = Feeds::connect(&feeds, max_wait) => streams.map(Some),
            () = stopped => Ok(None),
        }
    }

    fn sample_rows(&self) -> SampleRows {
        let (sampler, encoder, metrics) =
            (self.feed.sampler(), JsonEncoder::for_fields(self.feed.fields()), self.metrics.clone());
        Box::new(move || {
            let sent = metrics.recorder().sent_rows();
            let records = sampler(sent, SAMPLE_ROWS).map(|batch| encoder.encode(&batch));
            records.iter().flat_map(|records| records.texts(0..records.len())).map(str::to_owned).collect()
        })
    }
}

impl Connected<'_> {
    /// Sends, drains and takes a last look at the table. The first signal stops the sending, the next the wait.
    pub async fn run(self, signals: &mut Signals) -> Finished {
        let Self {
            session: Session { info, metrics, control, feed, commands, plan, .. },
            streams,
            watch,
            mut display,
        } = self;
        display.begin();
        let mut sending = pin!(streams.send(vec![feed], plan.load.start_at, commands));
        let mut volume_checks = tokio::time::interval(CHECK_VOLUME_EVERY);
        let mut row_bytes = info.row_bytes;
        let mut check_volume = || {
            if let Some((found, note)) = volume_correction(&info, &metrics.snapshot(), row_bytes) {
                row_bytes = found;
                metrics.recorder().note(note);
            }
        };
        let (outcomes, cpu) = loop {
            tokio::select! {
                ending = &mut sending => break ending,
                _ = signals.next() => {
                    display.acknowledge_stop();
                    control.send(Command::Stop);
                }
                () = display.keep_up() => {}
                _ = volume_checks.tick() => check_volume(),
            }
        };
        check_volume();
        display.close_dashboard();

        metrics.recorder().set_cpu_time(cpu);
        let mut outcome = outcomes.iter().flatten().copied().max().unwrap_or(Outcome::Interrupted);
        let mut verification = None;
        if outcome == Outcome::Completed {
            let is_needed = watch.is_needed();
            match signals.race(watch.finish()).await {
                Some(verified) => verification = verified,
                None if is_needed => outcome = Outcome::Interrupted,
                None => {}
            }
        }
        // The figure so far lacks the last rows, which may be the slowest.
        if outcome != Outcome::Completed {
            metrics.recorder().withdraw_table_latency();
        }
        let mut report = Report::new(&info, &metrics.snapshot(), outcome);
        report.verify = verification;
        let was_stopped =
            outcome == Outcome::Interrupted || outcome == Outcome::Failed && signals.received.is_some();
        Finished { report, cut_short: outcomes.is_none() || info.bounded && was_stopped }
    }
}

/// What is known about a run before it has rows.
fn run_info(plan: &Plan, target: &Target) -> RunInfo {
    RunInfo {
        transport: plan.transport.to_string(),
        table: plan.table.to_string(),
        endpoint: target.connection.endpoint.origin().ascii_serialization(),
        workspace: target.connection.workspace_url.to_string(),
        emulated: target.is_emulated(),
        seed: plan.data.seed,
        shard: plan.load.shard.if_part(),
        settings: plan.settings.listing(),
        ..RunInfo::default()
    }
}

/// The report of a run that could not start.
pub fn not_started(plan: &Plan, target: &Target, error: &anyhow::Error) -> Report {
    Report::not_started(&run_info(plan, target), error)
}

/// Saved in reports, so it must not change from one build to the next, as the standard hasher may.
fn digest(schema: &Schema) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(schema.to_json().as_bytes());
    format!("{:016x}", hasher.finish())
}
