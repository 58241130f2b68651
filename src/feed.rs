//! The run: an open-loop schedule, streams with back-pressure, and the drain.

mod control;
mod cursor;
mod dispatch;
mod drain;
mod options;
mod pacer;
mod preview;
mod run;
mod schedule;
mod sizing;
mod supply;
mod threads;
mod unsent;
mod window;
mod workshop;

use std::sync::Arc;

use anyhow::{Result, bail};
use arrow_array::RecordBatch;
use arrow_schema::Fields;

pub use control::{Command, Control};
pub use options::{BatchSize, Load, Rate, Shard, Stage};
pub use pacer::GRACE;
pub use run::{Ending, Streams};
pub use supply::Supply;

use crate::metrics::{Metrics, RunInfo};
use crate::transport::Packer;
use cursor::Cursor;
use sizing::Sizing;

/// The size of a row is the mean of this many, or of as many as fill the bytes.
const SAMPLE_ROWS: usize = 500;
const SAMPLE_BYTES: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Span {
    Bounded,
    Endless,
    /// Idles after each stage until it is given another, or stopped.
    Steered,
}

/// Rows and the load to send them at, not yet connected.
pub struct Feed {
    load: Load,
    supply: Supply,
    packer: Arc<Packer>,
    fields: Fields,
    sizing: Sizing,
    cursor: Cursor,
    metrics: Metrics,
    span: Span,
}

impl Feed {
    /// Sizes the run from a sample of its rows, for which it may have to wait.
    pub async fn new(load: Load, mut supply: Supply, packer: Packer, metrics: Metrics) -> Result<Self> {
        supply.wait_for_rows(&metrics).await?;
        let (row_bytes, fields) = measure(&supply, &packer)?;
        let sizing = Sizing::new(&load, packer.kind(), row_bytes, fields.len());
        let cursor = Cursor::new(&load, sizing.rate).sharing_times(supply.shared_time());
        let ends = load.count.is_some() || cursor.time_limit().is_some() || supply.is_finite();
        let span = if ends { Span::Bounded } else { Span::Endless };
        Ok(Self { load, supply, packer: Arc::new(packer), fields, sizing, cursor, metrics, span })
    }

    /// In place of its load, takes stages of up to `ceiling` rows a second by command, until it is stopped.
    pub fn steered(self, ceiling: f64) -> Self {
        let load = Load { rate: Rate::RowsPerSecond(ceiling), ..self.load };
        let mut sizing = Sizing::new(&load, self.packer.kind(), self.sizing.row_bytes, self.fields.len());
        sizing.streams = sizing.streams_for(0.0);
        Self { span: Span::Steered, cursor: self.cursor.idle(), load, sizing, ..self }
    }

    /// Fills in what the feed knows about the run.
    pub fn describe(&self, info: RunInfo) -> RunInfo {
        let Load { stages, shard, warmup, .. } = &self.load;
        let (duration, count) = if self.span == Span::Steered { (None, None) } else { self.cursor.extent() };
        RunInfo {
            transport: self.packer.kind().to_string(),
            shard: (shard.count > 1).then_some((shard.index, shard.count)),
            streams: self.sizing.streams,
            peak_rate: self.sizing.peak_rate,
            stages: stages.iter().map(|stage| (stage.duration, stage.from, stage.to)).collect(),
            warmup: *warmup,
            duration,
            count,
            bounded: self.span != Span::Endless,
            row_bytes: self.sizing.row_bytes,
            ..info
        }
    }

    /// The columns of its batches.
    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    /// For showing rows while the run lasts: given how many were sent, it makes up to so many like the next.
    pub fn sampler(&self) -> impl Fn(u64, usize) -> Option<RecordBatch> + Send + use<> {
        let (sample, shard, most) =
            (self.supply.sampler(), self.load.shard, self.sizing.parcel_rows as usize);
        move |sent, rows| sample(shard.index + sent * shard.count, rows.min(most))
    }
}

/// The mean payload of a row, and its columns.
fn measure(supply: &Supply, packer: &Packer) -> Result<(f64, Fields)> {
    let sample = supply.sampler();
    let Some(first) = sample(0, 1) else { return Ok(Default::default()) };
    let rows = SAMPLE_BYTES / packer.pack(&first, 1)?.bytes() as f64;
    let sample = sample(0, (rows as usize).clamp(3, SAMPLE_ROWS)).unwrap_or(first);
    let parcel = packer.pack(&sample, usize::MAX)?;
    if let (0, [row, _, ..]) = (parcel.requests(), parcel.oversized.as_slice()) {
        bail!(row.failure());
    }
    Ok((parcel.bytes() as f64 / sample.num_rows() as f64, sample.schema().fields().clone()))
}
