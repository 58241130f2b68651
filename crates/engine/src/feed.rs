//! One table's part of a run: an open-loop schedule, streams with back-pressure, and the drain.

mod batches;
mod congestion;
mod control;
mod dispatch;
mod drain;
mod freezes;
mod jobs;
mod pacer;
mod pipeline;
mod sample;
mod schedule;
mod scheduler;
mod send;
mod sizing;
mod unsent;
mod uplink;
mod window;

use std::sync::Arc;

use anyhow::Result;
use arrow_array::RecordBatch;
pub use batches::Batches;
pub use control::{Command, Control};
pub use jobs::cores;
use sample::Sample;
use scheduler::{ByRate, ByTime, ReplayTimes, ScenarioTimes, Scheduler};
pub use send::Streams;
use sizing::Sizing;

use crate::load::{Load, Rate};
use crate::metrics::{Metrics, RunInfo, Section, TableInfo};
use crate::source::{Cursor, Source};
use crate::transport::Protocol;

/// What ends a feed's sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Span {
    Bounded,
    Endless,
    /// Idles after each stage until it is given another, or stopped.
    ExternallyPaced,
}

/// Rows and the load to send them at, not yet connected.
pub struct Feed {
    load: Load,
    source: Source,
    protocol: Arc<dyn Protocol>,
    sample: Sample,
    /// The mean bytes of a row in requests of the usual size.
    row_bytes: f64,
    sizing: Sizing,
    scheduler: Box<dyn Scheduler>,
    metrics: Metrics,
    span: Span,
}

impl Feed {
    /// Sizes the feed from a sample of its rows, for which it may have to wait.
    pub async fn new(
        load: Load,
        mut source: Source,
        protocol: Arc<dyn Protocol>,
        metrics: Metrics,
    ) -> Result<Self> {
        source
            .wait_for_rows(|problem| {
                unsent::record_problem(&problem, Section::Stage(0), &mut metrics.recorder())
            })
            .await?;
        let sample = Sample::of(&source, &*protocol)?;
        let Some(times) = source.input_times() else {
            return Self::sized(load, source, protocol, sample, metrics);
        };
        // Its first rows are all that is known of the input's pace.
        let rate =
            times.mean_rate().map_or(load.rate, |rate| Rate::RowsPerSecond(rate * load.shard.count as f64));
        let feed = Self::sized(Load { rate, ..load }, source, protocol, sample, metrics)?;
        Ok(Self { scheduler: Box::new(ByTime::new(ReplayTimes::new(times, &feed.load), &feed.load)), ..feed })
    }

    fn sized(
        load: Load,
        source: Source,
        protocol: Arc<dyn Protocol>,
        sample: Sample,
        metrics: Metrics,
    ) -> Result<Self> {
        let (sizing, row_bytes) = sample.size(&load, &*protocol)?;
        if !load.stages.is_empty() {
            metrics.recorder().count_stages();
        }
        let scheduler = Box::new(ByRate::new(&load, row_bytes, source.shared_time()));
        let ends = load.count.is_some() || scheduler.time_limit().is_some() || source.is_finite();
        let span = if ends { Span::Bounded } else { Span::Endless };
        Ok(Self { load, source, protocol, sample, row_bytes, sizing, scheduler, metrics, span })
    }

    /// The same feed at another rate.
    pub fn at_rate(self, rate: Rate) -> Result<Self> {
        Self::sized(Load { rate, ..self.load }, self.source, self.protocol, self.sample, self.metrics)
    }

    /// In place of its load, takes stages of up to `ceiling` by command, until it is stopped.
    ///
    /// Their rates are in rows. Under a volume, those are rows of the sampled size, and the bytes are what counts.
    pub fn externally_paced(self, ceiling: Rate) -> Result<Self> {
        let mut feed = self.at_rate(ceiling)?;
        feed.sizing.streams = feed.sizing.streams_for(0.0);
        feed.metrics.recorder().count_stages();
        let scheduler = Box::new(ByRate::new(&feed.load, feed.row_bytes, feed.source.shared_time()).idle());
        Ok(Self { span: Span::ExternallyPaced, scheduler, ..feed })
    }

    /// In place of numbering its rows by its rate, sends those of a scenario's table, each at its own time.
    pub fn following(self, cursor: Cursor) -> Result<Self> {
        // A table that follows another has no rate but the one that results.
        let rate = Rate::RowsPerSecond(cursor.peak_rate().max(f64::MIN_POSITIVE));
        let mut feed = self.at_rate(rate)?.resumed(Some(cursor));
        feed.span = if feed.scheduler.length().is_some() { Span::Bounded } else { Span::Endless };
        Ok(feed)
    }

    /// Goes on from the cursor's row, if there is a cursor.
    pub fn resumed(self, cursor: Option<Cursor>) -> Self {
        let Some(cursor) = cursor else { return self };
        Self { scheduler: Box::new(ByTime::new(ScenarioTimes::new(cursor), &self.load)), ..self }
    }

    /// The same feed as fast as the service's quotas allow, on as many streams as suit about so many `rows`
    /// out of those of all feeds.
    pub fn at_quota(self, rows: u64, all_rows: u64) -> Result<Self> {
        let rate = self.sizing.quota_rate(rows, all_rows);
        self.at_rate(Rate::RowsPerSecond(rate))
    }

    /// Whether its source has turned out to have no rows.
    pub fn is_empty(&self) -> bool {
        self.source.is_exhausted()
    }

    /// Fills in what the feed knows about the run.
    pub fn describe(&self, info: RunInfo) -> RunInfo {
        let Load { stages, shard, warmup, .. } = &self.load;
        let scheduler = Some(&self.scheduler).filter(|_| self.span != Span::ExternallyPaced);
        RunInfo {
            transport: self.protocol.transport().to_string(),
            shard: shard.if_part(),
            streams: self.sizing.streams,
            peak_rate: self.sizing.peak_rate,
            volume_rate: self.load.volume_rate(),
            stages: stages.clone(),
            warmup: *warmup,
            duration: scheduler.and_then(|it| it.length()),
            count: scheduler.and_then(|it| it.rows_left()),
            bounded: self.span != Span::Endless,
            row_bytes: self.row_bytes,
            scenario: info
                .scenario
                .map(|table| TableInfo { backfill_row_bytes: self.sample.row_bytes, ..table }),
            ..info
        }
    }

    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// How many threads it should be given; less than 1 if it can share one.
    pub fn threads(&self) -> f64 {
        self.sizing.threads()
    }

    /// For showing rows while the run lasts: given how many were sent, it makes up to so many like the next.
    pub fn sampler(&self) -> impl Fn(u64, usize) -> Option<RecordBatch> + Send + use<> {
        let (sample, shard, max) = (self.source.sampler(), self.load.shard, self.sizing.batch_rows as usize);
        move |sent, rows| sample(shard.index + sent * shard.count, rows.min(max))
    }
}
