//! The rows that a load would send, without a schedule to keep or a place to send them.

use std::time::Duration;

use anyhow::Result;
use arrow_schema::Fields;
use futures::executor::block_on;

use super::sample::Sample;
use super::scheduler::Scheduler;
use crate::load::Load;
use crate::source::{InputProblem, MakeBatch, Source};
use crate::transport::Protocol;

/// The batches in order, each to be made on any thread. The load must have a count or a rate.
pub struct Batches<Report> {
    pub fields: Fields,
    source: Source,
    scheduler: Scheduler,
    batch_rows: u64,
    report: Report,
}

impl<Report: FnMut(InputProblem)> Batches<Report> {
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
        let scheduler = Scheduler::new(load, row_bytes, source.shared_time());
        Ok(Self { fields: sample.fields, source, scheduler, batch_rows: sizing.batch_rows, report })
    }
}

impl<Report: FnMut(InputProblem)> Iterator for Batches<Report> {
    type Item = Result<MakeBatch>;

    /// Blocks while the input has no rows to give.
    fn next(&mut self) -> Option<Self::Item> {
        if self.scheduler.left_in_section(Duration::ZERO) == 0 {
            return None;
        }
        if let Err(error) = block_on(self.source.wait_for_rows(&mut self.report)) {
            return Some(Err(error));
        }
        let rows = Some(self.source.available().min(self.batch_rows)).filter(|rows| *rows > 0)?;
        let batch = self.source.take(self.scheduler.reserve(rows, Duration::ZERO)?.rows);
        std::iter::from_fn(|| self.source.take_problem()).for_each(&mut self.report);
        Some(Ok(batch))
    }
}
