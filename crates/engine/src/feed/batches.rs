//! The rows that a load would send, without a schedule to keep or a place to send them.

use std::time::Duration;

use anyhow::Result;
use arrow_schema::Fields;
use futures::executor::block_on;

use super::sample::Sample;
use super::scheduler::{ByRate, Scheduler};
use crate::load::Load;
use crate::source::{InputProblem, MakeBatch, Source};
use crate::transport::Protocol;

/// What a row is taken to weigh at least, since a part also holds the number and the time of each.
const MIN_ROW_BYTES: f64 = 64.0;

type Report = Box<dyn FnMut(InputProblem) + Send>;

/// The batches in order, each to be made on any thread. The source or the load must have an end.
pub struct Batches {
    /// Empty for an input without rows.
    pub fields: Fields,
    source: Source,
    scheduler: ByRate,
    batch_rows: u64,
    row_bytes: f64,
    report: Report,
}

impl Batches {
    /// `protocol` tells how large the rows are, which a volume goes by. The input's problems go to `report`.
    pub async fn new(
        load: &Load,
        mut source: Source,
        protocol: &dyn Protocol,
        mut report: Report,
    ) -> Result<Self> {
        source.wait_for_rows(&mut report).await?;
        let sample = Sample::of(&source, protocol)?;
        let (sizing, row_bytes) = sample.size(load, protocol)?;
        let scheduler = ByRate::new(load, row_bytes, source.shared_time());
        Ok(Self {
            fields: sample.fields,
            source,
            scheduler,
            batch_rows: sizing.batch_rows,
            row_bytes,
            report,
        })
    }

    /// The next batch, and as many more as make about `bytes`. Blocks while the input has no rows to give.
    pub fn next_part(&mut self, bytes: f64) -> Result<Option<Vec<MakeBatch>>> {
        let (mut part, mut part_bytes) = (Vec::new(), 0.0);
        while part_bytes <= bytes && self.scheduler.left_in_section(Duration::ZERO) > 0 {
            block_on(self.source.wait_for_rows(&mut self.report))?;
            let rows = Some(self.source.available().min(self.batch_rows)).filter(|rows| *rows > 0);
            let Some(next) = rows.and_then(|rows| self.scheduler.reserve(rows, Duration::ZERO)) else {
                break;
            };
            part_bytes += next.rows.times.len() as f64 * self.row_bytes.max(MIN_ROW_BYTES);
            part.push(self.source.take(next.rows));
            std::iter::from_fn(|| self.source.take_problem()).for_each(&mut self.report);
        }
        Ok(Some(part).filter(|part| !part.is_empty()))
    }
}
