//! A run's rows without the run: made as fast as the cores allow, and sent nowhere.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use arrow_array::RecordBatch;

use super::Feed;
use super::supply::Order;
use super::workshop::Workshop;
use crate::metrics::Section;

/// With no sending to do in between, this thread sleeps after every job, so jobs are made long.
const BATCHES_A_JOB: usize = 8;
const JOBS_A_CORE: usize = 4;
const SECTION: Section = Section::Stage(0);

impl Feed {
    /// `render` runs on any thread, and `emit` gets its results in order. The load must have a count or a rate.
    pub async fn preview<T: Send + 'static>(
        mut self,
        render: impl Fn(&RecordBatch) -> T + Send + Sync + 'static,
        mut emit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.cursor = self.cursor.untimed();
        let (render, mut jobs) = (Arc::new(render), Workshop::new(JOBS_A_CORE));
        loop {
            while jobs.has_room() {
                let orders: Vec<Order> =
                    std::iter::from_fn(|| self.next_order()).take(BATCHES_A_JOB).collect();
                if orders.is_empty() {
                    break;
                }
                let render = render.clone();
                jobs.submit(orders.len() > 1, move || {
                    orders.into_iter().map(|order| order().map(|batch| render(&batch))).collect::<Vec<_>>()
                });
            }
            if let Some(rendered) = jobs.next().await {
                rendered.into_iter().try_for_each(|batch| emit(batch?))?;
            } else if self.cursor.left_in_section(Duration::ZERO) > 0 && !self.supply.is_exhausted() {
                self.supply.refill(1, SECTION, &self.metrics).await?;
            } else {
                return Ok(());
            }
        }
    }

    /// The next batch, if its rows can be had without waiting.
    fn next_order(&mut self) -> Option<Order> {
        let rows = Some(self.supply.available().min(self.sizing.parcel_rows)).filter(|rows| *rows > 0)?;
        let claim = self.cursor.claim(rows, Duration::ZERO)?;
        Some(self.supply.order(claim.rows, SECTION, &self.metrics))
    }
}
