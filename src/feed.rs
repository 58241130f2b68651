//! The run: an open-loop schedule, streams with back-pressure, and the drain.

mod congestion;
mod control;
mod dispatch;
mod drain;
mod freezes;
mod jobs;
mod options;
mod pacer;
mod preview;
mod run;
mod sample;
mod schedule;
mod scheduler;
#[cfg(test)]
pub mod simulation;
mod sizing;
mod supply;
#[cfg(test)]
mod tests;
mod threads;
mod unsent;
mod uplink;
mod volume;
mod window;

use std::sync::Arc;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::Fields;

pub use control::{Command, Control};
pub use options::{BatchSize, Load, Rate, Shard, Stage};
pub use pacer::INPUT_ENDED_EARLY;
pub use run::{Ending, Streams};
pub use supply::Supply;

use crate::metrics::{Metrics, RunInfo};
use crate::transport::Packer;
use sample::Sample;
use scheduler::Scheduler;
use sizing::Sizing;

const SIZING_ROUNDS: usize = 3;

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
    supply: Supply,
    packer: Arc<Packer>,
    sample: Sample,
    /// The mean bytes of a row in requests of the usual size.
    row_bytes: f64,
    sizing: Sizing,
    scheduler: Scheduler,
    metrics: Metrics,
    span: Span,
}

impl Feed {
    /// Sizes the run from a sample of its rows, for which it may have to wait.
    pub async fn new(load: Load, mut supply: Supply, packer: Packer, metrics: Metrics) -> Result<Self> {
        supply.wait_for_rows(&metrics).await?;
        let sample = Sample::of(&supply, &packer)?;
        Self::sized(load, supply, Arc::new(packer), sample, metrics)
    }

    fn sized(
        load: Load,
        supply: Supply,
        packer: Arc<Packer>,
        sample: Sample,
        metrics: Metrics,
    ) -> Result<Self> {
        let size = |row_bytes: f64| {
            // The rows of a volume depend on their size, and their size on how many share a request.
            let rate = load.rate.in_rows(row_bytes).map_or(Rate::Max, Rate::RowsPerSecond);
            Sizing::new(&Load { rate, ..load.clone() }, &packer, sample.row_bytes, sample.fields.len())
        };
        let mut row_bytes = sample.row_bytes;
        for _ in 0..if load.volume_rate().is_some() { SIZING_ROUNDS } else { 1 } {
            row_bytes = sample.row_bytes_as_sent(&packer, &size(row_bytes))?;
        }
        if !load.stages.is_empty() {
            metrics.recorder().count_stages();
        }
        let (sizing, scheduler) =
            (size(row_bytes), Scheduler::new(&load, row_bytes).sharing_times(supply.shared_time()));
        let ends = load.count.is_some() || scheduler.time_limit().is_some() || supply.is_finite();
        let span = if ends { Span::Bounded } else { Span::Endless };
        Ok(Self { load, supply, packer, sample, row_bytes, sizing, scheduler, metrics, span })
    }

    /// The same feed at another rate.
    pub fn at_rate(self, rate: Rate) -> Result<Self> {
        Self::sized(Load { rate, ..self.load }, self.supply, self.packer, self.sample, self.metrics)
    }

    /// In place of its load, takes stages of up to `ceiling` by command, until it is stopped.
    ///
    /// Their rates are in rows. Under a volume, those are rows of the sampled size, and the bytes are what counts.
    pub fn externally_paced(self, ceiling: Rate) -> Result<Self> {
        let mut feed = self.at_rate(ceiling)?;
        feed.sizing.streams = feed.sizing.streams_for(0.0);
        feed.metrics.recorder().count_stages();
        Ok(Self { span: Span::ExternallyPaced, scheduler: feed.scheduler.idle(), ..feed })
    }

    /// Fills in what the feed knows about the run.
    pub fn describe(&self, info: RunInfo) -> RunInfo {
        let Load { stages, shard, warmup, .. } = &self.load;
        let (duration, count) =
            if self.span == Span::ExternallyPaced { (None, None) } else { self.scheduler.extent() };
        RunInfo {
            transport: self.packer.kind().to_string(),
            shard: (shard.count > 1).then_some((shard.index, shard.count)),
            streams: self.sizing.streams,
            peak_rate: self.sizing.peak_rate,
            volume_rate: self.load.volume_rate(),
            stages: stages.iter().map(|stage| (stage.duration, stage.from, stage.to)).collect(),
            warmup: *warmup,
            duration,
            count,
            bounded: self.span != Span::Endless,
            row_bytes: self.row_bytes,
            ..info
        }
    }

    /// The columns of its batches.
    pub fn fields(&self) -> &Fields {
        &self.sample.fields
    }

    /// For showing rows while the run lasts: given how many were sent, it makes up to so many like the next.
    pub fn sampler(&self) -> impl Fn(u64, usize) -> Option<RecordBatch> + Send + use<> {
        let (sample, shard, most) = (self.supply.sampler(), self.load.shard, self.sizing.batch_rows as usize);
        move |sent, rows| sample(shard.index + sent * shard.count, rows.min(most))
    }
}
